//! GFX8, GFX9 and CDNA: their instructions and messages. Expected bytes and flags come from llvm-mc 22.

use gpuas::Assembler;
use gpuas_tests::{assemble, program, target, to_hex};

#[test]
fn vectors_hold() {
    gpuas_tests::check_vectors("amd/vectors.tsv");
}

#[test]
fn rejects_are_refused() {
    gpuas_tests::check_rejects("amd/rejects.tsv");
}

#[test]
fn chips_and_settings_give_llvms_flags() {
    for (cpu, flags) in [
        ("carrizo", 0x128),
        ("polaris10", 0x2a),
        ("stoney:xnack+", 0x32b),
        ("vega10:xnack-", 0x22c),
        ("gfx906:sramecc+:xnack-", 0xe2f),
        ("gfx90a:xnack+:sramecc-", 0xb3f),
        ("MI300", 0x54c),
        ("gfx950", 0x54f),
        ("gfx9-generic", 0x100_0151),
        ("gfx9-4-generic:xnack-", 0x100_065f),
    ] {
        let assembler = Assembler::new(target(&format!("--cpu {cpu} --triple amdgcn-amd-amdhsa")));
        let file = assembler.assemble("k.s", "s_endpgm").unwrap().to_bytes().unwrap();
        assert_eq!(gpuas_tests::read_elf(&file).unwrap().header.flags, flags, "{cpu}");
    }
}

#[test]
fn a_setting_must_exist_and_be_given_once() {
    for (source, words) in [
        (".cpu \"gfx803:xnack+\"", "no setting"),
        (".cpu \"gfx900:sramecc+\"", "no setting"),
        (".cpu \"gfx90a:xnack\"", "with `+` or `-`"),
        (".cpu \"gfx90a:xnack+:xnack-\"", "given twice"),
        (".cpu gfx90a:xnack-\ns_nop 0", "needs quotes"),
        (".cpu gfx90a:sramecc+:xnack-", "needs quotes"),
        (".cpu \"gfx90a:xnack+\"\n.amdgcn_target \"amdgcn-amd-amdhsa--gfx90a:xnack-\"", "E0352"),
    ] {
        let message = assemble("", source).unwrap_err().render(false);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_name_can_be_a_register_and_a_modifier() {
    for (cpu, line, code) in [
        ("gfx90a", "buffer_load_dword v0, off, s[0:3], src_scc scc", "008050e0000000fd"),
        ("gfx90a", "image_load a16, v0, s[0:7] dmask:1 a16", "008101f000100000"),
        ("gfx700", "a0 = 5\ns_mov_b32 s0, a0", "850380be"),
    ] {
        assert_eq!(to_hex(&assemble(&format!("--cpu {cpu}"), line).unwrap()), code, "{line}");
    }
}

#[test]
fn another_chips_line_names_the_chips_and_what_to_write() {
    for (cpu, line, chips, advice, fix) in [
        ("gfx803", "v_add_co_u32 v0, vcc, v1, v2", "gfx900 to gfx950", "GFX8 has `v_add_u32`", Some("v_add_u32")),
        ("gfx900", "v_add_u32 v0, vcc, v1, v2", "gfx801 to gfx810", "`_co_u32`", None),
        ("gfx803", "global_load_dword v0, v[2:3], off", "from GFX9 on", "use a `flat_` one", None),
        ("gfx942", "global_load_dword v0, v[2:3], off glc", "gfx900 to gfx90a", "`sc0` and `sc1`", None),
        ("gfx942", "v_mac_f32 v0, v1, v2", "gfx600 to gfx90a", "`v_fmac_f32`, which rounds once", None),
        (
            "gfx908",
            "v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[2:3], a[0:3]",
            "gfx942",
            "CDNA1 has",
            Some("v_mfma_f32_4x4x4f16"),
        ),
        ("gfx803", "s_waitcnt vmcnt(20)", "gfx900", "must be 0 to 15", None),
        ("gfx90a", "ds_read_b64 v[1:2], v0", "gfx908", "a multiple of 2", None),
        ("gfx900", "v_wmma_f32_16x16x16_f16 v[0:7], v[0:7], v[0:7], 0", "GFX11", "`v_mfma_`", None),
    ] {
        let error = assemble(&format!("--cpu {cpu}"), line).unwrap_err();
        let message = error.render(false);
        assert!(message.contains(chips) && message.contains(advice), "{message}");
        assert_eq!(error.diagnostics()[0].fix().map(|fix| fix.replacement()), fix, "{line}");
    }
}

#[test]
fn a_misplaced_modifier_says_what_it_needs() {
    for (line, words) in [
        ("v_add_f32 v0, s1, v2 row_shr:1", "whose sources are vector registers"),
        ("v_pk_add_f16 v0, v1, -v2", "`neg_lo`"),
        ("global_load_dword v0, v[2:3], s[0:1]", "a 32-bit offset"),
    ] {
        let message = assemble("--cpu gfx900", line).unwrap_err().render(false);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_entry_has_units_implicit_registers_and_shapes() {
    for (cpu, mnemonic, words) in [
        ("gfx700", "s_load_dword", "dwords"),
        ("gfx803", "s_load_dword", "bytes"),
        ("gfx803", "ds_read_b32", "m0"),
        ("gfx900", "v_div_fmas_f32", "vcc"),
        ("gfx942", "v_mfma_f32_32x32x8_f16", "32×8 by 8×32 halves"),
    ] {
        let output = program("gpuas").args(["--cpu", cpu, "--describe", mnemonic]).output().unwrap();
        let entry = String::from_utf8(output.stdout).unwrap();
        assert!(entry.contains(words), "{entry}");
    }
}
