//! The cpu settings that may follow a chip's name, as in `gfx90a:sramecc+:xnack-`.

use std::fmt;

use super::Target;
use crate::assemble::{list_of, quoted};
use crate::isa::Chip;

/// A mode that a driver chooses for the GPU, and that code may rely on.
pub struct Setting {
    pub name: &'static str,
    /// The feature bit of the chips that have this setting.
    pub feature: u64,
    /// Whether it only chooses a spelling, and is on in listings unless it is turned off.
    pub is_for_listings: bool,
}

/// A setting that is on if every block of some kind has a certain line, unless the cpu says otherwise.
pub struct Implied {
    /// The directive that opens such a block.
    pub block: &'static str,
    /// The line's directive, and its argument.
    pub line: (&'static str, &'static str),
    /// The setting's index in the target's list.
    pub setting: usize,
}

/// For each of the target's settings: on, off, or left open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings(pub [Option<bool>; 5]);

/// A cpu's name, and the rest from its first colon.
pub fn split_cpu(cpu: &str) -> (&str, &str) {
    cpu.split_at(cpu.find(':').unwrap_or(cpu.len()))
}

impl Settings {
    /// The error is a message, and a sentence that lists what is right.
    pub(super) fn parse(target: &Target, chip: &Chip, text: &str) -> Result<Self, (String, String)> {
        let own = || target.settings.iter().enumerate().filter(|(_, setting)| chip.has(setting.feature));
        let choices = || match own().count() {
            0 => "it takes no setting at all".into(),
            _ => format!("expected {}, each once and with `+` or `-`", list_of(own().map(|own| own.1.name), "and")),
        };
        let mut settings = Self::default();
        for part in text.split(':').skip(1) {
            let name = part.strip_suffix(['+', '-']).unwrap_or_default();
            let place = own().find(|(_, setting)| setting.name.eq_ignore_ascii_case(name));
            match place.map(|(place, _)| settings.0[place].replace(part.ends_with('+'))) {
                Some(None) => {}
                Some(Some(_)) => return Err((format!("the setting {} is given twice", quoted(name)), choices())),
                None => return Err((format!("{} has no setting {}", chip.name, quoted(part)), choices())),
            }
        }
        Ok(settings)
    }

    /// The chip in the modes that these choose.
    pub fn apply(self, target: &Target, chip: &'static Chip) -> &'static Chip {
        let turn = |chip, (setting, on): (&Setting, Option<bool>)| {
            on.and_then(|on| target.isa.in_mode(chip, setting.name, on)).unwrap_or(chip)
        };
        target.settings.iter().zip(self.0).fold(chip, turn)
    }

    /// Takes from `other` the settings that are unset here.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|place| self.0[place].or(other.0[place])))
    }

    /// Keeps only the settings that select a mode of the chip.
    #[must_use]
    pub fn modes(mut self, target: &Target) -> Self {
        let others = target.settings.iter().map(|setting| !target.isa.modes.contains(&setting.name));
        self.0.iter_mut().zip(others).filter(|(_, is_other)| *is_other).for_each(|(state, _)| *state = None);
        self
    }

    pub fn display(self, target: &Target) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            let mut given = target.settings.iter().zip(self.0).filter_map(|(setting, on)| Some((setting.name, on?)));
            given.try_for_each(|(name, on)| write!(out, ":{name}{}", if on { '+' } else { '-' }))
        })
    }
}
