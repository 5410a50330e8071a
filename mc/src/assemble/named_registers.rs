//! Named registers: aliases, and declared registers that gpuas allocates.
//!
//! A source that declares registers is read twice. In the first pass each line is encoded twice, with different
//! placeholder registers (stand-ins); the operands that differ are the declared ones. The second pass uses the
//! allocated numbers.

use std::cell::{Cell as Shared, RefCell};
use std::hash::{BuildHasher, Hash, Hasher};

use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::Text;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Context, Symbols, quoted};
use crate::allocate::{Declaration, Pool};
use crate::backend::pipeline::{File, Guard};
use crate::flow::{Cell, Cells, Effects};
use crate::isa::{Atom, Chip, Reg, Value, leading_name};

/// An index at or above this means a declared register that has not been allocated yet.
pub const FIRST_DECLARED: u16 = 0x8000;
const MOST_DECLARED: Cell = (u16::MAX - FIRST_DECLARED) as Cell;
/// The greatest alignment, and the most registers that an operand takes without naming them all.
const QUAD: u16 = 4;

/// An operand that was written as a name.
#[derive(Clone, Copy)]
pub(super) struct Named {
    pub span: Span,
    /// The register that the name refers to, which may be unallocated.
    pub written: Reg,
    /// The register that was encoded.
    pub real: Reg,
    /// Where the name was defined or, for a name derived from another, where that name was defined.
    pub origin: Span,
}

impl Named {
    pub fn is_declared(&self) -> bool {
        self.written.index >= FIRST_DECLARED
    }
}

#[derive(Default)]
pub(super) struct NamedRegisters {
    pub declarations: Vec<Declaration>,
    /// The register number of each declared cell, after allocation.
    pub numbers: Option<Vec<u16>>,
    /// The origin of each name that was derived from another.
    pub origins: FxHashMap<Span, Span>,
    /// Whether two names have stood for one register, so that their values may clash.
    pub have_overlapped: bool,
    /// For each register, the first name that it was given.
    owners: FxHashMap<(u8, u16), Span>,
    /// Whether lines get their second set of stand-ins.
    pub is_second_probe: Shared<bool>,
    /// Non-zero if single registers get stand-ins in other banks, because the instruction accepts only some banks. Each
    /// value gives a different choice.
    pub shuffle: Shared<u8>,
    /// The named operands of the last line.
    pub line: RefCell<Vec<Named>>,
    /// A hash of the last line's words and registers, as written.
    pub line_digest: Shared<u64>,
}

/// The two sets of stand-ins so far for one class.
#[derive(Clone, Copy, Default)]
struct Window {
    /// The first declared index that it does not stand for.
    end: u16,
    declaration: usize,
    /// What is added to a declared index, in each set.
    shifts: [u16; 2],
}

impl NamedRegisters {
    pub fn is_probing(&self) -> bool {
        self.numbers.is_none() && !self.declarations.is_empty()
    }

    fn declaration_of(&self, reg: Reg) -> usize {
        self.declarations.partition_point(|declared| declared.cells.end <= Cell::from(reg.index - FIRST_DECLARED))
    }

    /// Chooses stand-ins that preserve each register's alignment and relative position within its range, and that avoid
    /// the `numbered` registers.
    fn choose_stand_ins(&self, line: &mut [Named], numbered: &[Reg], chip: &Chip) {
        let (mut windows, mut done): (FxHashMap<u8, Window>, u16) = (FxHashMap::default(), FIRST_DECLARED - 1);
        while let Some(reg) = line
            .iter()
            .map(|named| named.written)
            .filter(|reg| reg.index > done)
            .min_by_key(|reg| (reg.index, !reg.count))
        {
            done = reg.index;
            let declaration = self.declaration_of(reg);
            let declared = &self.declarations[declaration];
            let grain = if (declared.file.usable)(chip) > 4 * QUAD { QUAD } else { 1 };
            let is_shuffled = self.shuffle.get() != 0 && reg.count == 1;
            let phase = match is_shuffled {
                true => (FxBuildHasher.hash_one((self.shuffle.get(), reg.index)) >> 13) as u16 % grain,
                false => (reg.index - FIRST_DECLARED - declared.cells.start as u16) % grain,
            };
            let length = (phase + u16::from(reg.count)).next_multiple_of(grain);
            let window = windows.entry(reg.class).or_default();
            if reg.index >= window.end || declaration != window.declaration || is_shuffled {
                let is_free = |start: u16| {
                    let is_apart = |other: &Reg| {
                        other.index >= start + length
                            || other.index.saturating_add(grain.max(other.count.into())) <= start
                    };
                    numbered.iter().filter(|other| other.class == reg.class).all(is_apart)
                };
                let free_from = |start: u16| {
                    (start..FIRST_DECLARED).step_by(grain.into()).find(|&start| is_free(start)).unwrap_or(start)
                };
                let ends = window.shifts.map(|shift| window.end.wrapping_add(shift).min(FIRST_DECLARED / 2));
                let first = free_from(ends[0]);
                window.shifts =
                    [first, free_from(ends[1].max(first + grain))].map(|start| (start + phase).wrapping_sub(reg.index));
                (window.end, window.declaration) = (0, declaration);
            }
            window.end = window.end.max((reg.index - phase).saturating_add(length));
            let index = reg.index.wrapping_add(window.shifts[usize::from(self.is_second_probe.get())]);
            line.iter_mut().filter(|named| named.written.index == reg.index).for_each(|named| named.real.index = index);
        }
    }

