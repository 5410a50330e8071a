//! The operands that rows cannot describe.

mod bit_list;
mod constant;
mod counters;
mod lanes;
mod memory;
mod program;
mod reading;

use std::ops::RangeInclusive;

pub use bit_list::BIT_LIST;
pub use constant::{INLINE, INLINE_ONLY, LITERAL, NOT_INLINE, inline_value};
pub use counters::{WAITCNT, counters};
use gpuas_mc::isa::{Operands, Refusal, Value};
use gpuas_syntax::suggest;
pub use lanes::{ATTRIBUTE, SWIZZLE};
pub use memory::BUFFER_FORMAT;
pub use program::{GPR_IDX, HWREG, HardwareBits, SENDMSG, is_geometry_done};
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

/// Names for some values of a field.
type Names = [(&'static str, u64)];

fn name_of(names: &Names, value: u64) -> Option<&'static str> {
    names.iter().find(|&&(_, named)| named == value).map(|&(name, _)| name)
}

fn eat_name(line: &mut Operands, names: &Names) -> Option<u64> {
    names.iter().find(|(name, _)| line.eat(name)).map(|&(_, value)| value)
}

/// Takes one of `names`, or a number up to `max`.
fn name_or_number(line: &mut Operands, what: &str, names: &Names, max: u64) -> Result<u64, Refusal> {
    match (eat_name(line, names), line.peek().value) {
        (Some(value), _) => Ok(value),
        (None, Value::Int { .. }) => number(line, what, 0..=max),
        (None, _) => Err(unknown(line, what, names.iter().map(|&(name, _)| name))),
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
            words[filled] = lists[list][index].0;
            (index, filled) = (index + 1, filled + 1);
        }
        list += 1;
    }
    assert!(filled == N);
    words
}
