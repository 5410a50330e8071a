//! What a `.kernel` block needs from the hardware, worked out from its declarations, its code and its overrides.

use gpuas_mc::backend::Selection;
use gpuas_mc::backend::bits::{Bits, bits};
use gpuas_mc::backend::common::RESOURCES;
use gpuas_mc::isa::Chip;
use gpuas_mc::{Context, Kernel, Override};
use gpuas_syntax::diag::{Diagnostic, Result};

use super::allocation::{
    ACCUMULATOR_GRANULE, given_sgprs, has_architected_scratch, has_one_file, lanes, most_sgprs, scratch_units,
    total_vgprs,
};
use super::descriptor::{self as d, Descriptor, FIELDS, MOST_USER_SGPRS, PREFIX, RSRC1, RSRC2, Setting, fields};
use super::flavour::Flavour;
use super::pixel_inputs::PixelInputs;
use super::preload::Preload;
use super::reserved::Reserved;
use super::settings::other_wave_size;
use super::stage::{COMPUTE, PIXEL, Stage};
use crate::table::{class, feature, generation, property};

pub(super) const MOST_WORK_ITEMS: u64 = 1024;
/// What compilers assume when no size is declared.
const USUAL_WORK_ITEMS: u64 = 256;

/// The fields that the other stages lack, or have in another place.
const OF_COMPUTE: [Setting; 3] = [d::WGP_MODE, d::MEMORY_ORDERED, d::FORWARD_PROGRESS];

const COMPUTE_LDS_BLOCKS: Bits = bits(52, 15, 9);
const PIXEL_LDS_BLOCKS: Bits = bits(52, 8, 8);

const OWN_OVERRIDES: [&str; 12] = [
    "vgprs",
    "agprs",
    "accum_offset",
    "sgprs",
    "shared_bytes",
    "scratch_bytes",
    "parameter_bytes",
    "max_flat_workgroup_size",
    "ps_input_ena",
    "ps_input_addr",
    "rsrc1",
    "rsrc2",
];
/// The sizes come first among the descriptor's fields, and have the shorter names above.
const SIZE_FIELDS: usize = 3;

pub const OVERRIDES: [&str; OWN_OVERRIDES.len() + FIELDS.len() - SIZE_FIELDS] = {
    let mut names = [""; _];
    let mut index = 0;
    while index < names.len() {
        names[index] = match index.checked_sub(OWN_OVERRIDES.len()) {
            Some(field) => override_name(FIELDS[SIZE_FIELDS + field]),
            None => OWN_OVERRIDES[index],
        };
        index += 1;
    }
    names
};

const fn override_name(field: Setting) -> &'static str {
    field.directive.split_at(PREFIX.len()).1
}

pub(super) struct Resources {
    /// Its `rsrc1` and `rsrc2` serve the flavours that have no descriptor too.
    pub descriptor: Descriptor,
    /// The count includes the accumulator registers.
    pub vgprs: u64,
    pub agprs: u64,
    /// The count includes the reserved registers.
    pub sgprs: u64,
    pub work_items: u64,
    pub lanes: u64,
    pub pixel_inputs: PixelInputs,
}

