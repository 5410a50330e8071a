//! Products of matrices of 16-bit floats, and the loads that lay them out.

use gpuas_mc::emulate::float::{Bfloat, Float, Half};
use gpuas_mc::emulate::{Access, Cause, Fault, Space};

use super::{Lowered, Lowering, Warp};
use crate::emulate::lower::{lanes, op};
use crate::emulate::warp::{LANES, Lanes, ZERO};
use crate::volta::table::{inst, name};

/// A register holds an 8 x 8 matrix of 16-bit values, with each row in four lanes.
fn element(matrix: &Lanes, row: usize, column: usize) -> u32 {
    matrix[4 * row + column / 2] >> (column % 2 * 16) & 0xffff
}

fn whole(warp: &Warp) -> Result<(), Fault> {
    let fault = || Fault::new(Cause::Trap, "an instruction on matrices needs all 32 threads of the warp");
    if warp.acting == u32::MAX { Ok(()) } else { Err(fault()) }
}

impl Lowering<'_> {
    pub fn matrix(&self) -> Option<Lowered> {
        let is_plain = [name::SPARSITY, name::ACCUMULATES].iter().all(|&field| self.inst.operand(field).is_none())
            && !self.marked(name::INPUT, name::SATFINITE)
            && !self.marked(name::A, name::NEG)
            && !self.marked(name::B, name::NEG);
        match (self.inst.id, self.own(name::SHAPE), self.fields.part(name::INPUT, name::TYPE).unwrap_or(0)) {
            (inst::HMMA, shape @ ..=1, 0) if is_plain => Some(self.matrix_product::<Half>(8 << shape)),
            (inst::HMMA, shape @ ..=1, 1) if is_plain => Some(self.matrix_product::<Bfloat>(8 << shape)),
            (inst::LDSM, shape @ ..=1, _) => Some(self.load_matrices(shape == 1)),
            _ => None,
        }
    }

    /// The sum is rounded once. The hardware's may differ in its last bits.
    fn matrix_product<F: Float>(&self, depth: usize) -> Lowered {
        let is_single = self.is(name::RESULT_TYPE);
        let run = |field, count: usize| -> Lowered<Vec<usize>> {
            let first = self.register(field)?.unwrap_or(ZERO);
            Ok((0..count).map(|step| ZERO.min(first + step)).collect())
        };
        let (a, b, c, result) = (run(name::A, depth / 4)?, run(name::B, depth / 8)?, run(name::C, 4)?, self.result()?);
        op(move |warp: &mut Warp, _| {
            whole(warp)?;
            let value = |register: usize, row, column| {
                F::of_bits(element(&warp.registers[register], row, column).into()).wide()
            };
            // A lane has two columns in a row of the upper half, and the same two in the lower.
            let sums: [Lanes<f64>; 4] = std::array::from_fn(|place| {
                lanes(|lane| {
                    let (half, row, column) = (place / 2, lane / 4, lane % 4 * 2 + place % 2);
                    let old = if is_single {
                        f32::from_bits(warp.registers[c[place]][lane]).wide()
                    } else {
                        value(c[half], row, column)
                    };
                    let term = |k: usize| value(a[k / 8 * 2 + half], row, k % 8) * value(b[k / 8], column, k % 8);
                    old + (0..depth).map(term).sum::<f64>()
                })
            });
            for place in 0..if is_single { 4 } else { 2 } {
                let narrow = |sum: f64| F::nearest(sum).bits() as u32;
                let word = |lane: usize| match is_single {
                    true => (sums[place][lane] as f32).to_bits(),
                    false => narrow(sums[2 * place][lane]) | narrow(sums[2 * place + 1][lane]) << 16,
                };
                warp.write(result + place, &lanes(word));
            }
            Ok(())
        })
    }

    /// Each of eight lanes names a row.
    fn load_matrices(&self, transposes: bool) -> Lowered {
        let (address, result, count) = (self.address(name::ADDRESS, None)?, self.result()?, self.count(name::D));
        op(move |warp: &mut Warp, memory| {
            whole(warp)?;
            let (addresses, mut words) = (address.in_lanes(warp), [[0; LANES]; 4]);
            let access = Access::new(Space::Threadgroup, (1 << (8 * count)) - 1, &addresses, 16).aligned(16)?;
            memory.load(access, words.as_flattened_mut())?;
            for number in 0..count {
                let matrix = lanes(|lane| words[lane % 4][8 * number + lane / 4]);
                let across = |lane: usize, step: usize| element(&matrix, lane % 4 * 2 + step, lane / 4);
                warp.write(
                    result + number,
                    &if transposes { lanes(|lane| across(lane, 0) | across(lane, 1) << 16) } else { matrix },
                );
            }
            Ok(())
        })
    }
}
