//! The Rust hooks that a target supplies in addition to its tables.

use gpuas_syntax::Span;
use gpuas_syntax::diag::Group;
use gpuas_syntax::tree::Text;
use gpuas_tables::Pattern;

use super::{Atom, Chip, Inst, LineBuffer, Machine, Reg, Uses, Value, Word};

/// Written as `Hooks { fetch: .., ..Hooks::new(..) }`.
#[allow(clippy::type_complexity)]
pub struct Hooks {
    /// The register that a word names. Every word passes through here, so it must be quick.
    pub register: fn(word: &[u8], machine: &Machine) -> Option<Reg>,
    /// The first register of the file that `word[first:last]` indexes.
    pub register_file: fn(word: &str, machine: &Machine) -> Option<Reg>,
    /// Whether such a word means its file even where a source has given that name to a register.
    pub reserves_file: fn(word: &str) -> bool,
    /// Whether `[s4, s5]` is a run of registers, and not an address.
    pub register_lists: bool,
    /// Whether a list that follows these atoms holds registers that need not be consecutive.
    pub keeps_list: fn(before: &[Atom], text: Text, machine: &Machine) -> bool,
    /// Endings of a register's name that choose a part of it, as in `v1.h`. Each is an atom of its own.
    pub register_parts: fn(chip: &Chip) -> &'static [&'static str],
    pub print_register: fn(reg: Reg, machine: &Machine, out: &mut LineBuffer),
    /// Reorders, copies or drops atoms before matching, for a syntax with a free order.
    pub normalize: Option<fn(atoms: &mut Vec<Atom>, text: Text, machine: &Machine)>,
    /// Fetches the instruction at `offset`, for targets where it is not simply the bytes there.
    pub fetch: Option<fn(code: &[u8], offset: usize, machine: &Machine) -> Slot>,
    /// Completes a line: an instruction that was printed in this mode, or else an `.inst`.
    pub finish: Option<fn(word: Word, machine: &Machine, printed: Option<Mode>, line: &mut LineBuffer)>,
    /// A warning for an integer in a field with the option `as`, if the instruction will read another number.
    pub misread: Option<fn(chip: &Chip, read_as: u8, integer: Integer) -> Option<(Group, String)>>,
    /// For a mnemonic in lower case, the one that computes the same when the last two sources change places.
    pub exchange: Option<fn(chip: &Chip, mnemonic: &str) -> Option<String>>,
    /// Corrects what an instruction reads and writes, where its register operands do not tell it all.
    pub refine_uses: fn(chip: &Chip, inst: &Inst, uses: &mut Uses),
    pub padded_branch: fn(chip: &Chip) -> Option<PaddedBranch>,
    /// Stores the part of `bits` that lives outside the instruction at `offset`, elsewhere in the code.
    pub store_beside: Option<fn(code: &mut [u8], offset: usize, bits: Pattern)>,
}

/// A distance that a branch to a label must avoid. A branch that would have it is followed by a padding word.
#[derive(Clone, Copy)]
pub struct PaddedBranch {
    /// In bytes, as the field counts them.
    pub distance: i64,
    pub padding: fn(&Machine) -> [u8; 4],
}

impl Machine {
    pub(crate) fn avoids(&self, field: &super::Field, distance: i64) -> bool {
        field.label && (self.isa.hooks.padded_branch)(self.chip).is_some_and(|padded| padded.distance == distance)
    }
}

impl Hooks {
    pub const fn new(
        register: fn(&[u8], &Machine) -> Option<Reg>,
        print_register: fn(Reg, &Machine, &mut LineBuffer),
    ) -> Self {
        Self {
            register,
            register_file: |_, _| None,
            reserves_file: |_| false,
            register_lists: false,
            keeps_list: |_, _, _| false,
            register_parts: |_| &[],
            print_register,
            normalize: None,
            fetch: None,
            finish: None,
            misread: None,
            exchange: None,
            refine_uses: |_, _, _| (),
            padded_branch: |_| None,
            store_beside: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Integer {
    pub value: i64,
    pub spelling: Spelling,
}

/// How an integer was spelled, which hints at its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// Hex or binary digits with no sign.
    Bits,
    /// Any other literal.
    Number,
    /// A symbol or an expression.
    Computed,
}

impl Integer {
    pub fn of(atom: &Atom, text: Text) -> Option<Self> {
        let Value::Int { value, literal } = atom.value else { return None };
        let spelling = match text.bytes(atom.span) {
            _ if !literal => Spelling::Computed,
            [b'0', b'x' | b'X' | b'b' | b'B', ..] => Spelling::Bits,
            _ => Spelling::Number,
        };
        Some(Self { value, spelling })
    }
}

/// The decimal number that `text` begins with, and what follows it. A huge number saturates to a value that no register
/// has.
#[inline(always)]
pub fn register_number(text: &[u8]) -> Option<(u16, &[u8])> {
    let (mut number, mut rest) = (0, text);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (number, rest) = ((number * 10 + u32::from(digit - b'0')).min(u16::MAX.into()), after);
    }
    (rest.len() < text.len()).then_some((number as u16, rest))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Try to decode `word`, `beside` bits included. If no row fits, `unknown` bytes become `.inst`.
    Word { word: Word, unknown: u8 },
    /// Bytes that the syntax writes by itself, such as a control word in SASS.
    Implied(usize),
    /// Bytes that only data directives can reproduce.
    Data(usize),
}

/// Which spellings are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// As the reference tool prints.
    Plain,
    /// As source.
    Listing,
    /// As source that pins the encoding.
    Exact,
}

