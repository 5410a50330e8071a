//! Where control goes after an instruction.

use gpuas_mc::backend::common;
use gpuas_mc::flow::{Flow, Transfer};
use gpuas_mc::isa::{Chip, Inst};

use super::table::tag;

/// The kind of stack entry that `breakaddr` pushes.
const LOOP: u8 = 0;

/// `joinat` and `join` only reconverge threads, and add no control-flow edge.
pub(super) fn of(_: &Chip, instruction: &Inst) -> Flow {
    const TRANSFERS: [(u64, Transfer); 6] = [
        (tag::EXIT, Transfer::Exit),
        (tag::BRANCH, Transfer::Jump),
        (tag::CALL, Transfer::Call),
        (tag::RETURNS, Transfer::Return),
        (tag::ENTERS_LOOP, Transfer::Push(LOOP)),
        (tag::LEAVES_LOOP, Transfer::Pop(LOOP)),
    ];
    let transfer = common::transfer(instruction, &TRANSFERS);
    // A predicate applies to the operation that carries the `exit` flag, not to the exit.
    Flow {
        transfer,
        conditional: instruction.tags & tag::CONDITIONAL != 0 && !matches!(transfer, Transfer::Exit | Transfer::None),
    }
}
