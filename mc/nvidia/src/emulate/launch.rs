//! Loads a cubin as the driver would: finds its kernels, and builds a kernel's constant banks.

use gpuas_mc::backend::Image;
use gpuas_mc::emulate::{Argument, Buffers, Cause, Fault, Launch, Signature};
use gpuas_objfmt::elf::et;
use gpuas_objfmt::{Error, Object, Place, Section};

use super::Semantics;
use super::warp::ZERO;
use crate::Architecture;
use crate::cubin::{self, elf, info};

/// The size of the generic address windows for shared and local memory.
pub const WINDOW_BYTES: u64 = 1 << 24;

/// For a stack whose size is not known; as in CUDA.
const USUAL_STACK_BYTES: u32 = 1024;
/// In a symbol's `other`.
const IS_KERNEL: u8 = 0x10;

fn section<'a>(object: &'a Object, name: &str) -> Option<&'a Section> {
    object.sections.iter().find(|section| section.name == name)
}

/// None if the section is damaged.
fn records(object: &Object, name: &str, attribute: info::Attribute) -> Option<Vec<Vec<u32>>> {
    let all = info::parse(section(object, name).map_or(&[], Section::bytes))?;
    Some(all.into_iter().filter(|(own, _)| own.number == attribute.number).map(|(_, words)| words).collect())
}

pub fn signatures(object: &Object) -> Option<Vec<Signature>> {
    let signature = |name: &str| {
        let own = format!("{}.{name}", elf::INFO);
        let argument = |words: Vec<u32>| {
            let [_, place, size] = words[..] else { return None };
            let (offset, size) = (place as usize >> 16, size as usize >> 18);
            Some(Argument { name: (place & 0xffff).to_string(), kind: String::new(), bytes: offset..offset + size })
        };
        let mut arguments =
            records(object, &own, info::KPARAM_INFO)?.into_iter().map(argument).collect::<Option<Vec<_>>>()?;
        arguments.sort_by_key(|argument| argument.bytes.start);
        let threadgroup = records(object, &own, info::REQNTID)?.pop().and_then(|sides| sides.try_into().ok());
        let shared = section(object, &format!(".nv.shared.{name}")).map_or(0, Section::size);
        Some(Signature {
            name: name.into(),
            arguments,
            threadgroup,
            threadgroup_bytes: shared.try_into().ok()?,
            facts: Vec::new(),
        })
    };
    let kernels = object
        .symbols
        .iter()
        .filter(|symbol| symbol.other & IS_KERNEL != 0 && matches!(symbol.place, Place::Section(_)));
    kernels.map(|symbol| signature(&symbol.name)).collect()
}

/// A symbol in a constant bank or in shared memory has an offset there once the cubin is linked.
fn linked_value(object: &Object, name: &str) -> Option<u64> {
    let is_it = |&(id, symbol): &(_, &gpuas_objfmt::Symbol)| {
        object.symbol_name(id) == name && matches!(symbol.place, Place::Section(_))
    };
    object.each_symbol().find(is_it).filter(|_| object.header.kind != et::REL).map(|(_, symbol)| symbol.value)
}

pub fn image(object: &Object) -> Result<Image, Error> {
    cubin::LOADER.relocate(object, 0, &mut |name| linked_value(object, name))
}

pub struct Start {
    pub entry: usize,
    /// The register count, rounded up as the hardware does.
    pub registers: usize,
    pub local_bytes: u32,
    pub shared_bytes: u32,
    banks: Vec<Vec<u8>>,
}

