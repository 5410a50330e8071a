//! Runs a vector ALU operation: fetches its sources, applies their modifiers, and writes its results.

use gpuas_mc::emulate::float::{Float, Half};
use gpuas_mc::emulate::{Cause, Fault, Group, each_lane, merge_lanes, vectorized};
use gpuas_mc::isa::float::Format;

use super::lanes::Dpp;
use super::lower::{Lowered, Lowering, Reading, op, simple};
use super::meaning::{Context, Kind, Meaning, Results, Value};
use super::wave::{LANES, Lanes, M0, Mode, Scalar, Wave};
use super::{floats, integers};
use crate::table::generation::{GFX8, GFX9};
use crate::table::{constant, inst, name, tag};
use crate::uses::{accumulates, is_high_half, leaves_part_alone};

pub struct Workspace {
    sources: [[Lanes; 2]; 3],
    pub results: Results,
}

impl Default for Workspace {
    fn default() -> Self {
        Self { sources: [[[0; LANES]; 2]; 3], results: Results { words: [[0; LANES]; 2], mask: 0 } }
    }
}

/// Some bits of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part {
    pub shift: u32,
    pub bits: u32,
}

impl Part {
    pub const WHOLE: Self = Self { shift: 0, bits: 32 };

    pub const fn half(is_high: bool) -> Self {
        Self { shift: 16 * is_high as u32, bits: 16 }
    }

    /// By SDWA's number for it.
    pub fn selected(code: u64) -> Self {
        match code {
            ..4 => Self { shift: 8 * code as u32, bits: 8 },
            constant::DWORD.. => Self::WHOLE,
            _ => Self::half(code == 5),
        }
    }

    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits) << self.shift
    }
}

#[derive(Clone, Copy)]
pub enum Place {
    Vector(usize),
    Scalar(Scalar),
}

#[derive(Clone, Copy)]
pub struct Source {
    pub place: Place,
    pub part: Part,
    /// Each half comes from this one, for a source that is a pair of halves.
    pub swizzle: Option<[bool; 2]>,
    pub extends_sign: bool,
    /// The sign bits that `abs` clears, and those that `neg` then flips.
    pub cleared: u32,
    pub flipped: u32,
}

impl Source {
    fn is_plain(&self) -> bool {
        self.part == Part::WHOLE && self.swizzle.is_none() && self.cleared | self.flipped == 0
    }

    /// Applies the modifiers to the source's last register.
    #[inline]
    fn modify(&self, words: &mut [u32]) {
        let Self { part: Part { shift, bits }, cleared, flipped, .. } = *self;
        if let Some([low, high]) = self.swizzle.map(|halves| halves.map(|is_high| Part::half(is_high).shift)) {
            words.iter_mut().for_each(|word| *word = *word >> low & 0xffff | *word >> high << 16);
        }
        let kept = if self.extends_sign { u32::MAX } else { u32::MAX >> (32 - bits) };
        for word in words {
            *word = ((*word << (32 - shift - bits)).cast_signed() >> (32 - bits)).cast_unsigned() & kept & !cleared
                ^ flipped;
        }
    }
}

/// Applies a function to floats of any width.
macro_rules! each_float {
    ($bits:expr, $words:expr, |$value:ident: $type:ident| $body:expr) => {
        match $bits {
            16 => each_float!(@as Half, $words, $value, $type, $body),
            32 => each_float!(@as f32, $words, $value, $type, $body),
            _ => each_float!(@as f64, $words, $value, $type, $body),
        }
    };
    (@as $float:ty, $words:expr, $value:ident, $type:ident, $body:expr) => {{
        type $type = $float;
        let [low, high] = &mut *$words;
        for (low, high) in low.iter_mut().zip(high) {
            let $value = $type::of_bits(u64::from(*high) << 32 | u64::from(*low));
            let bits = Float::bits($body);
            *low = bits as u32;
            if <$type as Float>::BITS == 64 {
                *high = (bits >> 32) as u32;
            }
        }
    }};
}

fn flush(bits: u32, words: &mut [Lanes; 2]) {
    vectorized(
        #[inline(always)]
        || each_float!(bits, words, |value: F| value.flushed()),
    );
}

/// A meaning with its sources, and what is done to its result.
pub struct Computation {
    pub meaning: Meaning,
    pub sources: [Source; 3],
    /// The bit of each source in the index mode.
    pub numbers: [u32; 3],
    mask: Scalar,
    clamps: bool,
    doublings: i32,
    dpp: Option<Box<Dpp>>,
}

