//! Finds the sources that are read from the register banks rather than from the reuse cache, for bank conflicts.

use arrayvec::ArrayVec;

use super::{Cell, Code, NodeId};
use crate::backend::pipeline::{Guard, REUSE_SLOTS};

/// Visits the pairs of such sources that conflict if they are in one bank. If a bank has two ports, a pair is the third
/// source and the second, provided that the first two already share a bank. `sets_flags` selects the nodes whose reuse
/// flags are not chosen yet.
pub fn each_pair(code: Code, sets_flags: &dyn Fn(NodeId) -> bool, visit: &mut dyn FnMut(NodeId, Cell, Cell)) {
    for block in &code.graph.blocks {
        let mut cache = [None; REUSE_SLOTS];
        for node in block.nodes.clone() {
            let effects = (code.effects)(node);
            let (is_chosen, is_guarded) = (sets_flags(node), effects.guard != Guard::Always);
            let mut fetched = ArrayVec::<Cell, REUSE_SLOTS>::new();
            for (slot, source) in effects.slots.into_iter().enumerate() {
                let Some(source) = source else { continue };
                if (cache[slot] != Some(source) || is_chosen && is_guarded) && !fetched.contains(&source) {
                    let rivals = match (code.cells.file(source).map_or(1, |file| file.ports), &fetched[..]) {
                        (1, all) => all,
                        (_, &[first, second]) if bank(code, first) == bank(code, second) => &fetched[1..],
                        _ => &[],
                    };
                    rivals.iter().for_each(|&other| visit(node, other, source));
                    fetched.push(source);
                }
                cache[slot] = (effects.behaviour.keeps >> slot & 1 == 1 || is_chosen && !is_guarded).then_some(source);
            }
            for cell in effects.writes() {
                cache.iter_mut().for_each(|kept| _ = kept.take_if(|kept| *kept == cell));
            }
        }
    }
}

/// None for a register that has no number yet, or no banks.
pub fn bank(code: Code, cell: Cell) -> Option<u16> {
    code.cells.register(cell)?.index.checked_rem(code.cells.file(cell)?.banks.into())
}
