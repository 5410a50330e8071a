//! Evaluates stored expressions: while the source is read, in each trial layout, and after the final layout.

use std::cell::Cell;

use arrayvec::ArrayVec;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{BinaryOp, UnaryOp};

use super::expr::{Expr, Op, Step};
use super::symbol::{Definition, SymbolRef};
use super::{Sections, Symbols, arithmetic, reported};
use crate::Options;
use crate::backend::Selection;

/// A use of a symbol that stands for an address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub symbol: SymbolRef,
    pub span: Span,
}

/// `plus - minus + number`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Value {
    pub number: i64,
    pub plus: Option<Term>,
    pub minus: Option<Term>,
    pub specifier: Option<u8>,
    pub from_labels: bool,
}

impl Value {
    pub fn of(number: i64) -> Self {
        Self { number, ..Self::default() }
    }

    /// The symbol, if the value is just a symbol plus a number.
    pub fn bare(&self) -> Option<Term> {
        self.plus.filter(|_| self.minus.is_none() && self.specifier.is_none())
    }

    pub fn as_number(&self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.number)
    }
}

/// Why an expression has no value. The message is built only on demand, by [`Values::explain`].
#[derive(Debug)]
pub(super) enum Fault {
    Undefined(Term),
    /// A number is needed and this is an address, or a distance that layout has yet to decide.
    Address(Term),
    Error(Diagnostic),
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

#[derive(Clone, Copy, Debug)]
enum Memo {
    Busy,
    Known(Value),
    Undefined(Term),
    Address(Term),
    Failed,
}

/// Remembers its value for one round, so that chains of definitions take linear time.
pub(super) struct Variable {
    pub expr: Expr,
    memo: Cell<Option<(u32, Memo)>>,
}

impl Variable {
    pub fn new(expr: Expr) -> Self {
        Self { expr, memo: Cell::new(None) }
    }
}

/// An expression that is partly evaluated.
struct Frame {
    rest: Expr,
    variable: Option<u32>,
}

/// Evaluates expressions without changing any state.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) sections: &'a Sections,
    pub(super) selection: &'a Selection,
    pub(super) options: &'a Options,
    /// As in [`Sections::round`].
    pub(super) round: u32,
    pub(super) takes_warnings: bool,
}

