//! How many registers a wavefront is given.

use gpuas_mc::backend::Needs;
use gpuas_mc::isa::Chip;

use super::resources::{MOST_WORK_ITEMS, WAVE};
use crate::table::{class, feature, generation, property};

/// What the chips with the SGPR initialisation bug must give every wavefront.
const FIXED_SGPRS: u64 = 96;
pub const SGPR_GRANULE: u64 = 8;
/// The accumulator registers begin at a multiple of this.
pub const ACCUMULATOR_GRANULE: u64 = 4;

/// Whether the accumulator registers follow the vector registers in one file.
pub fn has_one_file(chip: &Chip) -> bool {
    chip.generation >= generation::CDNA2
}

/// Whether the hardware sets `flat_scratch` up by itself.
pub fn has_architected_scratch(chip: &Chip) -> bool {
    chip.generation >= generation::CDNA3
}

pub fn vgpr_granule(chip: &Chip) -> u64 {
    if has_one_file(chip) { 8 } else { 4 }
}

/// With the accumulator registers.
pub fn most_vgprs(chip: &Chip) -> u64 {
    u64::from(chip.class(class::VGPR).size) << u8::from(has_one_file(chip))
}

pub fn total_vgprs(chip: &Chip, vgprs: u64, agprs: u64) -> u64 {
    match agprs {
        1.. if has_one_file(chip) => {
            vgprs.div_ceil(ACCUMULATOR_GRANULE).saturating_mul(ACCUMULATOR_GRANULE).saturating_add(agprs)
        }
        _ => vgprs.max(agprs),
    }
}

/// The scalar registers after a kernel's own. They hold `vcc`, then `xnack_mask`, then `flat_scratch`.
pub fn extra_sgprs(chip: &Chip, vcc: bool, flat_scratch: bool, xnack: bool) -> u64 {
    match chip.generation {
        ..generation::GFX8 if flat_scratch => 4,
        generation::GFX8.. if flat_scratch || has_architected_scratch(chip) => 6,
        generation::GFX8.. if xnack => 4,
        _ => 2 * u64::from(vcc),
    }
}

/// How many numbered scalar registers a kernel can have beside so many `extra` ones.
pub fn most_sgprs(chip: &Chip, extra: u64) -> u64 {
    match u64::from(chip.class(class::SGPR).size) {
        _ if chip.has(feature::SGPR_INIT_BUG) => FIXED_SGPRS - extra,
        all if chip.generation < generation::GFX8 => all - extra,
        all => all,
    }
}

/// For a kernel that needs so many, with the extra ones.
pub fn given_sgprs(chip: &Chip, needed: u64) -> u64 {
    if chip.has(feature::SGPR_INIT_BUG) { FIXED_SGPRS } else { needed }
}

/// How many waves the scalar registers of a SIMD have room for.
pub fn waves_by_sgprs(is_gfx8_or_later: bool, sgprs: u64) -> u64 {
    let (file, granule, least) = if is_gfx8_or_later { (800, 1, 7) } else { (512, SGPR_GRANULE, 5) };
    u64::checked_div(file, sgprs.div_ceil(granule).saturating_mul(granule)).unwrap_or(u64::MAX).max(least)
}

/// The waves for each SIMD, as LLVM counts them: for the best of the sizes that a workgroup may have.
pub fn occupancy(chip: &Chip, needs: &Needs) -> u32 {
    const SIMDS: u64 = 4;
    /// A workgroup of one wave takes none.
    const BARRIERS: u64 = 16;
    let ([vgprs, sgprs], most) = (needs.registers.map(u64::from), if has_one_file(chip) { 8 } else { 10 });
    let by_vgprs = most_vgprs(chip) / vgprs.max(1).next_multiple_of(vgpr_granule(chip));
    let by_registers = by_vgprs.min(waves_by_sgprs(chip.generation >= generation::GFX8, sgprs)).min(most);
    let by_lds = chip.get(property::LDS_BYTES) / needs.shared_bytes.max(1);
    let of_size = |waves: u64| {
        let groups = (most * SIMDS / waves).min(if waves == 1 { u64::MAX } else { BARRIERS }).min(by_lds.into());
        if waves <= SIMDS * by_registers { (waves * groups).div_ceil(SIMDS).min(by_registers) } else { 0 }
    };
    needs.waves(WAVE as u32, MOST_WORK_ITEMS as u32).map(|waves| of_size(waves.into())).max().unwrap_or(0) as u32
}
