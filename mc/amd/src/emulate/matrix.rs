//! The matrix instructions. They use every lane, whatever `exec` holds.

use gpuas_mc::emulate::float::{Bfloat, Float, Half};
use gpuas_mc::isa::float::Format;

use super::lower::{Lowered, Lowering, Reading, simple};
use super::mixed::Float8;
use super::vector::Place;
use super::wave::{LANES, Lanes};
use crate::table::{name, tag};

#[derive(Clone, Copy)]
pub enum Element {
    /// An integer of fewer than 32 bits.
    Narrow {
        bits: u8,
        is_signed: bool,
    },
    Float8(Float8),
    Half,
    Bfloat,
    /// With ten bits of fraction.
    Short,
    Single,
    Double,
    Integer,
}

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Self::Narrow { bits, .. } => bits.into(),
            Self::Float8(_) => 8,
            Self::Half | Self::Bfloat => 16,
            Self::Short | Self::Single | Self::Integer => 32,
            Self::Double => 64,
        }
    }

    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::Narrow { bits: width, is_signed } => {
                super::scalar::extend(bits, width.into(), is_signed).cast_signed() as f64
            }

            Self::Float8(format) => format.value(bits as u8),
            Self::Half => Half::of_bits(bits).wide(),
            Self::Bfloat => Bfloat::of_bits(bits).wide(),
            Self::Short => f32::of_bits(bits & !0x1fff).wide(),
            Self::Single => f32::of_bits(bits).wide(),
            Self::Double => f64::of_bits(bits),
            Self::Integer => (bits as i32).into(),
        }
    }

    /// Unpacks `count` elements from each lane of some registers, lane by lane.
    pub fn unpack(self, registers: &[Lanes], count: usize) -> Vec<f64> {
        let item = |lane: usize, bit: usize| match self {
            Self::Double => u64::from(registers[bit / 32 + 1][lane]) << 32 | u64::from(registers[bit / 32][lane]),
            _ => (registers[bit / 32][lane] >> (bit % 32)).into(),
        };
        (0..LANES * count).map(|at| self.value(item(at / count, at % count * self.bits()))).collect()
    }
}

/// `blocks` products of `side`×`depth` by `depth`×`side`.
#[derive(Clone, Copy)]
struct Shape {
    side: usize,
    depth: usize,
    blocks: usize,
    is_double: bool,
}

impl Shape {
    /// How many elements of a row of A, or of a column of B, are in one lane.
    fn run(self) -> usize {
        self.depth * self.side * self.blocks / LANES
    }

    /// The lane that has a run of a row of A or of a column of B.
    fn factor_lane(self, block: usize, line: usize, run: usize) -> usize {
        line + self.side * (block + self.blocks * run)
    }

    /// The block, the row and the column of an item of C or D.
    fn place(self, lane: usize, item: usize) -> [usize; 3] {
        let (column, group, groups) = (lane % self.side, lane / self.side, LANES / self.side);
        match self.side {
            4 if self.is_double => [group % 4, group / 4, column],
            _ if self.is_double => [0, group + groups * item, column],
            4 => [group, item, column],
            _ => {
                let row = item % 4 + 4 * (group + groups * (item / 4));
                [row / self.side, row % self.side, column]
            }
        }
    }
}

/// The lane whose part of B a lane takes.
fn rearranged(lane: usize, pattern: usize) -> usize {
    match pattern {
        0 => lane,
        1 | 2 => lane % 32 + 32 * (pattern - 1),
        3 => (lane + 16) % LANES,
        _ => lane % 16 + 16 * (pattern - 4),
    }
}

