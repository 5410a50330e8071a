#!/usr/bin/env bash
# Makes the real code that `bench` measures: libclc compiled for three AMD chips, and cubins from NVIDIA's libraries.
#
#     tests/bench-inputs.sh [FOLDER]      the default is target/bench-inputs
#
# It needs llc 22, Debian's libclc-22, pip and CUDA 12's cuobjdump. Each chip takes llc about four minutes.
set -euo pipefail
folder=${1:-$(dirname "$0")/../target/bench-inputs}
mkdir -p "$folder"
cd "$folder"

# compile CHIP TRIPLE BITCODE
compile() {
    [ ! -f "libclc.$1.s" ] || return 0
    llc-22 -O2 -mtriple="$2" -mcpu="$1" "/usr/lib/clc/$3" -o "libclc.$1.part"
    mv "libclc.$1.part" "libclc.$1.s"
}

# extract LIBRARY VERSION CHIP...: takes the library's largest cubin for each chip.
extract() {
    local library=$1 version=$2 chip work
    shift 2
    work=$(mktemp -d)
    python3 -m pip install -q --disable-pip-version-check --no-deps --target "$work" "nvidia-$library-cu12==$version"
    for chip; do
        (cd "$work" && cuobjdump -xelf "$chip" nvidia/*/lib/"lib$library".so.* >/dev/null)
        cp "$(ls -S "$work"/*."$chip".cubin | sed -n 1p)" "$library.$chip.cubin"
    done
    rm -r "$work"
}

extract curand 10.3.10.19 sm_50 sm_90
extract nvjpeg 12.4.0.76 sm_52
compile gfx600 amdgcn-mesa-mesa3d tahiti-amdgcn-mesa-mesa3d.bc
compile gfx942 amdgcn-amd-amdhsa amdgcn-amd-amdhsa.bc
compile gfx1100 amdgcn-amd-amdhsa amdgcn-amd-amdhsa.bc
