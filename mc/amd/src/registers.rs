//! How registers are spelled.

use gpuas_mc::isa::{Hooks, LineBuffer, Machine, Reg, register_number};

use super::table::{class, generation};
use super::{codecs, mnemonics};

pub const HOOKS: Hooks = Hooks {
    register_file,
    reserves_file: |word| matches!(word, "v" | "s" | "ttmp"),
    register_lists: true,
    keeps_list: |before, text, machine| {
        machine.chip.is_since(generation::GFX10)
            && matches!(before, [mnemonic, _] if mnemonics::is_for_images(mnemonic, text))
    },
    register_parts: |chip| if chip.is_since(generation::GFX10) { &[".l", ".h"] } else { &[] },
    normalize: Some(|atoms, text, _| mnemonics::normalize(atoms, text)),
    refine_uses: super::uses::refine,
    misread: Some(|_, read_as, integer| codecs::misread(read_as, integer)),
    padded_branch: |chip| chip.has(super::table::feature::RDNA1).then_some(FAULTY_BRANCH),
    exchange: Some(|_, mnemonic| mnemonics::exchange(mnemonic)),
    ..Hooks::new(register, |reg, _, out| print_register(reg, out))
};

/// RDNA1 has a hardware bug for a branch over exactly 63 dwords.
pub(super) const FAULTY_BRANCH: gpuas_mc::isa::PaddedBranch =
    gpuas_mc::isa::PaddedBranch { distance: 63 * 4, padding: super::object::nop };

/// The part of `vcc` or `exec` that has a bit for each lane.
pub(super) fn lane_mask(chip: &gpuas_mc::isa::Chip, pair: Reg) -> Reg {
    if chip.has(super::table::feature::WAVE32) { Reg { count: 1, ..pair } } else { pair }
}

pub(super) const VCC: Reg = Reg::new(class::VCC, 0, 2);
pub(super) const EXEC: Reg = Reg::new(class::EXEC, 0, 2);
pub(super) const VCCZ: Reg = Reg::new(class::STATUS, 0, 1);
pub(super) const NULL: Reg = Reg::new(class::NULL, 0, 1);
pub(super) const M0: Reg = Reg::new(class::M0, 0, 1);

/// The registers that have a name instead of a number. The first name for each is printed.
const NAMED: [(&str, Reg); 33] = [
    ("vcc", VCC),
    ("exec", EXEC),
    ("m0", M0),
    ("null", NULL),
    ("vcc_lo", Reg::new(class::VCC, 0, 1)),
    ("vcc_hi", Reg::new(class::VCC, 1, 1)),
    ("exec_lo", Reg::new(class::EXEC, 0, 1)),
    ("exec_hi", Reg::new(class::EXEC, 1, 1)),
    ("flat_scratch", Reg::new(class::FLAT_SCRATCH, 0, 2)),
    ("flat_scratch_lo", Reg::new(class::FLAT_SCRATCH, 0, 1)),
    ("flat_scratch_hi", Reg::new(class::FLAT_SCRATCH, 1, 1)),
    ("xnack_mask", Reg::new(class::XNACK_MASK, 0, 2)),
    ("xnack_mask_lo", Reg::new(class::XNACK_MASK, 0, 1)),
    ("xnack_mask_hi", Reg::new(class::XNACK_MASK, 1, 1)),
    ("src_shared_base", Reg::new(class::APERTURE, 0, 1)),
    ("src_shared_limit", Reg::new(class::APERTURE, 1, 1)),
    ("src_private_base", Reg::new(class::APERTURE, 2, 1)),
    ("src_private_limit", Reg::new(class::APERTURE, 3, 1)),
    ("src_pops_exiting_wave_id", Reg::new(class::APERTURE, 4, 1)),
    ("tba", Reg::new(class::TRAP, 0, 2)),
    ("tba_lo", Reg::new(class::TRAP, 0, 1)),
    ("tba_hi", Reg::new(class::TRAP, 1, 1)),
    ("tma", Reg::new(class::TRAP, 2, 2)),
    ("tma_lo", Reg::new(class::TRAP, 2, 1)),
    ("tma_hi", Reg::new(class::TRAP, 3, 1)),
    ("src_vccz", VCCZ),
    ("src_execz", Reg::new(class::STATUS, 1, 1)),
    ("src_scc", Reg::new(class::STATUS, 2, 1)),
    ("src_lds_direct", Reg::new(class::LDS_DIRECT, 0, 1)),
    ("vccz", VCCZ),
    ("execz", Reg::new(class::STATUS, 1, 1)),
    ("scc", Reg::new(class::STATUS, 2, 1)),
    ("lds_direct", Reg::new(class::LDS_DIRECT, 0, 1)),
];

