//! What an instruction does to registers, with the registers of all classes in one numbering.

use std::ops::Range;

use super::RegisterCounts;
use crate::backend::Selection;
use crate::backend::pipeline::{Behaviour, File, Guard, REUSE_SLOTS};
use crate::isa::tables::MAX_CLASSES;
use crate::isa::{Inst, Machine, Reg};

/// One register of any class. Cells from [`Cells::count`] on are virtual registers, which have no number yet.
pub type Cell = u32;

/// The numbering for one chip.
#[derive(Clone, Copy)]
pub struct Cells {
    pub selection: Selection,
    starts: [Cell; MAX_CLASSES + 1],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    pub cells: Range<Cell>,
    pub reads: bool,
    pub writes: bool,
    /// Whether it leaves a half as it was.
    pub is_partial: bool,
    /// As in [`File::is_masked`].
    pub is_masked: bool,
}

#[derive(Clone, Debug)]
pub struct Effects {
    pub touches: Vec<Touch>,
    pub guard: Guard<Cell>,
    pub slots: [Option<Cell>; REUSE_SLOTS],
    /// As [`Behaviour::apart`], but as indexes into `touches`.
    pub apart: Vec<([usize; 2], u8)>,
    pub behaviour: Behaviour,
}

impl Effects {
    pub fn reads(&self) -> impl Iterator<Item = Cell> + '_ {
        self.touches.iter().filter(|touch| touch.reads).flat_map(|touch| touch.cells.clone())
    }

    /// Whether the value of a cell goes into its result, and is not merely kept in part.
    pub fn needs(&self, cell: Cell) -> bool {
        self.touches
            .iter()
            .any(|touch| touch.reads && touch.cells.contains(&cell) && !(touch.writes && self.behaviour.merges))
    }

    pub fn writes(&self) -> impl Iterator<Item = Cell> + '_ {
        self.touches.iter().filter(|touch| touch.writes).flat_map(|touch| touch.cells.clone())
    }
}

impl Cells {
    /// Kinds of entry on the hardware's stack.
    const STACK_KINDS: Cell = 8;

    pub fn new(selection: &Selection) -> Self {
        let mut starts = [0; MAX_CLASSES + 1];
        for class in 0..MAX_CLASSES {
            let size = selection.machine.chip.classes.get(class).map_or(0, |class| class.size);
            starts[class + 1] = starts[class] + Cell::from(size);
        }
        Self { selection: *selection, starts }
    }

    pub fn count(&self) -> Cell {
        self.starts[MAX_CLASSES] + Self::STACK_KINDS
    }

    /// Stands for the entries of one kind on the hardware's stack.
    pub fn stack(&self, kind: u8) -> Cell {
        self.starts[MAX_CLASSES] + Cell::from(kind)
    }

    pub fn of_class(&self, class: u8) -> Range<Cell> {
        self.starts[usize::from(class)]..self.starts[usize::from(class) + 1]
    }

    fn halved(&self, class: u8) -> Option<&'static File> {
        self.selection.target.pipeline.files.iter().find(|file| file.halves == Some(class))
    }

    /// A half stands for its whole register.
    pub fn of(&self, reg: Reg) -> Range<Cell> {
        let (start, end) = (Cell::from(reg.index), Cell::from(reg.index) + Cell::from(reg.count));
        let (all, start, end) = match self.halved(reg.class) {
            Some(file) => (self.of_class(file.class), start / 2, end.div_ceil(2)),
            None => (self.of_class(reg.class), start, end),
        };
        (all.start + start).min(all.end)..(all.start + end).min(all.end)
    }

    /// None for a cell that is no numbered register.
    pub fn register(&self, cell: Cell) -> Option<Reg> {
        let class = self.starts.partition_point(|&start| start <= cell) - 1;
        (class < MAX_CLASSES).then(|| Reg::new(class as u8, (cell - self.starts[class]) as u16, 1))
    }

    pub fn file(&self, cell: Cell) -> Option<&'static File> {
        self.selection.target.pipeline.file(self.register(cell)?.class)
    }

    pub fn name(&self, cell: Cell) -> String {
        self.register(cell).map(|reg| self.selection.machine.register_name(reg)).unwrap_or_default()
    }

    pub fn effects(&self, inst: &Inst) -> Effects {
        self.effects_with(inst, (self.selection.target.pipeline.behaviour)(&self.selection.machine, inst))
    }

    /// The effects with only the behaviour that [`crate::backend::pipeline::Pipeline::outline`] promises.
    pub(crate) fn outline(&self, inst: &Inst) -> Effects {
        let pipeline = self.selection.target.pipeline;
        self.effects_with(inst, pipeline.outline.unwrap_or(pipeline.behaviour)(&self.selection.machine, inst))
    }

    #[inline]
    fn effects_with(&self, inst: &Inst, behaviour: Behaviour) -> Effects {
        let (machine, pipeline): (&Machine, _) = (&self.selection.machine, self.selection.target.pipeline);
        let uses = machine.uses(inst);
        let touches = uses.iter().map(|used| {
            let halved = self.halved(used.reg.class);
            Touch {
                cells: self.of(used.reg),
                reads: used.reads,
                writes: used.writes,
                is_partial: halved.is_some() && (used.reg.index % 2 != 0 || used.reg.count % 2 != 0),
                is_masked: halved.or(pipeline.file(used.reg.class)).is_some_and(|file| file.is_masked),
            }
        });
        let guard = match behaviour.guard {
            Guard::When(predicate, value) => Guard::When(self.of(predicate).start, value),
            Guard::Always => Guard::Always,
            Guard::Sometimes => Guard::Sometimes,
        };
        let slots = behaviour.slots.map(|source| source.map(|source| self.of(source).start));
        let touches: Vec<_> = touches.filter(|touch| !touch.cells.is_empty()).collect();
        let place = |reg| touches.iter().position(|touch| touch.cells == self.of(reg));
        let apart =
            behaviour.apart.iter().filter_map(|&([a, b], modulus)| Some(([place(a)?, place(b)?], modulus))).collect();
        Effects { touches, guard, slots, apart, behaviour }
    }

    /// The entries of `counts` that exceed `known`, whether that counts whole registers or halves.
    pub fn beyond(&self, counts: &RegisterCounts, known: &RegisterCounts) -> RegisterCounts {
        let mut beyond = RegisterCounts::default();
        for class in 0..MAX_CLASSES as u8 {
            let halves = self.selection.target.pipeline.file(class).and_then(|file| file.halves);
            if counts.of(class) > known.of(class).max(halves.map_or(0, |halves| known.of(halves).div_ceil(2))) {
                beyond.raise(Reg::new(class, counts.of(class) as u16 - 1, 1));
            }
        }
        beyond
    }
}
