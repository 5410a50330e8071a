//! Finds two names for one register whose values are live at the same time.
//!
//! Each name is given cells of its own. Two of them clash if they stand for one register, and one is written while both
//! are live.

use gpuas_objfmt::SectionId;
use gpuas_syntax::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use crate::allocate::OVERLAP;
use crate::flow::{Cell, Code, Effects, Liveness, NodeId, Touch, Written};
use crate::isa::Reg;

/// An operand that was written as a name.
#[derive(Clone, Copy)]
pub struct Mention {
    /// The location of its instruction.
    pub place: (SectionId, u64),
    pub reg: Reg,
    /// Where the name was defined or, for a name derived from another, where that name was defined.
    pub name: Span,
}

/// The cells of names, after those of the registers.
#[derive(Default)]
struct NamedCells {
    all: Vec<(Span, Cell)>,
    by_register: FxHashMap<Cell, Vec<usize>>,
}

impl NamedCells {
    fn find(&self, name: Span, register: Cell) -> Option<usize> {
        self.by_register.get(&register)?.iter().copied().find(|&index| self.all[index].0 == name)
    }
}

impl Checker<'_> {
    pub(super) fn check_aliases(&mut self, mentions: &[Mention]) {
        /// More names than this for one register are not told apart, which bounds the work.
        const MOST_NAMES: usize = 16;
        let (graph, cells) = (self.code.graph, self.code.cells);
        let mut by_node: FxHashMap<NodeId, Vec<Mention>> = FxHashMap::default();
        mentions.iter().for_each(|mention| {
            graph.node_at(mention.place).into_iter().for_each(|node| by_node.entry(node).or_default().push(*mention))
        });
        // The result comes first in every syntax, so the first name serves a write and the others a read.
        let names_of = |node: NodeId, touch: &Touch, cell: Cell| {
            let mentions =
                by_node.get(&node).into_iter().flatten().filter(|mention| cells.of(mention.reg).contains(&cell));
            let mut names: Vec<Span> = mentions.map(|mention| mention.name).collect();
            match touch.writes {
                true => names.truncate(1),
                false if names.len() > 1 && graph.facts(node).writes().any(|written| written == cell) => {
                    _ = names.remove(0)
                }
                false => {}
            }
            names
        };
        let (nodes, mut named) = (0..graph.nodes.len() as NodeId, NamedCells::default());
        for (node, touch) in
            nodes.clone().flat_map(|node| graph.facts(node).touches.iter().map(move |touch| (node, touch)))
        {
            for (name, cell) in touch
                .cells
                .clone()
                .flat_map(|cell| names_of(node, touch, cell).into_iter().map(move |name| (name, cell)))
            {
                if named.find(name, cell).is_none() && named.by_register.entry(cell).or_default().len() < MOST_NAMES {
                    named.by_register.entry(cell).or_default().push(named.all.len());
                    named.all.push((name, cell));
                }
            }
        }
        if named.by_register.values().all(|names| names.len() < 2) {
            return;
        }
        let first = cells.count();
        let rename = |node: NodeId, ends_all: bool| {
            let mut effects: Effects = graph.facts(node).clone();
            for touch in &graph.facts(node).touches {
                for cell in touch.cells.clone() {
                    // A write by register number kills the value of every name for that register, and defines none of
                    // them.
                    let own = names_of(node, touch, cell);
                    let all = named.by_register.get(&cell).into_iter().flatten().copied();
                    let meant = all.filter(|&index| {
                        own.contains(&named.all[index].0) || own.is_empty() && touch.writes && ends_all
                    });
                    effects.touches.extend(
                        meant.map(|index| first + index as Cell).map(|cell| Touch { cells: cell..cell + 1, ..*touch }),
                    );
                }
            }
            effects
        };
        let [given, renamed] =
            [false, true].map(|ends_all| nodes.clone().map(|node| rename(node, ends_all)).collect::<Vec<_>>());
        let written = Written::of(Code { cells, graph, effects: &|node| &given[node as usize] }, &|_, _| ());
        let effects = |node: NodeId| &renamed[node as usize];
        let (code, mut clashes, mut seen) =
            (Code { cells, graph, effects: &effects }, Vec::new(), FxHashSet::default());
        Liveness::of(code, &written, &|_, _| ()).walk(&mut |node, live| {
            let effects = effects(node);
            for cell in effects.writes().filter(|&cell| cell >= first && live.contains(cell)) {
                let (name, register) = named.all[(cell - first) as usize];
                let is_lost = |&&other: &&usize| {
                    let other = first + other as Cell;
                    live.contains(other) && effects.writes().all(|written| written != other)
                };
                // An instruction that reads and then writes the register is meant to change both names' value.
                let other = named.by_register[&register]
                    .iter()
                    .find(is_lost)
                    .filter(|_| effects.reads().all(|read| read != register));
                clashes.extend(
                    other
                        .map(|&other| (node, name, named.all[other].0, register))
                        .filter(|clash| seen.insert((clash.1, clash.2))),
                );
            }
        });
        for (node, name, other, register) in clashes {
            let [name_text, other_text] = [name, other].map(|span| self.program.sources.text(span));
            let message =
                format!("`{name_text}` and `{other_text}` are both `{}`, and both are live", cells.name(register));
            if let Some(warning) = self.warn("W0386", OVERLAP, node, message, &format!("overwrites `{other_text}`")) {
                *warning = warning.clone().also(other, "named here").also(name, "and here");
            }
        }
    }
}
