//! The instructions that pad code, and the branch to itself that ends it.

use std::sync::LazyLock;

use gpuas_mc::isa::{Machine, OperandValue};
use gpuas_mc::{Arguments, Context};
use gpuas_syntax::Span;
use gpuas_syntax::diag::Result;

use super::bundle::{BUNDLE, WORD};
use super::packer::Packer;
use super::table::{ISA, inst, name};
use crate::control::Control;

/// Code is fetched in blocks of this size.
pub const CODE_BLOCK: u64 = 64;

pub static NOP: LazyLock<u64> = LazyLock::new(|| word_of(inst::NOP, &[]));

/// The branches to self. The second is for the first instruction of a bundle, whose branch target is the control word.
static BRANCHES: LazyLock<[u64; 2]> =
    LazyLock::new(|| [0, -(WORD as i64)].map(|to| word_of(inst::BRA, &[(name::TARGET, OperandValue::Target(to))])));

/// Encodes an instruction that is the same on every chip.
fn word_of(id: u16, values: &[(u16, OperandValue)]) -> u64 {
    let machine = Machine::of(&ISA, &ISA.chips[0]);
    let encoding = machine.build(id, values).and_then(|inst| machine.encode(&inst, Span::default()).ok());
    encoding.expect("the tables have this form").word.at(0)
}

/// The instructions that end code of this length: a branch to itself if asked for, then NOPs up to a multiple of `to`.
pub fn ending(length: u64, with_branch: bool, to: u64) -> impl Iterator<Item = (u64, u64, Control)> {
    const BRANCH_CONTROL: Control = Control { stall: 15, keep_running: true, ..Control::UNSCHEDULED };
    let first = if length.is_multiple_of(BUNDLE) { length + WORD } else { length };
    let end = if with_branch { first + WORD } else { length }.next_multiple_of(to);
    (first..end).step_by(WORD as usize).filter(|offset| !offset.is_multiple_of(BUNDLE)).map(move |offset| {
        match with_branch && offset == first {
            true => (offset, BRANCHES[usize::from(offset % BUNDLE == WORD)], BRANCH_CONTROL),
            false => (offset, *NOP, Control::UNSCHEDULED),
        }
    })
}

pub(super) fn put_ending(cx: &mut Context, packer: &mut Packer, with_branch: bool, to: u64, span: Span) -> Result<()> {
    let length = packer.offset(cx, span)?;
    cx.sections.emit_fill(length.next_multiple_of(WORD) - length, 0, span)?;
    ending(length.next_multiple_of(WORD), with_branch, to)
        .try_for_each(|(_, word, control)| packer.put_word(cx, word, control, span))
}

/// `.pad_code BYTES`
pub(super) fn pad_directive(cx: &mut Context, packer: &mut Packer, arguments: &mut Arguments) -> Result<()> {
    let to = crate::cubin::kernel::padding(cx, arguments)?;
    packer.flush(cx)?;
    put_ending(cx, packer, false, to, arguments.span)
}
