//! Runs, computed numbers and `.register`.

use crate::support::run;
use crate::{GFX9, SASS, bytes, instructions, lines, messages, report};

const ENVY: &str = ".cpu sm_52|.hazards auto";

#[test]
fn runs_and_computed_numbers_work_in_every_syntax() {
    for (target, named, numbered) in [
        (SASS, ".alias acc, R[0:63]|i = 4|FFMA acc[i+1], R[i], R[2*i], acc[63]", "FFMA R5, R4, R8, R63"),
        (
            SASS,
            ".alias acc, R[8:15]|LDS.128 acc[4:7], [acc[1] + 16]|LDS.64 acc[0], [R0]",
            "LDS.128 R12, [R9+16]|LDS.64 R8, [R0]",
        ),
        (SASS, "@!P[1+1] IADD R[1].CC, -R[2], R[3]", "@!P2 IADD R1.CC, -R2, R3"),
        (SASS, ".alias c, R4|MOV c, c[0x0][0x8]", "MOV R4, c[0x0][0x8]"),
        (ENVY, ".alias acc $r[4:11]|iadd acc[1] $r[1+1] acc[7]", "iadd $r5 $r2 $r11"),
        (".cpu g80", ".alias acc $r[4:11]|add b32 acc[1] $r[1+1] acc[7]", "add b32 $r5 $r2 $r11"),
        (".cpu g13", ".alias acc, r[4:11]|iadd acc[1], r[1+1], acc[7]", "iadd r5, r2, r11"),
        (GFX9, ".alias acc, v[4:11]|v_add_u32 acc[1], v[1+1], acc[7]", "v_add_u32 v5, v2, v11"),
    ] {
        assert_eq!(bytes(&format!("{target}|{named}")), bytes(&format!("{target}|{numbered}")), "{named}");
    }
}

#[test]
fn values_that_are_not_live_together_share_a_register() {
    let chain = |first: &str, step: &str| format!("{first}|.rept 19, i|{step}|.endr");
    for (target, file, body, end) in [
        (SASS, "R x[20]", chain("MOV x[0], 1", "IADD x[\\i+1], x[\\i], 1"), "STS [RZ], x[19]|EXIT"),
        (GFX9, "v x[20]", chain("v_mov_b32 x[0], 1", "v_add_u32 x[\\i+1], 1, x[\\i]"), "s_endpgm"),
        (".cpu g13", "r x[20]", chain("mov_imm x[0], 1", "iadd x[\\i+1], x[\\i], 1"), "stop"),
        (".cpu g80", "$r x[20]", chain("mov b32 x[0] 1", "add b32 x[\\i+1] x[\\i] 1"), "exit nop"),
    ] {
        let kernel = |declaration| format!("{target}|.kernel k|{declaration}|{body}|{end}|.endkernel");
        let (name, comma) = (file.split(' ').next().unwrap(), if target == ".cpu g80" { "" } else { "," });
        let one_register = kernel(format!(".alias x{comma} {name}[0:19]")).replace("\\i+1", "0").replace("\\i", "0");
        assert_eq!(
            bytes(&kernel(format!(".register {file}"))),
            bytes(&one_register.replace("x[19]", "x[0]")),
            "{target}"
        );
    }
}

#[test]
fn launch_registers_and_numbered_ones_are_left_alone_while_they_are_live() {
    let body = "v_mov_b32 v1, 1|v_mov_b32 x, 2|v_add3_u32 y, v0, v1, x|s_mov_b32 z, 3|s_load_dword z, s[0:1], z";
    let code = instructions(&format!(
        "{GFX9}|.kernel k|.param p, u32|.register v x, y|.register s z|{body}|s_endpgm|.endkernel"
    ));
    assert_eq!(code[1..4], ["v_mov_b32_e32 v2, 2", "v_add3_u32 v0, v0, v1, v2", "s_mov_b32 s2, 3"]);
}

#[test]
fn a_wide_operand_is_aligned() {
    let body = "MOV R0, RZ|LDS.128 x, [R0]|STS.128 [R0], x";
    let code = instructions(&format!("{SASS}|.kernel k|.register R x[4]|{body}|EXIT|.endkernel"));
    assert!(code[1].contains("LDS.128 R4, [R0]"), "{code:?}");
}

#[test]
fn sources_get_different_banks() {
    let kernel = |names: &str| {
        let body = ".rept 12, i|MOV x[\\i], 1|.endr|.rept 4, i|FFMA x[\\i], x[\\i+4], x[\\i+8], x[\\i]|.endr";
        report(&format!("{SASS}|.kernel k|{names}|{body}|EXIT|.endkernel"))
    };
    let (fixed, chosen) = (kernel(".alias x, R[0:11]"), kernel(".register R x[12]"));
    assert!(fixed["bank_conflicts"].as_u64() >= Some(4), "{fixed}");
    assert_eq!((&chosen["bank_conflicts"], &chosen["registers"]), (&0.into(), &fixed["registers"]));
}

#[test]
fn a_write_that_skips_lanes_does_not_end_a_value() {
    let body = "mov b32 old 1|mov b32 other 2|st b32 s[0x20] other|(l01) mov b32 old $r0|st b32 s[0x24] old";
    let code = instructions(&format!(".cpu g80|.register $r old other|{body}"));
    let results: Vec<_> = code[..2].iter().map(|line| line.split(' ').find(|word| word.starts_with("$r"))).collect();
    assert_ne!(results[0], results[1], "{code:?}");
}

#[test]
fn too_many_values_are_named_where_they_are_live() {
    let body = ".rept 8, i|ISETP.EQ.AND test[\\i], PT, RZ, RZ, PT|.endr|.rept 8, i|@test[\\i] EXIT|.endr";
    let text = run("gpuas", lines(&format!("{SASS}|.register P test[8]|{body}"))).stderr;
    assert!(["E0370", "<stdin>:6", "8 values", "test[0:7]"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn mistakes_are_located() {
    for (source, expected) in [
        (".register v x|v_mov_b32 x[1], 0", "E0107@4"),
        (".register v x|v_mov_b32 v0, x", "W0384@4"),
        (".register q x", "E0321@3"),
        (".register v x[0]", "E0301@3"),
        (".register v x|v_mov_b32 x, 0|s_swappc_b64 s[30:31], s[4:5]|v_mov_b32 v0, x", "E0372@5"),
    ] {
        assert_eq!(messages(&format!("{GFX9}|{source}")), expected, "{source}");
    }
}

#[test]
fn labels_can_be_local_to_a_kernel() {
    let kernels = |option| {
        format!("{GFX9}|.irp name, one, two|.kernel \\name{option}|s_branch done|done: s_endpgm|.endkernel|.endr")
    };
    assert_eq!(messages(&kernels(", local_labels")), "");
    assert!(messages(&kernels("")).starts_with('E'));
}
