//! Matches one step of a row against the next atoms, and checks a finished word against a rule.

use arrayvec::ArrayVec;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Group};
use gpuas_syntax::tree::Text;
use gpuas_tables::{Argument, CodecUse, FloatKind, MAX_ARGUMENTS, Pattern, Rule, Run};

use super::float::{FLOAT_PRECISION, Format};
use super::{
    Atom, Coded, Field, Fixup, Float, Integer, Isa, Machine, Misfit, Operands, Pending, Refusal, Value, Violation, Word,
};

pub(super) type Warning = (Group, Span, String);

#[derive(Clone, Copy)]
pub(super) enum Bits {
    Known(Word),
    Later(Fixup<Pending>),
}

/// Why an atom of the right kind does not go into a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trouble {
    Value(Misfit, i64),
    Count,
    Float(Format),
    Unknown,
}

/// The error is None for an atom of another kind.
pub(super) type Reading<T> = Result<T, Option<Trouble>>;

#[inline(always)]
pub(super) fn constant(wanted: i64, must_be_literal: bool, atom: &Atom) -> bool {
    matches!(atom.value, Value::Int { value, literal } if value == wanted && (literal || !must_be_literal))
}

#[inline(always)]
pub(super) fn register(field: &Field, atom: &Atom) -> Reading<Word> {
    match atom.value {
        Value::Reg(reg) if reg.class == field.class && reg.count != field.count => Err(Some(Trouble::Count)),
        Value::Reg(reg) if reg.class == field.class => {
            field.encode(reg.index.into()).map_err(|misfit| Some(Trouble::Value(misfit, reg.index.into())))
        }
        _ => Err(None),
    }
}

#[inline(always)]
pub(super) fn number(field: &'static Field, atom: &Atom, text: Text, warn: impl FnOnce(Warning)) -> Reading<Bits> {
    let later = |value| Ok(Bits::Later(Fixup { field, value, span: atom.span, rule: None }));
    let value = match (atom.value, field.float) {
        (Value::Symbolic(_), _) if field.known => return Err(Some(Trouble::Unknown)),
        (Value::Symbolic(node), _) => return later(Pending::Expression(node)),
        _ if field.label => return Err(None),
        (Value::Int { value, .. }, _) if field.origin.is_some() => return later(Pending::Constant(value)),
        (Value::Int { value, .. }, _) => value,
        (Value::Float(literal), Some(kind)) => {
            let (value, loss) = float_bits(literal, kind, text)?;
            if let Some(message) = loss {
                warn((FLOAT_PRECISION, atom.span, message));
            }
            value
        }
        _ => return Err(None),
    };
    field.encode(value).map(Bits::Known).map_err(|misfit| Some(Trouble::Value(misfit, value)))
}

/// The bits of a float literal, with a message if precision was lost.
#[inline(never)]
fn float_bits(literal: Float, kind: FloatKind, text: Text) -> Result<(i64, Option<String>), Trouble> {
    let format = match kind {
        FloatKind::F16 => Format::F16,
        FloatKind::F32 => Format::F32,
        FloatKind::F64 | FloatKind::F64High => Format::F64,
    };
    let rounded = literal.round(text, format);
    let rounded = rounded.filter(|rounded| {
        !rounded.overflow && !(rounded.underflow && (!rounded.faithful || format.value(rounded.bits) == 0.0))
    });
    let rounded = rounded.ok_or(Trouble::Float(format))?;
    let dropped = if kind == FloatKind::F64High { 32 } else { 0 };
    let kept = rounded.bits >> dropped << dropped;
    let loss = (!rounded.faithful || kept != rounded.bits)
        .then(|| format!("this float loses bits; it becomes {:?}", format.value(kept)));
    Ok(((kept >> dropped) as i64, loss))
}

/// Operands that share a field may be the same expression.
pub(super) fn is_repeated(fixup: &Fixup<Pending>, earlier: &[Fixup<Pending>], text: Text) -> bool {
    earlier.iter().any(|other| other.field.mask == fixup.field.mask && text.at(other.span) == text.at(fixup.span))
}

/// The bits that symbols will fill.
#[inline]
pub(super) fn waiting<V>(fixups: &[Fixup<V>]) -> Word {
    fixups.iter().fold(Word::EMPTY, |all, fixup| all | fixup.field.mask)
}

pub(super) enum CodecFault {
    Refused(Refusal),
    TooWide(u64),
}

