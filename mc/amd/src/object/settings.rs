//! The settings `sramecc` and `xnack`, and the flags of the ELF header that hold them with the chip.

use gpuas_mc::backend::{Selection, Setting, Settings};
use gpuas_mc::isa::Chip;
use gpuas_objfmt::Header;

use super::flavour::Flavour;
use crate::table::{feature, property};

pub(super) const SETTINGS: [Setting; 2] =
    [Setting { name: "sramecc", feature: feature::SRAMECC }, Setting { name: "xnack", feature: feature::XNACK }];
const XNACK: usize = 1;

pub(super) const CHIP_MASK: u32 = 0xff;
const GENERIC_VERSION_SHIFT: u32 = 24;

/// Whether an access may be repeated after a page fault.
pub fn may_replay(selection: &Selection) -> bool {
    selection.machine.chip.has(feature::XNACK) && selection.settings.0[XNACK] != Some(false)
}

pub(super) fn elf_flags(flavour: Flavour, chip: &Chip, settings: Settings) -> u32 {
    // HSA has two bits for each setting. The others have one, which is set unless it is off.
    let bits = |setting: usize| match (flavour, settings.0[setting]) {
        _ if !chip.has(SETTINGS[setting].feature) => 0,
        (Flavour::Hsa, state) => state.map_or(1, |on| 2 + u32::from(on)) << [10, 8][setting],
        (_, state) => u32::from(state != Some(false)) << [9, 8][setting],
    };
    let version = if flavour == Flavour::Hsa { chip.get(property::GENERIC_VERSION) } else { 0 };
    chip.get(property::ELF_FLAGS) | bits(0) | bits(1) | version << GENERIC_VERSION_SHIFT
}

/// The fewest that give a header's flags.
pub(super) fn settings_of(flavour: Flavour, chip: &Chip, header: &Header) -> Option<Settings> {
    let states = [None, Some(false), Some(true)];
    let mut all = states.into_iter().flat_map(|first| states.map(|second| Settings([first, second])));
    all.find(|&settings| elf_flags(flavour, chip, settings) == header.flags)
}
