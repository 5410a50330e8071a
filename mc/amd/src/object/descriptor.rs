//! The 64-byte kernel descriptor of HSA.

use gpuas_mc::backend::bits::{Bits, bits};
use gpuas_mc::isa::Chip;
use gpuas_mc::{Context, SymbolRef};
use gpuas_objfmt::elf::{VISIBILITY, stt, stv};
use gpuas_syntax::Span;
use gpuas_syntax::diag::Result;
use gpuas_syntax::tree::BinaryOp;

use super::allocation::{ACCUMULATOR_GRANULE, SGPR_GRANULE, given_sgprs, lanes, packs_item_ids, vgpr_granule};
use super::settings::is_cu_mode;
use crate::table::generation::{CDNA2, CDNA3, GFX9, GFX10, GFX11, GFX12};
use crate::table::{class, feature};
use gpuas_mc::backend::Selection;

pub const SIZE: usize = 64;
pub const PREFIX: &str = ".amdhsa_";
/// The distance from the descriptor to the code, in 8 bytes.
pub const ENTRY_OFFSET: usize = 16;

pub const RSRC1: Bits = bits(48, 0, 32);
pub const RSRC2: Bits = bits(52, 0, 32);
pub const RSRC3: Bits = bits(44, 0, 32);
const VGPR_BLOCKS: Bits = bits(48, 0, 6);
const SGPR_BLOCKS: Bits = bits(48, 6, 4);
const ACCUMULATOR_BLOCKS: Bits = bits(44, 0, 6);

pub const MOST_USER_SGPRS: u64 = 16;
/// From GFX12 on: the trap temporary that has a workgroup's x, and the one that has y with z in its high half.
pub const GROUP_ID_TTMPS: [u16; 2] = [9, 7];

#[derive(Clone, Copy)]
pub struct Setting {
    pub directive: &'static str,
    pub bits: Bits,
    pub default: u64,
    /// The number of user SGPRs for each unit of its value.
    pub user_sgprs: u64,
    /// Bit sets of generations. The field exists from each generation in `since` on (or in all), and not from those in
    /// `before` on.
    since: u32,
    before: u32,
}

pub const fn field(directive: &'static str, bits: Bits, default: u64) -> Setting {
    Setting { directive, bits, default, user_sgprs: 0, since: 0, before: 0 }
}

const fn user(directive: &'static str, bit: u32, user_sgprs: u64) -> Setting {
    Setting { user_sgprs, ..field(directive, bits(56, bit, 1), 0) }
}

impl Setting {
    pub const fn since(self, generation: u8) -> Self {
        Self { since: self.since | 1 << generation, ..self }
    }

    pub const fn before(self, generation: u8) -> Self {
        Self { before: self.before | 1 << generation, ..self }
    }

    pub fn is_on(&self, chip: &Chip) -> bool {
        (self.since == 0 || chip.lineage & self.since != 0) && chip.lineage & self.before == 0
    }

    /// Marks a field that does not exist where the hardware sets up scratch by itself.
    pub const fn without_architected_scratch(self) -> Self {
        self.before(CDNA3).before(GFX11)
    }

    pub fn max(&self, chip: &Chip) -> u64 {
        let is_narrower = self.bits == PREFETCHED_LINES.bits && chip.generation == GFX11;
        self.bits.max() >> if is_narrower { 2 } else { 0 }
    }
}

pub const SHARED_BYTES: Setting = field(".amdhsa_group_segment_fixed_size", bits(0, 0, 32), 0);
pub const SCRATCH_BYTES: Setting = field(".amdhsa_private_segment_fixed_size", bits(4, 0, 32), 0);
pub const PARAMETER_BYTES: Setting = field(".amdhsa_kernarg_size", bits(8, 0, 32), 0);
pub const USER_SGPR_COUNT: Setting = field(".amdhsa_user_sgpr_count", bits(52, 1, 5), 0);
pub const SCRATCH_BUFFER: Setting =
    user(".amdhsa_user_sgpr_private_segment_buffer", 0, 4).without_architected_scratch();