impl Resources {
    pub fn of(
        cx: &mut Context,
        kernel: &Kernel,
        flavour: Flavour,
        stage: Stage,
        preload: Option<Preload>,
    ) -> Result<Self> {
        let chip = cx.selection.machine.chip;
        refuse_idle_settings(chip, kernel, flavour, stage)?;
        let mut descriptor =
            launch_state(&cx.selection, kernel, flavour, stage, preload.map_or(0, |preload| preload.dwords))?;
        let pixel_inputs = PixelInputs::of(cx, kernel)?;

        // The hardware fills these at launch, whether or not the code names them.
        let filled_sgprs = descriptor.filled_sgprs(chip) + u64::from(stage == PIXEL);
        let filled_vgprs = match stage {
            PIXEL => pixel_inputs.vgprs(),
            _ => descriptor.filled_vgprs(chip),
        };
        let registers = cx.registers_of(kernel);
        let named = |class: u8| u64::from(registers.of(class));
        let size = |class: u8| u64::from(chip.class(class).size);
        let mut vgprs = at_least(cx, kernel, "vgprs", named(class::VGPR).max(filled_vgprs), size(class::VGPR))?;
        let agprs = at_least(cx, kernel, "agprs", named(class::AGPR), size(class::AGPR))?;
        if has_one_file(chip) {
            let offset = accum_offset(cx, kernel, vgprs)?;
            descriptor.set_accum_offset(offset);
            vgprs = if agprs == 0 { vgprs.max(offset + 1 - ACCUMULATOR_GRANULE) } else { offset };
        }
        let vgprs = total_vgprs(chip, vgprs, agprs);
        let sgprs = at_least(cx, kernel, "sgprs", named(class::SGPR).max(filled_sgprs), size(class::SGPR))?;
        let sgprs = with_reserved(cx, kernel, flavour, sgprs);
        descriptor.set_registers(chip, vgprs, sgprs);
        if let Some((given, why)) = given(kernel, d::SHARED_VGPRS).zip(descriptor.shared_vgprs_fault(chip)) {
            return Err(impossible(given).label(why));
        }

        let [most_shared, granule] = [property::LDS_BYTES, property::LDS_GRANULE].map(|size| chip.get(size).into());
        let shared_bytes = at_least(cx, kernel, "shared_bytes", kernel.shared_bytes.into(), most_shared)?;
        descriptor.set(d::SHARED_BYTES, shared_bytes);
        let parameter_bytes = at_least(cx, kernel, "parameter_bytes", kernel.parameter_bytes.into(), u32::MAX.into())?;
        // Preloading reads whole dwords.
        descriptor.set(d::PARAMETER_BYTES, parameter_bytes.max(preload.map_or(0, |preload| 4 * preload.dwords)));
        Preload::check(preload, cx, kernel, &descriptor)?;
        match stage {
            // HSA's loader fills this field in from the size.
            COMPUTE if flavour == Flavour::Hsa => {}
            COMPUTE => COMPUTE_LDS_BLOCKS.set(&mut descriptor.0, shared_bytes.div_ceil(granule)),
            PIXEL => {
                let granule = granule << u8::from(chip.is_since(generation::GFX11));
                PIXEL_LDS_BLOCKS.set(&mut descriptor.0, shared_bytes.div_ceil(granule));
            }
            _ if shared_bytes == 0 => {}
            _ => {
                return Err(idle(
                    kernel.span,
                    "shared memory",
                    &format!("a `{}` shader cannot ask for any", stage.name),
                ));
            }
        }
        for (name, bits) in [("rsrc1", RSRC1), ("rsrc2", RSRC2)] {
            let value = kernel.setting(name, bits.get(&descriptor.0), bits.max())?;
            bits.set(&mut descriptor.0, value);
        }
        Ok(Resources {
            descriptor,
            vgprs,
            agprs,
            sgprs,
            work_items: work_items(kernel)?,
            lanes: lanes(chip),
            pixel_inputs,
        })
    }

    pub fn register(&self, bits: Bits) -> u64 {
        bits.get(&self.descriptor.0)
    }
}

/// Where the accumulator registers begin, after `vgprs` vector registers.
fn accum_offset(cx: &mut Context, kernel: &Kernel, vgprs: u64) -> Result<u64> {
    let most = cx.selection.machine.chip.class(class::VGPR).size.into();
    let offset = at_least(cx, kernel, "accum_offset", vgprs.max(1).next_multiple_of(ACCUMULATOR_GRANULE), most)?;
    match kernel.overrides.iter().find(|given| given.name == "accum_offset") {
        Some(given) if offset == 0 || !offset.is_multiple_of(ACCUMULATOR_GRANULE) => {
            let error = Diagnostic::error("E0552", given.span, format!("`accum_offset` cannot be {offset}"));
            Err(error.label(format!("expected a multiple of 4, from 4 to {most}")))
        }
        _ => Ok(offset),
    }
}

