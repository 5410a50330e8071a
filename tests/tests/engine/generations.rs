//! Generations, many variants and long words, on `tests/data/toy`. The expected words are worked out from that by hand.

use gpuas_mc::backend::pipeline::{Behaviour, Pipeline};
use gpuas_mc::backend::{Backend, Emitter, KernelAbi, ObjectWriter, Target, Targets};
use gpuas_mc::isa::{Machine, Word};
use gpuas_mc::{Options, Output};

use crate::{encode, text};

mod table {
    include!(concat!(env!("OUT_DIR"), "/toy.rs"));
}

mod registers {
    use gpuas_mc::isa::{Hooks, Reg, register_number};

    pub const HOOKS: Hooks = Hooks::new(
        |word, _| register_number(word.strip_prefix(b"r")?).map(|(index, _)| Reg::new(0, index, 1)),
        |reg, _, out| out.push_str(&format!("r{}", reg.index)),
    );
}

use table::{ISA, feature, generation, property};

struct Plain;
impl Backend for Plain {}
impl Emitter for Plain {}
impl KernelAbi for Plain {}
impl ObjectWriter for Plain {}

static PIPELINE: Pipeline = Pipeline::new(&[], |_, _| Behaviour::default(), |_, _, _| Vec::new(), |_, _| 1);
static TOY: Targets = Targets(&[&Target::new("Toy", &ISA, &PIPELINE, |_, _| Box::new(Plain))]);

fn on(name: &str, stage: u8) -> Machine {
    Machine { stage, ..Machine::of(&ISA, ISA.chips.iter().find(|chip| chip.is_named(name)).unwrap()) }
}

#[test]
fn a_column_holds_until_the_next() {
    for (chip, line, word) in [
        ("ant", "add r1, r2", Ok(0x0300_0201_u64)),
        ("honey", "add r1, r2", Ok(0x0100_0201)),
        ("cat", "add r1, r2", Ok(0x8100_0201)),
        ("bee", "sub r1, r2", Ok(0x0400_0201)),
        ("cat", "sub r1, r2", Err("E0109")),
        ("ant", "mul r1, r2", Err("E0109")),
        ("bee", "mul r1, r31", Ok(0x0300_1f01)),
        ("ant", "add r1, r16", Err("E0103")),
    ] {
        assert_eq!(encode(on(chip, 0), line).map_err(|error| error.code), word.map(Word::from), "{chip}: {line}");
        word.into_iter().for_each(|word| assert_eq!(text(on(chip, 0), word.into()).as_deref(), Some(line)));
    }
}

#[test]
fn a_chip_is_a_row_of_data() {
    let row = |name| {
        (on(name, 0).chip.generation, on(name, 0).chip.get(property::LANES), on(name, 0).chip.has(feature::BARKS))
    };
    assert_eq!(
        ["bee", "cat", "dog"].map(row),
        [(generation::MIDDLE, 64, false), (generation::NEW, 32, false), (generation::NEW, 16, true)]
    );
}

#[test]
fn the_fortieth_variant_stands_alone() {
    let variants = ISA.chips.iter().flat_map(|chip| (0..10).map(|stage| on(chip.name, stage)));
    let barking: Vec<_> = variants.filter(|&machine| encode(machine, "bark r0, r0").is_ok()).collect();
    assert_eq!(barking, [on("dog", 9)]);
}

#[test]
fn twenty_bytes_carry_metadata_beside_them() {
    let (machine, line) = (on("cat", 0), "wide 165, 0x12345678, 7");
    let word = Word([0x5000_0000_7f00_0000, 0x7800_0000_0000_000a, 0x7_8012_3456]);
    assert_eq!((encode(machine, line).ok(), text(machine, word).as_deref()), (Some(word), Some(line)));
    let inst = machine.decode(word, 20).unwrap();
    assert_eq!((inst.bytes, machine.encode(&inst, Default::default()).unwrap().word), (20, word));

    let options = Options { targets: TOY, output: Output::Flat { section: None }, ..Options::default() };
    let source = ".cpu cat\nwide 165, later, 7\nadd r1, r2\nlater = 0x12345678";
    let assembly = gpuas_mc::assemble("toy.s", source.into(), &options, &mut |_, _| Err(String::new()));
    assert_eq!(assembly.flat, [&word.to_le_bytes()[..20], &[1, 2, 0, 0x81]].concat());
}
