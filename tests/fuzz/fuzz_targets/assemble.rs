//! No source may panic, and what is accepted can be written.
//!
//! The last byte chooses the options, and the target too unless the source names one, so any source file is a seed.

#![no_main]

use gpuas::{Assembler, Binary, Format, Target};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, source)) = input.split_last() else { return };
    let names_target = [b".cpu", b".amd"].iter().any(|name| source.windows(4).any(|bytes| bytes == *name));
    let target = if names_target { Target::new() } else { gpuas_fuzz::readable_target(choice & 0xf) };
    let has = |bit: u8| choice >> bit & 1 != 0;
    let mut assembler = Assembler::new(target).statements(has(4)).relocatable(has(5));
    if has(6) {
        assembler = assembler.debug_info("/");
    }
    if has(7) {
        assembler = assembler.format(Format::BIN);
    }
    match assembler.assemble("fuzz.s", source).and_then(|object| object.to_bytes()) {
        Ok(file) => drop(Binary::read(&file, &Target::new())),
        Err(error) => assert!(!error.render(false).is_empty()),
    }
});
