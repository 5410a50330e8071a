//! Moves between lanes.

use gpuas_mc::emulate::{Group, each_lane, lanes_where, merge_lanes};

use super::lower::{Lowered, Lowering, Reading, simple};
use super::vector::Part;
use super::wave::{LANES, Lanes, Scalar};
use crate::table::generation::{GFX9, GFX12};
use crate::table::{inst, name};
use crate::uses::is_high_half;

const ROW: usize = 16;

pub struct Dpp {
    /// The lane that each reads, if there is one.
    from: Lanes<Option<u8>>,
    /// By `row_mask` and `bank_mask`.
    enabled: u64,
    reads_zero: bool,
    reads_inactive: bool,
}

impl Dpp {
    /// Gives the lanes that are to be written.
    pub fn fetch(&self, registers: &[Lanes], exec: u64, into: &mut [Lanes]) -> u64 {
        let from = self.from.map(|from| from.filter(|from| self.reads_inactive || exec >> from & 1 == 1));
        for (register, into) in registers.iter().zip(into) {
            *into = from.map(|from| from.map_or(0, |from| register[usize::from(from)]));
        }
        exec & self.enabled & lanes_where(LANES, |lane| self.reads_zero || from[lane].is_some())
    }
}

impl Lowering<'_> {
    pub fn dpp(&self) -> Dpp {
        let control =
            self.inst.operands.iter().find(|operand| operand.name == name::CONTROL).map_or(0, |operand| operand.part);
        let number = |part| self.fields.part(name::CONTROL, part).unwrap_or(0) as usize;
        let (count, is_table) = (number(control), self.fields.part(name::CONTROL, name::LANE7).is_some());
        let listed =
            [name::LANE0, name::LANE1, name::LANE2, name::LANE3, name::LANE4, name::LANE5, name::LANE6, name::LANE7];
        let listed = &listed[..if is_table { 8 } else { 4 }];
        let from = |lane: usize| {
            let (row, place) = (lane - lane % ROW, lane % ROW);
            match control {
                name::ROW_SHL => (place + count < ROW).then_some(lane + count),
                name::ROW_SHR => place.checked_sub(count).map(|place| row + place),
                name::ROW_ROR => Some(row + (place + ROW - count) % ROW),
                name::WAVE_SHL => (lane + 1 < LANES).then_some(lane + 1),
                name::WAVE_SHR => lane.checked_sub(1),
                name::WAVE_ROL => Some((lane + 1) % LANES),
                name::WAVE_ROR => Some((lane + LANES - 1) % LANES),
                name::MIRRORED => Some(lane ^ (count - 1)),
                name::ROW_BCAST => (lane & !count).checked_sub(1),
                name::ROW_NEWBCAST | name::ROW_SHARE => Some(row + count),
                name::ROW_XMASK => Some(lane ^ count),
                _ => Some(lane - lane % listed.len() + number(listed[lane % listed.len()])),
            }
        };
        Dpp {
            from: std::array::from_fn(|lane| from(lane).map(|from| from as u8)),
            enabled: lanes_where(LANES, |lane| {
                is_table
                    || self.entry(name::ROW_MASK, (lane / ROW) as u32)
                        && self.entry(name::BANK_MASK, (lane / 4 % 4) as u32)
            }),
            reads_zero: is_table || self.fields.flag(name::BOUND_CTRL),
            reads_inactive: self.fields.flag(name::FI),
        }
    }

    pub fn lanes(&self) -> Option<Lowered> {
        Some(match self.inst.id {
            inst::V_READFIRSTLANE_B32 | inst::V_READLANE_B32 => self.read_lane(),
            inst::V_WRITELANE_B32 => self.write_lane(),
            inst::V_SWAP_B32 => self.swap(0),
            inst::V_SWAP_B16 => self.swap_halves(),
            inst::V_PERMLANE16_B32 | inst::V_PERMLANE16_VAR_B32 => self.permute_rows(0),
            inst::V_PERMLANEX16_B32 | inst::V_PERMLANEX16_VAR_B32 => self.permute_rows(ROW),
            inst::V_PERMLANE64_B32 => self.cross_halves(),
            inst::V_PERMLANE16_SWAP_B32 => self.swap(ROW),
            inst::V_PERMLANE32_SWAP_B32 => self.swap(2 * ROW),
            _ => return None,
        })
    }

    fn read_lane(&self) -> Lowered {
        let (place, index) = (self.scalar_source(name::D, Reading::Word)?, self.vector_at(name::A)?);
        let lane = self.inst.operand(name::LANE).map(|_| self.scalar_source(name::LANE, Reading::Word)).transpose()?;
        let lanes = self.lane_count();
        simple(move |wave| {
            let lane = lane.map_or(wave.exec().trailing_zeros().into(), |lane| wave.read(lane));
            wave.write(place, wave.vectors[index][lane as usize % lanes].into());
        })
    }

    fn write_lane(&self) -> Lowered {
        let (index, value, lane) = (
            self.vector_at(name::D)?,
            self.scalar_source(name::A, Reading::Word)?,
            self.scalar_source(name::LANE, Reading::Word)?,
        );
        let lanes = self.lane_count();
        simple(move |wave| {
            let (value, lane) = (wave.read(value) as u32, wave.read(lane) as usize % lanes);
            wave.vectors[index][lane] = value;
        })
    }

    /// The first register's lanes that have the bit `distance` change places with those before them in the second.
    fn swap(&self, distance: usize) -> Lowered {
        let (first, second) = (self.vector_at(name::D)?, self.vector_at(name::A)?);
        simple(move |wave| {
            let (old_first, old_second) = (wave.vectors[first], wave.vectors[second]);
            for lane in each_lane(wave.exec()) {
                if lane & distance == distance {
                    wave.vectors[first][lane] = old_second[lane - distance];
                }
                if lane & distance == 0 {
                    wave.vectors[second][lane] = old_first[lane + distance];
                }
            }
        })
    }

    fn swap_halves(&self) -> Lowered {
        let half =
            |field| Lowered::Ok((self.vector_at(field)?, Part::half(is_high_half(self.inst, field) == Some(true))));
        let halves = [half(name::D)?, half(name::A)?];
        simple(move |wave| {
            for lane in each_lane(wave.exec()) {
                let old = halves.map(|(index, part)| (wave.vectors[index][lane] & part.mask()) >> part.shift);
                for ((index, part), value) in halves.into_iter().zip(old.into_iter().rev()) {
                    wave.vectors[index][lane] = wave.vectors[index][lane] & !part.mask() | value << part.shift;
                }
            }
        })
    }

    /// Each lane reads from the row that differs from its own in the bit `distance`.
    fn permute_rows(&self, distance: usize) -> Lowered {
        let (result, source) = (self.vector_at(name::D)?, self.vector_at(name::A)?);
        let by_lane = self.is_vector(name::B).then(|| self.vector_at(name::B)).transpose()?;
        let table = |field| by_lane.map_or(self.scalar_source(field, Reading::Word), |_| Ok(Scalar::Constant(0)));
        let (low, high) = (table(name::B)?, table(name::C)?);
        let [reads_inactive, reads_zero] = [0, 1].map(|number| self.entry(name::OP_SEL, number));
        simple(move |wave| {
            let table = wave.read(low) | wave.read(high) << 32;
            let from = std::array::from_fn(|lane| {
                let place = by_lane.map_or(table >> (lane % ROW * 4), |index| wave.vectors[index][lane].into());
                Some((((lane - lane % ROW) ^ distance) + place as usize % ROW) as u8)
            });
            let (dpp, mut moved) = (Dpp { from, enabled: u64::MAX, reads_zero, reads_inactive }, [[0; LANES]]);
            let lanes = dpp.fetch(&wave.vectors[source..], wave.exec(), &mut moved);
            merge_lanes(&mut wave.vectors[result], &moved[0], lanes);
        })
    }

    /// It does nothing in a wave of 32.
    fn cross_halves(&self) -> Lowered {
        let (result, source, has_halves) =
            (self.vector_at(name::D)?, self.vector_at(name::A)?, self.lane_count() == LANES);
        simple(move |wave| {
            if has_halves {
                wave.set_vector(result, &std::array::from_fn(|lane| wave.vectors[source][lane ^ 32]));
            }
        })
    }

    /// `ds_swizzle_b32`, `ds_permute_b32` and `ds_bpermute_b32`. A lane that nothing reaches gets 0.
    pub fn permutation(&self) -> Lowered {
        let (result, pattern, offset) = (
            self.vector_at(name::D)?,
            self.fields.number(name::PATTERN) as usize,
            self.fields.number(name::OFFSET) as usize,
        );
        let (address, pushes) = (self.optional_vector(name::ADDRESS)?, self.inst.id == inst::DS_PERMUTE_B32);
        let data = self.vector_at(if address.is_some() { name::DATA } else { name::A })?;
        if pattern >= 0xc000 && self.is_since(GFX9) {
            return Err(self.refused(" with this pattern"));
        }
        // Before GFX12, RDNA moves values only within 32 lanes.
        let reach = if self.is_rdna() && !self.is_since(GFX12) { 32 } else { self.lane_count() };
        let reads_inactive = self.inst.id == inst::DS_BPERMUTE_FI_B32;
        simple(move |wave| {
            let (exec, values, mut moved) = (wave.exec(), wave.vectors[data], [0; LANES]);
            for lane in each_lane(exec) {
                let other = match address {
                    Some(address) => lane - lane % reach + (wave.vectors[address][lane] as usize + offset) / 4 % reach,
                    None if pattern & 0x8000 != 0 => lane & !3 | pattern >> (lane % 4 * 2) & 3,
                    None => lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31,
                };
                if pushes {
                    moved[other] = values[lane];
                } else if reads_inactive || exec >> other & 1 == 1 {
                    moved[lane] = values[other];
                }
            }
            wave.set_vector(result, &moved);
        })
    }
}
