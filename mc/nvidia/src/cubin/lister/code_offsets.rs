//! Finds the code offsets that a cubin stores without a relocation. Each is marked with a pseudo-relocation, so that it
//! is listed as an expression and stays right after an edit.

use std::collections::BTreeSet;
use std::ops::Range;

use gpuas_mc::isa::{Access, Inst, Machine, Operand, OperandValue, Word};
use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Object, Place, Relocation, Section, SectionId, Symbol, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CODE_OFFSET, Idioms, RETURN_ADDRESS, TO_START};
use crate::Architecture;
use crate::cubin::{elf, info, usage};
use crate::sass::{class, name, tag};

/// The bits of a `BRX`'s own offset, if that cancels the instruction's address.
pub fn cancelling_field(machine: Machine, instruction: &Inst, address: u64) -> Option<Word> {
    let is_brx =
        instruction.has(tag::BRANCH) && !instruction.has(tag::ABSOLUTE) && instruction.operand(name::A).is_some();
    let offset = instruction.operands.iter().find(|operand| is_brx && operand.name == name::OFFSET)?;
    let next = address + Architecture::of(&machine).word;
    (offset.value == OperandValue::Int(-(next as i64))).then(|| machine.isa.field(offset.field).mask())
}

/// The bits of the label that a `RET` or a `CALL` adds its register to, if that is the start of the section.
pub fn origin_field(machine: Machine, instruction: &Inst, address: u64) -> Option<Word> {
    let is_indirect = instruction.has(tag::CALL | tag::RETURNS) && instruction.operand(name::A).is_some();
    let is_start = |operand: &&Operand| is_indirect && operand.value == OperandValue::Target(-(address as i64));
    instruction.operands.iter().find(is_start).map(|operand| machine.isa.field(operand.field).mask())
}

/// The value and the bits of an instruction's second source, if that is a number.
pub fn immediate(machine: Machine, instruction: &Inst) -> Option<(u64, Word)> {
    let operand = instruction.operands.iter().find(|operand| (operand.name, operand.part) == (name::B, name::VALUE))?;
    let OperandValue::Int(value) = operand.value else { return None };
    Some((value as u64, machine.isa.field(operand.field).mask()))
}

/// What is known of the indirect branches of one function.
#[derive(Default)]
struct Branches {
    offsets: BTreeSet<u64>,
    /// The targets that `.nv.info` gives for each.
    recorded: Vec<Vec<u32>>,
    /// Whether any of the branches is a call.
    has_call: bool,
    /// The moves that give a call its return address.
    return_addresses: Vec<u64>,
    /// The calls and returns that count from the start.
    origins: Vec<u64>,
}

