//! The output formats.

use std::fmt;
use std::str::FromStr;

use gpuas_mc::{Options, Output};

use crate::families::TARGETS;
use crate::{Error, Object, c_header};

/// The output format of [`Object::to_bytes`]. It is chosen before assembling, since it decides which references may be
/// left to a loader.
///
/// Target-specific formats are selected by name: `"dksh".parse::<Format>()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    name: &'static str,
    summary: &'static str,
}

impl Format {
    /// The ELF file that the target's own tools expect.
    pub const ELF: Self = Self { name: "elf", summary: "The ELF file that the target's own tools expect" };
    /// Raw bytes. A reference that would need a relocation is an error.
    pub const BIN: Self = Self { name: "bin", summary: "Bare bytes" };
    /// A C header with the sections as arrays, label offsets and kernel facts. Its names start with the stem of
    /// the source's name.
    pub const C: Self = Self { name: "c", summary: "A C header with arrays, label offsets and kernel facts" };
    /// The source after macros, repetitions, conditions and includes.
    pub const EXPANDED: Self = Self { name: "expanded", summary: "The source after macros and includes" };
    /// Every loaded section back to back, each with its references resolved as if it were loaded alone.
    pub const SECTIONS: Self = Self { name: "sections", summary: "The bytes of every loaded section, back to back" };

    /// This format is available only from the command-line programs.
    #[cfg(feature = "cli")]
    const SOURCE: Self =
        Self { name: "source", summary: "The source as assembled, with waits and registers filled in" };

    /// Every format of every target.
    pub fn all() -> impl Iterator<Item = Self> {
        let own =
            TARGETS.iter().flat_map(|target| target.formats).map(|own| Self { name: own.name, summary: own.summary });
        let shared = [
            Self::ELF,
            Self::BIN,
            Self::C,
            Self::EXPANDED,
            Self::SECTIONS,
            #[cfg(feature = "cli")]
            Self::SOURCE,
        ];
        shared.into_iter().chain(own)
    }

    /// The name that `--format` takes.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// A one-line description.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    pub(crate) fn prepare(self, options: &mut Options, section: Option<String>) {
        options.format = self.name;
        options.expanded = self == Self::EXPANDED;
        options.labels |= self == Self::C || self == Self::SECTIONS;
        #[cfg(feature = "cli")]
        if self == Self::SOURCE {
            (options.listing, options.comments, options.instructions) = (true, true, true);
        }
        options.output = match self {
            Self::BIN => Output::Flat { section },
            Self::C | Self::SECTIONS => Output::Sections,
            _ => Output::Object,
        };
    }

    pub(crate) fn write(self, object: &Object) -> Result<Vec<u8>, Error> {
        let assembly = &object.assembly;
        let refused = |why: String| Error::new("E1012", format!("cannot write the {self} format: {why}"));
        let loaded = || object.sections().filter(|section| section.is_loaded());
        match self {
            Self::ELF => gpuas_objfmt::elf::write(&assembly.object).map_err(|error| refused(error.message)),
            Self::BIN => Ok(assembly.flat.clone()),
            #[cfg(feature = "cli")]
            Self::SOURCE => crate::assembled_source::write(object),
            Self::C => c_header::write(object).map(String::into_bytes),
            Self::EXPANDED => Ok(assembly.expanded.clone().into_bytes()),
            Self::SECTIONS => match loaded().find(|section| section.relocations().len() > 0) {
                Some(section) => Err(refused(format!("`{}` needs relocations", section.name()))),
                None => Ok(loaded().map(|section| section.bytes()).collect::<Vec<_>>().concat()),
            },
            _ => {
                let formats = assembly.selection.as_ref().map_or(&[][..], |selection| selection.target.formats);
                let own = formats.iter().find(|own| own.name == self.name).ok_or_else(|| {
                    let owner = TARGETS.iter().find(|target| target.formats.iter().any(|own| own.name == self.name));
                    refused(format!("it is only for {}", owner.map_or("another target", |target| target.name)))
                })?;
                (own.write)(assembly).map_err(refused)
            }
        }
    }
}

impl Default for Format {
    fn default() -> Self {
        Self::ELF
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::all().find(|format| format.name == name);
        found.ok_or_else(|| Error::unknown("format", name, Self::all().map(|format| format.name)))
    }
}
