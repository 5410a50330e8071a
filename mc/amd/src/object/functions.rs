//! The functions with which compilers write resource counts that depend on later code.

use gpuas_mc::backend::Function;

use super::allocation::{extra_sgprs, total_vgprs, waves_by_sgprs};

pub const FUNCTIONS: &[Function] = &[
    Function { name: "max", arguments: None, call: |_, values| Ok(values.iter().copied().max().unwrap_or(0)) },
    Function { name: "or", arguments: None, call: |_, values| Ok(values.iter().fold(0, |all, value| all | value)) },
    Function { name: "alignto", arguments: Some(2), call: |_, values| align_to(values[0], values[1]) },
    Function {
        name: "totalnumvgprs",
        arguments: Some(2),
        call: |chip, values| Ok(total_vgprs(chip, values[1] as u64, values[0] as u64) as i64),
    },
    Function {
        name: "extrasgprs",
        arguments: Some(3),
        call: |chip, values| Ok(extra_sgprs(chip, values[0] != 0, values[1] != 0, values[2] != 0) as i64),
    },
    Function { name: "occupancy", arguments: Some(7), call: |_, values| occupancy(values) },
];

fn align_to(value: i64, align: i64) -> Result<i64, &'static str> {
    let aligned = (value as u64).checked_next_multiple_of(align as u64);
    aligned.map(|aligned| aligned as i64).ok_or("the alignment is zero, or the result does not fit 64 bits")
}

/// How many waves fit one SIMD.
fn occupancy(values: &[i64]) -> Result<i64, &'static str> {
    /// LLVM's number for GFX8.
    const VOLCANIC_ISLANDS: i64 = 7;
    /// From here on, every wave has all the scalar registers.
    const GFX10: i64 = 9;
    let &[most_waves, granule, vgpr_file, generation, limit, sgprs, vgprs] = values else {
        return Err("expected 7 arguments");
    };
    let by_sgprs = waves_by_sgprs(generation >= VOLCANIC_ISLANDS, sgprs as u64).min(i64::MAX as u64) as i64;
    let by_sgprs = if generation >= GFX10 { most_waves } else { by_sgprs };
    let by_vgprs = vgpr_file.checked_div(align_to(vgprs, granule)?).unwrap_or(i64::MAX).max(1);
    Ok(limit.min(most_waves).min(by_sgprs).min(by_vgprs))
}
