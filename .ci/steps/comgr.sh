# AMD's code object manager reads the metadata and symbols of our objects and linked files, and links the objects.
source .ci/lib.sh
if [ -z "${GPUAS_SHARED:-}" ]; then
    echo "skipped: the comgr harness is part of the reference material, which is not here"
    exit 0
fi
apt_install libamd-comgr2 python3
comgr=$GPUAS_SHARED/corpus/gfx6-aco/harness/comgr.py
isa=amdgcn-amd-amdhsa--gfx600
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# expect FILE TEXT...: comgr's report names each text, and no call failed.
expect() {
    local report=$1 text
    shift
    for text; do
        grep -qF -- "$text" "$report" || { echo "comgr did not report $text:" && cat "$report" && exit 1; }
    done
    ! grep ' status ' "$report" || exit 1
}

check() {
    local name=$1
    shift
    # Debian 12's comgr knows code objects up to version 4.
    { echo .amdhsa_code_object_version 4 && cat "examples/gfx6/$name.s"; } >"$work/$name.s"
    gpuas "$work/$name.s" -o "$work/$name.o"
    gpuas --shared "$work/$name.s" -o "$work/$name.hsaco"
    python3 "$comgr" "$work/$name.o" $isa >"$work/object.txt"
    python3 "$comgr" "$work/$name.hsaco" >"$work/linked.txt"
    local facts=("isa b'$isa" "'.symbol': '$name.kd'" "symbol $name.kd type 1 size 64" "'.value_kind': 'global_buffer'" "$@")
    expect "$work/object.txt" "${facts[@]}" linked
    expect "$work/linked.txt" "${facts[@]}"
    echo "comgr reads $name.o and $name.hsaco"
}

check saxpy "'.kernarg_segment_size': '24'" "'.vgpr_count': '3'" "'.reqd_workgroup_size': ['64', '1', '1']"
check reduce "'.kernarg_segment_size': '20'" "'.group_segment_fixed_size': '1024'"
