//! The register ranges that texture and surface instructions read and write.

use gpuas_mc::emulate::Fields;
use gpuas_mc::isa::{Inst, Uses};

use super::table::{class, inst, name, tag};

/// The coordinates of each shape, with the layer of an array.
const TEXTURE_COORDINATES: [u64; 8] = [1, 2, 3, 3, 2, 3, 4, 4];
const SURFACE_COORDINATES: [u64; 8] = [1, 1, 2, 2, 3, 3, 3, 3];

/// The lengths of `a` and `b`.
fn sources(inst: &Inst) -> [u64; 2] {
    let fields = Fields(inst);
    let (shape, has) = (fields.number(name::SHAPE) as usize % 8, |field| u64::from(fields.flag(field)));
    let coordinates = TEXTURE_COORDINATES[shape];
    match inst.id {
        inst::TXQ => [1 + has(name::BINDLESS), 0],
        inst::TXD => [(coordinates + has(name::BINDLESS) + has(name::AOFFI)).min(4), 2 * (shape as u64 % 4 + 1)],
        _ => {
            let level = [0, 0, 1, 1, 1, 2, 1, 0][fields.number(name::LEVEL) as usize % 8];
            let others = [name::BINDLESS, name::AOFFI, name::DC, name::MS].map(has);
            let others = others.iter().sum::<u64>() + level + fields.number(name::OFFSETS);
            // With `SCR` the two share all sources evenly.
            let all = coordinates + others;
            if fields.flag(name::SCR) { [all.div_ceil(2), all / 2] } else { [coordinates, others] }
        }
    }
}

pub fn widen(inst: &Inst, uses: &mut Uses) {
    let fields = Fields(inst);
    let lengths = if inst.has(tag::SURFACE) {
        let data = fields.find(name::CHANNELS).map(|channels| channels.count_ones().into());
        [Some(SURFACE_COORDINATES[fields.number(name::SHAPE) as usize % 8]), data, data, None]
    } else if let Some(mask) = fields.find(name::MASK) {
        let ([a, b], channels) = (sources(inst), u64::from(mask.count_ones()));
        let packed = |count: u64| if fields.flag(name::FORMAT) { count.div_ceil(2) } else { count };
        [a, b, packed(channels.min(2)), packed(channels.saturating_sub(2))].map(Some)
    } else {
        return;
    };
    for (field, length) in [name::A, name::B, name::D, name::HIGH].into_iter().zip(lengths) {
        let runs = uses.iter_mut().filter(|used| used.name == field && used.reg.class == class::GPR);
        runs.zip(length).for_each(|(used, length)| used.reg.count = length as u8);
    }
}
