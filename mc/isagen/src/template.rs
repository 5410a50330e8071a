//! Parses spelling templates into parts that refer to a row's fields.

use gpuas_tables::{FieldKind, FieldSpec, Radix, Variants, Word, usage};

use crate::ast::{self, Syntax};
use crate::error::{Error, Place, Result};
use crate::model::{Entry, Field, Kind, Names, Part, Pattern, Row, Spelling};
use crate::scope::{Bindings, Scope, Value};
use crate::{elaborate, field, parse};

pub struct Written<'a> {
    pub place: Place,
    pub spelling: &'a ast::Spelling,
    pub bindings: Bindings,
    /// Within a syntax, the spellings of the lowest rank hide the others.
    pub rank: usize,
}

pub fn spellings(all: &[Written], row: &Row, scope: Scope, errors: &mut Vec<Error>) -> Vec<Spelling> {
    let (declarations, mut spellings) = (scope.declarations, Vec::new());
    for written in all {
        if let Some(name) = written
            .spelling
            .syntax
            .as_ref()
            .filter(|&name| declarations.syntaxes.iter().all(|syntax| syntax.name != *name))
        {
            errors.push(written.place.error(format!("`{name}` is no syntax")));
        }
    }
    for (number, syntax) in declarations.syntaxes.iter().enumerate() {
        let own = all.iter().any(|written| written.spelling.syntax.as_ref() == Some(&syntax.name));
        let serving = all.iter().filter(|written| written.spelling.syntax.as_ref() == own.then_some(&syntax.name));
        let rank = serving.clone().map(|written| written.rank).min();
        for written in serving.filter(|written| Some(written.rank) == rank) {
            let scope = Scope { bindings: &written.bindings, fields: &row.fields, ..scope };
            for (index, template) in alternatives(&with_alternatives_filled(written)).iter().enumerate() {
                let reader = Template { scope, syntax, number, place: written.place, mentioned: Vec::new() };
                match reader.spelling(template, written.spelling, row, index > 0 || syntax.input) {
                    Ok(spelling) => spellings.extend(spelling),
                    Err(error) if error.is_absence => {}
                    Err(error) => errors.push(error),
                }
            }
        }
    }
    spellings
}

/// The template, with the text of each parameter that has alternatives in place of its name.
fn with_alternatives_filled(written: &Written) -> String {
    let mut template = written.spelling.template.clone();
    for (index, (name, value)) in written.bindings.iter().enumerate() {
        let is_hidden = || written.bindings[index + 1..].iter().any(|later| later.0 == *name);
        if let Value::Str(text) = value
            && unescaped(text).any(|(_, character)| character == '<')
            && !is_hidden()
        {
            template = template.replace(&format!("{{{name}}}"), text);
        }
    }
    template
}

/// The characters that are not escaped, with their offsets.
fn unescaped(text: &str) -> impl Iterator<Item = (usize, char)> + '_ {
    let mut escaped = false;
    text.char_indices().filter(move |&(_, character)| {
        let counts = !escaped && character != '\\';
        escaped = !escaped && character == '\\';
        counts
    })
}

/// Multiplies out every `<a|b>`.
fn alternatives(template: &str) -> Vec<String> {
    let Some((close, _)) = unescaped(template).find(|&(_, character)| character == '>') else {
        return vec![template.into()];
    };
    let Some((open, _)) = unescaped(&template[..close]).filter(|&(_, character)| character == '<').last() else {
        return vec![template.into()];
    };
    let inner = &template[open + 1..close];
    let mut start = 0;
    let ends = unescaped(inner).filter(|&(_, character)| character == '|').map(|(at, _)| at).chain([inner.len()]);
    let choices = ends.map(|end| &inner[std::mem::replace(&mut start, end + 1)..end]);
    let mut all: Vec<String> = Vec::new();
    for text in choices.flat_map(|choice| alternatives(&[&template[..open], choice, &template[close + 1..]].concat())) {
        if !all.contains(&text) {
            all.push(text);
        }
    }
    all
}

fn unescape(text: &str) -> String {
    text.replace('\\', "")
}

struct Template<'a> {
    scope: Scope<'a>,
    syntax: &'a Syntax,
    number: usize,
    place: Place,
    mentioned: Vec<&'a Field>,
}

