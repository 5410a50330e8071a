//! Symbols that hold floats, and arithmetic on them.

use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{BinaryOp, Bracket, Kind, NodeId, Text, Tree, UnaryOp};

use super::expr::name_of;
use super::symbol::{Definition, SymbolRef};
use super::{Context, Values};
use crate::isa::float::{self, Format};
use crate::isa::{FLOAT_PRECISION, Scope};

#[derive(Clone, Copy)]
pub(super) struct Real {
    pub value: f64,
    /// Whether a float symbol contributed to the value, rather than only literals.
    pub has_symbol: bool,
}

impl Values<'_> {
    /// Evaluates a float expression. Returns `None` unless it contains a float, is known now, and uses only `+ - * /`.
    pub(super) fn real(&self, tree: &Tree, text: Text, node: NodeId) -> Option<Real> {
        match tree[node].kind {
            Kind::Float => {
                let rounded = float::parse(text.at(tree[node].span), false, Format::F64)?;
                Some(Real { value: f64::from_bits(rounded.bits), has_symbol: false })
            }
            Kind::Group(Bracket::Round, items) => self.real(tree, text, items.only()?),
            Kind::Unary(UnaryOp::Plus, inner) => self.real(tree, text, inner),
            Kind::Unary(UnaryOp::Minus, inner) => {
                self.real(tree, text, inner).map(|real| Real { value: -real.value, ..real })
            }
            Kind::Binary(op, left, right) => {
                let reals = [left, right].map(|side| self.real(tree, text, side));
                reals[0].or(reals[1])?;
                let value = |real: Option<Real>, side| {
                    Some(match real {
                        Some(real) => real.value,
                        None => self.constant(tree, text, side).ok()?? as f64,
                    })
                };
                let (a, b) = (value(reals[0], left)?, value(reals[1], right)?);
                let value = match op {
                    BinaryOp::Add => a + b,
                    BinaryOp::Subtract => a - b,
                    BinaryOp::Multiply => a * b,
                    BinaryOp::Divide => a / b,
                    _ => return None,
                };
                Some(Real { value, has_symbol: reals.into_iter().flatten().any(|real| real.has_symbol) })
            }
            _ if !self.symbols.has_floats => None,
            _ => match self.symbols[self.symbols.find(name_of(tree, text, node)?)?].definition {
                Definition::Float { value, .. } => Some(Real { value: f64::from_bits(value), has_symbol: true }),
                _ => None,
            },
        }
    }

    /// What a float symbol stands for where an integer is wanted.
    pub(super) fn float_as_integer(&self, symbol: SymbolRef, bits: i64, span: Span) -> Result<i64> {
        if self.selection.dialect().floats_are_bits {
            return Ok(bits);
        }
        let message = format!("expected an integer expression, found the float `{}`", self.symbols.name(symbol));
        let error = Diagnostic::error("E0304", span, message).label("expected an integer");
        Err(error.also(self.symbols[symbol].span, "set to a float here"))
    }
}

impl Context {
    /// None if the value is no float.
    pub(super) fn float_definition(&mut self, tree: &Tree, text: Text, node: NodeId) -> Result<Option<Definition>> {
        let Some(Real { value, .. }) = self.values().real(tree, text, node) else { return Ok(None) };
        if !value.is_finite()
            && matches!(tree[node].kind, Kind::Binary(..))
            && !self.selection.dialect().floats_are_bits
        {
            return Err(
                Diagnostic::error("E0302", tree[node].span, "this float is not finite").label(format!("it is {value}"))
            );
        }
        let bits =
            self.selection.dialect().floats_are_bits.then(|| self.values().constant(tree, text, node)).transpose()?;
        self.symbols.has_floats = true;
        Ok(Some(Definition::Float { value: value.to_bits(), bits: bits.flatten().unwrap_or(value.to_bits() as i64) }))
    }

    /// For data that takes the bits of a float expression.
    pub(super) fn check_float_bits(&mut self, tree: &Tree, text: Text, node: NodeId, bits: i64) {
        let real = self.values().real(tree, text, node);
        if let Some(Real { value, .. }) = real.filter(|real| real.has_symbol && real.value.to_bits() != bits as u64) {
            let message = "as in llvm-mc, this computes with the float's bits and not with the float";
            let warning = Diagnostic::warning("W0336", FLOAT_PRECISION, tree[node].span, message);
            self.messages.report(warning.label(format!("`.double` would give {value:?}")));
        }
    }
}
