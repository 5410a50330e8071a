//! What particular instructions need in order to run.

use gpuas_mc::isa::Inst;

use super::table::{inst, name};
use crate::cubin::stage::Stage::{self, Compute, Fragment, Geometry, TessControl, TessEvaluation, Vertex};
use crate::cubin::stage::{Ability, BEFORE_RASTER, GRAPHICS};
use crate::cubin::usage::{Usage, is_set};

pub fn note(usage: &mut Usage, offset: u32, instruction: &Inst) -> bool {
    let ability = ability(instruction);
    if let Some(ability) = ability.filter(|ability| usage.abilities.iter().all(|known| known.0 != *ability)) {
        usage.abilities.push((ability, offset));
    }
    match (instruction.id, instruction.operand(name::A), instruction.operand(name::B)) {
        (inst::EXIT, ..) => usage.exits.push(offset),
        (inst::BAR, Some(barrier), _) => usage.note_barrier(barrier),
        (inst::S2R, _, Some(special)) => usage.note_special(Some(offset), special),
        _ => return ability.is_some(),
    }
    true
}

fn ability(instruction: &Inst) -> Option<Ability> {
    let (is_patch, reads_output) =
        (|| is_set(instruction, name::KIND, name::P), || is_set(instruction, name::O, name::O));
    let (what, stages): (_, &[Stage]) = match instruction.id {
        inst::KIL => ("discard a pixel", &[Fragment]),
        inst::IPA => ("interpolate", &[Fragment]),
        inst::PIXLD => ("ask about a pixel", &[Fragment]),
        inst::OUT => ("emit vertices", &[Geometry]),
        inst::AST if is_patch() => ("write a patch's attributes", &[TessControl]),
        inst::ALD if is_patch() => ("read a patch's attributes", &[TessControl, TessEvaluation]),
        inst::ALD if reads_output() => ("read its outputs", &[Vertex, TessControl, TessEvaluation]),
        inst::ALD | inst::ISBERD => ("load a vertex's attributes", BEFORE_RASTER),
        inst::AST => ("store a vertex's attributes", BEFORE_RASTER),
        inst::AL2P => ("address attributes", GRAPHICS),
        inst::BAR => ("wait at a barrier", &[TessControl, Compute]),
        inst::LDS | inst::STS | inst::ATOMS => ("use shared memory", &[Compute]),
        _ => return None,
    };
    Some(Ability { what, stages })
}
