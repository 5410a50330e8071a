//! Large inputs are shared among threads, and must give what small ones give.

use gpuas::{Assembler, Binary, Diagnostic, Target};
use gpuas_tests::{assemble, data, from_hex, target};

use super::support::Sandbox;

/// Enough comments to have a source encoded ahead of its reader.
fn filler() -> String {
    "// This line only makes the source large enough.\n".repeat(6000)
}

fn code(options: &str, source: &str) -> String {
    gpuas_tests::to_hex(&assemble(options, &(filler() + source)).unwrap())
}

fn places(messages: &[Diagnostic]) -> Vec<(&str, usize)> {
    let line = |message: &Diagnostic| message.spans().iter().find(|span| span.is_primary()).unwrap().line();
    messages.iter().map(|message| (message.code(), line(message))).collect()
}

#[test]
fn the_reference_vectors_hold_in_one_large_source() {
    for (name, options) in [("gfx6", "--cpu gfx600"), ("volta", "--cpu sm_90a"), ("g13", "--cpu g13")] {
        let vectors = std::fs::read_to_string(data(&format!("{name}/vectors.tsv"))).unwrap();
        let rows = vectors.lines().map(|row| row.split('\t').collect::<Vec<_>>());
        let rows = rows.filter(|row| row[0] == "both" && row[1] == options && !row[3].contains("\\n"));
        // The bytes of a branch depend on its address.
        let is_movable =
            |row: &Vec<&str>| assemble(options, &format!("{0}\n{0}", row[3])).unwrap() == from_hex(row[2]).repeat(2);
        let (text, bytes): (String, String) =
            rows.filter(is_movable).map(|row| (format!("{}\n", row[3]), row[2])).unzip();
        let copies = (300 << 10) / text.len() + 1;
        assert!(text.lines().count() > 100, "{name}");
        assert!(assemble(options, &text.repeat(copies)).unwrap() == from_hex(&bytes).repeat(copies), "{name}");
    }
}

#[test]
fn a_line_that_is_not_obeyed_makes_no_code() {
    let hidden =
        ["/*\ns_nop 1\n*/", ".if 0\ns_nop 1\n.endif", ".macro unused\ns_nop 1\n.endm", ".rept 0\ns_nop 1\n.endr"];
    for source in hidden {
        assert_eq!(code("--cpu gfx600", &format!("{source}\ns_endpgm\n.end\ns_nop 1\n")), "000081bf", "{source}");
    }
}

#[test]
fn a_line_keeps_the_meaning_that_earlier_lines_give_it() {
    let cases = [
        ("s_nop 1\n.macro s_nop n\ns_endpgm\n.endm\ns_nop 1\n.purgem s_nop\ns_nop 1", "010080bf000081bf010080bf"),
        (".rept 2\ns_nop 1\ns_nop 2\n.endr\ns_nop 1", "010080bf020080bf010080bf020080bf010080bf"),
        ("n = 1\ns_nop n\nn = 2\ns_nop n", "010080bf020080bf"),
        (".alias x, s1\ns_mov_b32 x, 0\n.alias x, s2\ns_mov_b32 x, 0", "800381be800382be"),
        ("top:\ns_branch top\ns_branch top", "ffff82bffeff82bf"),
        ("v_mov_b32 v[9], v3\n.long .amdgcn.next_free_vgpr", "0303127e0a000000"),
    ];
    for (source, bytes) in cases {
        assert_eq!(code("--cpu gfx600 --triple amdgcn-amd-amdhsa", source), bytes, "{source}");
    }
}

#[test]
fn a_symbol_may_have_the_name_of_an_operand() {
    let source = "s_sendmsg sendmsg(MSG_INTERRUPT)\nMSG_INTERRUPT = 2\ns_movk_i32 s0, MSG_INTERRUPT\ns_sendmsg sendmsg(MSG_INTERRUPT)";
    assert_eq!(from_hex(&code("--cpu gfx600", source)), assemble("--cpu gfx600", source).unwrap());
}

