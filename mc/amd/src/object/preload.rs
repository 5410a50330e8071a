//! Kernel argument preloading, in which parameters arrive in scalar registers.
//!
//! Firmware that preloads them starts a kernel 256 bytes after its entry. Older firmware starts at the entry, so the
//! code there loads the same registers.

use gpuas_mc::backend::common::RESOURCES;
use gpuas_mc::isa::{OperandValue, Reg};
use gpuas_mc::{Arguments, Context, Kernel};
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::{Span, suggest};

use super::descriptor::{Descriptor, MOST_USER_SGPRS, PARAMETER_POINTER, PRELOAD_LENGTH, PRELOAD_OFFSET};
use super::flavour::Flavour;
use super::kernel::CODE_ALIGNMENT;
use super::resources::launch_state;
use super::stage::COMPUTE;
use crate::codecs::counters;
use crate::table::{class, inst, name, tag};

#[derive(Clone, Copy)]
pub(super) struct Preload {
    pub dwords: u64,
    /// What the code at the entry was made for.
    layout: [u64; 5],
    span: Span,
}

fn layout(descriptor: &Descriptor) -> [u64; 5] {
    let [pointer, first] = [PARAMETER_POINTER, PRELOAD_LENGTH].map(|user| descriptor.place_of(user));
    let [has_pointer, dwords, offset] =
        [PARAMETER_POINTER, PRELOAD_LENGTH, PRELOAD_OFFSET].map(|field| descriptor.get(field));
    [pointer, first, has_pointer, dwords, offset]
}

fn misplaced(span: Span, why: &str, label: &str) -> Diagnostic {
    Diagnostic::error("E0557", span, format!("`.amdgpu_preload` {why}")).label(label)
}

impl Preload {
    /// `.amdgpu_preload [LAST]`. Emits the loads, and leaves the padding to the caller.
    pub fn begin(cx: &mut Context, arguments: &mut Arguments) -> Result<Self> {
        let (span, machine) = (arguments.span, cx.selection.machine);
        let last = if arguments.is_empty() { None } else { Some(arguments.name()?) };
        let Some(kernel) = &cx.kernel else {
            return Err(misplaced(span, "is outside a kernel", "put it after `.param`"));
        };
        if !PRELOAD_LENGTH.is_on(machine.chip) {
            return Err(misplaced(
                span,
                "needs gfx90a or a later accelerator",
                "load the parameters with `s_load_dword`",
            ));
        }
        if !cx.code_so_far(kernel).is_empty() {
            return Err(misplaced(
                span,
                "comes after code",
                "it must stand once, before the kernel's first instruction",
            ));
        }
        let dwords = u64::from(bytes_through(kernel, last)?).div_ceil(4);
        if dwords == 0 {
            return Err(misplaced(span, "finds no parameter", "put it after `.param`"));
        }
        let mut descriptor = launch_state(&cx.selection, kernel, Flavour::Hsa, COMPUTE, 0)?;
        let [pointer, first, has_pointer, ..] = layout(&descriptor);
        if has_pointer == 0 || first + dwords > MOST_USER_SGPRS {
            let room = has_pointer * MOST_USER_SGPRS.saturating_sub(first);
            let why = format!("has room for {room} dwords, and these parameters take {dwords}");
            return Err(misplaced(span, &why, "name the last parameter that is to be preloaded"));
        }
        descriptor.set(PRELOAD_LENGTH, dwords);
        descriptor.set(PRELOAD_OFFSET, 0);

        let sgprs = |first: u64, count| OperandValue::Reg(Reg::new(class::SGPR, first as u16, count));
        let load = |dword: u64| {
            let offset = OperandValue::Int(4 * dword as i64);
            (
                inst::S_LOAD_DWORD,
                vec![(name::D, sgprs(first + dword, 1)), (name::BASE, sgprs(pointer, 2)), (name::OFFSET, offset)],
            )
        };
        let [vmcnt, expcnt, _] = counters(machine.chip).map(|counter| counter.place(counter.max));
        let wait = (inst::S_WAITCNT, vec![(name::COUNTERS, OperandValue::Coded(vmcnt | expcnt))]);
        // A load has two dwords, and the wait and the branch one each.
        let distance = OperandValue::Int((CODE_ALIGNMENT / 4 - 2 * dwords - 2) as i64);
        for (id, values) in (0..dwords).map(load).chain([wait, (inst::S_BRANCH, vec![(name::TO, distance)])]) {
            cx.append_inst(&machine.build(id, &values).expect("every chip that preloads has these"), span)?;
        }
        Ok(Self { dwords, layout: layout(&descriptor), span })
    }

    /// At the end of a kernel, with or without the directive.
    pub fn check(preload: Option<Self>, cx: &mut Context, kernel: &Kernel, descriptor: &Descriptor) -> Result<()> {
        if let Some(preload) = preload {
            let error = || {
                misplaced(
                    preload.span,
                    "does not agree with an override",
                    "put the overrides first, and none for preloading",
                )
            };
            return if preload.layout == layout(descriptor) { Ok(()) } else { Err(error()) };
        }
        let Some(given) =
            kernel.overrides.iter().find(|given| given.name.ends_with("preload_length") && given.value != 0)
        else {
            return Ok(());
        };
        if !descriptor.can_preload() {
            let error = Diagnostic::error("E0552", given.span, format!("`{}` cannot be {}", given.name, given.value));
            return Err(error.label("this would read past the parameters"));
        }
        let mut offset = 0;
        let mut first_bytes = cx.instructions_of(kernel).take_while(|inst| {
            offset += u64::from(inst.bytes);
            offset <= CODE_ALIGNMENT
        });
        let has_prologue = first_bytes.any(|inst| inst.has(tag::BRANCH | tag::TRAP) && !inst.has(tag::CONDITIONAL));
        drop(first_bytes);
        if !has_prologue {
            let message = format!("the GPU may skip the first {CODE_ALIGNMENT} bytes of kernel `{}`", kernel.name);
            let warning = Diagnostic::warning("W0587", RESOURCES, given.span, message)
                .label("it does so when it preloads parameters");
            cx.messages.report(warning.note("`.amdgpu_preload` sets this field, and writes the code for those bytes"));
        }
        Ok(())
    }
}

/// Where the parameter `last` ends, or else all of them.
fn bytes_through(kernel: &Kernel, last: Option<(String, Span)>) -> Result<u32> {
    let Some((name, span)) = last else { return Ok(kernel.parameter_bytes) };
    let names = kernel.parameters.iter().map(|parameter| parameter.name.as_str());
    let parameter = kernel.parameters.iter().find(|parameter| parameter.name == name).ok_or_else(|| {
        Diagnostic::error("E0557", span, format!("`{name}` is no parameter of kernel `{}`", kernel.name))
            .did_you_mean(suggest::nearest(&name, names))
    })?;
    Ok(parameter.offset + parameter.size)
}
