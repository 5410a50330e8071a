//! Expressions, stored as postfix steps, and constant evaluation of syntax trees.

use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{BinaryOp, Bracket, Kind, List, NodeId, Text, Tree, UnaryOp};

use super::eval::{Fault, Variable};
use super::explain::alias_note;
use super::symbol::{Definition, SymbolRef};
use super::{Symbols, Values, arithmetic, list_of, reported, suggest_among};
pub use crate::isa::Expr;
use crate::isa::float::{self, Format};
use crate::isa::{Atom, Reg, Scope};

#[derive(Clone, Copy, Debug)]
pub(super) enum Op {
    Number(i64),
    Symbol(SymbolRef),
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// applegpu's `pc+x`, which is `x` itself if that is a label.
    FromPc,
    /// One of the target's specifiers.
    Specifier(u8),
    /// One of the target's functions, and the number of its arguments.
    Call(u8, u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub op: Op,
    /// The span of the subexpression that this step completes.
    pub span: Span,
}

/// A node, seen as a part of an expression.
pub(super) enum Shape<'a> {
    Number(i64),
    Name(&'a str),
    Here,
    Numbered(u32, bool),
    Inner(NodeId),
    Unary(UnaryOp, NodeId),
    Binary(BinaryOp, NodeId, NodeId),
    Specified(NodeId, u8),
    Call(u8, List),
}

/// The name of a symbol, without its `#` or quotes.
pub(super) fn name_of<'a>(tree: &Tree, text: Text<'a>, node: NodeId) -> Option<&'a str> {
    let written = text.at(tree[node].span);
    match tree[node].kind {
        Kind::Word => Some(written),
        Kind::Symbol(name) => Some(text.at(name)),
        Kind::Str => written.get(1..written.len().saturating_sub(1)).filter(|name| !name.is_empty()),
        Kind::Suffix(base, _) if matches!(tree[base].kind, Kind::Word | Kind::Suffix(..)) => Some(written),
        _ => None,
    }
}

impl Scope for Values<'_> {
    #[inline]
    fn has_registers(&self) -> bool {
        self.symbols.has_registers()
    }

    #[inline]
    fn float(&self, tree: &Tree, text: Text, node: NodeId) -> Option<f64> {
        let real = self.symbols.has_floats.then(|| self.real(tree, text, node))??;
        real.has_symbol.then_some(real.value)
    }

    fn place_registers(&self, atoms: &mut [Atom], text: Text) {
        self.symbols.place_registers(atoms, text, self.selection.machine.chip);
    }

    fn wants(&self, group: gpuas_syntax::diag::Group) -> bool {
        self.takes_warnings && self.options.warnings.enabled(group)
    }

    fn constant(&self, tree: &Tree, text: Text, node: NodeId) -> Result<Option<i64>> {
        if let Kind::Int(value) = tree[node].kind {
            return Ok(Some(value as i64));
        }
        Ok(match self.shape(tree, text, node)? {
            Shape::Number(value) => Some(value),
            Shape::Name(name) => {
                self.symbols.find(name).map_or(Ok(None), |symbol| self.constant_symbol(symbol, tree[node].span))?
            }
            Shape::Here | Shape::Numbered(..) => None,
            Shape::Inner(inner) => self.constant(tree, text, inner)?,
            Shape::Unary(op, operand) => self.constant(tree, text, operand)?.map(|value| arithmetic::unary(op, value)),
            Shape::Binary(op, left, right) => {
                let values = self.constant(tree, text, left)?.zip(self.constant(tree, text, right)?);
                let apply = |(a, b)| arithmetic::binary(self.selection.dialect(), op, a, b, tree[right].span);
                values.map(apply).transpose()?
            }
            Shape::Specified(inner, specifier) => {
                let apply = self.selection.target.specifiers[usize::from(specifier)].apply;
                self.constant(tree, text, inner)?.zip(apply).map(|(value, apply)| apply(value))
            }
            Shape::Call(function, arguments) => {
                let values = tree.items(arguments).map(|argument| self.constant(tree, text, argument));
                let values: Option<Vec<i64>> = values.collect::<Result<_>>()?;
                values.map(|values| self.call(function, &values, tree[node].span)).transpose()?
            }
        })
    }

    fn unknown(&self, tree: &Tree, text: Text, node: NodeId) -> Diagnostic {
        let span = tree[node].span;
        let is_unknown = |&node: &NodeId| !matches!(self.constant(tree, text, node), Ok(Some(_)));
        let culprit = match self.shape(tree, text, node) {
            Ok(Shape::Name(name)) if self.symbols.find(name).is_none_or(|symbol| !self.symbols.is_defined(symbol)) => {
                let mut error = self.undefined(name, span, false);
                error.code = "E0108";
                return error;
            }
            Ok(Shape::Inner(inner) | Shape::Unary(_, inner) | Shape::Specified(inner, _)) => Some(inner),
            Ok(Shape::Binary(_, left, right)) => [left, right].into_iter().find(is_unknown),
            Ok(Shape::Call(_, arguments)) => tree.items(arguments).find(is_unknown),
            _ => None,
        };
        culprit.map(|culprit| self.unknown(tree, text, culprit)).unwrap_or_else(|| {
            Diagnostic::error(
                "E0108",
                span,
                format!("{} depends on a label or a later symbol", super::quoted(text.at(span))),
            )
            .label("expected a number that is known when the line is read")
        })
    }

    #[inline]
    fn register(&self, name: &str) -> Option<Reg> {
        self.symbols.register(name).map(|(register, _)| register)
    }
}

