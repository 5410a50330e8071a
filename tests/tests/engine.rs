//! Properties of the instruction engine, on instructions drawn from every target's tables.

#[path = "engine/caches.rs"]
mod caches;
#[path = "engine/corruption.rs"]
mod corruption;
#[path = "engine/forms.rs"]
mod forms;
#[path = "engine/generations.rs"]
mod generations;
#[path = "engine/inst.rs"]
mod inst;
#[path = "engine/interpreters.rs"]
mod interpreters;
#[path = "engine/messages.rs"]
mod messages;
#[path = "engine/round_trip.rs"]
mod round_trip;

use gpuas_mc::backend::Flags;
use gpuas_mc::isa::{self, Machine, Mode, NoSymbols, Word};
use rand::RngCore;
use rand::rngs::SmallRng;

/// Every syntax that is printed, on chips and stages that together have every instruction.
const MACHINES: [(&str, &str, Option<&str>); 20] = [
    ("gfx600", "llvm", None),
    ("gfx700", "llvm", None),
    ("gfx803", "llvm", None),
    ("gfx906", "llvm", None),
    ("gfx90a", "llvm", None),
    ("gfx950", "llvm", None),
    ("gfx1030", "llvm", None),
    ("gfx1151", "llvm", None),
    ("gfx1200", "llvm", None),
    ("g200", "envy", Some("cp")),
    ("gt215", "envy", Some("fp")),
    ("gt215", "envy", Some("gp")),
    ("sm_50", "envy", None),
    ("sm_61", "envy", None),
    ("sm_61", "sass", None),
    ("sm_70", "sass", None),
    ("sm_75", "sass", None),
    ("sm_89", "sass", None),
    ("sm_90a", "sass", None),
    ("g13", "applegpu", None),
];

fn machine(cpu: &str, syntax: &str, stage: Option<&str>) -> Machine {
    let flags =
        Flags { cpu: Some(cpu.into()), syntax: Some(syntax.into()), stage: stage.map(Into::into), ..Flags::default() };
    flags.resolve(gpuas::programs::TARGETS).unwrap().machine
}

fn machines() -> impl Iterator<Item = Machine> {
    MACHINES.into_iter().map(|(cpu, syntax, stage)| machine(cpu, syntax, stage))
}

/// A few words have text only as the reference tool prints them, and are left out.
fn draw(machine: Machine, random: &mut SmallRng) -> (Word, u8) {
    let mut drawn = std::iter::repeat_with(|| gpuas_tests::sample(machine, &mut || random.next_u64()));
    drawn.find(|&(word, _)| text(machine, word).is_some()).unwrap()
}

fn text(machine: Machine, word: Word) -> Option<String> {
    let mut line = isa::LineBuffer::default();
    machine.print(word, Word::MAX_BYTES.into(), 0, Mode::Listing, &NoSymbols, &mut line)?;
    machine.finish(word, Some(Mode::Listing), &mut line);
    Some(line.as_str().into())
}

/// The first encoding of one line at address 0.
fn encode(machine: Machine, line: &str) -> gpuas_syntax::diag::Result<Word> {
    let (text, mut tree) = (gpuas_syntax::tree::Text { text: line, base: 0 }, Default::default());
    let instruction = gpuas_syntax::Parser::default().instruction(machine.spelling().dialect, text, &mut tree)?;
    let mut encoder = isa::TextEncoder::new(machine);
    encoder.encode(&mut tree, text, &instruction, &isa::NoNames)?;
    let encoding = &encoder.encodings()[0];
    encoding.fixups.iter().try_fold(encoding.word, |word, fixup| {
        let isa::Pending::Constant(target) = fixup.value else { return Ok(word) };
        let distance = target.wrapping_sub(fixup.field.origin.unwrap().into());
        Ok(word
            | fixup.field.encode(distance).map_err(|misfit| fixup.field.misfit(misfit, distance, None, fixup.span))?)
    })
}
