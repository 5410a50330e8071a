//! The matrix instructions of RDNA. They use every lane, whatever `exec` holds.

use gpuas_mc::emulate::float::{Bfloat, Float, Half};
use gpuas_mc::isa::float::Format;

use super::lower::{Lowered, Lowering, Reading, simple};
use super::matrix::{Element, spread};
use super::vector::{Part, Place};
use crate::table::generation::GFX12;
use crate::table::name;

/// The side of C and D, which is also the number of lanes in a group. A lane holds part of the row of A and the column
/// of B that match its position in the group.
const SIDE: usize = 16;

#[derive(Clone, Copy)]
struct Layout {
    lanes: usize,
    /// GFX11 has all of A and B in each group of lanes, and each sum in a register of its own.
    is_spread: bool,
    sum: Element,
    /// On GFX11, the half of a register that holds a sum of 16 bits.
    is_high: bool,
}

impl Layout {
    /// How many sums a lane has.
    fn items(self) -> usize {
        SIDE * SIDE / self.lanes
    }

    fn row(self, lane: usize, item: usize) -> usize {
        let group = lane / SIDE;
        if self.is_spread { 8 * (group % 2) + 4 * (group / 2) + item } else { item * (self.lanes / SIDE) + group }
    }

    /// The register of a sum, counted from the first, and its bits there.
    fn place(self, item: usize) -> (usize, Part) {
        match self.sum.bits() {
            16 if self.is_spread => (item / 2, Part::half(item % 2 == 1)),
            16 => (item, Part::half(self.is_high)),
            _ => (item, Part::WHOLE),
        }
    }

    fn bits_of(self, sum: f64, clamps: bool) -> u32 {
        match self.sum {
            Element::Half => Half::nearest(sum).bits() as u32,
            Element::Bfloat => Bfloat::nearest(sum).bits() as u32,
            Element::Integer if clamps => (sum as i32).cast_unsigned(),
            Element::Integer => sum as i64 as u32,
            _ => (sum as f32).to_bits(),
        }
    }
}

impl Lowering<'_> {
    /// From a name such as `v_wmma_f32_16x16x16_fp8_bf8`: the depth, and the elements of A, B and D.
    fn wave_matrix_types(&self) -> Option<(usize, [Element; 3])> {
        let [_, _, sum, sizes, ref factors @ ..] = self.name.split('_').collect::<Vec<_>>()[..] else { return None };
        let factor = |kind: &str, number| match kind.strip_prefix("iu") {
            Some(bits) => {
                Some(Element::Narrow { bits: bits.parse().ok()?, is_signed: self.entry(name::NEG_LO, number) })
            }
            None => self.element(kind),
        };
        let elements = [factor(factors.first()?, 0)?, factor(factors.last()?, 1)?, self.element(sum)?];
        Some((sizes.rsplit('x').next()?.parse().ok()?, elements))
    }

    pub fn wave_matrix(&self) -> Lowered {
        let (depth, [of_a, of_b, sum]) = self.wave_matrix_types().ok_or_else(|| self.unknown())?;
        let layout = Layout {
            lanes: self.lane_count(),
            is_spread: self.is_since(GFX12),
            sum,
            is_high: self.entry(name::OP_SEL, 2),
        };
        let (a, b, result) = (self.vector_at(name::A)?, self.vector_at(name::B)?, self.vector_at(name::D)?);
        let reading = if matches!(sum, Element::Half) { Reading::Float(Format::F16) } else { Reading::Word };
        let (index, key) = (self.optional_vector(name::INDEX)?, self.fields.number(name::KEY) as usize);
        let addend = match self.is_vector(name::C) {
            _ if index.is_some() => Place::Vector(result),
            true => Place::Vector(self.vector_at(name::C)?),
            false => Place::Scalar(self.scalar_source(name::C, reading)?),
        };
        if matches!((sum, addend), (Element::Bfloat, Place::Scalar(_)))
            && self.fields.number(name::C) != crate::table::constant::INLINE
        {
            return Err(self.refused(" with this constant"));
        }
        let (run, clamps) =
            (usize::from(self.register(name::B)?.count) * 32 / of_b.bits(), self.fields.flag(name::CLAMP));
        let is_set = |list, number| !matches!(sum, Element::Integer) && self.entry(list, number);
        // The signs of the products of the low halves and of the high halves.
        let signs =
            [name::NEG_LO, name::NEG_HI].map(|list| if is_set(list, 0) == is_set(list, 1) { 1.0 } else { -1.0 });
        let (negates, is_absolute) = (is_set(name::NEG_LO, 2), is_set(name::NEG_HI, 2));
        // In the first case A and B are spread over different lanes.
        if index.is_some() && (of_a.bits() == 4 && depth == 32 && layout.lanes == 64 || signs != [1.0; 2]) {
            return Err(self.refused(" in this form"));
        }
        simple(move |wave| {
            let left = match index {
                Some(index) => spread(&of_a.unpack(&wave.vectors[a..], run / 2), &wave.vectors[index], key * run),
                None => of_a.unpack(&wave.vectors[a..], run),
            };
            let right = of_b.unpack(&wave.vectors[b..], run);
            let places = || (0..layout.lanes).flat_map(|lane| (0..layout.items()).map(move |item| (lane, item)));
            let total = |(lane, item): (usize, usize)| {
                let addend = sum.value(match (addend, layout.place(item)) {
                    (Place::Vector(first), (register, part)) => {
                        (wave.vectors[first + register][lane] >> part.shift).into()
                    }
                    (Place::Scalar(scalar), _) => wave.read(scalar),
                });
                let addend = if is_absolute { addend.abs() } else { addend };
                let groups = if layout.is_spread { 0..depth / run } else { lane / SIDE..lane / SIDE + 1 };
                let products = groups.flat_map(|group| {
                    let [row, column] = [layout.row(lane, item), lane % SIDE].map(|line| (SIDE * group + line) * run);
                    (0..run).map(move |at| (row + at, column + at, signs[at % 2]))
                });
                products
                    .fold(if negates { -addend } else { addend }, |sum, (a, b, sign)| sum + sign * left[a] * right[b])
            };
            for ((lane, item), total) in places().zip(places().map(total).collect::<Vec<_>>()) {
                let (register, part) = layout.place(item);
                let word = &mut wave.vectors[result + register][lane];
                *word = *word & !part.mask() | layout.bits_of(total, clamps) << part.shift;
            }
        })
    }
}
