//! The Tesla backend. It produces a cubin if the source has kernels, and otherwise a relocatable object.

use gpuas_mc::backend::{self, Emitter, KernelAbi, ObjectWriter, Reference, Relocate};
use gpuas_mc::flow::RegisterCounts;
use gpuas_mc::{Arguments, Context, Encoded, Finished, Kernel, Output, Parameter};
use gpuas_objfmt::elf::{et, sht};
use gpuas_objfmt::{Object, Section, SectionId};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cubin::{self, Cubin};
use super::directives::{Block, Segment};
use super::table::{property, stage};
use super::{chip, kernel, relocation};

/// Names the stage of an object that is not for compute, since the stage changes what its bits mean.
pub(super) const STAGE_SECTION: &str = ".tesla.stage";

#[derive(Default)]
pub(super) struct Backend {
    /// Gathers the samplers and the global variables; the rest is filled in after layout.
    pub cubin: Cubin,
    pub segments: Vec<Segment>,
    /// The `.entry` and `.constseg` blocks that are open, innermost last.
    pub blocks: Vec<Block>,
    /// The kernels that came from `.entry`, by the span of their names.
    pub entries: FxHashSet<u32>,
    /// The first directive that only a cubin can hold.
    pub needs_cubin: Option<Span>,
    /// The offsets in `c14[]` that `.globalvar` has taken, each with the variable's name.
    pub address_slots: FxHashMap<u32, Span>,
    /// What `.nv_info_words` adds, by the kernel's section.
    pub records: FxHashMap<SectionId, Vec<u32>>,
    /// The register counts of each kernel.
    registers: Vec<RegisterCounts>,
    branches: kernel::Branches,
    first_outside_kernel: Option<Span>,
}

impl Emitter for Backend {
    fn emit(&mut self, cx: &mut Context, instruction: &Encoded) -> Result<()> {
        if cx.kernel.is_none() {
            self.first_outside_kernel.get_or_insert(instruction.span);
        }
        self.expect_opened(cx, instruction.span);
        if self.is_in_constants() {
            return Err(Diagnostic::error("E0701", instruction.span, "a `.constseg` block holds only data")
                .label("end the block before this instruction"));
        }
        self.branches.note(cx, instruction);
        cx.append(instruction)
    }

    fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Option<Result<()>> {
        self.run_directive(cx, name, arguments)
    }

    fn end(&mut self, cx: &mut Context) -> Result<()> {
        self.close_blocks(cx, true);
        if self.first_outside_kernel.is_none() {
            self.branches.check(cx);
        }
        match (cx.kernels.first(), self.first_outside_kernel, self.needs_cubin) {
            (Some(kernel), Some(span), _) => {
                Err(Diagnostic::error("E0702", span, "this instruction is outside every kernel")
                    .label("move it into the kernel that uses it")
                    .also(kernel.span, "this kernel makes the file a cubin, which holds no other code"))
            }
            (None, _, Some(span)) if !cx.messages.has_errors() => {
                Err(Diagnostic::error("E0702", span, "only a cubin can hold this")
                    .label("the source has no `.kernel` or `.entry`"))
            }
            _ => Ok(()),
        }
    }
}

impl backend::Backend for Backend {}

impl KernelAbi for Backend {
    fn begin_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        kernel::begin(cx, kernel)
    }

    fn parameter(&mut self, cx: &mut Context, parameter: &Parameter) -> Result<Option<i64>> {
        cx.kernel.as_ref().map(|open| kernel::place_parameter(open, parameter).map(i64::from)).transpose()
    }

    fn shared_base(&self, kernel: &Kernel) -> u32 {
        kernel::shared_base(kernel)
    }

    fn end_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        self.registers.push(cx.registers_of(kernel));
        self.close_blocks(cx, false);
        Ok(())
    }
}

impl ObjectWriter for Backend {
    fn relocation(&self, reference: &Reference) -> Option<Relocate> {
        relocation::choose(reference)
    }

    fn finish(&mut self, cx: &mut Finished, object: &mut Object) -> Result<()> {
        let machine = cx.selection.machine;
        let chip = machine.chip.get(property::SM);
        let Some(first) = cx.kernels.first() else {
            object.header = chip::header(chip, et::REL);
            if machine.stage != stage::CP && object.find_section(STAGE_SECTION).is_none() {
                let name = machine.isa.stages[usize::from(machine.stage)];
                object.add_section(Section::new(STAGE_SECTION, sht::PROGBITS, 0, 1, name.into()));
            }
            return Ok(());
        };
        if cx.options.base.is_some() && cx.options.output == Output::Object {
            return Err(Diagnostic::error("E0702", first.span, "`--base` cannot move the kernels of a cubin")
                .label("a loader runs this kernel from address 0")
                .note("leave out `--base`, or write bare code with `--format bin`"));
        }
        let relocated = object
            .each_section()
            .filter(|(_, section)| section.is_loaded())
            .find_map(|(id, section)| Some(cx.relocation_span(id, section.relocations.first()?.offset)));
        if let Some(span) = relocated {
            return Err(Diagnostic::error(
                "E0702",
                span,
                "a cubin cannot hold the address of a symbol outside its kernels",
            )
            .label("nothing would fill this in")
            .note("a kernel reads such an address from `c14[]`: see `.globalvar`"));
        }
        let mut cubin = Cubin { chip, ..std::mem::take(&mut self.cubin) };
        let mut kernels = std::mem::take(&mut cx.kernels);
        for (kernel, registers) in kernels.iter_mut().zip(&self.registers) {
            let is_entry = self.entries.contains(&kernel.span.start);
            let records = self.records.remove(&kernel.section).unwrap_or_default();
            cubin.kernels.push(cubin::Kernel { records, ..kernel::describe(cx, object, kernel, registers, is_entry) });
        }
        cx.kernels = kernels;
        self.add_segments(cx, &mut cubin);
        cubin::elf::complete(object, &cubin);
        Ok(())
    }
}
