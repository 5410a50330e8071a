//! The attributes that pass between stages: their names, their addresses, and their bits in the header.

use std::ops::Range;

use gpuas_mc::backend::bits::{Bits, bits};

use super::header::{TARGETS, WRITES_DEPTH, WRITES_SAMPLE_MASK};
use crate::cubin::stage::Stage;

pub const COMPONENT_BYTES: u32 = 4;
pub const COMPONENTS: &str = "xyzw";
/// In the order of the header's numbers, from 1.
pub const INTERPOLATIONS: [&str; 3] = ["flat", "perspective", "linear"];
pub const FLAT: u32 = 1;
pub const PERSPECTIVE: u32 = 2;
pub const LINEAR: u32 = 3;

/// Attributes of one name, which is followed by a number if there are several.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Family {
    pub name: &'static str,
    address: u32,
    pub count: u32,
    components: u32,
}

const fn family(name: &'static str, address: u32, count: u32, components: u32) -> Family {
    Family { name, address, count, components }
}

pub const TESS_LEVEL: Family = family("tess_level", 0, 6, 1);
const PRIMITIVE_ID: Family = family("primitive_id", 0x60, 1, 1);
const POSITION: Family = family("position", 0x70, 1, 4);
const GENERIC: Family = family("generic", 0x80, 32, 4);
const COLOR: Family = family("color", 0x280, 4, 4);
const CLIP_DISTANCE: Family = family("clip_distance", 0x2c0, 8, 1);
pub const TESS_COORD: Family = family("tess_coord", 0x2f0, 1, 2);
const TEXCOORD: Family = family("texcoord", 0x300, 10, 4);
/// The header has no bit for it.
pub const FRONT_FACING: Family = family("front_facing", 0x3fc, 1, 1);
/// These follow the tessellation levels in the patch, which is a space of its own.
pub const PATCH: Family = family("patch", 0x20, 30, 4);

pub const POSITION_W: u32 = POSITION.address + 3 * COMPONENT_BYTES;
/// Where the attributes end that the header has bits for.
const MAPPED_END: u32 = 0x3c0;

const OF_VERTICES: &[Family] = &[
    TESS_LEVEL,
    PRIMITIVE_ID,
    family("layer", 0x64, 1, 1),
    family("viewport", 0x68, 1, 1),
    family("point_size", 0x6c, 1, 1),
    POSITION,
    GENERIC,
    COLOR,
    CLIP_DISTANCE,
    family("point_coord", 0x2e0, 1, 2),
    family("fog", 0x2e8, 1, 1),
    TESS_COORD,
    family("instance_id", 0x2f8, 1, 1),
    family("vertex_id", 0x2fc, 1, 1),
    TEXCOORD,
    family("viewport_mask", 0x3a0, 1, 1),
];

/// A fragment shader's outputs are registers. Their addresses here only count their bits in the header.
const OF_FRAGMENTS: &[Family] = &[
    family("target", 0, 8, 4),
    family("sample_mask", output_address(WRITES_SAMPLE_MASK), 1, 1),
    family("depth", output_address(WRITES_DEPTH), 1, 1),
];

const fn output_address(bit: Bits) -> u32 {
    (8 * (bit.byte - TARGETS.byte) as u32 + bit.shift) * COMPONENT_BYTES
}

/// One member of a family.
#[derive(Clone, Copy)]
pub struct Attribute {
    pub family: Family,
    index: u32,
}

impl Family {
    pub fn range(self) -> Range<u32> {
        self.address..self.address + self.count * self.components * COMPONENT_BYTES
    }

    pub fn members(self) -> impl Iterator<Item = Attribute> {
        (0..self.count).map(move |index| Attribute { family: self, index })
    }

    /// The member that a name means, or `Some(None)` if the name is the family's and its number is wrong.
    pub fn member(self, name: &str) -> Option<Option<Attribute>> {
        let digits = name.strip_prefix(self.name).filter(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()))?;
        let index = if self.count == 1 { digits.is_empty().then_some(Some(0))? } else { digits.parse().ok() };
        Some(index.filter(|&index| index < self.count).map(|index| Attribute { family: self, index }))
    }
}

