//! Automatic mode, against the checker and the cycle-by-cycle model.

use gpuas::Assembler;
use gpuas_tests::{assemble, listing, plain, target};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{GFX600, code, model, warnings};

fn automatic(source: &str) -> Vec<u8> {
    code(&format!(".hazards auto\n{source}"))
}

#[track_caller]
fn assert_becomes(source: &str, expected: &str) {
    assert_eq!(plain(GFX600, &automatic(source)).unwrap(), plain(GFX600, &code(expected)).unwrap());
}

/// In `source`, the lines that start with `+` are those that automatic mode must add.
#[track_caller]
fn assert_adds(source: &str) {
    let lines = || source.lines().map(str::trim);
    let written: Vec<_> = lines().filter(|line| !line.starts_with('+')).collect();
    let expected: Vec<_> = lines().map(|line| line.trim_start_matches('+')).collect();
    assert_becomes(&written.join("\n"), &expected.join("\n"));
}

#[test]
fn waits_are_as_weak_and_as_late_as_they_can_be() {
    assert_adds(
        "s_load_dwordx4 s[4:7], s[0:1], 0
         v_lshlrev_b32 v0, 2, v0
        +s_waitcnt lgkmcnt(0)
         buffer_load_dword v1, v0, s[4:7], 0 offen
         buffer_load_dword v2, v0, s[4:7], 0 offen offset:4
         ds_read_b32 v3, v0
         ds_read_b32 v4, v0
        +s_waitcnt vmcnt(1) lgkmcnt(1)
         v_add_f32 v1, v1, v3
         buffer_store_dword v1, v0, s[4:7], 0 offen
        +s_waitcnt vmcnt(1) expcnt(0)
         v_mov_b32 v1, v2",
    );
}

#[test]
fn what_was_written_stays_and_counts() {
    assert_adds(
        "s_load_dword s2, s[0:1], 0
         v_readfirstlane_b32 s4, v0
         s_nop 0
        +s_waitcnt lgkmcnt(0)
        +s_nop 1
         s_load_dword s5, s[2:3], s4",
    );
}

#[test]
fn a_wait_goes_after_the_label_and_branches_follow() {
    assert_adds(
        "top:
        +s_waitcnt vmcnt(0)
         v_add_f32 v1, v1, v0
         buffer_load_dword v0, off, s[0:3], 0
         s_cbranch_scc0 top",
    );
}

#[test]
fn padding_is_not_counted_on() {
    assert_adds("v_readfirstlane_b32 s4, v0\n.p2align 4\n+s_nop 3\nv_readlane_b32 s5, v1, s4");
}

#[test]
fn no_register_is_in_flight_across_a_call_or_a_return() {
    assert_adds(
        "buffer_load_dword v0, off, s[0:3], 0
        +s_waitcnt vmcnt(0)
         s_swappc_b64 s[30:31], s[4:5]
         ds_read_b32 v0, v0
         buffer_store_dword v1, off, s[0:3], 0
         s_mov_b32 vcc_lo, 0
        +s_mov_b64 vcc, vcc
         s_cbranch_vccz next
         next:
        +s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
        +s_nop 0
         s_setpc_b64 s[34:35]",
    );
}

#[test]
fn nor_across_a_branch_to_another_section() {
    let source = ".hazards auto\nds_read_b32 v0, v1\ns_branch far\n.section .text.far, \"ax\"\nfar: v_mov_b32 v2, v0";
    let object = Assembler::new(target(GFX600)).statements(true).assemble("k.s", source).unwrap();
    let added: Vec<_> = object.statements().filter(|row| row.is_generated()).map(|row| row.text()).collect();
    assert_eq!(added, ["s_waitcnt lgkmcnt(0)"]);
}

#[test]
fn a_function_that_returns_waits_for_its_caller() {
    assert_adds(
        ".type shader, @function
         shader:
         s_endpgm
         .type twice, @function
         twice:
        +s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
         v_add_f32 v0, v0, v0
         s_setpc_b64 s[30:31]
         .type waits, @function
         waits:
         s_waitcnt 0
         s_setpc_b64 s[30:31]",
    );
}

#[test]
fn nothing_comes_between_getpc_and_its_offset() {
    let source = ".hazards auto\ns_load_dword s6, s[0:1], 0\ns_getpc_b64 s[4:5]\ns_add_u32 s6, s4, 100";
    assert_eq!(code(source).len(), 16);
    assert!(warnings(&[], source)[0].notes()[0].ends_with("before the `s_getpc_b64`"));
}