fn constant_banks(object: &Object, launch: &Launch) -> Result<Vec<Vec<u8>>, String> {
    let mut banks = vec![Vec::new(); elf::BANKS as usize];
    for section in &object.sections {
        let Some((bank, _)) =
            elf::bank_of(&section.name).filter(|(_, owner)| owner.is_none() || *owner == launch.kernel)
        else {
            continue;
        };
        let mut bytes = section.bytes().to_vec();
        for relocation in &section.relocations {
            let name = relocation.symbol.map_or("", |id| object.symbol_name(id));
            let loaded = launch.image.symbols.iter().find(|(own, _)| own == name).map(|&(_, address)| address);
            let value =
                loaded.or_else(|| linked_value(object, name)).ok_or_else(|| format!("`{name}` has no address"))?;
            let site = bytes.get_mut(relocation.offset as usize..).ok_or("a relocation lies outside its section")?;
            cubin::relocation::apply(relocation.kind, site, value, relocation.addend, 0)?;
        }
        banks[bank as usize] = bytes;
    }
    Ok(banks)
}

/// The most that any function of the object needs.
fn stack_bytes(object: &Object) -> Option<u32> {
    let sizes =
        [info::FRAME_SIZE, info::MIN_STACK_SIZE, info::MAX_STACK_SIZE].map(|size| records(object, elf::INFO, size));
    let sizes = sizes.into_iter().flatten().flatten().filter_map(|words| words.get(1).copied());
    sizes.map(|bytes| if bytes == u32::MAX { USUAL_STACK_BYTES } else { bytes.min(WINDOW_BYTES as u32) }).max()
}

impl Start {
    pub fn new<A: Semantics>(launch: &Launch, buffers: &mut Buffers) -> Result<Self, String> {
        let (grid, bare) = (launch.grid, Object::new(gpuas_objfmt::Header::default()));
        let object = launch.object.unwrap_or(&bare);
        if grid.size.iter().zip(grid.threadgroup).any(|(side, block)| side % block != 0) {
            return Err("on this GPU a grid is a whole number of threadgroups".into());
        }
        let local_bytes = stack_bytes(object).unwrap_or(USUAL_STACK_BYTES).next_multiple_of(cubin::kernel::LOCAL_UNIT);
        let mut banks = constant_banks(object, launch)?;
        banks[0].clear();
        elf::append_words(&mut banks[0], A::driver_constants(launch, local_bytes));
        banks[0].resize(Architecture::first_parameter(&launch.machine) as usize, 0);
        banks[0].extend(launch.parameters);
        banks.iter_mut().for_each(|bank| bank.resize(bank.len().next_multiple_of(4), 0));

        let offsets = object.sections.iter().zip(&launch.image.sections);
        if let Some(start) = offsets.filter(|(section, _)| !section.is_code()).filter_map(|(_, offset)| *offset).min() {
            buffers.lend("the variables", start, launch.image.bytes[start as usize..].to_vec());
        }
        let code = launch
            .kernel
            .and_then(|name| object.each_section().find(|(_, own)| own.name.strip_prefix(elf::TEXT) == Some(name)));
        let own = code.and_then(|(id, _)| info::register_counts(object).get(&id).copied());
        let registers = own
            .filter(|&count| count != 0 && object.header.kind != et::REL)
            .map_or(ZERO, |count| ZERO.min(count.next_multiple_of(8) as usize));
        Ok(Self { entry: launch.entry, registers, local_bytes, shared_bytes: launch.threadgroup_bytes, banks })
    }

    /// Up to 8 bytes.
    pub fn constant(&self, bank: u64, offset: u64, size: usize) -> Result<u64, Fault> {
        let all = self.banks.get(bank as usize).map_or(&[][..], Vec::as_slice);
        let bytes = all.get(offset as usize..).and_then(|rest| rest.get(..size)).ok_or_else(|| {
            Fault::new(
                Cause::BadAccess,
                format!(
                    "a {size}-byte read at c[{bank:#x}][{offset:#x}] is outside the {} bytes of its bank",
                    all.len()
                ),
            )
        })?;
        if !offset.is_multiple_of(size as u64) {
            return Err(Fault::new(
                Cause::Misaligned,
                format!("a read at c[{bank:#x}][{offset:#x}] is not aligned to {size} bytes"),
            ));
        }
        Ok(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}
