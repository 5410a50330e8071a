//! Lays a `.kernel` out as Mesa does, and counts what it uses.

use gpuas_mc::backend::{Backend, Emitter, KernelAbi, ObjectWriter, common};
use gpuas_mc::flow::RegisterCounts;
use gpuas_mc::hazard::Check;
use gpuas_mc::isa::{Inst, Machine, Reg};
use gpuas_mc::{Context, Encoded, Finished, Kernel, Parameter, Position};
use gpuas_objfmt::Object;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::fields::Fields;
use super::hazards::{Facts, Waits};
use super::table::{class, inst, name};
use super::{MAX_SHARED_BYTES, MAX_THREADS, note};

pub const REGISTERS: &str = "registers";
pub const UNIFORMS: &str = "uniforms";
pub const SCRATCH_BYTES: &str = "scratch_bytes";

pub const ALIGN: u64 = 128;
/// After the last `stop`, as Apple's compiler and Mesa write them.
pub const TRAPS: usize = 8;

/// What some code uses.
#[derive(Default)]
pub struct Usage {
    registers: RegisterCounts,
    pub scratch_bytes: u64,
}

impl Usage {
    pub fn count(&mut self, machine: &Machine, inst: &Inst) {
        self.registers.add(machine, inst);
        if inst.id == inst::STACK_ADJUST {
            self.scratch_bytes += 4 * (Fields(inst).number(name::AMOUNT) as i64).max(0) as u64;
        }
    }

    pub fn register_halves(&self) -> u64 {
        self.registers.of(class::HALF).max(2 * self.registers.of(class::FULL)).into()
    }

    pub fn uniform_halves(&self) -> u64 {
        self.registers.of(class::UNIFORM_HALF).max(2 * self.registers.of(class::UNIFORM)).into()
    }
}

/// What has been seen of the open kernel.
#[derive(Default)]
pub struct Kernels {
    usage: Usage,
    /// If the code so far ends in `stop` and some `trap`s: where it ends, and their number.
    ending: Option<(Position, usize)>,
}

impl Kernels {
    /// The `trap`s since the last `stop`, if nothing else has come since and nothing can jump here.
    fn traps_so_far(&self, cx: &mut Context) -> Option<usize> {
        self.ending.filter(|&(end, _)| end == cx.sections.here() && !cx.has_label_here()).map(|(_, traps)| traps)
    }
}

/// Adds an instruction that has no operands.
fn append(cx: &mut Context, id: u16) -> Result<()> {
    let inst = cx.selection.machine.build(id, &[]).expect("every chip has `stop` and `trap`");
    cx.append_inst(&inst, cx.sections.statement)
}

fn too_much(span: Span, message: String, label: String) -> Diagnostic {
    Diagnostic::error("E0801", span, message).label(label)
}

impl Emitter for Kernels {
    fn emit(&mut self, cx: &mut Context, instruction: &Encoded) -> Result<()> {
        if cx.kernel.is_none() {
            return cx.append(instruction);
        }
        let decoded = cx.selection.machine.lift(&instruction.encodings[0]);
        let traps = match decoded.as_ref().map(|decoded| decoded.id) {
            Some(inst::STOP) => Some(0),
            Some(inst::TRAP) => self.traps_so_far(cx).map(|traps| traps + 1),
            _ => None,
        };
        decoded.iter().for_each(|decoded| self.usage.count(&cx.selection.machine, decoded));
        cx.append(instruction)?;
        self.ending = traps.map(|traps| (cx.sections.here(), traps));
        Ok(())
    }
}

impl Backend for Kernels {
    fn hazards(&self) -> Check {
        Box::new(|program, report| {
            let machine = program.selection.machine;
            program.check(&Waits(machine), |inst| Facts::of(&machine, inst), report);
        })
    }
}

impl KernelAbi for Kernels {
    fn begin_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        *self = Self::default();
        common::enter_code(cx, ALIGN);
        cx.align(ALIGN, kernel.span)
    }

    /// Parameters are the uniforms from `u0` on.
    fn parameter(&mut self, cx: &mut Context, parameter: &Parameter) -> Result<Option<i64>> {
        let Parameter { name, span, offset, size, align, .. } = parameter;
        let end = u64::from(*offset) + u64::from(*size);
        if end > 4 * super::UNIFORMS as u64 {
            let label = format!("it would end at byte {end} of {}", 4 * super::UNIFORMS);
            return Err(too_much(*span, format!("`{name}` does not fit in the uniforms"), label));
        }
        let (class, unit) = if *align < 4 { (class::UNIFORM_HALF, 2) } else { (class::UNIFORM, 4) };
        // An array's name refers to its first element.
        cx.name_register(name, Reg::new(class, (offset / unit) as u16, align.div_ceil(unit) as u8), *span, "")?;
        if *align < 2 {
            let label = "use `u16` or `i16`".into();
            return Err(too_much(*span, format!("`{name}` is smaller than the smallest uniform, 16 bits"), label));
        }
        Ok(None)
    }

    fn end_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        let traps = self.traps_so_far(cx);
        if traps.is_none() {
            append(cx, inst::STOP)?;
        }
        (traps.unwrap_or(0)..TRAPS).try_for_each(|_| append(cx, inst::TRAP))?;

        if kernel.shared_bytes > MAX_SHARED_BYTES {
            let message = format!("`{}` has {} bytes of threadgroup memory", kernel.name, kernel.shared_bytes);
            return Err(too_much(kernel.span, message, format!("G13 has {MAX_SHARED_BYTES}")));
        }
        if let Some((size, span)) = kernel.workgroup_size {
            let threads = common::threads(size);
            if threads > MAX_THREADS.into() {
                let message = format!("a threadgroup cannot have {threads} threads");
                return Err(too_much(span, message, format!("expected at most {MAX_THREADS}")));
            }
        }
        self.usage.registers = cx.with_reached(self.usage.registers);
        // Parameters past the last uniform have been reported.
        let parameter_halves = u64::from(kernel.parameter_bytes.div_ceil(2)).min(2 * super::UNIFORMS as u64);
        let uniform_halves = self.usage.uniform_halves().max(parameter_halves);
        for (whole, in_halves, used, most) in [
            (REGISTERS, "register_halves", self.usage.register_halves(), super::REGISTERS),
            (UNIFORMS, "uniform_halves", uniform_halves, super::UNIFORMS),
        ] {
            let count = kernel.setting(whole, used.div_ceil(2), most as u64)?;
            kernel
                .facts
                .extend([(whole, count), (in_halves, if count == used.div_ceil(2) { used } else { 2 * count })]);
        }
        let scratch_bytes = kernel.setting(SCRATCH_BYTES, self.usage.scratch_bytes, u32::MAX.into())?;
        kernel.facts.extend([("shared_bytes", kernel.shared_bytes.into()), (SCRATCH_BYTES, scratch_bytes)]);
        Ok(())
    }
}

impl ObjectWriter for Kernels {
    fn finish(&mut self, cx: &mut Finished, object: &mut Object) -> Result<()> {
        note::add(object, &cx.kernels);
        Ok(())
    }
}
