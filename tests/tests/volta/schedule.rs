//! The hazard check, automatic mode and the report.

use crate::support::run;

/// The codes of the warnings. `; ` stands between lines.
fn warnings(cpu: &str, source: &str) -> Vec<String> {
    let flags = "--error-format short -Wno-runs-off-end -Wno-unwritten --format bin";
    let run = run(&format!("gpuas --cpu {cpu} {flags}"), source.replace("; ", "\n"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stderr.lines().filter_map(|line| Some(line.rsplit_once('[')?.1.trim_end_matches(']').into())).collect()
}

fn automatic(cpu: &str, source: &str) -> Vec<String> {
    let source = format!(".hazards auto; {source}; EXIT");
    assert_eq!(warnings(cpu, &source), [""; 0]);
    let code = run(&format!("gpuas -w --cpu {cpu} --format bin"), source.replace("; ", "\n")).bytes();
    run(&format!("gpudis --cpu {cpu} --raw --plain"), code).text().lines().map(Into::into).collect()
}

fn stall(line: &str) -> u32 {
    u32::from_str_radix(&line[9..10], 16).unwrap()
}

/// Each count is the least that ptxas 12.9 leaves.
#[test]
fn results_of_fixed_latency() {
    for (cpu, first, second, cycles) in [
        ("sm_80", "IADD3 R0, R1, R2, RZ", "LOP3.LUT R3, R0, R1, RZ, 0xc0, !PT", 4),
        ("sm_80", "IADD3 R0, R1, R2, RZ", "FFMA R3, R0, R1, R2", 5),
        ("sm_75", "FADD R0, R1, R2", "STS [R1], R0", 6),
        ("sm_86", "FADD R0, R1, R2", "STS [R1], R0", 4),
        ("sm_86", "ISETP.NE.AND P0, PT, R0, RZ, PT", "SEL R1, R2, R3, P0", 4),
        ("sm_86", "ISETP.NE.AND P0, PT, R0, RZ, PT", "@P0 NOP", 12),
        ("sm_90", "UIADD3 UR4, UR5, 0x1, URZ", "MOV R0, UR4", 6),
        ("sm_90", "DADD R0, R2, R4", "FADD R6, R1, R7", 10),
        ("sm_90", "R2UR UR4, R0", "MOV R1, UR4", 13),
        ("sm_80", "IMMA.8816.S8.S8 R0, R2.ROW, R3.COL, RZ", "MOV R4, R1", 13),
    ] {
        let after = |stall| warnings(cpu, &format!("--:-:-:Y:{stall:x} {first}; --:-:-:-:1 {second}"));
        assert_eq!((after(cycles - 1), after(cycles)), (vec!["W0932".into()], vec![]), "{first}; {second}");
    }
}

#[test]
fn results_and_sources_that_a_barrier_counts() {
    for (cpu, first, second, code) in [
        ("sm_75", "--:-:1:-:2 S2UR UR4, SR_CTAID.X", "MOV R0, UR4", "W0930"),
        ("sm_86", "--:-:1:Y:f DADD R0, R2, R4", "MOV R6, R1", "W0930"),
        ("sm_80", "--:-:1:-:2 LDSM.16.M88.4 R0, [R4]", "MOV R6, R3", "W0930"),
        ("sm_75", "--:-:1:Y:f HMMA.1688.F32 R0, R4, R6, RZ", "MOV R7, R3", "W0930"),
        ("sm_80", "--:-:1:-:2 TEX R2, R0, R4, 0x0, 0x58, 2D, 0x7", "MOV R6, R2", "W0930"),
        ("sm_90", "--:1:-:-:2 STG.E desc[UR4][R2.64], R0", "MOV R3, RZ", "W0931"),
    ] {
        let with = |wait| warnings(cpu, &format!("{first}; {wait}:-:-:-:1 {second}"));
        assert_eq!((with("--"), with("01")), (vec![code.into()], vec![]), "{first}; {second}");
    }
}

#[test]
fn a_matrix_starts_at_a_multiple_of_its_length() {
    assert_eq!(warnings("sm_80", "--:-:-:-:1 HMMA.16816.F16 R2, R4, R10, RZ"), [""; 0]);
    assert_eq!(warnings("sm_80", "--:-:-:-:1 HMMA.16816.F32 R2, R8, R12, RZ"), ["W0102"]);
}

#[test]
fn a_scheduled_block_fills_a_stall() {
    let lines = automatic("sm_90", ".schedule; FADD R0, R1, R2; FMUL R3, R0, R0; IADD3 R4, R5, R6, RZ; .endschedule");
    assert!(lines[1].contains("IADD3") && stall(&lines[0]) + stall(&lines[1]) == 4, "{lines:?}");
}

#[test]
fn nops_make_up_a_stall_that_no_control_code_holds() {
    let lines = automatic("sm_80", "HMMA.16816.F32 R0, R4, R8, RZ; FADD R10, R0, R3");
    assert!(
        lines[1].contains("NOP") && lines[2].contains("FADD") && stall(&lines[0]) + stall(&lines[1]) >= 24,
        "{lines:?}"
    );
}

#[test]
fn groups_of_copies_have_the_first_barrier_to_themselves() {
    let lines =
        automatic("sm_80", "LDS R6, [R7]; LDGSTS.E [R0], desc[UR4][R2.64]; LDGDEPBAR; DEPBAR.LE SB0, 0x0; MOV R8, R6");
    let has_first: Vec<_> = lines.iter().map(|line| line[3..6].contains('1')).collect();
    assert_eq!(has_first, [false, false, true, false, false, false], "{lines:?}");
}

#[test]
fn a_cache_is_emptied_after_the_load_before_it() {
    let lines = automatic("sm_86", "LDG.E.STRONG.GPU R0, [R2]; CCTL.IVALL");
    assert!(!lines[1].starts_with("--"), "{lines:?}");
}

/// By CUDA's occupancy calculator; the hardware takes two registers more than the code names.
#[test]
fn the_report() {
    for (cpu, last, warps) in [("sm_80", 29, 64), ("sm_80", 30, 48), ("sm_86", 30, 48), ("sm_75", 126, 12)] {
        let code = format!("FFMA R{last}, R2, R4, R6\nFFMA R1, R2, R4, R7\nEXIT").replace("FFMA", "--:-:-:-:1 FFMA");
        let source = format!(".hazards auto\n.kernel k\n.workgroup_size 128\n{code}\n.endkernel");
        let report = run(&format!("gpuas -w --cpu {cpu} --report=json -o /dev/null"), source).text();
        let kernel = &serde_json::from_str::<serde_json::Value>(&report).unwrap()["kernels"][0];
        assert_eq!((&kernel["occupancy"], &kernel["bank_conflicts"]), (&warps.into(), &1.into()), "{cpu}");
    }
}
