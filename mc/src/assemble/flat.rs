//! Which sections make up bare bytes, and which have addresses.

use gpuas_objfmt::elf::sht;
use gpuas_objfmt::{Object, SectionId};
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::{Dialect, Span};

use super::emit::{MAX_OUTPUT, too_large};
use super::report::LEFT_OUT;
use super::section::{Section, TEXT};
use super::{Context, list_of, suggest_among};
use crate::Output;

/// The most names that a message lists.
const SHOWN: usize = 8;

impl Context {
    fn used_sections(&self) -> impl Iterator<Item = SectionId> {
        self.sections.ids().filter(|&id| self.sections.is_used(id))
    }

    fn section_names(&self, ids: impl IntoIterator<Item = SectionId>) -> impl Iterator<Item = &str> {
        ids.into_iter().map(|id| self.sections[id].header.name.as_str())
    }

    fn kernel_sections(&self) -> Vec<SectionId> {
        let mut sections: Vec<SectionId> = self.kernels.iter().map(|kernel| kernel.section).collect();
        sections.dedup();
        sections
    }

    fn requested_section(&self, name: &str) -> Result<SectionId> {
        let kernel = || self.kernels.iter().find(|kernel| kernel.name == name).map(|kernel| kernel.section);
        let section = self.sections.ids().find(|&id| self.sections[id].header.name == name);
        let default = || self.sections.named(TEXT).filter(|_| name == super::directive::ENVY_DEFAULT);
        section.or_else(kernel).or_else(default).ok_or_else(|| {
            let names = || self.section_names(self.sections.ids());
            let error = Diagnostic::error("E0337", Span::default(), format!("there is no section `{name}`"));
            match suggest_among(name, names()) {
                Some(near) => error.note(format!("did you mean `{near}`?")),
                None => error.note(format!("the source has {}", list_of(names().take(SHOWN), "and"))),
            }
        })
    }

    /// The sections that are written as bare bytes, in order.
    pub(super) fn flat_sections(&self) -> Result<Vec<SectionId>> {
        let Output::Flat { section } = &self.options.output else { return Ok(Vec::new()) };
        let text = self.sections.named(TEXT).filter(|&text| self.sections.is_used(text));
        let kernels = self.kernel_sections();
        match (section, self.dialect(), text, &kernels[..]) {
            (Some(name), ..) => Ok(vec![self.requested_section(name)?]),
            (_, Dialect::Envy, ..) => {
                let is_wanted = |id: &SectionId| {
                    let Section { header, is_explicit, .. } = &self.sections[*id];
                    header.is_code() || (*is_explicit && header.is_loaded() && header.kind != sht::NOBITS)
                };
                Ok(self.used_sections().filter(is_wanted).collect())
            }
            (_, Dialect::Cudasm, _, [_, ..]) | (_, _, None, [] | [_]) => Ok(kernels),
            (_, _, Some(text), _) => Ok(vec![text]),
            _ => Err(Diagnostic::error("E0337", self.kernels[1].span, "bare bytes can hold only one kernel")
                .label("this is a second kernel")
                .also(self.kernels[0].span, "this is the first")
                .note(format!("choose one with `--section {}`", self.kernels[0].name))),
        }
    }

    /// `--base` is the address of the main code. Without it, bare code may be taken to start at 0.
    pub(super) fn assign_addresses(&mut self, flat: &[SectionId]) {
        if let Some(base) = self.options.base {
            let code = || self.used_sections().find(|&id| self.sections[id].header.is_code());
            if let Some(main) = flat.first().copied().or_else(code) {
                self.sections[main].address = Some(base);
                self.sections[main].header.address = base;
            }
        } else if self.selection.target.flat_at_zero {
            let all: Vec<SectionId> = self.sections.ids().filter(|&id| self.sections[id].header.is_loaded()).collect();
            let at_zero = match self.options.output {
                Output::Object => &[],
                Output::Flat { .. } if self.dialect() != Dialect::Envy => flat,
                _ => &all,
            };
            for &id in at_zero {
                self.sections[id].address.get_or_insert(0);
            }
        }
    }

    /// Names what the source wrote and bare bytes lack.
    pub(super) fn warn_left_out(&mut self, flat: &[SectionId]) {
        if self.options.output != (Output::Flat { section: None }) {
            return;
        }
        let included: rustc_hash::FxHashSet<SectionId> = flat.iter().copied().collect();
        let is_left_out = |id: &SectionId| !included.contains(id) && self.sections[*id].is_explicit;
        let left_out: Vec<SectionId> = self.used_sections().filter(is_left_out).collect();
        let Some(&first) = left_out.first() else { return };
        let mut names = list_of(self.section_names(left_out.iter().copied().take(SHOWN)), "and");
        if left_out.len() > SHOWN {
            names += &format!(", and {} more sections", left_out.len() - SHOWN);
        }
        let warning =
            Diagnostic::warning("W0338", LEFT_OUT, self.sections[first].span, format!("the output leaves out {names}"))
                .label("bare bytes hold only the code")
                .note("choose a section with `--section NAME`, or write an ELF object");
        self.report(warning);
    }

    pub(super) fn flatten(&self, object: &Object, flat: &[SectionId]) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for &id in flat {
            let section = object.section(id);
            let end = bytes.len() as u64 + section.size();
            if end > MAX_OUTPUT {
                return Err(too_large(self.sections[id].span, MAX_OUTPUT));
            }
            bytes.extend_from_slice(section.bytes());
            bytes.resize(end as usize, 0);
        }
        Ok(bytes)
    }
}
