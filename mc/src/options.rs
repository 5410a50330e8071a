//! The assembler's options.

use gpuas_syntax::diag::Group;

use crate::backend::{Flags, Targets};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The targets from which [`Self::target`] and the source choose.
    pub targets: Targets,
    pub target: Flags,
    /// Names and the expressions that they are set to before the first line.
    pub defines: Vec<(String, String)>,
    pub output: Output,
    /// The name of the format that will be written. If it is empty, a directive of the source may choose one.
    pub format: &'static str,
    /// Requests a relocatable object from a target whose default output is a loadable one.
    pub relocatable: bool,
    /// Where the code will be loaded. References to it are then resolved and not left as relocations.
    pub base: Option<u64>,
    /// Describes the assembly source itself in DWARF.
    pub debug_info: bool,
    /// The folder that DWARF gives as the place of compilation.
    pub directory: String,
    pub warnings: Warnings,
    /// Fills [`crate::Assembly::labels`].
    pub labels: bool,
    /// Fills [`crate::Assembly::instructions`].
    pub instructions: bool,
    /// Fills [`crate::Assembly::listing`].
    pub listing: bool,
    /// Fills [`crate::Assembly::comments`], with the listing.
    pub comments: bool,
    /// Fills [`crate::Assembly::expanded`].
    pub expanded: bool,
    /// Fills [`crate::Assembly::definitions`].
    pub definitions: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Output {
    #[default]
    Object,
    /// An object whose references are resolved as for raw binary output, where that is possible.
    Sections,
    /// Also produces raw bytes in [`crate::Assembly::flat`], from the named section or else as the syntax decides.
    Flat { section: Option<String> },
}

/// Which warnings are reported.
#[derive(Clone, Debug, Default)]
pub struct Warnings {
    /// Turns on the groups that are off by default.
    pub all: bool,
    /// Turns warnings into errors.
    pub deny: bool,
    /// Groups switched on or off by name. The last mention counts.
    pub switches: Vec<(String, bool)>,
}

impl Warnings {
    pub fn enabled(&self, group: Group) -> bool {
        let switch = self.switches.iter().rfind(|(name, _)| name == group.name);
        switch.map_or(self.all || group.by_default, |&(_, on)| on)
    }
}
