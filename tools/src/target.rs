//! Choosing what to assemble for.

use gpuas_mc::backend::{Flags, Selection};

use crate::Error;
use crate::diagnostic::SETTING;
use crate::families::TARGETS;

/// A chip, and how its code is written. Each part has the name that the command line uses.
///
/// The assembler takes whatever is left unset from the source's own directives, such as `.cpu`.
///
/// ```
/// let target = gpuas::Target::new().cpu("sm_52").syntax("sass");
/// assert!(target.check().is_ok());
/// assert!(target.cpu("sm_99").check().is_err());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Target(pub(crate) Flags);

impl Target {
    /// Leaves everything unset.
    pub fn new() -> Self {
        Self::default()
    }

    /// The chip, such as `gfx600`, `g80`, `sm_50` or `g13`. An AMD chip may have settings, as in `gfx90a:xnack-`.
    #[must_use]
    pub fn cpu(mut self, name: &str) -> Self {
        self.0.cpu = Some(name.into());
        self
    }

    /// The spelling of instructions: `llvm`, `envy`, `cudasm`, `sass` or `applegpu`.
    #[must_use]
    pub fn syntax(mut self, name: &str) -> Self {
        self.0.syntax = Some(name.into());
        self
    }

    /// The kind of Tesla program: `vp`, `gp`, `fp` or `cp`.
    #[must_use]
    pub fn stage(mut self, name: &str) -> Self {
        self.0.stage = Some(name.into());
        self
    }

    /// The kind of AMD object, such as `amdgcn-amd-amdhsa`.
    #[must_use]
    pub fn triple(mut self, name: &str) -> Self {
        self.0.triple = Some(name.into());
        self
    }

    /// Refuses names that are unknown or do not go together.
    pub fn check(&self) -> Result<(), Error> {
        if self.0.cpu.is_some() {
            return self.resolve().map(drop);
        }
        // No cpu is set yet, so check that some target accepts the other settings.
        let on = |cpu: &str| self.clone().cpu(cpu).resolve();
        let cpus = || TARGETS.iter().filter_map(|target| target.cpus().next());
        if cpus().any(|cpu| on(cpu).is_ok()) {
            return Ok(());
        }
        let parts = [("syntax", &self.0.syntax), ("stage", &self.0.stage), ("triple", &self.0.triple)];
        let given: Vec<_> =
            parts.iter().filter_map(|(part, name)| Some(format!("{part} `{}`", name.as_ref()?))).collect();
        Err(Error::new(SETTING, format!("no target has {}", given.join(" and "))))
    }

    pub(crate) fn of(selection: &Selection) -> Self {
        Self(Flags {
            cpu: Some(selection.full_cpu()),
            syntax: Some(selection.syntax().into()),
            stage: selection.stage().map(Into::into),
            triple: selection.triple.map(Into::into),
        })
    }

    pub(crate) fn resolve(&self) -> Result<Selection, Error> {
        self.0.resolve(TARGETS).map_err(|why| Error::new(SETTING, why))
    }
}