pub const PARAMETER_POINTER: Setting = user(".amdhsa_user_sgpr_kernarg_segment_ptr", 3, 2);
pub const DISPATCH_POINTER: Setting = user(".amdhsa_user_sgpr_dispatch_ptr", 1, 2);
pub const QUEUE_POINTER: Setting = user(".amdhsa_user_sgpr_queue_ptr", 2, 2);
pub const SCRATCH_SIZE: Setting = user(".amdhsa_user_sgpr_private_segment_size", 6, 1);
pub const PRELOAD_LENGTH: Setting =
    Setting { user_sgprs: 1, ..field(".amdhsa_user_sgpr_kernarg_preload_length", bits(58, 0, 7), 0).since(CDNA2) };
pub const PRELOAD_OFFSET: Setting = field(".amdhsa_user_sgpr_kernarg_preload_offset", bits(58, 7, 9), 0).since(CDNA2);
pub const DYNAMIC_STACK: Setting = field(".amdhsa_uses_dynamic_stack", bits(56, 11, 1), 0);
pub const SCRATCH_OFFSET: Setting =
    field(".amdhsa_system_sgpr_private_segment_wavefront_offset", bits(52, 0, 1), 0).without_architected_scratch();
const HAS_SCRATCH: Setting = field(".amdhsa_enable_private_segment", SCRATCH_OFFSET.bits, 0).since(CDNA3).since(GFX11);
pub const GROUP_IDS: [Setting; 3] = [
    field(".amdhsa_system_sgpr_workgroup_id_x", bits(52, 7, 1), 1),
    field(".amdhsa_system_sgpr_workgroup_id_y", bits(52, 8, 1), 0),
    field(".amdhsa_system_sgpr_workgroup_id_z", bits(52, 9, 1), 0),
];
pub const GROUP_INFO: Setting = field(".amdhsa_system_sgpr_workgroup_info", bits(52, 10, 1), 0);
pub const ITEM_IDS: Setting = field(".amdhsa_system_vgpr_workitem_id", bits(52, 11, 2), 0);
pub const IEEE_MODE: Setting = field(".amdhsa_ieee_mode", bits(48, 23, 1), 1).before(GFX12);
pub const DX10_CLAMP: Setting = field(".amdhsa_dx10_clamp", bits(48, 21, 1), 1).before(GFX12);
pub const WAVE32: Setting = field(".amdhsa_wavefront_size32", bits(56, 10, 1), 1).since(GFX10);
pub const WGP_MODE: Setting = field(".amdhsa_workgroup_processor_mode", bits(48, 29, 1), 1).since(GFX10);
pub const MEMORY_ORDERED: Setting = field(".amdhsa_memory_ordered", bits(48, 30, 1), 1).since(GFX10);
pub const FORWARD_PROGRESS: Setting = field(".amdhsa_forward_progress", bits(48, 31, 1), 1).since(GFX10);
pub const SHARED_VGPRS: Setting = field(".amdhsa_shared_vgpr_count", bits(44, 0, 4), 0).since(GFX10).before(GFX12);
const PREFETCHED_LINES: Setting = field(".amdhsa_inst_pref_size", bits(44, 4, 8), 0).since(GFX11);