/// Marks indirect branches, and the tables of offsets from which they take their targets.
pub fn mark(idioms: &Idioms, machine: Machine, object: &mut Object) {
    let branches = find_branches(idioms, machine, object);
    let mut marks = Vec::new();
    for (&code, branches) in &branches {
        marks.extend(branches.offsets.iter().chain(&branches.origins).map(|&offset| (code, offset, TO_START, None)));
        marks.extend(branches.return_addresses.iter().map(|&offset| (code, offset, RETURN_ADDRESS, None)));
    }
    let unrecorded =
        branches.iter().filter(|(_, branches)| branches.recorded.is_empty() && !branches.offsets.is_empty());
    let loaded: FxHashMap<_, _> =
        unrecorded.map(|(&code, _)| (code, loaded_tables(machine, object.section(code).bytes()))).collect();
    let inner = object.symbols.iter().filter(|symbol| is_inner_function(symbol));
    let functions: FxHashSet<_> = inner.map(|symbol| (symbol.place, symbol.value)).collect();

    for (id, section) in object.each_section() {
        let bank = elf::bank_of(&section.name).map(|(bank, _)| bank).filter(|&bank| bank != 0);
        let owner = info::code_of(object, id).and_then(|code| branches.get_key_value(&code));
        let owner = owner.filter(|(_, branches)| branches.has_call || !branches.offsets.is_empty());
        let Some((bank, (&code, branches))) = bank.zip(owner) else { continue };
        let (words, size): (Vec<u32>, _) = (elf::words(section.bytes()).collect(), object.section(code).size());
        let mut is_offset = recorded_words(&words, &branches.recorded);
        for (_, table) in loaded.get(&code).into_iter().flatten().filter(|table| table.0 == bank) {
            let is_target = |word: u64| word != 0 && word < size && word.is_multiple_of(idioms.architecture.word);
            let entries = words.iter().zip(&mut is_offset).take(table.end / 4).skip(table.start / 4);
            entries.take_while(|entry| is_target((*entry.0).into())).for_each(|entry| *entry.1 = true);
        }
        // An indirect call inside a kernel takes a function's offset from a table of 64-bit words.
        for (index, pair) in words.chunks_exact(2).enumerate() {
            is_offset[2 * index] |= pair[1] == 0 && functions.contains(&(Place::Section(code), pair[0].into()));
        }
        let found = (0..).step_by(4).zip(words.iter().zip(is_offset));
        let found = found.filter(|(_, (word, is_offset))| *is_offset && u64::from(**word) <= size);
        marks.extend(found.map(|(offset, _)| (id, offset, CODE_OFFSET, None)));
    }
    let pointers = function_pointers(object, &branches).into_iter();
    marks.extend(pointers.map(|(id, offset, function)| (id, offset, CODE_OFFSET, Some(function))));
    let relocated = object
        .each_section()
        .flat_map(|(id, section)| section.relocations.iter().map(move |entry| (id, entry.offset & !7)));
    let relocated: FxHashSet<_> = relocated.collect();
    for (id, offset, kind, symbol) in marks.into_iter().filter(|mark| !relocated.contains(&(mark.0, mark.1 & !7))) {
        object.section_mut(id).relocations.push(Relocation { offset, kind, symbol, addend: None });
    }
}

/// By the section of code.
fn find_branches(idioms: &Idioms, machine: Machine, object: &Object) -> FxHashMap<SectionId, Branches> {
    let mut all: FxHashMap<SectionId, Branches> = FxHashMap::default();
    for (id, section) in object.each_section().filter(|(_, section)| elf::registers_of(section).is_some()) {
        // The places of the numbers that have been moved to registers since the last transfer of control.
        let (mut moved, mut may_call) = (FxHashMap::default(), false);
        let matters = |id, tags| {
            tags & (tag::CALL | tag::BRANCH | tag::RETURNS | tag::PUSH) != 0 || Some(id) == idioms.sets_return_address
        };
        usage::each_wanted(machine, section.bytes(), matters, |offset, instruction| {
            let begins_call = (idioms.begins_indirect_call)(instruction);
            may_call |= begins_call;
            if cancelling_field(machine, instruction, offset).is_some() {
                let branches = all.entry(id).or_default();
                branches.offsets.insert(offset);
                branches.has_call |= may_call;
            }
            if origin_field(machine, instruction, offset).is_some() {
                all.entry(id).or_default().origins.push(offset);
            }
            if Some(instruction.id) == idioms.sets_return_address {
                moved.extend(immediate(machine, instruction).map(|(value, _)| (value, offset)));
            }
            if instruction.has(tag::CALL) && !instruction.has(tag::ABSOLUTE) {
                let branches = all.entry(id).or_default();
                branches.return_addresses.extend(moved.get(&(offset + idioms.architecture.word)));
                branches.has_call |= begins_call;
            }
            if instruction.has(tag::CALL | tag::BRANCH | tag::RETURNS) {
                moved.clear();
            }
        });
    }
    for (id, section) in object.each_section().filter(|(_, section)| section.kind == elf::kind::INFO) {
        let Some(branches) = info::code_of(object, id).and_then(|code| all.get_mut(&code)) else { continue };
        let records = info::parse(section.bytes()).unwrap_or_default();
        for (_, values) in records.iter().filter(|record| record.0 == info::INDIRECT_BRANCH_TARGETS) {
            let mut rest = &values[..];
            while let [offset, _, count, after @ ..] = rest
                && let Some((targets, later)) = after.split_at_checked(*count as usize)
            {
                if !targets.is_empty() && branches.offsets.contains(&u64::from(*offset)) {
                    branches.recorded.push(targets.to_vec());
                }
                rest = later;
            }
        }
    }
    all
}

