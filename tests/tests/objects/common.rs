use std::collections::BTreeMap;
use std::path::Path;

use gpuas::programs::LISTERS;
use gpuas::{Assembler, Target};
use gpuas_mc::object_listing::Options;
use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Contents, Object, Place};

/// The sources in tests/data/objects that have a reference object, with llvm-mc's triple and cpu.
pub const REFERENCES: [(&str, &str, &str); 8] = [
    ("cdna_long", "amdgcn-amd-amdhsa", "gfx942 -mattr=+sramecc,-xnack"),
    ("kernel_long", "amdgcn-amd-amdhsa", "gfx600"),
    ("hsa", "amdgcn-amd-amdhsa", "gfx601"),
    ("hsa_relocations", "amdgcn-amd-amdhsa", "gfx600"),
    ("mesa", "amdgcn-mesa-mesa3d", "gfx601"),
    ("none", "amdgcn--", "gfx602"),
    ("pal", "amdgcn-amd-amdpal", "gfx600"),
    ("pal_registers", "amdgcn-amd-amdpal", "gfx600"),
];

pub const HSA: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx600\"\n";
pub const MESA: &str = ".amdgcn_target \"amdgcn-mesa-mesa3d--gfx600\"\n";
pub const PAL: &str = ".amdgcn_target \"amdgcn-amd-amdpal--gfx600\"\n";

pub fn data(name: &str) -> Vec<u8> {
    std::fs::read(gpuas_tests::data("objects").join(name)).unwrap()
}

pub fn source(name: &str) -> String {
    let text = |name: &str| String::from_utf8(data(name)).unwrap();
    text(name).replace(".include \"relocations.inc\"", &text("relocations.inc"))
}

pub fn reference(name: &str) -> Object {
    gpuas_tests::read_elf(&data(name)).unwrap()
}

pub fn read(path: &Path) -> Object {
    gpuas_tests::read_elf(&std::fs::read(path).unwrap()).unwrap()
}

#[track_caller]
pub fn assemble(source: &str) -> Object {
    let object =
        Assembler::new(Target::new()).assemble("test.s", source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    gpuas_tests::read_elf(&object.to_bytes().unwrap()).unwrap()
}

/// The code of each error, or else of each warning, with the text that it points at.
pub fn complaints(source: &str) -> Vec<(&'static str, String)> {
    let assembly = gpuas_mc::assemble(
        "test.s",
        source.into(),
        &gpuas_mc::Options { targets: gpuas::programs::TARGETS, ..Default::default() },
        &mut |_, _| Err("no includes".into()),
    );
    let text = |span| assembly.sources.text(span).to_owned();
    assembly.diagnostics.iter().map(|message| (message.code, text(message.primary.span))).collect()
}

pub fn list(object: &Object) -> String {
    LISTERS.list(object.clone(), &Options::default()).unwrap()
}

pub fn bytes<'a>(object: &'a Object, section: &str) -> &'a [u8] {
    object.section(object.find_section(section).unwrap()).bytes()
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// What an object means, whatever the order of its sections and symbols.
fn facts(object: &Object, ignored: &[&str]) -> BTreeMap<String, String> {
    let mut facts = BTreeMap::from([("header".to_owned(), format!("{:?}", object.header))]);
    for (index, segment) in object.segments.iter().enumerate() {
        facts.insert(format!("segment {index}"), format!("{segment:x?}"));
    }
    for symbol in object.symbols.iter().filter(|symbol| symbol.kind != stt::SECTION) {
        let home = match symbol.place {
            Place::Section(id) => object.section(id).name.clone(),
            place => format!("{place:?}"),
        };
        if !ignored.contains(&&*home) {
            facts.insert(
                format!("symbol {}", symbol.name),
                format!("{:?}", (home, symbol.value, symbol.size, symbol.binding, symbol.kind, symbol.other)),
            );
        }
    }
    for section in object.sections.iter().filter(|section| !ignored.contains(&&*section.name)) {
        let name = &section.name;
        let members: Vec<&str> = match &section.contents {
            Contents::Group { members, .. } => members.iter().map(|&id| &*object.section(id).name).collect(),
            _ => Vec::new(),
        };
        facts.insert(
            format!("section {name} {members:?}"),
            format!("{:x?}", (section.kind, section.flags, section.align, section.address, section.size())),
        );
        for (row, bytes) in section.bytes().chunks(16).enumerate() {
            facts.insert(format!("bytes {name}+{:#x}", row * 16), gpuas_tests::to_hex(bytes));
        }
        for entry in &section.relocations {
            let target = entry.symbol.map(|id| object.symbol_name(id)).filter(|target| !ignored.contains(target));
            facts.extend(target.map(|target| {
                (format!("relocation {name}+{:#x}", entry.offset), format!("{:?}", (entry.kind, target, entry.addend)))
            }));
        }
    }
    facts
}

#[track_caller]
pub fn assert_same(want: &Object, got: &Object, ignored: &[&str]) {
    let (want, got) = (facts(want, ignored), facts(got, ignored));
    let keys: std::collections::BTreeSet<_> =
        want.keys().chain(got.keys()).filter(|key| want.get(*key) != got.get(*key)).collect();
    let lines: Vec<_> =
        keys.iter().take(20).map(|key| format!("{key}: want {:?}, got {:?}", want.get(*key), got.get(*key))).collect();
    assert!(lines.is_empty(), "{}", lines.join("\n"));
}
