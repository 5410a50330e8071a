//! Counted repetitions, pasted values and float symbols.

use crate::{GFX9, SASS, bytes};

#[test]
fn a_repetition_counts_and_values_are_pasted() {
    for (source, expected) in [
        (".rept 3, i|.byte \\i|.endr", &[0, 1, 2][..]),
        (".rept 3, i, 10, -2|.byte \\i|.endr", &[10, 8, 6]),
        (".rept 2, i|.rept 2, j, 4 * \\i|.byte \\j|.endr|.endr", &[0, 1, 4, 5]),
        (".rept 0, i|.byte \\i|.endr|.byte 9", &[9]),
        ("x0 = 7|x1 = 8|.rept 3, i|.byte x\\((\\i + 1) % 2)|.endr", &[8, 7, 8]),
        (".macro twice n|.byte 1\\(2 * \\n)|.endm|twice 3", &[16]),
    ] {
        assert_eq!(bytes(&format!(".cpu gfx900|{source}")), expected, "{source}");
    }
}

#[test]
fn symbols_hold_floats() {
    for (target, computed, written) in [
        (SASS, "HALF = 1.0 / 2|FMUL32I R0, R1, -3 * HALF", "FMUL32I R0, R1, -1.5"),
        (GFX9, "K = 0.25|v_mul_f32 v0, K, v0|v_mul_f32 v0, 2 * K, v0", "v_mul_f32 v0, 0.25, v0|v_mul_f32 v0, 0.5, v0"),
        (".cpu g13", "K = 0.25|fmul32 r0, r1, K", "fmul32 r0, r1, 0.25"),
        (".cpu g80", ".set #K 0.25|mul f32 $r0 $r1 #K", "mul f32 $r0 $r1 0.25"),
    ] {
        assert_eq!(bytes(&format!("{target}|{computed}")), bytes(&format!("{target}|{written}")), "{computed}");
    }
    assert_eq!(bytes(".cpu gfx900|K = 0.5|L = K + 1|.float L"), 1.5f32.to_le_bytes());
}
