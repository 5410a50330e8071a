//! The units that instructions run in.

use gpuas_mc::isa::Inst;

use crate::sass::tag;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Alu,
    /// From Volta on, sums of floats and all products have a pipeline of their own.
    Fma,
    Uniform,
    Matrix,
    /// Global and local memory, textures and surfaces share a queue.
    Memory,
    Shared,
    Constant,
    Attribute,
    /// This unit also runs `MUFU`.
    Conversion,
    Double,
    Half,
    Multiplier,
    System,
    Barrier,
    Flow,
}

impl Unit {
    pub fn tagged(inst: &Inst) -> Self {
        const UNITS: &[(u64, Unit)] = &[
            (tag::GLOBAL_MEMORY | tag::LOCAL_MEMORY | tag::TEXTURE | tag::SURFACE, Unit::Memory),
            (tag::SHARED_MEMORY, Unit::Shared),
            (tag::CONSTANT_MEMORY, Unit::Constant),
            (tag::ATTRIBUTE, Unit::Attribute),
            (tag::CONVERSION | tag::TRANSCENDENTAL, Unit::Conversion),
            (tag::DOUBLE, Unit::Double),
            (tag::HALF, Unit::Half),
            (tag::MULTIPLIER, Unit::Multiplier),
            (tag::SYSTEM, Unit::System),
            (tag::BARRIER, Unit::Barrier),
            (tag::FLOW, Unit::Flow),
            (tag::FMA, Unit::Fma),
            (tag::UNIFORM, Unit::Uniform),
            (tag::MATRIX, Unit::Matrix),
        ];
        UNITS.iter().find(|(tags, _)| inst.tags & tags != 0).map_or(Self::Alu, |&(_, unit)| unit)
    }

    /// Whether it is a plain pipeline on the chips that do such arithmetic at full rate.
    pub fn may_be_fast(self) -> bool {
        matches!(self, Self::Double | Self::Half)
    }
}
