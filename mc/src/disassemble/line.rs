//! One line of a listing. It is assembled again before it is given out, so it cannot be wrong.

use std::cell::RefCell;
use std::fmt::Write;

use gpuas_syntax::Parser;
use gpuas_syntax::tree::{Text, Tree};

use super::{Item, Kind, Target};
use crate::isa::{Encoder, Encoding, Field, Machine, Mode, NoNames, NoSymbols, Pending, Slot, Symbols, push_digits};
use gpuas_objfmt::Order;

/// What a listing calls the numbers in its code.
pub trait Names {
    fn label(&self, target: Target) -> Option<&str>;

    /// The expression that a relocation puts into `field` of the instruction at `offset`.
    fn relocation(&self, _offset: usize, _field: &'static Field) -> Option<&str> {
        None
    }

    /// Whether a relocation fills any of these bits of the instruction at `offset`.
    fn relocates(&self, _offset: usize, _mask: u128) -> bool {
        false
    }
}

/// Prints numbers as names, and remembers what each stood for.
struct Naming<'a> {
    machine: Machine,
    names: &'a dyn Names,
    offset: usize,
    values: &'a RefCell<Vec<(u128, i64)>>,
}

impl Symbols for Naming<'_> {
    fn write(&self, field: &'static Field, value: i64, out: &mut String) -> bool {
        let (before, after) = self.machine.spelling().symbol;
        match self.names.relocation(self.offset, field) {
            Some(expression) => out.push_str(expression),
            None if !field.is_target() => return false,
            None => match self.names.label(Target { address: value as u64, is_absolute: field.origin.is_none() }) {
                Some(label) => out.extend([before, label, after]),
                None => return false,
            },
        }
        self.values.borrow_mut().push((field.mask, value));
        true
    }

    fn relocates(&self, mask: u128) -> bool {
        self.names.relocates(self.offset, mask)
    }
}

/// The item at `offset` if no row knows it, and its word if it has one.
#[inline(always)]
fn fetch(machine: Machine, code: &[u8], offset: usize) -> (Item, Option<u128>) {
    let available = code.len() - offset;
    let (kind, length, word) = match machine.fetch(code, offset) {
        Slot::Word { word, unknown } if usize::from(unknown) > available => (Kind::Data, available, Some(word)),
        Slot::Word { word, unknown } => (Kind::Unknown, unknown.into(), Some(word)),
        Slot::Implied(length) => (Kind::Implied, length, None),
        Slot::Data(length) => (Kind::Data, length, None),
    };
    (Item { offset, length: length.clamp(1, available), kind, target: None }, word)
}

/// Holds the buffers that are reused from line to line.
pub struct Lister {
    machine: Machine,
    parser: Parser,
    tree: Tree,
    encoder: Encoder,
    trial: String,
    values: RefCell<Vec<(u128, i64)>>,
}

/// The instruction that a line has to give back.
#[derive(Clone, Copy)]
struct Wanted {
    word: u128,
    bytes: u8,
    address: u64,
}