impl<'a> Template<'a> {
    /// None if the pins contradict the row, as they may in one row of a format.
    fn spelling(mut self, template: &str, written: &ast::Spelling, row: &Row, alias: bool) -> Result<Option<Spelling>> {
        let parts = self.parts(template)?;
        let mut pinned = Pattern::default();
        for (bits, value) in &written.pins {
            let pin = self.scope.pattern(bits, value, self.place)?;
            pinned = pinned.and(pin).ok_or_else(|| self.place.error("the pins contradict each other"))?;
        }
        let shown = self.mentioned.iter().fold(pinned.mask | row.fixed.mask, |all, field| all | field.owned);
        for field in row.fields.iter().filter(|field| !shown.includes(field.owned)) {
            match field.default {
                Some(default) => {
                    pinned = Pattern {
                        value: pinned.value | default.value & !shown,
                        mask: pinned.mask | default.mask & !shown,
                    }
                }
                // An operand's rows may own more bits than the ones that select among them.
                None if shown.includes(field.bits.mask()) && !field.bits.0.is_empty() => {}
                None if written.usage == usage::PLAIN => {}
                None => {
                    return Err(self.place.error(format!("the {} spelling loses `{}`", self.syntax.name, field.name)));
                }
            }
        }
        let usage = if alias { written.usage & !usage::PRINTED | usage::ALIAS } else { written.usage };
        Ok(row.fixed.and(pinned).map(|pattern| Spelling { syntax: self.number, usage, parts, pattern }))
    }

    fn parts(&mut self, template: &str) -> Result<Vec<Part>> {
        let (mut parts, mut depth, mut start) = (Vec::new(), 0, 0);
        for (at, character) in unescaped(template) {
            match (character, depth) {
                ('{', 0) => {
                    self.push(&mut parts, Part::Text(unescape(&template[std::mem::replace(&mut start, at + 1)..at])))?
                }
                ('}', 0) => return Err(self.place.error("a `}` closes nothing")),
                ('}', 1) => {
                    for part in self.braced(&template[std::mem::replace(&mut start, at + 1)..at])? {
                        self.push(&mut parts, part)?;
                    }
                }
                _ => {}
            }
            depth += i32::from(character == '{') - i32::from(character == '}');
        }
        if depth != 0 {
            return Err(self.place.error("a `{` is never closed"));
        }
        self.push(&mut parts, Part::Text(unescape(&template[start..])))?;
        Ok(parts)
    }

    fn braced(&mut self, inner: &str) -> Result<Vec<Part>> {
        Ok(vec![match inner.split_at_checked(1).unwrap_or_default() {
            ("?", rest) => {
                let before = self.mentioned.len();
                let parts = self.parts(rest)?;
                let default =
                    |field: &&Field| field.default.unwrap_or(Pattern { value: Word::EMPTY, mask: field.bits.mask() });
                let absent = self.mentioned[before..].iter().map(default).try_fold(Pattern::default(), Pattern::and);
                Part::Optional(parts, absent.ok_or_else(|| self.place.error("the defaults contradict each other"))?)
            }
            ("&", rest) => Part::AnyOrder(self.parts(rest)?),
            ("!", rest) => Part::Printed(unescape(rest)),
            ("=", rest) => Part::Literal(rest.into()),
            (".", name) => self.field(name, Some("."))?,
            ("^", name) => self.field(name, Some(""))?,
            _ if self.scope.fields.iter().any(|field| Some(&*field.name) == inner.split(':').next()) => {
                self.field(inner, None)?
            }
            _ => match self.scope.named(inner)? {
                Value::Str(text) => return self.parts(&text),
                Value::Int(value) => Part::Text(value.to_string()),
                Value::Name(name) if name != inner => Part::Text(name),
                _ => self.field(inner, None)?,
            },
        }])
    }

