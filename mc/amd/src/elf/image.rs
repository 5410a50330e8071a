//! Builds the image of an object's code and data in GPU memory.

use gpuas_objfmt::elf::{dynamic, et, sht, stb, stt};
use gpuas_objfmt::{Error, Object, Place, Symbol, SymbolId};
use rustc_hash::FxHashMap;

use super::relocation::{self, Base, Checked};
use super::{allocate, lay_out_lds, require_amd};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// The address of each named symbol that lies in the image.
    pub symbols: Vec<(String, u64)>,
    /// The offset of each section that lies in the image.
    pub sections: Vec<Option<u64>>,
    /// The bytes of local data share that the object's LDS symbols take.
    pub lds_size: u64,
}

/// Lays the object out from `address` and applies its relocations; `resolve` gives the values of undefined symbols.
///
/// A relocatable object begins with `.text`, followed by its other loaded sections, common symbols and, if it needs
/// one, a global offset table. A linked object keeps its own layout.
pub fn relocate(object: &Object, address: u64, resolve: &mut dyn FnMut(&str) -> Option<u64>) -> Result<Image, Error> {
    require_amd(object, "relocated this way")?;
    let mut loader = Loader {
        object,
        address,
        resolve,
        offsets: vec![None; object.sections.len()],
        image: Image::default(),
        allocated: FxHashMap::default(),
    };
    loader.copy_sections()?;
    if object.header.kind == et::DYN {
        loader.apply_dynamic_relocations()?;
    } else {
        loader.allocate_symbols()?;
        loader.apply_relocations()?;
    }
    if address.checked_add(loader.image.bytes.len() as u64).is_none() {
        return Err(Error::new(format!("an image of {} bytes does not fit at {address:#x}", loader.image.bytes.len())));
    }
    let named = object.each_symbol().filter(|(_, symbol)| !symbol.name.is_empty() && symbol.kind != stt::SECTION);
    let symbols = named.filter_map(|(id, symbol)| Some((symbol.name.clone(), loader.address_in_image(id, symbol)?)));
    Ok(Image { symbols: symbols.collect(), sections: loader.offsets, ..loader.image })
}

struct Loader<'a> {
    object: &'a Object,
    address: u64,
    resolve: &'a mut dyn FnMut(&str) -> Option<u64>,
    /// The offset of each section in the image.
    offsets: Vec<Option<u64>>,
    /// The values of common and LDS symbols.
    allocated: FxHashMap<SymbolId, u64>,
    image: Image,
}

