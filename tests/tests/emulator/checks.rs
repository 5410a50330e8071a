//! Each check, on each target, with the nearest code that is right.

use crate::gpuemu;
use crate::support::{Sandbox, run};

/// Each lane has its number in the threadgroup, times 4, and the address of its word in the buffer `0`.
const AMD: &str = ".cpu gfx900; s_load_dwordx2 s[4:5], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt lgkmcnt(0); ";
const MAXWELL: &str = ".cpu sm_50; .syntax sass; .hazards auto; S2R R0, SR_TID.X; SHL R1, R0, 2; IADD R2.CC, R1, c[0x0][0x140]; IADD.X R3, RZ, c[0x0][0x144]; ";
const G13: &str = ".cpu g13; get_sr r2, sr48; mov_imm r3, 0; ";
const TWO_GROUPS: &str = "--threadgroup 128 --buffer 0=u32:0*128";

/// The line that starts with `+` is what the wrong code lacks.
#[track_caller]
fn assert_found(flags: &str, source: &str, words: &[&str]) {
    assert_eq!(gpuemu(flags, &source.replace("; +", "; ")).text(), "");
    let wrong = source.split("; ").filter(|line| !line.starts_with('+')).collect::<Vec<_>>().join("; ");
    words.iter().for_each(|words| gpuemu(flags, &wrong).fails(1, words));
}

#[test]
fn a_missing_barrier_is_a_race_whatever_the_answer() {
    for source in [
        format!("{AMD}ds_write_b32 v1, v0; +s_barrier; v_and_b32 v2, 12, v1; ds_read_b32 v3, v2; s_endpgm"),
        format!("{MAXWELL}STS [R1], R0; +BAR.SYNC 0; LOP.AND R4, R1, 12; LDS R5, [R4]; EXIT"),
        format!(
            "{G13}mov_imm r4l, 0; threadgroup_store i32, x, r2, r4l, r2l; +threadgroup_barrier; threadgroup_load i32, x, r5, r4l, 0; stop"
        ),
    ] {
        assert_found(
            TWO_GROUPS,
            &source,
            &["E0856", "threadgroup+0", "no barrier", "thread (0, 0, 0)", "this writes it"],
        );
        assert_eq!(gpuemu(&format!("{TWO_GROUPS} --fast"), &source.replace("; +", "; //")).status, 0);
        // One SIMD group runs in lock-step.
        assert_eq!(gpuemu("--threadgroup 32 --buffer 0=u32:0", &source.replace("; +", "; //")).text(), "");
    }
}

#[test]
fn threadgroups_race_on_a_buffer_unless_they_use_atomics() {
    let flags = "--grid 256 --threadgroup 64 --buffer 0=u32:0*64 --print 0";
    let added =
        "global_load_dword v2, v1, s[4:5]; s_waitcnt vmcnt(0); v_add_u32 v2, 1, v2; global_store_dword v1, v2, s[4:5]";
    for jobs in ["-j1", "-j4"] {
        gpuemu(&format!("{flags} {jobs}"), &format!("{AMD}{added}; s_endpgm"))
            .fails(1, "a race on arg0+0: this read, and a write in another threadgroup");
    }
    let atomic = format!("{AMD}v_mov_b32 v2, 1; global_atomic_add v1, v2, s[4:5]; s_endpgm");
    assert_eq!(gpuemu(flags, &atomic).text().trim(), ["4"; 64].join(" "));
}

#[test]
fn equal_writes_and_different_bytes_do_not_race() {
    let flags = "--grid 256 --threadgroup 128 --buffer 0=u32:0*64";
    assert_eq!(
        gpuemu(flags, &format!("{AMD}v_mov_b32 v1, 0; v_mov_b32 v2, 7; global_store_dword v1, v2, s[4:5]; s_endpgm"))
            .text(),
        ""
    );
    let interleaved =
        "v_lshrrev_b32 v2, 6, v0; v_and_b32 v1, 252, v1; v_add_u32 v1, v1, v2; v_lshl_add_u32 v1, s2, 1, v1";
    assert_eq!(gpuemu(flags, &format!("{AMD}{interleaved}; global_store_byte v1, v0, s[4:5]; s_endpgm")).text(), "");
    gpuemu(flags, &format!("{AMD}v_mov_b32 v1, 0; global_store_dword v1, v0, s[4:5]; s_endpgm"))
        .fails(1, "two lanes write different values");
}

