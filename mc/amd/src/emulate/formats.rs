//! Buffer instructions that convert from and to a format.

use gpuas_mc::emulate::float::{Float, Half, Rounding};
use gpuas_mc::emulate::{Access, Fault, Group, Memory};

use super::buffer::{Addressing, Resource, format_of};
use super::lower::{Lowered, Lowering};
use super::wave::{LANES, Lanes, Wave};
use crate::table::{name, tag};

/// The bits of each channel, the first lowest, by the number of a data format.
const CHANNELS: [&[u32]; 15] = [
    &[],
    &[8],
    &[16],
    &[8; 2],
    &[32],
    &[16; 2],
    &[],
    &[],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8; 4],
    &[32; 2],
    &[16; 4],
    &[32; 3],
    &[32; 4],
];

#[derive(Clone, Copy)]
enum Number {
    Normalized { is_signed: bool },
    Scaled { is_signed: bool },
    Integer { is_signed: bool },
    Float,
}

impl Number {
    fn range(bits: u32, is_signed: bool) -> [i64; 2] {
        if is_signed { [-1 << (bits - 1), (1 << (bits - 1)) - 1] } else { [0, (1 << bits) - 1] }
    }

    fn unpack(self, raw: u32, bits: u32) -> u32 {
        let whole = |is_signed| {
            if is_signed { i64::from((raw << (32 - bits)).cast_signed() >> (32 - bits)) } else { raw.into() }
        };
        match self {
            Self::Normalized { is_signed } => {
                ((whole(is_signed) as f64 / Self::range(bits, is_signed)[1] as f64).max(-1.0) as f32).to_bits()
            }
            Self::Scaled { is_signed } => (whole(is_signed) as f32).to_bits(),
            Self::Integer { is_signed } => whole(is_signed) as u32,
            Self::Float if bits == 16 => (Half(raw as u16).wide() as f32).to_bits(),
            Self::Float => raw,
        }
    }

    fn pack(self, value: u32, bits: u32) -> u32 {
        let float = f32::from_bits(value).wide();
        let (whole, is_signed) = match self {
            Self::Normalized { is_signed } => {
                ((float.clamp(-1.0, 1.0) * Self::range(bits, is_signed)[1] as f64).round_ties_even() as i64, is_signed)
            }
            Self::Scaled { is_signed } => (float as i64, is_signed),
            Self::Integer { is_signed } => {
                (if is_signed { value.cast_signed().into() } else { value.into() }, is_signed)
            }
            Self::Float if bits == 16 => return Half::rounded(float, Rounding::Zero).0.into(),
            Self::Float => return value,
        };
        let [least, most] = Self::range(bits, is_signed);
        whole.clamp(least, most) as u32
    }
}

pub struct Typed {
    data: usize,
    count: usize,
    stores: bool,
    /// The format of a `tbuffer` instruction, which also ignores the descriptor's channel selection.
    format: Option<u64>,
}

impl Typed {
    pub fn new(lowering: &Lowering) -> Lowered<Self> {
        if lowering.name.contains("d16") || lowering.inst.has(tag::LOADS_LDS) {
            return Err(lowering.unknown());
        }
        let (data, count) = (lowering.vector_at(name::DATA)?, lowering.register(name::DATA)?.count.into());
        Ok(Self {
            data,
            count,
            stores: lowering.inst.has(tag::STORE),
            format: lowering.fields.find(name::LAYOUT).map(|field| format_of(lowering.machine.chip, field)),
        })
    }

    pub fn run(&self, wave: &mut Wave, memory: &mut Memory, addressing: &Addressing) -> Result<(), Fault> {
        let (resource, targets) = (Resource::at(wave, addressing.resource), addressing.targets(wave));
        let format = self.format.unwrap_or(resource.format(addressing.chip));
        let (channels, is_signed) =
            (CHANNELS.get(format as usize % 16).copied().unwrap_or_default(), format >> 4 & 1 == 1);
        let number = match format >> 4 {
            _ if channels.is_empty() => None,
            0 | 1 => Some(Number::Normalized { is_signed }),
            2 | 3 => Some(Number::Scaled { is_signed }),
            4 | 5 => Some(Number::Integer { is_signed }),
            kind => (kind == 7 && channels[0] >= 16).then_some(Number::Float),
        };
        let number = number
            .filter(|_| !self.stores || self.count >= channels.len())
            .ok_or_else(|| Fault::not_modelled("this use of the buffer's format"))?;
        // The first bit of each channel, and its width.
        let places: Vec<_> =
            channels.iter().scan(0, |next, &bits| Some((std::mem::replace(next, *next + bits), bits))).collect();
        let bytes = channels.iter().sum::<u32>() as usize / 8;
        let inside = wave.exec() & targets.holding(0);
        let (access, mut words) = (Access::new(targets.space, inside, &targets.addresses, bytes), [[0; LANES]; 4]);
        if self.stores {
            for (register, &(first, bits)) in wave.vectors[self.data..].iter().zip(&places) {
                let packed = register.map(|value| (number.pack(value, bits) & u32::MAX >> (32 - bits)) << (first % 32));
                words[first as usize / 32].iter_mut().zip(packed).for_each(|(word, bits)| *word |= bits);
            }
            return memory.store(access, words.as_flattened());
        }
        memory.load(access, words.as_flattened_mut())?;
        let one = if matches!(number, Number::Integer { .. }) { 1 } else { 1_f32.to_bits() };
        for at in 0..self.count {
            // 0 and 1 stand for themselves, and the channels are 4 to 7.
            let selected = if self.format.is_some() { 4 + at } else { resource.field(96 + 3 * at as u32, 3) as usize };
            let values: Lanes =
                std::array::from_fn(|lane| match selected.checked_sub(4).and_then(|channel| places.get(channel)) {
                    Some(&(first, bits)) => {
                        number.unpack(words[first as usize / 32][lane] >> (first % 32) & u32::MAX >> (32 - bits), bits)
                    }
                    None if selected == 1 || selected == 7 && inside >> lane & 1 == 1 => one,
                    None => 0,
                });
            wave.set_vector(self.data + at, &values);
        }
        Ok(())
    }
}