impl Values<'_> {
    pub(super) fn shape<'a>(&self, tree: &Tree, text: Text<'a>, node: NodeId) -> Result<Shape<'a>> {
        let span = tree[node].span;
        let written = text.at(span);
        let refuse = |found: &str| {
            Diagnostic::error("E0304", span, format!("expected an integer expression, found {found}"))
                .label("expected a number or a symbol")
        };
        Ok(match tree[node].kind {
            Kind::Int(value) => Shape::Number(value as i64),
            Kind::BigInt => {
                let error = Diagnostic::error("E0301", span, "this number does not fit 64 bits");
                return Err(error.label(format!("expected at most {}", u64::MAX)));
            }
            Kind::Float => match float::parse(written, false, Format::F64) {
                Some(rounded) if self.selection.dialect().floats_are_bits => Shape::Number(rounded.bits as i64),
                _ => return Err(refuse(&format!("the float `{written}`"))),
            },
            Kind::Word if written == "." || self.selection.dialect().program_counter == Some(written) => Shape::Here,
            Kind::LocalLabel { number, forward } => Shape::Numbered(number, forward),
            Kind::Unary(op, operand) => Shape::Unary(op, operand),
            Kind::Binary(op, left, right) => Shape::Binary(op, left, right),
            Kind::Group(Bracket::Round | Bracket::Square, list) => match (list.only(), list.first()) {
                (Some(inner), _) => Shape::Inner(inner),
                (None, Some(_)) => return Err(refuse("a list")),
                (None, None) => return Err(refuse("empty brackets")),
            },
            Kind::Specifier(inner, name) => Shape::Specified(inner, self.find_specifier(text.at(name), name)?),
            Kind::Apply(name, Bracket::Round, arguments) if tree[name].kind == Kind::Word => {
                let name = tree[name].span;
                Shape::Call(self.find_function(text.at(name), name, tree.items(arguments).count())?, arguments)
            }
            Kind::Apply(file, Bracket::Square, _) if self.names_registers(text.at(tree[file].span)) => {
                return Err(refuse(&super::quoted(written)).note(alias_note("NAME", written)));
            }
            _ => Shape::Name(name_of(tree, text, node).ok_or_else(|| refuse(&super::quoted(written)))?),
        })
    }

    fn names_registers(&self, word: &str) -> bool {
        let machine = self.selection.machine;
        machine.register_file(word).is_some() || self.symbols.register(word).is_some()
    }

    pub(super) fn find_specifier(&self, name: &str, span: Span) -> Result<u8> {
        let names = self.selection.target.specifiers.iter().map(|specifier| specifier.name);
        names.clone().position(|known| known.eq_ignore_ascii_case(name)).map(|index| index as u8).ok_or_else(|| {
            Diagnostic::error("E0308", span, format!("unknown relocation specifier `{name}`"))
                .did_you_mean(suggest_among(name, names.clone()))
                .note(format!("{} has {}", self.selection.target.name, list_of(names, "and")))
        })
    }

    fn find_function(&self, name: &str, span: Span, given: usize) -> Result<u8> {
        let functions = self.selection.target.functions;
        let Some(index) = functions.iter().position(|function| function.name == name) else {
            let names = functions.iter().map(|function| function.name);
            return Err(Diagnostic::error("E0308", span, format!("unknown function `{name}`"))
                .did_you_mean(suggest_among(name, names.clone()))
                .note(format!("{} has {}", self.selection.target.name, list_of(names, "and"))));
        };
        let wanted = match functions[index].arguments {
            Some(count) if usize::from(count) != given => count.to_string(),
            None if given == 0 => "1 or more".into(),
            _ => return Ok(index as u8),
        };
        let message = format!("wrong number of arguments for `{name}`");
        Err(Diagnostic::error("E0308", span, message).label(format!("expected {wanted}, found {given}")))
    }

    pub(super) fn call(&self, function: u8, arguments: &[i64], span: Span) -> Result<i64> {
        let function = &self.selection.target.functions[usize::from(function)];
        (function.call)(self.selection.machine.chip, arguments)
            .map_err(|message| Diagnostic::error("E0308", span, message))
    }

    /// A symbol's value, if it is known and does not depend on labels. Label values never choose an encoding.
    fn constant_symbol(&self, symbol: SymbolRef, span: Span) -> Result<Option<i64>> {
        match self.symbols[symbol].definition {
            Definition::Constant(value) => Ok(Some(value)),
            Definition::Float { bits, .. } => self.float_as_integer(symbol, bits, span).map(Some),
            Definition::Counter(class) => Ok(Some(self.symbols.register_counts[usize::from(class)].into())),
            Definition::Variable(variable) => match self.evaluate_variable(variable) {
                Ok(value) => Ok(value.as_number().filter(|_| !value.from_labels)),
                Err(Fault::Error(error)) => Err(error),
                Err(_) => Ok(None),
            },
            Definition::Broken => Err(reported()),
            _ => Ok(None),
        }
    }
    pub(super) fn is_register(&self, word: &str) -> bool {
        let machine = self.selection.machine;
        machine.register(word.as_bytes()).is_some()
    }
}

