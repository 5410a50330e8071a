.include "relocations.inc"
.amd_amdgpu_isa "amdgcn-unknown-unknown--gfx602"
