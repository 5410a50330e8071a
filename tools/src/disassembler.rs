//! Disassembles raw machine code that is not in an object file.

use std::fmt;
use std::ops::Range;

use gpuas_mc::backend::Selection;
use gpuas_mc::disassemble;
use gpuas_mc::isa::{self, Inst, Mode, OperandValue, Slot, Symbols};

use crate::diagnostic::SETTING;
use crate::{Error, Target};

/// Decodes raw machine code. For object files, see [`Binary`](crate::Binary).
///
/// ```
/// use gpuas::{Disassembler, Target};
///
/// let code = [0x00, 0x00, 0x80, 0xbf, 0xfe, 0xff, 0x82, 0xbf];
/// let disassembler = Disassembler::new(&Target::new().cpu("gfx600"))?;
/// for instruction in disassembler.instructions(&code) {
///     println!("{:4x}  {}", instruction.offset(), instruction.text().unwrap_or("?"));
/// }
/// assert_eq!(disassembler.decode(&code, 4).unwrap().branch_target(), Some(0));
/// # Ok::<(), gpuas::Error>(())
/// ```
#[derive(Clone)]
pub struct Disassembler(pub(crate) Selection);

impl Disassembler {
    /// The target must name a cpu.
    pub fn new(target: &Target) -> Result<Self, Error> {
        Self::of(target.resolve()?)
    }

    pub(crate) fn of(selection: Selection) -> Result<Self, Error> {
        if selection.machine.spelling().input_only {
            return Err(Error::new(SETTING, format!("{} syntax is read, but not printed", selection.syntax())));
        }
        Ok(Self(selection))
    }

    /// Returns a source that names its target, has labels for branch targets, and assembles to the same bytes for any
    /// input.
    pub fn listing(&self, code: &[u8]) -> String {
        let mut text = disassemble::raw(self.0.for_listing().machine, code, false);
        text.insert_str(0, &self.header());
        text
    }

    /// Returns one instruction per line, as the target's reference tool prints it. Like that tool's output, the text
    /// may not preserve every bit.
    pub fn plain(&self, code: &[u8]) -> String {
        disassemble::raw(self.0.machine, code, true)
    }

    /// The lines that name the target at the top of a [`listing`](Self::listing).
    #[doc(hidden)]
    pub fn header(&self) -> String {
        self.0.for_listing().header()
    }

    /// The size of the shortest instruction, in bytes.
    #[doc(hidden)]
    pub fn unit(&self) -> usize {
        self.0.machine.isa.unit.into()
    }

    /// Calls `sink` with each line of the [`plain`](Self::plain) text, or else of the listing, starting at offset
    /// `start`.
    #[doc(hidden)]
    pub fn lines(&self, code: &[u8], start: usize, plain: bool, mut sink: impl FnMut(Line)) {
        let selection = if plain { self.0 } else { self.0.for_listing() };
        disassemble::lines(selection.machine, code, start, plain, |line| {
            if line.kind != Some(disassemble::Kind::Implied) {
                sink(Line { range: line.offset..line.offset + line.length, text: line.text });
            }
        });
    }

    /// Decodes the item at `offset`, or returns `None` at the end. `code` must be the whole program, since Maxwell's
    /// control words and branch targets are located relative to its start.
    pub fn decode<'a>(&self, code: &'a [u8], offset: usize) -> Option<Instruction<'a>> {
        let rest = code.get(offset..).filter(|rest| !rest.is_empty())?;
        let machine = self.0.machine;
        let mut instruction = Instruction { selection: self.0, code, offset, bytes: rest, word: None, text: None };
        let length = match machine.fetch(code, offset) {
            Slot::Word { word, unknown } => {
                instruction.word = Some(word);
                let printed = instruction.print(Mode::Plain, &isa::NoSymbols);
                let length = printed.as_ref().map_or(unknown, |(length, _)| *length);
                instruction.text = printed.map(|(_, text)| text);
                length.into()
            }
            Slot::Implied(length) => {
                instruction.text = Some(String::new());
                length
            }
            Slot::Data(length) => length,
        };
        instruction.bytes = &rest[..length.clamp(1, rest.len())];
        Some(instruction)
    }

    /// Decodes all of `code`. Every byte belongs to one of the items.
    pub fn instructions<'a>(&self, code: &'a [u8]) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let this = self.clone();
        std::iter::successors(self.decode(code, 0), move |last| this.decode(code, last.range().end))
    }
}

impl fmt::Debug for Disassembler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Disassembler").field(&self.0.machine).finish()
    }
}

/// A line of disassembly.
#[derive(Clone, Debug)]
pub struct Line<'a> {
    range: Range<usize>,
    text: &'a [u8],
}

