//! One line of a listing. It is assembled again before it is given out, so it cannot be wrong.

use std::cell::RefCell;
use std::fmt::Write;

use gpuas_syntax::Parser;
use gpuas_syntax::tree::{Text, Tree};

use super::{Destination, Item, Kind};
use crate::isa::{
    Field, Fixup, LineBuffer, Machine, Mode, NoNames, NoSymbols, Pending, Slot, Symbols, TextEncoder, Word, WordCache,
};
use crate::parallel::LARGE_CODE_BYTES;

/// What a listing calls the numbers in its code.
pub trait Names {
    fn label(&self, target: Destination) -> Option<&str>;

    /// The expression that a relocation puts into `field` of the instruction at `offset`.
    fn relocation(&self, _offset: usize, _field: &'static Field) -> Option<&str> {
        None
    }

    /// Whether a relocation fills any of these bits of the instruction at `offset`.
    fn relocates(&self, _offset: usize, _mask: Word) -> bool {
        false
    }
}

/// Prints numbers as names, and remembers what each stood for.
struct Naming<'a> {
    machine: Machine,
    names: &'a dyn Names,
    offset: usize,
    values: &'a RefCell<Vec<(Word, i64)>>,
}

impl Symbols for Naming<'_> {
    fn write(&self, field: &'static Field, value: i64, out: &mut LineBuffer) -> bool {
        let (before, after) = self.machine.spelling().symbol;
        match self.names.relocation(self.offset, field) {
            Some(expression) => out.push_str(expression),
            None if !field.is_target() => return false,
            None => {
                match self.names.label(Destination { address: value as u64, is_absolute: field.origin.is_none() }) {
                    // Quotes take the place of the marks.
                    Some(label) if label.starts_with('"') => out.push_str(label),
                    Some(label) => out.extend([before, label, after]),
                    None => return false,
                }
            }
        }
        self.values.borrow_mut().push((field.mask, value));
        true
    }

    fn relocates(&self, mask: Word) -> bool {
        self.names.relocates(self.offset, mask)
    }
}

/// The item at `offset` if no row knows it, and its word if it has one.
#[inline(always)]
fn fetch(machine: Machine, code: &[u8], offset: usize) -> (Item, Option<Word>) {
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
    /// The address of the code.
    pub origin: u64,
    machine: Machine,
    parser: Parser,
    tree: Tree,
    encoder: TextEncoder,
    text: LineBuffer,
    trial: LineBuffer,
    /// The lengths of the words whose text is known to give them back.
    proven: WordCache<u8>,
    values: RefCell<Vec<(Word, i64)>>,
}

/// The instruction that a line has to give back.
#[derive(Clone, Copy)]
struct Wanted {
    word: Word,
    bytes: u8,
    address: u64,
}

impl Lister {
    pub fn new(machine: Machine) -> Self {
        Self::for_code(machine, 0)
    }

    /// Makes one that is to list this many bytes.
    pub fn for_code(machine: Machine, bytes: usize) -> Self {
        let encoder = TextEncoder::new(machine);
        Self {
            origin: 0,
            machine,
            parser: Parser::default(),
            tree: Tree::default(),
            encoder: if bytes < LARGE_CODE_BYTES { encoder } else { encoder.remembering_forms() },
            text: LineBuffer::default(),
            trial: LineBuffer::default(),
            proven: WordCache::new(bytes / usize::from(machine.isa.unit)),
            values: RefCell::default(),
        }
    }

    /// What stands at `offset`, and its text with no line end. The item's `target` is not filled in.
    pub fn line(&mut self, code: &[u8], offset: usize, names: &dyn Names) -> (Item, &LineBuffer) {
        let (machine, address) = (self.machine, self.origin.wrapping_add(offset as u64));
        let (item, word) = fetch(machine, code, offset);
        self.values.get_mut().clear();
        let naming = Naming { machine, names, offset, values: &self.values };
        let print = |word| {
            Some((word, machine.print(word, code.len() - offset, address, Mode::Listing, &naming, &mut self.text)?))
        };
        let Some((word, bytes)) = word.and_then(print) else { return self.numbers(code, item, word) };
        if self.pin(Wanted { word: machine.isa.cut(word, bytes), bytes, address }, names, offset) {
            return self.instruction(offset, word, bytes, Mode::Listing);
        }
        let (item, refused) =
            (Item { length: bytes.into(), kind: Kind::Unknown, ..item }, self.text.as_str().to_owned());
        self.numbers(code, item, Some(word));
        self.text.extend([" // ", &refused]);
        (item, &self.text)
    }

