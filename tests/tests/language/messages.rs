//! What is reported, where, and in which order.

use gpuas_mc::Options;

use super::support::{assert_messages, flat, messages, run};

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
    let errors = run(&source, &Options::default()).diagnostics;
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
        (".cpu gfx600\n.long x@rel32@low", "@rel32@low", "@rel32@lo"),
        (".cpu gfx600\n.section .x, \"a\", @probgits", "probgits", "progbits"),
        (".cpu gxf600", "gxf600", "gfx600"),
    ] {
        let assembly = run(source, &Options::default());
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
    let mut options = Options::default();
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