#[test]
fn manual_ends_it() {
    let source = ".hazards auto\nds_read_b32 v0, v1\n.hazards manual\nv_mov_b32 v2, v0";
    assert_eq!((code(source).len(), warnings(&[], source).len()), (12, 1));
}

#[test]
fn a_branch_by_number_over_an_added_wait_is_refused() {
    let source = ".hazards auto\nds_read_b32 v0, v1\ns_cbranch_scc0 1\nv_mov_b32 v2, v0\ns_endpgm";
    assert_eq!(assemble(GFX600, source).unwrap_err().diagnostics()[0].code(), "E0901");
}

#[test]
fn the_listing_shows_what_was_added() {
    let source = ".hazards auto\nds_read_b32 v0, v1\nv_mov_b32 v2, v0";
    let object = Assembler::new(target(GFX600)).statements(true).assemble("k.s", source).unwrap();
    let added: Vec<_> =
        object.statements().filter(|row| row.is_generated()).map(|row| (row.text(), row.bytes())).collect();
    assert_eq!(added, [("s_waitcnt lgkmcnt(0)", &[0x7f, 0x00, 0x8c, 0xbf][..])]);
}

/// `V`, `S`, `P` and `Q` stand for a vector register, a scalar one, a scalar pair and a descriptor.
const SHAPES: [&str; 28] = [
    "v_add_f32 V, V, V",
    "v_mac_f32 V, S, V",
    "v_mov_b32 V, S",
    "v_cmp_lt_f32 vcc, V, V",
    "v_add_i32 V, P, V, V",
    "v_div_fmas_f32 V, V, V, V",
    "v_readfirstlane_b32 S, V",
    "v_readlane_b32 S, V, S",
    "v_interp_p1_f32 V, V, attr0.x",
    "s_add_u32 S, S, S",
    "s_mov_b32 m0, S",
    "s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), S",
    "s_getreg_b32 S, hwreg(HW_REG_MODE)",
    "s_load_dwordx2 P, P, S",
    "s_buffer_load_dword S, Q, 0",
    "buffer_load_dword V, V, Q, S offen",
    "buffer_load_dword V, off, Q, 0",
    "buffer_store_dword V, off, Q, 0",
    "buffer_atomic_add V, off, Q, 0 glc",
    "ds_read_b32 V, V",
    "ds_write_b32 V, V",
    "ds_add_rtn_u32 V, V, V gds",
    "exp param0 V, V, off, off",
    "exp pos0 V, off, off, V",
    "s_mov_b64 exec, P",
    "s_mov_b32 vcc_lo, S",
    "s_buffer_load_dword S, Q, S",
    "s_barrier",
];

fn random_program(random: &mut SmallRng, length: usize, branches: bool) -> Vec<String> {
    let instruction = |random: &mut SmallRng| {
        let mut text = String::new();
        let shape = SHAPES.choose(random).unwrap();
        for word in shape.split_inclusive([' ', ',']) {
            let (name, n) = (word.trim_end_matches([' ', ',']), random.random_range(0..16));
            text += &match name {
                "V" => format!("v{n}"),
                "S" => format!("s{n}"),
                "P" => format!("s[{}:{}]", n & !1, n | 1),
                "Q" => format!("s[{}:{}]", n & !3, n | 3),
                _ => name.into(),
            };
            text += &word[name.len()..];
        }
        text
    };
    let mut lines: Vec<_> = (0..length).map(|_| instruction(random)).collect();
    for label in 0..if branches { 3 } else { 0 } {
        let branch = ["s_cbranch_scc0", "s_cbranch_vccz", "s_cbranch_execz", "s_branch"].choose(random).unwrap();
        lines.insert(random.random_range(0..lines.len()), format!("{branch} l{label}"));
        lines.insert(random.random_range(0..lines.len()), format!("l{label}:"));
    }
    lines
}

#[test]
fn random_programs_come_out_safe() {
    let (mut random, mut unsafe_before) = (SmallRng::seed_from_u64(10), 0);
    for _ in 0..40 {
        let source = random_program(&mut random, 30, true).join("\n") + "\ns_endpgm";
        let fixed = automatic(&source);
        let text = listing(GFX600, &fixed).unwrap();
        assert!(warnings(&["all"], &text).is_empty(), "{text}");
        assert_eq!(model::fault(&fixed), None, "{text}");
        unsafe_before += usize::from(model::fault(&code(&source)).is_some());
    }
    assert!(unsafe_before > 30, "the model found only {unsafe_before} of the bare programs unsafe");
}