impl<'a> Line<'a> {
    /// The byte range of the code that this line represents.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Whether this line is a label, which covers no bytes.
    #[inline]
    pub fn is_label(&self) -> bool {
        self.range.is_empty()
    }

    /// The instruction or directive, or the label's name, in UTF-8.
    #[inline]
    pub fn text(&self) -> &'a [u8] {
        self.text
    }
}

/// A decoded instruction, or bytes that do not decode.
#[derive(Clone)]
pub struct Instruction<'a> {
    pub(crate) selection: Selection,
    pub(crate) code: &'a [u8],
    offset: usize,
    bytes: &'a [u8],
    word: Option<isa::Word>,
    text: Option<String>,
}

impl<'a> Instruction<'a> {
    /// Where it starts in the code.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Where it lies in the code. Never empty.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.bytes.len()
    }

    /// Its encoding.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The text as in [`Disassembler::plain`], or `None` if the bytes do not decode. It is empty for a control word in
    /// SASS, because each control code is printed with its own instruction.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// The text with `label` in place of the [`branch_target`](Self::branch_target).
    pub fn text_with_label(&self, label: &str) -> Option<String> {
        match self.branch_target() {
            Some(_) => self.print(Mode::Listing, &TargetLabel(label)).map(|(_, text)| text),
            None => self.text.clone(),
        }
    }

    /// The text as in a listing, but with no `@bits` for the bits that the hardware ignores.
    #[doc(hidden)]
    pub fn meaning(&self) -> Option<String> {
        self.print(Mode::Listing, &isa::NoSymbols).map(|(_, text)| text)
    }

    /// The code offset that the instruction branches or refers to, if any. It may lie outside the code.
    pub fn branch_target(&self) -> Option<u64> {
        self.decoded()?.target(self.selection.machine.isa, self.offset as u64)
    }

    /// The fields that encode the operands and modifiers. The remaining bits identify the instruction. Field names are
    /// meant for display, and may change.
    pub fn fields(&self) -> Vec<Field> {
        let isa = self.selection.machine.isa;
        let field = |operand: &isa::Operand| {
            let (name, part) = (isa.field_name(operand.name), isa.field_name(operand.part));
            Field {
                name: if name == part { name.into() } else { format!("{name}.{part}") },
                mask: (isa.field(operand.field).mask() & !isa.beside).low_u128(),
                value: match operand.value {
                    OperandValue::Reg(register) => self.selection.machine.register_name(register),
                    OperandValue::Int(value @ -255..=255) => value.to_string(),
                    OperandValue::Int(value @ ..0) => format!("-{:#x}", value.unsigned_abs()),
                    OperandValue::Int(value) => format!("{value:#x}"),
                    OperandValue::Choice(value) => value.to_string(),
                    OperandValue::Coded(value) => format!("{value:#x}"),
                    OperandValue::Target(_) | OperandValue::Expr(_) => {
                        format!("to {:#x}", self.branch_target().unwrap_or_default())
                    }
                },
            }
        };
        let operands = self.decoded().map(|decoded| decoded.operands).unwrap_or_default();
        operands.iter().map(field).filter(|field| field.mask != 0).collect()
    }

    pub(crate) fn decoded(&self) -> Option<Inst> {
        self.selection.machine.decode(self.word.filter(|_| self.text.is_some())?, self.bytes.len())
    }

    fn print(&self, mode: Mode, symbols: &dyn Symbols) -> Option<(u8, String)> {
        let (machine, word, mut text) = (self.selection.machine, self.word?, isa::LineBuffer::default());
        let length = machine.print(word, self.bytes.len(), self.offset as u64, mode, symbols, &mut text)?;
        machine.finish(word, Some(mode), &mut text);
        Some((length, text.as_str().into()))
    }
}

impl fmt::Debug for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, bytes, text, .. } = self;
        f.debug_struct("Instruction").field("offset", offset).field("bytes", bytes).field("text", text).finish()
    }
}

struct TargetLabel<'a>(&'a str);

impl Symbols for TargetLabel<'_> {
    fn write(&self, field: &'static isa::Field, _: i64, out: &mut isa::LineBuffer) -> bool {
        if field.is_target() {
            out.push_str(self.0);
        }
        field.is_target()
    }
}

/// A bit field of an [`Instruction`], with its name and value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    name: String,
    mask: u128,
    value: String,
}

impl Field {
    /// Its name in the description of the instruction set.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its bits, with the instruction's bytes read as one little-endian number.
    pub fn mask(&self) -> u128 {
        self.mask
    }

    /// The register or number that it holds.
    pub fn value(&self) -> &str {
        &self.value
    }
}
