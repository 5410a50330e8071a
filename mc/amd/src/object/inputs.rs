//! `.amdgpu_input`: names for the registers that a kernel is given at launch.

use gpuas_mc::isa::{Chip, Reg};
use gpuas_mc::{Arguments, list_of};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::descriptor::{self as d, Descriptor, Setting};
use crate::table::{class, generation};

#[derive(Clone, Copy)]
enum Source {
    User(Setting),
    System(Setting),
    /// The work-item ID along this axis.
    Item(u64),
}

const INPUTS: [(&str, Source); 10] = [
    ("parameters", Source::User(d::PARAMETER_POINTER)),
    ("dispatch", Source::User(d::DISPATCH_POINTER)),
    ("scratch_buffer", Source::User(d::SCRATCH_BUFFER)),
    ("scratch_offset", Source::System(d::SCRATCH_OFFSET)),
    ("workgroup_x", Source::System(d::GROUP_IDS[0])),
    ("workgroup_y", Source::System(d::GROUP_IDS[1])),
    ("workgroup_z", Source::System(d::GROUP_IDS[2])),
    ("workitem_x", Source::Item(0)),
    ("workitem_y", Source::Item(1)),
    ("workitem_z", Source::Item(2)),
];

#[derive(Clone, Copy)]
pub(super) struct Input {
    source: Source,
    span: Span,
}

impl Input {
    pub fn read(arguments: &mut Arguments) -> Result<Self> {
        let (word, span) = arguments.word()?;
        let found = INPUTS.iter().find(|input| input.0 == word).map(|&(_, source)| Self { source, span });
        found.ok_or_else(|| {
            arguments
                .expected("an input", span)
                .note(format!("they are {}", list_of(INPUTS.map(|input| input.0), "and")))
        })
    }

    pub fn register(self, chip: &Chip, descriptor: &Descriptor) -> Result<Reg> {
        let sgprs = |first: u64, count: u64| Reg::new(class::SGPR, first as u16, count as u8);
        let found = match self.source {
            Source::User(field) => {
                (descriptor.get(field) != 0).then(|| sgprs(descriptor.place_of(field), field.user_sgprs))
            }
            Source::System(field) if chip.is_since(generation::GFX12) && field.bits != d::SCRATCH_OFFSET.bits => {
                let axis = d::GROUP_IDS.iter().position(|id| id.bits == field.bits).unwrap_or(0);
                if axis != 0 && descriptor.get(d::GROUP_IDS[2]) != 0 {
                    return Err(self.refuse(
                        "this input shares a register",
                        "`ttmp7` has y in its low half, and z in its high half",
                    ));
                }
                (descriptor.get(field) != 0).then(|| Reg::new(class::TTMP, d::GROUP_ID_TTMPS[axis.min(1)], 1))
            }
            Source::System(field) => {
                let place = descriptor.system_sgprs(chip).position(|own| own.bits == field.bits);
                place.map(|place| sgprs(descriptor.get(d::USER_SGPR_COUNT) + place as u64, 1))
            }
            Source::Item(axis) => (axis < descriptor.filled_vgprs(chip)).then(|| Reg::new(class::VGPR, axis as u16, 1)),
        };
        found.ok_or_else(|| {
            self.refuse("no register holds this at launch", "an `.override` or `.workgroup_size` above must ask for it")
        })
    }

    /// Checks at the end of the kernel that the input is still in `named`, the register that its directive gave it.
    pub fn check(self, chip: &Chip, descriptor: &Descriptor, named: Reg) -> Result<()> {
        let is_same = self.register(chip, descriptor).is_ok_and(|register| register == named);
        is_same.then_some(()).ok_or_else(|| {
            self.refuse("a later line moves this input to another register", "put this after the kernel's settings")
        })
    }

    fn refuse(self, message: &str, label: &str) -> Diagnostic {
        Diagnostic::error("E0557", self.span, message).label(label)
    }
}
