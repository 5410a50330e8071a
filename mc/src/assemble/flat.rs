//! Chooses the sections for raw binary output, and assigns section addresses.

use gpuas_objfmt::elf::sht;
use gpuas_objfmt::{Object, SectionId};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::dialect::BareBytes;

use super::emit::{MAX_OUTPUT, too_large};
use super::report::LEFT_OUT;
use super::section::{Section, TEXT};
use super::{Context, list_of, suggest_among};
use crate::Output;

/// The most names that a message lists.
const SHOWN: usize = 8;

fn used_sections(cx: &Context) -> impl Iterator<Item = SectionId> {
    cx.sections.ids().filter(|&id| cx.sections.is_used(id))
}

fn section_names(cx: &Context, ids: impl IntoIterator<Item = SectionId>) -> impl Iterator<Item = &str> {
    ids.into_iter().map(|id| cx.sections[id].header.name.as_str())
}

fn kernel_sections(cx: &Context) -> Vec<SectionId> {
    let mut sections: Vec<SectionId> = cx.kernels.iter().map(|kernel| kernel.section).collect();
    sections.dedup();
    sections
}

fn requested_section(cx: &Context, name: &str) -> Result<SectionId> {
    let kernel = || cx.kernels.iter().find(|kernel| kernel.name == name).map(|kernel| kernel.section);
    let section = cx.sections.ids().find(|&id| cx.sections[id].header.name == name);
    let default = || cx.sections.named(TEXT).filter(|_| name == super::directive::ENVY_DEFAULT);
    section.or_else(kernel).or_else(default).ok_or_else(|| {
        let names = || section_names(cx, cx.sections.ids());
        let error = Diagnostic::error("E0337", Span::default(), format!("there is no section `{name}`"));
        match suggest_among(name, names()) {
            Some(near) => error.note(format!("did you mean `{near}`?")),
            None => error.note(format!("the source has {}", list_of(names().take(SHOWN), "and"))),
        }
    })
}

/// The sections that are written as raw bytes, in order.
pub(super) fn flat_sections(cx: &Context) -> Result<Vec<SectionId>> {
    let Output::Flat { section } = &cx.options.output else { return Ok(Vec::new()) };
    let text = cx.sections.named(TEXT).filter(|&text| cx.sections.is_used(text));
    let kernels = kernel_sections(cx);
    match (section, cx.selection.dialect().bare_bytes, text, &kernels[..]) {
        (Some(name), ..) => Ok(vec![requested_section(cx, name)?]),
        (_, BareBytes::AllSections, ..) => {
            let is_wanted = |id: &SectionId| {
                let Section { header, is_explicit, .. } = &cx.sections[*id];
                header.is_code() || (*is_explicit && header.is_loaded() && header.kind != sht::NOBITS)
            };
            Ok(used_sections(cx).filter(is_wanted).collect())
        }
        (_, BareBytes::Kernels, _, [_, ..]) | (_, _, None, [] | [_]) => Ok(kernels),
        (_, _, Some(text), _) => Ok(vec![text]),
        _ => Err(Diagnostic::error("E0337", cx.kernels[1].span, "bare bytes can hold only one kernel")
            .label("this is a second kernel")
            .also(cx.kernels[0].span, "this is the first")
            .note(format!("choose one with `--section {}`", cx.kernels[0].name))),
    }
}

/// `--base` is the address of the main code. Without it, raw code may be taken to start at 0.
pub(super) fn assign_addresses(cx: &mut Context, flat: &[SectionId]) {
    if let Some(base) = cx.options.base {
        let code = || used_sections(cx).find(|&id| cx.sections[id].header.is_code());
        if let Some(main) = flat.first().copied().or_else(code) {
            cx.sections[main].address = Some(base);
            cx.sections[main].header.address = base;
        }
    } else if cx.selection.target.flat_at_zero {
        let all: Vec<SectionId> = cx.sections.ids().filter(|&id| cx.sections[id].header.is_loaded()).collect();
        let at_zero = match cx.options.output {
            Output::Object => &[],
            Output::Flat { .. } if cx.selection.dialect().bare_bytes != BareBytes::AllSections => flat,
            _ => &all,
        };
        for &id in at_zero {
            cx.sections[id].address.get_or_insert(0);
        }
    }
}

/// Warns about the source's sections that raw binary output leaves out.
pub(super) fn warn_left_out(cx: &mut Context, flat: &[SectionId]) {
    if cx.options.output != (Output::Flat { section: None }) {
        return;
    }
    let included: rustc_hash::FxHashSet<SectionId> = flat.iter().copied().collect();
    let is_left_out = |id: &SectionId| !included.contains(id) && cx.sections[*id].is_explicit;
    let left_out: Vec<SectionId> = used_sections(cx).filter(is_left_out).collect();
    let Some(&first) = left_out.first() else { return };
    let mut names = list_of(section_names(cx, left_out.iter().copied().take(SHOWN)), "and");
    if left_out.len() > SHOWN {
        names += &format!(", and {} more sections", left_out.len() - SHOWN);
    }
    let warning =
        Diagnostic::warning("W0338", LEFT_OUT, cx.sections[first].span, format!("the output leaves out {names}"))
            .label("bare bytes hold only the code")
            .note("choose a section with `--section NAME`, or write an ELF object");
    cx.messages.report(warning);
}

pub(super) fn flatten(cx: &Context, object: &Object, flat: &[SectionId]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for &id in flat {
        let section = object.section(id);
        let end = bytes.len() as u64 + section.size();
        if end > MAX_OUTPUT {
            return Err(too_large(cx.sections[id].span, MAX_OUTPUT));
        }
        bytes.extend_from_slice(section.bytes());
        bytes.resize(end as usize, 0);
    }
    Ok(bytes)
}
