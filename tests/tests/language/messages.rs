//! What is reported, where, and in which order.

use gpuas_mc::Options;

use super::support::{assert_messages, defaults, flat, messages, run};

#[test]
fn mistakes_of_every_stage_come_in_source_order() {
    let source = ".cpu gfx600\ns_branch nowhere\n.byte 256, 1, 300\n.byte late\n.p2algin 2\nlate = 999";
    let expected = [("E0310", "nowhere"), ("E0301", "256"), ("E0301", "300"), ("E0301", "late"), ("E0320", ".p2algin")];
    assert_messages(source, &expected);
}

#[test]
fn a_refused_definition_has_no_followers() {
    assert_messages(".cpu gfx600\nx = 1/0\n.long x\ns_mov_b32 s0, x\n.if x\n.endif", &[("E0302", "0")]);
    assert_messages(".cpu gfx600\nx = 8/z\n.long x, x+1\nz = 0", &[("E0302", "z")]);
    assert_messages(".cpu gfx600\n.alias a, 5\nv_mov_b32 a, 0", &[("E0102", "5")]);
    assert_messages(
        ".cpu gfx600\n.kernel k\n.param n, u31\ns_mov_b32 s0, n\ns_endpgm\n.endkernel",
        &[("E0321", "u31")],
    );
    assert_messages(".cpu gfx600\n.macro m\n.byte 256\n.endm\nm\nm\n.rept 3\nm\n.endr", &[("E0301", "256")]);
}

#[test]
fn errors_are_capped() {
    let source = format!(".cpu gfx600\n{}", ".byte 256\n".repeat(150));
    let errors = run(&source, &defaults()).diagnostics;
    assert_eq!(errors.len(), 100);
    assert_eq!(errors[99].notes, ["no more than 100 errors are reported"]);
}

#[test]
fn slips_get_a_fix() {
    for (source, wrong, right) in [
        (".cpu gfx600\nloop: s_branch lopo", "lopo", "loop"),
        (".cpu g80\nagain: bra #agian", "agian", "again"),
        (".cpu gfx600\ns_mov_b64 s[0:1], exce", "exce", "exec"),
        (".cpu gfx600\nv_mov_b32 v0, V1", "V1", "v1"),
        (".cpu gfx600\n.alias count, s4\ns_mov_b32 s0, cuont", "cuont", "count"),
        (".cpu gfx600\nbase = 4\nv_mov_b32 v[bsae+1], 0", "bsae", "base"),
        (".cpu gfx600\n1: s_branch 1f", "1f", "1b"),
        (".cpu gfx600\nbyte 1", "byte", ".byte"),
        (".cpu gfx600\n.long x@rel32@l", "@rel32@l", "@rel32@lo"),
        (".cpu gfx600\nv_ad_f32 v0, v1, v2", "v_ad_f32", "v_add_f32"),
        (".cpu gfx600\n.alias acc, v[0:3]\nv_mov_b32 v4, ac[1]", "ac", "acc"),
        (".cpu gfx600\n.macro m r\nv_mov_b32 r, 0\n.endm\nm v0", "r", "\\r"),
        (".cpu gfx600\n.irp n, 1\ns_mov_b32 s0, n + 1\n.endr", "n", "\\n"),
        (".cpu g80\nbra done\ndone: nop", "done", "#done"),
        (".cpu g80\nk:\n_a: bra _a\nother: nop", "_a", "#_a"),
        (".cpu sm50", "sm50", "sm_50"),
        (".cpu sm_52\n.syntax sass\n--:-:-:-:6 FADD.SAT.FTZ R0, R1, R2", ".SAT.FTZ", ".FTZ.SAT"),
        (".cpu sm_52\n.syntax sass\n--:-:1:-:1 S2R R0, SR_TIDX", "SR_TIDX", "SR_TID.X"),
        (".cpu gfx600\n.section .x, \"a\", @probgits", "probgits", "progbits"),
        (".cpu gxf600", "gxf600", "gfx600"),
    ] {
        let assembly = run(source, &defaults());
        let fix = assembly.diagnostics[0].fix.as_ref().unwrap_or_else(|| panic!("{:#?}", assembly.diagnostics));
        assert_eq!((assembly.sources.text(fix.span), fix.replacement.as_str()), (wrong, right));
    }
}

#[test]
fn only_llvm_syntax_takes_unknown_names_as_external() {
    assert_messages(".cpu gfx600\ns_mov_b32 s0, outside", &[("W0313", "outside")]);
    assert_messages(".cpu gfx600\n.extern outside\ns_mov_b32 s0, outside", &[]);
    assert_messages(".cpu gfx600\ns_mov_b32 s0, outside@abs32@lo\n.quad other", &[]);
    assert_messages(".cpu g80\ncall #outside", &[("E0310", "#outside")]);
    assert_messages(".cpu g80\n.extern #outside\ncall #outside", &[]);
    assert_eq!(messages(&run(".cpu gfx600\ns_mov_b32 s0, outside", &flat())), [("E0310", "outside")]);
}

#[test]
fn warnings_can_be_switched_off_or_made_errors() {
    let severities = |options: &Options| -> Vec<String> {
        run(".cpu gfx600\n.warning \"careful\"", options)
            .diagnostics
            .iter()
            .map(|message| format!("{:?}", message.severity))
            .collect()
    };
    let mut options = defaults();
    assert_eq!(severities(&options), ["Warning"]);
    options.warnings.deny = true;
    assert_eq!(severities(&options), ["Error"]);
    options.warnings.switches.push(("user".into(), false));
    assert!(severities(&options).is_empty());
}