/// Adds the reserved SGPRs. For HSA they are counted as clang does: `vcc` takes room only if it is used, and then
/// within the limit.
fn with_reserved(cx: &mut Context, kernel: &Kernel, flavour: Flavour, numbered: u64) -> u64 {
    // An override is meant to cover code outside the block, so reserve everything.
    let given = kernel.overrides.iter().find(|given| given.name == "sgprs");
    let chip = cx.selection.machine.chip;
    let reserved = if given.is_some() { Reserved::most(chip) } else { Reserved::by(cx, kernel) };
    let count = if flavour == Flavour::Hsa { reserved } else { reserved.max(Reserved::Vcc) }.sgprs(&cx.selection);
    let (total, most) = (numbered + count, most_sgprs(chip, count));
    if numbered > most && (flavour == Flavour::Hsa || total > given_sgprs(chip, total)) {
        let message =
            format!("kernel `{}` needs {total} scalar registers, and the limit is {}", kernel.name, most + count);
        let takers = if reserved == Reserved::Vcc { "`vcc` takes" } else { "`vcc` and `flat_scratch` take" };
        let label = format!("{takers} {count} of them, so `s{}` is the last", most - 1);
        let span = given.map_or(kernel.span, |given| given.span);
        cx.messages.report(Diagnostic::warning("W0585", RESOURCES, span, message).label(label));
    }
    given_sgprs(chip, total)
}

/// Which registers are filled at launch, and the float modes.
pub(super) fn launch_state(
    selection: &Selection,
    kernel: &Kernel,
    flavour: Flavour,
    stage: Stage,
    preloaded: u64,
) -> Result<Descriptor> {
    let (chip, mut descriptor) = (selection.machine.chip, Descriptor::usual_for(selection));
    let (unit, width) = scratch_units(chip);
    let scratch_bytes = kernel.setting("scratch_bytes", 0, ((1 << width) - 1) * unit / lanes(chip))?;
    let has_scratch = scratch_bytes != 0 || kernel.setting(override_name(d::DYNAMIC_STACK), 0, 1)? != 0;
    descriptor.set(d::SCRATCH_BYTES, scratch_bytes);
    descriptor.set(d::SCRATCH_OFFSET, has_scratch.into());
    descriptor
        .set(d::SCRATCH_BUFFER, (has_scratch && flavour == Flavour::Hsa && !has_architected_scratch(chip)).into());
    descriptor.set(d::PRELOAD_LENGTH, preloaded);
    descriptor.set(d::PARAMETER_POINTER, 1);
    if stage != COMPUTE {
        OF_COMPUTE.into_iter().chain([d::IEEE_MODE]).for_each(|field| descriptor.set(field, 0));
    }
    let size = kernel.workgroup_size.map_or([1; 3], |(size, _)| size);
    let last_dimension = size.iter().rposition(|&length| length > 1).unwrap_or(0);
    descriptor.set(d::ITEM_IDS, last_dimension as u64);
    for (dimension, field) in d::GROUP_IDS.into_iter().enumerate() {
        descriptor.set(field, (stage == COMPUTE && dimension <= last_dimension).into());
    }
    for field in fields(chip).skip(SIZE_FIELDS) {
        descriptor.set(field, kernel.setting(override_name(field), descriptor.get(field), field.max(chip))?);
    }
    if let Some(given) = given(kernel, d::WAVE32).filter(|_| descriptor.lanes(chip) != lanes(chip)) {
        return Err(other_wave_size(impossible(given), selection));
    }
    if stage != COMPUTE && chip.has(feature::RDNA) {
        bits(RSRC1.byte, stage.memory_ordered, 1).set(&mut descriptor.0, 1);
    }

    let (name, enabled) = (override_name(d::USER_SGPR_COUNT), descriptor.enabled_user_sgprs());
    let is_padded = flavour == Flavour::Hsa && chip.has(feature::USER_SGPR_BUG) && lanes(chip) == 32;
    let least = if is_padded { MOST_USER_SGPRS - descriptor.system_sgprs(chip).count() as u64 } else { 0 };
    let count = kernel.setting(name, enabled.max(least), MOST_USER_SGPRS)?;
    if let Some(given) = given(kernel, d::USER_SGPR_COUNT).filter(|_| flavour == Flavour::Hsa) {
        let why = match () {
            _ if count < enabled => Some(format!("{enabled} user SGPRs are turned on")),
            _ => (count < least).then(|| format!("{} must fill 16 SGPRs for a wave of 32", chip.name)),
        };
        if let Some(why) = why {
            let label = format!("expected {} to {MOST_USER_SGPRS}, as {why}", enabled.max(least));
            return Err(impossible(given).label(label));
        }
    }
    descriptor.set(d::USER_SGPR_COUNT, count);
    Ok(descriptor)
}

