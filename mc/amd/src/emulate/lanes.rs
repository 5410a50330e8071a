//! Moves between lanes.

use gpuas_mc::emulate::{Group, each_lane, lanes_where};

use super::lower::{Lowered, Lowering, Reading, simple};
use super::wave::{LANES, Lanes};
use crate::table::{inst, name};

const ROW: usize = 16;

pub struct Dpp {
    /// The lane that each reads, if there is one.
    from: Lanes<Option<u8>>,
    /// By `row_mask` and `bank_mask`.
    enabled: u64,
    reads_zero: bool,
}

impl Dpp {
    /// Gives the lanes that are to be written.
    pub fn fetch(&self, registers: &[Lanes], exec: u64, into: &mut [Lanes]) -> u64 {
        let from = self.from.map(|from| from.filter(|from| exec >> from & 1 == 1));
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
        let count = number(control);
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
                name::ROW_NEWBCAST => Some(row + count),
                _ => Some(lane - lane % 4 + number([name::LANE0, name::LANE1, name::LANE2, name::LANE3][lane % 4])),
            }
        };
        Dpp {
            from: std::array::from_fn(|lane| from(lane).map(|from| from as u8)),
            enabled: lanes_where(LANES, |lane| {
                self.entry(name::ROW_MASK, (lane / ROW) as u32) && self.entry(name::BANK_MASK, (lane / 4 % 4) as u32)
            }),
            reads_zero: self.fields.flag(name::BOUND_CTRL),
        }
    }

    pub fn lanes(&self) -> Option<Lowered> {
        Some(match self.inst.id {
            inst::V_READFIRSTLANE_B32 | inst::V_READLANE_B32 => self.read_lane(),
            inst::V_WRITELANE_B32 => self.write_lane(),
            inst::V_SWAP_B32 => self.swap(0),
            inst::V_PERMLANE16_SWAP_B32 => self.swap(ROW),
            inst::V_PERMLANE32_SWAP_B32 => self.swap(2 * ROW),
            _ => return None,
        })
    }

    fn read_lane(&self) -> Lowered {
        let (place, index) = (self.scalar_source(name::D, Reading::Word)?, self.vector_at(name::A)?);
        let lane = self.inst.operand(name::LANE).map(|_| self.scalar_source(name::LANE, Reading::Word)).transpose()?;
        simple(move |wave| {
            let lane = lane.map_or(wave.exec().trailing_zeros().into(), |lane| wave.read(lane));
            wave.write(place, wave.vectors[index][lane as usize % LANES].into());
        })
    }

    fn write_lane(&self) -> Lowered {
        let (index, value, lane) = (
            self.vector_at(name::D)?,
            self.scalar_source(name::A, Reading::Word)?,
            self.scalar_source(name::LANE, Reading::Word)?,
        );
        simple(move |wave| {
            let (value, lane) = (wave.read(value) as u32, wave.read(lane) as usize % LANES);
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

    /// `ds_swizzle_b32`, `ds_permute_b32` and `ds_bpermute_b32`. A lane that nothing reaches gets 0.
    pub fn permutation(&self) -> Lowered {
        let (result, pattern, offset) = (
            self.vector_at(name::D)?,
            self.fields.number(name::PATTERN) as usize,
            self.fields.number(name::OFFSET) as usize,
        );
        let (address, pushes) = (self.optional_vector(name::ADDRESS)?, self.inst.id == inst::DS_PERMUTE_B32);
        let data = self.vector_at(if address.is_some() { name::DATA } else { name::A })?;
        if pattern >= 0xc000 && self.generation() >= crate::table::generation::GFX9 {
            return Err(self.refused(" with this pattern"));
        }
        simple(move |wave| {
            let (exec, values, mut moved) = (wave.exec(), wave.vectors[data], [0; LANES]);
            for lane in each_lane(exec) {
                let other = match address {
                    Some(address) => (wave.vectors[address][lane] as usize + offset) / 4 % LANES,
                    None if pattern & 0x8000 != 0 => lane & !3 | pattern >> (lane % 4 * 2) & 3,
                    None => lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31,
                };
                if pushes {
                    moved[other] = values[lane];
                } else if exec >> other & 1 == 1 {
                    moved[lane] = values[other];
                }
            }
            wave.set_vector(result, &moved);
        })
    }
}