    /// Derives an instruction's effects on declared cells by comparing its effects under the two sets of stand-ins.
    /// `line` has the first set.
    pub fn unprobed(&self, cells: &Cells, line: &[Named], mut effects: Effects, second: &Effects) -> Result<Effects> {
        let declared = |cell: Cell, count: usize| {
            let stand_ins = line.iter().filter(|named| named.is_declared());
            let named = stand_ins
                .filter(|named| cells.of(named.real).start <= cell)
                .max_by_key(|named| cells.of(named.real).start);
            let Some(named) = named else { return Ok(cell) };
            let index = Cell::from(named.written.index - FIRST_DECLARED) + cell - cells.of(named.real).start;
            let declared = &self.declarations[self.declaration_of(named.written)];
            if index + count as Cell > declared.cells.end {
                let message =
                    format!("this operand takes {count} registers, and passes the end of {}", quoted(&declared.name));
                let error = Diagnostic::error("E0371", named.span, message).label(format!("needs {count} in a row"));
                return Err(error.also(declared.span, format!("declared with {}", declared.cells.len())));
            }
            Ok(cells.count() + index)
        };
        for (touch, _) in
            effects.touches.iter_mut().zip(&second.touches).filter(|(own, other)| own.cells != other.cells)
        {
            let start = declared(touch.cells.start, touch.cells.len())?;
            touch.cells = start..start + touch.cells.len() as Cell;
        }
        for (slot, _) in effects.slots.iter_mut().zip(second.slots).filter(|(own, other)| **own != *other) {
            *slot = slot.map(|cell| declared(cell, 1)).transpose()?;
        }
        if let (Guard::When(cell, value), true) = (effects.guard, effects.guard != second.guard) {
            effects.guard = Guard::When(declared(cell, 1)?, value);
        }
        Ok(effects)
    }
}

impl Symbols {
    /// Notes the names among the registers of a line, and gives numbers to those that have none.
    pub(super) fn place_registers(&self, atoms: &mut [Atom], text: Text, chip: &Chip) {
        let (named, mut line) = (&self.named, self.named.line.borrow_mut());
        let (mut numbered, mut digest) = (Vec::new(), FxBuildHasher.build_hasher());
        line.clear();
        for atom in &*atoms {
            atom.word.hash(&mut digest);
            let Value::Reg(written) = atom.value else { continue };
            // With a register named `c`, `c[0][8]` is still a constant.
            if text.is_before_bracket(atom.span) {
                continue;
            }
            written.hash(&mut digest);
            let is_part = |(run, _): &(Reg, Span)| {
                run.class == written.class && written.index.wrapping_sub(run.index) < run.count.into()
            };
            if let Some((_, given)) = self.register(leading_name(text.at(atom.span))).filter(is_part) {
                let origin = named.origins.get(&given).copied().unwrap_or(given);
                line.push(Named { span: atom.span, written, real: written, origin });
            }
            numbered.extend((named.is_probing() && written.index < FIRST_DECLARED).then_some(written));
        }
        named.line_digest.set(digest.finish());
        match &named.numbers {
            _ if named.declarations.is_empty() => return,
            Some(numbers) => {
                for Named { real, .. } in line.iter_mut().filter(|named| named.is_declared()) {
                    real.index = numbers.get(usize::from(real.index - FIRST_DECLARED)).copied().unwrap_or(0);
                }
            }
            None => named.choose_stand_ins(&mut line, &numbered, chip),
        }
        let mut placed = line.iter().peekable();
        for atom in atoms.iter_mut().filter(|atom| matches!(atom.value, Value::Reg(_))) {
            placed
                .next_if(|named| named.span == atom.span)
                .into_iter()
                .for_each(|named| atom.value = Value::Reg(named.real));
        }
    }

    /// Records that the name at `span` refers to `reg`. If `source` is itself a name, the new name is derived from it.
    pub(super) fn note_name(&mut self, reg: Reg, span: Span, source: &str) {
        match self.register(source).map(|(_, given)| self.named.origins.get(&given).copied().unwrap_or(given)) {
            Some(origin) => _ = self.named.origins.insert(span, origin),
            None => {
                for index in reg.index..reg.index.saturating_add(reg.count.into()) {
                    self.named.have_overlapped |= *self.named.owners.entry((reg.class, index)).or_insert(span) != span;
                }
            }
        }
    }
}

impl Context {
    /// Declares a register or a run with no number, until the end of the open kernel.
    pub fn declare_registers(
        &mut self,
        name: &str,
        span: Span,
        file: &'static File,
        count: u8,
        pool: Option<Pool>,
    ) -> Result<()> {
        let start = self.symbols.named.declarations.last().map_or(0, |last| last.cells.end);
        let cells = start..start + Cell::from(count);
        if cells.end > MOST_DECLARED {
            let error = Diagnostic::error("E0324", span, "too many registers are declared");
            self.messages.abandon(error.label(format!("the limit is {MOST_DECLARED}")));
            return Ok(());
        }
        if (self.selection.machine.isa.hooks.reserves_file)(name) {
            return Err(Diagnostic::error("E0341", span, format!("`{name}` is already a file of registers"))
                .label("choose another name"));
        }
        self.name_register(name, Reg::new(file.class, FIRST_DECLARED + start as u16, count), span, "")?;
        let scope = if self.kernel.is_some() { self.kernels.len() + 1 } else { 0 };
        self.symbols.named.declarations.push(Declaration { name: name.into(), span, file, cells, scope, pool });
        Ok(())
    }
}
