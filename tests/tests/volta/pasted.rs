//! Text from `nvdisasm -hex`.

use gpuas_tests::{assemble, from_hex};

/// As nvdisasm prints it, with the bytes that its comments give.
fn printed(text: &str, low: u64, high: u64) -> (String, Vec<u8>) {
    let line = format!("        /*0000*/   {text} ;    /* {low:#018x} */\n                  /* {high:#018x} */\n");
    (line, [low, high].map(u64::to_le_bytes).concat())
}

#[test]
fn control_codes_and_hidden_bits_come_from_the_comments() {
    for (text, low, high) in [
        ("MOV R1, c[0x0][0x28]", 0x0000_0a00_0001_7a02, 0x000f_e400_0000_0f00),
        // The descriptor is in UR6.
        ("LDG.E R2, [R2.64]", 0x0000_0006_0202_7981, 0x000e_a200_0c1e_1900),
        // A bit that nvdisasm ignores.
        ("NOP", 0x0000_0100_0000_7918, 0x000f_c000_0000_0000),
    ] {
        let (source, bytes) = printed(text, low, high);
        for source in [source.replace('\n', "\r\n"), source.replace('\n', "\n\n"), source] {
            assert_eq!(assemble("--cpu sm_80", &source).unwrap(), bytes, "{text}");
        }
    }
}

#[test]
fn an_edit_of_the_text_wins_and_keeps_what_is_hidden() {
    let (source, _) = printed("LDG.E R9, [R2.64+0x4]", 0x0000_0006_0202_7981, 0x000e_a200_0c1e_1900);
    assert_eq!(assemble("--cpu sm_80", &source).unwrap(), from_hex("817909020604000000191e0c00a20e00"));
}

#[test]
fn a_control_code_that_is_written_wins_and_keeps_what_is_hidden() {
    let (source, _) = printed("--:-:1:-:4 LDG.E R2, [R2.64]", 0x0000_0006_0202_7981, 0x000e_a200_0c1e_1900);
    assert_eq!(assemble("--cpu sm_80", &source).unwrap(), from_hex("817902020600000000191e0c00280e00"));
}
