//! What GFX7 adds or changes. Expected bytes come from llvm-mc 22.

use gpuas::{Assembler, Format};
use gpuas_tests::{assemble, from_hex, listing, plain, target};

const GFX700: &str = "--cpu gfx700";

#[test]
fn vectors_hold() {
    gpuas_tests::check_vectors("gfx7/vectors.tsv");
}

#[test]
fn rejects_are_refused() {
    gpuas_tests::check_rejects("gfx7/rejects.tsv");
}

#[test]
fn gfx6_refuses_all_that_is_new() {
    for row in std::fs::read_to_string(gpuas_tests::data("gfx7/vectors.tsv")).unwrap().lines() {
        let line = row.split('\t').nth(3).unwrap();
        let error = assemble("--cpu gfx602", line).unwrap_err().render(false);
        // A scalar load's offset draws the range that GFX6 has.
        let is_offset = line.starts_with("s_") && error.contains("must be 0 to 255");
        assert!((error.contains("gfx602 does not have") || is_offset) && error.contains("it needs gfx700"), "{error}");
    }
}

#[test]
fn the_chips_have_llvms_names_and_flags() {
    let chips = [
        ("kaveri", 0x22),
        ("hawaii", 0x23),
        ("gfx702", 0x24),
        ("kabini", 0x25),
        ("mullins", 0x25),
        ("bonaire", 0x26),
        ("gfx705", 0x3b),
    ];
    for (cpu, flags) in chips {
        let object = Assembler::new(target(&format!("--cpu {cpu}"))).assemble("k.s", "ds_nop").unwrap();
        assert_eq!(gpuas_tests::read_elf(&object.to_bytes().unwrap()).unwrap().header.flags, flags, "{cpu}");
    }
}

#[test]
fn a_small_offset_in_a_literal_survives_a_listing() {
    let code = from_hex("ff0000c001000000");
    assert_eq!(assemble("", &listing(GFX700, &code).unwrap()).unwrap(), code);
}

#[test]
fn later_names_lead_to_those_of_gfx7() {
    let error = assemble(GFX700, "flat_load_b64 v[0:1], v[2:3]").unwrap_err();
    assert_eq!(error.diagnostics()[0].fix().unwrap().replacement(), "flat_load_dwordx2");
}

fn warning_groups(options: &str, source: &str) -> Vec<String> {
    let assembler = Assembler::new(target(options)).format(Format::BIN).warnings("all").unwrap();
    let object = assembler.assemble("k.s", source.replace("; ", "\n")).unwrap();
    object.warnings().iter().map(|warning| warning.group().unwrap().to_owned()).collect()
}

#[test]
fn some_rules_end_with_gfx6() {
    for source in [
        "v_readfirstlane_b32 s0, v0; s_load_dword s4, s[0:1], 0",
        "s_mov_b32 s0, 0; s_buffer_load_dword s4, s[0:3], 0",
        "buffer_store_dword v1, off, s[0:3], 0; v_mov_b32 v1, 0",
        "v_interp_p1_f32 v0, v1, attr0.x; v_readfirstlane_b32 s0, v0",
        "buffer_load_dwordx3 v[0:2], off, s[0:3], 0",
    ] {
        assert_eq!(warning_groups("--cpu gfx600", source).len(), 1, "{source}");
        assert_eq!(warning_groups(GFX700, source), [""; 0], "{source}");
    }
}

/// LLVM counts a FLAT access in order where it knows that the address leads to memory. Mesa never does.
#[test]
fn flat_accesses_and_wide_stores_have_rules() {
    let loads = "flat_load_dword v0, v[2:3]; flat_load_dword v1, v[2:3]";
    for (source, groups) in [
        (format!("{loads}; v_mov_b32 v4, v0"), &["hazards"][..]),
        (format!("{loads}; s_waitcnt lgkmcnt(0); v_mov_b32 v4, v0"), &["hazards"]),
        (format!("{loads}; s_waitcnt vmcnt(1) lgkmcnt(0); v_mov_b32 v4, v0"), &["disputed-hazards"]),
        (format!("{loads}; s_waitcnt vmcnt(0); v_mov_b32 v4, v0"), &["disputed-hazards"]),
        (format!("{loads}; s_waitcnt vmcnt(0) lgkmcnt(0); v_mov_b32 v4, v0"), &[]),
        (format!("{loads}; flat_load_dword v0, v[2:3]"), &["hazards"]),
        ("flat_store_dwordx4 v[0:1], v[4:7]; v_mov_b32 v5, 0".into(), &["hazards"]),
        ("buffer_store_dwordx4 v[4:7], off, s[0:3], 0; v_mov_b32 v5, 0".into(), &["hazards"]),
        ("flat_store_dwordx2 v[0:1], v[4:5]; v_mov_b32 v5, 0".into(), &[]),
    ] {
        assert_eq!(warning_groups(GFX700, &source), groups, "{source}");
    }
}

#[test]
fn automatic_mode_waits_on_both_counters_for_a_flat_load() {
    let source = ".hazards auto\nflat_load_dword v0, v[2:3]\nflat_load_dword v1, v[2:3]\nv_mov_b32 v4, v0";
    let text = plain(GFX700, &assemble(GFX700, source).unwrap()).unwrap();
    assert_eq!(text.lines().nth(2).unwrap().trim(), "s_waitcnt vmcnt(0) lgkmcnt(0)");
}
