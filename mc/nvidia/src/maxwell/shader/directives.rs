//! Reads the directives that follow `.shader`.

use gpuas_mc::backend::bits::{Bits, bits};
use gpuas_mc::{Arguments, Context, Upcoming, list_of, quoted, suggest_among};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::Shader;
use super::attributes::{INTERPOLATIONS, PERSPECTIVE, Side};
use super::header::HEADER_BYTES;
use super::settings::{SETTINGS, Setting};
use crate::cubin::stage::{GRAPHICS, Stage};

fn unknown<'a>(what: &str, word: &str, span: Span, known: impl Iterator<Item = &'a str> + Clone) -> Diagnostic {
    Diagnostic::error("E0626", span, format!("unknown {what} {}", quoted(word)))
        .did_you_mean(suggest_among(word, known.clone()))
        .note(format!("expected {}", list_of(known, "or")))
}

/// What the next word stands for.
fn choice<T>(
    arguments: &mut Arguments,
    what: &str,
    known: impl Iterator<Item = (&'static str, T)> + Clone,
) -> Result<(T, Span)> {
    let (word, span) = arguments.word()?;
    let found = known.clone().find(|named| named.0 == word).map(|named| (named.1, span));
    found.ok_or_else(|| unknown(what, word, span, known.map(|named| named.0)))
}

pub fn stage(arguments: &mut Arguments) -> Result<Stage> {
    choice(arguments, "stage", GRAPHICS.iter().map(|&stage| (stage.name(), stage))).map(|(stage, _)| stage)
}

/// The offset of a word in a record of `size` bytes.
pub fn word_offset(cx: &mut Context, arguments: &mut Arguments, size: usize) -> Result<Bits> {
    let (offset, span) = arguments.constant(cx)?;
    match arguments.within(offset, span, 0..=size as i64 - 4)? as usize {
        offset if offset.is_multiple_of(4) => Ok(bits(offset, 0, 32)),
        _ => Err(arguments.expected("a multiple of 4", span)),
    }
}

pub fn word_value(cx: &mut Context, arguments: &mut Arguments) -> Result<u32> {
    arguments.bounded(cx, 0..=u32::MAX.into()).map(|value| value as u32)
}

/// A symbol that the source defines takes priority over the name of a value.
fn setting_value(cx: &mut Context, arguments: &mut Arguments, setting: &Setting) -> Result<u32> {
    let is_symbol = |word| cx.symbols.find(word).is_some_and(|symbol| cx.symbols.is_defined(symbol));
    let is_name =
        !setting.values.is_empty() && matches!(arguments.upcoming(), Upcoming::Word(word) if !is_symbol(word));
    if is_name || !setting.takes_numbers() {
        let hint = |error: Diagnostic| match error.notes.is_empty() {
            true => error.note(format!("expected {}", list_of(setting.value_names(), "or"))),
            false => error,
        };
        return choice(arguments, setting.name, setting.values.iter().copied()).map(|(value, _)| value).map_err(hint);
    }
    arguments.bounded(cx, 0..=setting.field.max() as i64).map(|value| value as u32)
}

impl Shader {
    pub fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Result<()> {
        match name {
            _ if self.is_broken => Err(gpuas_mc::reported()),
            ".shader_input" => self.declare(arguments, Side::Input),
            ".shader_output" => self.declare(arguments, Side::Output),
            ".shader_set" => self.set(cx, arguments),
            _ => {
                let word = word_offset(cx, arguments, HEADER_BYTES)?;
                let (mask, value) = (word_value(cx, arguments)?, word_value(cx, arguments)?);
                self.declarations.force(word, mask, value);
                Ok(())
            }
        }
    }

    /// `NAME, VALUE`
    fn set(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        let (setting, span) = choice(arguments, "setting", SETTINGS.iter().map(|setting| (setting.name, setting)))?;
        if let Some(first) = self.span_of(setting.field) {
            let error = Diagnostic::error("E0626", span, format!("`{}` is already given", setting.name));
            return Err(error.label("given again here").also(first, "first given here"));
        }
        self.declarations.set(setting.field, setting_value(cx, arguments, setting)?);
        self.spans.push((setting.field, span));
        Ok(())
    }

    /// `NAME[, COMPONENTS][, INTERPOLATION]`
    fn declare(&mut self, arguments: &mut Arguments, side: Side) -> Result<()> {
        let (map, (word, span)) = (self.declarations.map(side), arguments.word()?);
        let found = map.families().iter().find_map(|family| Some((family, family.member(word)?)));
        let names = || map.families().iter().map(|family| family.name);
        let (family, attribute) = found.ok_or_else(|| unknown(side.name(), word, span, names()))?;
        let absent = || Diagnostic::error("E0626", span, format!("there is no {} {}", side.name(), quoted(word)));
        let attribute = attribute
            .ok_or_else(|| absent().label(format!("expected `{0}0` to `{0}{1}`", family.name, family.count - 1)))?;
        let field_at = |address| map.field(address).ok_or_else(|| absent().label("not in a fragment shader"));

        let letters = attribute.letters();
        let (chosen, letters_span) =
            if letters.len() > 1 && arguments.is_given() { arguments.word()? } else { (letters, span) };
        let value = match field_at(attribute.address())?.width {
            1 => 1,
            _ if arguments.is_given() => choice(arguments, "interpolation", INTERPOLATIONS.into_iter().zip(1..))?.0,
            _ => PERSPECTIVE,
        };
        for letter in chosen.chars() {
            let component = attribute.components().find(|component| component.0 == letter);
            let (_, address) =
                component.ok_or_else(|| arguments.expected(&format!("letters of `{letters}`"), letters_span))?;
            let field = field_at(address)?;
            self.declarations.values.set(field, value);
            self.spans.retain(|known| known.0 != field);
            self.spans.push((field, span));
        }
        self.lists[side as usize].get_or_insert(span);
        Ok(())
    }
}
