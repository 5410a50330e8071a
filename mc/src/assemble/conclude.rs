//! The steps from the last statement to the object.

use gpuas_objfmt::Object;
use gpuas_syntax::SourceMap;
use gpuas_syntax::diag::Diagnostic;

use super::layout::lay_out;
use super::object::{self, Built};
use super::{Context, Finished, automatic, flat};
use crate::backend::Backend;
use crate::hazard::{self, Divided, Edit, Part, Program, Report};
use crate::lint;
use crate::{Assembly, Output, Placed};

/// Gives the edits that automatic mode made. None if layout fails, or the source must be read again.
pub(super) fn conclude(
    cx: &mut Context,
    backend: &mut dyn Backend,
    sources: &SourceMap,
    assembly: &mut Assembly,
) -> Option<Vec<Edit>> {
    close_blocks(cx, backend);
    cx.define_section_names();
    let flat = flat::flat_sections(cx).map_err(|error| cx.messages.report(error)).unwrap_or_default();
    flat::assign_addresses(cx, &flat);
    flat::warn_left_out(cx, &flat);
    lay_out(cx, backend).then_some(())?;
    cx.settle_registers(backend, &flat, sources).then_some(())?;
    let mut plan = automatic::plan(cx, backend, &flat, sources);
    if plan.as_ref().is_some_and(Report::inserts) {
        lay_out(cx, backend).then_some(())?;
    }
    if cx.debug.has_output() {
        cx.attempt(|cx| cx.write_debug_sections(backend, sources));
        lay_out(cx, backend).then_some(())?;
    }
    automatic::check_assumptions(cx);
    cx.settle_kernels();
    let edits = plan.as_ref().map_or(&[][..], |plan| &plan.edits);
    assembly.object = finish(cx, backend, &flat, edits);
    assembly.flat =
        flat::flatten(cx, &assembly.object, &flat).map_err(|error| cx.messages.report(error)).unwrap_or_default();
    (assembly.format, assembly.labels) = (cx.options.format, cx.placed_labels());
    cx.sections.free_contents();
    assembly.instructions = check(cx, backend, &assembly.object, sources, plan.as_mut());
    if !cx.messages.has_errors() && cx.options.output == Output::Object {
        let linked = backend.link(&assembly.object).map_err(|error| cx.messages.report(error)).ok().flatten();
        assembly.unlinked =
            linked.map(|linked| std::mem::replace(&mut assembly.object, linked)).filter(|_| cx.options.instructions);
    }
    assembly.kernels = cx.kernels.clone();

    plan.map(|plan| plan.edits)
}

impl Context {
    /// The whole program, as the analyses see it.
    pub(super) fn program<'a>(
        &'a self,
        object: &'a Object,
        instructions: &'a [Placed],
        sources: &'a SourceMap,
    ) -> Program<'a> {
        let Self { selection, options, kernels, .. } = self;
        Program { selection, options, object, instructions, kernels, sources, part: Part::WHOLE }
    }
}

/// Runs the checks of the finished code. Gives the instructions, if they were asked for.
fn check(
    cx: &mut Context,
    backend: &dyn Backend,
    object: &Object,
    sources: &SourceMap,
    plan: Option<&mut Report>,
) -> Vec<Placed> {
    let (program, Context { options, sections, .. }) = (cx.program(object, &[], sources), &*cx);
    let list = || sections.placed();
    let mut code = Divided::new(program, &list);
    let (mut found, mut survey) = (Vec::new(), None);
    if !cx.messages.has_errors() && sections.records.len() != 0 {
        if plan.is_none() {
            code.divide(sections.records.len(), || Box::new(sections.by_address()));
        }
        found = hazard::check(backend, &code, plan);
        if lint::wanted(options) || cx.has_counted_kernels() {
            let findings;
            (findings, survey) = lint::check(&code, &cx.mentions(), cx.has_counted_kernels());
            found.extend(findings);
        }
    }
    let instructions = Some(code).filter(|_| options.instructions).map_or_else(Vec::new, Divided::into_instructions);
    survey.inspect(|survey| cx.check_counts(survey));
    // Register allocation has reported the same by the registers' names.
    found.retain(|message| {
        message.code != lint::UNWRITTEN_REGISTER || !cx.messages.has(message.code, message.primary.span)
    });
    // Only so many are shown, and those are to be the first ones, however the program was divided.
    found.sort_by_key(|message| message.primary.span.start);
    found.into_iter().for_each(|message| cx.messages.report(message));
    instructions
}

fn close_blocks(cx: &mut Context, backend: &mut dyn Backend) {
    cx.close_block();
    cx.attempt(|cx| backend.flush(cx));
    cx.attempt(|cx| backend.end(cx));
    if let Some(kernel) = &cx.kernel {
        let (span, message) = (kernel.span, format!("kernel `{}` is never ended", kernel.name));
        cx.messages.report(Diagnostic::error("E0340", span, message).label("this has no `.endkernel`"));
        cx.attempt(|cx| cx.end_kernel(backend, span));
    }
}

/// Builds the object, and has the backend complete it unless there was an error.
fn finish(cx: &mut Context, backend: &mut dyn Backend, flat: &[gpuas_objfmt::SectionId], edits: &[Edit]) -> Object {
    let (mut messages, mut kernels) = (std::mem::take(&mut cx.messages), std::mem::take(&mut cx.kernels));
    let starts = cx.sections.take_starts();
    let Built { mut object, relocations, symbols } = object::build(cx, backend, flat, starts, &mut messages);
    automatic::store(cx, edits, &mut object);
    if !messages.has_errors() {
        let mut finished = Finished {
            options: &cx.options,
            selection: cx.selection,
            symbols: &cx.symbols,
            sections: &cx.sections,
            messages: &mut messages,
            raises_counts: cx.raises_counts,
            kernels,
            values: cx.values(),
            relocations: &relocations,
            object_symbols: &symbols,
        };
        let result = backend.finish(&mut finished, &mut object);
        kernels = finished.kernels;
        messages.attempt(result);
    }
    (cx.messages, cx.kernels) = (messages, kernels);
    object
}
