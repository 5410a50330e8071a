//! Explains an operand that has the right kind, but a value that no row can encode.

use gpuas_syntax::diag::Diagnostic;
use gpuas_tables::{FieldKind, Op};

use super::{Line, either, unique};
use crate::isa::miss::{Log, Miss, Reason};
use crate::isa::reading::Trouble;
use crate::isa::{Field, Misfit, Value};

fn misfits(misses: &[Miss]) -> impl Iterator<Item = (&'static Field, Trouble)> {
    misses.iter().filter_map(|miss| match miss.reason {
        Reason::Misfit(field, trouble) => Some((field, trouble)),
        _ => None,
    })
}

fn nearness(&(field, trouble): &(&Field, Trouble)) -> (u8, i128) {
    let kind = match trouble {
        Trouble::Value(Misfit::Alignment, _) | Trouble::Float(_) => 3,
        Trouble::Value(Misfit::Range, _) => 2,
        Trouble::Count | Trouble::Unknown => 1,
    };
    (kind, field.max - field.min)
}

impl Line<'_> {
    pub(super) fn misfit(&self, position: usize, misses: &[Miss]) -> Option<Diagnostic> {
        let (span, written) = (self.atoms[position].span, self.written(position));
        match misfits(misses).max_by_key(nearness)? {
            (field, Trouble::Count) => self.wrong_count(position, field, misses),
            (field, Trouble::Value(misfit, index)) if field.kind == FieldKind::Register => {
                self.wrong_register(position, field, misfit, index)
            }
            (field, Trouble::Value(misfit, value)) => Some(self.wrong_number(position, field, misfit, value)),
            (_, Trouble::Float(format)) => Some(
                Diagnostic::error("E0114", span, format!("`{written}` is out of range"))
                    .label(format!("a {}-bit float cannot hold it", format.width())),
            ),
            (_, Trouble::Unknown) => self.no_value_yet(position, misses),
        }
    }

    fn wrong_count(&self, position: usize, field: &Field, misses: &[Miss]) -> Option<Diagnostic> {
        let counts = unique(misfits(misses).map(|(field, _)| field.count.to_string()));
        let Value::Reg(reg) = self.atoms[position].value else { return None };
        let plural = if counts == ["1"] { "register" } else { "registers" };
        let message =
            format!("expected {} {plural}, and `{}` is {}", either(&counts), self.written(position), reg.count);
        Some(Diagnostic::error("E0107", self.atoms[position].span, message).label(
            match field.encode(reg.index.into()) {
                Ok(_) => format!("try `{}`", self.register_in(field, reg.index.into())),
                Err(_) => format!("such as `{}`", self.register_in(field, field.min)),
            },
        ))
    }

    fn wrong_register(&self, position: usize, field: &Field, misfit: Misfit, index: i64) -> Option<Diagnostic> {
        let (span, written, multiple) =
            (self.atoms[position].span, self.written(position), i128::from(field.multiple()));
        let aligned = |index: i128| self.register_in(field, index - index % multiple);
        match misfit {
            Misfit::Alignment => Some(
                Diagnostic::error("E0106", span, format!("`{written}` is not aligned"))
                    .label(format!("it must start at a multiple of {multiple}, as `{}` does", aligned(index.into()))),
            ),
            Misfit::Range => (field.min != field.max).then(|| {
                Diagnostic::error("E0104", span, format!("`{written}` is out of reach here")).label(format!(
                    "this operand takes `{}` to `{}`",
                    self.register_in(field, field.min),
                    aligned(field.max)
                ))
            }),
        }
    }

    fn wrong_number(&self, position: usize, field: &Field, misfit: Misfit, value: i64) -> Diagnostic {
        let (atom, written) = (self.atoms[position], self.written(position));
        if let (Misfit::Alignment, Value::Float(_)) = (misfit, atom.value) {
            return Diagnostic::error("E0114", atom.span, format!("`{written}` cannot be held exactly"))
                .label(format!("this immediate keeps only the top {} bits of a float", field.width));
        }
        let is_literal =
            matches!(atom.value, Value::Int { literal: true, .. }) && (value < 0) == written.starts_with('-');
        field.misfit(misfit, value, is_literal.then_some(written), atom.span)
    }

    /// Reports a symbol that has no value yet. Returns `None` if the name is more likely a typo for a keyword.
    fn no_value_yet(&self, position: usize, misses: &[Miss]) -> Option<Diagnostic> {
        let written = self.written(position);
        let takes_word = misses.iter().any(|miss| matches!(miss.reason, Reason::Expected(Op::Word(_))));
        let is_word = takes_word && written.len() > 1 && written.starts_with(char::is_alphabetic);
        (!is_word && self.suggestion(position, misses).is_none()).then(|| {
            Diagnostic::error("E0108", self.atoms[position].span, format!("`{written}` has no value yet"))
                .label("this operand must be known when the line is read")
        })
    }

    /// Reports an earlier operand that is out of range in the only form that accepts the rest of the line.
    pub(super) fn earlier_misfit(&self, log: &Log) -> Option<Diagnostic> {
        (0..log.position.min(self.atoms.len() - 1)).find_map(|position| {
            let (matched, lenient) = self.explain(Some(position));
            let (field, trouble) = lenient.forgiven.filter(|_| matched)?;
            let error =
                self.misfit(position, &[Miss { reason: Reason::Misfit(field, trouble), noun: "", optional: false }])?;
            Some(match self.atoms.get(log.position).filter(|atom| atom.value != Value::End) {
                Some(later) => error.also(later.span, "in the only form that takes this"),
                None => error,
            })
        })
    }
}
