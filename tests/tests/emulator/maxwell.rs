//! What Maxwell's instructions compute, beyond those that compilers use. The values are worked out from PTX's definitions.

use crate::{LaneCase, gpuemu};

/// `R9` in each thread, after `lines` have run with the thread's number in `R0` and the sources in `R1` to `R3`.
#[track_caller]
fn threads(count: u32, sources: [u32; 3], lines: &str) -> Vec<u32> {
    let [a, b, c] = sources;
    let start = format!(
        ".cpu sm_61; .syntax sass; .hazards auto; S2R R0, SR_TID.X; MOV32I R1, {a}; MOV32I R2, {b}; MOV32I R3, {c}; MOV32I R9, 0xaaaabbbb"
    );
    let end = "LEA R10.CC, R0, c[0x0][0x140], 2; LEA.HI.X R11, R0, c[0x0][0x144], RZ, 2; STG.E [R10], R9; EXIT";
    let run = gpuemu(
        &format!("--threadgroup {count} --buffer 0=u32:0*{count} --print 0"),
        &format!("{start}; {lines}; {end}"),
    );
    run.text().split_whitespace().map(|value| value.parse().unwrap()).collect()
}

#[test]
fn arithmetic() {
    let (bits, one, tiny) = (f32::to_bits, 1_f32.to_bits(), 1e-10_f32.to_bits());
    for (line, sources, result) in [
        ("FADD.RP R9, R1, R2", [one, tiny, 0], one + 1),
        ("FFMA.RZ R9, R1, -R2, R1", [one, tiny, 0], one - 1),
        ("FMUL.FTZ R9, R1, 0.5", [0x0080_0000, 0, 0], 0),
        ("FMUL.M4 R9, R1, R1", [one, 0, 0], bits(4.0)),
        ("FMUL.FMZ R9, R1, R2", [0, bits(f32::INFINITY), 0], 0),
        ("FADD.SAT R9, R1, R1", [one, 0, 0], one),
        ("F2F.F16.F32.RZ R9, R1", [bits(1e9), 0, 0], 0x7bff),
        ("F2I.S16.F32.FLOOR R9, R1", [bits(-1e9), 0, 0], 0xffff_8000),
        ("I2I.U8.S16.SAT R9, R1.H1", [0x0123_0000, 0, 0], 255),
        ("HADD2 R9, R1.H0_H0, -R2", [0x4000_3c00, 0x4400_4200, 0], 0xc200_c000),
        ("HFMA2.MRG_H1 R9, R1, R2, R3", [0x4000_0000, 0x4200_0000, 0x3c00_0000], 0x4700_bbbb),
        ("HMUL2 R9, R1, 2, -0.5", [0x4000_4000, 0, 0], 0x4400_bc00),
        ("HSET2.BF.LT.AND R9, R1, R2, PT", [0x4000_3c00, 0x3c00_4000, 0], 0x3c00),
        ("IADD.SAT R9, R1, R2", [0x7fff_fff0, 0x20, 0], 0x7fff_ffff),
        ("IADD.PO R9, R1, R2", [1, 2, 0], 4),
        ("IMAD.U32.U32.HI R9, R1, R2, R3", [!0, 4, 10], 13),
        ("IDP.4A.S8.U8 R9, R1, R2, R3", [0xff02_0304, 0x0501_0101, 100], 104),
        ("LOP3.LUT R9, R1, R2, R3, 0x1e", [0xf0, 0xcc, 0xaa], 0x1e),
        ("PRMT.F4E R9, R1, R2, R3", [0x0302_0100, 1, 0x0706_0504], 0x0403_0201),
        ("BFE R9, R1, 0x404", [0xa5, 0, 0], 0xffff_fffa),
        ("VABSDIFF.U8.U16.ACC R9, R1.B1, R2.H1, R3", [0x0300, 0x0010_0000, 100], 113),
        ("VADD.S8.S8.SAT.MRG_8B2 R9, R1, R2, R3", [0x70, 0x70, 0x1111_1111], 0x117f_1111),
        ("VMAD.U16.S8 R9, R1.H1, R2, R3", [0x0003_0000, 0xfe, 10], 4),
        ("R2P PR, R1, 0x3f; P2R R9, PR, RZ, 0x1c", [0x35, 0, 0], 0x14),
        ("STS [RZ], R1; MOV R4, R1; MOV R5, R2; ATOMS.CAS R6, [RZ], R4, R5; LDS R9, [RZ]", [7, 8, 0], 8),
        ("STS [RZ], R1; ATOMS.MIN.S32 RZ, [RZ], R2; LDS R9, [RZ]", [7, !0, 0], !0),
    ] {
        assert_eq!(threads(1, sources, line), [result], "{line}");
    }
}

#[test]
fn threads_part_come_together_and_share() {
    let odd = "LOP.AND R4, R0, 1; ISETP.NE.AND P0, PT, R4, RZ, PT";
    let cases: [LaneCase; 7] = [
        ("SHFL.UP PT, R9, R0, 2, 0x1800", |thread| if thread % 8 < 2 { thread } else { thread - 2 }),
        ("SHFL.IDX PT, R9, R0, 3, 0x101f", |thread| thread / 16 * 16 + 3),
        ("VOTE.ANY R9, PT, P0", |_| 0xaaaa_aaaa),
        ("SSY join; @P0 BRA other; VOTE.ALL R9, PT, PT; SYNC; other: MOV R9, 1; SYNC; join: NOP", |thread| {
            if thread % 2 == 1 { 1 } else { 0x5555_5555 }
        }),
        (
            "MOV R9, RZ; PBK out; again: ISETP.GE.AND P1, PT, R9, R0, PT; @P1 BRK; CAL add; BRA again; add: IADD R9, R9, 3; RET; out: NOP",
            |thread| thread.next_multiple_of(3),
        ),
        ("BAR.RED.POPC 0, P0; B2R.RESULT R9", |_| 32),
        (
            "SHL R4, R0, 2; STS [R4], R0; ISETP.LT.AND P1, PT, R0, 32, PT; @P1 BAR.ARV 1, 64; @!P1 BAR.SYNC 1, 64; @!P1 IADD R4, R4, -128; LDS R9, [R4]",
            |thread| thread % 32,
        ),
    ];
    for (line, expected) in cases {
        assert_eq!(threads(64, [0; 3], &format!("{odd}; {line}")), (0..64).map(expected).collect::<Vec<_>>(), "{line}");
    }
}