#[test]
fn the_last_threadgroup_may_read_what_an_atomic_has_published() {
    let publish = "v_mov_b32 v2, s2; v_lshlrev_b32 v1, 2, v2; global_store_dword v1, v2, s[4:5] offset:4; v_mov_b32 v1, 0; v_mov_b32 v2, 1";
    let read = "s_cmp_eq_u32 s2, 3; s_cbranch_scc0 end; global_load_dword v4, v1, s[4:5] offset:4; end: s_endpgm";
    let source = format!("{AMD}{publish}; +global_atomic_add v3, v1, v2, s[4:5] glc; s_waitcnt vmcnt(0); {read}");
    assert_found("--grid 4 --threadgroup 1 --buffer 0=u32:0*5", &source, &["E0856"]);
}

#[test]
fn the_order_of_atomics_does_not_depend_on_the_hosts_threads() {
    let append = "v_mov_b32 v2, 4; global_atomic_add v1, v1, v2, s[4:5] glc; s_waitcnt vmcnt(0); v_mov_b32 v2, s2";
    let source = format!("{AMD}{append}; global_store_dword v1, v2, s[4:5] offset:4; s_endpgm");
    for flags in ["-j1", "-j8", "-j8 --fast"] {
        let run = gpuemu(
            &format!("{flags} --grid 300 --threadgroup 1 --buffer 0=u32:0*301 --expect 0=u32:1200,0..300"),
            &source,
        );
        assert_eq!(run.text(), "");
    }
}

#[test]
fn an_unwritten_value_is_reported_where_it_matters() {
    for (source, words) in [
        (
            format!("{AMD}+v_mov_b32 v6, 1; v_add_u32 v3, v6, v0; global_store_dword v1, v3, s[4:5]; s_endpgm"),
            ["a buffer", "reads `v6`"],
        ),
        (
            format!("{AMD}+v_mov_b32 v6, 0; v_and_b32 v3, 4, v6; ds_read_b32 v4, v3; s_endpgm"),
            ["an address", "reads `v6`"],
        ),
        (
            format!("{AMD}+s_mov_b32 s9, 1; s_cmp_eq_u32 s9, 0; s_cbranch_scc1 end; s_nop 0; end: s_endpgm"),
            ["a branch", "reads `s9`"],
        ),
        (
            format!(
                "{AMD}+ds_write_b32 v1, v0; ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0); global_store_dword v1, v2, s[4:5]; s_endpgm"
            ),
            ["a buffer", "threadgroup memory"],
        ),
        (format!("{MAXWELL}+MOV R4, 1; FADD R5, R4, R4; STG.E [R2], R5; EXIT"), ["a buffer", "reads `R4`"]),
        (format!("{MAXWELL}+ISETP.EQ.AND P1, PT, R0, RZ, PT; @P1 EXIT; EXIT"), ["a branch", "E0857"]),
        (
            format!("{G13}+mov_imm r4, 1; iadd r5, r4, r2; device_store 0, i32, x, r5, u0_u1, r2, unsigned, 0; stop"),
            ["a buffer", "reads `r4`"],
        ),
    ] {
        assert_found(TWO_GROUPS, &source, &words);
    }
}

#[test]
fn an_unwritten_value_that_is_masked_away_is_not() {
    for lines in [
        "v_and_b32 v2, 0, v9",
        "v_xor_b32 v2, v9, v9",
        "s_mov_b64 vcc, 0; v_cndmask_b32 v2, v0, v9, vcc",
        "v_mov_b32 v8, 0; v_mad_u64_u32 v[2:3], vcc, v0, v0, v[8:9]",
    ] {
        assert_eq!(
            gpuemu(TWO_GROUPS, &format!("{AMD}{lines}; global_store_dword v1, v2, s[4:5]; s_endpgm")).text(),
            ""
        );
    }
}