#[test]
fn whatever_the_model_finds_the_checker_finds() {
    let (mut random, mut faults) = (SmallRng::seed_from_u64(11), 0);
    for _ in 0..60 {
        let source = random_program(&mut random, 12, true).join("\n");
        let text = listing(GFX600, &automatic(&source)).unwrap();
        let waits: Vec<_> =
            text.match_indices("s_waitcnt").chain(text.match_indices("s_nop")).map(|(at, _)| at).collect();
        let Some(&at) = waits.choose(&mut random) else { continue };
        let broken = format!("{}; {}", &text[..at], &text[at..]);
        if let Some(fault) = model::fault(&code(&broken)) {
            faults += 1;
            assert!(!warnings(&["all"], &broken).is_empty(), "{fault}\n{broken}");
        }
    }
    assert!(faults > 20, "only {faults} programs were unsafe");
}

#[test]
fn nothing_that_is_added_to_straight_code_could_be_weaker() {
    let mut random = SmallRng::seed_from_u64(12);
    let number = regex_lite::Regex::new(r"(cnt\(|s_nop )(\d+)").unwrap();
    for _ in 0..15 {
        let text = plain(GFX600, &automatic(&random_program(&mut random, 25, false).join("\n"))).unwrap();
        assert!(number.is_match(&text));
        for found in number.captures_iter(&text) {
            let (whole, value) = (found.get(0).unwrap(), found[2].parse::<u8>().unwrap());
            let weaker = match (&found[1], value) {
                ("s_nop ", 0) => String::new(),
                ("s_nop ", _) => format!("s_nop {}", value - 1),
                _ => format!("cnt({}", value + 1),
            };
            let changed = [&text[..whole.start()], &weaker, &text[whole.end()..]].concat();
            assert!(!warnings(&["all"], &changed).is_empty(), "{changed}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_corpus_programs_get_their_waits_back() {
    let corpus = gpuas_tests::shared().expect("../shared").join("corpus");
    let (mut programs, mut unsafe_bare) = (0, 0);
    for entry in ["gfx6", "gfx6-aco"].iter().flat_map(|set| corpus.join(set).join("programs").read_dir().unwrap()) {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_string_lossy();
        // A Mesa kernel starts with a header, and hand_* hold data.
        if !name.ends_with(".bin") || name.ends_with("_mesa.bin") || name.starts_with("hand_") {
            continue;
        }
        let original = listing(GFX600, &std::fs::read(&path).unwrap()).unwrap();
        let bare: Vec<_> =
            original.lines().filter(|line| !line.contains("s_waitcnt") && !line.contains("s_nop")).collect();
        let fixed = automatic(&bare.join("\n"));
        assert!(warnings(&["all"], &listing(GFX600, &fixed).unwrap()).is_empty(), "{name}");
        assert_eq!(model::fault(&fixed), None, "{name}");
        programs += 1;
        unsafe_bare += usize::from(model::fault(&code(&bare.join("\n"))).is_some());
    }
    println!("{programs} programs, of which {unsafe_bare} are unsafe without their waits");
    assert!(unsafe_bare > programs * 3 / 4);
}

#[test]
fn the_source_is_read_once() {
    let mut reads = 0;
    let mut includes = |name: &str, _: &str| {
        reads += 1;
        Ok((name.to_owned(), b"s_load_dword s4, s[0:1], 0\ns_add_u32 s4, s4, 1".to_vec()))
    };
    let source = ".cpu gfx600\n.hazards auto\n.include \"body.s\"\ns_endpgm";
    let output = gpuas_mc::Output::Flat { section: None };
    let options = gpuas_mc::Options { targets: gpuas::programs::TARGETS, output, ..Default::default() };
    let assembly = gpuas_mc::assemble("k.s", source.into(), &options, &mut includes);
    assert_eq!((assembly.flat.len(), reads), (16, 1));
}

#[test]
fn a_count_sees_what_was_inserted() {
    let padded = |wait: &str| {
        let piece = |to: u32| {
            format!(
                "s_load_dword s4, s[0:1], 0\n{wait}\ns_add_u32 s4, s4, 1\ns_endpgm\n.rept {to} - (. - start)\n.byte 0\n.endr\n"
            )
        };
        format!("start:\n{}next:\n{}", piece(32), piece(64))
    };
    assert_eq!(automatic(&padded("")), code(&padded("s_waitcnt lgkmcnt(0)")));
}
