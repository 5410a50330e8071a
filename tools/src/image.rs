//! An object as it lies in GPU memory.

use std::collections::HashMap;

use gpuas_mc::target::ApplyRelocation;
use gpuas_objfmt::elf::{em, stt};
use gpuas_objfmt::{Link, Place, SymbolId, amd};

use crate::{Error, Format, Object, Section};

/// No image is made larger than this.
const MAX_SIZE: u64 = 1 << 30;

/// Code and data that are ready to copy to one address. See [`Object::relocate`].
#[derive(Clone, Debug)]
pub struct Image {
    bytes: Vec<u8>,
    addresses: HashMap<String, u64>,
    shared_bytes: u64,
}

impl Image {
    /// What to copy.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The address of a symbol that lies in the image.
    pub fn address(&self, symbol: &str) -> Option<u64> {
        self.addresses.get(symbol).copied()
    }

    /// The bytes of local data share that an AMD object's LDS symbols take.
    pub fn shared_bytes(&self) -> u64 {
        self.shared_bytes
    }
}

impl Object {
    /// Lays out the loaded sections from `address`, the main code first, and applies the relocations. `resolve` gives
    /// the values of the symbols that the image lacks.
    ///
    /// ```
    /// let source = ".cpu gfx600\ns_endpgm\nself: .quad self\n.long scratch";
    /// let object = gpuas::Assembler::default().assemble("k.s", source)?;
    /// let image = object.relocate(0x8000, |name| (name == "scratch").then_some(0x77))?;
    /// assert_eq!(image.bytes()[4..], [0x04, 0x80, 0, 0, 0, 0, 0, 0, 0x77, 0, 0, 0]);
    /// assert_eq!(image.address("self"), Some(0x8004));
    /// # Ok::<(), gpuas::Error>(())
    /// ```
    pub fn relocate(&self, address: u64, mut resolve: impl FnMut(&str) -> Option<u64>) -> Result<Image, Error> {
        let object = &self.assembly.object;
        let image = match self.assembly.selection {
            _ if self.format != Format::ELF || self.has_base => {
                Err("only an ELF object with no base address has all its relocations".into())
            }
            // AMD's relocations come with their own rules of layout, for LDS and a global offset table.
            _ if object.header.machine == em::AMDGPU => match amd::relocate(object, address, &mut resolve) {
                Ok(amd::Image { bytes, symbols, lds_size }) => {
                    Ok(Image { bytes, addresses: symbols.into_iter().collect(), shared_bytes: lds_size })
                }
                Err(error) => Err(error.message),
            },
            Some(selection) => self.load(address, selection.target.apply_relocation, &mut resolve),
            None => Err("it has no target".into()),
        };
        image.map_err(|why| Error::new("E1012", format!("cannot relocate `{}`: {why}", self.name)))
    }

    /// A cubin's constant banks and shared memory have address spaces of their own.
    fn is_in_image(&self, section: &Section) -> bool {
        let is_per_kernel = matches!(self.assembly.object.section(section.id).info, Link::Section(_));
        section.is_code() || section.is_loaded() && !is_per_kernel && !section.name().starts_with(".nv.constant")
    }

    /// The offset of each section in the image, and the image's size.
    fn lay_out(&self, address: u64) -> Result<(Vec<Option<u64>>, u64), String> {
        let mut sections: Vec<Section> = self.sections().filter(|section| self.is_in_image(section)).collect();
        sections.sort_by_key(|section| (section.name() != ".text", !section.is_code()));
        let (mut offsets, mut end) = (vec![None; self.sections().len()], 0_u64);
        for section in sections {
            let (name, align) = (section.name(), section.align());
            if !address.is_multiple_of(align) {
                return Err(format!("the address {address:#x} is not a multiple of {align}, as `{name}` needs"));
            }
            let offset = end.next_multiple_of(align);
            end = offset.saturating_add(section.size());
            if end > MAX_SIZE || address.checked_add(end).is_none() {
                return Err(format!("`{name}` does not fit"));
            }
            let fixed = self.assembly.object.section(section.id).address;
            if fixed != 0 && fixed != address + offset {
                return Err(format!("`{name}` was assembled for address {fixed:#x}"));
            }
            offsets[section.index()] = Some(offset);
        }
        Ok((offsets, end))
    }

    fn load(
        &self,
        address: u64,
        apply: ApplyRelocation,
        resolve: &mut dyn FnMut(&str) -> Option<u64>,
    ) -> Result<Image, String> {
        let object = &self.assembly.object;
        let (offsets, size) = self.lay_out(address)?;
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
                .ok_or_else(|| format!("`{name}` is not in the image, and no value was given for it"))
        };

        let mut bytes = vec![0; size as usize];
        for (section, offset) in object.sections.iter().zip(&offsets) {
            let Some(offset) = *offset else { continue };
            let contents = &mut bytes[offset as usize..][..section.bytes().len()];
            contents.copy_from_slice(section.bytes());
            for entry in &section.relocations {
                let site = contents.get_mut(entry.offset as usize..).ok_or("a relocation lies outside its section")?;
                let symbol = entry.symbol.map_or(Ok(0), &mut value)?;
                apply(entry.kind, site, symbol, entry.addend, address + offset + entry.offset)
                    .map_err(|why| format!("at {}+{:#x}, {why}", section.name, entry.offset))?;
            }
        }
        let named = object.each_symbol().filter(|(_, symbol)| symbol.kind != stt::SECTION);
        let addresses = named.filter_map(|(id, symbol)| Some((symbol.name.clone(), in_image(id)?))).collect();
        Ok(Image { bytes, addresses, shared_bytes: 0 })
    }
}
