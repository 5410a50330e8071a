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

#[test]
fn common_mistakes_are_named() {
    for (syntax, line, blamed, words) in [
        ("envy", "add b32 $c0 $r1 $r2 0x10", "$r1", "cannot set a condition register"),
        ("envy", "add $r0 (mul u24 $r1 3) $r2", "$r2", "the addend must be the destination"),
        ("envy", "add f32 $r0 (mul $r1 c0[0]) c0[4]", "c0[4]", "only one constant"),
        ("envy", "mul rn f32 $r0 b32 s[$a1] c0[$a2]", "$a2", "one address register"),
        ("envy", "texauto all $r0:$r2:#:# $t0 $s0 $r0 0 0 0", "$r2", "consecutive"),
        ("cudasm", "mov.b32 $r0, $r1.lo", "$r1", "has 32 bits"),
        ("cudasm", "add.u16 $r0.lo, $r1, $r2.lo", "$r1", "has 16 bits"),
        ("cudasm", "sin.f32 $r0, s[4]", "s[4]", "expected a register"),
        ("cudasm", "@$p0.eq trap", "@", "cannot stand before"),
    ] {
        let error = assemble(&format!("--cpu g80 --syntax {syntax}"), line).unwrap_err();
        let [error] = error.diagnostics() else { panic!("{line}: {error}") };
        assert!(error.message().contains(words), "{line}: {}", error.message());
        assert!(line[error.spans()[0].column() - 1..].starts_with(blamed), "{}", error.render(false));
    }
}
