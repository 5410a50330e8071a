//! Each hazard rule, with its remedy.

use gpuas::Assembler;

use crate::{GFX600, warnings};

/// `source` has `;` between its lines. The line that starts with `+` is the remedy, and the one after it is at fault.
#[track_caller]
fn assert_rule(group: &str, source: &str) {
    let lines: Vec<_> = source.split("; ").collect();
    let (remedy, broken): (Vec<_>, Vec<_>) = lines.iter().copied().partition(|line| line.starts_with('+'));
    let at = lines.iter().position(|line| line.starts_with('+')).unwrap();
    let found = warnings(&["all"], &broken.join("\n"));
    let [warning] = &found[..] else { panic!("{} warnings for {source}", found.len()) };
    let expected = [&remedy.join("\n").replace('+', ""), broken[at]].join("\n");
    assert_eq!((warning.group(), warning.spans()[0].line()), (Some(group), at + 1), "{source}");
    assert_eq!(warning.fix().unwrap().replacement(), expected);
    assert!(warning.spans().len() > 1, "{source}");
    assert_eq!(warnings(&[], &broken.join("\n")).len(), usize::from(group == "hazards"), "{source}");
    assert_safe(&source.replace("; +", "; "));
}

#[track_caller]
fn assert_safe(source: &str) {
    let found = warnings(&["all"], &source.replace("; ", "\n"));
    assert!(found.is_empty(), "{source}: {}", found[0].message());
}

const LOAD: &str = "buffer_load_dword v0, off, s[0:3], 0";
const STORE: &str = "buffer_store_dword v1, off, s[0:3], 0";

#[test]
fn results_need_a_wait() {
    for source in [
        &format!("{LOAD}; +s_waitcnt vmcnt(0); v_mov_b32 v2, v0"),
        &format!("{LOAD}; +s_waitcnt vmcnt(0); v_mov_b32 v0, 0"),
        &format!("{LOAD}; {STORE}; {STORE}; s_waitcnt vmcnt(3); +s_waitcnt vmcnt(2); v_mac_f32 v0, v2, v3"),
        &format!("{LOAD}; +s_waitcnt vmcnt(0); image_sample v0, v4, s[0:7], s[8:11] dmask:1"),
        &format!("{LOAD}; .rept 20; {STORE}; .endr; +s_waitcnt vmcnt(14); v_mov_b32 v2, v0"),
        "buffer_load_dword v[0:1], off, s[0:3], 0 tfe; +s_waitcnt vmcnt(0); v_mov_b32 v2, v1",
        "buffer_atomic_add v0, off, s[0:3], 0 glc; +s_waitcnt vmcnt(0); v_mov_b32 v2, v0",
        "ds_read_b32 v3, v0; +s_waitcnt lgkmcnt(0); image_load v4, v[1:3], s[0:7] dmask:1",
        "ds_read_b32 v1, v0; ds_write_b32 v0, v0; +s_waitcnt lgkmcnt(1); v_mov_b32 v2, v1",
        "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 1; s_waitcnt lgkmcnt(1); +s_waitcnt lgkmcnt(0); s_mov_b32 s6, s4",
        "ds_read_b32 v1, v0; s_load_dword s5, s[0:1], 1; s_waitcnt lgkmcnt(1); +s_waitcnt lgkmcnt(0); v_mov_b32 v2, v1",
        "s_load_dwordx2 vcc, s[0:1], 0; +s_waitcnt lgkmcnt(0); v_div_fmas_f32 v0, v1, v2, v3",
        "s_memtime s[4:5]; +s_waitcnt lgkmcnt(0); s_load_dword s5, s[0:1], 0",
    ] {
        assert_rule("hazards", source);
    }
}

