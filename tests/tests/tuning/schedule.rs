//! `.schedule` blocks, and the barriers that loads share.

use crate::{GFX9, SASS, instructions, messages};

/// The mnemonics, without those that automatic mode adds.
fn order(target: &str, block: &str) -> String {
    let code = instructions(&format!("{target}|.schedule|{block}|.endschedule"));
    let mnemonics = code.iter().filter_map(|line| line.split(' ').find(|word| !word.contains(':')));
    mnemonics.filter(|name| !["NOP", "s_waitcnt", "s_nop"].contains(name)).collect::<Vec<_>>().join(" ")
}

#[test]
fn independent_work_hides_a_latency() {
    assert_eq!(order(SASS, "IADD R0, R1, R2|SHL R3, R0, 1|MOV R4, 1"), "IADD MOV SHL");
    let block = "v_mov_b32 v5, 0|ds_read_b32 v1, v0|v_not_b32 v2, v1|v_bfrev_b32 v3, v4";
    assert_eq!(order(GFX9, block), "ds_read_b32 v_mov_b32_e32 v_bfrev_b32_e32 v_not_b32_e32");
}

#[test]
fn memory_and_ordered_lines_keep_their_order() {
    assert_eq!(order(SASS, "IADD R0, R1, R2|STS [R0], R3|LDS R4, [R5]"), "IADD STS LDS");
    assert_eq!(order(SASS, ".ordered|IADD R0, R1, R2|SHL R3, R0, 1|MOV R4, 1|.endordered"), "IADD SHL MOV");
    assert_eq!(order(SASS, "IADD R0, R1, R2|SHL R3, R0, 1|NOP|MOV R4, 1"), "IADD SHL MOV");
}

#[test]
fn a_load_pairs_with_arithmetic_and_leaves_the_reuse_cache() {
    let code =
        instructions(&format!("{SASS}|.schedule|LDS R8, [R9]|FFMA R0, R1, R2, R0|FFMA R4, R1, R3, R4|.endschedule"));
    assert_eq!(
        code[..3],
        ["--:-:-:-:0 FFMA R0, R1.reuse, R2, R0 ;", "--:-:1:-:1 LDS R8, [R9] ;", "--:-:-:-:1 FFMA R4, R1, R3, R4 ;"]
    );
}

#[test]
fn loads_that_are_used_together_share_a_barrier() {
    let loads = |name: &str, first| format!(".rept 8, i, {first}|{name} R\\i, [R30]|.endr");
    let (slow, quick) = (loads("LDG.E", 0), loads("LDS", 8));
    let source =
        format!("{SASS}|{slow}|{quick}|.rept 8, i, 8|IADD R20, R20, R\\i|.endr|.rept 8, i|STS [R21], R\\i|.endr");
    let code = instructions(&source);
    let mask = |lines: &[String]| lines.iter().fold(0, |mask, line| mask | 1 << (line.as_bytes()[5] - b'1'));
    let waits = code[16..24].iter().fold(0, |mask, line| mask | u8::from_str_radix(&line[..2], 16).unwrap_or(0));
    assert_eq!((mask(&code[..8]) & mask(&code[8..16]), mask(&code[..8]) & waits), (0, 0), "{code:#?}");
    assert_eq!(messages(&source), "");
}

#[test]
fn a_block_holds_only_instructions() {
    for (source, expected) in [
        (".schedule|s_nop 0", "E0374@3"),
        (".endschedule", "E0374@3"),
        (".schedule|.schedule|.endschedule", "E0374@4"),
        (".schedule|.long 0|.endschedule", "E0374@3"),
        (".schedule|.ordered|.endschedule", "E0374@4"),
        (".schedule|s_nope 0|.endschedule", "E0101@4"),
    ] {
        assert_eq!(messages(&format!("{GFX9}|{source}")), expected, "{source}");
    }
}
