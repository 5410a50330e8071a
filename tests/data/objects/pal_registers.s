.amdgcn_target "amdgcn-amd-amdpal--gfx600"
.amd_amdgpu_pal_metadata 0x2c0b, 2, 0x2c0a, 1, 0x10000000, 5, 0x2c0a, 4
