//! The register ranges in which a thread holds its fragment of each matrix.

use gpuas_mc::emulate::Fields;
use gpuas_mc::isa::{Inst, Uses};

use super::table::{class, inst, name};

/// An `m` by `k` matrix times one of `k` by 8.
#[derive(Clone, Copy)]
pub struct Product {
    pub m: u32,
    pub k: u32,
    /// The width of a factor's element, and that of a result's element.
    pub bits: [u32; 2],
}

/// For the instructions of one warp, from Turing's on.
pub fn product(inst: &Inst) -> Option<Product> {
    let fields = Fields(inst);
    let shape = fields.number(name::SHAPE) as usize;
    let result = 16 << fields.find(name::RESULT_TYPE).unwrap_or(1);
    let (m, k, bits) = match inst.id {
        inst::HMMA => (16, [8, 16, 4, 32][shape % 4], if fields.number(name::INPUT) == 2 { 32 } else { 16 }),
        inst::IMMA => {
            let bits = if fields.number(name::A_TYPE) < 4 { 8 } else { 4 };
            (if shape < 4 { 8 } else { 16 }, [16, 16, 32, 64, 16, 32, 64, 128][shape % 8], bits)
        }
        inst::BMMA => (if shape == 0 { 8 } else { 16 }, if shape == 2 { 256 } else { 128 }, 1),
        inst::QMMA => (16, 16 << shape, 8),
        inst::DMMA => {
            return Some(Product { m: if shape == 0 { 8 } else { 16 }, k: [4, 4, 8, 16][shape % 4], bits: [64; 2] });
        }
        _ => return None,
    };
    Some(Product { m, k, bits: [bits, result] })
}

/// The registers of `a`, of `b`, and of `c` or `d`.
fn runs(inst: &Inst) -> [u32; 3] {
    const BITS_IN_WARP: u32 = 32 * 32;
    let fields = Fields(inst);
    if let Some(Product { m, k, bits: [factor, result] }) = product(inst) {
        let kept = if fields.register(name::SPARSITY).is_some() { k / 2 } else { k };
        return [m * kept * factor, k * 8 * factor, m * 8 * result].map(|bits| bits.div_ceil(BITS_IN_WARP));
    }
    match fields.part(name::SHAPE, name::COLUMNS) {
        // Four warps share 64 rows.
        Some(columns) => [4, 0, (columns as u32 / 4) << fields.find(name::RESULT_TYPE).unwrap_or(1)],
        None => [2; 3],
    }
}

pub fn widen(inst: &Inst, uses: &mut Uses) {
    let ([a, b, sum], mut has_factor) = (runs(inst), false);
    for used in uses {
        match (used.reg.class, used.name) {
            (class::GPR, name::A | name::SOURCES) => (used.reg.count, has_factor) = (a as u8, true),
            (class::GPR, name::B) => used.reg.count = b as u8,
            (class::GPR, name::C | name::D) => used.reg.count = sum as u8,
            // The first pair would describe `a`.
            (class::UGPR, name::SOURCES) if has_factor => (used.reg.index, used.reg.count) = (used.reg.index + 2, 2),
            _ => {}
        }
    }
}