#[test]
fn no_float_is_cut_in_silence() {
    assert_messages(
        ".cpu gfx600\n.float 0.1, 1e39, 1e-50, 16777217",
        &["1e39", "1e-50", "16777217"].map(|text| ("W0336", text)),
    );
    assert_messages(".cpu gfx600\n.quad 1.0, -1.0", &[("W0336", "-1.0")]);
    assert_messages(".cpu g80\n.u32 1.5", &[("E0321", "1.5")]);
    assert_messages(".cpu g80\n.b32 1.5+1", &[("E0304", "1.5")]);
}

/// All the words of the one message that a source draws, and whether it has a fix.
#[track_caller]
fn only_message(source: &str) -> (String, bool) {
    let found = run(source, &flat()).diagnostics;
    let [message] = &found[..] else { panic!("{source}\n{found:#?}") };
    let labels = std::iter::once(&message.primary).chain(&message.secondary).map(|label| &label.text);
    let parts: Vec<_> = std::iter::once(&message.message).chain(labels).chain(&message.notes).cloned().collect();
    (parts.join("\n"), message.fix.is_some())
}

#[test]
fn a_name_that_may_mean_something_else_gets_no_fix() {
    const SASS: &str = ".cpu sm_52\n.syntax sass\n--:-:-:-:6";
    for source in [
        ".cpu gfx600\nv_fmac_f32 v0, v1, v2",
        ".cpu gfx600\nloop1: s_branch loop2",
        ".cpu gfx600\n.tdata",
        &format!("{SASS} BSYNC B0"),
        &format!("{SASS} CALL 0x20"),
        &format!("{SASS} MUL R0, R1, R2"),
    ] {
        assert!(!only_message(source).1, "{source}");
    }
    for source in [".cpu gk104", ".cpu sm_35", ".cpu gfx1250", ".cpu gf106", ".cpu gfx600\nv_cvt_f64_f16 v0, v1"] {
        assert!(!only_message(source).0.contains("did you mean"), "{source}");
    }
}

#[test]
fn a_message_names_the_cause() {
    const SASS: &str = ".cpu sm_52\n.syntax sass\n--:-:-:-:6";
    for (source, words) in [
        (".cpu gfx600\n.set tid, v0\nv_mov_b32 v1, tid", ".alias NAME, v0"),
        (".cpu gfx600\n.set tid, v0\nv_mov_b32 tid, 0", ".alias tid, v0"),
        (".cpu gfx600\n.set run, v[0:3]", ".alias NAME, v[0:3]"),
        (".cpu sm_52\n.syntax sass\n.set K, 0.25\n.long K", "set to a float here"),
        (".cpu gfx600\nK = -1.0\n.quad K", "`.double` would give -1.0"),
        (".cpu gfx600\nv_add_f32_e64 v1, later, v2\nlater = 4", "move this before"),
        (".cpu gfx600\ns_waitcnt vmcnt(n)\nn = 1", "move this before"),
        (".cpu gfx600\nv_mov_b32 v[n], 0\nn = 1", "move this before"),
        (".cpu gfx600\n.rept n\n.endr\nn = 1", "move this before"),
        (&format!("{SASS} FMUL R0, R1, 0.1"), "`FMUL32I`"),
        (&format!("{SASS} MOV R0, 0x3f800000"), "`MOV32I`"),
        (&format!("{SASS} LOP.AND R0, R1, 0x12345678"), "`LOP32I`"),
        (".cpu sm_52\nsched (st 1) (st 1) (st 1)\niadd $r0 $r1 0x12345678", "`iadd32i`"),
        (&format!("{SASS} IADD R0, R1, SR_TID.X"), "`S2R`"),
        (&format!("{SASS} BAR.SYNC N\nN = 16"), "barrier"),
        (&format!("{SASS} IADD R4, R5, 016"), "is 14"),
        (&format!("{SASS} NOP\n.if 010 == 8\n.endif"), "maxas reads 10"),
    ] {
        let (message, _) = only_message(source);
        assert!(message.contains(words), "{source}\n{message}");
    }
}

#[test]
fn one_mistake_in_a_macro_is_one_error() {
    let calls = |body: &str, calls: &str| format!(".cpu gfx600\n.macro m a\n{body}\n.endm\n{calls}");
    let many = ".rept 200\nm 1\nm 2\n.endr\n.byte 256";
    assert_messages(&calls("s_nop \\a << 20", many), &[("E0104", "1 << 20"), ("E0301", "256")]);
    assert_messages(&calls("s_branch to\\a", "m 1\nm 2"), &[("E0310", "to1")]);
    assert_messages(&calls("s_mov_b32 \\a, 0", "m v0\nm v1"), &[("E0102", "v0")]);
    assert_messages(".cpu gfx600\n.irp r, v0, v1, v2, v3\ns_mov_b32 \\r, 0\n.endr", &[("E0102", "v0")]);
    // Here the macro is right, and two calls are wrong.
    assert_messages(&calls("s_mov_b32 \\a, 0", "m v0\nm s0\nm v1"), &[("E0102", "v0"), ("E0102", "v1")]);
    assert_messages(&calls(".warning \"\\a\"", "m 1\nm 2"), &[("W0326", ".warning"); 2]);
}
