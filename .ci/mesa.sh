# Debian's Mesa drivers on a fake kernel driver, for steps that show them our output. Needs .ci/lib.sh and GPUAS_SHARED.

# mesa_setup: unpacks bookworm-backports' Mesa beside the system's and builds the harness. Sets `mesa` (which holds
# glpipe and vkpipe), `mesa_lib` and `harness`.
mesa_setup() {
    harness=$GPUAS_SHARED/corpus/gfx6-aco/harness
    mesa=$cache/mesa
    mesa_lib=$mesa/usr/lib/x86_64-linux-gnu
    apt_install gcc python3 mesa-vulkan-drivers glslang-tools libvulkan-dev libegl-dev libgl-dev libopengl0 libgl1-mesa-dri \
        libxcb-randr0 libxcb-shm0
    mkdir -p "$mesa"
    [ -f "$mesa/unpacked" ] || (cd "$mesa" && mesa_unpack && touch unpacked)
    cc "$harness/glpipe.c" -o "$mesa/glpipe" -lEGL -lOpenGL
    cc "$harness/vkpipe.c" -o "$mesa/vkpipe" -lvulkan
}

# Apt gets its own list of sources here, so the system's stays as it is.
mesa_unpack() {
    local mirror package
    as_root apt-get update -qq || return
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | head -1)
    mkdir -p lists/partial
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm-backports main" >backports.list
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/backports.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache")
    "${apt[@]}" update || return
    for package in mesa-drm-shim mesa-libgallium libegl-mesa0 libgbm1 mesa-vulkan-drivers libdrm2 libdrm-amdgpu1 libdrm-intel1; do
        "${apt[@]}" download "$package/bookworm-backports" && dpkg -x "$package"_*.deb . && rm "$package"_*.deb || return
    done
}

# with_mesa [NAME=VALUE...] COMMAND...
with_mesa() {
    env LD_LIBRARY_PATH="$mesa_lib" MESA_SHADER_CACHE_DISABLE=true "$@"
}
