//! The image of an object in GPU memory, with its relocations applied.

use std::collections::HashMap;

use crate::{Error, Format, Object};

/// Code and data that are ready to copy to one address. See [`Object::relocate`].
#[derive(Clone, Debug)]
pub struct Image {
    bytes: Vec<u8>,
    addresses: HashMap<String, u64>,
    shared_bytes: u64,
}

impl Image {
    /// The bytes to copy to GPU memory.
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
        let refused = |why: &str| Error::new("E1012", format!("cannot relocate `{}`: {why}", self.name));
        if self.format != Format::ELF || self.has_base {
            return Err(refused("only an ELF object with no base address has all its relocations"));
        }
        let target = self.assembly.selection.ok_or_else(|| refused("it has no target"))?.target;
        let image =
            (target.load)(&self.assembly.object, address, &mut resolve).map_err(|error| refused(&error.message))?;
        Ok(Image {
            bytes: image.bytes,
            addresses: image.symbols.into_iter().collect(),
            shared_bytes: image.shared_bytes,
        })
    }
}
