//! The hazards of RDNA. The rules are those of LLVM's hazard passes and of ACO.

use super::gfx9_hazards::{codes, completed, warnings};

/// What automatic mode adds, but for delays.
fn added(cpu: &str, source: &str) -> String {
    let written = completed(cpu, &format!(".hazards manual; {source}"));
    let mut written = written.iter().peekable();
    let is_added = |line: &String| written.next_if_eq(&line).is_none() && !line.starts_with("s_delay_alu");
    completed(cpu, source).into_iter().filter(is_added).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn assert_agreed(cpu: &str, code: &str, first: &str, then: &str, cure: &str) {
    assert_eq!(added(cpu, &format!("{first}; {then}")), cure, "{cpu}: {first}; {then}");
    assert_eq!(codes(cpu, &format!("{first}; {then}")), [code], "{cpu}: {first}; {then}");
    assert!(warnings(cpu, "disputed-hazards", &format!("{first}; {cure}; {then}")).is_empty(), "{cpu}: {cure}");
}

#[test]
fn each_generation_has_its_own_counters() {
    let load_and_store = "global_load_dword v0, v[2:3], off; global_store_dword v[2:3], v1, off";
    let sample = "image_sample v[4:7], v1, s[0:7], s[8:11] dmask:0xf dim:1D";
    for (cpu, first, then, wait) in [
        ("gfx900:xnack-", load_and_store, "v_mov_b32 v1, v0", "s_waitcnt vmcnt(1)"),
        ("gfx1030", load_and_store, "v_mov_b32 v1, v0", "s_waitcnt vmcnt(0)"),
        ("gfx1200", load_and_store, "v_mov_b32 v1, v0", "s_wait_loadcnt 0x0"),
        ("gfx1200", &format!("{sample}; {load_and_store}"), "v_mov_b32 v1, v4", "s_wait_samplecnt 0x0"),
        (
            "gfx1200",
            "ds_load_b32 v0, v1; s_load_b32 s0, s[2:3], 0; ds_load_b32 v2, v1",
            "v_mov_b32 v1, v0",
            "s_wait_dscnt 0x1",
        ),
        ("gfx1200", "s_load_b32 s0, s[2:3], 0", "s_mov_b32 s1, s0", "s_wait_kmcnt 0x0"),
        (
            "gfx1200",
            "global_load_b32 v0, v[2:3], off; ds_load_b32 v1, v2",
            "v_add_f32 v2, v0, v1",
            "s_wait_loadcnt_dscnt 0x0",
        ),
        ("gfx1200", "global_load_b32 v0, v[2:3], off", "global_load_b32 v0, v[2:3], off", "s_wait_loadcnt 0x0"),
        (
            "gfx1100",
            "lds_param_load v1, attr0.x; lds_param_load v2, attr0.y",
            "v_mov_b32 v3, v1",
            "s_waitcnt expcnt(1)",
        ),
    ] {
        assert_agreed(cpu, "W0910", first, then, wait);
    }
    assert_eq!(added("gfx1100", "lds_param_load v1, attr0.x; v_interp_p10_f32 v2, v1, v0, v1 wait_exp:0"), "");
    assert_eq!(added("gfx1030", "global_store_dword v[2:3], v1, off; s_barrier"), "s_waitcnt_vscnt null, 0x0");
    assert_eq!(added("gfx1200", "ds_store_b32 v0, v1; s_barrier_signal -1; s_barrier_wait -1"), "s_wait_dscnt 0x0");
}

#[test]
fn faults_are_worked_around_on_the_chips_that_have_them() {
    const LONG: &str = "gfx1100:wavefrontsize64+";
    let wmma = |d, a| format!("v_wmma_f32_16x16x16_f16 v[{d}:{d}+7], v[{a}:{a}+7], v[16:23], 0");
    let depctr = |counter| format!("s_waitcnt_depctr depctr_{counter}(0)");
    let permlane = "v_permlane16_b32 v1, v2, s0, s1";
    for (cpu, spared, first, then, cure) in [
        ("gfx1010", "gfx1030", "global_load_dword v0, v1, s[2:3]", "s_mov_b32 s2, 0", &*depctr("vm_vsrc")),
        ("gfx1010", "gfx1030", "s_load_dword s0, s[2:3], 0", "v_readfirstlane_b32 s2, v0", "s_mov_b32 null, 0"),
        ("gfx1010", "gfx1030", "s_mov_b32 s0, exec_lo", "v_cmpx_eq_u32 v0, v1", &depctr("sa_sdst")),
        (
            "gfx1010",
            "gfx1030",
            "ds_write_b32 v0, v1; s_cbranch_scc0 1f; 1:",
            "global_store_dword v[0:1], v2, off",
            "s_waitcnt_vscnt null, 0x0",
        ),
        ("gfx1010", "gfx1030", "v_cmpx_eq_u32 v0, v1", permlane, "v_mov_b32_e32 v1, v1"),
        ("gfx1200", "gfx1030", "v_cmpx_eq_u32 v0, v1", permlane, "v_mov_b32_e32 v1, v1"),
        (
            "gfx1100",
            "gfx1150",
            "v_rcp_f32 v1, v0; .rept 5; v_mov_b32 v4, 0; .endr",
            "v_mul_f32 v2, v1, v1",
            &depctr("va_vdst"),
        ),
        (
            LONG,
            "gfx1100",
            "v_mov_b32 v0, 0; s_mov_b64 exec, -1; v_mov_b32 v1, 0",
            "v_add_f32 v2, v0, v1",
            &depctr("va_vdst"),
        ),
        (
            LONG,
            "gfx1030:wavefrontsize64+",
            "v_cndmask_b32 v0, v1, v2, s[2:3]; s_mov_b64 s[2:3], 0",
            "s_mov_b32 s4, s2",
            &depctr("sa_sdst"),
        ),
        (
            LONG,
            "gfx1030:wavefrontsize64+",
            "v_cndmask_b32 v0, 0, v2, vcc; v_cmp_eq_u32 vcc, v1, v2",
            "v_cndmask_b32 v0, 0, v2, vcc",
            &depctr("va_vcc"),
        ),
        ("gfx1200", "gfx1100", "v_mov_b32 v0, s3; s_mov_b32 s2, 0", "v_mov_b32 v1, s2", "s_wait_alu depctr_sa_sdst(0)"),
        (
            "gfx1200",
            "gfx1100",
            "v_mov_b32 v0, s2; v_readfirstlane_b32 s2, v3",
            "v_mov_b32 v1, s2",
            "s_wait_alu depctr_va_sdst(0)",
        ),
        (
            "gfx1100",
            "",
            "v_mov_b32 v0, v1; v_mov_b32 v2, 0",
            "lds_param_load v1, attr0.x wait_vdst:2",
            &depctr("va_vdst"),
        ),
        ("gfx1100", "", "ds_store_b32 v0, v1", "lds_param_load v1, attr0.x wait_vdst:15", &depctr("vm_vsrc")),
        ("gfx1100", "", &wmma(0, 8), &wmma(24, 0), "v_nop"),
    ] {
        assert_agreed(cpu, "W0916", first, then, cure);
        assert!(spared.is_empty() || added(spared, &format!("{first}; {then}")).is_empty(), "{spared}: {first}");
    }
    for source in [
        "v_rcp_f32 v1, v0; .rept 6; v_mov_b32 v4, 0; .endr; v_mul_f32 v2, v1, v1",
        "v_rcp_f32 v1, v0; v_rcp_f32 v2, v0; v_rcp_f32 v3, v0; v_mul_f32 v4, v1, v1",
        "v_mov_b32 v0, v1; v_mov_b32 v2, 0; lds_param_load v1, attr0.x wait_vdst:1",
        "v_readfirstlane_b32 s4, v0; v_readlane_b32 s5, v1, s4; v_add_f32 v2, v0, v0; v_mov_b32 v3, v2 row_shl:1",
    ] {
        assert_eq!(added("gfx1100", source), "", "{source}");
    }
}

#[test]
fn some_instructions_are_unsafe_by_their_place() {
    let list = "image_sample v[4:7], [v9, v1], s[0:7], s[8:11] dmask:0xf dim:2D";
    for source in ["s_inst_prefetch 1", &format!("s_clause 1; s_nop 0; {list}"), "s_branch 63; .fill 64, 4, 0xbf810000"]
    {
        assert_eq!(codes("gfx1010", source), ["W0917"], "{source}");
        assert_eq!(codes("gfx1030", source), [""; 0], "{source}");
    }
    assert_agreed("gfx1100", "W0917", "v_mov_b32 v0, 0", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)", "s_nop 0");
    let last = "exp mrt0 v0, v0, v0, v0 done; s_endpgm";
    assert_eq!([added("gfx1150", last), added("gfx1100", last)], ["s_setprio 0; s_nop 0; s_nop 0", ""]);
}

#[test]
fn automatic_mode_adds_nothing_within_a_clause_or_an_address() {
    let clause =
        "s_load_b64 s[0:1], s[2:3], 0; s_clause 1; global_load_b32 v1, v[2:3], off; global_load_b32 v4, v0, s[0:1]";
    assert_eq!(completed("gfx1100", clause)[1..3], ["s_waitcnt lgkmcnt(0)", "s_clause 0x1"]);
    let address =
        "v_mov_b32 v0, s0; s_getpc_b64 s[0:1]; s_sext_i32_i16 s1, s1; s_add_u32 s0, s0, 256; s_addc_u32 s1, s1, lit(0)";
    let lines = completed("gfx1200", address);
    assert_eq!(
        (&lines[1..6], lines.len()),
        (&["ds_nop", "ds_nop", "ds_nop", "ds_nop", "s_getpc_b64 s[0:1]"].map(String::from)[..], 9)
    );
}

#[test]
fn automatic_mode_writes_delays_once() {
    for (source, expected) in [
        ("v_mov_b32 v0, 0; v_mov_b32 v1, 0; v_mov_b32 v2, v0", "instid0(VALU_DEP_2)"),
        ("s_mov_b32 s0, 1; v_mov_b32 v0, s0", "instid0(SALU_CYCLE_1)"),
        (
            "v_mov_b32 v0, 0; v_mov_b32 v1, v0; s_nop 0; v_mov_b32 v2, v1",
            "instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)",
        ),
        ("v_exp_f32 v0, v0; v_mov_b32 v1, 0; v_add_f32 v2, v0, v1", "instid0(VALU_DEP_1) | instid1(TRANS32_DEP_1)"),
        ("v_mov_b32 v0, 0; .rept 4; v_mov_b32 v1, 0; .endr; v_mov_b32 v2, v0", ""),
    ] {
        let lines = completed("gfx1150", source);
        assert_eq!(lines.iter().filter_map(|line| line.strip_prefix("s_delay_alu ")).collect::<String>(), expected);
        assert_eq!(completed("gfx1150", &lines.join("; ")), lines);
        assert!(completed("gfx1030", source).iter().all(|line| !line.contains("delay")));
    }
}