impl Computation {
    /// Leaves the results in the workspace, and gives the lanes that have one. `indexes` are added to the sources.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, indexes: [usize; 3]) -> u64 {
        let (mode, mut lanes, mut is_staged) = (wave.mode, wave.exec(), [true; 3]);
        for (at, (source, kind)) in
            self.sources.iter().zip(self.meaning.sources).enumerate().filter(|(_, (_, kind))| kind.bits != 0)
        {
            let (words, flushes) = (1 + usize::from(kind.bits == 64), kind.is_float && mode.flushes_sources(kind.bits));
            let dpp = self.dpp.as_ref().filter(|_| self.numbers[at] == 0);
            match source.place {
                Place::Vector(_) if source.is_plain() && !flushes && dpp.is_none() => is_staged[at] = false,
                Place::Vector(index) => {
                    let (from, into) =
                        (&wave.vectors[index + indexes[at]..][..words], &mut wave.workspace.sources[at][..words]);
                    match dpp {
                        Some(dpp) => lanes = dpp.fetch(from, lanes, into),
                        None => into.copy_from_slice(from),
                    }
                    if !source.is_plain() {
                        source.modify(&mut into[words - 1]);
                    }
                }
                Place::Scalar(scalar) => {
                    let mut value = [wave.read(scalar), wave.read(scalar) >> 32].map(|word| word as u32);
                    source.modify(&mut value[words - 1..words]);
                    wave.workspace.sources[at][..words]
                        .iter_mut()
                        .zip(value)
                        .for_each(|(lanes, word)| lanes.fill(word));
                }
            }
            if flushes {
                flush(kind.bits, &mut wave.workspace.sources[at]);
            }
        }
        let result = self.meaning.result;
        let context =
            Context { rounding: mode.rounding(result.bits), clamps: self.clamps, mask: wave.read(self.mask), lane: 0 };
        let Workspace { sources: staged, results } = &mut wave.workspace;
        let sources = std::array::from_fn(|at| match self.sources[at].place {
            Place::Vector(index) if !is_staged[at] => [0, usize::from(self.meaning.sources[at].bits == 64)]
                .map(|word| &wave.vectors[index + indexes[at] + word]),
            _ => staged[at].each_ref(),
        });
        (self.meaning.run)(&sources, context, results);
        if result.is_float {
            self.finish_float(result.bits, mode, &mut results.words);
        }
        lanes
    }

    #[inline]
    fn finish_float(&self, bits: u32, mode: Mode, words: &mut [Lanes; 2]) {
        // The hardware ignores the output modifier in IEEE mode, and where denormals are kept.
        if self.doublings != 0 && !mode.is_ieee() && mode.flushes_results(bits) {
            each_float!(bits, words, |value: F| F::nearest(value.wide() * f64::from(self.doublings).exp2() + 0.0));
        }
        if self.clamps {
            each_float!(bits, words, |value: F| if value.wide().is_nan() && !mode.clamps_nan() {
                value
            } else {
                value.saturated()
            });
        }
        if mode.flushes_results(bits) {
            flush(bits, words);
        }
    }
}

/// What becomes of the rest of a register when a part is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zero,
    Sign,
    Kept,
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub index: usize,
    pub part: Part,
    pub rest: Rest,
}

impl Destination {
    /// Takes the result from the workspace.
    #[inline(always)]
    pub fn write(self, wave: &mut Wave, words: usize, lanes: u64) {
        let (Self { index, part, rest }, results) = (self, &wave.workspace.results.words);
        if part == Part::WHOLE {
            return wave.vectors[index..][..words]
                .iter_mut()
                .zip(results)
                .for_each(|(into, from)| merge_lanes(into, from, lanes));
        }
        for lane in each_lane(lanes) {
            let (register, top) = (&mut wave.vectors[index][lane], results[0][lane] << (32 - part.bits));
            let extended = (top.cast_signed() >> (32 - part.bits)).cast_unsigned() << part.shift;
            *register = match rest {
                Rest::Zero => extended & part.mask(),
                Rest::Sign => extended,
                Rest::Kept => extended & part.mask() | *register & !part.mask(),
            };
        }
    }
}