#[test]
fn data_needs_a_wait_before_it_is_overwritten() {
    for source in [
        &format!("{STORE}; +s_waitcnt expcnt(0); v_mov_b32 v1, 0"),
        "exp param0 v0, v1, off, off; exp param1 v2, off, off, off; +s_waitcnt expcnt(1); v_mov_b32 v1, 0",
        "exp param0 v0, v1, off, off; exp pos0 v2, off, off, off; +s_waitcnt expcnt(0); v_mov_b32 v1, 0",
        "ds_write_b32 v0, v1 gds; +s_waitcnt expcnt(0); v_mov_b32 v0, 0",
        "image_store v[0:1], v4, s[0:7] dmask:3; +s_waitcnt expcnt(0); ds_read_b32 v1, v4",
        "exp mrt0 v0, v1, v2, v3; +s_waitcnt expcnt(0); s_mov_b64 exec, s[0:1]",
        "exp null off, off, off, off; +s_waitcnt expcnt(0); s_and_saveexec_b64 s[0:1], vcc",
        "exp pos0 v0, off, off, off; exp pos1 v0, off, off, off; +s_waitcnt expcnt(0); v_cmpx_eq_u32 v4, v5",
        "ds_write_b32 v0, v1 gds; +s_waitcnt expcnt(0); s_mov_b32 exec_hi, 0",
    ] {
        assert_rule("hazards", source);
    }
}

#[test]
fn some_pairs_need_wait_states() {
    for source in [
        "v_readfirstlane_b32 s1, v0; +s_nop 3; s_load_dword s4, s[0:1], 0",
        "s_mov_b32 s3, 0; s_nop 1; +s_nop 1; s_buffer_load_dword s4, s[0:3], 0",
        "v_cmp_eq_u32 s[4:5], v0, v1; v_nop; +s_nop 2; v_writelane_b32 v0, 1, s5",
        "v_add_i32 v0, vcc, v1, v2; +s_nop 3; v_div_fmas_f32 v0, v1, v2, v3",
        "s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0; +s_nop 1; s_getreg_b32 s1, hwreg(HW_REG_MODE)",
    ] {
        assert_rule("hazards", source);
    }
}

#[test]
fn disputed_rules_need_wall() {
    for source in [
        &format!("v_readfirstlane_b32 s2, v5; +s_nop 4; {LOAD}"),
        "s_setreg_b32 hwreg(1, 0, 4), s0; s_nop 0; +s_nop 0; s_setreg_b32 hwreg(1, 4, 4), s0",
        "s_setreg_b32 hwreg(HW_REG_MODE, 28, 1), s0; +s_nop 1; v_mov_b32 v0, 0",
        "v_interp_p1_f32 v1, v0, attr0.x; +s_nop 0; v_readfirstlane_b32 s0, v1",
        "s_mov_b32 m0, 0; +s_nop 0; s_sendmsg sendmsg(MSG_INTERRUPT)",
        "ds_write_b32 v0, v1; +s_waitcnt lgkmcnt(0); s_barrier",
        "s_mov_b32 m0, 0; +s_nop 0; ds_write_b32 v0, v1 gds",
        "ds_read_b32 v1, v0; +s_waitcnt lgkmcnt(0); ds_read_b32 v1, v0",
        "s_memtime s[0:1]; ds_read_b32 v1, v0; ds_read_b32 v2, v0; s_waitcnt lgkmcnt(1); +s_waitcnt lgkmcnt(0); v_mov_b32 v3, v1",
        "s_load_dword s4, s[0:1], 0; v_cmp_eq_u32 vcc, v0, v1; +s_waitcnt lgkmcnt(0); +s_mov_b64 vcc, vcc; s_cbranch_vccz 0",
        "v_cmp_eq_u32 vcc, v0, v1; s_load_dword s4, s[0:1], 0; s_waitcnt 0; +s_mov_b64 vcc, vcc; s_cbranch_vccnz 0",
        "s_mov_b32 vcc_lo, 0; s_mov_b32 vcc_hi, 0; +s_mov_b64 vcc, vcc; s_cbranch_vccz 0",
        "v_readlane_b32 vcc_hi, v0, 1; +s_mov_b64 vcc, vcc; s_mov_b32 s0, vccz",
        "s_mov_b32 s8, 4; +s_nop 3; s_buffer_load_dword s0, s[4:7], s8",
        "s_mov_b32 m0, 4; v_nop; +s_nop 2; s_buffer_load_dword s0, s[4:7], m0",
        "v_readfirstlane_b32 s4, v0; s_mov_b32 s4, 0; +s_nop 2; s_load_dword s0, s[0:1], s4",
        "s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0; +s_nop 1; s_getreg_b32 s1, hwreg(HW_REG_STATUS)",
        "ds_write_b32 v0, v1 gds; +s_waitcnt expcnt(0); s_mov_b32 m0, 0",
        "v_readfirstlane_b32 s4, v0; +s_nop 3; s_swappc_b64 s[30:31], s[8:9]",
        "s_mov_b32 s4, 0; +s_nop 2; s_setpc_b64 s[30:31]",
        "s_load_dwordx2 s[0:1], s[4:5], 0; +s_waitcnt lgkmcnt(0); s_trap 2",
        "ds_read_b32 v3, v0; +s_waitcnt lgkmcnt(0); v_movreld_b32 v0, v9",
        "ds_read_b32 v255, v0; +s_waitcnt lgkmcnt(0); v_movrels_b32 v1, v0",
        "s_movreld_b32 s0, s9; +s_nop 3; s_buffer_load_dword s12, s[4:7], 0",
    ] {
        assert_rule("disputed-hazards", source);
    }
}

