//! maxas's markup gives the same code as the plain SASS that it stands for.

use crate::support::Sandbox;
use crate::{bytes, instructions, messages};

const HEAD: &str = ".cpu sm_52|.syntax sass";

fn marked(registers: &str, code: &str) -> String {
    let constants = "<CONSTANT_MAPPING>|size : c[0x0][0x140]|base[1] : c[0x0][0x14c]|row : (8*4)|</CONSTANT_MAPPING>";
    format!("{HEAD}|# Kernel: k|<REGISTER_MAPPING>|{registers}|</REGISTER_MAPPING>|{constants}|{code}")
}

#[test]
fn mappings_and_spellings_are_read() {
    let registers = "4-7 : t<0-3> // a run|9, 8 : x<00||10>y|12 = same, twin";
    for (code, plain) in [
        ("IADD t1, x00y, size;", "IADD R5, R9, c[0x0][0x140]"),
        ("IADD same, twin, base[1]; all this is a remark", "IADD R12, R12, c[0x0][0x14c] // all this is a remark"),
        ("LDS.U.128 t, [x10y + 4x<2*row + 08>];", "LDS.U.128 R4, [R8+0x120]"),
        ("STS.U.128 [same], t0;", "STS.128 [R12], R4"),
        ("LDG.E.CS t0, [t2];", "LDG.E.CI R4, [R6]"),
        ("XMAD.LO2 t0, t1, 0x3, t2;", "XMAD R4, R5, 0x3, R6|--:-:-:-:6 XMAD.PSL R4, R5.H1, 0x3, R4"),
    ] {
        let unflagged = |source: String| instructions(&source).join("\n").replace(".reuse", "");
        let expected = unflagged(format!("{HEAD}|--:-:-:-:6 {plain}"));
        assert_eq!(unflagged(marked(registers, &format!("--:-:-:-:6 {code}"))), expected, "{code}");
    }
}

#[test]
fn a_block_is_scheduled_with_registers_from_its_ranges() {
    let block = "--:-:-:-:1 MOV a, 1;|--:-:-:-:1 SHL c, a, 1;|--:-:-:-:1 MOV b, size;|--:-:-:-:1 IADD R0, b, c;";
    let source = marked("20 ~ a|21-24 ~ b[3], c[1]", &format!("<SCHEDULE_BLOCK>|{block}|</SCHEDULE_BLOCK>"));
    let plain = "--:-:-:-:1 MOV R20, 1|--:-:-:Y:5 MOV R23, c[0x0][0x140]|--:-:-:Y:6 SHL R21, R20, 1|--:-:-:-:1 IADD R0, R23, R21";
    assert_eq!(bytes(&source), bytes(&format!("{HEAD}|{plain}")));
}

#[test]
fn includes_and_comments_are_read_with_any_line_ends() {
    let main = "<REGISTER_MAPPING>\r\n3 : x\r\n</REGISTER_MAPPING>\r\n<COMMENT>\r\nit's \"free\r\n</COMMENT>\r\n<INCLUDE file=\"tail.sass\"/>\r\n";
    let sandbox = Sandbox::new(&[("k.sass", main), ("tail.sass", "--:-:-:-:1 MOV x, 010;")]);
    let code = sandbox.run("gpuas --cpu sm_52 --syntax sass --format bin k.sass -o -", "").bytes();
    assert_eq!(code, bytes(&format!("{HEAD}|--:-:-:-:1 MOV R3, 10")));
}

#[test]
fn perl_is_refused_in_one_message() {
    for perl in [
        "<CODE>|my $x = 'a;|</CODE>|[+ $x +]",
        "[-|our $n = 4;|-]",
        "<SCHEDULE_BLOCK>|[+ join '', @x +]|</SCHEDULE_BLOCK>",
    ] {
        let found = messages(&format!("{HEAD}|{perl}|--:-:-:-:1 MOV undefined, RZ;"));
        assert!(found.starts_with("E0640") && !found.contains(' '), "{perl}: {found}");
    }
}

#[test]
fn the_name_of_a_run_cannot_be_a_symbol_too() {
    assert_eq!(messages(&format!("{HEAD}|C = 0x140|<REGISTER_MAPPING>|2-3 : C<0-1>|</REGISTER_MAPPING>")), "E0341@5");
}
