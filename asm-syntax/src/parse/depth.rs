//! Limits nesting depth, so that neither the parser nor code that walks its trees overflows the stack.

use crate::diag::{Diagnostic, Result};
use crate::lex::{Token, TokenKind};
use crate::limits;
use crate::tree::{Kind, List, Tree};

/// Checks the nesting depth before parsing.
#[cold]
pub fn check_nesting(tokens: &[Token]) -> Result<()> {
    // For each open bracket, the depth inside it before any prefix operator.
    let mut open = Vec::new();
    let mut depth = 0;
    for token in tokens {
        match token.kind {
            TokenKind::Prefix(_) => depth += 1,
            TokenKind::Open(_) | TokenKind::Apply(_) | TokenKind::OpenBar => {
                depth += 1;
                open.push(depth);
            }
            TokenKind::Close(_) | TokenKind::CloseBar => depth = open.pop().map_or(0, |inside| inside - 1),
            TokenKind::Binary(_) | TokenKind::Joint(_) | TokenKind::Comma | TokenKind::Gap => {
                depth = open.last().copied().unwrap_or(0);
            }
            _ => {}
        }
        if depth > limits::NESTING {
            return Err(Diagnostic::error("E0011", token.span, "this expression is nested too deeply")
                .label(format!("more than {} brackets and signs are open here", limits::NESTING)));
        }
    }
    Ok(())
}

/// Checks the tree's height after parsing, since a long chain of operators makes a deep tree without any nesting.
#[cold]
pub fn check_height(tree: &Tree, list: List) -> Result<()> {
    let mut pending: Vec<_> = tree.items(list).map(|item| (item, 1)).collect();
    while let Some((node, depth)) = pending.pop() {
        if depth > limits::TREE_DEPTH {
            let start = tree[node].span.start;
            return Err(Diagnostic::error("E0011", crate::Span::new(start, start + 1), "this expression is too long")
                .label(format!("a chain of more than {} operators starts here", limits::TREE_DEPTH))
                .note("give names to its parts with `=`"));
        }
        let (nodes, list) = match tree[node].kind {
            Kind::Unary(_, x) | Kind::Bars(x) | Kind::Suffix(x, _) | Kind::Specifier(x, _) => {
                ([Some(x), None], List::EMPTY)
            }
            Kind::Binary(_, left, right) | Kind::Joined(_, left, right) => ([Some(right), Some(left)], List::EMPTY),
            Kind::Group(_, list) => ([None, None], list),
            Kind::Apply(x, _, list) => ([Some(x), None], list),
            _ => continue,
        };
        pending.extend(nodes.into_iter().flatten().chain(tree.items(list)).map(|child| (child, depth + 1)));
    }
    Ok(())
}
