//! Prints an instruction word as text.

use std::fmt::Write;

use arrayvec::ArrayVec;
use gpuas_tables::program::{MAX_DEPTH, Print, PrintWay};
use gpuas_tables::{FieldKind, Pattern, Radix, Row, Rule, usage};

use super::{Field, Isa, LineBuffer, Machine, Mode, Shown, Variant, Word};

/// Gives numbers their names in a listing.
pub trait Symbols {
    /// Writes the expression that stands for `value` in `field`, or returns false. A branch target is an address.
    fn write(&self, field: &'static Field, value: i64, out: &mut LineBuffer) -> bool;

    /// Whether a relocation fills these bits, so that no row may read them as a constant.
    fn relocates(&self, _mask: Word) -> bool {
        false
    }
}

pub struct NoSymbols;

impl Symbols for NoSymbols {
    fn write(&self, _: &'static Field, _: i64, _: &mut LineBuffer) -> bool {
        false
    }
}

impl Machine {
    /// Makes `out` the text of the instruction that `word` begins with, and returns its length.
    /// [`Self::finish`] has not yet been applied to it.
    pub fn print(
        &self,
        word: Word,
        available: usize,
        address: u64,
        mode: Mode,
        symbols: &dyn Symbols,
        out: &mut LineBuffer,
    ) -> Option<u8> {
        let (isa, syntax) = (self.isa, self.spelling());
        let usage = [usage::PLAIN, usage::LISTING, usage::EXACT][mode as usize];
        out.clear();
        let mut printer = Printer {
            isa,
            machine: self,
            variant: self.variant(),
            usage,
            mode,
            word,
            address,
            bytes: 0,
            symbols,
            has_relocations: mode != Mode::Plain && symbols.relocates(Word::ALL),
            out,
        };
        for row in isa.rows_for(&word, syntax.tree, syntax.printers) {
            (printer.word, printer.bytes) = isa.sized(row, word);
            let is_wanted = printer.variant.has(row.variants) && row.usage & usage != 0;
            if is_wanted && isa.pattern(row).fits(printer.word) && printer.run(row) {
                if usize::from(printer.bytes) > available {
                    break;
                }
                if isa.hooks.finish.is_none() {
                    printer.out.trim_end();
                }
                return Some(printer.bytes);
            }
            printer.out.clear();
        }
        printer.out.clear();
        None
    }

    /// An instruction that holds no expression, as a listing would have it at address 0.
    pub fn text(&self, inst: &super::Inst) -> Option<String> {
        let (encoding, mut line) = (self.encode(inst, Default::default()).ok()?, LineBuffer::default());
        self.print(encoding.word, encoding.bytes.into(), 0, Mode::Listing, &NoSymbols, &mut line)?;
        self.finish(encoding.word, Some(Mode::Listing), &mut line);
        Some(line.as_str().into())
    }

    /// Lets the target complete a line: an instruction that was printed in this mode, or else an `.inst`.
    #[inline]
    pub fn finish(&self, word: Word, printed: Option<Mode>, line: &mut LineBuffer) {
        if let Some(finish) = self.isa.hooks.finish {
            finish(word, self, printed, line);
        }
    }
}

struct Printer<'a> {
    isa: &'static Isa,
    machine: &'a Machine,
    variant: Variant,
    usage: u8,
    mode: Mode,
    word: Word,
    address: u64,
    bytes: u8,
    symbols: &'a dyn Symbols,
    has_relocations: bool,
    out: &'a mut LineBuffer,
}

/// An alternative that is being printed, with the state to restore if it fails.
struct Call {
    way: usize,
    resume: usize,
    length: usize,
    bytes: u8,
}

type Calls = ArrayVec<Call, MAX_DEPTH>;

