//! Builds the image of an object's code and data in GPU memory.

use gpuas_objfmt::elf::{sht, stt};
use gpuas_objfmt::{Error, Object, Place, Section, SymbolId};

/// No image is made larger than this.
const MOST_SIZE: u64 = 1 << 30;

#[derive(Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// The address of each named symbol that lies in the image.
    pub symbols: Vec<(String, u64)>,
    /// The offset of each section of the object that lies in the image.
    pub sections: Vec<Option<u64>>,
    /// The bytes of shared memory that the loader gave to symbols.
    pub shared_bytes: u64,
}

/// Gives the values of the symbols that an image lacks.
pub type Resolve<'a> = &'a mut dyn FnMut(&str) -> Option<u64>;

/// Patches `site`, which runs from the relocation's offset to the end of its section and is loaded at `place`. If
/// `addend` is `None`, the addend is in the bytes. The error is a sentence for the user.
pub type ApplyRelocation =
    fn(kind: u32, site: &mut [u8], symbol: u64, addend: Option<i64>, place: u64) -> Result<(), String>;

/// For a target whose relocations need nothing but a symbol's address.
pub struct Loader {
    /// Whether a section of data lies in the same address space as the code.
    pub lies_with_code: fn(&Section) -> bool,
    pub apply: ApplyRelocation,
}

impl Loader {
    pub const NO_RELOCATIONS: Self = Self {
        lies_with_code: |_| true,
        apply: |kind, _, _, _, _| Err(format!("relocation type {kind} cannot be applied")),
    };

    /// Lays the object out from `address`, its code first, and applies its relocations.
    pub fn relocate(&self, object: &Object, address: u64, resolve: Resolve) -> Result<Image, Error> {
        let (offsets, size) = self.lay_out(object, address)?;
        let in_image = |id: SymbolId| match object.symbol(id).place {
            Place::Section(section) => {
                Some((address + offsets[section.0 as usize]?).wrapping_add(object.symbol(id).value))
            }
            _ => None,
        };
        let mut value = |id: SymbolId| {
            let (symbol, name) = (object.symbol(id), object.symbol_name(id));
            let known = in_image(id).or((symbol.place == Place::Absolute).then_some(symbol.value));
            known
                .or_else(|| resolve(name))
                .ok_or_else(|| Error::new(format!("`{name}` is not in the image, and no value was given for it")))
        };

        let mut bytes = vec![0; size as usize];
        for (section, offset) in object.sections.iter().zip(&offsets) {
            let Some(offset) = *offset else { continue };
            let contents = &mut bytes[offset as usize..][..section.bytes().len()];
            contents.copy_from_slice(section.bytes());
            for entry in &section.relocations {
                let site = contents.get_mut(entry.offset as usize..);
                let site = site.ok_or_else(|| Error::new("a relocation lies outside its section"))?;
                let symbol = entry.symbol.map_or(Ok(0), &mut value)?;
                (self.apply)(entry.kind, site, symbol, entry.addend, address + offset + entry.offset)
                    .map_err(|why| Error::new(format!("at {}+{:#x}, {why}", section.name, entry.offset)))?;
            }
        }
        let named = object.each_symbol().filter(|(_, symbol)| symbol.kind != stt::SECTION);
        let symbols = named.filter_map(|(id, symbol)| Some((symbol.name.clone(), in_image(id)?))).collect();
        Ok(Image { bytes, symbols, sections: offsets, shared_bytes: 0 })
    }

    /// The offset of each section in the image, and the image's size.
    fn lay_out(&self, object: &Object, address: u64) -> Result<(Vec<Option<u64>>, u64), Error> {
        let is_in_image = |section: &Section| {
            section.is_code() || section.is_loaded() && section.kind != sht::NOTE && (self.lies_with_code)(section)
        };
        let mut sections: Vec<_> = object.each_section().filter(|(_, section)| is_in_image(section)).collect();
        sections.sort_by_key(|(_, section)| (section.name != ".text", !section.is_code()));
        let (mut offsets, mut end) = (vec![None; object.sections.len()], 0_u64);
        for (id, section) in sections {
            let (name, align) = (&section.name, section.align.max(1));
            if !address.is_multiple_of(align) {
                return Err(Error::new(format!(
                    "the address {address:#x} is not a multiple of {align}, as `{name}` needs"
                )));
            }
            let offset = end.next_multiple_of(align);
            end = offset.saturating_add(section.size());
            if end > MOST_SIZE || address.checked_add(end).is_none() {
                return Err(Error::new(format!("`{name}` does not fit")));
            }
            if section.address != 0 && section.address != address + offset {
                return Err(Error::new(format!("`{name}` was assembled for address {:#x}", section.address)));
            }
            offsets[id.0 as usize] = Some(offset);
        }
        Ok((offsets, end))
    }
}