#[test]
fn messages_keep_their_lines() {
    let source = filler() + "s_nop 0\ns_mov_b32 s0, v0\n.bss\ns_nop 0\n";
    let error = Assembler::new(target("--cpu gfx600")).assemble("large", source).unwrap_err();
    assert_eq!(places(error.diagnostics()), [("E0110", 6002), ("E0329", 6004)]);
}

#[test]
fn a_file_of_megabytes_is_read_whole() {
    let sandbox = Sandbox::new(&[("large.s", &(filler() + "s_nop 1\n").repeat(9).replace('\n', "\r\n"))]);
    assert_eq!(sandbox.run("gpuas --cpu gfx600 --format bin large.s -o -", "").bytes(), from_hex("010080bf").repeat(9));
}

/// Three functions, each long enough to be a part of its own. `ends` are the first and the last line of each.
fn functions(ends: [(&str, &str); 3]) -> String {
    let function = |(number, (first, last))| {
        format!(
            ".type f{number}, @function\nf{number}: start{number} = .\n{first}\n.rept 17000\ns_mov_b32 s9, 0\n.endr\n{last}\n"
        )
    };
    ends.into_iter().enumerate().map(function).collect()
}

#[test]
fn hazards_are_found_in_every_function_and_between_them() {
    const LOAD: &str = "s_load_dword s4, s[0:1], 0";
    const USE: &str = "s_mov_b32 s5, s4";
    let (ended, branches) = (format!("{LOAD}\ns_endpgm"), format!("{LOAD}\ns_cbranch_scc0 start1\ns_endpgm"));
    let both = format!("{USE}\ns_endpgm");
    let cases = [
        ([(LOAD, &*both), (LOAD, &both), (LOAD, &both)], vec![7, 15, 23]),
        ([("", &*ended), (USE, "s_endpgm"), (USE, "s_endpgm")], vec![]),
        ([("", "s_endpgm"), ("", LOAD), (USE, "s_endpgm")], vec![17]),
        ([("", &*branches), (USE, "s_endpgm"), ("", "s_endpgm")], vec![12]),
    ];
    for (ends, lines) in cases {
        let object = Assembler::new(target("--cpu gfx600")).assemble("large", functions(ends)).unwrap();
        let wanted: Vec<_> = lines.into_iter().map(|line| ("W0910", line)).collect();
        assert_eq!(places(object.warnings()), wanted);
    }
}

fn kernels(length: usize, last: &str) -> String {
    let kernel = |name| {
        format!(
            ".kernel {name}\n.rept {length}\n--:-:-:-:6 MOV R1, 0x1;\n.endr\n{last}\n--:-:-:-:6 EXIT;\n.endkernel\n"
        )
    };
    ["a", "b"].map(kernel).concat()
}

#[test]
fn every_kernel_of_a_large_cubin_is_checked() {
    let source = kernels(17000, "--:-:-:-:6 MOV R2, R7;");
    let object = Assembler::new(target("--cpu sm_90")).assemble("large", source).unwrap();
    assert_eq!(places(object.warnings()), [("W0384", 5), ("W0384", 12)]);
}

#[test]
fn a_large_object_comes_back_from_its_listing() {
    let amd = functions([("", "s_endpgm\n.p2align 8"), ("s_cbranch_scc0 start1", ".long -1"), ("", "s_endpgm")]);
    let sources =
        [("--cpu gfx900", amd), ("--cpu sm_90", kernels(3000, "")), ("--cpu sm_52 --syntax sass", kernels(4000, ""))];
    for (options, source) in sources {
        let file = Assembler::new(target(options)).assemble("large", source).unwrap().to_bytes().unwrap();
        let (listing, losses) = Binary::read(&file, &Target::new()).unwrap().into_checked_listing().unwrap();
        let again = Assembler::new(Target::new()).assemble("listing", listing).unwrap().to_bytes().unwrap();
        assert!(losses.is_empty() && again == file, "{options}: {losses:?}");
    }
}
