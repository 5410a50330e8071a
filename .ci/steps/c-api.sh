#!/usr/bin/env bash
# The installed C library, the driver guide and the Meson example.
set -euo pipefail
source .ci/lib.sh
apt_install meson ninja-build pkg-config valgrind gcc g++ binutils
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

echo "--- built from the checkout"
meson setup "$work/checkout" examples/meson >/dev/null
meson test -C "$work/checkout" --print-errorlogs
for program in api driver; do
    valgrind -q --error-exitcode=1 --leak-check=full --show-leak-kinds=all --errors-for-leak-kinds=all \
        "$work/checkout/$program" >/dev/null
done

# The emulator starts threads, for which Rust's standard library keeps a handle of the calling one.
valgrind -q --error-exitcode=1 --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite \
    "$work/checkout/compiler" >/dev/null

echo "--- installed and used with the commands of the driver guide"
prefix=$work/prefix
guide=$PWD/docs/use-in-a-driver.md
# block INFO: prints the guide's code block whose opening fence ends in INFO.
block() { awk -v fence='```'"$1" '/^```/ { inside = $0 == fence; next } inside' "$guide"; }
(
    eval "$(block 'sh install')"
    cd "$work"
    block 'c file=prolog.c' >prolog.c
    PATH=$prefix/bin:$PATH
    eval "$(block 'sh library')"
    [ -x prolog ]
)

echo "--- the installed files"
# An archive is mostly relocations, so the static library is measured by a program that uses all of it.
strip "$work/checkout/api"
smaller_than() {
    local size
    size=$(stat -c %s "$2")
    echo "${2##*/}: $size bytes"
    [ "${PROFILE:-release}" != release ] || [ "$size" -lt "$1" ]
}
smaller_than 12000000 "$prefix/lib/libgpuas.so.0"
smaller_than 12000000 "$work/checkout/api"
declared=$(grep -v '^static inline' tools/capi/include/gpuas.h | grep -oP '\bgpuas_\w+(?=\()' | sort -u)
diff <(echo "$declared") <(nm -D --defined-only -j "$prefix/lib/libgpuas.so" | sort)
diff <(echo "$declared") <(nm -g --defined-only -j "$prefix/lib/libgpuas.a" | sort)
g++ -fsyntax-only -Wall -Wextra -Werror -x c++ "$prefix/include/gpuas.h"

# A copy, so that nothing can come from the checkout and an include can be touched.
cp -r examples/meson "$work/example"
PKG_CONFIG_PATH=$prefix/lib/pkgconfig meson setup "$work/installed" "$work/example" >/dev/null
meson test -C "$work/installed" --print-errorlogs
readelf -d "$work/installed/api" | grep -F '[libgpuas.so.0]'
ninja -C "$work/installed" -n | grep 'no work to do'
touch "$work/example/shaders/buffer.inc"
rebuilt=$(ninja -C "$work/installed" | grep -o 'Generating [a-z]*')
[ "$rebuilt" = 'Generating clear' ]

echo "--- with one family, as a driver links it"
for family in amd nvidia apple; do
    FAMILIES=$family tools/capi/install.sh "$work/$family"
    smaller_than 8000000 "$work/$family/lib/libgpuas.so.0"
done
