// Every kind of reference, against every kind of symbol.
.macro address symbol, kind, offset=0
    s_getpc_b64 s[4:5]
    s_add_u32 s4, s4, \symbol@\kind@lo+4+\offset
    s_addc_u32 s5, s5, \symbol@\kind@hi+12+\offset
.endm
.amdgpu_lds tile, 256, 16
.amdgpu_lds unused, 4
.weak optional
.globl shown
.comm common, 12, 3
.text
references:
    address references, rel32
    address table, rel32, 8
    address string, rel32
    address optional, gotpcrel32
    s_mov_b32 s0, tile@abs32@lo
    s_mov_b32 s0, common@abs32@hi+16
    s_mov_b32 s0, shown@gotpcrel
    s_mov_b32 s0, SCRATCH_RSRC_DWORD1
    s_mov_b32 s0, table
    s_mov_b32 s0, shown
    s_cbranch_scc0 shown
    s_branch cold
    s_branch references
.p2align 5
shown:
    s_endpgm
.section .text.cold,"ax",@progbits
    s_nop 1
cold:
    s_endpgm
.section .text.inline,"axG",@progbits,inline,comdat
.weak inline
inline:
    s_mov_b32 s0, table@abs32@lo
.section .rodata.str1.1,"aMS",@progbits,1
    .asciz "first"
string:
    .asciz "a \"quoted\"\n\377 one"
.data
    .byte 1, 2, 3
table:
    .quad shown + 4, cold, optional - ., cold@rel64
    .long optional, shown - ., cold@abs32@hi, string
.bss
    .zero 40
"odd name":
    .zero 8