#[test]
fn a_result_needs_its_wait_in_bare_code_too() {
    let manual = format!("{MAXWELL}.hazards manual; ");
    for source in [
        format!(
            "{AMD}global_load_dword v2, v1, s[4:5]; global_load_dword v3, v1, s[4:5]; +s_waitcnt vmcnt(1); v_mov_b32 v4, v2; s_endpgm"
        ),
        format!(
            "{AMD}s_load_dword s8, s[0:1], 0; s_load_dword s9, s[0:1], 4; s_waitcnt lgkmcnt(1); +s_waitcnt lgkmcnt(0); s_mov_b32 s10, s8; s_endpgm"
        ),
        format!(
            "{manual}--:-:-:-:6 LDG.E R4, [R2]; --:-:1:-:2 LDG.E R5, [R2]; +01:-:-:-:1 NOP; --:-:-:-:1 MOV R6, R4; --:-:-:-:f EXIT"
        ),
        format!("{G13}device_load 0, i32, x, r4, u0_u1, r2, unsigned; +wait 0; iadd r5, r4, 1; stop"),
    ] {
        assert_found(TWO_GROUPS, &source, &["E0858", "writes it some time later"]);
        let code = run("gpuas -w --format bin", source.replace("; +", "; //").replace("; ", "\n")).bytes();
        run(&format!("gpuemu --raw --cpu {} {TWO_GROUPS} -", source[5..].split(';').next().unwrap()), code)
            .fails(1, "E0858");
    }
}

#[test]
fn bad_accesses_barriers_and_loops_are_reported() {
    for (source, words) in [
        (format!("{AMD}global_store_dword v1, v0, s[4:5] offset:4; s_endpgm"), "at arg0+512 is outside the 512 bytes"),
        (format!("{MAXWELL}STG.E [R2+4], R0; EXIT"), "at arg0+512 is outside the 512 bytes"),
        (format!("{MAXWELL}LDG.E.64 R4, [R2]"), "not aligned to 8"),
        (format!("{MAXWELL}LDC R4, c[0x0][R1+0x140]"), "outside the 328 bytes of its bank"),
        (format!("{AMD}global_atomic_add v1, v0, s[4:5] offset:2"), "not aligned to 4"),
        (".cpu gfx803; s_mov_b32 m0, -1; ds_write_b32 v0, v0".into(), "not aligned to 4"),
        (".cpu gfx803; v_mov_b32 v1, 0; ds_write_b32 v1, v1".into(), "reads `m0`, which was never written"),
        (
            format!("{G13}iadd r4, u0, 1; iadd r5, u1, 0; device_load 0, i32, x, r6, r4_r5, 0, unsigned"),
            "not aligned to 4",
        ),
        (format!("{AMD}v_cmp_gt_u32 vcc, 64, v0; s_cbranch_vccz end; s_barrier; end: s_endpgm"), "some have stopped"),
        (
            format!(
                "{AMD}v_cmp_gt_u32 vcc, 64, v0; s_cbranch_vccz other; s_barrier; s_endpgm; other: s_barrier; s_endpgm"
            ),
            "some wait at another",
        ),
        (format!("{MAXWELL}ISETP.LT.AND P0, PT, R0, 5, PT; @P0 BAR.SYNC 0; EXIT"), "some are inactive"),
        (format!("{AMD}again: s_branch again"), "step limit"),
        (format!("{MAXWELL}again: BRA again"), "step limit"),
        (format!("{AMD}image_load v2, v0, s[8:15] dmask:1"), "`image_load` is not modelled"),
        (format!("{MAXWELL}FSWZADD R4, R0, R0, PPPPPPPP"), "`FSWZADD` is not modelled"),
    ] {
        gpuemu(&format!("{TWO_GROUPS} --max-steps 1000"), &source).fails(1, words);
    }
}

#[test]
fn a_kernel_keeps_to_the_registers_that_it_asks_for() {
    let source = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"; .kernel k; .override vgprs, 4; v_mov_b32 v4, 0; s_endpgm; .endkernel";
    gpuemu("", source).fails(1, "`v4` is beyond the 4 vector registers");
}

#[test]
fn a_dispatch_that_is_too_large_is_refused() {
    let source = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n.kernel k\n.override scratch_bytes, 100000\ns_endpgm\n.endkernel";
    let sandbox = Sandbox::new(&[("k.s", source)]);
    sandbox.run("gpuemu k.s --threadgroup 1024 --max-memory 100", "").fails(1, "the limit is 100 MiB");
    assert!(sandbox.run("gpuemu k.s --grid 4000000000,4000000000", "").stderr.contains("a grid has at most"));
}