/// The user SGPRs are in the order in which the hardware packs them.
pub const FIELDS: [Setting; 43] = [
    SHARED_BYTES,
    SCRATCH_BYTES,
    PARAMETER_BYTES,
    USER_SGPR_COUNT,
    SCRATCH_BUFFER,
    DISPATCH_POINTER,
    QUEUE_POINTER,
    PARAMETER_POINTER,
    user(".amdhsa_user_sgpr_dispatch_id", 4, 2),
    user(".amdhsa_user_sgpr_flat_scratch_init", 5, 2).without_architected_scratch(),
    SCRATCH_SIZE,
    PRELOAD_LENGTH,
    PRELOAD_OFFSET,
    WAVE32,
    DYNAMIC_STACK,
    SCRATCH_OFFSET,
    HAS_SCRATCH,
    GROUP_IDS[0],
    GROUP_IDS[1],
    GROUP_IDS[2],
    GROUP_INFO,
    ITEM_IDS,
    field(".amdhsa_float_round_mode_32", bits(48, 12, 2), 0),
    field(".amdhsa_float_round_mode_16_64", bits(48, 14, 2), 0),
    field(".amdhsa_float_denorm_mode_32", bits(48, 16, 2), 0),
    field(".amdhsa_float_denorm_mode_16_64", bits(48, 18, 2), 3),
    DX10_CLAMP,
    IEEE_MODE,
    field(".amdhsa_fp16_overflow", bits(48, 26, 1), 0).since(GFX9),
    field(".amdhsa_tg_split", bits(44, 16, 1), 0).since(CDNA2),
    WGP_MODE,
    MEMORY_ORDERED,
    FORWARD_PROGRESS,
    SHARED_VGPRS,
    PREFETCHED_LINES,
    field(".amdhsa_round_robin_scheduling", bits(48, 21, 1), 0).since(GFX12),
    field(".amdhsa_exception_fp_ieee_invalid_op", bits(52, 24, 1), 0),
    field(".amdhsa_exception_fp_denorm_src", bits(52, 25, 1), 0),
    field(".amdhsa_exception_fp_ieee_div_zero", bits(52, 26, 1), 0),
    field(".amdhsa_exception_fp_ieee_overflow", bits(52, 27, 1), 0),
    field(".amdhsa_exception_fp_ieee_underflow", bits(52, 28, 1), 0),
    field(".amdhsa_exception_fp_ieee_inexact", bits(52, 29, 1), 0),
    field(".amdhsa_exception_int_div_zero", bits(52, 30, 1), 0),
];

pub fn fields(chip: &Chip) -> impl Iterator<Item = Setting> + Clone {
    FIELDS.into_iter().filter(|field| field.is_on(chip))
}

pub struct Descriptor(pub [u8; SIZE]);

impl Descriptor {
    pub const EMPTY: Self = Self([0; SIZE]);

    /// With the default of each field.
    pub fn usual(chip: &Chip) -> Self {
        let mut descriptor = Self::EMPTY;
        fields(chip).for_each(|field| descriptor.set(field, field.default));
        descriptor.set(WAVE32, (lanes(chip) == 32).into());
        descriptor
    }

    /// The same, as the cpu's settings change it.
    pub fn usual_for(selection: &Selection) -> Self {
        let mut descriptor = Self::usual(selection.machine.chip);
        if is_cu_mode(selection) {
            descriptor.set(WGP_MODE, 0);
        }
        descriptor
    }

    pub fn lanes(&self, chip: &Chip) -> u64 {
        if WAVE32.is_on(chip) && self.get(WAVE32) == 1 { 32 } else { 64 }
    }

    pub fn vgpr_granule(&self, chip: &Chip) -> u64 {
        vgpr_granule(chip, self.lanes(chip))
    }

    pub fn get(&self, field: Setting) -> u64 {
        field.bits.get(&self.0)
    }

    pub fn set(&mut self, field: Setting, value: u64) {
        field.bits.set(&mut self.0, value);
    }

    /// `vgprs` includes the accumulator registers, and `sgprs` those that are reserved. The wave size must be set
    /// first.
    pub fn set_registers(&mut self, chip: &Chip, vgprs: u64, sgprs: u64) {
        let blocks = vgprs.max(1).div_ceil(self.vgpr_granule(chip));
        VGPR_BLOCKS.set(&mut self.0, blocks - 1);
        if !chip.has(feature::RDNA) {
            SGPR_BLOCKS.set(&mut self.0, given_sgprs(chip, sgprs).max(1).div_ceil(SGPR_GRANULE) - 1);
        }
    }

    /// What [`Self::set_registers`] stores, rounded up. A wave of RDNA has all the scalar registers.
    pub fn registers(&self, chip: &Chip) -> (u64, u64) {
        let sgprs = match chip.has(feature::RDNA) {
            true => (chip.class(class::SGPR).size + chip.class(class::VCC).size).into(),
            false => (SGPR_BLOCKS.get(&self.0) + 1) * SGPR_GRANULE,
        };
        ((VGPR_BLOCKS.get(&self.0) + 1) * self.vgpr_granule(chip), sgprs)
    }

