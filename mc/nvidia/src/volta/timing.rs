//! The cycles that must pass between instructions. Each figure is the least that ptxas leaves in NVIDIA's libraries.

use gpuas_mc::isa::Chip;

use super::table::{class, generation, inst, tag};
use crate::schedule::{Facts, LONGEST_STALL, Register, TRANSFER_STALL, Timing, Unit};

pub static TIMING: Timing = Timing {
    distance,
    spacing,
    least_stall,
    read_within: |facts| if matches!(Pipe::of(facts), Pipe::Double | Pipe::Matrix) { 7 } else { 1 },
    has_dual_issue: false,
};

/// Where an instruction writes or reads a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pipe {
    Alu,
    Fma,
    Half,
    /// This pipe also runs `HFMA2.MMA`.
    Double,
    Matrix,
    Uniform,
    /// `ULDC`, `UMOV` and `VOTEU`, which bypass the uniform pipeline.
    UniformMove,
    /// Whatever leaves the arithmetic pipelines.
    Other,
    /// A guard is read before anything else.
    Guard,
}

use Pipe::*;

impl Pipe {
    const ALL: [Self; 9] = [Alu, Fma, Half, Double, Matrix, Uniform, UniformMove, Other, Guard];

    fn of(facts: &Facts) -> Self {
        match (facts.id, facts.unit) {
            (inst::ULDC | inst::UMOV | inst::VOTEU, _) => UniformMove,
            (inst::HFMA2_MMA, _) | (_, Unit::Double) => Double,
            (inst::R2UR | inst::ELECT, _) => Other,
            (_, Unit::Alu) => Alu,
            (_, Unit::Fma) => Fma,
            (_, Unit::Half) => Half,
            (_, Unit::Matrix) => Matrix,
            (_, Unit::Uniform) => Uniform,
            _ => Other,
        }
    }

    fn reading(user: &Facts, register: Register) -> Self {
        let is_early = register == user.guard.predicate() || matches!(user.id, inst::VOTE | inst::VOTEU);
        if is_early { Guard } else { Self::of(user) }
    }
}

/// The latency of a general register, before Ampere and from Ampere on.
fn general(writer: Pipe, reader: Pipe) -> [u8; 2] {
    match (writer, reader) {
        (Alu, Alu) | (Fma, Fma) => [4, 4],
        (Alu, Fma) | (Fma, Alu) => [5, 5],
        (Alu | Fma, Half) => [6, 5],
        (Alu | Fma, Double) => [6, 6],
        (Alu | Fma, Matrix) => [6, 7],
        (Alu | Fma, _) => [6, 4],
        (Half, Half) => [6, 4],
        (Half, Alu | Fma) => [8, 5],
        (Half, Double) => [8, 6],
        (Half, Matrix) => [8, 7],
        (Half, _) => [8, 4],
        (Double, Double) => [8, 6],
        (Double, Alu | Fma | Half | Matrix) => [9, 10],
        (Double, _) => [9, 6],
        _ => [6, 5],
    }
}

fn predicate(writer: Pipe, reader: Pipe) -> [u8; 2] {
    match (writer, reader) {
        (Alu, Alu) | (Fma, Fma) => [4, 4],
        (Alu | Fma, Alu | Fma) => [5, 5],
        (Half, Alu | Fma | Half) => [6, 5],
        (Double, Alu | Fma | Double) => [8, 6],
        (Half, _) => [14, 13],
        (Double, _) => [15, 14],
        _ => [11, 12],
    }
}

/// The same for uniform registers and uniform predicates.
fn uniform(writer: Pipe, reader: Pipe) -> [u8; 2] {
    match (writer, reader) {
        (UniformMove, Guard) => [5, 5],
        (UniformMove, _) => [2, 1],
        (Uniform, Uniform) => [3, 4],
        (Uniform, Alu | Fma | Half | Double | UniformMove) => [6, 6],
        (Uniform, Guard) => [11, 11],
        (Uniform, _) => [8, 8],
        _ => [13, 13],
    }
}

fn is_wide(facts: &Facts) -> bool {
    matches!(facts.id, inst::IMAD_WIDE | inst::IMAD_HI)
}

