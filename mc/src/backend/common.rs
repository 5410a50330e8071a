//! Small helpers that several targets share.

use gpuas_objfmt::elf::{shf, sht};
use gpuas_syntax::diag::Group;

use crate::Context;
use crate::flow::Transfer;
use crate::isa::{Inst, Machine, Slot, Violation};

/// A kernel declares less than its code uses.
pub const RESOURCES: Group = Group { name: "kernel-resources", by_default: true };

/// The result of a check that blames its first argument. It is a warning if a group is given.
pub fn require(
    holds: bool,
    warning: Option<Group>,
    message: &'static str,
    label: &'static str,
) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation { message, blame: (0, label), other: None, warning }) }
}

/// The transfer of the first entry that shares a tag with the instruction.
pub fn transfer(instruction: &Inst, by_tags: &[(u64, Transfer)]) -> Transfer {
    by_tags.iter().find(|(tags, _)| instruction.tags & tags != 0).map_or(Transfer::None, |&(_, transfer)| transfer)
}

/// Decodes from the start of `code`, with `None` for each word that is no instruction.
pub fn instructions(machine: Machine, code: &[u8]) -> impl Iterator<Item = Option<Inst>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        while offset < code.len() {
            match machine.fetch(code, offset) {
                Slot::Word { word, unknown } => {
                    let decoded = machine.decode(word, code.len() - offset);
                    offset += usize::from(decoded.as_ref().map_or(unknown, |decoded| decoded.bytes));
                    return Some(decoded);
                }
                Slot::Implied(length) | Slot::Data(length) => offset += length.max(1),
            }
        }
        None
    })
}

/// Switches to `.text`, unless the current section holds code.
pub fn enter_code(cx: &mut Context, align: u64) {
    let current = cx.sections.current_section();
    if !cx.sections.header_mut(current).is_code() {
        let text = cx.sections.get_or_add(".text", sht::PROGBITS, shf::ALLOC | shf::EXECINSTR, align);
        cx.sections.enter(text);
    }
}

/// The number of threads in a workgroup of this size.
pub fn threads(size: [u32; 3]) -> u128 {
    size.into_iter().map(u128::from).product()
}