    /// Why the requested shared VGPRs are invalid, if they are.
    pub fn shared_vgprs_fault(&self, chip: &Chip) -> Option<&'static str> {
        match self.get(SHARED_VGPRS) {
            count if count == 0 || !SHARED_VGPRS.is_on(chip) => None,
            _ if self.lanes(chip) == 32 => Some("only a wave of 64 has shared registers"),
            count => (2 * count + VGPR_BLOCKS.get(&self.0) > VGPR_BLOCKS.max())
                .then_some("they come in blocks of 8, and with the kernel's own the limit is 256"),
        }
    }

    pub fn set_accum_offset(&mut self, offset: u64) {
        ACCUMULATOR_BLOCKS.set(&mut self.0, offset / ACCUMULATOR_GRANULE - 1);
    }

    pub fn accum_offset(&self) -> u64 {
        (ACCUMULATOR_BLOCKS.get(&self.0) + 1) * ACCUMULATOR_GRANULE
    }

    pub fn enabled_user_sgprs(&self) -> u64 {
        FIELDS.iter().map(|field| field.user_sgprs * self.get(*field)).sum()
    }

    /// The first register of a kind of user SGPRs.
    pub fn place_of(&self, user: Setting) -> u64 {
        let earlier = FIELDS.iter().take_while(|field| field.directive != user.directive);
        earlier.map(|field| field.user_sgprs * self.get(*field)).sum()
    }

    /// The fields that each have the hardware fill a register after the user SGPRs, in order. From GFX12 on, the
    /// workgroup IDs are in trap temporaries.
    pub fn system_sgprs(&self, chip: &Chip) -> impl Iterator<Item = Setting> {
        GROUP_IDS
            .into_iter()
            .filter(|_| !chip.is_since(GFX12))
            .chain([GROUP_INFO, SCRATCH_OFFSET])
            .filter(|&field| field.is_on(chip) && self.get(field) != 0)
    }

    /// How many the hardware fills at launch.
    pub fn filled_sgprs(&self, chip: &Chip) -> u64 {
        self.get(USER_SGPR_COUNT) + self.system_sgprs(chip).count() as u64
    }

    pub fn filled_vgprs(&self, chip: &Chip) -> u64 {
        if packs_item_ids(chip) { 1 } else { self.get(ITEM_IDS) + 1 }
    }

    /// Whether the preloaded dwords lie within the parameters. A size of 0 says nothing.
    pub fn can_preload(&self) -> bool {
        let (length, bytes) = (self.get(PRELOAD_LENGTH), self.get(PARAMETER_BYTES));
        length == 0 || bytes == 0 || 4 * (self.get(PRELOAD_OFFSET) + length) <= bytes
    }

    /// Defines `NAME.kd` here, and emits the bytes with the relocation that leads to the code.
    pub fn emit(&self, cx: &mut Context, name: &str, code: SymbolRef, span: Span) -> Result<()> {
        let symbol = cx.symbols.mention(&format!("{name}.kd"), span);
        cx.define_label(symbol, span)?;
        let size = cx.symbols.number(SIZE as i64, span);
        let code_attributes = cx.symbols.attributes_mut(code);
        let (binding, other) = (code_attributes.binding, code_attributes.other);
        // The relocation needs a code symbol that cannot be preempted.
        if other & VISIBILITY == stv::DEFAULT {
            code_attributes.other |= stv::PROTECTED;
        }
        let attributes = cx.symbols.attributes_mut(symbol);
        (attributes.binding, attributes.other, attributes.kind, attributes.size) =
            (binding, other, stt::OBJECT, Some(size));

        cx.emit_bytes(&self.0[..ENTRY_OFFSET], span)?;
        let (code, addend) = (cx.symbols.symbol_expr(code, span), cx.symbols.number(ENTRY_OFFSET as i64, span));
        let code = cx.specified(code, "@rel64")?;
        let entry = cx.symbols.binary(BinaryOp::Add, code, addend);
        cx.emit_value(entry, 8)?;
        cx.emit_bytes(&self.0[ENTRY_OFFSET + 8..], span)
    }
}