#[test]
fn some_places_need_memory_in_order() {
    assert_rule("hazards", &format!("{STORE}; +s_waitcnt vmcnt(0); s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)"));
    for source in [
        &format!("{STORE}; +s_waitcnt vmcnt(0) expcnt(0); s_barrier"),
        &format!("{LOAD}; s_memtime s[4:5]; +s_waitcnt vmcnt(0) lgkmcnt(0); s_barrier"),
        &format!("{STORE}; +s_waitcnt vmcnt(0); buffer_wbinvl1"),
        &format!("{STORE}; s_waitcnt expcnt(0); +s_waitcnt vmcnt(0); s_setpc_b64 s[30:31]"),
        &format!("buffer_load_dword off, s[0:3], 0 lds; {LOAD}; +s_waitcnt vmcnt(1); ds_read_b32 v1, v2"),
        "buffer_load_dword off, s[0:3], 0 lds; +s_waitcnt vmcnt(0); v_mov_b32 v0, lds_direct",
        &format!("s_load_dword s4, s[0:1], 0; +s_waitcnt lgkmcnt(0); {STORE}"),
        "ds_add_u32 v1, v2 gds; +s_waitcnt lgkmcnt(0); ds_ordered_count v0, v0 gds",
        "ds_ordered_count v0, v0 gds; +s_waitcnt lgkmcnt(0); v_nop",
        "ds_ordered_count v0, v0 gds; s_waitcnt lgkmcnt(0); +s_nop 0; s_endpgm",
        &format!("{LOAD}; ds_gws_barrier v1 gds; +s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0); v_nop"),
    ] {
        assert_rule("disputed-hazards", source);
    }
}

#[test]
fn every_path_counts() {
    assert_rule(
        "hazards",
        &format!("{LOAD}; s_cbranch_scc0 l; s_waitcnt vmcnt(0); l:; +s_waitcnt vmcnt(0); v_mov_b32 v2, v0"),
    );
    assert_rule(
        "hazards",
        &format!("{LOAD}; s_cbranch_scc0 l; {STORE}; l:; {STORE}; +s_waitcnt vmcnt(1); v_mov_b32 v2, v0"),
    );
    assert_rule("hazards", &format!("l:; +s_waitcnt vmcnt(0); v_mov_b32 v2, v0; {LOAD}; s_cbranch_scc0 l"));
    assert_rule("hazards", "l:; +s_nop 2; v_readlane_b32 s5, v1, s4; v_readfirstlane_b32 s4, v0; s_branch l");
    assert_safe(&format!("{LOAD}; s_branch l; v_mov_b32 v2, v0; l:; s_endpgm; v_mov_b32 v2, v0"));
    assert_safe(&format!("{LOAD}; s_swappc_b64 s[30:31], s[4:5]; v_mov_b32 v2, v0"));
}

