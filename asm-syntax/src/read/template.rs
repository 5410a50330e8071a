//! The body of a macro or repetition, with the places that change from one expansion to the next.

use std::fmt::Write;

use crate::source::Substitution;
use crate::tree::Text;
use crate::{Dialect, Span};

#[derive(Clone, Copy, Debug)]
enum Filler {
    Parameter(usize),
    /// `\@`
    Calls,
    /// `\+`
    Turn,
    /// `\()`
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub dialect: Dialect,
    /// `.altmacro`
    pub alternate: bool,
}

#[derive(Debug)]
pub struct Template {
    pub body: Span,
    pub style: Style,
    pub lines: usize,
    holes: Vec<(Span, Filler)>,
}

#[derive(Clone, Copy)]
pub struct Counters {
    pub calls: u64,
    pub turn: u64,
}

/// The buffers that an expansion is written to, before the source map takes it.
#[derive(Default)]
pub struct Expansion {
    pub text: String,
    pub substitutions: Vec<Substitution>,
}

fn name_length(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')).count()
}

impl Template {
    /// `parameter` gives the index of a name.
    pub fn new(body: Text, style: Style, parameter: impl Fn(&str) -> Option<usize>) -> Self {
        let bytes = body.text.as_bytes();
        let lookup = |start: usize| {
            let mut name = &body.text[start..start + name_length(&bytes[start..])];
            let mut index = parameter(name);
            // `\op.f32` and `\r.reuse` are a parameter and a suffix.
            if let (None, true, Some((stem, _))) = (index, style.dialect.has_suffixes(), name.split_once('.')) {
                (name, index) = (stem, parameter(stem));
            }
            let end = start + name.len();
            match index {
                Some(index) => (
                    end + usize::from(style.alternate && bytes.get(end) == Some(&b'&')),
                    Some(Filler::Parameter(index)),
                ),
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
        Self { body: Span::new(body.base, body.base + bytes.len() as u32), style, lines, holes }
    }

    /// `.rept` leaves `\@` alone.
    pub fn without_call_counter(mut self) -> Self {
        self.holes.retain(|(_, filler)| !matches!(filler, Filler::Calls));
        self
    }

    pub fn is_constant(&self) -> bool {
        self.holes.is_empty()
    }

    /// What an expansion counts against the limit, in bytes, before the text of its arguments.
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
        let mut cost = self.cost();
        let mut copied = self.body.start;
        for &(hole, filler) in &self.holes {
            out.text.push_str(body.at(Span::new(copied, hole.start)));
            copied = hole.end;
            let start = out.text.len() as u32;
            let mut source = Span::default();
            match filler {
                Filler::Parameter(index) => {
                    let text;
                    (text, source) = argument(index);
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
            out.substitutions.push(Substitution {
                start,
                end: out.text.len() as u32,
                parameter: hole,
                argument: source,
            });
        }
        out.text.push_str(body.at(Span::new(copied, self.body.end)));
        budget.checked_sub(cost).map(|left| *budget = left).is_some()
    }
}