/// Names that later generations took, such as `a0` and `shared_base`, are left to symbols before GFX8.
fn has_later_names(machine: &Machine) -> bool {
    machine.chip.generation >= generation::GFX8
}

fn register(word: &[u8], machine: &Machine) -> Option<Reg> {
    let (class, digits) = match word {
        // This is a mnemonic, not a register.
        [_, b'_', ..] => return None,
        [b'v', b'0'..=b'9', ..] => (class::VGPR, &word[1..]),
        [b's', b'0'..=b'9', ..] => (class::SGPR, &word[1..]),
        [b't', b't', b'm', b'p', digits @ ..] => (class::TTMP, digits),
        [b'a', b'c', b'c', digits @ ..] | [b'a', digits @ ..] if has_later_names(machine) => (class::AGPR, digits),
        _ => return named(word, machine),
    };
    register_number(digits).filter(|(_, rest)| rest.is_empty()).map(|(index, _)| Reg::new(class, index, 1))
}

#[inline(never)]
fn named(word: &[u8], machine: &Machine) -> Option<Reg> {
    word.first().filter(|first| first.is_ascii_lowercase())?;
    let is_short_for = |name: &str, reg: &Reg| {
        reg.class == class::APERTURE && has_later_names(machine) && name.as_bytes().strip_prefix(b"src_") == Some(word)
    };
    let found = NAMED.iter().find(|(name, reg)| name.as_bytes() == word || is_short_for(name, reg));
    found.map(|&(_, reg)| reg).filter(|&reg| reg != NULL || machine.chip.is_since(generation::GFX10))
}

fn register_file(word: &str, machine: &Machine) -> Option<Reg> {
    let class = match word {
        "v" => class::VGPR,
        "s" => class::SGPR,
        "ttmp" => class::TTMP,
        "a" | "acc" if has_later_names(machine) => class::AGPR,
        _ => return None,
    };
    Some(Reg::new(class, 0, 1))
}

pub(super) fn print_register(reg: Reg, out: &mut LineBuffer) {
    let first = u64::from(reg.index);
    match reg.class {
        class::VGPR => out.push('v'),
        class::AGPR => out.push('a'),
        class::SGPR => out.push('s'),
        class::TTMP => out.push_str("ttmp"),
        _ => return print_named(reg, out),
    }
    if reg.count > 1 {
        out.push('[');
        out.push_decimal(first);
        out.push(':');
        out.push_decimal(first + u64::from(reg.count) - 1);
        out.push(']');
    } else {
        out.push_decimal(first);
    }
}

#[inline(never)]
fn print_named(reg: Reg, out: &mut LineBuffer) {
    if let Some((name, _)) = NAMED.iter().find(|(_, named)| *named == reg) {
        out.push_str(name);
    } else if reg.count > 1 {
        // Only messages show the rest, such as `[tba_hi, tma_lo]`.
        for part in 0..reg.count {
            out.push_str(if part == 0 { "[" } else { ", " });
            print_register(Reg::new(reg.class, reg.index.saturating_add(part.into()), 1), out);
        }
        out.push(']');
    } else {
        out.push_str("none");
    }
}
