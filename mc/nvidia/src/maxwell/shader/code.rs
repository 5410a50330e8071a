//! Infers header fields from a shader's code.

use std::collections::BTreeMap;

use gpuas_mc::isa::{Inst, Machine, OperandValue};

use super::attributes::{COMPONENT_BYTES, Side};
use crate::cubin::paths::Paths;
use crate::cubin::usage::{self, Usage, is_set};
use crate::maxwell::table::{inst, name, tag};
use crate::sass::ZERO;

/// What an instruction does with an attribute. If two accesses interpolate one component, the earlier variant wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Interpolates and multiplies, normally by w.
    Multiplies,
    Shades,
    TakesConstant,
    Passes,
    Reads,
    ReadsBack,
    Writes,
}

impl Access {
    fn of(instruction: &Inst) -> Option<Self> {
        Some(match instruction.id {
            inst::ALD if is_set(instruction, name::O, name::O) => Access::ReadsBack,
            inst::ALD => Access::Reads,
            inst::AST => Access::Writes,
            inst::IPA if instruction.tags & tag::MULTIPLIES_INPUT != 0 => Access::Multiplies,
            inst::IPA if instruction.tags & tag::CONSTANT_INPUT != 0 => Access::TakesConstant,
            inst::IPA if instruction.tags & tag::PASSES_INPUT != 0 => Access::Passes,
            inst::IPA => Access::Shades,
            _ => return None,
        })
    }

    pub fn side(self) -> Side {
        if matches!(self, Access::ReadsBack | Access::Writes) { Side::Output } else { Side::Input }
    }
}

/// How far the code reaches into some memory, and the offset of the instruction that does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reach {
    pub bytes: u32,
    pub offset: u32,
}

/// Each fact comes with the offset of the first instruction that shows it.
#[derive(Default)]
pub struct Facts {
    /// By the address of the component.
    pub components: BTreeMap<(u32, Access), u32>,
    /// Accesses to the attributes of a vertex through a register.
    pub indexed: BTreeMap<Access, u32>,
    /// By the size of the access.
    pub misaligned: BTreeMap<u32, u32>,
    /// The extent of accesses to the per-patch outputs.
    pub patch: Option<Reach>,
    pub indexed_patch: Option<u32>,
    /// The extent of local memory accesses with constant addresses.
    pub local: Option<Reach>,
    pub discards: Option<u32>,
    pub stores_globally: Option<u32>,
    pub loads_or_stores: Option<u32>,
    pub uses_doubles: Option<u32>,
}

pub struct Code {
    pub facts: Facts,
    pub usage: Usage,
    pub paths: Paths,
}

impl Code {
    pub fn of(machine: Machine, code: &[u8]) -> Self {
        let (mut facts, mut usage) = (Facts::default(), Usage::default());
        usage::each_instruction(machine, code, |offset, instruction| {
            usage.add(&machine, offset as u32, instruction);
            facts.add(offset as u32, instruction);
        });
        Code { facts, paths: Paths::of(machine, code, &usage), usage }
    }
}

/// The number in an instruction's address, and whether a register is added to it.
fn address(instruction: &Inst) -> (i64, bool) {
    let parts = instruction.operands.iter().filter(|operand| operand.name == name::ADDRESS);
    parts.fold((0, false), |(number, is_indexed), operand| match operand.value {
        OperandValue::Int(number) => (number, is_indexed),
        OperandValue::Reg(register) => (number, register.index != ZERO),
        _ => (number, is_indexed),
    })
}

/// How many registers a load or a store moves.
fn moved_registers(instruction: &Inst) -> u32 {
    let data = if instruction.tags & tag::STORE != 0 { name::B } else { name::D };
    match instruction.part(data, name::R) {
        Some(OperandValue::Reg(registers)) => registers.count.into(),
        _ => 1,
    }
}

impl Facts {
    fn add(&mut self, offset: u32, instruction: &Inst) {
        let has = |tags: u64| instruction.tags & tags != 0;
        let moves_local = has(tag::LOAD | tag::STORE) && has(tag::LOCAL_MEMORY);
        let moves_global = has(tag::LOAD | tag::STORE) && has(tag::GLOBAL_MEMORY | tag::SURFACE);
        let shown = [
            (&mut self.discards, has(tag::DISCARDS)),
            (&mut self.stores_globally, moves_global && has(tag::STORE)),
            (&mut self.loads_or_stores, moves_global || moves_local),
            (&mut self.uses_doubles, has(tag::DOUBLE | tag::FP64)),
        ];
        for (first, _) in shown.into_iter().filter(|fact| fact.1) {
            first.get_or_insert(offset);
        }
        if let Some(access) = Access::of(instruction) {
            self.add_attributes(offset, instruction, access);
        }
        // The high part of local memory lies at the top of the addresses.
        if moves_local && let (start @ 0..0x80_0000, false) = address(instruction) {
            self.local = self.local.max(Some(Reach { bytes: start as u32 + 1, offset }));
        }
    }

    fn add_attributes(&mut self, offset: u32, instruction: &Inst, access: Access) {
        let ((start, is_indexed), bytes) = (address(instruction), moved_registers(instruction) * COMPONENT_BYTES);
        if !is_indexed && !(start as u32).is_multiple_of(bytes.next_power_of_two()) {
            self.misaligned.entry(bytes).or_insert(offset);
        }
        let start = (start.max(0) as u32) / COMPONENT_BYTES * COMPONENT_BYTES;
        match (is_set(instruction, name::KIND, name::P), is_indexed) {
            (true, _) if access.side() == Side::Input => {}
            (true, true) => _ = self.indexed_patch.get_or_insert(offset),
            (true, false) => self.patch = self.patch.max(Some(Reach { bytes: start + bytes, offset })),
            (false, true) => _ = self.indexed.entry(access).or_insert(offset),
            (false, false) => {
                for address in (start..start + bytes).step_by(COMPONENT_BYTES as usize) {
                    self.components.entry((address, access)).or_insert(offset);
                }
            }
        }
    }
}
