//! Control words: their place, their packing and their listing.

use gpuas_tests::{assemble, listing};

use crate::{ENVY, SASS, SCHED, bytes, diagnostics, words};

const NOP: u64 = 0x50b0_0000_0007_0f00;
const EXIT: u64 = 0xe300_0000_0007_000f;
const IDLE: u64 = 0x001f_8000_fc00_07e0;

fn mistakes(options: &str, source: &str) -> Vec<(String, usize)> {
    diagnostics(options, source).iter().map(|error| (error.code().into(), error.spans()[0].line())).collect()
}

#[test]
fn a_partial_bundle_is_not_padded() {
    assert_eq!(words(&assemble(SASS, "--:-:-:-:f EXIT ;").unwrap()), [0x7ff, EXIT]);
}

#[test]
fn a_label_on_a_bundle_is_its_control_word() {
    let source = "--:-:-:Y:0 BRA next;\n--:-:-:Y:0 NOP;\n--:-:-:Y:0 NOP;\nnext: --:-:-:Y:0 BRA next;";
    let code = words(&assemble(SASS, source).unwrap());
    assert_eq!([code[1], code[5]], [0xe240_0000_0107_000f, 0xe240_0fff_ff07_000f]);
}

#[test]
fn alignment_pads_with_scheduled_nops() {
    let code = assemble(SASS, "--:-:-:Y:0 EXIT;\n.balign 64\n--:-:-:Y:0 EXIT;").unwrap();
    assert_eq!(words(&code), [IDLE, EXIT, NOP, NOP, IDLE, NOP, NOP, NOP, 0x7e0, EXIT]);
}

#[test]
fn a_bundle_goes_on_after_another_section() {
    let source = "--:-:-:Y:0 NOP;\n.section .other,\"ax\"\n--:-:-:-:1 NOP ;\n.text\n--:-:-:Y:0 NOP;\n--:-:-:Y:0 EXIT;";
    assert_eq!(words(&assemble(SASS, source).unwrap()), [IDLE, NOP, NOP, EXIT]);
}

#[test]
fn a_misplaced_control_word_is_one_error() {
    let extra = format!("{SCHED}nop 0\nnop 0\nnop 0\nnop 0\n{SCHED}exit");
    assert_eq!(mistakes(ENVY, &extra), [("E0601".into(), 5)]);
    let short = format!("{SCHED}nop 0\n{SCHED}nop 0\nnop 0\nnop 0\n{SCHED}exit");
    assert_eq!(mistakes(ENVY, &short), [("E0602".into(), 3)]);
    assert_eq!(mistakes(ENVY, &"nop 0\n".repeat(9)), [("E0601".into(), 1)]);
}

#[test]
fn a_refused_line_keeps_its_place() {
    assert_eq!(mistakes(ENVY, &format!("{SCHED}nop 0\nfrob\nnop 0\n{SCHED}exit")), [("E0101".into(), 3)]);
    assert_eq!(mistakes(SASS, "--:-:-:-:1 FROB ;\n--:-:-:-:1 NOP ;"), [("E0101".into(), 1)]);
}

#[test]
fn a_control_code_is_never_made_up_or_dropped() {
    assert_eq!(mistakes(SASS, "--:-:-:-:1 NOP ;\nEXIT ;"), [("E0603".into(), 2)]);
    assert_eq!(mistakes(SASS, "--:-:-:-:1 NOP ;\n.inst 0"), [("E0603".into(), 2)]);
    assert_eq!(mistakes(SASS, ".inst 0\n--:-:-:-:1 NOP ;"), [("E0603".into(), 2)]);
    assert_eq!(mistakes(SASS, ".inst 0\nMOV R0, R1.reuse ;"), [("E0603".into(), 2)]);
    assert_eq!(mistakes(SASS, ".control 1\n.quad 0"), [("E0604".into(), 1)]);
}

#[test]
fn odd_control_words_survive_a_listing() {
    let barrier_on_nop = IDLE & !0xe0;
    let seventh_barrier = IDLE & !0x20;
    let reuse_on_nop = IDLE | 0xf << 17;
    for code in [
        &[IDLE][..],
        &[IDLE, NOP],
        &[IDLE | 1 << 63, NOP, NOP, EXIT],
        &[IDLE, NOP, u64::MAX, EXIT],
        &[barrier_on_nop, NOP, NOP, EXIT],
        &[seventh_barrier, 0xeed4_2000_0007_0200, NOP, EXIT],
        &[reuse_on_nop, NOP, NOP, EXIT],
        &[IDLE, 0xe240_0000_0187_000f, NOP, NOP, IDLE, NOP, NOP, EXIT],
    ] {
        for options in [ENVY, SASS] {
            let source = listing(options, &bytes(code)).unwrap();
            assert_eq!(words(&assemble("", &source).unwrap()), code, "{source}");
        }
    }
}
