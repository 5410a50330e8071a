//! Maxwell's cubins and shader files.

#[path = "cubin/kernels.rs"]
mod kernels;
#[path = "cubin/layouts.rs"]
mod layouts;
#[path = "cubin/listings.rs"]
mod listings;
#[path = "cubin/nvidia.rs"]
mod nvidia;
#[path = "cubin/shaders.rs"]
mod shaders;

use gpuas::{Assembler, Binary, Format, Target};
use gpuas_objfmt::{Object, elf};

const SASS: &str = ".cpu sm_50\n.syntax sass\n";
const EXIT: &str = "--:-:-:Y:f EXIT ;\n";

/// The kernels here are fragments, which read registers that they never wrote.
fn assembler() -> Assembler {
    Assembler::new(Target::new()).warnings("no-unwritten").unwrap()
}

/// The output of a source that draws no warning.
fn output(assembler: Assembler, source: &str) -> Vec<u8> {
    let object = assembler.assemble("test.s", source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    assert!(object.warnings().is_empty(), "{:?}", object.warnings());
    object.to_bytes().unwrap()
}

fn cubin(source: &str) -> Vec<u8> {
    output(assembler(), source)
}

fn relocatable(source: &str) -> Vec<u8> {
    output(assembler().relocatable(true), source)
}

fn in_format(name: &str) -> Assembler {
    assembler().format(name.parse::<Format>().unwrap())
}

/// The codes of the errors or warnings that a SASS source draws.
fn codes(body: &str) -> Vec<String> {
    let diagnostics = match assembler().assemble("test.s", [SASS, body].concat()) {
        Ok(object) => object.warnings().to_vec(),
        Err(error) => error.diagnostics().to_vec(),
    };
    diagnostics.iter().map(|diagnostic| diagnostic.code().into()).collect()
}

fn list(file: &[u8]) -> String {
    Binary::read(file, &Target::new()).unwrap().into_listing().unwrap()
}

/// The listing in SASS, once it and the one in envy syntax have given the file back from text.
fn round_trip(file: &[u8]) -> String {
    let [_, sass] = ["envy", "sass"].map(|syntax| {
        let listing = Binary::read(file, &Target::new().syntax(syntax)).unwrap().into_listing().unwrap();
        assert!(!listing.contains(".inst"), "{listing}");
        assert!(cubin(&listing) == file, "{listing}");
        listing
    });
    sass
}

/// The file of an object that was read and changed, with its sections placed anew and no program headers.
fn rewritten(mut object: Object) -> Vec<u8> {
    object.segments.clear();
    object.layout.offsets.clear();
    (object.layout.section_headers, object.layout.program_headers) = Default::default();
    elf::write(&object).unwrap()
}

fn read(file: &[u8]) -> Object {
    gpuas_tests::read_elf(file).unwrap()
}

fn example(name: &str) -> String {
    std::fs::read_to_string(gpuas_tests::root().join("examples/maxwell").join(name)).unwrap()
}

fn data(name: &str) -> String {
    std::fs::read_to_string(gpuas_tests::data("cubin").join(name)).unwrap()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn section<'a>(object: &'a Object, name: &str) -> &'a gpuas_objfmt::Section {
    object.section(object.find_section(name).unwrap_or_else(|| panic!("there is no `{name}`")))
}

fn section_words(object: &Object, name: &str) -> Vec<u32> {
    words(section(object, name).bytes())
}

/// The payload of a record that is a list of words.
fn record(object: &Object, section: &str, attribute: u32) -> Option<Vec<u32>> {
    let mut words = section_words(object, section).into_iter();
    loop {
        let head = words.next()?;
        let payload: Vec<u32> = words.by_ref().take(if head & 0xff == 4 { head as usize >> 18 } else { 0 }).collect();
        if head >> 8 & 0xff == attribute {
            return Some(payload);
        }
    }
}

/// Each relocation's offset, type, symbol and addend.
fn relocations<'a>(object: &'a Object, name: &str) -> Vec<(u64, u32, &'a str, Option<i64>)> {
    let all = section(object, name).relocations.iter();
    let mut all: Vec<_> =
        all.map(|entry| (entry.offset, entry.kind, object.symbol_name(entry.symbol.unwrap()), entry.addend)).collect();
    all.sort_unstable();
    all
}

/// With a NOP before the first instruction that has `text` in its line.
fn with_nop(listing: &str, text: &str) -> String {
    let line = listing[..listing.find(text).unwrap()].rfind('\n').unwrap() + 1;
    [&listing[..line], "\t--:-:-:-:1 NOP ;\n", &listing[line..]].concat()
}
