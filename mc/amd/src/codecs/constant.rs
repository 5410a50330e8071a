//! Constants as sources. A bit pattern that has an operand code is inline; any other needs a literal.

use gpuas_mc::isa::{
    Chip, Codec, Coded, FLOAT_PRECISION, Float, Integer, LineBuffer, Mode, Operands, Refusal, Shown, Spelling, Value,
    float,
};
use gpuas_syntax::Span;

use super::expect;
use super::reading::{MISREAD, Type};
use crate::table::{constant, generation};

const WORDS: &[&str] = &["neg", "abs", "lit"];

/// The codec for an operand that can fall back to a literal.
pub const INLINE: Codec = Codec { noun: "a constant", words: WORDS, read: read_inline, print: print_inline };
pub const INLINE_ONLY: Codec =
    Codec { noun: "an inline constant", words: &[], read: read_inline_only, print: print_inline };
/// The codec that reports a constant which needs a literal where none is allowed.
pub const NOT_INLINE: Codec = Codec { noun: "a constant", words: &[], read: read_not_inline, print: |_, _| false };
pub const LITERAL: Codec =
    Codec { noun: "a constant", words: WORDS, read: |line| read_literal(line, read_modified), print: print_literal };
/// The literal codec for encodings in which `neg` and `abs` have their own bits.
pub const BARE_LITERAL: Codec = Codec { read: |line| read_literal(line, read_bare), ..LITERAL };

pub(super) const INLINE_INTEGERS: std::ops::RangeInclusive<i64> = -16..=64;
const ZERO: u64 = constant::INLINE;
const LARGEST: u64 = ZERO + *INLINE_INTEGERS.end() as u64;
const SMALLEST: u64 = LARGEST + INLINE_INTEGERS.start().unsigned_abs();

/// The inline floats, with their bits as a half, a float, a double and a bfloat16. The last, 1/(2π), exists from GFX8
/// on.
const FLOATS: [(&str, [u64; 4]); 9] = [
    ("0.5", [0x3800, 0x3f00_0000, 0x3fe0 << 48, 0x3f00]),
    ("-0.5", [0xb800, 0xbf00_0000, 0xbfe0 << 48, 0xbf00]),
    ("1.0", [0x3c00, 0x3f80_0000, 0x3ff0 << 48, 0x3f80]),
    ("-1.0", [0xbc00, 0xbf80_0000, 0xbff0 << 48, 0xbf80]),
    ("2.0", [0x4000, 0x4000_0000, 0x4000 << 48, 0x4000]),
    ("-2.0", [0xc000, 0xc000_0000, 0xc000 << 48, 0xc000]),
    ("4.0", [0x4400, 0x4080_0000, 0x4010 << 48, 0x4080]),
    ("-4.0", [0xc400, 0xc080_0000, 0xc010 << 48, 0xc080]),
    ("0.15915494", [0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882, 0x3e22]),
];
const RADIAN: usize = 8;
const DOUBLE_RADIAN: &str = "0.15915494309189532";

/// The bits that the code of an inline constant stands for, in an operand that reads floats in `format`.
pub fn inline_value(code: u64, format: float::Format) -> Option<u64> {
    match code {
        ZERO..=LARGEST => Some(code - ZERO),
        ..=SMALLEST => Some(LARGEST.wrapping_sub(code)),
        _ => Some(FLOATS.get(code.checked_sub(constant::INLINE_FLOATS)? as usize)?.1[format as usize]),
    }
}

impl Type {
    fn of(arguments: [i32; 4]) -> Self {
        Self::numbered(arguments[0])
    }

    fn inline_floats(self, chip: &Chip) -> &'static [(&'static str, [u64; 4])] {
        match self {
            _ if chip.generation >= generation::GFX8 => &FLOATS,
            // On these chips the inline floats have 32 or 64 bits, so their low halves are zero.
            Self::F16 => &[],
            _ => &FLOATS[..RADIAN],
        }
    }

    fn pattern_of(self, inline_float: &[u64; 4]) -> u64 {
        inline_float[self.format() as usize] * if self == Self::RepeatedF16 { 0x1_0001 } else { 1 }
    }

    fn inline_code(self, chip: &Chip, pattern: u64) -> Option<u64> {
        let spare = 64 - self.held_width();
        let value = (pattern << spare).cast_signed() >> spare;
        if INLINE_INTEGERS.contains(&value) {
            return Some(if value < 0 { LARGEST } else { ZERO } + value.unsigned_abs());
        }
        let float = self.inline_floats(chip).iter().position(|(_, bits)| self.pattern_of(bits) == pattern);
        float.map(|index| constant::INLINE_FLOATS + index as u64)
    }
}

/// A constant as written, with `neg` and `abs` applied.
struct Constant {
    /// At the width of the operand.
    pattern: u64,
    /// None for a float.
    integer: Option<Integer>,
    /// Written in `lit()`.
    forced: bool,
    span: Span,
}

