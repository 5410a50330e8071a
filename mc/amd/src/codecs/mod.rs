//! Codecs for the operands that rows cannot describe.

mod bit_list;
mod constant;
mod counters;
mod delay;
mod hardware;
mod lanes;
mod memory;
mod messages;
mod program;
mod reading;

use std::ops::RangeInclusive;

pub use bit_list::BIT_LIST;
pub use constant::{BARE_LITERAL, INLINE, INLINE_ONLY, LITERAL, NOT_INLINE, inline_value};
pub use counters::{Counter, DEPCTR, WAITCNT, counters, dependency};
pub use delay::{DELAY, Delay, Delays};
use gpuas_mc::isa::{Chip, Operands, Refusal, Value};
use gpuas_syntax::suggest;
pub use hardware::{HWREG, HardwareBits};
pub use lanes::{ATTRIBUTE, SWIZZLE};
pub use memory::{BUFFER_FORMAT, split_format};
pub use messages::{DEALLOC_VGPRS, SENDMSG, is_geometry_done};
pub use program::{GPR_IDX, VERSION, VERSION_SYMBOLS};
pub use reading::{MISREAD, misread};

/// Takes a word or mark that must come next.
fn expect(line: &mut Operands, text: &str) -> Result<(), Refusal> {
    if line.eat(text) { Ok(()) } else { Err(expected(line, &format_args!("`{text}`"))) }
}

fn expected(line: &Operands, what: &dyn std::fmt::Display) -> Refusal {
    line.wrong(line.peek().span, || match line.peek().value {
        Value::End => format!("expected {what}"),
        _ => format!("expected {what}, found `{}`", line.peek_text()),
    })
}

/// Takes a number that is known now.
fn number(line: &mut Operands, what: &str, range: RangeInclusive<u64>) -> Result<u64, Refusal> {
    let atom = line.peek();
    let Value::Int { value, .. } = atom.value else {
        return Err(expected(line, &format_args!("a number for {what}")));
    };
    line.take();
    u64::try_from(value).ok().filter(|value| range.contains(value)).ok_or_else(|| {
        line.wrong(atom.span, || format!("{what} must be {} to {}, and this is {value}", range.start(), range.end()))
    })
}

/// A name for a value of a field, in the generations from `since` on and before `before`.
#[derive(Clone, Copy)]
struct Name {
    text: &'static str,
    value: u64,
    since: u8,
    before: Option<u8>,
    /// A feature that the chip must have, or 0.
    feature: u64,
}

const fn name(text: &'static str, value: u64) -> Name {
    Name { text, value, since: 0, before: None, feature: 0 }
}

impl Name {
    const fn since(self, generation: u8) -> Self {
        Self { since: generation, ..self }
    }

    const fn before(self, generation: u8) -> Self {
        Self { before: Some(generation), ..self }
    }

    const fn when(self, feature: u64) -> Self {
        Self { feature, ..self }
    }

    fn is_on(&self, chip: &Chip) -> bool {
        chip.is_since(self.since)
            && !self.before.is_some_and(|generation| chip.is_since(generation))
            && (self.feature == 0 || chip.has(self.feature))
    }
}

/// The first name of a value is printed.
type Names = [Name];

fn names_on<'a>(chip: &'a Chip, names: &'a Names) -> impl Iterator<Item = &'static str> + Clone + 'a {
    names.iter().filter(|name| name.is_on(chip)).map(|name| name.text)
}

fn name_of(chip: &Chip, names: &Names, value: u64) -> Option<&'static str> {
    names.iter().find(|name| name.value == value && name.is_on(chip)).map(|name| name.text)
}

fn eat_name(line: &mut Operands, names: &Names) -> Option<u64> {
    names.iter().find(|name| name.is_on(line.chip) && line.eat(name.text)).map(|name| name.value)
}

/// Takes one of `names`, or a number up to `max`.
fn name_or_number(line: &mut Operands, what: &str, names: &Names, max: u64) -> Result<u64, Refusal> {
    match (eat_name(line, names), line.peek().value) {
        (Some(value), _) => Ok(value),
        (None, Value::Int { .. }) => number(line, what, 0..=max),
        (None, _) => Err(unknown(line, what, names_on(line.chip, names))),
    }
}

/// Refuses the next atom, which is none of `names`.
fn unknown<'a>(line: &Operands, what: &str, names: impl Iterator<Item = &'a str> + Clone) -> Refusal {
    line.wrong(line.peek().span, || {
        let found = line.peek_text();
        let word = found.split('(').next().unwrap_or_default();
        let all: Vec<_> = names.clone().map(|name| format!("`{name}`")).collect();
        match suggest::nearest(word, names) {
            Some(name) => format!("expected {what}, found `{word}`; did you mean `{name}`?"),
            None => format!("expected {what} ({}), found `{found}`", all.join(", ")),
        }
    })
}

/// A codec's keywords, followed by all of its names.
const fn words<const N: usize>(keywords: &[&'static str], lists: &[&Names]) -> [&'static str; N] {
    let mut words = [""; N];
    words.split_at_mut(keywords.len()).0.copy_from_slice(keywords);
    let (mut list, mut filled) = (0, keywords.len());
    while list < lists.len() {
        let mut index = 0;
        while index < lists[list].len() {
            words[filled] = lists[list][index].text;
            (index, filled) = (index + 1, filled + 1);
        }
        list += 1;
    }
    assert!(filled == N);
    words
}