impl<'a> Operands<'a> {
    /// Creates a codec's view of the atoms from `position`. `bits` holds what the earlier atoms have set.
    #[inline]
    pub(super) fn new(
        machine: &Machine,
        codec: &CodecUse,
        atoms: &'a [Atom],
        position: usize,
        text: Text<'a>,
        bits: Pattern,
    ) -> Self {
        let field = machine.isa.field(codec.field);
        let known = if !bits.mask.overlaps(field.mask) {
            Coded::default()
        } else {
            Coded { value: field.raw(bits.value), mask: field.raw(bits.mask) }
        };
        let CodecUse { syntax, arguments, .. } = *codec;
        Self { atoms, position, explaining: false, warning: None, text, chip: machine.chip, syntax, arguments, known }
    }

    #[inline]
    pub(super) fn read(&mut self, isa: &Isa, codec: &CodecUse) -> Result<Pattern, CodecFault> {
        let coded = (isa.codecs[usize::from(codec.codec)].read)(self).map_err(CodecFault::Refused)?;
        let field = isa.field(codec.field);
        if (coded.value & coded.mask).unbounded_shr(field.width.into()) != 0 {
            return Err(CodecFault::TooWide(coded.value));
        }
        let mask = if coded.mask == u64::MAX { field.mask } else { field.place(coded.mask) };
        Ok(Pattern { value: field.place(coded.value) & mask, mask })
    }
}

pub(super) enum Breach {
    /// The bits of an `unless`, and its reason.
    Excluded(Word, &'static str),
    Check(Violation, Run),
}

impl Isa {
    pub(super) fn bits_of_rule(&self, rule: u16) -> Word {
        match self.rules[usize::from(rule)] {
            Rule::Unless { pattern, .. } => pattern.mask,
            Rule::Call { arguments, .. } => {
                arguments.of(self.arguments).iter().fold(Word::EMPTY, |all, argument| match argument {
                    Argument::Bits(pieces) => all | pieces.scatter(u64::MAX),
                    Argument::Fixed(_) => all,
                })
            }
        }
    }
}

impl Machine {
    /// The warning for an integer that the instruction will not read as it is written.
    pub fn misread(&self, field: &Field, integer: Integer) -> Option<(Group, String)> {
        self.isa.hooks.misread.filter(|_| field.read_as != 0)?(self.chip, field.read_as, integer)
    }

    /// Checks `word` against a rule. Bits that are `waiting` for a symbol cause neither an exclusion nor a warning.
    #[inline]
    pub(super) fn breach(&self, rule: u16, word: Word, waiting: Word) -> Option<Breach> {
        let isa = self.isa;
        match isa.rules[usize::from(rule)] {
            Rule::Unless { pattern, why } => (pattern.fits(word) && !waiting.overlaps(pattern.mask))
                .then(|| Breach::Excluded(pattern.mask, isa.string(why))),
            Rule::Call { check, arguments } => {
                let mut values = ArrayVec::<_, MAX_ARGUMENTS>::new();
                for argument in arguments.of(isa.arguments) {
                    values.push(match argument {
                        Argument::Bits(pieces) => pieces.gather(word),
                        Argument::Fixed(value) => *value as u64,
                    });
                }
                let violation = isa.checks[usize::from(check)](self.chip, &values).err()?;
                let can_wait = violation.warning.is_some() && waiting.overlaps(isa.bits_of_rule(rule));
                (!can_wait).then_some(Breach::Check(violation, arguments))
            }
        }
    }

    /// The warning for a finished word that breaks the rule of one of its fixups.
    pub fn late_breach(&self, rule: u16, word: Word, span: Span, otherwise: Group) -> Option<Diagnostic> {
        let (message, label, group) = match self.breach(rule, word, Word::EMPTY)? {
            Breach::Excluded(_, why) => (why, "", None),
            Breach::Check(violation, _) => (violation.message, violation.blame.1, violation.warning),
        };
        Some(Diagnostic::warning("W0102", group.unwrap_or(otherwise), span, message).label(label))
    }
}

/// Pushes onto the part of a stack that one path of a search owns, dropping what abandoned paths left.
#[inline]
pub(super) fn push<T>(stack: &mut Vec<T>, owned: &mut u8, item: T) {
    stack.truncate(usize::from(*owned));
    stack.push(item);
    *owned += 1;
}
