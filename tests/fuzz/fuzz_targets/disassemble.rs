//! Any bytes have a listing that gives them back. The first byte chooses the target.

#![no_main]

use gpuas::{Assembler, Disassembler, Format, Target};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, code)) = input.split_first() else { return };
    let disassembler = Disassembler::new(&gpuas_fuzz::printable_target(choice)).unwrap();
    disassembler.plain(code);
    disassembler.instructions(code).for_each(|instruction| drop(instruction.fields()));

    let listing = disassembler.listing(code);
    let assembled = Assembler::new(Target::new()).format(Format::BIN).assemble("listing.s", listing.as_str());
    let again =
        assembled.and_then(|object| object.to_bytes()).unwrap_or_else(|error| panic!("{}", error.render(false)));
    assert_eq!(again, code, "{listing}");
});