impl Printer<'_> {
    /// False if the row cannot print the word.
    #[inline(always)]
    fn run(&mut self, row: &Row) -> bool {
        let (mut at, mut calls) = (usize::from(row.program), ArrayVec::new());
        while !self.follow(row, at, &mut calls) {
            at = loop {
                let Some(call) = calls.pop() else { return false };
                self.out.truncate(call.length);
                self.bytes = call.bytes;
                if let Some(step) = self.choose(call.way + 1, call.resume, &mut calls) {
                    break step;
                }
            };
        }
        true
    }

    /// Goes on until a step fails, or the row ends.
    #[inline(always)]
    fn follow(&mut self, row: &Row, mut at: usize, calls: &mut Calls) -> bool {
        let (isa, steps) = (self.isa, self.isa.print_steps);
        loop {
            let step = &steps[at];
            at += 1;
            match *step {
                Print::Mnemonic => {
                    self.out.push_phrase(isa.strings, isa.phrases[usize::from(row.key)].unwrap_or_default())
                }
                Print::Text(phrase) => self.out.push_phrase(isa.strings, phrase),
                Print::Reg(field) => match isa.field(field).register(self.word) {
                    Some(reg) => (isa.hooks.print_register)(reg, self.machine, self.out),
                    None => return false,
                },
                Print::Name(window, first) => match isa.phrases[usize::from(first) + window.value(&self.word)] {
                    Some(phrase) if !(self.has_relocations && self.symbols.relocates(window.mask())) => {
                        self.out.push_phrase(isa.strings, phrase)
                    }
                    _ => return false,
                },
                Print::Optional { count, absent } if self.fits(absent) => at += usize::from(count),
                Print::Choice { first, window, skips } => {
                    let skipped = isa.skips[usize::from(skips) + window.value(&self.word)];
                    let Some(step) = self.choose(usize::from(first) + usize::from(skipped), at, calls) else {
                        return false;
                    };
                    at = step;
                }
                Print::Number(field, radix) if !self.number(isa.field(field), radix) => return false,
                Print::Codec(codec) if !self.codec(codec) => return false,
                Print::Check(rule) if isa.excludes(rule, self.word) => {
                    return false;
                }
                Print::Optional { .. } | Print::Number(..) | Print::Codec(_) | Print::Check(_) => {}
                Print::Bytes(bytes) => self.bytes = self.bytes.max(bytes),
                Print::Return => match calls.pop() {
                    Some(call) => at = call.resume,
                    None => return true,
                },
            }
        }
    }

    /// Calls the first way from `next` on that fits, and gives its first step.
    #[inline(always)]
    fn choose(&self, mut next: usize, resume: usize, calls: &mut Calls) -> Option<usize> {
        loop {
            let way = Some(&self.isa.print_ways[next]).filter(|way| way.usage != 0)?;
            if self.fits(way.pattern) && self.variant.has(way.variants) && way.usage as u8 & self.usage != 0 {
                if way.steps == PrintWay::SILENT {
                    return Some(resume);
                }
                calls.push(Call { way: next, resume, length: self.out.end(), bytes: self.bytes });
                return Some(way.steps.into());
            }
            next += 1;
        }
    }

    #[inline(always)]
    fn fits(&self, pattern: u16) -> bool {
        let pattern = &self.isa.patterns[usize::from(pattern)];
        pattern.fits(self.word) && !self.is_relocated(pattern.mask)
    }

    #[inline]
    fn is_relocated(&self, mask: Word) -> bool {
        self.has_relocations && self.symbols.relocates(mask)
    }

    #[inline(never)]
    fn codec(&mut self, codec: u16) -> bool {
        let codec = &self.isa.codec_uses[usize::from(codec)];
        let field = self.isa.field(codec.field);
        let shown = Shown {
            value: field.raw(self.word),
            arguments: codec.arguments,
            chip: self.machine.chip,
            syntax: self.machine.syntax,
            mode: self.mode,
        };
        !self.is_relocated(field.mask) && (self.isa.codecs[usize::from(codec.codec)].print)(&shown, self.out)
    }

    #[inline(never)]
    fn number(&mut self, field: &'static Field, radix: Radix) -> bool {
        let Some(mut value) = field.decode(self.word) else { return false };
        // With a label as its target, this branch would not reassemble to the same bytes.
        if self.machine.avoids(field, value) {
            return false;
        }
        if let Some(origin) = field.origin {
            value = value.wrapping_add(origin.into()).wrapping_add(self.address as i64);
        }
        if self.mode != Mode::Plain && !field.known && self.symbols.write(field, value, self.out) {
            return true;
        }
        let is_unsigned = radix == Radix::Hex64 || field.max > i64::MAX.into() && field.kind == FieldKind::Unsigned;
        if value < 0 && !is_unsigned {
            self.out.push('-');
            value = value.wrapping_neg();
        }
        let value = value as u64;
        match radix {
            Radix::Dec => self.out.push_decimal(value),
            Radix::Hex | Radix::Hex64 => self.out.push_hex(value, 1),
            Radix::UpperHex => _ = write!(self.out, "0x{value:X}"),
            Radix::Bin => {
                self.out.push_str("0b");
                let count = (value.checked_ilog2().unwrap_or(0) + 1).max(field.width.into());
                (0..count).rev().for_each(|bit| self.out.push_decimal(value >> bit & 1));
            }
        }
        !field.label
    }
}

impl Isa {
    pub(super) fn excludes(&self, rule: u16, word: Word) -> bool {
        self.exclusion(rule).is_some_and(|pattern| pattern.fits(word))
    }

    /// The bits that a rule forbids, if it is of that kind.
    pub(super) fn exclusion(&self, rule: u16) -> Option<&'static Pattern> {
        if let Rule::Unless { pattern, .. } = &self.rules[usize::from(rule)] { Some(pattern) } else { None }
    }
}
