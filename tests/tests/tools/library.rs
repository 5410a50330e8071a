//! The public library, beyond its documented examples. Expected bytes are llvm-mc's and envyas's.

use gpuas::{Assembler, Disassembler, Format, Image, Object, Operand};
use gpuas_tests::{from_hex, target};

fn object(options: &str, source: &str) -> Object {
    Assembler::new(target(options)).assemble("k.s", source).unwrap()
}

#[test]
fn values_can_cross_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Assembler, Disassembler, Object, Image, gpuas::Error)>();
}

#[test]
fn an_object_shows_its_sections_symbols_and_relocations() {
    let source = ".globl main\nmain: s_mov_b32 s0, table@abs32@lo+8\n.section .rodata\n.p2align 4\n.globl table\ntable: .long 7\n";
    let object = object("--cpu tahiti --triple amdgcn-amd-amdhsa", source);
    let (text, table) = (object.section(".text").unwrap(), object.symbol("table").unwrap());
    assert_eq!(text.bytes(), from_hex("ff0380be 00000000"));
    let data = table.section().unwrap();
    assert_eq!((data.name(), data.align(), data.is_code(), data.is_loaded()), (".rodata", 16, false, true));
    let [relocation] = text.relocations().collect::<Vec<_>>()[..] else { panic!("not one relocation") };
    assert_eq!((relocation.offset(), relocation.kind(), relocation.addend()), (4, 1, Some(8)));
    assert_eq!(relocation.symbol().unwrap().index(), table.index());
    assert_eq!(
        object.relocate(0x1200, |_| None).unwrap().bytes(),
        from_hex("ff0380be 18120000 0000000000000000 07000000")
    );
}

#[test]
fn the_library_reads_no_file_by_itself() {
    let source = format!(".incbin {:?}", gpuas_tests::root().join("Cargo.toml"));
    assert!(Assembler::new(target("--cpu gfx600")).assemble("k.s", source).is_err());
}

#[test]
fn tesla_code_moves_to_its_address() {
    let object = object("--cpu g80", "bra #end\nend: ret\n");
    let image = object.relocate(0x1000, |_| None).unwrap();
    assert_eq!(image.bytes(), from_hex("03102010 80070000 03000030 80070000"));
    assert_eq!(image.address("end"), Some(0x1008));
    assert!(object.relocate(0x1002, |_| None).is_err());
    assert!(object.relocate(1 << 32, |_| None).is_err());
}

#[test]
fn what_is_already_resolved_is_not_relocated() {
    let assembler = Assembler::new(target("--cpu g80"));
    for assembler in [assembler.clone().format(Format::BIN), assembler.base(0x100)] {
        let object = assembler.assemble("k.s", "bra #end\nend: ret\n").unwrap();
        assert!(object.relocate(0x1000, |_| None).is_err());
    }
}

#[test]
fn instructions_cover_every_byte_and_agree_with_the_plain_text() {
    let code: Vec<u8> = (0..1027_u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 19) as u8).collect();
    for options in ["--cpu gfx600", "--cpu g200", "--cpu sm_50", "--cpu sm_50 --syntax sass", "--cpu g13"] {
        let disassembler = Disassembler::new(&target(options)).unwrap();
        let instructions: Vec<_> = disassembler.instructions(&code).collect();
        assert_eq!(instructions.iter().flat_map(|instruction| instruction.bytes()).copied().collect::<Vec<_>>(), code);
        let plain = disassembler.plain(&code);
        let expected: Vec<&str> = plain.lines().filter(|line| !line.trim_start().starts_with('.')).collect();
        let texts = instructions.iter().filter_map(|instruction| instruction.text());
        assert_eq!(texts.filter(|text| !text.is_empty()).collect::<Vec<_>>(), expected, "{options}");
        assert!(!expected.is_empty());
    }
}

#[test]
fn a_streamer_takes_modifiers_data_and_forward_labels() {
    let mut streamer = Assembler::new(target("--cpu gfx600")).format(Format::BIN).streamer().unwrap();
    let (v, s) = (streamer.register("v1").unwrap(), streamer.register("s1").unwrap());
    let (offset, bytes) = (Operand::word("offset"), Operand::int(4095));
    let last = Operand::list([s.into(), offset.colon(&bytes), Operand::word("glc"), Operand::word("slc")]);
    let descriptor = s.with_index(4).with_count(4);
    streamer.instruction("s_branch", &[Operand::symbol("end")]);
    streamer
        .instruction("buffer_load_dword", &[v.into(), Operand::word("off"), descriptor.into(), Operand::phrase(&last)]);
    streamer.bytes(b"abcd");
    streamer.directive(".long", &[Operand::int(1); 20]);
    streamer.label("end");
    let expected = [from_hex("170082bf ff4f30e0 00014101 61626364"), from_hex("01000000").repeat(20)].concat();
    assert_eq!(streamer.finish("k").unwrap().to_bytes().unwrap(), expected);
}

#[test]
fn a_streamer_reports_the_call_at_fault() {
    let mut streamer = Assembler::new(target("--cpu gfx600")).streamer().unwrap();
    let v = streamer.register("v0").unwrap();
    streamer.instruction("s_nop", &[Operand::int(0)]);
    streamer.instruction("v_mov_b32", &[v.with_index(256).into(), Operand::float(1.0)]);
    streamer.instruction("v_mov_b32", &[v.with_count(0).into(), v.with_index(u16::MAX).with_count(255).into()]);
    let error = streamer.finish("k").unwrap_err();
    assert_eq!(error.diagnostics().iter().map(|found| found.spans()[0].line()).collect::<Vec<_>>(), [2, 3]);
}
