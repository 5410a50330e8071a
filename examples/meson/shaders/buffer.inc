// The upper half of a descriptor for a buffer of 32-bit values with no bound.
.macro buffer_descriptor size, format
    s_mov_b32 \size, -1
    s_mov_b32 \format, 0xf000
.endm
