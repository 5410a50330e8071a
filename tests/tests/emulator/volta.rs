//! What the instructions of Volta to Hopper compute, beyond those that the reference kernels use, and how threads part and
//! meet. The values are worked out from PTX's definitions.

use crate::support::Run;
use crate::{LaneCase, gpuemu};

/// Runs `lines` with the thread's number in `R0` and the sources in `R1` to `R3`, and prints `R9` of each thread.
fn run(cpu: &str, count: u32, [a, b, c]: [u32; 3], lines: &str) -> Run {
    let start = format!(
        ".cpu {cpu}; .hazards auto; .kernel k; .param out, ptr; .shared 1024; S2R R0, SR_TID.X; \
         MOV R1, {a}; MOV R2, {b}; MOV R3, {c}; MOV R9, 0xaaaabbbb; MOV R12, c[0x0][out]; MOV R13, c[0x0][out + 4]"
    );
    let end = "IMAD.WIDE.U32 R10, R0, 4, R12; STG.E{order} [R10], R9; EXIT; .endkernel";
    let end = end.replace("{order}", if cpu < "sm_80" { ".SYS" } else { "" });
    gpuemu(
        &format!("--threadgroup {count} --buffer out=u32:0*{count} --print out"),
        &format!("{start}; {lines}; {end}"),
    )
}

#[track_caller]
fn threads(cpu: &str, count: u32, sources: [u32; 3], lines: &str) -> Vec<u32> {
    run(cpu, count, sources, lines).text().split_whitespace().map(|value| value.parse().unwrap()).collect()
}

#[test]
fn arithmetic() {
    let bits = f32::to_bits;
    for (lines, sources, result) in [
        ("FMUL.D4 R9, R1, R1", [bits(2.0), 0, 0], bits(1.0)),
        ("FMUL.FMZ R9, R1, R2", [0, bits(f32::INFINITY), 0], 0),
        ("FMNMX.NAN R9, R1, R2, PT", [bits(1.0), 0x7fc0_0000, 0], 0x7fff_ffff),
        ("MUFU.COS R9, R1", [bits(0.5), 0, 0], bits(-1.0)),
        ("F2FP.BF16.F32.PACK_AB R9, R1, R2", [bits(1.0), bits(-2.0), 0], 0x3f80_c000),
        ("F2FP.RELU.F16.F32.PACK_AB R9, R1, R2", [bits(1.0), bits(-2.0), 0], 0x3c00_0000),
        ("F2F.BF16.F32 R9, R1", [bits(3.0), 0, 0], 0x4040),
        ("I2F.S8 R9, R1.B2", [0x00ff_0000, 0, 0], bits(-1.0)),
        ("I2I.U8.S32.SAT R9, R1", [300, 0, 0], 255),
        ("HFMA2.BF16_V2 R9, R1, R2.H0_H0, R3", [0x4000_3f80, 0x4040, 0x3f80_3f80], 0x40e0_4080),
        ("HMUL2 R9, R1, 2, -0.5", [0x4000_4000, 0, 0], 0x4400_bc00),
        ("HMNMX2 R9, R1, R2, !PT", [0x4000_3c00, 0x3c00_4000, 0], 0x4000_4000),
        ("HSET2.BF.LT.AND R9, R1, R2, PT", [0x4000_3c00, 0x3c00_4000, 0], 0x3c00),
        ("IADD3 R4, P0, P1, R1, R2, R3; IADD3.X R9, RZ, RZ, RZ, P0, P1", [!0, !0, 2], 2),
        ("IDP.4A.S8.U8 R9, R1, R2, R3", [0xff02_0304, 0x0501_0101, 100], 104),
        ("IDP.2A.HI.U16.U8 R9, R1, R2, R3", [0x0002_0003, 0x0504_0000, 1], 23),
        ("VIMNMX.S16x2 R9, R1, R2, PT", [0xffff_0005, 0x0001_0002, 0], 0xffff_0002),
        ("VIADDMNMX.RELU R9, R1, -R2, R3, PT", [1, 5, 7], 0),
        ("BMSK R9, R1, R2", [4, 8, 0], 0xff0),
        ("SGXT R9, R1, R2", [0x1f5, 8, 0], 0xffff_fff5),
        (
            "UMOV UR4, 0x5; UIADD3 UR4, UR4, -0x1, URZ; UISETP.EQ.AND UP0, UPT, UR4, 0x4, UPT; @UP0 USHF.L.U32 UR4, UR4, 0x2, URZ; MOV R9, UR4",
            [0; 3],
            16,
        ),
    ] {
        assert_eq!(threads("sm_90", 1, sources, lines), [result], "{lines}");
    }
}