    /// With `lead`, names get it in front and take the syntax's case.
    fn field(&mut self, reference: &str, lead: Option<&str>) -> Result<Part> {
        let (name, format) = reference.split_once(':').map_or((reference, None), |(name, format)| (name, Some(format)));
        let restyle = |text: &str| match lead {
            Some(lead) if !text.is_empty() => {
                [lead, &if self.syntax.upper { text.to_uppercase() } else { text.into() }].concat()
            }
            _ => text.into(),
        };
        let Some(field) = self.scope.fields.iter().find(|field| field.name == name) else {
            return match self.scope.binding(name) {
                Some(Value::Str(text) | Value::Name(text)) => Ok(Part::Text(restyle(text))),
                _ => Err(self.place.error(format!("`{name}` is no field or parameter"))),
            };
        };
        self.mentioned.push(field);
        if let Some(call) = format.and_then(|format| format.strip_prefix("codec ")) {
            let spec =
                FieldSpec { name: field.spec.name, ..field::unsigned(&field.bits, FieldKind::Coded, self.place)? };
            return Ok(Part::Codec(spec, elaborate::codec(&parse::call(call, self.place)?, self.scope, self.place)?));
        }
        let radix = || match format {
            None if self.syntax.hex => Ok(Radix::Hex),
            None | Some("dec") => Ok(Radix::Dec),
            Some("hex") => Ok(Radix::Hex),
            Some("HEX") => Ok(Radix::UpperHex),
            Some("hex64") => Ok(Radix::Hex64),
            Some("bin") => Ok(Radix::Bin),
            Some(other) => Err(self.place.error(format!("`{other}` is no number format"))),
        };
        Ok(match &field.kind {
            Kind::Value => Part::Value(field.spec, radix()?),
            Kind::Codec(codec) => Part::Codec(field.spec, codec.clone()),
            Kind::Operand(operand) => Part::Operand(*operand),
            Kind::Flag => {
                let mask = field.owned;
                let entry = |text, value| Entry {
                    text,
                    pattern: Pattern { value, mask },
                    variants: Variants::ALL,
                    alias: false,
                };
                let set = entry(restyle(&unescape(format.unwrap_or(name))), mask);
                Part::Names(Names { entries: vec![entry(String::new(), Word::EMPTY), set], ..Names::default() })
            }
            Kind::Choice(lists) => {
                let missing = || self.place.error(format!("`{name}` has no names in {}", self.syntax.name));
                let mut names = lists[self.number].clone().ok_or_else(missing)?;
                names.entries.iter_mut().for_each(|entry| entry.text = restyle(&entry.text));
                names.numbers = names.numbers.map(|(spec, _)| Ok((spec, radix()?))).transpose()?;
                Part::Names(names)
            }
        })
    }

    /// Appends a part. One word may be made of several parts (`mrt{n}`), and must be read whole.
    fn push(&self, parts: &mut Vec<Part>, part: Part) -> Result<()> {
        const MAX_WORDS: usize = 4096;
        let continues = |character: char| is_word_character(character) || character == '.' && !self.syntax.dotted;
        let open = |text: &str| text.ends_with(|character| continues(character) || character == '.');
        match (parts.pop(), part) {
            (last, Part::Text(text)) if text.is_empty() => parts.extend(last),
            (Some(Part::Text(left)), Part::Text(right)) => {
                let right = if left.ends_with(' ') { right.trim_start() } else { &right };
                parts.push(Part::Text(left + right));
            }
            (Some(left), right)
                if texts(&left).iter().any(|entry| open(&entry.text))
                    && texts(&right).iter().any(|entry| entry.text.starts_with(continues)) =>
            {
                let (mut head, mut tail) = (texts(&left), texts(&right));
                let mut rest = String::new();
                if let Part::Text(text) = &left {
                    let stem = text.trim_end_matches(continues);
                    let stem = stem.strip_suffix('.').unwrap_or(stem);
                    head[0].text = text[stem.len()..].into();
                    parts.push(Part::Text(stem.into()));
                }
                if let Part::Text(text) = &right {
                    rest = text.trim_start_matches(continues).into();
                    tail[0].text.truncate(text.len() - rest.len());
                }
                if head.len() * tail.len() > MAX_WORDS {
                    return Err(self.place.error("too many words can be made of these parts"));
                }
                let join = |a: &Entry, b: &Entry| {
                    Some(Entry {
                        text: [&*a.text, &b.text].concat(),
                        pattern: a.pattern.and(b.pattern)?,
                        variants: a.variants & b.variants,
                        alias: a.alias || b.alias,
                    })
                };
                let entries = head.iter().flat_map(|a| tail.iter().filter_map(move |b| join(a, b))).collect();
                parts.push(Part::Names(Names { entries, ..Names::default() }));
                self.push(parts, Part::Text(rest))?;
            }
            (last, part) => parts.extend(last.into_iter().chain([part])),
        }
        Ok(())
    }
}

pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_$%".contains(character)
}

/// Every text that a part can be, or nothing if they cannot be listed.
fn texts(part: &Part) -> Vec<Entry> {
    let entry = |text, pattern| Entry { text, pattern, variants: Variants::ALL, alias: false };
    let numbers = |spec: &FieldSpec| {
        let pattern = |value: i128| Pattern {
            value: spec.pieces.scatter(((value >> spec.shift) as i64 + spec.bias) as u64),
            mask: spec.mask,
        };
        (spec.min..=spec.max).step_by(1 << spec.shift).map(|value| entry(value.to_string(), pattern(value))).collect()
    };
    match part {
        Part::Text(text) => vec![entry(text.clone(), Pattern::default())],
        Part::Names(Names { entries, numbers: None, .. }) => entries.clone(),
        Part::Value(spec, Radix::Dec) if spec.kind == FieldKind::Unsigned && spec.width <= 8 => numbers(spec),
        _ => Vec::new(),
    }
}
