//! `amd_kernel_code_t`: the 256 bytes in front of an OpenCL kernel for Mesa.

use std::fmt::Write;

use gpuas_mc::backend::bits::{Bits, bits};
use gpuas_mc::isa::Chip;
use gpuas_mc::{Context, Expr, Finished};
use gpuas_objfmt::Object;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::allocation::lanes;
use super::descriptor::{Descriptor, FORWARD_PROGRESS, MEMORY_ORDERED, Setting, WAVE32, WGP_MODE};
use super::record::{Block, Entry, unknown_field};
use crate::table::{feature, property};
use gpuas_mc::backend::Selection;

pub(super) const SIZE: usize = 256;
/// `STT_AMDGPU_HSA_KERNEL`, the type of a symbol that points at a header.
pub(super) const SYMBOL_TYPE: u8 = 10;

const MAJOR: Bits = bits(10, 0, 16);
const MINOR: Bits = bits(12, 0, 16);
const STEPPING: Bits = bits(14, 0, 16);
pub(super) const SGPR_COUNT: Bits = bits(84, 0, 16);
pub(super) const VGPR_COUNT: Bits = bits(86, 0, 16);
const CALL_CONVENTION: Bits = bits(104, 0, 32);
const WAVE_SIZE: Bits = bits(103, 0, 8);
/// A field that the chip lacks, which compilers write as 0.
const ABSENT: Bits = bits(0, 0, 0);