#[test]
fn across_the_warp() {
    let cases: [LaneCase; 5] = [
        ("LOP3.LUT R4, R0, 0x1, RZ, 0xc0, !PT; MATCH.ANY R9, R4", |lane| 0x5555_5555 << (lane % 2)),
        ("REDUX.SUM UR4, R0; MOV R9, UR4", |_| 31 * 16),
        ("ELECT P0, URZ, PT; SEL R9, RZ, 0x1, !P0", |lane| (lane == 0).into()),
        // Row r holds 256 r + c in column c.
        (
            "IMAD R4, R0, 0x1000100, RZ; .irp c, 0, 1, 2, 3; IADD3 R5, R4, 0x10000 + 0x20002 * \\c, RZ; SHF.L.U32 R6, R0, 0x4, RZ; \
             STS [R6 + 0x400 + 4 * \\c], R5; .endr; LDSM.16.MT88 R9, [R6+0x400]",
            |lane| (256 * (lane % 4 * 2) + lane / 4) * 0x10001 + 0x100_0000,
        ),
        (
            "SHF.L.U32 R6, R0, 0x2, RZ; IMAD.WIDE.U32 R4, R0, 4, R12; STG.E [R4], R0; ULDC.64 UR4, c[0x0][0x208]; \
             ISETP.LT.AND P0, PT, R0, 0x9, PT; LDGSTS.E [R6+0x400], desc[UR4][R4.64], P0; LDGDEPBAR; DEPBAR.LE SB0, 0x0; LDS R9, [R6+0x400]",
            |lane| if lane < 9 { lane } else { 0 },
        ),
    ];
    for (lines, value) in cases {
        assert_eq!(threads("sm_90", 32, [0; 3], lines), (0..32).map(value).collect::<Vec<_>>(), "{lines}");
    }
}

#[test]
fn threads_stay_apart_until_they_wait_for_each_other() {
    let parted = "ISETP.LT.AND P0, PT, R0, 0x3, PT; BSSY B0, `(meet); @P0 BRA `(meet); NOP; meet:";
    for (wait, low, high) in [
        ("NOP", 7, !7),
        ("BSYNC B0", !0, !0),
        ("WARPSYNC 0xffffffff", !0, !0),
        ("BAR.SYNC 0x0", !0, !0),
        ("@P0 BREAK B0; @!P0 BSYNC B0", 7, !7),
    ] {
        let masks = threads("sm_75", 32, [0; 3], &format!("{parted}; {wait}; VOTE.ANY R9, PT, PT"));
        assert_eq!(masks, (0..32).map(|lane| if lane < 3 { low } else { high }).collect::<Vec<_>>(), "{wait}");
    }
}

/// The holder of the lock stands at the `BSYNC`, and goes on only because the others yield.
#[test]
fn a_lock_within_a_warp_makes_progress() {
    let lines = "STS.64 [RZ], RZ; MOV R5, 0x1; BSSY B0, `(held); again:; YIELD; ATOMS.EXCH R4, [RZ], R5; \
        ISETP.NE.AND P0, PT, R4, RZ, PT; @P0 BRA `(again); BSYNC B0; held:; \
        LDS R9, [0x4]; IADD3 R6, R9, 0x1, RZ; STS [0x4], R6; ATOMS.EXCH RZ, [RZ], RZ";
    let mut turns = threads("sm_70", 32, [0; 3], lines);
    turns.sort_unstable();
    assert_eq!(turns, (0..32).collect::<Vec<_>>());
}

#[test]
fn threads_that_wait_for_each_other_for_ever_are_reported() {
    let lines = "ISETP.LT.AND P0, PT, R0, 0x3, PT; @P0 WARPSYNC 0xffffffff; @!P0 BAR.SYNC 0x0";
    run("sm_80", 32, [0; 3], lines).fails(1, "wait for each other");
}
