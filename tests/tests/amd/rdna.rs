//! RDNA: its instructions, modes and objects. Expected bytes and flags come from llvm-mc 22, and registers from clang 22.

use gpuas::Assembler;
use gpuas_tests::{assemble, listing, read_elf, target, to_hex};

fn object(source: &str) -> gpuas_objfmt::Object {
    let assembled = Assembler::new(target("")).assemble("k.s", source.replace("; ", "\n"));
    read_elf(&assembled.unwrap_or_else(|error| panic!("{}", error.render(false))).to_bytes().unwrap()).unwrap()
}

fn section(object: &gpuas_objfmt::Object, name: &str) -> Vec<u8> {
    object.section(object.find_section(name).unwrap()).bytes().to_vec()
}

/// From `rsrc3` to the kernel's properties.
fn registers(cpu: &str, lines: &str) -> String {
    let source = format!(".cpu \"{cpu}\"; .triple \"amdgcn-amd-amdhsa\"; {lines}");
    to_hex(&section(&object(&source), ".rodata")[44..58])
}

fn refusal(source: &str) -> String {
    assemble("", &source.replace("; ", "\n")).unwrap_err().render(false)
}

#[test]
fn vectors_hold() {
    gpuas_tests::check_vectors("amd/rdna_vectors.tsv");
}

#[test]
fn rejects_are_refused() {
    gpuas_tests::check_rejects("amd/rdna_rejects.tsv");
}

#[test]
fn descriptors_have_llvms_defaults_and_fields() {
    for (cpu, fields, expected) in [
        ("gfx1010", "", "000000000400ace0800000000004"),
        (
            "gfx1030:wavefrontsize64+:cumode+",
            ".amdhsa_shared_vgpr_count 3; .amdhsa_memory_ordered 0",
            "030000000800ac80800000000000",
        ),
        ("gfx1100", ".amdhsa_inst_pref_size 63; .amdhsa_enable_private_segment 1", "f00300000400ace0810000000004"),
        ("gfx1100", ".amdhsa_wavefront_size32 0", "000000000800ace0800000000000"),
        ("gfx1200", "", "0000000004000ce0800000000004"),
        ("gfx1200", ".amdhsa_inst_pref_size 200; .amdhsa_round_robin_scheduling 1", "800c000004002ce0800000000004"),
    ] {
        let block = ".rodata; .amdhsa_kernel k; .amdhsa_next_free_vgpr 33; .amdhsa_next_free_sgpr 20";
        assert_eq!(registers(cpu, &format!("k: s_endpgm; {block}; {fields}; .end_amdhsa_kernel")), expected, "{cpu}");
    }
}

#[test]
fn descriptors_choose_the_size_of_wave_only_if_all_do() {
    let block = |name, line| {
        format!(".amdhsa_kernel {name}; .amdhsa_next_free_vgpr 2; .amdhsa_next_free_sgpr 2; {line}; .end_amdhsa_kernel")
    };
    let source = |rest: &str| {
        format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"; k: j: v_cmp_eq_u32 vcc, v0, v1; .rodata; {rest}")
    };
    let long = block("k", ".amdhsa_wavefront_size32 0");
    assert_eq!(to_hex(&section(&object(&source(&long)), ".text")), "0003947c");
    for rest in [format!("{long}; {}", block("j", "")), block("k", ".if 0; .amdhsa_wavefront_size32 0; .endif")] {
        assert!(refusal(&source(&rest)).contains("`gfx1100:wavefrontsize64+`"), "{rest}");
    }
}

#[test]
fn a_kernel_block_gets_what_clang_gives() {
    let kernel = ".kernel k; .param out, ptr; v_mov_b32 v20, 0; s_endpgm; .endkernel";
    for (cpu, expected) in [
        ("gfx1100", "0200ace09e0000000804"),
        ("gfx1100:wavefrontsize64+", "0500ace0840000000800"),
        ("gfx1101", "0200ace0840000000804"),
        ("gfx1200", "02000ce0840000000804"),
    ] {
        // clang also sets how much code is prefetched, in `rsrc3`.
        assert_eq!(&registers(cpu, kernel)[8..], expected, "{cpu}");
    }
    let code = section(&object(&format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"; {kernel}")), ".text");
    assert_eq!(to_hex(&code[8..]), "00009fbf".repeat(126));
}

#[test]
fn a_kernel_block_refuses_what_the_chip_cannot_do() {
    for (cpu, lines, words) in [
        ("gfx1100", ".override wavefront_size32, 0", "gfx1100:wavefrontsize64+"),
        ("gfx1100", ".override user_sgpr_count, 2", "must fill 16 SGPRs"),
        ("gfx1100", ".override shared_vgpr_count, 1", "only a wave of 64"),
        ("gfx1200", ".override ieee_mode, 0", "no such setting"),
        ("gfx1200", ".workgroup_size 4, 4, 4; .amdgpu_input y, workgroup_y", "shares a register"),
    ] {
        let message =
            refusal(&format!(".amdgcn_target \"amdgcn-amd-amdhsa--{cpu}\"; .kernel k; {lines}; s_endpgm; .endkernel"));
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn rdna1_pads_a_branch_over_63_dwords_and_a_listing_keeps_one_that_is_not() {
    let start = |cpu, target| {
        let source = format!("s_branch {target}\n.fill 63, 4, 0xbf800001\nend: s_endpgm");
        assemble(&format!("--cpu {cpu}"), &source).unwrap()
    };
    assert_eq!(to_hex(&start("gfx1010", "end")[..12]), "400082bf000080bf010080bf");
    assert_eq!(to_hex(&start("gfx1030", "end")[..8]), "3f0082bf010080bf");
    let bare = start("gfx1010", "63");
    assert_eq!(assemble("", &listing("--cpu gfx1010", &bare).unwrap()).unwrap(), bare);
}

#[test]
fn the_words_of_other_generations_get_advice() {
    for (line, words) in [
        ("s_barrier", "`s_barrier_signal -1`"),
        ("s_waitcnt_vscnt null, 0", "`s_wait_storecnt`"),
        ("v_mac_f32 v0, v1, v2", "`v_fmac_f32`, which rounds once"),
        ("v_addc_co_u32 v0, vcc_lo, v1, v2, vcc_lo", "`v_add_co_ci_u32`"),
        ("ds_cmpst_b32 v0, v1, v2", "takes the new value first"),
        ("global_load_b32 v0, v[2:3], off glc", "`th:` and `scope:`"),
        ("v_cmpx_eq_u32 vcc, v0, v1", "names no mask"),
        ("v_tanh_f32 v0, v1", "gfx1250"),
    ] {
        let message = refusal(&format!(".cpu gfx1200; {line}"));
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_distance_across_a_branch_that_may_be_padded_is_known() {
    // The branch would go 0x3f words on, which RDNA1 gets wrong.
    let source = "a: s_branch b\n.rept 63\ns_nop 0\n.endr\nb:\n.if b - a == 260\ns_endpgm\n.endif";
    let code = gpuas_tests::assemble("--cpu gfx1010", source).unwrap();
    assert_eq!((&code[..4], &code[260..]), (&0xbf820040_u32.to_le_bytes()[..], &0xbf810000_u32.to_le_bytes()[..]));
}