/// The name, another name that llvm-mc takes, the place and the default.
#[rustfmt::skip]
const FIELDS: [(&str, &str, Bits, u64); 67] = [
    ("amd_code_version_major", "kernel_code_version_major", bits(0, 0, 32), 1),
    ("amd_code_version_minor", "kernel_code_version_minor", bits(4, 0, 32), 2),
    ("amd_machine_kind", "machine_kind", bits(8, 0, 16), 1),
    ("amd_machine_version_major", "machine_version_major", MAJOR, 0),
    ("amd_machine_version_minor", "machine_version_minor", MINOR, 0),
    ("amd_machine_version_stepping", "machine_version_stepping", STEPPING, 0),
    ("kernel_code_entry_byte_offset", "", bits(16, 0, 64), SIZE as u64),
    ("kernel_code_prefetch_byte_size", "", bits(32, 0, 64), 0),
    ("granulated_workitem_vgpr_count", "compute_pgm_rsrc1_vgprs", bits(48, 0, 6), 0),
    ("granulated_wavefront_sgpr_count", "compute_pgm_rsrc1_sgprs", bits(48, 6, 4), 0),
    ("priority", "compute_pgm_rsrc1_priority", bits(48, 10, 2), 0),
    ("float_mode", "compute_pgm_rsrc1_float_mode", bits(48, 12, 8), 0),
    ("priv", "compute_pgm_rsrc1_priv", bits(48, 20, 1), 0),
    ("enable_dx10_clamp", "compute_pgm_rsrc1_dx10_clamp", bits(48, 21, 1), 0),
    ("debug_mode", "compute_pgm_rsrc1_debug_mode", bits(48, 22, 1), 0),
    ("enable_ieee_mode", "compute_pgm_rsrc1_ieee_mode", bits(48, 23, 1), 0),
    ("enable_wgp_mode", "compute_pgm_rsrc1_wgp_mode", WGP_MODE.bits, 0),
    ("enable_mem_ordered", "compute_pgm_rsrc1_mem_ordered", MEMORY_ORDERED.bits, 0),
    ("enable_fwd_progress", "compute_pgm_rsrc1_fwd_progress", FORWARD_PROGRESS.bits, 0),
    ("enable_sgpr_private_segment_wave_byte_offset", "compute_pgm_rsrc2_scratch_en", bits(52, 0, 1), 0),
    ("user_sgpr_count", "compute_pgm_rsrc2_user_sgpr", bits(52, 1, 5), 0),
    ("enable_trap_handler", "compute_pgm_rsrc2_trap_handler", bits(52, 6, 1), 0),
    ("enable_sgpr_workgroup_id_x", "compute_pgm_rsrc2_tgid_x_en", bits(52, 7, 1), 0),
    ("enable_sgpr_workgroup_id_y", "compute_pgm_rsrc2_tgid_y_en", bits(52, 8, 1), 0),
    ("enable_sgpr_workgroup_id_z", "compute_pgm_rsrc2_tgid_z_en", bits(52, 9, 1), 0),
    ("enable_sgpr_workgroup_info", "compute_pgm_rsrc2_tg_size_en", bits(52, 10, 1), 0),
    ("enable_vgpr_workitem_id", "compute_pgm_rsrc2_tidig_comp_cnt", bits(52, 11, 2), 0),
    ("enable_exception_msb", "compute_pgm_rsrc2_excp_en_msb", bits(52, 13, 2), 0),
    ("granulated_lds_size", "compute_pgm_rsrc2_lds_size", bits(52, 15, 9), 0),
    ("enable_exception", "compute_pgm_rsrc2_excp_en", bits(52, 24, 7), 0),
    ("enable_sgpr_private_segment_buffer", "", bits(56, 0, 1), 0),
    ("enable_sgpr_dispatch_ptr", "", bits(56, 1, 1), 0),
    ("enable_sgpr_queue_ptr", "", bits(56, 2, 1), 0),
    ("enable_sgpr_kernarg_segment_ptr", "", bits(56, 3, 1), 0),
    ("enable_sgpr_dispatch_id", "", bits(56, 4, 1), 0),
    ("enable_sgpr_flat_scratch_init", "", bits(56, 5, 1), 0),
    ("enable_sgpr_private_segment_size", "", bits(56, 6, 1), 0),
    ("enable_sgpr_grid_workgroup_count_x", "", bits(56, 7, 1), 0),
    ("enable_sgpr_grid_workgroup_count_y", "", bits(56, 8, 1), 0),
    ("enable_sgpr_grid_workgroup_count_z", "", bits(56, 9, 1), 0),
    ("enable_wavefront_size32", "", WAVE32.bits, 0),
    ("enable_ordered_append_gds", "", bits(56, 16, 1), 0),
    ("private_element_size", "", bits(56, 17, 2), 0),
    ("is_ptr64", "", bits(56, 19, 1), 0),
    ("is_dynamic_callstack", "", bits(56, 20, 1), 0),
    ("is_debug_enabled", "", bits(56, 21, 1), 0),
    ("is_xnack_enabled", "", bits(56, 22, 1), 0),
    ("workitem_private_segment_byte_size", "", bits(60, 0, 32), 0),
    ("workgroup_group_segment_byte_size", "", bits(64, 0, 32), 0),
    ("gds_segment_byte_size", "", bits(68, 0, 32), 0),
    ("kernarg_segment_byte_size", "", bits(72, 0, 64), 0),
    ("workgroup_fbarrier_count", "", bits(80, 0, 32), 0),
    ("wavefront_sgpr_count", "", SGPR_COUNT, 0),
    ("workitem_vgpr_count", "", VGPR_COUNT, 0),
    ("reserved_vgpr_first", "", bits(88, 0, 16), 0),
    ("reserved_vgpr_count", "", bits(90, 0, 16), 0),
    ("reserved_sgpr_first", "", bits(92, 0, 16), 0),
    ("reserved_sgpr_count", "", bits(94, 0, 16), 0),
    ("debug_wavefront_private_segment_offset_sgpr", "", bits(96, 0, 16), 0),
    ("debug_private_segment_buffer_sgpr", "", bits(98, 0, 16), 0),
    ("kernarg_segment_alignment", "", bits(100, 0, 8), 4),
    ("group_segment_alignment", "", bits(101, 0, 8), 4),
    ("private_segment_alignment", "", bits(102, 0, 8), 4),
    ("wavefront_size", "", WAVE_SIZE, 6),
    ("call_convention", "", CALL_CONVENTION, u32::MAX as u64),
    ("runtime_loader_kernel_symbol", "", bits(120, 0, 64), 0),
    ("max_scratch_backing_memory_byte_size", "", ABSENT, 0),
];

