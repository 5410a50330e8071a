//! From a word to its text.

use gpuas_isagen::tables::{FieldKind, Op, Radix, Row, Rule, Str, usage};

use super::{Field, Isa, Machine, Mode, Shown};

/// Gives numbers their names in a listing.
pub trait Symbols {
    /// Writes the expression that stands for `value` in `field`, or returns false. A branch target is an address.
    fn write(&self, field: &'static Field, value: i64, out: &mut String) -> bool;

    /// Whether a relocation fills these bits, so that no row may read them as a constant.
    fn relocates(&self, _mask: u128) -> bool {
        false
    }
}

pub struct NoSymbols;

impl Symbols for NoSymbols {
    fn write(&self, _: &'static Field, _: i64, _: &mut String) -> bool {
        false
    }
}

impl Machine {
    /// Appends the text of the instruction that `word` begins with, and returns its length.
    /// The target's `finish` hook has not yet been applied to it.
    pub fn print(
        &self,
        word: u128,
        available: usize,
        address: u64,
        mode: Mode,
        symbols: &dyn Symbols,
        out: &mut String,
    ) -> Option<u8> {
        let (isa, syntax) = (self.isa, self.spelling());
        let usage = [usage::PLAIN, usage::LISTING, usage::EXACT][mode as usize];
        let mut printer = Printer {
            isa,
            variant: self.variant(),
            syntax: self.syntax,
            usage,
            mode,
            word,
            address,
            bytes: 0,
            start: out.len(),
            symbols,
            has_relocations: mode != Mode::Plain && symbols.relocates(u128::MAX),
            out,
        };
        for row in isa.rows_for(word, syntax.tree, syntax.printers) {
            (printer.word, printer.bytes) = isa.sized(row, word);
            if printer.fits(row) && printer.row(row) {
                if usize::from(printer.bytes) > available {
                    break;
                }
                let Printer { bytes, start, out, .. } = printer;
                while out.len() > start && out.ends_with(' ') && isa.hooks.finish.is_none() {
                    out.pop();
                }
                return Some(bytes);
            }
            printer.out.truncate(printer.start);
        }
        printer.out.truncate(printer.start);
        None
    }
}

struct Printer<'a> {
    isa: &'static Isa,
    variant: u32,
    syntax: u8,
    usage: u8,
    mode: Mode,
    word: u128,
    address: u64,
    bytes: u8,
    start: usize,
    symbols: &'a dyn Symbols,
    has_relocations: bool,
    out: &'a mut String,
}

impl Printer<'_> {
    #[inline]
    fn fits(&self, row: &Row) -> bool {
        self.isa.pattern(row).fits(self.word) && row.variants & self.variant != 0 && row.usage & self.usage != 0
    }

    fn row(&mut self, row: &Row) -> bool {
        let (isa, mut at) = (self.isa, row.ops as usize);
        self.bytes = self.bytes.max(row.bytes);
        loop {
            let op = isa.ops[at];
            at += 1;
            match op {
                Op::Text(start, length) => self.out.push_str(isa.string(Str(start.into(), length.into()))),
                Op::Blank if self.out.len() > self.start && self.out.as_bytes().last() != Some(&b' ') => {
                    self.out.push(' ')
                }
                Op::Reg(field) => match isa.field(field).register(self.word) {
                    Some(reg) => (isa.hooks.print_register)(reg, self.syntax, self.out),
                    None => return false,
                },
                Op::Number(field, radix) if !self.number(isa.field(field), radix) => return false,
                Op::Table(table) if !self.table(table) => return false,
                Op::Codec(codec) if !self.codec(codec) => return false,
                Op::Check(rule) if isa.excludes(rule, self.word) => return false,
                Op::Jump(to) => at = to as usize,
                Op::End => return true,
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn table(&mut self, table: u16) -> bool {
        let (length, bytes) = (self.out.len(), self.bytes);
        for row in self.isa.rows_of(table) {
            if self.fits(row) && !self.is_relocated(self.isa.pattern(row).mask) {
                if row.is_nullable() && row.bytes == 0 && self.isa.ops[row.ops as usize] == Op::End || self.row(row) {
                    return true;
                }
                self.out.truncate(length);
                self.bytes = bytes;
            }
        }
        false
    }

    #[inline]
    fn is_relocated(&self, mask: u128) -> bool {
        self.has_relocations && self.symbols.relocates(mask)
    }

    fn codec(&mut self, codec: u16) -> bool {
        let codec = &self.isa.codec_uses[usize::from(codec)];
        let field = self.isa.field(codec.field);
        let shown =
            Shown { value: field.raw(self.word), arguments: codec.arguments, syntax: self.syntax, mode: self.mode };
        !self.is_relocated(field.mask) && (self.isa.codecs[usize::from(codec.codec)].print)(&shown, self.out)
    }

    fn number(&mut self, field: &'static Field, radix: Radix) -> bool {
        let Some(mut value) = field.decode(self.word) else { return false };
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
            Radix::Dec => push_digits::<10>(self.out, "", value, 1),
            Radix::Hex | Radix::Hex64 => push_digits::<16>(self.out, "0x", value, 1),
            Radix::Bin => push_digits::<2>(self.out, "0b", value, field.width.into()),
            Radix::UpperHex => {
                let digits = self.out.len() + 2;
                push_digits::<16>(self.out, "0x", value, 1);
                self.out[digits..].make_ascii_uppercase();
            }
        }
        !field.label
    }
}

impl Isa {
    pub(super) fn excludes(&self, rule: u16, word: u128) -> bool {
        matches!(self.rules[usize::from(rule)], Rule::Unless { value, mask, .. } if word & mask == value)
    }
}

/// Appends `prefix` and at least `least` digits, at a fraction of the cost of `write!`.
#[inline]
pub fn push_digits<const RADIX: u64>(out: &mut String, prefix: &str, mut value: u64, least: usize) {
    let (mut digits, mut count) = ([0; 64], 0);
    while count < least || value != 0 {
        digits[count] = b"0123456789abcdef"[(value % RADIX) as usize];
        (count, value) = (count + 1, value / RADIX);
    }
    out.push_str(prefix);
    for &digit in digits[..count].iter().rev() {
        out.push(char::from(digit & 127));
    }
}
