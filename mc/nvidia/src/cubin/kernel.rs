//! Where the code of a kernel or a function goes, and what it needs in order to run.

use gpuas_mc::backend::common::threads;
use gpuas_mc::{Arguments, Context, Finished, Kernel, Output, Parameter, SymbolRef};
use gpuas_objfmt::Section;
use gpuas_objfmt::elf::{shf, sht, stb};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::paths::Paths;
use super::stage::{self, Stage};
use super::usage::{MOST_BARRIERS, MOST_REGISTERS, MOST_THREADS, Usage};
use super::{RESOURCES, elf};
use crate::Architecture;
use crate::sass::tag;

pub const REGISTERS: &str = "registers";
pub const BARRIERS: &str = "barriers";
pub const LOCAL_BYTES: &str = "local_bytes";
pub const CALL_STACK_BYTES: &str = "call_stack_bytes";
pub const OVERRIDES: &[&str] = &[REGISTERS, BARRIERS, LOCAL_BYTES, CALL_STACK_BYTES];
/// The unit in which messages count the stack.
pub const STACK_BYTES: &str = "bytes of stack";

/// A header or a record gives local memory in multiples of this.
pub const LOCAL_UNIT: u32 = 16;

const MOST_PARAMETER_BYTES: u32 = 4096;
pub const MOST_SHARED_BYTES: u32 = 48 << 10;
const MOST_LOCAL_BYTES: u32 = 512 << 10;
const MOST_CALL_STACK_BYTES: u32 = (1 << 24) - 1;
const MOST_THREADS_DEEP: u32 = 64;
/// The count that ptxas gives an empty kernel.
const LEAST_REGISTERS: u32 = 2;

pub fn begin(cx: &mut Context, kernel: &Kernel, align: u64) {
    let name = format!("{}{}", elf::TEXT, kernel.name);
    let section = cx.sections.get_or_add(&name, sht::PROGBITS, shf::ALLOC | shf::EXECINSTR, align);
    cx.sections.enter(section);
}

/// The argument of `.pad_code`, which unlike `.balign` leaves the section's alignment alone.
pub fn padding(cx: &mut Context, arguments: &mut Arguments) -> Result<u64> {
    let ((to, span), bundle) = (arguments.constant(cx)?, Architecture::of(&cx.selection.machine).bundle);
    let to = arguments.within(to, span, bundle as i64..=4096)? as u64;
    if to.is_multiple_of(bundle) { Ok(to) } else { Err(arguments.expected(&format!("a multiple of {bundle}"), span)) }
}

pub fn place_parameter(cx: &Context, parameter: &Parameter) -> Result<i64> {
    if parameter.offset + parameter.size > MOST_PARAMETER_BYTES {
        let message = format!("the parameters of a kernel can take at most {MOST_PARAMETER_BYTES} bytes");
        return Err(Diagnostic::error("E0620", parameter.span, message).label("this one does not fit"));
    }
    Ok((Architecture::first_parameter(&cx.selection.machine) + parameter.offset).into())
}

/// The variable that stands for all of a kernel's shared memory in a relocatable cubin.
pub fn shared_name(kernel: &Kernel) -> String {
    format!("${}$shared", kernel.name)
}

/// nvlink puts the shared memory of called functions first, so a kernel's own has no known address.
pub fn shared_origin(cx: &mut Context) -> Option<SymbolRef> {
    let kernel = cx.kernel.as_ref().filter(|_| cx.options.relocatable && cx.options.output == Output::Object)?;
    let symbol = cx.symbols.mention(&shared_name(kernel), kernel.span);
    let attributes = cx.symbols.attributes_mut(symbol);
    (attributes.binding, attributes.kind, attributes.other) = (Some(stb::GLOBAL), elf::VARIABLE, elf::other::SHARED);
    Some(symbol)
}

/// Checks what a block has declared.
pub fn check(kernel: &Kernel, is_function: bool) -> Result<()> {
    if is_function { check_function(kernel) } else { check_launch(kernel) }
}

fn check_function(function: &Kernel) -> Result<()> {
    let (span, what) = match (function.parameters.first(), function.workgroup_size) {
        (Some(parameter), _) => (parameter.span, "`.param`"),
        (_, Some((_, span))) => (span, "`.workgroup_size`"),
        _ if function.shared_bytes > 0 => (function.span, "`.shared`"),
        _ => return Ok(()),
    };
    Err(Diagnostic::error("E0620", span, format!("function `{}` cannot have {what}", function.name))
        .label("only a kernel can")
        .note("a function takes its arguments in registers"))
}