fn given(kernel: &Kernel, field: Setting) -> Option<&Override> {
    kernel.overrides.iter().find(|given| given.name == override_name(field))
}

fn impossible(given: &Override) -> Diagnostic {
    Diagnostic::error("E0552", given.span, format!("`{}` cannot be {}", given.name, given.value))
}

/// An amount that may be overridden, with a warning if it then falls short of what the kernel uses.
fn at_least(cx: &mut Context, kernel: &Kernel, name: &str, needed: u64, max: u64) -> Result<u64> {
    let value = kernel.setting(name, needed, max)?;
    if let Some(given) = kernel.overrides.iter().find(|given| given.name == name && value < needed) {
        let message = format!("`{name}` is set to {value}, but kernel `{}` uses {needed}", kernel.name);
        cx.messages.report(
            Diagnostic::warning("W0570", RESOURCES, given.span, message).label(format!("expected {needed} or more")),
        );
    }
    Ok(value)
}

fn work_items(kernel: &Kernel) -> Result<u64> {
    let mut items = USUAL_WORK_ITEMS;
    if let Some((size, span)) = kernel.workgroup_size {
        items = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        if items > MOST_WORK_ITEMS {
            let error = Diagnostic::error("E0552", span, format!("a workgroup cannot have {items} work-items"));
            return Err(error.label(format!("expected at most {MOST_WORK_ITEMS} in all")));
        }
    }
    kernel.setting("max_flat_workgroup_size", items, MOST_WORK_ITEMS)
}

fn idle(span: gpuas_syntax::Span, what: &str, why: &str) -> Diagnostic {
    Diagnostic::error("E0557", span, format!("{what} has no meaning in this kernel")).label(why)
}

/// A setting that would reach no loader is refused, not dropped.
fn refuse_idle_settings(chip: &Chip, kernel: &Kernel, flavour: Flavour, stage: Stage) -> Result<()> {
    if let Some((_, span)) = kernel.workgroup_size.filter(|_| stage != COMPUTE) {
        return Err(idle(span, "a workgroup size", "only a compute kernel has one"));
    }
    for given in &kernel.overrides {
        let field = FIELDS.into_iter().find(|&field| override_name(field) == given.name);
        let past_registers = field.is_some_and(|field| field.bits.byte > RSRC2.byte);
        let is_for_compute = field.is_some_and(|Setting { bits, .. }| {
            bits.byte == RSRC2.byte && bits.shift >= d::GROUP_IDS[0].bits.shift
                || OF_COMPUTE.iter().any(|own| own.bits == bits)
        });
        let is_lacking = match given.name {
            "agprs" => chip.class(class::AGPR).size == 0,
            "accum_offset" => !has_one_file(chip),
            _ => field.is_some_and(|field| !field.is_on(chip)),
        };
        let why = if is_lacking {
            "this chip has no such setting"
        } else if given.name.starts_with("ps_") && stage != PIXEL {
            "only a pixel shader has it: add `.amdgpu_stage ps`"
        } else if (past_registers || given.name == "max_flat_workgroup_size") && flavour != Flavour::Hsa {
            "only an amdhsa kernel has it"
        } else if is_for_compute && stage != COMPUTE {
            "only a compute kernel has it"
        } else {
            continue;
        };
        return Err(idle(given.span, &format!("`{}`", given.name), why));
    }
    Ok(())
}
