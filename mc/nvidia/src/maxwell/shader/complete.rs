//! Makes the header from what the source declares and what the code shows. The defaults are uam's.

use gpuas_mc::backend::bits::{Bits, bits};

use super::attributes::{
    Attribute, COMPONENT_BYTES, FLAT, LINEAR, Map, PATCH, PERSPECTIVE, POSITION_W, Side, TESS_COORD, TESS_LEVEL,
};
use super::code::{Access, Code, Reach};
use super::header::*;
use crate::cubin::stage::Stage;

pub const MAXWELL_VERSION: u32 = 3;
/// The value of the first read-back output when no output is read back.
const NO_OUTPUT: u32 = 0xff;

#[derive(Clone)]
pub struct Declarations {
    pub stage: Stage,
    /// The declared inputs and outputs, and the values of `settings`.
    pub values: Header,
    pub settings: Vec<Bits>,
    /// The bits that `.shader_bits` decides, and their values.
    forced: (Header, Header),
}

/// The count of a patch's attributes that covers an access: the tessellation levels, or whole vectors after them.
pub fn patch_attributes(reach: Option<Reach>) -> u32 {
    let bytes = match reach.map_or(0, |reach| reach.bytes) {
        bytes if bytes <= TESS_LEVEL.range().end => TESS_LEVEL.range().end,
        bytes => bytes.max(PATCH.range().start).next_multiple_of(4 * COMPONENT_BYTES),
    };
    bytes / COMPONENT_BYTES
}

/// Each word of the program header.
pub fn words() -> impl Iterator<Item = Bits> {
    (0..HEADER_BYTES).step_by(4).map(|byte| bits(byte, 0, 32))
}

impl Declarations {
    pub fn new(stage: Stage) -> Self {
        let mut values = Header::ZERO;
        values.set(TYPE, if stage == Stage::Fragment { 2 } else { 1 });
        values.set(STAGE, stage as u32);
        Declarations { stage, values, settings: Vec::new(), forced: (Header::ZERO, Header::ZERO) }
    }

    pub fn map(&self, side: Side) -> Map {
        Map { stage: self.stage, side }
    }

    pub fn set(&mut self, field: Bits, value: u32) {
        self.values.set(field, value);
        self.settings.push(field);
    }

    pub fn force(&mut self, word: Bits, mask: u32, value: u32) {
        let (masks, values) = &mut self.forced;
        masks.set(word, masks.get(word) | mask);
        values.set(word, values.get(word) & !mask | value & mask);
    }

    pub fn with_forced_bits(&self, mut header: Header) -> Header {
        let (masks, values) = &self.forced;
        words().for_each(|word| header.set(word, header.get(word) & !masks.get(word) | values.get(word)));
        header
    }

    pub fn complete(&self, code: &Code) -> Header {
        let mut header = self.values;
        self.add_attributes(&mut header, code);
        for (field, value) in self.defaults(&header, code) {
            if !self.settings.contains(&field) {
                header.set(field, value);
            }
        }
        if self.stage == Stage::TessControl {
            let count = header.get(PATCH_ATTRIBUTES);
            header.set(PATCH_ATTRIBUTES_LOW, count);
            header.set(PATCH_ATTRIBUTES_HIGH, count >> PATCH_ATTRIBUTES_LOW.width);
        }
        self.with_forced_bits(header)
    }

    /// Where the header describes a component that the code accesses. `None` too if the stage has no such access.
    pub fn field(&self, address: u32, access: Access) -> Option<Bits> {
        let interpolates = !matches!(access, Access::Reads | Access::ReadsBack | Access::Writes);
        self.map(access.side()).field(address).filter(|_| interpolates == (self.stage == Stage::Fragment))
    }

    fn add_attributes(&self, header: &mut Header, code: &Code) {
        let mut add = |address, access| {
            let Some(field) = self.field(address, access).filter(|&field| !header.has(field)) else { return };
            let interpolation = match access {
                Access::TakesConstant => FLAT,
                Access::Passes => LINEAR,
                _ => PERSPECTIVE,
            };
            header.set(field, if field.width == 1 { 1 } else { interpolation });
        };
        for &(address, access) in code.facts.components.keys() {
            add(address, access);
            if self.map(access.side()).is_tess_coord(address) {
                TESS_COORD.range().step_by(COMPONENT_BYTES as usize).for_each(|address| add(address, access));
            }
        }
        if self.stage == Stage::Fragment {
            // The GPU traps if the position's w is not an input.
            add(POSITION_W, Access::Passes);
            // A shader with no output is not run.
            if header.output_registers() == 0 {
                header.set(TARGETS, 0xf);
            }
        }
    }

    /// The numbers of the components that must be kept for the shader to read back: those of each output that it reads.
    pub fn read_back(&self, header: &Header, code: &Code) -> Vec<u32> {
        if self.stage == Stage::Fragment {
            return Vec::new();
        }
        let (outputs, facts) = (self.map(Side::Output), &code.facts);
        let is_read = |attribute: &Attribute| {
            outputs.is_tess_coord(attribute.address())
                || facts.indexed.contains_key(&Access::ReadsBack)
                || attribute
                    .components()
                    .any(|(_, address)| facts.components.contains_key(&(address, Access::ReadsBack)))
        };
        let attributes = outputs.families().iter().flat_map(|family| family.members()).filter(is_read);
        let addresses = attributes.flat_map(Attribute::components).map(|(_, address)| address);
        let kept = addresses.filter(|&address| outputs.field(address).is_some_and(|field| header.has(field)));
        kept.map(|address| address / COMPONENT_BYTES).collect()
    }

    fn defaults(&self, header: &Header, code: &Code) -> Vec<(Bits, u32)> {
        let (facts, read_back) = (&code.facts, self.read_back(header, code));
        let mut defaults = vec![
            (VERSION, MAXWELL_VERSION),
            (SASS_VERSION, 3),
            (GLOBAL_STORE, facts.stores_globally.is_some().into()),
            (LOAD_OR_STORE, (facts.loads_or_stores.is_some() || header.local_bytes() != 0).into()),
            (FP64, facts.uses_doubles.is_some().into()),
            (CALL_STACK_BYTES, code.paths.stack_bytes()),
            (FIRST_OUTPUT_READ, read_back.first().copied().unwrap_or(NO_OUTPUT)),
            (LAST_OUTPUT_READ, read_back.last().copied().unwrap_or(0)),
        ];
        match self.stage {
            Stage::TessControl => {
                defaults.push((PATCH_ATTRIBUTES, patch_attributes(facts.patch).min(PATCH_ATTRIBUTES.max() as u32)));
            }
            // Only points can go to several streams.
            Stage::Geometry => defaults.extend([
                (THREADS_PER_PRIMITIVE, 1),
                (STREAM_OUT_MASK, if header.get(TOPOLOGY) == POINTS { 0xf } else { 1 }),
            ]),
            Stage::Fragment => defaults.extend([(SEVERAL_TARGETS, 1), (KILLS_PIXELS, facts.discards.is_some().into())]),
            _ => {}
        }
        defaults
    }
}