    /// The same as the reference tool prints it, with no check.
    #[inline]
    pub fn plain_line(&mut self, code: &[u8], offset: usize) -> (Item, &LineBuffer) {
        let (machine, available) = (self.machine, code.len() - offset);
        let (item, word) = fetch(machine, code, offset);
        match word
            .map(|word| (word, machine.print(word, available, offset as u64, Mode::Plain, &NoSymbols, &mut self.text)))
        {
            Some((word, Some(bytes))) => self.instruction(offset, word, bytes, Mode::Plain),
            _ => self.numbers(code, item, word),
        }
    }

    /// Completes the text that has been printed.
    #[inline]
    fn instruction(&mut self, offset: usize, word: Word, bytes: u8, mode: Mode) -> (Item, &LineBuffer) {
        self.machine.finish(word, Some(mode), &mut self.text);
        (Item { offset, length: bytes.into(), kind: Kind::Instruction, target: None }, &self.text)
    }

    /// The line of an item that is no instruction.
    fn numbers(&mut self, code: &[u8], item: Item, word: Option<Word>) -> (Item, &LineBuffer) {
        let bytes = &code[item.offset..][..item.length];
        self.text.clear();
        match (item.kind, word) {
            (Kind::Unknown, Some(word)) => {
                words(".inst", bytes, self.machine.isa.unit, &mut self.text);
                self.machine.finish(word, None, &mut self.text);
            }
            (Kind::Data, _) => words(".byte", bytes, 1, &mut self.text),
            _ => {}
        }
        (item, &self.text)
    }

    /// Makes the text assemble to the wanted bytes, if any text can.
    fn pin(&mut self, wanted: Wanted, names: &dyn Names, offset: usize) -> bool {
        let exactly = (wanted.word, wanted.bytes);
        let has_names = !self.values.get_mut().is_empty() || names.relocates(offset, Word::ALL);
        if !has_names && self.proven.get(wanted.word) == Some(wanted.bytes) {
            return true;
        }
        let usual = self.assemble(None, wanted);
        if usual != Some(exactly) {
            return self.pin_otherwise(usual, wanted, names, offset);
        }
        // The text of a branch depends on its address.
        if !has_names && self.encoder.encodings().iter().all(|encoding| encoding.fixups.is_empty()) {
            self.proven.insert(wanted.word, wanted.bytes);
        }
        true
    }

    /// For a word whose usual text gives another, or none: tries its exact spelling, and `@bits`.
    #[cold]
    fn pin_otherwise(&mut self, usual: Option<(Word, u8)>, wanted: Wanted, names: &dyn Names, offset: usize) -> bool {
        let naming = Naming { machine: self.machine, names, offset, values: &self.values };
        self.machine.print(wanted.word, Word::MAX_BYTES.into(), wanted.address, Mode::Exact, &naming, &mut self.trial);
        let (text, exact) = (self.text.as_str().to_owned(), self.trial.as_str().to_owned());
        let pinned = if exact == text { None } else { self.assemble(Some(&exact), wanted) };
        let mut attempts = [(text, usual), (exact, pinned)];
        attempts.sort_by_key(|(_, made)| {
            made.map(|(word, bytes)| (bytes != wanted.bytes, (word ^ wanted.word).count_ones()))
        });
        for (mut text, made) in attempts {
            let Some((word, _)) = made else { continue };
            if word != wanted.word {
                let _ = write!(text, " @bits({:#x})", word ^ wanted.word);
            }
            if self.assemble(Some(&text), wanted) == Some((wanted.word, wanted.bytes)) {
                self.text.clear();
                self.text.push_str(&text);
                return true;
            }
        }
        false
    }

    /// What the text gives, or some `other` line.
    fn assemble(&mut self, other: Option<&str>, wanted: Wanted) -> Option<(Word, u8)> {
        self.trial.clear();
        self.trial.push_str(other.unwrap_or_else(|| self.text.as_str()));
        self.machine.finish(wanted.word, Some(Mode::Listing), &mut self.trial);
        let text = Text { text: self.trial.as_str(), base: 0 };
        let instruction = self.parser.instruction(self.machine.spelling().dialect, text, &mut self.tree).ok()?;
        self.encoder.encode(&mut self.tree, text, &instruction, &NoNames).ok()?;
        let values = self.values.get_mut();
        let value_of = |fixup: &Fixup<Pending>| {
            Some(values.iter().find(|(mask, _)| *mask == fixup.field.mask).or(values.first())?.1)
        };
        self.encoder
            .encodings()
            .iter()
            .find_map(|encoding| encoding.resolved(self.machine.isa, wanted.address, value_of))
    }
}

fn words(directive: &str, bytes: &[u8], width: u8, out: &mut LineBuffer) {
    out.push_str(directive);
    for (index, word) in bytes.chunks(width.into()).enumerate() {
        out.push_str(if index == 0 { " " } else { ", " });
        let _ = write!(out, "{:#01$x}", Word::from_le_bytes(word).low_u128(), 2 + 2 * usize::from(width));
    }
}
