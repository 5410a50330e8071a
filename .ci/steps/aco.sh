# ACO's code for each generation of RDNA goes to a listing and back, with no warning and no word left as data.
source .ci/lib.sh
source .ci/mesa.sh
if [ -z "${GPUAS_SHARED:-}" ]; then
    echo "skipped: the shaders are part of the reference material, which is not here"
    exit 0
fi
set -o pipefail
mesa_setup
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cc -shared -fPIC .ci/aco_words.c -o "$work/words.so"
cd "$work"

declare -A stages=([cs]=comp [vs]=vert [fs]=frag [gs]=geom [tcs]=tesc [tes]=tese [feed]=vert [sink]=frag)
for source in "$harness"/{feed,sink}.glsl "$harness"/../programs/*.glsl; do
    name=$(basename "$source" .glsl)
    glslangValidator --target-env vulkan1.2 -S "${stages[${name%%_*}]}" "$source" -o "$name.${stages[${name%%_*}]}.spv" >/dev/null
done
pipelines=(cs_*.spv "feed.vert.spv gs_shell.geom.spv sink.frag.spv" "feed.vert.spv tcs_levels.tesc.spv tes_bulge.tese.spv sink.frag.spv")
for shader in vs_*.spv; do pipelines+=("$shader sink.frag.spv"); done
for shader in fs_*.spv; do pipelines+=("feed.vert.spv $shader"); done

count=0
for chip in navi10:gfx1010 navi21:gfx1030 navi31:gfx1100 gfx1150:gfx1150 gfx1200:gfx1200; do
    for sizes in gewave32,cswave32,pswave32 ""; do
        for pipeline in "${pipelines[@]}"; do
            rm -f ./*.wave??
            # shellcheck disable=SC2086
            with_mesa LD_PRELOAD="$work/words.so" VK_ICD_FILENAMES="$mesa/usr/share/vulkan/icd.d/radeon_icd.json" \
                RADV_FORCE_FAMILY="${chip%:*}" RADV_PERFTEST=$sizes "$mesa/vkpipe" $pipeline >radv.txt 2>&1
            for code in ./*.wave??; do
                cpu=${chip#*:}:wavefrontsize64$([ "${code##*wave}" = 64 ] && echo + || echo -)
                count=$((count + 1))
                gpudis --raw --cpu "$cpu" "$code" >"$count.s"
                gpuas -Werror --format bin "$count.s" -o copy.bin
                cmp "$code" copy.bin
                ! grep -E '^\s*\.(long|inst|byte)' "$count.s" || exit 1
            done
        done
    done
done
echo "ACO: $count shaders for five chips go to a listing and back"
