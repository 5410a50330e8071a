//! The report on a source's kernels, as text, as JSON or as a web page.

mod json;
mod page;
pub(crate) mod text;

use gpuas_mc::backend::Selection;
use gpuas_mc::report::{KernelReport, Limit, Line, Loop, Resource};
use gpuas_mc::{Assembly, Label};

use crate::{Assembler, Error, Object};

/// How a report is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum ReportStyle {
    /// For a terminal
    Text,
    /// For programs
    Json,
    /// A web page that draws the live registers beside the listing
    Html,
}

pub(crate) struct Report<'a> {
    pub assembly: &'a Assembly,
    pub selection: Selection,
    pub kernels: Vec<KernelReport>,
    /// False if the source is an internal listing, whose line numbers mean nothing to the user.
    has_lines: bool,
}

impl<'a> Report<'a> {
    pub fn of(assembly: &'a Assembly, has_lines: bool) -> Option<Self> {
        Some(Self { assembly, selection: assembly.selection?, kernels: gpuas_mc::report::report(assembly), has_lines })
    }

    /// The line number in the source, or that of the outermost macro call.
    fn line_number(&self, line: &Line) -> Option<u32> {
        let sources = &self.assembly.sources;
        Some(sources.line(&sources.outermost_call(line.span).filter(|_| self.has_lines)?).1)
    }

    /// The label at the start of a loop. It may come before a control word.
    pub fn label(&self, kernel: &KernelReport, own: &Loop) -> Option<&'a Label> {
        let (first, before) =
            (&kernel.lines[own.lines.start], own.lines.start.checked_sub(1).map(|index| &kernel.lines[index]));
        let is_at_start =
            |offset: u64| offset <= first.offset.into() && before.is_none_or(|line| offset > line.offset.into());
        let label =
            self.assembly.labels.iter().rfind(|label| label.section == first.section && is_at_start(label.offset));
        label.filter(|label| self.has_lines || !label.name.starts_with(".L"))
    }

    /// A resource's name in JSON, and its name after a count in a sentence.
    fn resource(&self, limit: &Limit) -> (&'static str, &'static str) {
        let pipeline = self.selection.target.pipeline;
        match limit.resource {
            Resource::Registers(file) => (pipeline.files[file].name, pipeline.register_nouns[file]),
            Resource::SharedMemory => ("shared_bytes", "bytes of shared memory"),
            Resource::WorkgroupSize => ("workgroup_size", "threads in a workgroup"),
        }
    }

    /// Describes a limit, as in "49 VGPRs; 48 would give 5".
    fn advice(&self, limit: &Limit) -> String {
        let gain = limit.gain.map(|(amount, waves)| format!("; {amount} would give {waves}"));
        format!("{} {}{}", limit.amount, self.resource(limit).1, gain.unwrap_or_default())
    }

    fn write(&self, name: &str, style: ReportStyle) -> String {
        match style {
            ReportStyle::Text => {
                self.kernels.iter().map(|kernel| text::kernel(self, kernel)).collect::<Vec<_>>().join("\n")
            }
            ReportStyle::Json => json::write(self),
            ReportStyle::Html => page::write(self, name),
        }
    }
}

impl Object {
    /// Each kernel's registers, occupancy, mix of instructions and loops, as `gpuas --report` gives them. It names lines
    /// and local labels only after [`Assembler::keep_instructions`].
    pub fn report(&self, style: ReportStyle) -> Result<String, Error> {
        if self.assembly.instructions.is_empty()
            && self.sections().any(|section| section.is_code() && section.size() > 0)
        {
            return report_of_listing(&self.name, self.listing()?, style);
        }
        Ok(Report::of(&self.assembly, true).map(|report| report.write(&self.name, style)).unwrap_or_default())
    }
}

impl std::str::FromStr for ReportStyle {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let styles = [("text", Self::Text), ("json", Self::Json), ("html", Self::Html)];
        let found = styles.into_iter().find(|style| style.0 == name).map(|style| style.1);
        found.ok_or_else(|| Error::unknown("style of report", name, styles.into_iter().map(|style| style.0)))
    }
}

/// The report on a file, given its listing.
pub(crate) fn report_of_listing(name: &str, listing: String, style: ReportStyle) -> Result<String, Error> {
    let object = Assembler::default().warnings("no-all")?.keep_instructions().assemble("the listing", listing)?;
    Ok(Report::of(&object.assembly, false).map(|report| report.write(name, style)).unwrap_or_default())
}