impl Attribute {
    /// The attribute of a vertex that holds this address.
    pub fn at(address: u32) -> Option<Self> {
        let family = *OF_VERTICES.iter().find(|family| family.range().contains(&address))?;
        Some(Attribute { family, index: (address - family.address) / (family.components * COMPONENT_BYTES) })
    }

    pub fn name(self) -> String {
        if self.family.count == 1 { self.family.name.into() } else { format!("{}{}", self.family.name, self.index) }
    }

    pub fn address(self) -> u32 {
        self.family.address + self.index * self.family.components * COMPONENT_BYTES
    }

    pub fn letters(self) -> &'static str {
        &COMPONENTS[..self.family.components as usize]
    }

    /// The letter and the address of each component.
    pub fn components(self) -> impl Iterator<Item = (char, u32)> + Clone {
        self.letters().chars().zip((self.address()..).step_by(COMPONENT_BYTES as usize))
    }
}

/// The attribute families that an instruction can name.
pub fn addressable() -> impl Iterator<Item = Family> {
    OF_VERTICES.iter().copied().chain([FRONT_FACING, PATCH])
}

/// The address of `generic0`, or of `generic0.y`.
pub fn address_of(name: &str) -> Option<u32> {
    let (name, letter) = name.split_once('.').map_or((name, None), |(name, letter)| (name, Some(letter)));
    let attribute = addressable().find_map(|family| family.member(name))??;
    let Some(letter) = letter else { return Some(attribute.address()) };
    attribute.components().find(|component| letter.parse() == Ok(component.0)).map(|component| component.1)
}

/// `generic0.y`, or the address if it has no name.
pub fn component_name(address: u32) -> String {
    let Some(attribute) = Attribute::at(address) else { return format!("a[{address:#x}]") };
    match attribute.components().find(|component| component.1 == address) {
        Some((letter, _)) if attribute.letters().len() > 1 => format!("{}.{letter}", attribute.name()),
        _ => attribute.name(),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Input,
    Output,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Side::Input => "input",
            Side::Output => "output",
        }
    }
}

/// The part of the header that says which inputs, or which outputs, a shader has.
#[derive(Clone, Copy)]
pub struct Map {
    pub stage: Stage,
    pub side: Side,
}

impl Map {
    pub fn families(self) -> &'static [Family] {
        if (self.stage, self.side) == (Stage::Fragment, Side::Output) { OF_FRAGMENTS } else { OF_VERTICES }
    }

    /// Whether the component is a coordinate that a tessellation evaluation shader gets. It finds those among its outputs.
    pub fn is_tess_coord(self, address: u32) -> bool {
        self.stage == Stage::TessEvaluation && TESS_COORD.range().contains(&address)
    }

    /// Where the header describes a component. Two bits hold a way to interpolate.
    pub fn field(self, address: u32) -> Option<Bits> {
        const INPUTS: usize = 0x14;
        const OUTPUTS: usize = 0x32;
        let from = |byte: usize, first: u32, width: u32| {
            let bit = (address - first) / COMPONENT_BYTES * width;
            bits(byte + bit as usize / 8, bit % 8, width)
        };
        let is_fragment = self.stage == Stage::Fragment;
        if is_fragment && self.side == Side::Output {
            return Some(from(TARGETS.byte, 0, 1));
        }
        let start = if self.side == Side::Output || self.is_tess_coord(address) { OUTPUTS } else { INPUTS };
        // A fragment shader gets only the colours of the side that faces it.
        let back_colors = COLOR.address + 8 * COMPONENT_BYTES;
        Some(match address {
            _ if TESS_LEVEL.range().contains(&address) => bits(start, 4 + address / COMPONENT_BYTES, 1),
            _ if !(PRIMITIVE_ID.address..MAPPED_END).contains(&address) => return None,
            _ if !is_fragment || address < GENERIC.address => from(start, 0, 1),
            _ if address < back_colors => from(0x18, GENERIC.address, 2),
            _ if address < CLIP_DISTANCE.address => return None,
            _ if address < TEXCOORD.address => from(0x3a, CLIP_DISTANCE.address, 1),
            _ => from(0x3c, TEXCOORD.address, 2),
        })
    }
}
