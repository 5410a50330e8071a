//! Computes how many registers the hardware allocates to a wavefront.

use gpuas_mc::backend::Needs;
use gpuas_mc::isa::Chip;

use super::resources::MOST_WORK_ITEMS;
use crate::table::{class, feature, generation, property};

/// What the chips with the SGPR initialisation bug must give every wavefront.
const FIXED_SGPRS: u64 = 96;
pub const SGPR_GRANULE: u64 = 8;
/// The accumulator registers begin at a multiple of this.
pub const ACCUMULATOR_GRANULE: u64 = 4;

/// The number of lanes in a wave.
pub fn lanes(chip: &Chip) -> u64 {
    if chip.has(feature::WAVE32) { 32 } else { 64 }
}

/// Whether the accumulator registers follow the vector registers in one file.
pub fn has_one_file(chip: &Chip) -> bool {
    chip.is_since(generation::CDNA2)
}

/// Whether the three work-item IDs share a register.
pub fn packs_item_ids(chip: &Chip) -> bool {
    has_one_file(chip) || chip.is_since(generation::GFX11)
}

/// Whether the hardware sets `flat_scratch` up by itself.
pub fn has_architected_scratch(chip: &Chip) -> bool {
    chip.is_since(generation::CDNA3) || chip.is_since(generation::GFX11)
}

/// The bytes of the unit in which a wave's scratch is counted, and the bits of that count.
pub fn scratch_units(chip: &Chip) -> (u64, u32) {
    match chip.generation {
        generation::GFX11 => (256, 15),
        generation::GFX12 => (256, 18),
        _ => (1024, 13),
    }
}

/// The VGPR allocation granule of a descriptor's count, for a wave of `lanes` lanes.
pub fn vgpr_granule(chip: &Chip, lanes: u64) -> u64 {
    if has_one_file(chip) || lanes == 32 { 8 } else { 4 }
}

/// The most VGPRs, including the accumulator registers.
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
        _ if chip.has(feature::RDNA) => 2 * u64::from(vcc),
        ..generation::GFX8 if flat_scratch => 4,
        generation::GFX8.. if flat_scratch || has_architected_scratch(chip) => 6,
        generation::GFX8.. if xnack => 4,
        _ => 2 * u64::from(vcc),
    }
}

/// How many numbered scalar registers a kernel can have besides the `extra` ones.
pub fn most_sgprs(chip: &Chip, extra: u64) -> u64 {
    match u64::from(chip.class(class::SGPR).size) {
        _ if chip.has(feature::SGPR_INIT_BUG) => FIXED_SGPRS - extra,
        all if chip.generation < generation::GFX8 => all - extra,
        all => all,
    }
}

/// The SGPRs allocated to a kernel that needs `needed`, which includes the extra ones.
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
    let ([vgprs, sgprs], lanes, is_rdna) = (needs.registers.map(u64::from), lanes(chip), chip.has(feature::RDNA));
    let file = u64::from(chip.get(property::VGPR_FILE)) * 64 / lanes;
    let (most, granule) = match () {
        _ if chip.has(feature::SINCE_RDNA2) => (16, file / 64),
        _ if is_rdna => (20, vgpr_granule(chip, lanes)),
        _ => (if has_one_file(chip) { 8 } else { 10 }, vgpr_granule(chip, lanes)),
    };
    let by_sgprs = if is_rdna { most } else { waves_by_sgprs(chip.is_since(generation::GFX8), sgprs) };
    let by_registers = (file / vgprs.max(1).next_multiple_of(granule)).min(by_sgprs).min(most);
    // The four SIMDs of RDNA are two compute units, each with its own LDS and barriers.
    let units = 1 + u64::from(is_rdna);
    let by_lds = units * u64::from(chip.get(property::LDS_BYTES)) / u64::from(needs.shared_bytes.max(1));
    let of_size = |waves: u64| {
        // A workgroup of one wave takes no barrier.
        let groups = (most * SIMDS / waves).min(if waves == 1 { u64::MAX } else { 16 * units }).min(by_lds);
        let fits = waves <= SIMDS * by_registers && by_lds >= units;
        if fits { (waves * groups).div_ceil(SIMDS).min(by_registers) } else { 0 }
    };
    needs.waves(lanes as u32, MOST_WORK_ITEMS as u32).map(|waves| of_size(waves.into())).max().unwrap_or(0) as u32
}
