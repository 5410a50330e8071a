//! Resolves a syntax tree node to a register or a register range.

use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Bracket, Joint, Kind, List, NodeId};

use super::lower::Lowering;
use super::{Reg, Scope};

impl<S: Scope> Lowering<'_, S> {
    pub(super) fn named_register(&self, node: NodeId) -> Option<Reg> {
        match self.tree[node].kind {
            Kind::Word => {
                let text = self.text.at(self.tree[node].span);
                self.machine.register(text.as_bytes()).or_else(|| self.scope.register(text))
            }
            Kind::Symbol(name) => self.scope.register(self.text.at(name)),
            _ => None,
        }
    }

    /// For a word such as `v1.h`: the register, and where its name ends.
    pub(super) fn part_of_register(&self, span: Span) -> Option<(Reg, u32)> {
        let parts = (self.machine.isa.hooks.register_parts)(self.machine.chip);
        let name = parts.iter().find_map(|part| self.text.at(span).strip_suffix(part))?;
        let reg = self.machine.register(name.as_bytes()).or_else(|| self.scope.register(name))?;
        Some((reg, span.start + name.len() as u32))
    }

    /// `name`, `file[first:last]`, `name[index]` or `[first, second]`.
    pub fn register(&self, node: NodeId) -> Result<Option<Reg>> {
        match self.tree[node].kind {
            Kind::Apply(callee, Bracket::Square, items) => self.indexed_register(callee, items, self.tree[node].span),
            Kind::Group(Bracket::Square, items) if self.machine.isa.hooks.register_lists => {
                let mut run: Option<Reg> = None;
                for item in self.tree.items(items) {
                    let Some(reg) = self.register(item)? else { return Ok(None) };
                    let first = run.unwrap_or(Reg { count: 0, ..reg });
                    let next = first.index.saturating_add(u16::from(first.count) * self.step(first));
                    if reg != Reg::new(first.class, next, 1) || first.count == u8::MAX {
                        let expected = self.machine.register_name(Reg::new(first.class, next, 1));
                        let error = Diagnostic::error(
                            "E0107",
                            self.tree[item].span,
                            "a list holds single registers that follow each other",
                        );
                        return Err(error.label(format!("expected `{expected}`")));
                    }
                    run = Some(Reg { count: first.count + 1, ..first });
                }
                Ok(run)
            }
            _ => Ok(self.named_register(node)),
        }
    }

    #[inline(always)]
    pub(super) fn indexed_register(&self, callee: NodeId, items: List, span: Span) -> Result<Option<Reg>> {
        let isa = self.machine.isa;
        let name = match self.tree[callee].kind {
            Kind::Symbol(name) => self.text.at(name),
            _ => self.text.at(self.tree[callee].span),
        };
        let run = || self.scope.register(name).filter(|run| run.count > 1 || isa.word(name) == 0);
        let file = self.machine.register_file(name).filter(|_| (isa.hooks.reserves_file)(name) || run().is_none());
        let (Some(base), Some(index)) = (file.or_else(run), items.only()) else { return Ok(None) };
        let (first, last) = match self.tree[index].kind {
            Kind::Joined(Joint::Colon, first, last) => (self.index(first)?, self.index(last)?),
            _ => self.index(index).map(|only| (only, only))?,
        };
        if last < first || last - first >= u8::MAX.into() {
            return Err(Diagnostic::error("E0107", span, "this is not a run of registers")
                .label(format!("it goes from {first} to {last}")));
        }
        if file.is_none() && last >= base.count.into() {
            return Err(Diagnostic::error("E0107", span, format!("`{name}` has no register {last}"))
                .label(format!("the index must be 0 to {}", base.count - 1)));
        }
        Ok(Some(Reg::new(
            base.class,
            base.index.saturating_add(first.saturating_mul(self.step(base))),
            (last - first + 1) as u8,
        )))
    }

    fn step(&self, reg: Reg) -> u16 {
        self.machine.chip.class(reg.class).step.into()
    }

    #[inline(always)]
    fn index(&self, node: NodeId) -> Result<u16> {
        match self.tree[node].kind {
            Kind::Int(value) if let Ok(index) = value.try_into() => Ok(index),
            _ => self.computed_index(node),
        }
    }

    #[inline(never)]
    fn computed_index(&self, node: NodeId) -> Result<u16> {
        let span = self.tree[node].span;
        let value = self
            .scope
            .constant(self.tree, self.text, node)?
            .ok_or_else(|| self.scope.unknown(self.tree, self.text, node))?;
        u16::try_from(value).map_err(|_| {
            Diagnostic::error("E0103", span, format!("there is no register {value}")).label("not a register number")
        })
    }
}
