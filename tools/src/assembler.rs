//! The assembler's API, which turns source text into an object.

use gpuas_mc::isa::Machine;
use gpuas_mc::{Assembly, Options};
use gpuas_syntax::diag::Group;

use crate::families::TARGETS;
use crate::{Diagnostic, Error, Format, Includes, Object, Severity, Target};

const OUTPUT_NAME: Group = Group { name: "output-name", by_default: true };

/// The assembler's settings. It holds no other state, so it can be reused for many sources and shared between threads.
///
/// ```
/// use gpuas::{Assembler, Format, Target};
///
/// let assembler = Assembler::new(Target::new().cpu("gfx600")).format(Format::BIN).define("COUNT", "3");
/// let code = assembler.assemble("wait.s", "s_nop COUNT")?.to_bytes()?;
/// assert_eq!(code, [0x03, 0x00, 0x80, 0xbf]);
/// # Ok::<(), gpuas::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Assembler {
    options: Options,
    format: Option<Format>,
    section: Option<String>,
}

impl Assembler {
    /// Makes ELF objects for `target`, with the default warnings.
    pub fn new(target: Target) -> Self {
        Self { options: Options { target: target.0, ..Options::default() }, ..Self::default() }
    }

    /// Sets the format that [`Object::to_bytes`] returns. The default is ELF, or DKSH if the source has `.dksh`.
    #[must_use]
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Selects the section that [`Format::BIN`] outputs.
    #[must_use]
    pub fn section(mut self, name: &str) -> Self {
        self.section = Some(name.into());
        self
    }

    /// Sets a symbol to an expression before the first line.
    #[must_use]
    pub fn define(mut self, name: &str, value: &str) -> Self {
        self.options.defines.push((name.into(), value.into()));
        self
    }

    /// Requests a relocatable object from a target whose default output is a loadable one.
    #[must_use]
    pub fn relocatable(mut self, relocatable: bool) -> Self {
        self.options.relocatable = relocatable;
        self
    }

    /// Says where the code will be loaded, so that references to it need no relocation.
    #[must_use]
    pub fn base(mut self, address: u64) -> Self {
        self.options.base = Some(address);
        self
    }

    /// Adds DWARF line tables for the source, whose name is relative to `directory`.
    #[must_use]
    pub fn debug_info(mut self, directory: &str) -> Self {
        self.options.debug_info = true;
        self.options.directory = directory.into();
        self
    }

    /// Keeps the source text, which [`Object::statements`] needs.
    #[must_use]
    pub fn statements(mut self, keep: bool) -> Self {
        (self.options.listing, self.options.definitions) = (keep, keep);
        self
    }

    /// Takes what follows `-W` on the command line: `all`, `error` or one of the [`warning_groups`], with or
    /// without `no-` before it.
    pub fn warnings(mut self, switch: &str) -> Result<Self, Error> {
        let warnings = &mut self.options.warnings;
        let groups = || warning_groups().map(|(name, _)| name);
        match switch.strip_prefix("no-").map_or((switch, true), |name| (name, false)) {
            ("error", on) => warnings.deny = on,
            ("all", true) => warnings.all = true,
            ("all", false) => warnings.switches.extend(groups().map(|name| (name.into(), false))),
            (name, on) if groups().any(|group| group == name) => warnings.switches.push((name.into(), on)),
            (name, _) => {
                return Err(Error::unknown("warning group", name, ["all", "error"].into_iter().chain(groups())));
            }
        }
        Ok(self)
    }

    /// Assembles a source that includes no files. `name` is what messages call it.
    pub fn assemble(&self, name: &str, source: impl Into<Vec<u8>>) -> Result<Object, Error> {
        self.assemble_with(name, source, &mut |_: &str| None)
    }

    /// Assembles a source, reading included files from `includes`.
    pub fn assemble_with(
        &self,
        name: &str,
        source: impl Into<Vec<u8>>,
        includes: &mut dyn Includes,
    ) -> Result<Object, Error> {
        let mut read = |name: &str, from: &str| includes.read(name, from).map_err(|error| error.to_string());
        self.finish(name, gpuas_mc::assemble(name, source.into(), &self.options(), &mut read))
    }

    /// Records each instruction's source location, so that [`Object::report`] can name lines and labels.
    #[must_use]
    pub fn keep_instructions(mut self) -> Self {
        (self.options.instructions, self.options.labels) = (true, true);
        self
    }

    /// Checks the defines for errors without assembling a source.
    #[doc(hidden)]
    pub fn check_defines(&self) -> Result<(), Error> {
        gpuas_mc::check_defines(&self.options()).map_err(|found| Error::new(found.code, found.message.clone()))
    }

    /// Builds a warning about the output file's name, unless its group is off. Under `-Werror` it is returned as an
    /// error.
    #[doc(hidden)]
    pub fn output_name_warning(&self, code: &'static str, message: String) -> Result<Option<Diagnostic>, Error> {
        let warnings = &self.options.warnings;
        let severity = if warnings.deny { Severity::Error } else { Severity::Warning };
        let found = Diagnostic::unplaced(severity, code, message).in_group(OUTPUT_NAME.name);
        match warnings.enabled(OUTPUT_NAME) {
            true if warnings.deny => Err(Error::from_diagnostics(vec![found])),
            is_shown => Ok(is_shown.then_some(found)),
        }
    }

    pub(crate) fn machine(&self) -> Result<Machine, Error> {
        Ok(Target(self.options.target.clone()).resolve()?.machine)
    }

    pub(crate) fn options(&self) -> Options {
        let mut options = Options { targets: TARGETS, ..self.options.clone() };
        if let Some(format) = self.format {
            format.prepare(&mut options, self.section.clone());
        }
        options
    }

    pub(crate) fn finish(&self, name: &str, mut assembly: Assembly) -> Result<Object, Error> {
        let located = assembly.diagnostics.iter().map(|found| Diagnostic::locate(found, &assembly.sources)).collect();
        if assembly.failed() {
            return Err(Error::from_diagnostics(located));
        }
        if !self.options.listing && !self.options.instructions && assembly.listing.is_empty() {
            // Free the source text: it is the largest allocation, and writing the file needs the memory.
            assembly.sources = Default::default();
        }
        Ok(Object {
            format: self.format.or_else(|| assembly.format.parse().ok()).unwrap_or_default(),
            assembly,
            name: name.into(),
            has_base: self.options.base.is_some(),
            warnings: located,
            file: None,
        })
    }
}

/// The name of each group of warnings, and whether it is on by default.
pub fn warning_groups() -> impl Iterator<Item = (&'static str, bool)> {
    gpuas_mc::groups(TARGETS).into_iter().chain([OUTPUT_NAME]).map(|group| (group.name, group.by_default))
}
