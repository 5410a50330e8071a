//! Where control goes after an instruction.

use gpuas_mc::backend::common;
use gpuas_mc::flow::{Flow, Transfer};
use gpuas_mc::isa::Inst;

use super::table::tag;

pub fn flow(instruction: &Inst) -> Flow {
    let transfers = [
        (tag::BRANCH, Transfer::Jump),
        (tag::CALL, if instruction.has(tag::INDIRECT) { Transfer::IndirectCall } else { Transfer::Call }),
        (tag::RETURNS, Transfer::Return),
        (tag::EXITS, Transfer::Exit),
    ];
    let conditional = instruction.has(tag::GUARDED | tag::CONDITIONAL);
    Flow { transfer: common::transfer(instruction, &transfers), conditional }
}
