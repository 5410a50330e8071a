use gpuas::Assembler;
use gpuas_tests::{assemble, shared, target};

const G13: &str = "--cpu g13";
const LOAD: &str = "device_load 0, i32, xy, r4_r5, u0_u1, 0, signed";
const SAMPLE: &str =
    "texture_sample 0, 0b1100, 0b1, none, x, 0b00, r8, None, ts0, ss0, tex_2d, r2_r3.discard, auto_lod, 0";

/// Each warning's code, its line, and the line of its cause.
fn warnings(lines: &[&str]) -> Vec<(String, usize, usize)> {
    let object = Assembler::new(target(G13)).warnings("all").unwrap().assemble("h.s", lines.join("\n")).unwrap();
    let line = |warning: &gpuas::Diagnostic, index: usize| warning.spans()[index].line();
    object.warnings().iter().map(|warning| (warning.code().into(), line(warning, 0), line(warning, 1))).collect()
}

#[test]
fn a_result_needs_the_wait_for_its_group() {
    let atomic = "atomic add, 0, r4, u0_u1, 0, signed, r1, 1, 0, 1, 4, 2";
    for (lines, line, cause) in [
        (&[LOAD, "mov r1l, r5h", "mov r2, r4"][..], 2, 1),
        (&[LOAD, "wait 1", "iadd r2_r3, r3_r4, 0"], 3, 1),
        (&[LOAD, "mov r5, 0"], 2, 1),
        (&[SAMPLE, "wait 0", "device_store 0, i32, x, r8, u0_u1, 0, signed, 0"], 3, 1),
        (&[atomic, "mov r1, r4"], 2, 1),
        (&["stack_load r1, i32, 1, 0, x, 4, 0, 0", "ret r1"], 2, 1),
        (&["device_load 0, rgb9e5, x, r4, u0_u1, 0, signed", "mov r1, r6"], 2, 1),
        (&["tex_state_store ts0, u0_u1, 0", SAMPLE], 2, 1),
        (&["device_load 0, i16, x, r0l, u0_u1, 0, signed", "update_exec r0l"], 2, 1),
        (&[LOAD, "jmp_exec_none 1f", "wait 0", "1: mov r1, r4"], 4, 1),
        (&["1: iadd r1, r1, r4", LOAD, "jmp_exec_any 1b"], 1, 2),
        (&["call 1f", "mov r2, r4", "stop", "1:", LOAD, "ret r1"], 2, 5),
    ] {
        assert_eq!(warnings(lines), [("W0960".into(), line, cause)], "{lines:?}");
    }
}

#[test]
fn a_discarded_register_is_undefined_until_written() {
    for (lines, line, cause) in [
        (&["iadd r2, r1.discard, 1", "mov r3l, r1h"][..], 2, 1),
        (&["iadd r2, r1.discard, 1", "mov r1l, 0", "mov r3, r1"], 3, 1),
        (&[SAMPLE, "mov r1, r3"], 2, 1),
        (&["1: iadd r2, r2, r1", "mov r3, r1.discard", "jmp_exec_any 1b"], 1, 2),
    ] {
        assert_eq!(warnings(lines), [("W0961".into(), line, cause)], "{lines:?}");
    }
}

#[test]
fn correct_code_draws_nothing() {
    for lines in [
        &[LOAD, "mov r6, r3", "wait 0", "mov r1, r4"][..],
        &["threadgroup_load i32, x, r1, 0, 0", "mov r2, r1"],
        &["device_load 0, i16, x, r4l, u0_u1, 0, signed", "mov r4h, 1"],
        &["fmul32 r1, r1.discard, r1", "mov r2, r1"],
        &["mov r2l, r1l.discard", "mov r2h, r1h"],
        &[LOAD, "stop", "mov r1, r4"],
        &[LOAD, ".hazards off", "mov r1, r4"],
    ] {
        assert_eq!(warnings(lines), [], "{lines:?}");
    }
}

#[test]
fn automatic_mode_adds_only_the_waits_that_are_needed() {
    let lines = [
        LOAD,
        SAMPLE,
        "1: mov r1, 0",
        "wait 0",
        "mov r6, r4",
        "mov r7, r5",
        "wait 1",
        "mov r9, r8",
        "jmp_exec_none 2f",
        "2:",
    ];
    let stripped: Vec<&str> = lines.into_iter().filter(|line| !line.starts_with("wait")).collect();
    let automatic = assemble(G13, &format!(".hazards auto\n{}", stripped.join("\n")));
    assert_eq!(automatic.unwrap(), assemble(G13, &lines.join("\n")).unwrap());
}

#[test]
#[ignore = "needs ../shared"]
fn the_corpus_programs_are_clean_and_their_waits_can_be_put_back() {
    let files = std::fs::read_dir(shared().unwrap().join("corpus/agx/programs")).unwrap();
    let sources = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "s"));
    let sources: Vec<String> = sources.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    assert_eq!(sources.len(), 9);
    for source in sources {
        assert_eq!(warnings(&[&source]), [], "{source}");
        let stripped: Vec<&str> = source.lines().filter(|line| !line.trim().starts_with("wait ")).collect();
        assert_ne!(warnings(&stripped), [], "{source}");
        let automatic = assemble(G13, &format!(".hazards auto\n{}", stripped.join("\n"))).unwrap();
        assert_eq!(warnings(&[&gpuas_tests::listing(G13, &automatic).unwrap()]), [], "{source}");
    }
}
