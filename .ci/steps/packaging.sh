#!/usr/bin/env bash
# The programs work outside the checkout when installed from the packages, and from a git URL.
# Both are debug builds that reuse the dependencies of the tests, which keeps this short.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

# Cargo would take the libraries of one commit from git for those of the next, so it is made to forget them.
built() { compgen -G "$CARGO_TARGET_DIR/debug/.fingerprint/gpuas*" | sort || true; }
built >"$work/before"
trap 'built | comm -13 "$work/before" - | xargs -r -d "\n" rm -r; rm -rf "$work"' EXIT

does_the_job() (
    cd "$work"
    printf '.cpu gfx600\nv_add_f32 v0, v1, v2\ns_endpgm\n' >k.s
    "$1/bin/gpuas" k.s -o k.o
    "$1/bin/gpudis" k.o | grep 'v_add_f32_e32 v0, v1, v2'
    "$1/bin/gpuas" --explain E0101 | grep E0101
    printf '.cpu g13\nmov_imm r0, 77\nstop\n' | "$1/bin/gpuemu" --dump-state - - | grep -w 77 >/dev/null
)

echo "--- from the packages"
rm -f "$CARGO_TARGET_DIR"/package/*.crate
cargo package --quiet --workspace --locked --allow-dirty --no-verify
mkdir "$work/packages"
settings=(--config profile.dev.debug=false --config profile.dev.package.lalrpop.opt-level=1)
for file in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar -xmf "$file" -C "$work/packages"
    folder=$(basename "$file" .crate)
    case $folder in
    gpuas-[0-9]*) programs=$work/packages/$folder ;;
    gpuas-capi-* | gpuas-python-* | gpuas-tests-*) ;;
    *) settings+=(--config "patch.crates-io.${folder%-*}.path='$work/packages/$folder'") ;;
    esac
done
(cd "$work" && cargo install --quiet --debug "${settings[@]}" --path "$programs" --root "$work/packaged")
does_the_job "$work/packaged"

echo "--- from git"
(cd "$work" && cargo install --quiet --debug --locked --git "file://$root" --root "$work/cloned" gpuas)
does_the_job "$work/cloned"
