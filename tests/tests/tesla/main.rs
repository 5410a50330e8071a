//! NVIDIA Tesla. Expected bytes are from envyas, cudasm and files that NVIDIA's compiler wrote.

mod cubin;
mod layout;
mod relocation;

use gpuas::Assembler;
use gpuas_tests::{assemble, check_asm_vectors, check_rejects, check_vectors, from_hex, listing, target, to_hex};

#[test]
fn envy_vectors() {
    check_vectors("tesla/envy/vectors.tsv");
    check_vectors("tesla/envy/errata.tsv");
}

#[test]
fn cudasm_vectors() {
    check_asm_vectors("tesla/cudasm/vectors.tsv");
    check_asm_vectors("tesla/cudasm/errata.tsv");
}

#[test]
fn rejects() {
    check_rejects("tesla/envy/rejects.tsv");
    check_rejects("tesla/cudasm/rejects.tsv");
}

#[test]
fn a_float_literal_stands_for_its_bits() {
    for (float, bits) in [
        ("mov b32 $r1 2.0", "mov b32 $r1 0x40000000"),
        ("mov b16 $r1l 1.0", "mov b16 $r1l 0x3c00"),
        ("add f32 $r1 $r2 -0.5", "add f32 $r1 $r2 0xbf000000"),
        ("mul f32 $r1 $r2 neg 1e3", "mul f32 $r1 $r2 neg 0x447a0000"),
        ("add f32 $r1 (mul $r2 1.5) $r1", "add f32 $r1 (mul $r2 0x3fc00000) $r1"),
    ] {
        let hex = |source| to_hex(&assemble("--cpu g80", source).unwrap());
        assert_eq!(hex(float), hex(bits), "{float}");
    }
}

#[test]
fn a_listing_says_long_only_where_the_text_has_a_short_form() {
    let code = from_hex("0504001080c70304 010000f0800700e0 0300009000000000 03000020 80070000");
    let text = listing("--cpu g80", &code).unwrap();
    let lines: Vec<_> = text.lines().filter(|line| line.starts_with(['\t', ' '])).map(str::trim).collect();
    assert_eq!(lines, ["long mov b32 $r1 $r2", "nop", "long trap", "call #L0000 @bits(0x78000000000)"]);
}

#[test]
fn a_kernel_that_can_run_off_its_end_gets_a_warning() {
    for (body, warns) in [
        ("exit nop", false),
        ("ret", false),
        ("(e $c0) ret", true),
        ("top: bra #top", false),
        ("top: (e $c0) bra #top", true),
        ("breakaddr #out\nbreak\nout: nop", true),
        ("breakaddr #out\nbreak\nout: exit nop", false),
        ("joinat #meet\nmeet: join nop", true),
    ] {
        let object =
            Assembler::new(target("--cpu g80")).assemble("k.s", format!(".kernel k\n{body}\n.endkernel")).unwrap();
        assert_eq!(object.warnings().iter().any(|warning| warning.code() == "W0900"), warns, "{body}");
    }
}
