# A sample of the cubins in NVIDIA's libraries comes back from its listings byte for byte, with no warning,
# and is spelled as nvdisasm spells it.
[ -n "${GPUAS_SHARED:-}" ] || { echo "skipped: no reference material"; exit; }
source .ci/lib.sh
set -o pipefail

# sample PACKAGE VERSION LIBRARY STEP [CHIPS]: prints the path of every STEPth cubin among those under 300 KiB, by size.
sample() {
    local folder=$cache/$1-$2-cubins chip
    if [ ! -d "$folder" ]; then
        rm -rf "$folder.part"
        "$venv/bin/pip" install -q --disable-pip-version-check --no-deps --target "$folder.part/wheel" "$1==$2" >&2
        for chip in sm_50 sm_60 sm_61 sm_70 sm_75 sm_80 sm_86 ${5:-}; do
            (cd "$folder.part" && cuobjdump -xelf $chip wheel/nvidia/*/lib/"$3" >/dev/null)
        done
        rm -r "$folder.part/wheel"
        mv "$folder.part" "$folder"
    fi
    find "$folder" -name '*.cubin' -size -300k -printf '%s\t%p\n' | LC_ALL=C sort -n | cut -f 2 | sed -n "0~$4p"
}

venv=$cache/python
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
list=$(mktemp)
trap 'rm "$list"' EXIT
sample nvidia-curand-cu12 10.3.10.19 libcurand.so.10 3 "sm_89 sm_90" >>"$list"
# This release was built by CUDA 11.7, which wrote no program headers.
sample nvidia-cublas-cu11 11.10.3.66 libcublas.so.11 25 >>"$list"
mapfile -t cubins <"$list"
# For these chips the smallest of cuRAND's cubins that have code are larger.
cubins+=("$cache"/nvidia-curand-cu12-10.3.10.19-cubins/*.{46.sm_89,47.sm_90}.cubin)
# NVIDIA's hand-written kernels are laid out by another assembler.
cubins+=("$cache"/nvidia-cublas-cu11-11.10.3.66-cubins/*.sm_50a.cubin)
"$GPUAS_SHARED/bin/versus-nvdisasm" "$(dirname "$(command -v gpuas)")" "${cubins[@]}"
