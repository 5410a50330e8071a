//! How a source names its target.

use gpuas_mc::Options;

use super::support::{assert_messages, defaults, good, messages, run};

fn chosen(source: &str, options: &Options) -> (&'static str, &'static str) {
    let selection = good(source, options).selection.unwrap();
    (selection.cpu(), selection.syntax())
}

#[test]
fn the_directives_that_are_reached_decide() {
    let options = defaults();
    assert_eq!(chosen("s_endpgm\n.CPU oland", &options), ("gfx602", "llvm"));
    assert_eq!(chosen("/*\n.cpu g80\n*/\n.cpu gfx600\ns_endpgm", &options), ("gfx600", "llvm"));
    assert_eq!(chosen("nop\n.include \"target.inc\"", &options), ("g80", "envy"));
    assert_eq!(chosen("/*\n.syntax cudasm\n*/\n.cpu g80\nmov b32 $r1 $r2", &options), ("g80", "envy"));
    assert_eq!(chosen("s_endpgm\n.amd_amdgpu_isa \"amdgcn-mesa-mesa3d--gfx601\"", &options), ("gfx601", "llvm"));

    let conditional = ".ifdef LATER\n.cpu gfx602\n.else\n.cpu gfx600\n.endif";
    assert_eq!(chosen(conditional, &options).0, "gfx600");
    assert_eq!(chosen(conditional, &Options { defines: vec![("LATER".into(), "1".into())], ..options }).0, "gfx602");
}

#[test]
fn a_wrong_guess_is_undone_even_if_its_errors_pass_the_cap() {
    let source = format!("/*\n.cpu g80\n*/\n{}.cpu gfx600", "s_nop 0\n".repeat(200));
    assert_eq!(chosen(&source, &defaults()).0, "gfx600");
}

#[test]
fn contradictions_are_refused() {
    assert_messages(".cpu gfx600\n.cpu tahiti", &[]);
    assert_messages(".cpu gfx600\n.cpu gfx601", &[("E0352", "gfx601")]);
    assert_messages(".cpu g80\n.stage fp\n.stage vp", &[("E0352", "vp")]);
    assert_messages(".cpu gfx600\n.syntax sass", &[("E0351", "sass")]);
    let triple = "\"amdgcn-amd-amdhsa--gfx602\"";
    assert_messages(&format!(".cpu gfx600\n.amdgcn_target {triple}"), &[("E0352", triple)]);

    let mut options = defaults();
    options.target.cpu = Some("gfx601".into());
    assert_eq!(messages(&run(".cpu gfx600", &options)), [("E0352", "gfx600")]);
}

#[test]
fn a_missing_cpu_is_guessed_from_the_code() {
    for (source, header) in [
        ("top: v_mov_b32 v0, 1\ns_endpgm", ".cpu gfx600\n"),
        ("--:-:-:-:1 MOV32I R0, 1 ;", ".cpu sm_50\n.syntax sass\n"),
        ("--:-:-:-:1 BSYNC B0 ;", ".cpu sm_70\n"),
        ("add.b32 $r0, $r1, $r2", ".cpu g80\n.syntax cudasm\n"),
    ] {
        let error = run(source, &defaults()).diagnostics.remove(0);
        assert_eq!((error.code, error.fix.as_ref().map(|fix| fix.replacement.as_str())), ("E0350", Some(header)));
    }
}

#[test]
fn a_line_of_another_syntax_or_target_is_recognized() {
    for (source, words) in [
        (".cpu sm_50\n--:-:-:-:1 MOV R0, R1 ;", "`.syntax sass`"),
        (".cpu g80\nadd.b32 $r0, $r1, $r2", "`.syntax cudasm`"),
        (".cpu gfx600\nmov b32 $r1 $r2", "`.cpu g80`"),
    ] {
        let errors = run(source, &defaults()).diagnostics;
        assert!(errors[0].notes.iter().any(|note| note.contains(words)), "{errors:#?}");
    }
}
