//! Where a kernel's code goes, and what it needs in order to run.

use gpuas_mc::backend::common;
use gpuas_mc::flow::RegisterCounts;
use gpuas_mc::isa::{Fixup, Machine, OperandValue};
use gpuas_mc::{Context, Encoded, Finished, Kernel, Parameter, SymbolRef};
use gpuas_objfmt::elf::sht;
use gpuas_objfmt::{Object, SectionId};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::cubin::{self, LAUNCH_HEADER, RESOURCES, Resources, Variable, elf};
use super::table::{class, inst, name, stage};

/// The hardware fills at most 64 words of shared memory with parameters.
const MOST_PARAMETER_BYTES: u32 = 256;
pub(super) const MOST_THREADS: u128 = 512;
const MOST_DEPTH: u32 = 64;

pub(super) fn begin(cx: &mut Context, kernel: &Kernel) -> Result<()> {
    let section =
        cx.sections.get_or_add(&format!("{}{}", crate::elf::TEXT, kernel.name), sht::PROGBITS, elf::CODE_FLAGS, 4);
    cx.sections.set_address(section, 0);
    cx.sections.enter(section);
    if cx.selection.machine.stage != stage::CP {
        return Err(Diagnostic::error("E0702", kernel.span, "only compute programs can be kernels")
            .label("this needs `.stage cp`")
            .note("write a graphics program without `.kernel` or `.entry`"));
    }
    expect_plain_name(&kernel.name, kernel.span)
}

pub(super) fn shared_base(kernel: &Kernel) -> u32 {
    LAUNCH_HEADER + kernel.parameter_bytes
}

/// Parameters lie in shared memory, between the launch header and the `.shared` variables.
pub(super) fn place_parameter(kernel: &Kernel, parameter: &Parameter) -> Result<u32> {
    let refuse = |message: String, label| Err(Diagnostic::error("E0702", parameter.span, message).label(label));
    let end = parameter.offset.saturating_add(parameter.size);
    if end > MOST_PARAMETER_BYTES {
        return refuse(
            format!("the parameters of a kernel can take at most {MOST_PARAMETER_BYTES} bytes"),
            "this one does not fit",
        );
    }
    if kernel.shared_bytes > 0 {
        return refuse("parameters come first in shared memory".into(), "move this above `.shared`");
    }
    expect_plain_name(&parameter.name, parameter.span)?;
    Ok(LAUNCH_HEADER + parameter.offset)
}

pub(super) fn expect_plain_name(name: &str, span: Span) -> Result<()> {
    if cubin::is_plain_name(name) {
        return Ok(());
    }
    Err(Diagnostic::error("E0702", span, format!("a cubin cannot hold the name {name:?}"))
        .label("expected a letter or `_`, then letters, digits, `_`, `$` or `.`"))
}

/// The targets that kernels branch to. Every kernel starts at 0, so another's label would give a wrong address.
#[derive(Default)]
pub(super) struct Branches(Vec<(SectionId, Fixup)>);

impl Branches {
    pub fn note(&mut self, cx: &Context, instruction: &Encoded) {
        let Some(home) = cx.kernel.as_ref().map(|kernel| kernel.section) else { return };
        self.0.extend(
            instruction.encodings[0].fixups.iter().filter(|fixup| fixup.field.is_target()).map(|&fixup| (home, fixup)),
        );
    }

    pub fn check(&self, cx: &mut Context) {
        for (home, target) in &self.0 {
            let is_elsewhere =
                |&label: &SymbolRef| cx.values().place_of(label).is_some_and(|(section, _)| section != *home);
            if let Some(label) = cx.values().symbol_in(target.value).filter(is_elsewhere) {
                let error = Diagnostic::error("E0702", target.span, "this target is outside the kernel")
                    .label("a kernel is loaded alone");
                cx.messages.report(error.also(cx.symbols.span(label), "the label is here"));
            }
        }
    }
}

/// Settles the kernel's resources, and records them as its facts.
pub(super) fn describe(
    cx: &mut Finished,
    object: &Object,
    kernel: &mut Kernel,
    registers: &RegisterCounts,
    is_entry: bool,
) -> cubin::Kernel {
    let (barriers, uses_local) = scan(cx.selection.machine, object.section(kernel.section).bytes());
    let needed = Resources {
        registers: whole_registers(registers),
        shared_bytes: shared_base(kernel) + kernel.shared_bytes,
        local_bytes: 0,
        barriers,
    };
    if let Some((size, span)) = kernel.workgroup_size
        && (size[2] > MOST_DEPTH || common::threads(size) > MOST_THREADS)
    {
        let label = format!("expected at most {MOST_THREADS} threads, and {MOST_DEPTH} in the third dimension");
        cx.messages.report(Diagnostic::error("E0702", span, "this block is too large for Tesla").label(label));
    }
    let mut resources = Resources::default();
    for resource in &RESOURCES {
        // cudasm writes 0 for whatever the source does not declare.
        let computed = if is_entry { 0 } else { resource.of(needed) };
        match kernel.setting(resource.name, computed.into(), resource.max.into()) {
            Ok(value) => *(resource.field)(&mut resources) = value as u32,
            Err(error) => cx.messages.report(error),
        }
        if cx.raises_counts && matches!(resource.key, "reg" | "bar") {
            *(resource.field)(&mut resources) = resource.of(resources).max(resource.of(needed));
        }
        kernel.facts.push((resource.name, resource.of(resources).into()));

        let is_used = match resource.key {
            "lmem" => uses_local,
            "smem" => false,
            _ => is_entry && resource.of(needed) > 0,
        };
        if is_used && kernel.overrides.iter().all(|given| given.name != resource.name) {
            let line =
                if is_entry { format!(".{} N", resource.key) } else { format!(".override {}, N", resource.name) };
            let message = format!("kernel `{}` uses {} and declares none", kernel.name, resource.noun);
            cx.messages.report(
                Diagnostic::warning("W0704", common::RESOURCES, kernel.span, message).label(format!("add `{line}`")),
            );
        }
    }
    let parameters = kernel
        .parameters
        .iter()
        .map(|each| Variable { name: each.name.clone(), offset: each.offset, size: each.size })
        .collect();
    cubin::Kernel {
        name: kernel.name.clone(),
        code: kernel.section,
        resources,
        parameters,
        records: Vec::new(),
        spaces: Vec::new(),
    }
}

/// `$r0` receives the thread's index.
fn whole_registers(counts: &RegisterCounts) -> u32 {
    counts.of(class::GENERAL).max(counts.of(class::HALVES).div_ceil(2)).max(1)
}

pub(super) fn counts_suffice(machine: Machine, code: &[u8], declared: Resources) -> bool {
    let mut counts = RegisterCounts::default();
    common::instructions(machine, code).flatten().for_each(|inst| counts.add(&machine, &inst));
    whole_registers(&counts) <= declared.registers && scan(machine, code).0 <= declared.barriers
}

/// One more than the highest barrier, and whether the code reaches local memory.
fn scan(machine: Machine, code: &[u8]) -> (u32, bool) {
    let (mut barriers, mut uses_local) = (0, false);
    for instruction in common::instructions(machine, code).flatten() {
        uses_local |= matches!(instruction.id, inst::LD_LOCAL | inst::ST_LOCAL);
        for operand in instruction.operands.iter().filter(|operand| operand.name == name::BARRIER) {
            if let OperandValue::Int(barrier) = operand.value {
                barriers = barriers.max(barrier as u32 + 1);
            }
        }
    }
    (barriers, uses_local)
}