/// An operand that rows cannot describe.
pub struct Codec {
    /// What is wanted here, with its article: "a list of counters".
    pub noun: &'static str,
    /// The words that it reads, for suggestions and completion. A call such as `vmcnt(0)` is an
    /// expression unless its word is here or in a template.
    pub words: &'static [&'static str],
    /// Takes any number of atoms.
    pub read: fn(&mut Operands) -> Result<Coded, Refusal>,
    /// False if these bits are not this operand; the next row is then tried.
    pub print: fn(&Shown, &mut LineBuffer) -> bool,
}

/// The bits of a codec's field, counted from the field's own bit 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coded {
    pub value: u64,
    /// The bits that `value` decides. The others are left to fields that share them.
    pub mask: u64,
}

impl Coded {
    pub const fn all(value: u64) -> Self {
        Self { value, mask: u64::MAX }
    }
}

/// Why a codec did not take the atoms.
#[derive(Debug)]
pub enum Refusal {
    /// The next atom is not this kind of operand.
    Other,
    /// The atom is this kind of operand, but invalid. Created by [`Operands::wrong`].
    Wrong(Option<(Span, String)>),
}

/// A codec's view of the line.
pub struct Operands<'a> {
    pub(super) atoms: &'a [Atom],
    pub(super) position: usize,
    pub(super) explaining: bool,
    pub(super) warning: Option<(Group, Span, String)>,
    pub text: Text<'a>,
    pub chip: &'static Chip,
    pub syntax: u8,
    pub arguments: [i32; 4],
    /// What earlier parts of the line have put into this field.
    pub known: Coded,
}

impl<'a> Operands<'a> {
    /// The next atom; [`Value::End`] after the last.
    #[inline]
    pub fn peek(&self) -> Atom {
        self.atoms[self.position]
    }

    #[inline]
    pub fn take(&mut self) -> Atom {
        let atom = self.peek();
        self.position += usize::from(atom.value != Value::End);
        atom
    }

    /// The source text of the next atom.
    #[inline]
    pub fn peek_text(&self) -> &'a str {
        self.peek().text(self.text)
    }

    /// Takes the next atom if it is this word or punctuation.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek_text() == text;
        if found {
            self.take();
        }
        found
    }

    /// The message is only built once every row has failed.
    pub fn wrong(&self, span: Span, message: impl FnOnce() -> String) -> Refusal {
        Refusal::Wrong(self.explaining.then(|| (span, message())))
    }

    /// Reported if this row is the one that matches.
    pub fn warn(&mut self, group: Group, span: Span, message: String) {
        self.warning = Some((group, span, message));
    }
}

/// A codec's view of a word that is being printed.
#[derive(Clone, Copy, Debug)]
pub struct Shown {
    pub value: u64,
    pub arguments: [i32; 4],
    pub chip: &'static Chip,
    pub syntax: u8,
    pub mode: Mode,
}

/// A rule over the values of its arguments. A field that waits for a symbol reads as zero, and the rule is
/// run again once it is filled.
pub type Check = fn(chip: &Chip, arguments: &[u64]) -> Result<(), Violation>;

#[derive(Clone, Copy, Debug)]
pub struct Violation {
    pub message: &'static str,
    /// The argument at fault, and the text for under its operand.
    pub blame: (usize, &'static str),
    /// Another argument that is involved.
    pub other: Option<(usize, &'static str)>,
    /// With a group this is a warning, and the row still matches.
    pub warning: Option<Group>,
}