impl Values<'_> {
    pub(super) fn is_reading(&self) -> bool {
        self.round == 0
    }

    /// The value of an expression as a plain number: as far as it is known now, or in full after layout.
    pub fn value(&self, expr: Expr) -> Result<i64> {
        self.evaluate_number(expr).map_err(|fault| self.explain(fault))
    }

    pub(super) fn evaluate_number(&self, expr: Expr) -> Result<i64, Fault> {
        self.number_of(self.evaluate(expr)?)
    }

    pub(super) fn evaluate(&self, expr: Expr) -> Result<Value, Fault> {
        if let [Step { op: Op::Symbol(symbol), span }] = self.symbols.steps[expr.start as usize..expr.end as usize]
            && self.symbols.position_of(symbol).is_some()
        {
            return Ok(Value { plus: Some(Term { symbol, span }), from_labels: true, ..Value::default() });
        }
        self.run(Frame { rest: expr, variable: None })
    }

    pub(super) fn evaluate_variable(&self, variable: u32) -> Result<Value, Fault> {
        self.recall(variable, None).unwrap_or_else(|| self.run(self.enter(variable)))
    }

    fn remember(&self, variable: u32, memo: Memo) {
        self.symbols.variables[variable as usize].memo.set(Some((self.round, memo)));
    }

    fn enter(&self, variable: u32) -> Frame {
        self.remember(variable, Memo::Busy);
        Frame { rest: self.symbols.variables[variable as usize].expr, variable: Some(variable) }
    }

    fn recall(&self, variable: u32, used: Option<Term>) -> Option<Result<Value, Fault>> {
        let (_, memo) =
            self.symbols.variables[variable as usize].memo.get().filter(|&(round, _)| round == self.round)?;
        Some(match memo {
            Memo::Known(value) => Ok(value),
            Memo::Undefined(term) if self.symbols.is_defined(term.symbol) => return None,
            Memo::Undefined(term) => Err(Fault::Undefined(term)),
            Memo::Address(term) => Err(Fault::Address(term)),
            Memo::Failed => Err(reported().into()),
            Memo::Busy => {
                let Term { symbol, span } = used?;
                let name = self.symbols.name(symbol);
                let error = Diagnostic::error("E0307", span, format!("`{name}` is defined in terms of itself"))
                    .label("this needs the value that is being worked out")
                    .also(self.symbols[symbol].span, format!("`{name}` is defined here"));
                Err(error.into())
            }
        })
    }

    /// Keeps its own stack, since a chain of definitions may be as long as the source.
    fn run(&self, first: Frame) -> Result<Value, Fault> {
        let mut frames = vec![first];
        let result = self.run_frames(&mut frames);
        let memo = match &result {
            Ok(_) => return result,
            Err(Fault::Undefined(term)) => Memo::Undefined(*term),
            Err(Fault::Address(term)) => Memo::Address(*term),
            Err(Fault::Error(_)) => Memo::Failed,
        };
        frames.iter().filter_map(|frame| frame.variable).for_each(|variable| self.remember(variable, memo));
        result
    }

    fn run_frames(&self, frames: &mut Vec<Frame>) -> Result<Value, Fault> {
        let mut stack: Vec<Value> = Vec::new();
        while let Some(frame) = frames.last_mut() {
            if frame.rest.start == frame.rest.end {
                if let (Some(variable), Some(&value)) = (frame.variable, stack.last()) {
                    self.remember(variable, Memo::Known(value));
                }
                frames.pop();
                continue;
            }
            let index = frame.rest.start as usize;
            frame.rest.start += 1;
            let Step { op, span } = self.symbols.steps[index];
            let value = match op {
                Op::Symbol(symbol) => match self.symbols[symbol].definition {
                    Definition::Variable(variable) => match self.recall(variable, Some(Term { symbol, span })) {
                        Some(value) => value?,
                        None => {
                            frames.push(self.enter(variable));
                            continue;
                        }
                    },
                    definition => self.leaf(definition, Term { symbol, span })?,
                },
                _ => self.apply(index, &mut stack)?,
            };
            stack.push(value);
        }
        Ok(stack.pop().unwrap_or_default())
    }

    fn leaf(&self, definition: Definition, term: Term) -> Result<Value, Fault> {
        match definition {
            Definition::Constant(number) => Ok(Value::of(number)),
            Definition::Float { bits, .. } => Ok(Value::of(self.float_as_integer(term.symbol, bits, term.span)?)),
            Definition::Broken => Err(reported().into()),
            Definition::Undefined if self.is_reading() => Err(Fault::Undefined(term)),
            _ => Ok(Value { plus: Some(term), from_labels: true, ..Value::default() }),
        }
    }

    /// Takes the operands of a step from the stack.
    fn apply(&self, index: usize, stack: &mut Vec<Value>) -> Result<Value, Fault> {
        let Step { op, span } = self.symbols.steps[index];
        let mut pop = || stack.pop().unwrap_or_default();
        Ok(match op {
            Op::Number(number) => Value::of(number),
            Op::Symbol(_) | Op::Unary(UnaryOp::Plus) => pop(),
            Op::Unary(UnaryOp::Minus) => self.negate(pop())?,
            Op::Unary(op) => {
                let operand = pop();
                Value { from_labels: operand.from_labels, ..Value::of(arithmetic::unary(op, self.number_of(operand)?)) }
            }
            Op::FromPc => match (pop(), pop()) {
                (offset, pc) if offset.as_number().is_some() => self.add(pc, offset)?,
                (label, _) => label,
            },
            Op::Binary(op) => match (op, pop(), pop()) {
                (BinaryOp::Add, right, left) => self.add(left, right)?,
                (BinaryOp::Subtract, right, left) => self.add(left, self.negate(right)?)?,
                (_, right, left) => {
                    let (a, b) = (self.number_of(left)?, self.number_of(right)?);
                    let number =
                        arithmetic::binary(self.selection.dialect(), op, a, b, self.symbols.steps[index - 1].span)?;
                    Value { from_labels: left.from_labels || right.from_labels, ..Value::of(number) }
                }
            },
            Op::Specifier(specifier) => {
                let (value, meaning) = (pop(), &self.selection.target.specifiers[usize::from(specifier)]);
                match (value.as_number(), meaning.apply) {
                    (Some(number), Some(apply)) => Value { number: apply(number), ..value },
                    (None, _) if value.specifier.is_none() => Value { specifier: Some(specifier), ..value },
                    _ => {
                        let error = Diagnostic::error("E0308", span, format!("`{}` needs an address", meaning.name));
                        return Err(error.label("expected a label or an external symbol").into());
                    }
                }
            }
            Op::Call(function, count) => {
                let arguments = stack.split_off(stack.len().saturating_sub(count as usize));
                let numbers = arguments.iter().map(|&value| self.number_of(value)).collect::<Result<Vec<_>, _>>()?;
                let from_labels = arguments.iter().any(|value| value.from_labels);
                Value { from_labels, ..Value::of(self.call(function, &numbers, span)?) }
            }
        })
    }

    fn negate(&self, value: Value) -> Result<Value, Fault> {
        if value.specifier.is_some() {
            return Ok(Value { from_labels: true, ..Value::of(self.number_of(value)?.wrapping_neg()) });
        }
        Ok(Value { number: value.number.wrapping_neg(), plus: value.minus, minus: value.plus, ..value })
    }

    fn add(&self, left: Value, right: Value) -> Result<Value, Fault> {
        let from_labels = left.from_labels || right.from_labels;
        let specifier = left.specifier.or(right.specifier);
        let mut number = left.number.wrapping_add(right.number);
        let mut plus: ArrayVec<Term, 2> = left.plus.into_iter().chain(right.plus).collect();
        let mut minus: ArrayVec<Term, 2> = left.minus.into_iter().chain(right.minus).collect();
        if specifier.is_none() {
            plus.retain(|to| {
                let mut distances = minus.iter().map(|from| self.distance(from.symbol, to.symbol)).enumerate();
                let Some((index, Some(distance))) = distances.find(|(_, distance)| distance.is_some()) else {
                    return true;
                };
                minus.remove(index);
                number = number.wrapping_add(distance);
                false
            });
        }
        if plus.len() > 1 || minus.len() > 1 {
            let number = self.number_of(left)?.wrapping_add(self.number_of(right)?);
            return Ok(Value { from_labels, ..Value::of(number) });
        }
        Ok(Value { number, plus: plus.pop(), minus: minus.pop(), specifier, from_labels })
    }

    fn distance(&self, from: SymbolRef, to: SymbolRef) -> Option<i64> {
        self.sections.distance(self.symbols.position_of(from)?, self.symbols.position_of(to)?, self.is_reading())
    }

    /// The section and offset of a label.
    pub fn place_of(&self, symbol: SymbolRef) -> Option<(gpuas_objfmt::SectionId, u64)> {
        self.symbols.position_of(symbol).map(|label| self.sections.locate(label))
    }

    /// The symbol of an expression of the form `symbol + number`, as far as it is known now.
    pub fn symbol_in(&self, expr: Expr) -> Option<SymbolRef> {
        self.evaluate(expr).ok()?.plus.map(|term| term.symbol)
    }

    /// A label's address, if its section has one.
    pub(super) fn address(&self, term: Term) -> Result<i64, Fault> {
        if !self.symbols.is_defined(term.symbol) {
            return Err(Fault::Undefined(term));
        }
        let address = self.symbols.position_of(term.symbol).and_then(|position| {
            let offset = self.sections.known_offset(position, self.is_reading())?;
            Some(self.sections[self.sections.section_of(position)].address?.wrapping_add(offset) as i64)
        });
        address.ok_or(Fault::Address(term))
    }

    pub(super) fn number_of(&self, value: Value) -> Result<i64, Fault> {
        if let Some(undefined) =
            value.plus.into_iter().chain(value.minus).find(|term| !self.symbols.is_defined(term.symbol))
        {
            return Err(Fault::Undefined(undefined));
        }
        let address = |term: Option<Term>| term.map_or(Ok(0), |term| self.address(term));
        let number = value.number.wrapping_add(address(value.plus)?).wrapping_sub(address(value.minus)?);
        match (value.specifier, value.plus.or(value.minus)) {
            (Some(specifier), Some(term)) => {
                let apply = self.selection.target.specifiers[usize::from(specifier)].apply;
                apply.map(|apply| apply(number)).ok_or(Fault::Address(term))
            }
            _ => Ok(number),
        }
    }
}