/// These fields have the same bit positions as in a descriptor.
const OF_RDNA: [Setting; 4] = [WGP_MODE, MEMORY_ORDERED, FORWARD_PROGRESS, WAVE32];

/// Each field with its names and its bits on this chip.
fn fields(chip: &Chip) -> impl Iterator<Item = (&'static str, &'static str, Bits)> {
    let lacks = |bits| OF_RDNA.iter().any(|field| field.bits == bits && !field.is_on(chip));
    FIELDS.iter().map(move |&(name, other, bits, _)| (name, other, if lacks(bits) { ABSENT } else { bits }))
}

/// The size of a wave cannot be chosen here, as it decides how the code is read.
fn is_fixed(chip: &Chip, bits: Bits) -> bool {
    chip.has(feature::RDNA) && [WAVE_SIZE, WAVE32.bits].contains(&bits)
}

fn defaults(selection: &Selection) -> [u8; SIZE] {
    let (chip, descriptor, mut header) = (selection.machine.chip, Descriptor::usual_for(selection), [0; SIZE]);
    FIELDS.iter().for_each(|&(_, _, bits, default)| bits.set(&mut header, default));
    OF_RDNA.into_iter().for_each(|field| field.bits.set(&mut header, descriptor.get(field)));
    WAVE_SIZE.set(&mut header, lanes(chip).ilog2().into());
    MAJOR.set(&mut header, chip.get(property::MAJOR).into());
    MINOR.set(&mut header, chip.get(property::MINOR).into());
    STEPPING.set(&mut header, chip.get(property::STEPPING).into());
    header
}

/// `name = value`. Of two values for a field, the later counts.
pub(super) fn line(cx: &mut Context, block: &mut Block, name: &str, name_span: Span, value: Expr) -> Result<()> {
    let Some((name, _, bits)) = fields(cx.selection.machine.chip).find(|field| field.0 == name || field.1 == name)
    else {
        return Err(unknown_field(name, name_span, ".amd_kernel_code_t", FIELDS.iter().map(|field| field.0)));
    };
    block.entries.retain(|entry| entry.name != name);
    let span = cx.symbols.span_of(value);
    block.add(cx, Entry { name, name_span, value, span }, least(bits), bits.max())
}

fn least(bits: Bits) -> i64 {
    if bits == CALL_CONVENTION || bits.width == 64 { i64::MIN >> (64 - bits.width) } else { 0 }
}

pub(super) fn finish(block: &Block, cx: &mut Finished, object: &mut Object, selection: &Selection) {
    let (chip, mut header) = (selection.machine.chip, defaults(selection));
    for (name, _, bits) in fields(chip) {
        match block.find(name).map(|entry| (entry.span, entry.bounded(cx.values(), least(bits), bits.max()))) {
            Some((span, Ok(value))) if is_fixed(chip, bits) && value != bits.get(&header) => {
                let error = Diagnostic::error("E0552", span, format!("`{name}` cannot be {value}"));
                cx.messages.report(super::settings::other_wave_size(error, selection));
            }
            Some((_, Ok(value))) => bits.set(&mut header, value),
            Some((_, Err(error))) => cx.messages.report(error),
            None => {}
        }
    }
    block.patch(cx, object, 0..SIZE, &header);
}

/// The block that gives these bytes, if one does.
pub(super) fn to_source(header: &[u8], selection: &Selection) -> Option<String> {
    let (chip, mut rebuilt) = (selection.machine.chip, defaults(selection));
    let mut text = String::from("\t.amd_kernel_code_t\n");
    for (name, _, bits) in fields(chip).filter(|field| !is_fixed(chip, field.2)) {
        let value = bits.get(header);
        if value != bits.get(&rebuilt) {
            _ = writeln!(text, "\t\t{name} = {value}");
            bits.set(&mut rebuilt, value);
        }
    }
    (rebuilt == header).then(|| text + "\t.end_amd_kernel_code_t\n")
}
