//! The body of a macro or repetition, with the places that change from one expansion to the next.

use std::fmt::Write;

use crate::source::{Expansion, Substitution};
use crate::tree::Text;
use crate::{Span, is_name_byte};

#[derive(Clone, Copy, Debug)]
enum Filler {
    /// `slot` is its place in [`Template::used`].
    Parameter { index: u32, slot: u32 },
    /// `\@`
    Calls,
    /// `\+`
    Turn,
    /// `\()`
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub suffixes: bool,
    /// `.altmacro`
    pub alternate: bool,
}

#[derive(Debug)]
pub struct Template {
    pub body: Span,
    pub style: Style,
    pub lines: usize,
    holes: Vec<(Span, Filler)>,
    /// The parameters that the body names, each once.
    used: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Counters {
    pub calls: u64,
    pub turn: u64,
}

fn name_length(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_name_byte(byte)).count()
}

impl Template {
    /// `parameter` gives the index of a name.
    pub fn new(body: Text, style: Style, parameter: impl Fn(&str) -> Option<usize>) -> Self {
        let bytes = body.text.as_bytes();
        let mut used = Vec::new();
        let mut lookup = |start: usize| {
            let mut name = &body.text[start..start + name_length(&bytes[start..])];
            let mut index = parameter(name);
            // `\op.f32` and `\r.reuse` are a parameter and a suffix.
            if let (None, true, Some((stem, _))) = (index, style.suffixes, name.split_once('.')) {
                (name, index) = (stem, parameter(stem));
            }
            let end = start + name.len();
            match index {
                Some(index) => {
                    let slot = used.iter().position(|&known| known == index).unwrap_or_else(|| {
                        used.push(index);
                        used.len() - 1
                    });
                    let filler = Filler::Parameter { index: index as u32, slot: slot as u32 };
                    (end + usize::from(style.alternate && bytes.get(end) == Some(&b'&')), Some(filler))
                }
                None => (start + name_length(&bytes[start..]), None),
            }
        };
        let mut holes = Vec::new();
        let mut start = 0;
        while start < bytes.len() {
            let (end, filler) = match bytes[start..] {
                [b'\\', b'@', ..] => (start + 2, Some(Filler::Calls)),
                [b'\\', b'+', ..] => (start + 2, Some(Filler::Turn)),
                [b'\\', b'(', b')', ..] => (start + 3, Some(Filler::Nothing)),
                [b'\\', ..] => lookup(start + 1),
                _ if !style.alternate => {
                    (memchr::memchr(b'\\', &bytes[start..]).map_or(bytes.len(), |at| start + at), None)
                }
                _ if name_length(&bytes[start..]) > 0 => lookup(start),
                _ => (start + 1, None),
            };
            holes.extend(filler.map(|filler| (Span::new(body.base + start as u32, body.base + end as u32), filler)));
            start = end;
        }
        let lines = memchr::memchr2_iter(b'\n', b';', bytes).count();
        Self { body: Span::new(body.base, body.base + bytes.len() as u32), style, lines, holes, used }
    }

    /// `.rept` leaves `\@` alone.
    pub fn without_call_counter(mut self) -> Self {
        self.holes.retain(|(_, filler)| !matches!(filler, Filler::Calls));
        self
    }

    pub fn is_constant(&self) -> bool {
        self.holes.is_empty()
    }

    /// The cost of one expansion against the limit, in bytes, not counting the text of its arguments.
    pub fn cost(&self) -> u64 {
        const FOR_EXPANSION: usize = 64;
        const FOR_LINE_OR_HOLE: usize = 16;
        let extra = FOR_EXPANSION + FOR_LINE_OR_HOLE * (self.lines + self.holes.len());
        u64::from(self.body.end - self.body.start) + extra as u64
    }

    /// Takes the cost from `budget`. Returns false, having written only a part, if that runs out.
    pub fn expand<'a>(
        &self,
        body: Text,
        argument: impl Fn(usize) -> (&'a str, Span),
        counters: Counters,
        budget: &mut u64,
        out: &mut Expansion,
    ) -> bool {
        out.text.clear();
        out.substitutions.clear();
        out.arguments.clear();
        out.arguments.extend(self.used.iter().map(|&index| argument(index).1));
        let mut cost = self.cost();
        let mut rest = body.at(self.body);
        let mut copied = self.body.start;
        for &(hole, filler) in &self.holes {
            out.text.push_str(&rest[..(hole.start - copied) as usize]);
            (rest, copied) = (&rest[(hole.end - copied) as usize..], hole.end);
            let start = out.text.len() as u32;
            let mut source = Substitution::COMPUTED;
            match filler {
                Filler::Parameter { index, slot } => {
                    let text = argument(index as usize).0;
                    source = slot;
                    cost += text.len() as u64;
                    if cost > *budget {
                        return false;
                    }
                    out.text.push_str(text);
                }
                Filler::Calls => _ = write!(out.text, "{}", counters.calls),
                Filler::Turn => _ = write!(out.text, "{}", counters.turn),
                Filler::Nothing => {}
            }
            let end = out.text.len() as u32;
            out.substitutions.push(Substitution { start, end, parameter: hole, argument: source });
        }
        out.text.push_str(rest);
        budget.checked_sub(cost).map(|left| *budget = left).is_some()
    }
}
