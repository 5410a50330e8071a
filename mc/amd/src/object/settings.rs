//! The settings of a cpu, and the flags of the ELF header that hold some of them with the chip.

use gpuas_mc::backend::{Implied, Selection, Setting, Settings};
use gpuas_mc::isa::Chip;
use gpuas_objfmt::Header;
use gpuas_syntax::diag::Diagnostic;

use super::flavour::Flavour;
use crate::table::{ISA, feature, property};

const fn setting(name: &'static str, feature: u64) -> Setting {
    Setting { name, feature, is_for_listings: false }
}

/// The first two are part of the target's name in an object. The others only say how a source is read.
pub(super) const SETTINGS: [Setting; 5] = [
    setting("sramecc", feature::SRAMECC),
    setting("xnack", feature::XNACK),
    setting("wavefrontsize64", feature::RDNA),
    setting("cumode", feature::RDNA),
    Setting { is_for_listings: true, ..setting("real-true16", feature::TRUE16 | feature::FAKE16) },
];
const XNACK: usize = 1;
const WAVE64: usize = 2;
const CU_MODE: usize = 3;

/// Compilers say the size of a wave only in its descriptor.
pub(super) const IMPLIED: Implied =
    Implied { block: ".amdhsa_kernel", line: (super::descriptor::WAVE32.directive, "0"), setting: WAVE64 };

pub(super) const CHIP_MASK: u32 = 0xff;
const GENERIC_VERSION_SHIFT: u32 = 24;

/// Whether an access may be repeated after a page fault.
pub fn may_replay(selection: &Selection) -> bool {
    selection.machine.chip.has(feature::XNACK) && selection.settings.0[XNACK] != Some(false)
}

/// Whether a workgroup stays on one compute unit, and not on a pair.
pub(super) fn is_cu_mode(selection: &Selection) -> bool {
    selection.settings.0[CU_MODE] == Some(true)
}

/// Completes the error for a line that needs the other wave size.
pub(super) fn other_wave_size(error: Diagnostic, selection: &Selection) -> Diagnostic {
    let (lanes, name) = (super::allocation::lanes(selection.machine.chip), SETTINGS[WAVE64].name);
    let sign = if lanes == 32 { '+' } else { '-' };
    let error = error.label(format!("this code is for waves of {lanes}"));
    error.note(format!("choose the other size with `.cpu \"{}:{name}{sign}\"`", selection.cpu()))
}

pub(super) fn in_target_id(Settings([sramecc, xnack, ..]): Settings) -> Settings {
    Settings([sramecc, xnack, None, None, None])
}

/// The same chip, with waves of `lanes` lanes if it has a choice.
pub fn with_lanes(chip: &'static Chip, lanes: u64) -> &'static Chip {
    ISA.in_mode(chip, SETTINGS[WAVE64].name, lanes == 64).unwrap_or(chip)
}

pub(super) fn with_wave64(mut settings: Settings) -> Settings {
    settings.0[WAVE64] = Some(true);
    settings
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

/// The smallest set of settings that gives a header's flags.
pub(super) fn settings_of(flavour: Flavour, chip: &Chip, header: &Header) -> Option<Settings> {
    let states = [None, Some(false), Some(true)];
    let mut all = states.into_iter().flat_map(|first| states.map(|second| Settings([first, second, None, None, None])));
    all.find(|&settings| elf_flags(flavour, chip, settings) == header.flags)
}