pub fn can_launch(workgroup_size: [u32; 3]) -> bool {
    (1..=MOST_THREADS.into()).contains(&threads(workgroup_size)) && workgroup_size[2] <= MOST_THREADS_DEEP
}

fn check_launch(kernel: &Kernel) -> Result<()> {
    if kernel.shared_bytes > MOST_SHARED_BYTES {
        let message = format!("kernel `{}` has {} bytes of shared memory", kernel.name, kernel.shared_bytes);
        return Err(
            Diagnostic::error("E0620", kernel.span, message).label(format!("expected at most {MOST_SHARED_BYTES}"))
        );
    }
    let Some((size, span)) = kernel.workgroup_size else { return Ok(()) };
    if !can_launch(size) {
        return Err(Diagnostic::error("E0620", span, "this workgroup is too large")
            .label(format!("expected at most {MOST_THREADS} threads in all, and {MOST_THREADS_DEEP} along z")));
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
pub struct Resources {
    pub registers: u32,
    pub barriers: u32,
    pub local_bytes: u32,
    pub call_stack_bytes: u32,
}

impl Resources {
    /// The resources that a kernel's own code needs, or their overrides.
    pub fn of(cx: &mut Finished, kernel: &Kernel, code: &Section, usage: &Usage) -> Result<Self> {
        let setting =
            |name, needed: u32, most: u32| kernel.setting(name, needed.into(), most.into()).map(|value| value as u32);
        let resources = Resources {
            registers: setting(REGISTERS, usage.registers.max(LEAST_REGISTERS), MOST_REGISTERS)?,
            barriers: setting(BARRIERS, usage.barriers, MOST_BARRIERS)?,
            local_bytes: setting(LOCAL_BYTES, 0, MOST_LOCAL_BYTES)?,
            call_stack_bytes: setting(CALL_STACK_BYTES, usage.call_stack_bytes(), MOST_CALL_STACK_BYTES)?,
        };
        let given = |name| kernel.overrides.iter().find(|given| given.name == name).map(|given| given.span);
        if let Some(span) = given(REGISTERS) {
            check_count(cx, REGISTERS, resources.registers, usage.at_launch(), span);
        }
        if let Some(span) = given(BARRIERS).filter(|_| usage.barriers < MOST_BARRIERS) {
            check_count(cx, BARRIERS, resources.barriers, usage.barriers, span);
        }
        if usage.has(tag::LOCAL_MEMORY) && given(LOCAL_BYTES).is_none() {
            let message = format!("`{}` uses local memory and declares none", kernel.name);
            cx.messages.report(
                Diagnostic::warning("W0625", RESOURCES, kernel.span, message).label("add `.override local_bytes, N`"),
            );
        }
        let paths = Paths::of_kernel(cx.selection.machine, code.bytes(), usage);
        if let Some(span) = given(CALL_STACK_BYTES) {
            check_count(cx, STACK_BYTES, resources.call_stack_bytes, paths.least_stack_bytes(), span);
        }
        paths.check_end(cx, kernel.section, &format!("`{}`", kernel.name), kernel.span);
        stage::check_instructions(cx, Stage::Compute, kernel.span, kernel.section, usage);
        Ok(resources)
    }

    /// Clamps each count to what `.override` accepts.
    pub fn within_limits(self) -> Self {
        Resources {
            registers: self.registers.min(MOST_REGISTERS),
            barriers: self.barriers.min(MOST_BARRIERS),
            local_bytes: self.local_bytes.min(MOST_LOCAL_BYTES),
            call_stack_bytes: self.call_stack_bytes.min(MOST_CALL_STACK_BYTES),
        }
    }

    /// With room for a function that is called.
    pub fn calling(self, callee: Self) -> Self {
        Resources {
            registers: self.registers.max(callee.registers),
            barriers: self.barriers.max(callee.barriers),
            local_bytes: self.local_bytes.saturating_add(callee.local_bytes),
            call_stack_bytes: self.call_stack_bytes.saturating_add(callee.call_stack_bytes),
        }
    }

    pub fn facts(self) -> impl Iterator<Item = (&'static str, u64)> {
        let values = [self.registers, self.barriers, self.local_bytes, self.call_stack_bytes];
        OVERRIDES.iter().copied().zip(values.map(u64::from))
    }
}

/// Warns of a count that is too small for the code.
pub fn check_count(cx: &mut Finished, what: &str, declared: u32, used: u32, span: Span) {
    if declared < used {
        let message = format!("the code uses more {what} than the {declared} declared");
        cx.messages
            .report(Diagnostic::warning("W0625", RESOURCES, span, message).label(format!("expected at least {used}")));
    }
}
