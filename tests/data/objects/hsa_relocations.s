.amdgcn_target "amdgcn-amd-amdhsa--gfx600"
.amdhsa_code_object_version 4
.include "relocations.inc"
