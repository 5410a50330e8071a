.amdgcn_target "amdgcn-amd-amdpal--gfx600"
main: s_endpgm
.amd_amdgpu_isa "amdgcn-amd-amdpal--gfx600"
.amdgpu_pal_metadata
---
amdpal.pipelines:
  - .registers:
      '0xa1b3 (SPI_PS_INPUT_ENA)': 0x1
      0x2c0b: 0
      '0x2c0a (SPI_SHADER_PGM_RSRC1_PS)': 0x2c0081
    .hardware_stages:
      .ps: { .sgpr_count: 0x12, .entry_point_symbol: main }
...
.end_amdgpu_pal_metadata
