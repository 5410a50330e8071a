use super::common::{HSA, MESA, PAL, REFERENCES, assemble, assert_same, bytes, complaints, reference, source, words};

#[test]
fn objects_mean_the_same_as_llvm_mcs() {
    for (name, ..) in REFERENCES {
        assert_same(&reference(&format!("{name}.o")), &assemble(&source(&format!("{name}.s"))), &[]);
    }
}

#[test]
fn code_is_padded_with_nops_from_the_next_word() {
    let object = assemble(".cpu gfx600\n.byte 1\n.p2align 4\ns_endpgm");
    assert_eq!(words(bytes(&object, ".text")), [1, 0xbf80_0000, 0xbf80_0000, 0xbf80_0000, 0xbf81_0000]);
}

#[track_caller]
fn assert_one(source: &str, code: &str, text: &str) {
    assert_eq!(complaints(source), [(code, text.to_owned())], "{source}");
}

#[test]
fn each_fault_in_a_descriptor_is_one_error_at_its_token() {
    let counts = ".amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1";
    for (lines, code, text) in [
        (".amdhsa_next_free_vgpr 257\n.amdhsa_next_free_sgpr 1".into(), "E0552", "257"),
        (".amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 101".into(), "E0552", "101"),
        (".amdhsa_next_free_vgpr 1\n.amdhsa_next_fre_sgpr 1".into(), "E0551", ".amdhsa_next_fre_sgpr"),
        (".amdhsa_next_free_vgpr 1".into(), "E0554", ".amdhsa_kernel"),
        (format!("{counts}\n.long 0"), "E0550", ".amdhsa_kernel"),
        (format!("{counts}\n.amdhsa_ieee_mode late"), "E0552", "late"),
        (format!("{counts}\n.amdhsa_kernarg_size -1"), "E0552", "-1"),
        (format!("{counts}\n.amdhsa_wavefront_size32 0"), "E0551", ".amdhsa_wavefront_size32"),
        (format!("{counts}\n.amdhsa_user_sgpr_queue_ptr 1\n.amdhsa_user_sgpr_count 2-1"), "E0552", "2-1"),
    ] {
        assert_one(
            &format!(
                "{HSA}.p2align 8\nk: s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{lines}\n.end_amdhsa_kernel\nlate = 2"
            ),
            code,
            text,
        );
    }
}

#[test]
fn other_faults_point_at_their_tokens() {
    let header = |line| format!("{MESA}.amd_kernel_code_t\n{line}\n.end_amd_kernel_code_t");
    let metadata = |yaml| format!("{HSA}.amdgpu_metadata\namdhsa.kernels: [] # é\n{yaml}\n.end_amdgpu_metadata");
    assert_one(&header("user_sgpr_count = 32"), "E0552", "32");
    assert_one(&header("enable_wavefront_size32 = 1"), "E0552", "1");
    assert_eq!(complaints(&header("priority = 4\nis_ptr65 = 1")).len(), 2);
    assert_one(&header("is_ptr65 = 1"), "E0551", "is_ptr65");
    assert_one(&metadata("amdhsa.version: [1, two]"), "E0556", "two");
    assert_one(&metadata("amdhsa.verison: [1, 2]"), "E0556", "amdhsa.verison");
    assert_one(&metadata("amdhsa.kernels: []"), "E0555", "amdhsa.kernels");
    assert_one(
        &format!("{PAL}.amdgpu_pal_metadata\namdpal.pipelines: [.registers: {{rsrc: 1}}]\n.end_amdgpu_pal_metadata"),
        "E0556",
        "rsrc",
    );
    assert_one(&format!("{HSA}.amdgpu_lds tile, 4, 12"), "E0552", "12");
    assert_one(&format!("{HSA}.end_amdhsa_kernel"), "E0550", ".end_amdhsa_kernel");
    assert_one(&format!("{HSA}.amdhsa_ieee_mode 1"), "E0550", ".amdhsa_ieee_mode");
}

/// llvm-mc takes these, and its linker then overwrites the next instruction or leaves half of the value.
#[test]
fn a_relocation_must_be_as_wide_as_its_place() {
    for line in ["s_mov_b32 s0, table@abs64", ".long table@rel64", ".quad table@abs32@lo", ".short table"] {
        let found = complaints(&format!("{HSA}{line}\n.data\ntable:"));
        assert!(matches!(found[..], [("E0334", _)]), "{line}: {found:?}");
    }
}

#[test]
fn radeonsi_warnings_point_at_their_causes() {
    let shader = |code: &str, rest: &str| format!("{MESA}.kernel k\n{code}\ns_endpgm\n.endkernel\n{rest}");
    let table = ".rodata\ntable: .long 0";
    for (source, code, text) in [
        (shader("", ".data"), "W0580", ".data"),
        (shader("", ".section .zeros, \"a\", @nobits"), "W0580", ".zeros"),
        (shader("", ".byte 1"), "W0580", "mesa3d"),
        (shader("", ".section .debug_addr\n.quad k"), "W0580", ".debug_addr"),
        (shader("", ".section .AMDGPU.config\n.long 0x1234, 0"), "W0582", ""),
        (shader("s_mov_b32 s0, missing@abs32@lo", ""), "W0583", "missing@abs32@lo"),
        (shader("s_mov_b32 s0, table@gotpcrel32@lo", table), "W0583", "table@gotpcrel32@lo"),
        (shader("s_mov_b32 s0, table@rel32@hi-4", table), "W0583", "table@rel32@hi-4"),
        (shader("s_branch cold", ".section .text.cold, \"ax\"\ncold: s_endpgm"), "W0583", "cold"),
        (shader("s_mov_b32 s0, pool@abs32@lo", ".comm pool, 4"), "W0583", "pool@abs32@lo"),
    ] {
        let found = complaints(&source);
        assert!(matches!(&found[..], [(found, at)] if *found == code && at.contains(text)), "{source}: {found:?}");
        assert_eq!(complaints(&source.replace(MESA, ".cpu gfx600\n")), []);
    }
    assert_eq!(complaints(&source("loaded_kernel.s")), []);
}