impl Lowering<'_> {
    pub fn element(&self, name: &str) -> Option<Element> {
        Some(match name {
            "i8" => Element::Narrow { bits: 8, is_signed: true },
            "fp8" | "bf8" => Element::Float8(Float8::new(name, self.generation())),
            "f16" => Element::Half,
            "bf16" => Element::Bfloat,
            "xf32" => Element::Short,
            "f32" => Element::Single,
            "f64" => Element::Double,
            "i32" => Element::Integer,
            _ => return None,
        })
    }

    /// From a name such as `v_mfma_f32_32x32x4_2b_f16` or `v_mfma_i32_32x32x8i8`: the shape, and the elements of A, B and D.
    fn matrix_types(&self) -> Option<(Shape, [Element; 3])> {
        let [_, _, sum, sizes] = self.name.splitn(4, '_').collect::<Vec<_>>()[..] else { return None };
        let (sizes, types) = sizes.split_at(sizes.find(['_', 'b', 'f', 'i'])?);
        let [side, _, depth] = sizes.split('x').map(str::parse).collect::<Result<Vec<usize>, _>>().ok()?[..] else {
            return None;
        };
        let element = |name| self.element(name);
        let mut factors = types.split('_').filter_map(element);
        let (a, sum) = (factors.next()?, element(sum)?);
        let blocks = usize::from(self.fields.register(name::D)?.count) * 32 * LANES / sum.bits() / (side * side);
        Some((Shape { side, depth, blocks, is_double: sum.bits() == 64 }, [a, factors.next().unwrap_or(a), sum]))
    }

    pub fn matrix(&self) -> Lowered {
        let is_sparse = self.inst.has(tag::SPARSE);
        // The larger sparse products of CDNA4 have another layout.
        let is_known = !is_sparse || self.register(name::A)?.count == 2;
        let (shape, [of_a, of_b, of_sum]) = self.matrix_types().filter(|_| is_known).ok_or_else(|| self.unknown())?;
        let (a, b, result, index) = (
            self.vector_at(name::A)?,
            self.vector_at(name::B)?,
            self.vector_at(name::D)?,
            self.optional_vector(name::INDEX)?,
        );
        let addend = match if is_sparse { name::D } else { name::C } {
            field if self.is_vector(field) => Place::Vector(self.vector_at(field)?),
            field => Place::Scalar(
                self.scalar_source(field, if shape.is_double { Reading::Float(Format::F64) } else { Reading::Word })?,
            ),
        };
        let [broadcast, chosen, pattern] =
            [name::CBSZ, name::ABID, name::BLGP].map(|field| self.fields.number(field) as usize);
        let sign = |number: u32| {
            if self.fields.part(name::LANES_OF_B, name::X).is_some_and(|signs| signs >> number & 1 == 1) {
                -1.0
            } else {
                1.0
            }
        };
        let (product_sign, addend_sign) = (sign(0) * sign(1), sign(2));
        let (run, items) = (shape.run(), shape.side * shape.side * shape.blocks / LANES);
        let is_valid = if is_sparse {
            broadcast != 0 || (chosen + 1) * run <= 32
        } else {
            1 << broadcast <= shape.blocks && chosen < 1 << broadcast
        };
        if !is_valid || shape.is_double && broadcast + pattern != 0 {
            return Err(self.refused(" with these modifiers"));
        }
        simple(move |wave| {
            let left = match index {
                Some(index) => spread(
                    &of_a.unpack(&wave.vectors[a..], run / 2),
                    &wave.vectors[index],
                    if broadcast == 0 { chosen * run } else { 0 },
                ),
                None => of_a.unpack(&wave.vectors[a..], run),
            };
            let right = of_b.unpack(&wave.vectors[b..], run);
            let addends = match addend {
                Place::Vector(index) => of_sum.unpack(&wave.vectors[index..], items),
                Place::Scalar(scalar) => vec![of_sum.value(wave.read(scalar)); LANES * items],
            };
            for (at, addend) in addends.into_iter().enumerate() {
                let (lane, item) = (at / items, at % items);
                let [block, row, column] = shape.place(lane, item);
                let block_of_a = if is_sparse { block } else { (block >> broadcast << broadcast) + chosen };
                let pairs = (0..shape.depth / run).flat_map(|part| {
                    let lanes = (
                        shape.factor_lane(block_of_a, row, part),
                        rearranged(shape.factor_lane(block, column, part), pattern),
                    );
                    left[lanes.0 * run..][..run].iter().zip(&right[lanes.1 * run..][..run])
                });
                // Floats and doubles are rounded at each step. The narrow types are taken to be rounded once.
                let sum = pairs.fold(addend_sign * addend, |sum, (&a, &b)| match of_a {
                    Element::Single => (a as f32).mul_add(b as f32, sum as f32).into(),
                    Element::Double => (product_sign * a).mul_add(b, sum),
                    _ => sum + a * b,
                });
                match of_sum {
                    Element::Double => (0..2).for_each(|word| {
                        wave.vectors[result + 2 * item + word][lane] = (sum.to_bits() >> (32 * word)) as u32
                    }),
                    Element::Integer => wave.vectors[result + item][lane] = sum as i64 as u32,
                    _ => wave.vectors[result + item][lane] = (sum as f32).to_bits(),
                }
            }
        })
    }
}

/// Two of each four elements of a sparse matrix are stored. Two bits of `places`, from bit `first` on, say where each goes.
pub fn spread(stored: &[f64], places: &Lanes, first: usize) -> Vec<f64> {
    let (mut dense, in_lane) = (vec![0.0; 2 * stored.len()], stored.len() / LANES);
    for (at, value) in stored.iter().enumerate() {
        dense[at / 2 * 4 + (places[at / in_lane] >> (first + at % in_lane * 2)) as usize % 4] += value;
    }
    dense
}
