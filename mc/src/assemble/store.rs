//! Stores the expressions whose values must wait for layout.

use gpuas_syntax::Span;
use gpuas_syntax::diag::Result;
use gpuas_syntax::tree::{BinaryOp, NodeId, Text, Tree};

use super::Context;
use super::eval::Fault;
use super::expr::{Expr, Op, Shape, Step};
use super::symbol::{Definition, SymbolRef};
use crate::isa::Scope;

impl Context {
    /// Stores the expression of a node. Its symbols keep the meanings that they have now.
    pub(super) fn store(&mut self, tree: &Tree, text: Text, node: NodeId) -> Result<Expr> {
        let start = self.symbols.steps.len() as u32;
        self.symbols.waiting_values += 1;
        self.push_node(tree, text, node)?;
        Ok(self.symbols.since(start))
    }

    fn push_node(&mut self, tree: &Tree, text: Text, node: NodeId) -> Result<()> {
        let span = tree[node].span;
        let op = match self.values().shape(tree, text, node)? {
            Shape::Number(value) => Op::Number(value),
            Shape::Name(name) => {
                let symbol = self.symbols.mention(name, span);
                self.symbols.symbol_op(symbol)
            }
            Shape::Here => {
                let dot = self.label_here(span);
                self.dots.push(dot);
                Op::Symbol(dot)
            }
            Shape::Numbered(number, forward) => Op::Symbol(self.symbols.numbered(number, forward, span)),
            Shape::Inner(inner) => return self.push_node(tree, text, inner),
            Shape::Unary(op, operand) => {
                self.push_node(tree, text, operand)?;
                Op::Unary(op)
            }
            Shape::Binary(op, left, right) => {
                self.push_node(tree, text, left)?;
                self.push_node(tree, text, right)?;
                let from_pc = self.selection.dialect().program_counter == Some(text.at(tree[left].span));
                if from_pc && op == BinaryOp::Add { Op::FromPc } else { Op::Binary(op) }
            }
            Shape::Specified(inner, specifier) => {
                self.push_node(tree, text, inner)?;
                Op::Specifier(specifier)
            }
            Shape::Call(function, arguments) => {
                tree.items(arguments).try_for_each(|argument| self.push_node(tree, text, argument))?;
                Op::Call(function, tree.items(arguments).count() as u32)
            }
        };
        self.symbols.steps.push(Step { op, span });
        Ok(())
    }

    /// A nameless label at the current position.
    pub fn label_here(&mut self, span: Span) -> SymbolRef {
        let (symbol, position) = (self.symbols.unnamed(span), self.sections.here());
        self.symbols[symbol].definition = Definition::Label(position);
        symbol
    }

    pub fn here_expr(&mut self, span: Span) -> Expr {
        let symbol = self.label_here(span);
        self.symbols.symbol_expr(symbol, span)
    }

    pub fn specified(&mut self, expr: Expr, specifier: &str) -> Result<Expr> {
        let span = self.symbols.span_of(expr);
        Ok(self.symbols.combine(&[expr], Op::Specifier(self.values().find_specifier(specifier, span)?), span))
    }

    /// The value of a node that must be known now. It may use the distance between earlier labels.
    pub(super) fn known(&mut self, tree: &Tree, text: Text, node: NodeId) -> Result<i64> {
        if let Some(value) = self.values().constant(tree, text, node)? {
            return Ok(value);
        }
        let expr = self.store(tree, text, node)?;
        let value = match self.values().evaluate_number(expr) {
            Err(Fault::Address(_)) if let Some(value) = self.assume(expr) => return Ok(value),
            value => value.map_err(|fault| self.values().explain(fault)),
        };
        self.symbols.steps.truncate(expr.start as usize);
        self.symbols.waiting_values -= 1;
        value
    }

    /// What a symbol that is set to `node` stands for.
    pub(super) fn definition(&mut self, tree: &Tree, text: Text, node: NodeId) -> Result<Definition> {
        if let Some(float) = self.float_definition(tree, text, node)? {
            return Ok(float);
        }
        Ok(match self.values().constant(tree, text, node)? {
            Some(value) => Definition::Constant(value),
            None => {
                let expr = self.store(tree, text, node)?;
                self.symbols.variable(expr)
            }
        })
    }
}