#[test]
fn harmless_code_draws_nothing() {
    assert_safe(&format!("{LOAD}; {LOAD}"));
    assert_safe(&format!("{STORE}; v_mov_b32 v2, v1"));
    assert_safe("buffer_store_dword v1, v0, s[0:3], 0 offen; v_mov_b32 v0, 0; s_mov_b32 s0, 0");
    assert_safe("buffer_atomic_add v0, off, s[0:3], 0; v_mov_b32 v2, v0");
    assert_safe("buffer_atomic_cmpswap v[0:1], off, s[0:3], 0 glc; v_mov_b32 v2, v1");
    assert_safe("v_addc_u32 v0, s[0:1], vccz, vccz, vccz");
    // These words use the most registers: lds_direct and vccz in v_div_fmas_f32, and vccz in a compare and swap.
    assert_safe("v_nop; .long 0xd2de0000, 0x0405f6fe");
    assert_safe("buffer_atomic_cmpswap v[0:1], v2, s[0:3], vccz offen glc");
    assert_safe("ds_write_b32 v0, v1; v_mov_b32 v1, 0");
    assert_safe(&format!("{STORE}; ds_write_b32 v0, v1; s_mov_b64 exec, -1; s_mov_b32 m0, 0"));
    assert_safe(&format!("{STORE}; s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)"));
    assert_safe(&format!("s_load_dword s8, s[4:5], 0; {STORE}"));
    assert_safe(&format!("{LOAD}; v_movrels_b32 v1, v2"));
    assert_safe("buffer_load_dword off, s[0:3], 0 lds; buffer_load_dword off, s[0:3], 4 lds; ds_swizzle_b32 v0, v1");
    assert_safe("s_mov_b32 vcc_lo, 0; v_cmp_eq_u32 vcc, v0, v1; s_cbranch_vccz 0");
    assert_safe("s_mov_b32 s8, 4; s_load_dword s0, s[4:5], s8");
    assert_safe("s_mov_b32 s0, 0; s_load_dword s4, s[0:1], 0");
    assert_safe(&format!("{LOAD}; .long 0xbf8c3f70; v_mov_b32 v2, v0"));
}

#[test]
fn a_directive_or_a_switch_silences_it() {
    let source = format!("{LOAD}\n.hazards off\nv_mov_b32 v2, v0\n.hazards on\n{LOAD}\nv_mov_b32 v2, v0");
    let lines: Vec<_> = warnings(&[], &source).iter().map(|warning| warning.spans()[0].line()).collect();
    assert_eq!(lines, [6]);
    assert!(warnings(&["no-hazards"], &source).is_empty());
}

#[test]
fn a_kernel_must_not_run_off_its_end() {
    let runs_off = |body: &str| {
        let source = format!(".kernel k\n{}\n.endkernel", body.replace("; ", "\n"));
        let target = gpuas_tests::target(GFX600).triple("amdgcn-amd-amdhsa");
        Assembler::new(target)
            .assemble("k.s", source)
            .unwrap()
            .warnings()
            .iter()
            .any(|warning| warning.code() == "W0900")
    };
    for body in
        ["v_nop", "s_cbranch_scc0 l; s_endpgm; l: v_nop", "s_cbranch_scc0 l; s_endpgm; l:", "l: s_cbranch_scc0 l"]
    {
        assert!(runs_off(body), "{body}");
    }
    for body in ["s_endpgm", "s_endpgm; s_nop 0", "l: s_branch l", "s_setpc_b64 s[0:1]", "s_trap 2"] {
        assert!(!runs_off(body), "{body}");
    }
}