impl Constant {
    /// What the dword after the instruction must hold. A double keeps its high half, which an integer gives directly.
    fn literal(&self, kind: Type) -> Option<u32> {
        match (kind, self.integer) {
            (Type::F64, None) => Some((self.pattern >> 32) as u32),
            (Type::B64 | Type::I64 | Type::B16, None) => None,
            _ => fits(self.pattern.cast_signed(), 32).then_some(self.pattern as u32),
        }
    }

    fn inline_code(&self, chip: &Chip, kind: Type) -> Option<u64> {
        let high_half = || kind.inline_code(chip, u64::from(self.literal(kind)?) << 32);
        let code = kind.inline_code(chip, self.pattern).or_else(|| (kind == Type::F64).then(high_half)?)?;
        let stays_literal = kind == Type::ComparedF16 && self.integer.is_some() && code >= constant::INLINE_FLOATS;
        (!self.forced && !stays_literal).then_some(code)
    }

    fn take_inline(&self, line: &mut Operands, kind: Type) -> Result<Coded, Refusal> {
        let code = self.inline_code(line.chip, kind).ok_or(Refusal::Other)?;
        if kind == Type::B16 && code >= constant::INLINE_FLOATS {
            let message = "this operand is a 16-bit integer, and an inline float may not give it the bits of a half";
            line.warn(MISREAD, self.span, message.into());
        }
        // An inline integer has all 64 bits.
        if !kind.is_long_integer() {
            self.warn_if_misread(line, kind);
        }
        Ok(Coded::all(code))
    }

    fn warn_if_misread(&self, line: &mut Operands, kind: Type) {
        if let Some(message) = self.integer.filter(|_| kind != Type::B32).and_then(|integer| kind.misread(integer)) {
            line.warn(MISREAD, self.span, message);
        }
    }
}

pub(super) fn fits(value: i64, width: u32) -> bool {
    width == 64 || (-1 << (width - 1)..1 << width).contains(&value)
}

/// Reads `-|x|`, `neg(abs(x))` and the like where the operand is a float, and otherwise only `x`.
fn read_modified(line: &mut Operands, kind: Type) -> Result<Constant, Refusal> {
    if !kind.takes_modifiers() || matches!(line.peek().value, Value::Int { .. } | Value::Float(_)) {
        return read_bare(line, kind);
    }
    let called = |line: &mut Operands, name| (line.eat(name) && line.eat("(")).then_some(")");
    let neg = called(line, "neg").or_else(|| line.eat("-").then_some(""));
    let abs = called(line, "abs").or_else(|| line.eat("|").then_some("|"));
    let mut constant = read_bare(line, kind)?;
    // An integer here is not one float's bit pattern, so only VOP3's modifier bits can do this.
    if (kind == Type::F64 || kind.is_packed()) && constant.integer.is_some() && neg.or(abs).is_some() {
        return Err(Refusal::Other);
    }
    for close in [abs, neg].into_iter().flatten().filter(|close| !close.is_empty()) {
        expect(line, close)?;
    }
    let sign = 1 << (kind.format().width() - 1);
    constant.pattern &= if abs.is_some() { !sign } else { u64::MAX };
    constant.pattern ^= if neg.is_some() { sign } else { 0 };
    Ok(constant)
}

fn read_bare(line: &mut Operands, kind: Type) -> Result<Constant, Refusal> {
    let start = line.peek().span;
    let forced = line.peek().value == Value::None && line.eat("lit") && line.eat("(");
    let (text, atom, width) = (line.peek_text(), line.take(), kind.width());
    let pattern = match atom.value {
        Value::Int { .. } if kind.takes_modifiers() && text.starts_with("--") => {
            return Err(line.wrong(atom.span, || "two minus signs are ambiguous here; write `neg(-1)` or `1`".into()));
        }
        Value::Int { value, .. } if fits(value, width) => value.cast_unsigned() & u64::MAX >> (64 - kind.held_width()),
        Value::Int { .. } => return Err(too_wide(line, atom.span, width)),
        Value::Float(written) => read_float(line, kind, written, atom.span)?,
        _ if forced => return Err(line.wrong(atom.span, || "`lit` takes a number that is known here".into())),
        _ => return Err(Refusal::Other),
    };
    let end = line.peek().span;
    if forced {
        expect(line, ")")?;
    }
    let span = if forced { start.to(end) } else { atom.span };
    Ok(Constant { pattern, integer: Integer::of(&atom, line.text), forced, span })
}

