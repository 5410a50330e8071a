//! Explains an atom that no row accepts at its position, and a line that is too short or too long.

use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::suggest;
use gpuas_tables::Op;

use super::{Line, cover, either, offer, unique};
use crate::describe::Catalog;
use crate::isa::miss::{Log, Miss, Reason};
use crate::isa::reading::Trouble;
use crate::isa::{Value, repair};

fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" })
}

impl Line<'_> {
    pub(super) fn unexpected(&self, position: usize, log: &Log) -> Diagnostic {
        let atom = self.atoms[position];
        let [required, optional] = [false, true].map(|optional| self.wanted(log, optional));
        if atom.value == Value::End {
            return self.too_few(position, log, required);
        }
        let is_word = atom.mark == 0 && matches!(atom.value, Value::None | Value::Symbolic(_));
        let suggestion = self.suggestion(position, &log.misses).filter(|_| is_word);
        let may_end = log.misses.iter().any(|miss| miss.reason == Reason::Expected(Op::End));
        let takes_value =
            log.misses.iter().any(|miss| matches!(miss.reason, Reason::Expected(Op::Reg(_) | Op::Number(..))));
        let takes_this_kind = !required.is_empty() && atom.mark != b',' || !optional.is_empty() && is_word;
        if may_end && !takes_value && !takes_this_kind && suggestion.is_none() {
            return self.too_many(position, log);
        }
        let (mnemonic, written) = (self.written(self.mnemonic()), self.written(position));
        let expected =
            if required.is_empty() || is_word { unique(required.into_iter().chain(optional)) } else { required };
        let mut error =
            Diagnostic::error("E0102", atom.span, format!("expected {}, found `{written}`", either(&expected)));
        let names = if is_word && suggestion.is_none() { self.names_of_choices(log) } else { Vec::new() };
        error.notes.extend((names.len() > 1).then(|| format!("this can be {}", either(&names))));
        let label = match atom.value {
            Value::Reg(reg) => format!("this is {}", with_article(self.machine.chip.class(reg.class).noun)),
            _ => format!("`{mnemonic}` does not take this here"),
        };
        offer(error.label(label), written, suggestion.as_deref())
    }

    fn wanted(&self, log: &Log, optional: bool) -> Vec<String> {
        unique(log.misses.iter().filter(|miss| miss.optional == optional).filter_map(|miss| match miss.reason {
            Reason::Expected(Op::End) => None,
            _ if !miss.noun.is_empty() => Some(miss.noun.into()),
            Reason::Expected(op) => Some(self.describe(op)),
            Reason::Misfit(_, Trouble::Unknown) => Some("a number".into()),
            Reason::Misfit(field, _) => Some(format!("`{}`", self.register_in(field, field.min))),
            _ => None,
        }))
    }

    /// The words that a noun stands for.
    fn names_of_choices(&self, log: &Log) -> Vec<String> {
        let is_name = |word| self.machine.isa.word_text(word).ends_with(char::is_alphanumeric);
        unique(log.misses.iter().filter(|miss| !miss.noun.is_empty()).filter_map(|miss| match miss.reason {
            Reason::Expected(op @ Op::Word(word)) if is_name(word) => Some(self.describe(op)),
            _ => None,
        }))
    }

    fn too_few(&self, position: usize, log: &Log, mut required: Vec<String>) -> Diagnostic {
        required.retain(|wanted| wanted != "`,`");
        let wanted = if required.is_empty() { "another operand".into() } else { either(&required) };
        let message = format!("too few operands for `{}`", self.written(self.mnemonic()));
        let error = Diagnostic::error("E0115", cover(self.atoms, 0..position), message);
        self.with_forms(error, log).label(format!("expected {wanted} after this"))
    }

    fn too_many(&self, position: usize, log: &Log) -> Diagnostic {
        let extra = position + usize::from(self.atoms[position].mark == b',' && position + 2 < self.atoms.len());
        let message = format!("too many operands for `{}`", self.written(self.mnemonic()));
        let error = Diagnostic::error("E0116", cover(self.atoms, extra..self.atoms.len() - 1), message);
        self.with_forms(error, log).label("the instruction is complete without this")
    }

    /// Adds the forms that the line could have been.
    fn with_forms(&self, mut error: Diagnostic, log: &Log) -> Diagnostic {
        const SHOWN: usize = 3;
        let ids = unique(log.rows.iter().map(|row| row.instruction));
        let forms = unique(
            ids.into_iter().flat_map(|id| Catalog::of(self.machine).instruction(id).forms).map(|form| form.text),
        );
        error.notes.extend(forms.iter().take(SHOWN).map(|form| format!("form: {form}")));
        if forms.len() > SHOWN {
            error.notes.push(format!("`gpuas --describe {}` lists every form", self.written(self.mnemonic())));
        }
        error
    }

    fn describe(&self, op: Op) -> String {
        let isa = self.machine.isa;
        match op {
            Op::Word(word) | Op::Digits(word) => format!("`{}`", isa.word_text(word)),
            Op::Constant(number, _) => format!("`{}`", isa.numbers[usize::from(number)]),
            Op::Reg(field) => match isa.field(field) {
                field if field.min == field.max => {
                    format!("`{}`", self.register_in(field, field.min))
                }
                field if field.count == 1 => with_article(self.machine.chip.class(field.class).noun),
                field => format!("{} {}s", field.count, self.machine.chip.class(field.class).noun),
            },
            Op::Number(field, _) if isa.field(field).is_target() => "a label".into(),
            Op::Number(field, _) if isa.field(field).float.is_some() => "a number".into(),
            Op::Number(..) => "an integer".into(),
            Op::Codec(codec) => isa.codecs[usize::from(isa.codec_uses[usize::from(codec)].codec)].noun.into(),
            _ => "the end of the instruction".into(),
        }
    }

    /// The word or register that fits the place and is nearest to what was written.
    pub(super) fn suggestion(&self, position: usize, misses: &[Miss]) -> Option<String> {
        if let Some(dotted) = repair::missing_dot(self.machine, self.atoms, self.text, position) {
            return Some(dotted);
        }
        let isa = self.machine.isa;
        let mut words = Vec::new();
        for miss in misses {
            match miss.reason {
                Reason::Expected(Op::Word(word)) => words.push(isa.word_text(word).to_string()),
                Reason::Expected(Op::Codec(codec)) => words.extend(
                    isa.codecs[usize::from(isa.codec_uses[usize::from(codec)].codec)]
                        .words
                        .iter()
                        .map(|word| word.to_string()),
                ),
                Reason::Expected(Op::Reg(field)) => {
                    let field = isa.field(field);
                    let legal = (field.min..=field.max).filter(|&index| field.encode(index as i64).is_ok());
                    words.extend(legal.map(|index| self.register_in(field, index)));
                }
                _ => {}
            }
        }
        // A real keyword is not a typo, and neither is the same name with a number that has more or fewer digits.
        let (written, is_real) = (self.written(position), self.atoms[position].word != 0);
        let stem = |word: &str| word.trim_end_matches(|last: char| last.is_ascii_digit()).to_string();
        let is_slip = |word: &&str| !is_real && (stem(word) != stem(written) || word.len() == written.len());
        suggest::nearest(written, words.iter().map(String::as_str).filter(is_slip)).map(String::from)
    }
}