impl Symbols {
    pub(super) fn variable(&mut self, expr: Expr) -> Definition {
        self.variables.push(Variable::new(expr));
        Definition::Variable(self.variables.len() as u32 - 1)
    }
    pub(super) fn symbol_op(&mut self, symbol: SymbolRef) -> Op {
        match self[symbol].definition {
            Definition::Constant(value) => Op::Number(value),
            Definition::Counter(class) => Op::Number(self.register_counts[usize::from(class)].into()),
            _ => {
                self[symbol].referenced = true;
                Op::Symbol(symbol)
            }
        }
    }

    pub(super) fn since(&self, start: u32) -> Expr {
        Expr { start, end: self.steps.len() as u32 }
    }

    /// `op` applied to copies of `operands`.
    pub(super) fn combine(&mut self, operands: &[Expr], op: Op, span: Span) -> Expr {
        let start = self.steps.len() as u32;
        for operand in operands {
            self.steps.extend_from_within(operand.start as usize..operand.end as usize);
        }
        self.steps.push(Step { op, span });
        self.since(start)
    }

    pub fn span_of(&self, expr: Expr) -> Span {
        self.steps[expr.end as usize - 1].span
    }

    pub fn number(&mut self, value: i64, span: Span) -> Expr {
        self.combine(&[], Op::Number(value), span)
    }

    pub fn symbol_expr(&mut self, symbol: SymbolRef, span: Span) -> Expr {
        let op = self.symbol_op(symbol);
        self.combine(&[], op, span)
    }

    /// Errors in the result are shown at `left`.
    pub fn binary(&mut self, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        self.combine(&[left, right], Op::Binary(op), self.span_of(left))
    }
}
