//! A chip: one row of a description's data.

pub struct Chip {
    /// Its place among the chips of its instruction set.
    pub index: u8,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// One of the generated `generation::*` constants, which increase from old to new along each branch.
    pub generation: u8,
    /// A bit for its generation, and for each ancestor of that generation.
    pub lineage: u32,
    /// A bit for each of [`super::Isa::modes`] that is on.
    pub modes: u8,
    pub features: u64,
    pub properties: &'static [u32],
    /// Indexed by the generated `class::*` constants. A class that the chip lacks has no registers.
    pub classes: &'static [Class],
}

pub struct Class {
    pub noun: &'static str,
    pub size: u16,
    /// How far the index moves from one register of a run to the next.
    pub step: u8,
}

/// One of the generated `property::*`.
#[derive(Clone, Copy)]
pub struct Property(pub u8);

impl Chip {
    /// One more than the index of a run's last register.
    #[inline]
    pub fn end_of(&self, reg: super::Reg) -> u32 {
        u32::from(reg.index) + u32::from(reg.count) * u32::from(self.class(reg.class).step)
    }

    /// Takes one of the generated `feature::*`.
    pub fn has(&self, feature: u64) -> bool {
        self.features & feature != 0
    }

    /// Whether its generation is this one, or descends from it.
    pub fn is_since(&self, generation: u8) -> bool {
        self.lineage >> generation & 1 == 1
    }

    pub fn get(&self, property: Property) -> u32 {
        self.properties[usize::from(property.0)]
    }

    #[inline]
    pub fn class(&self, class: u8) -> &'static Class {
        &self.classes[usize::from(class)]
    }

    /// Case is ignored.
    pub fn is_named(&self, name: &str) -> bool {
        self.aliases.iter().chain([&self.name]).any(|own| own.eq_ignore_ascii_case(name))
    }
}

impl PartialEq for Chip {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Chip {}

impl std::fmt::Debug for Chip {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.name)
    }
}