fn read_float(line: &mut Operands, kind: Type, written: Float, span: Span) -> Result<u64, Refusal> {
    let (format, text) = (kind.format(), line.text.at(span));
    // LLVM prints the same digits for every width, though they round to another bfloat16.
    if format.width() == 16 && kind.inline_floats(line.chip).get(RADIAN).is_some_and(|(name, _)| *name == text) {
        return Ok(FLOATS[RADIAN].1[format as usize]);
    }
    let rounded = written.round(line.text, format).ok_or(Refusal::Other)?;
    if rounded.overflow || rounded.underflow {
        let size = if rounded.overflow { "large" } else { "small" };
        return Err(line.wrong(span, || format!("`{text}` is too {size} for a {}-bit float", format.width())));
    }
    if kind == Type::F64 && rounded.bits as u32 != 0 && kind.inline_code(line.chip, rounded.bits).is_none() {
        let kept = format.value(rounded.bits >> 32 << 32);
        let message = format!("only the high half of a double is encoded, so this becomes {kept:?}");
        line.warn(FLOAT_PRECISION, span, message);
    } else if !rounded.faithful {
        line.warn(FLOAT_PRECISION, span, format!("this float loses bits; it becomes {:?}", format.value(rounded.bits)));
    }
    Ok(rounded.bits)
}

fn too_wide(line: &Operands, span: Span, width: u32) -> Refusal {
    line.wrong(span, || {
        let (text, min, max) = (line.text.at(span), -1i64 << (width - 1), (1i64 << width) - 1);
        format!("`{text}` does not fit {width} bits ({min} to {max})")
    })
}

fn read_inline(line: &mut Operands) -> Result<Coded, Refusal> {
    let kind = Type::of(line.arguments);
    read_modified(line, kind).map_err(|_| Refusal::Other)?.take_inline(line, kind)
}

fn read_inline_only(line: &mut Operands) -> Result<Coded, Refusal> {
    let kind = Type::of(line.arguments);
    read_bare(line, kind)?.take_inline(line, kind)
}

fn read_not_inline(line: &mut Operands) -> Result<Coded, Refusal> {
    let kind = Type::of(line.arguments);
    let code = read_bare(line, kind)?.inline_code(line.chip, kind);
    code.map_or(Ok(Coded::all(constant::LITERAL)), |_| Err(Refusal::Other))
}

fn read_literal(
    line: &mut Operands,
    read: fn(&mut Operands, Type) -> Result<Constant, Refusal>,
) -> Result<Coded, Refusal> {
    let kind = Type::of(line.arguments);
    let constant = read(line, kind)?;
    let text = line.text.at(constant.span);
    let literal = constant.literal(kind).ok_or_else(|| match constant.integer {
        None => line.wrong(constant.span, || {
            let width = kind.width();
            format!("a {width}-bit integer operand takes only the inline floats (0.5, 1.0, 2.0, 4.0), not `{text}`")
        }),
        Some(_) => too_wide(line, constant.span, 32),
    })?;
    constant.warn_if_misread(line, kind);
    Ok(Coded::all(literal.into()))
}

fn print_inline(shown: &Shown, out: &mut LineBuffer) -> bool {
    let kind = Type::of(shown.arguments);
    match shown.value {
        // In a listing, print hex to show that the value is a bit pattern.
        code @ ZERO..=SMALLEST if code != ZERO && kind.is_float() && shown.mode != Mode::Plain => {
            let value = if code <= LARGEST { code - ZERO } else { LARGEST.wrapping_sub(code) };
            out.push_hex(value & u64::MAX >> (64 - kind.width()), 1);
        }
        ZERO..=LARGEST => out.push_decimal(shown.value - ZERO),
        code @ ZERO..=SMALLEST => {
            out.push('-');
            out.push_decimal(code - LARGEST);
        }
        code => {
            let index = code.wrapping_sub(constant::INLINE_FLOATS) as usize;
            let Some((text, bits)) = kind.inline_floats(shown.chip).get(index) else { return false };
            match kind {
                // A float in the source would set only the low half, so print the bits.
                Type::RepeatedF16 if shown.mode != Mode::Plain => out.push_hex(kind.pattern_of(bits), 1),
                _ => out.push_str(if index == RADIAN && kind.width() == 64 { DOUBLE_RADIAN } else { text }),
            }
        }
    }
    true
}

fn print_literal(shown: &Shown, out: &mut LineBuffer) -> bool {
    let kind = Type::of(shown.arguments);
    // llvm-mc prints the literal's bits. A listing has the number that the instruction reads.
    let signed = i64::from(shown.value as i32);
    let value = match kind {
        Type::I64 if shown.mode != Mode::Plain => signed,
        Type::B16 if shown.mode != Mode::Plain && fits(signed, 16) => signed,
        // The hardware ignores the high half, which a listing keeps with `@bits`.
        _ if kind.width() == 16 && shown.chip.generation >= generation::GFX8 => signed & 0xffff,
        _ => shown.value.cast_signed(),
    };
    let integer = Some(Integer { value, spelling: Spelling::Bits });
    let written = Constant { pattern: value.cast_unsigned(), integer, forced: false, span: Span::default() };
    let (open, close) = if written.inline_code(shown.chip, kind).is_some() { ("lit(", ")") } else { ("", "") };
    out.extend([open, if value < 0 { "-" } else { "" }]);
    out.push_hex(value.unsigned_abs(), 1);
    out.push_str(close);
    fits(value, kind.width())
}
