# Code that nouveau compiles from GLSL for each Tesla chip goes through gpudis and gpuas unchanged, and all of it as text.
[ -n "${GPUAS_SHARED:-}" ] || { echo "skipped: no reference material"; exit; }
source .ci/lib.sh
source .ci/mesa.sh
mesa_setup
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# round_trip CPU STAGE FILE
round_trip() {
    [ "$(wc -c <"$3")" -ge 64 ]
    gpudis --raw --cpu "$1" --stage "$2" "$3" >listing.s
    if grep -E '^\s*\.(inst|[bus][0-9]+|byte|long)' listing.s; then
        echo "$1 $2: some code was listed as data"
        return 1
    fi
    gpuas --format bin listing.s -o again.bin
    cmp "$3" again.bin
    echo "$1 $2: $(wc -c <"$3") bytes"
}

for chip in 50:g80 84:g84 a0:g200 ac:mcp77 a3:gt215; do
    rm -f upload*.bin
    with_mesa LD_PRELOAD="$mesa_lib/libnouveau_noop_drm_shim.so" MESA_LOADER_DRIVER_OVERRIDE=nouveau \
        NOUVEAU_CHIPSET="${chip%:*}" NOUVEAU_LIBDRM_DEBUG=1 \
        "$mesa/glpipe" "$harness/loop.vert" "$harness/tex.frag" >push.log 2>&1
    python3 "$harness/nvpush.py" push.log upload >/dev/null
    round_trip "${chip#*:}" vp upload1.bin
    round_trip "${chip#*:}" fp upload2.bin
done