impl Loader<'_> {
    /// Adds zeros to the image, from `from` or later.
    fn take(&mut self, mut from: u64, size: u64, align: u64, name: &str) -> Result<u64, Error> {
        if !self.address.is_multiple_of(align.max(1)) {
            return Err(Error::new(format!(
                "the address {:#x} is not a multiple of {align}, as `{name}` needs",
                self.address
            )));
        }
        let offset = allocate(&mut from, size, align, name)?;
        self.image.bytes.resize(self.image.bytes.len().max(from as usize), 0);
        Ok(offset)
    }

    fn append(&mut self, size: u64, align: u64, name: &str) -> Result<u64, Error> {
        self.take(self.image.bytes.len() as u64, size, align, name)
    }

    fn copy_sections(&mut self) -> Result<(), Error> {
        let is_linked = self.object.header.kind == et::DYN;
        let loaded = self
            .object
            .each_section()
            .filter(|(_, section)| section.is_loaded() && (is_linked || section.kind != sht::NOTE));
        let mut sections: Vec<_> = loaded.collect();
        sections.sort_by_key(|(_, section)| section.name != ".text");
        for (id, section) in sections {
            let from = if is_linked { section.address } else { self.image.bytes.len() as u64 };
            let align = if section.is_code() { section.align.max(4) } else { section.align };
            let offset = self.take(from, section.size(), align, &section.name)?;
            self.image.bytes[offset as usize..][..section.bytes().len()].copy_from_slice(section.bytes());
            self.offsets[id.0 as usize] = Some(offset);
        }
        Ok(())
    }

    fn allocate_symbols(&mut self) -> Result<(), Error> {
        self.image.lds_size = lay_out_lds(self.object, |id, offset| _ = self.allocated.insert(id, offset))?;
        for (id, symbol) in self.object.each_symbol().filter(|(_, symbol)| symbol.place == Place::Common) {
            let offset = self.append(symbol.size, symbol.value, &symbol.name)?;
            self.allocated.insert(id, self.address.wrapping_add(offset));
        }
        Ok(())
    }

    fn address_in_image(&self, id: SymbolId, symbol: &Symbol) -> Option<u64> {
        match symbol.place {
            Place::Section(section) => {
                let offset = symbol.value.wrapping_sub(self.object.section(section).address);
                Some(self.address.wrapping_add(self.offsets[section.0 as usize]?).wrapping_add(offset))
            }
            Place::Common => self.allocated.get(&id).copied(),
            _ => None,
        }
    }

    fn undefined(&mut self, name: &str, binding: u8) -> Result<u64, Error> {
        let value = (self.resolve)(name).or((binding == stb::WEAK).then_some(0));
        value.ok_or_else(|| Error::new(format!("`{name}` is undefined, and no value was given for it")))
    }

    fn value(&mut self, id: SymbolId) -> Result<u64, Error> {
        let symbol = self.object.symbol(id);
        match symbol.place {
            Place::Absolute => Ok(symbol.value),
            Place::Undefined => self.undefined(&symbol.name, symbol.binding),
            _ => self.address_in_image(id, symbol).or(self.allocated.get(&id).copied()).ok_or_else(|| {
                Error::new(format!("`{}` is referred to, but its section is not loaded", self.object.symbol_name(id)))
            }),
        }
    }

    fn apply_relocations(&mut self) -> Result<(), Error> {
        let mut got = FxHashMap::default();
        for (id, section) in self.object.each_section() {
            let Some(offset) = self.offsets[id.0 as usize] else { continue };
            for entry in &section.relocations {
                let relocation = Checked::new(self.object, section, entry)?;
                let mut target = entry.symbol.map_or(Ok(0), |symbol| self.value(symbol))?;
                if relocation.kind.base == Base::Got {
                    let slot = match got.get(&entry.symbol) {
                        Some(&slot) => slot,
                        None => self.append(8, 8, ".got")?,
                    };
                    got.insert(entry.symbol, slot);
                    self.image.bytes[slot as usize..][..8].copy_from_slice(&target.to_le_bytes());
                    target = self.address.wrapping_add(slot);
                }
                relocation.apply(
                    &mut self.image.bytes[offset as usize..],
                    self.address.wrapping_add(offset),
                    target,
                )?;
            }
        }
        Ok(())
    }

    fn apply_dynamic_relocations(&mut self) -> Result<(), Error> {
        let symbols = dynamic::read_symbols(self.object)?;
        for entry in dynamic::read_relocations(self.object, symbols.len())? {
            let base = match (entry.kind, entry.symbol.map(|position| &symbols[position])) {
                (relocation::RELATIVE64, _) => self.address,
                (relocation::ABS64, Some(symbol)) => match symbol.place {
                    Place::Undefined => self.undefined(&symbol.name, symbol.binding)?,
                    Place::Absolute => symbol.value,
                    _ => self.address.wrapping_add(symbol.value),
                },
                (kind, _) => return Err(Error::new(format!("a dynamic relocation of type {kind} cannot be applied"))),
            };
            let field = self.image.bytes.get_mut(entry.address as usize..).and_then(|rest| rest.first_chunk_mut());
            let outside = || Error::new(format!("the dynamic relocation at {:#x} is outside the image", entry.address));
            *field.ok_or_else(outside)? = base.wrapping_add_signed(entry.addend).to_le_bytes();
        }
        Ok(())
    }
}