/// For a name without `v_`. The flag says that its first two sources change places.
pub fn meaning_of(name: &str, table: u64) -> Option<(Meaning, bool)> {
    let is_reversed = name.contains("rev_") && !name.starts_with("bfrev");
    let name = if is_reversed { name.replacen("rev_", "_", 1) } else { name.into() };
    let name = name
        .split_once('_')
        .filter(|(first, _)| first.starts_with("cmp"))
        .map_or(name.clone(), |(_, rest)| format!("cmp_{rest}"));
    let (stem, kind) = name.rsplit_once('_')?;
    let meaning = integers::named(&name, table).or_else(|| match kind {
        "f16" => floats::of_type::<Half>(stem),
        "f32" => floats::of_type::<f32>(stem),
        "f64" => floats::of_type::<f64>(stem),
        "u16" | "b16" => integers::of_type::<u16>(stem),
        "i16" => integers::of_type::<i16>(stem),
        "u32" | "b32" => integers::of_type::<u32>(stem),
        "i32" => integers::of_type::<i32>(stem),
        "u64" => integers::comparison::<u64>(stem),
        "i64" => integers::comparison::<i64>(stem),
        _ => None,
    });
    Some((meaning?, is_reversed))
}

impl Lowering<'_> {
    /// One entry of a bit list such as `op_sel`.
    pub fn entry(&self, list: u16, number: u32) -> bool {
        self.fields.number(list) >> number & 1 == 1
    }

    /// With its `abs`, its `neg` and what SDWA or `op_sel` selects.
    pub fn source(&self, field: u16, number: u32, kind: Kind) -> Lowered<Source> {
        // Before GFX8 no inline constant is a half.
        let reading = if kind.reading == Reading::Float(Format::F16) && self.generation() < GFX8 {
            Reading::Word
        } else {
            kind.reading
        };
        let place = if self.is_vector(field) {
            Place::Vector(self.vector_at(field)?)
        } else {
            Place::Scalar(self.scalar_source(field, reading)?)
        };
        let selection =
            [name::SRC0_SEL, name::SRC1_SEL].get(number as usize).and_then(|&field| self.fields.find(field));
        let is_high =
            kind.bits == 16 && self.entry(name::SELECT, number) || is_high_half(self.inst, field) == Some(true);
        let by_op_sel = if is_high { Part::half(true) } else { Part::WHOLE };
        // A pair of halves has one `abs` and one `neg`, for its low half.
        let is_pair = kind.bits == 32 && matches!(kind.reading, Reading::Float(Format::F16 | Format::Bf16));
        let sign_if =
            |part| u32::from(self.fields.has_part(field, part)) << if kind.bits == 16 || is_pair { 15 } else { 31 };
        Ok(Source {
            place,
            part: selection.map_or(by_op_sel, Part::selected),
            swizzle: None,
            extends_sign: self.fields.has_part(field, name::EXTENDS_SIGN),
            cleared: sign_if(name::ABSOLUTE),
            flipped: sign_if(name::NEGATED),
        })
    }

    pub fn computation(&self, (meaning, is_reversed): (Meaning, bool)) -> Lowered<Computation> {
        let has = |field| self.inst.operand(field).is_some();
        let fields = match () {
            _ if has(name::K) && self.name.contains("mk_") => [name::A, name::K, name::B],
            _ if has(name::K) => [name::A, name::B, name::K],
            _ => [name::A, name::B, if accumulates(self.inst) { name::D } else { name::C }],
        };
        let numbers = if is_reversed { [1, 0, 2] } else { [0, 1, 2] };
        let [a, b, c] = [0, 1, 2].map(|at| self.source(fields[numbers[at] as usize], numbers[at], meaning.sources[at]));
        Ok(Computation {
            sources: [a?, b?, c?],
            meaning,
            numbers,
            mask: self.scalar_source(name::MASK, Reading::Unsigned64)?,
            clamps: self.fields.flag(name::CLAMP),
            doublings: self.fields.number(name::DOUBLINGS) as i32,
            dpp: self.inst.has(tag::DPP).then(|| Box::new(self.dpp())),
        })
    }

    pub fn destination(&self, result: Kind) -> Lowered<Destination> {
        // From GFX9 on, the instructions that have `op_sel` or accumulate leave the other half alone. On RDNA all do.
        let merges = self.inst.operand(name::SELECT).is_some()
            || ["mac_", "mada", "madm"].iter().any(|part| self.name.contains(part));
        let (part, rest) = match (self.fields.find(name::DST_SEL), self.fields.number(name::DST_UNUSED)) {
            (Some(code), rest) => (Part::selected(code), [Rest::Zero, Rest::Sign, Rest::Kept][rest.min(2) as usize]),
            _ if result.bits == 16 && (merges && self.is_since(GFX9) || self.is_rdna()) => {
                let is_high = is_high_half(self.inst, name::D).unwrap_or_else(|| leaves_part_alone(self.inst));
                (Part::half(is_high), Rest::Kept)
            }
            _ => (Part::WHOLE, Rest::Zero),
        };
        Ok(Destination { index: self.vector_at(name::D)?, part, rest })
    }

    pub fn vector(&self) -> Lowered {
        if matches!(self.inst.id, inst::V_NOP | inst::V_CLREXCP | inst::V_PIPEFLUSH) {
            return simple(|_| {});
        }
        let mut computation = self
            .computation(meaning_of(&self.name[2..], self.fields.number(name::TABLE)).ok_or_else(|| self.unknown())?)?;
        if self.inst.has(tag::PACKED) {
            self.swizzle_pairs(&mut computation);
        }
        let result = computation.meaning.result;
        if self.fields.flag(name::SELECT)
            && computation.meaning.sources.iter().chain([&result]).all(|kind| kind.bits != 16)
        {
            return Err(self.refused(" with `op_sel`"));
        }
        let destination = (result.bits != 0).then(|| self.destination(result)).transpose()?;
        let second = [name::CARRY, name::TO_SCALE, name::D]
            .into_iter()
            .find(|&field| self.fields.register(field).is_some() && !self.is_vector(field));
        let mask_result = second.map(|field| self.scalar_source(field, Reading::Unsigned64)).transpose()?;
        let sets_exec = self.name.starts_with("v_cmpx") || self.name.starts_with("v_cmpsx");
        let exec = sets_exec.then_some(Self::exec(self.lane_count()));
        // As the index mode has them: the three sources, and then the result.
        let relative =
            u32::from(self.inst.has(tag::RELATIVE_SOURCE)) | u32::from(self.inst.has(tag::RELATIVE_RESULT)) << 3;
        let (words, is_half) = (1 + usize::from(result.bits == 64), result == Half::KIND);
        op(move |wave, _| {
            let (mut indexes, mut destination) = ([0; 3], destination);
            if relative != 0 || wave.mode.0 & Mode::INDEXING != 0 {
                indexes = apply_index(wave, &computation, relative, &mut destination)?;
            }
            if is_half && wave.mode.limits_halves() {
                return Err(Fault::not_modelled("the mode FP16_OVFL"));
            }
            let lanes = vectorized(
                #[inline(always)]
                || {
                    let lanes = computation.run(wave, indexes);
                    if let Some(destination) = destination {
                        destination.write(wave, words, lanes);
                    }
                    lanes
                },
            );
            let mask = wave.workspace.results.mask & lanes;
            mask_result.into_iter().chain(exec).for_each(|place| wave.write(place, mask));
            Ok(())
        })
    }

    /// The factors of a dot product have the modifiers of packed instructions.
    fn swizzle_pairs(&self, computation: &mut Computation) {
        for (number, source) in (0..).zip(&mut computation.sources) {
            let [low, high] = [name::NEG_LO, name::NEG_HI].map(|list| u32::from(self.entry(list, number)));
            source.flipped = if number == 2 { low << 31 } else { low << 15 | high << 31 };
            source.swizzle = self
                .fields
                .find(name::OP_SEL_HI)
                .filter(|_| number < 2)
                .map(|_| [name::OP_SEL, name::OP_SEL_HI].map(|list| self.entry(list, number)));
        }
    }
}

/// Moves the destination by the index in m0, and gives what to add to each source.
#[cold]
fn apply_index(
    wave: &Wave,
    computation: &Computation,
    relative: u32,
    destination: &mut Option<Destination>,
) -> Result<[usize; 3], Fault> {
    let m0 = wave.scalars[M0];
    let (by, operands) = if relative == 0 { (m0 & 0xff, m0 >> 12) } else { (m0, relative) };
    let offset = |index: usize, number: u32, kind: Kind| match operands >> number & 1 {
        0 => Ok(0),
        _ if index + by as usize + usize::from(kind.bits == 64) < wave.kernel.start.allocation.vgprs => Ok(by as usize),
        _ => Err(Fault::new(
            Cause::BadAccess,
            format!("the index {by} in `m0` leads past the kernel's vector registers"),
        )),
    };
    if let Some(destination) = destination {
        destination.index += offset(destination.index, 3, computation.meaning.result)?;
    }
    let [a, b, c] = [0, 1, 2].map(|at| match computation.sources[at].place {
        Place::Vector(index) => offset(index, computation.numbers[at], computation.meaning.sources[at]),
        Place::Scalar(_) => Ok(0),
    });
    Ok([a?, b?, c?])
}