impl Lister {
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            parser: Parser::new(),
            tree: Tree::default(),
            encoder: Encoder::new(machine),
            trial: String::new(),
            values: RefCell::default(),
        }
    }

    /// Appends the text of what stands at `offset`, with no line end. The item's `target` is not filled in.
    pub fn line(
        &mut self,
        code: &[u8],
        offset: usize,
        address: u64,
        plain: bool,
        names: &dyn Names,
        out: &mut String,
    ) -> Item {
        let (machine, start, available) = (self.machine, out.len(), code.len() - offset);
        let (mut item, word) = fetch(machine, code, offset);
        let mut comment = None;
        if let Some(word) = word {
            self.values.get_mut().clear();
            let printed = match plain {
                true => machine.print(word, available, address, Mode::Plain, &NoSymbols, out),
                false => machine.print(word, available, address, Mode::Listing, &self.naming(names, offset), out),
            };
            if let Some(bytes) = printed {
                (item.length, item.kind) = (bytes.into(), Kind::Instruction);
                if !plain
                    && !self.pin(
                        Wanted { word: machine.isa.cut(word, bytes), bytes, address },
                        names,
                        offset,
                        out,
                        start,
                    )
                {
                    (item.kind, comment) = (Kind::Unknown, Some(out.split_off(start)));
                }
            }
        }
        let bytes = &code[offset..offset + item.length];
        match item.kind {
            Kind::Unknown => words(".inst", bytes, machine.isa.unit.into(), out),
            Kind::Data => words(".byte", bytes, 1, out),
            Kind::Instruction | Kind::Implied => {}
        }
        if let (Some(word), Kind::Instruction | Kind::Unknown) = (word, item.kind) {
            finish(machine, word, item.kind == Kind::Instruction, out, start);
        }
        if let Some(text) = comment {
            out.extend([" // ", &text]);
        }
        item
    }

    fn naming<'a>(&'a self, names: &'a dyn Names, offset: usize) -> Naming<'a> {
        Naming { machine: self.machine, names, offset, values: &self.values }
    }

    /// Makes the text at `out[start..]` assemble to the wanted bytes, if any text can.
    fn pin(&mut self, wanted: Wanted, names: &dyn Names, offset: usize, out: &mut String, start: usize) -> bool {
        let exactly = Some((wanted.word, wanted.bytes));
        let usual = self.assemble(&out[start..], wanted);
        if usual == exactly {
            return true;
        }
        let mut exact = String::new();
        self.machine.print(wanted.word, 16, wanted.address, Mode::Exact, &self.naming(names, offset), &mut exact);
        let pinned = if exact == out[start..] { None } else { self.assemble(&exact, wanted) };
        let mut attempts = [(out[start..].to_string(), usual), (exact, pinned)];
        attempts.order_by_key(|(_, made)| {
            made.map(|(word, bytes)| (bytes != wanted.bytes, (word ^ wanted.word).count_ones()))
        });
        for (mut text, made) in attempts {
            let Some((word, _)) = made else { continue };
            if word != wanted.word {
                let _ = write!(text, " @bits({:#x})", word ^ wanted.word);
            }
            if self.assemble(&text, wanted) == exactly {
                out.replace_range(start.., &text);
                return true;
            }
        }
        false
    }

    fn assemble(&mut self, line: &str, wanted: Wanted) -> Option<(u128, u8)> {
        self.trial.clear();
        self.trial.push_str(line);
        finish(self.machine, wanted.word, true, &mut self.trial, 0);
        let text = Text { text: &self.trial, base: 0 };
        let instruction = self.parser.instruction(self.machine.spelling().dialect, text, &mut self.tree).ok()?;
        self.encoder.encode(&mut self.tree, text, &instruction, &NoNames).ok()?;
        let values = self.values.get_mut();
        let resolve = |encoding: &Encoding| {
            let mut word = encoding.word;
            for fixup in &encoding.fixups {
                let value = match fixup.value {
                    Pending::Constant(value) => value,
                    Pending::Expression(_) => {
                        values.iter().find(|(mask, _)| *mask == fixup.field.mask).or(values.first())?.1
                    }
                };
                let from = fixup.field.origin.map_or(0, |origin| (wanted.address as i64).wrapping_add(origin.into()));
                word |= fixup.field.encode(value.wrapping_sub(from)).ok()?;
            }
            encoding.holds(word).then_some((word, encoding.bytes))
        };
        self.encoder.encodings().iter().find_map(resolve)
    }
}

fn finish(machine: Machine, word: u128, known: bool, line: &mut String, start: usize) {
    if let Some(finish) = machine.isa.hooks.finish {
        finish(word, machine.syntax, known, line, start);
    }
}

fn words(directive: &str, bytes: &[u8], width: usize, out: &mut String) {
    out.push_str(directive);
    for (index, word) in bytes.chunks(width).enumerate() {
        let value = word.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        push_digits::<16>(out, if index == 0 { " 0x" } else { ", 0x" }, value, 2 * width);
    }
}
