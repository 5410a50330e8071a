//! Encodings that applegpu prints and Mesa's decoder refuses. They assemble, with a warning.

use gpuas_mc::backend::common::require;
use gpuas_mc::isa::{Chip, Violation};
use gpuas_syntax::diag::Group;

pub const UNUSUAL_ENCODING: Group = Group { name: "unusual-encoding", by_default: true };

type Verdict = Result<(), Violation>;

/// Warns at the first argument unless `holds`.
fn expect(holds: bool, message: &'static str, label: &'static str) -> Verdict {
    require(holds, Some(UNUSUAL_ENCODING), message, label)
}

fn expect_value(holds: bool, label: &'static str) -> Verdict {
    expect(holds, "nobody knows what this value does", label)
}

/// Takes a field, and the only value that Mesa gives it.
pub fn usual(_: &Chip, arguments: &[u64]) -> Verdict {
    let label = match arguments[1] {
        0 => "Mesa always writes 0 here",
        1 => "Mesa always writes 1 here",
        2 => "Mesa always writes 2 here",
        4 => "Mesa always writes 4 here",
        9 => "Mesa always writes 9 here",
        16 => "Mesa always writes 16 here",
        _ => "Mesa writes another value here",
    };
    expect_value(arguments[0] == arguments[1], label)
}

pub const ATOMIC_CACHE: [u64; 2] = [2, 3];

pub fn atomic_cache(_: &Chip, arguments: &[u64]) -> Verdict {
    expect_value(
        arguments.iter().all(|value| ATOMIC_CACHE.contains(value)),
        "Mesa writes 2 here, or 3 on chips with several clusters",
    )
}

pub fn texture_cache(_: &Chip, arguments: &[u64]) -> Verdict {
    expect_value(matches!(arguments, [12..=15]), "Mesa writes 0b1100, plus 1 for a writable image and 2 if coherent")
}

pub fn image_cache(_: &Chip, arguments: &[u64]) -> Verdict {
    expect_value(matches!(arguments, [9 | 15]), "Mesa writes 9 here, or 15 if coherent")
}

/// Takes the flags and the operation. Apple's compiler sets the low bit for `cmpxchg`.
pub fn local_atomic_flags(_: &Chip, arguments: &[u64]) -> Verdict {
    expect_value(matches!(arguments, [128, _] | [129, 3]), "Mesa always writes 128 here")
}

/// Takes the flag, and the bits for a load and for explicit coordinates.
pub fn tile_flag(_: &Chip, arguments: &[u64]) -> Verdict {
    let wanted = u64::from(arguments[1] != 0);
    expect_value(arguments[0] == wanted, "Mesa writes 1 for a load or with coordinates, and otherwise 0")
}

pub fn known_barrier(_: &Chip, arguments: &[u64]) -> Verdict {
    let known = matches!(arguments, [1, 2, 9] | [2 | 3, 1 | 2, 9 | 10] | [0, 0, 4] | [0, 3, 0 | 3]);
    expect(known, "nobody knows what this barrier does", "for device memory, Mesa writes `1, 2, 9`")
}

pub fn bit_26_set(_: &Chip, arguments: &[u64]) -> Verdict {
    expect(arguments == [1], "Mesa always sets bit 26 of this instruction", "add `, unk26` at the end")
}

pub fn halves_only(_: &Chip, arguments: &[u64]) -> Verdict {
    expect(arguments == [1], "uniforms are only known to be written as `i16`", "write `i16`, with 16-bit registers")
}

pub fn one_varying(_: &Chip, arguments: &[u64]) -> Verdict {
    expect(arguments == [1], "`ldcf` is only known to load one varying", "Mesa loads three registers")
}

/// Takes the bits for a 32-bit register and for a result.
pub fn full_result(_: &Chip, arguments: &[u64]) -> Verdict {
    expect(arguments != [2], "an atomic is not known to give a 16-bit result", "Mesa uses a 32-bit register")
}

/// Takes the type bits of a source.
pub fn narrow(_: &Chip, arguments: &[u64]) -> Verdict {
    expect(arguments[0] < 12, "this operation is not known to work on 64 bits", "Mesa uses no register pair here")
}

/// Takes a 16-bit offset, and whether it is `unsigned`.
pub fn extended_as_written(_: &Chip, arguments: &[u64]) -> Verdict {
    let negative = arguments[0] & 0x8000 != 0;
    expect(!negative || arguments[1] == 0, "an `unsigned` offset is never negative", "this stands for 65536 more")
}