/// The latency from the tables. With no reader, it is the worst case. Returns `None` if only a barrier shows when the
/// result is ready.
fn tabled(chip: &Chip, cause: &Facts, register: Register, reader: Option<Pipe>) -> Option<u8> {
    let table = match (register.reg().class, Pipe::of(cause)) {
        (_, Other) if cause.is_variable() => return None,
        (_, Matrix) => return Some(cause.latency),
        (class::GPR, _) => general,
        (class::PRED, _) => predicate,
        (class::UGPR | class::UPRED, _) => uniform,
        _ => return None,
    };
    let cycles = |reader| table(Pipe::of(cause), reader)[usize::from(chip.generation >= generation::AMPERE)];
    reader.map_or_else(|| Pipe::ALL.into_iter().map(cycles).max(), |reader| Some(cycles(reader)))
}

fn distance(chip: &Chip, cause: &Facts, register: Register, user: Option<&Facts>) -> u8 {
    let reader = user.map(|user| Pipe::reading(user, register));
    let sooner = match (Pipe::of(cause), reader) {
        (Matrix, Some(Other)) => 1,
        (Other, Some(Alu | Fma)) if register.reg().class == class::PRED => 8,
        // A wide product reads its addend late, and Hopper's writes its low word early.
        (_, Some(Fma)) if register.is_general() && user.is_some_and(is_wide) => 2,
        (Fma, Some(_)) if register.is_general() && is_wide(cause) && chip.generation == generation::HOPPER => 2,
        _ => 0,
    };
    tabled(chip, cause, register, reader).unwrap_or(0).saturating_sub(sooner)
}

/// Where the libraries have several figures for one pair of pipelines, or only few cases, this takes the largest.
fn spacing(chip: &Chip, cause: &Facts, register: Register, user: Option<&Facts>) -> u8 {
    let (writer, reader) = (Pipe::of(cause), user.map(|user| Pipe::reading(user, register)));
    // A write from another kind of pipeline could overtake it.
    let overtakes = user.is_some_and(|user| user.writes.contains(&register))
        && !matches!((writer, reader), (Alu | Fma, Some(Alu | Fma)))
        && reader != Some(writer);
    let reader = reader.filter(|_| !overtakes);
    let Some(usual) = tabled(chip, cause, register, reader) else { return 0 };
    let margin = match (register.reg().class, writer, reader) {
        // The steps of Volta's product follow each other.
        (_, Matrix, Some(Matrix)) if cause.id == inst::HMMA_884 => 9,
        (_, Matrix, _) if cause.id == inst::HMMA_884 => 14,
        (_, Matrix, _) => 4,
        (class::GPR, Fma, _) if is_wide(cause) => 2,
        (class::GPR, Other, _) => 3,
        (class::GPR, Alu | Fma, Some(Alu | Fma)) if !matches!(cause.id, inst::HMNMX2 | inst::VHMNMX) => {
            user.is_some_and(|user| matches!(user.id, inst::HMNMX2 | inst::VHMNMX)).into()
        }
        (class::GPR, Double, Some(Double)) => 2 * u8::from(chip.generation == generation::HOPPER),
        (class::GPR, _, Some(Other) | None) if chip.generation < generation::AMPERE => 2,
        (class::PRED, Alu, Some(Alu)) if cause.id != inst::R2P => 0,
        (class::PRED, Half, Some(Alu | Fma)) => 3,
        (class::PRED, Double, Some(Guard | Other) | None) => 0,
        (class::UGPR, Uniform, Some(UniformMove)) => 6,
        (class::UGPR, UniformMove, Some(UniformMove) | None) => 4,
        (class::UGPR, Other, _) => 2,
        (class::UGPR | class::UPRED, Uniform, Some(Alu | Fma)) => 0,
        _ => 1,
    };
    usual + margin
}

fn least_stall(facts: &Facts, unsettled: u8, _: bool) -> u8 {
    match facts.id {
        inst::ERRBAR | inst::CGAERRBAR => LONGEST_STALL,
        // This follows NAK.
        _ if facts.has(tag::CACHE_CONTROL) => 11,
        _ if facts.has(tag::BRANCH | tag::CALL | tag::RETURNS) => TRANSFER_STALL.max(unsettled).min(LONGEST_STALL),
        _ if facts.has(tag::BARRIER | tag::FENCE) => 6,
        inst::BSSY => 1,
        inst::BMOV | inst::UCGABAR_ARV | inst::UCGABAR_WAIT | inst::ACQBULK | inst::PREEXIT => TRANSFER_STALL,
        _ if facts.has(tag::FLOW | tag::EXITS | tag::DISCARDS | tag::TRAP) => TRANSFER_STALL,
        inst::UPOPC | inst::UFLO | inst::UBREV | inst::HGMMA | inst::IGMMA | inst::QGMMA | inst::BGMMA => 4,
        _ if facts.has(tag::MATRIX) => 2,
        _ => 1,
    }
}
