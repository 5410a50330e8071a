//! The kernels and shaders of an object, each with the record that gives it its registers.

use gpuas_mc::flow::place_of;
use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Object, SectionId, Symbol};
use rustc_hash::FxHashMap;

use super::code_header;
use super::descriptor::{Descriptor, RSRC1, WAVE32};
use super::stage::{CONFIG_SECTION, STAGES};
use gpuas_mc::isa::Chip;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Record {
    Descriptor,
    CodeHeader,
    /// Only its `rsrc1` is read.
    Config,
}

pub(super) struct Declared<'a> {
    pub name: &'a str,
    pub code: (SectionId, u64),
    pub record: Record,
    /// Where the record begins.
    pub place: (SectionId, u64),
    /// Any other record fills only `rsrc1` and the size of a wave.
    pub descriptor: Descriptor,
}

fn bytes_at<const N: usize>(object: &Object, (section, offset): (SectionId, u64)) -> Option<[u8; N]> {
    object.section(section).bytes().get(offset.try_into().ok()?..)?.first_chunk().copied()
}

impl<'a> Declared<'a> {
    fn new(
        (chip, object): (&Chip, &Object),
        name: &'a str,
        code: (SectionId, u64),
        record: Record,
        place: (SectionId, u64),
    ) -> Option<Self> {
        let mut declared = Self { name, code, record, place, descriptor: Descriptor::usual(chip) };
        if record == Record::Descriptor {
            declared.descriptor.0 = bytes_at(object, place)?;
        } else {
            let rsrc1 = u32::from_le_bytes(bytes_at(object, declared.rsrc1())?);
            RSRC1.set(&mut declared.descriptor.0, rsrc1.into());
        }
        if let Some(header) = bytes_at(object, place).filter(|_| record == Record::CodeHeader) {
            declared.descriptor.set(WAVE32, Descriptor(header).get(WAVE32));
        }
        Some(declared)
    }

    /// The location of `rsrc1`. A code header has it at the same offset as a descriptor.
    pub fn rsrc1(&self) -> (SectionId, u64) {
        (self.place.0, self.place.1.saturating_add(if self.record == Record::Config { 0 } else { RSRC1.byte as u64 }))
    }

    pub fn all(chip: &Chip, object: &'a Object) -> Vec<Self> {
        let is_code = |&(section, _): &(SectionId, u64)| object.section(section).is_code();
        let in_code =
            object.symbols.iter().filter_map(|symbol| Some((symbol, place_of(object, symbol).filter(is_code)?)));
        let mut by_name: FxHashMap<&str, _> = FxHashMap::default();
        let mut found = Vec::new();
        for (symbol, name) in
            object.symbols.iter().filter_map(|symbol| Some((symbol, symbol.name.strip_suffix(".kd")?)))
        {
            if by_name.is_empty() {
                by_name.extend(in_code.clone().map(|(symbol, place)| (symbol.name.as_str(), place)));
            }
            let places = by_name.get(name).zip(place_of(object, symbol));
            found.extend(
                places.and_then(|(&code, place)| Self::new((chip, object), name, code, Record::Descriptor, place)),
            );
        }
        for (symbol, place) in in_code.clone().filter(|(symbol, _)| symbol.kind == code_header::SYMBOL_TYPE) {
            let code = (place.0, place.1.saturating_add(code_header::SIZE as u64));
            found.extend(Self::new((chip, object), &symbol.name, code, Record::CodeHeader, place));
        }
        if let Some(config) = object.find_section(CONFIG_SECTION).filter(|_| found.is_empty()) {
            // The section names no function, so its entries are matched to the functions in order.
            let pairs = (4..).step_by(8).zip(object.section(config).bytes().as_chunks().0);
            let is_rsrc1 = |pair: &[u8; 8]| STAGES.iter().any(|stage| stage.rsrc1 == u64::from_le_bytes(*pair) as u32);
            let values: Vec<u64> = pairs.filter(|(_, pair)| is_rsrc1(pair)).map(|(offset, _)| offset).collect();
            let functions = in_code.filter(|(symbol, _)| symbol.kind == stt::FUNC);
            let functions: std::collections::BTreeMap<_, &Symbol> =
                functions.map(|(symbol, place)| (place, symbol)).collect();
            let own = |((&code, symbol), &offset): ((_, &&'a Symbol), _)| {
                Self::new((chip, object), &symbol.name, code, Record::Config, (config, offset))
            };
            found.extend(functions.iter().zip(&values).filter(|_| functions.len() == values.len()).filter_map(own));
            // LLVM gives zeros to a function that is no entry point.
            found.retain(|declared| RSRC1.get(&declared.descriptor.0) != 0);
        }
        found
    }
}