/// The 64-bit words of the module's variables that hold the offset of a function inside a kernel with an indirect call.
/// An offset that two kernels could mean is left alone.
fn function_pointers(object: &Object, branches: &FxHashMap<SectionId, Branches>) -> Vec<(SectionId, u64, SymbolId)> {
    let mut functions: FxHashMap<u64, Option<SymbolId>> = FxHashMap::default();
    for (id, symbol) in object.each_symbol().filter(|(_, symbol)| is_inner_function(symbol)) {
        if matches!(symbol.place, Place::Section(code) if branches.get(&code).is_some_and(|branches| branches.has_call))
        {
            functions.entry(symbol.value).and_modify(|only| *only = None).or_insert(Some(id));
        }
    }
    let holds_variables = |(id, section): &(SectionId, &Section)| {
        !functions.is_empty() && section.is_loaded() && !section.is_code() && info::code_of(object, *id).is_none()
    };
    let words = object.each_section().filter(holds_variables).flat_map(|(id, section)| {
        (0..).step_by(8).zip(section.bytes().as_chunks().0).map(move |(offset, word)| (id, offset, word))
    });
    words.filter_map(|(id, offset, word)| Some((id, offset, (*functions.get(&u64::from_le_bytes(*word))?)?))).collect()
}

fn is_inner_function(symbol: &Symbol) -> bool {
    symbol.kind == stt::FUNC && symbol.value != 0
}

/// For each word of a bank, whether it belongs to one of these tables.
fn recorded_words(words: &[u32], tables: &[Vec<u32>]) -> Vec<bool> {
    let mut is_offset = vec![false; words.len()];
    for table in tables {
        let starts = words.windows(table.len()).enumerate().filter(|(_, window)| window == table);
        if let Some((start, _)) = starts.take(tables.len()).find(|(start, _)| !is_offset[*start]) {
            is_offset[start..start + table.len()].fill(true);
        }
    }
    is_offset
}

/// The bank and the offset that an instruction reads.
fn constant_of(instruction: &Inst) -> Option<(u32, usize)> {
    let bank = instruction.operands.iter().find(|operand| operand.part == name::BANK)?;
    match (bank.value, instruction.part(bank.name, name::OFFSET)?) {
        (OperandValue::Int(bank), OperandValue::Int(offset)) => Some((bank as u32, offset.try_into().ok()?)),
        _ => None,
    }
}

/// The bank and the bytes of each table from which a branch's register is loaded. Up to CUDA 10, ptxas records no
/// targets. A table ends at the latest where the code reads another constant.
fn loaded_tables(machine: Machine, code: &[u8]) -> Vec<(u32, Range<usize>)> {
    let (mut constants, mut tables) = (BTreeSet::new(), BTreeSet::new());
    let mut loaded_from = FxHashMap::default();
    usage::each_instruction(machine, code, |offset, instruction| {
        let constant = constant_of(instruction);
        constants.extend(constant);
        for operand in &instruction.operands {
            let OperandValue::Reg(register) = operand.value else { continue };
            if cancelling_field(machine, instruction, offset).is_some() && operand.name == name::A {
                tables.extend(loaded_from.get(&register.index).copied().flatten());
            } else if register.class == class::GPR && operand.access != Access::In {
                let source = constant.filter(|_| instruction.has(tag::CONSTANT_MEMORY) && register.count == 1);
                loaded_from.extend((register.index..).take(register.count.into()).map(|index| (index, source)));
            }
        }
    });
    let range = |(bank, start): (u32, usize)| {
        let next = constants.range((bank, start + 1)..(bank + 1, 0)).next();
        (bank, start..next.map_or(usize::MAX, |next| next.1))
    };
    tables.into_iter().map(range).collect()
}
