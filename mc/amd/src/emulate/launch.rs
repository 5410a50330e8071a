//! Sets up the state that the runtime and the hardware give a kernel before its first instruction.

use gpuas_mc::emulate::{Buffers, Launch};
use gpuas_objfmt::Object;

use super::signatures;
use super::wave::{Allocation, EXEC, FLAT_SCRATCH, Mode, TTMP, VCC, Wave};
use crate::object::allocation::{has_one_file, lanes, packs_item_ids};
use crate::object::descriptor::{self as d, Descriptor};
use crate::table::feature;
use crate::table::generation::{CDNA1, GFX12};

pub const CODE_ADDRESS: u64 = 1 << 32;
const PARAMETER_ADDRESS: u64 = 3 << 32;
const PACKET_ADDRESS: u64 = 4 << 32;
const QUEUE_ADDRESS: u64 = 5 << 32;
/// The base of the scratch buffer. Nothing else lies within 4 GiB of it.
pub const SCRATCH_ADDRESS: u64 = 8 << 32;
/// Where flat addresses lead to LDS and to scratch.
pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// Swizzled, in 4-byte elements for 64 lanes whose number is added to the index.
const SCRATCH_DESCRIPTOR: [u32; 4] =
    [SCRATCH_ADDRESS as u32, (SCRATCH_ADDRESS >> 32) as u32 | 1 << 31, u32::MAX, 0xe8_0000];
/// For a kernel whose stack has no known size; as in ROCm.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;
/// The symbol type of a kernel that begins with `amd_kernel_code_t`.
const HAS_CODE_HEADER: u8 = 10;

pub struct Start {
    pub allocation: Allocation,
    pub scratch_bytes: u32,
    /// The number of visible SGPRs.
    pub sgprs: usize,
    descriptor: Descriptor,
    user_sgprs: Vec<u32>,
    entry: usize,
    packs_ids: bool,
}

fn put(bytes: &mut [u8], offset: usize, size: usize, value: u64) {
    bytes[offset..][..size.min(8)].copy_from_slice(&value.to_le_bytes()[..size.min(8)]);
}

/// For code with no descriptor: the parameters' address, every id, and what Mesa's registers say if there are any.
fn usual_descriptor(chip: &gpuas_mc::isa::Chip, object: Option<&Object>) -> Descriptor {
    const COMPUTE_RESOURCES: [u32; 2] = [0xb848, 0xb84c];
    let mut descriptor = Descriptor::usual(chip);
    for (field, value) in [
        (d::PARAMETER_POINTER, 1),
        (d::USER_SGPR_COUNT, 2),
        (d::GROUP_IDS[1], 1),
        (d::GROUP_IDS[2], 1),
        (d::ITEM_IDS, 2),
    ] {
        descriptor.set(field, value);
    }
    let config =
        object.into_iter().flat_map(|object| &object.sections).find(|section| section.name == ".AMDGPU.config");
    let words: Vec<u32> =
        config.iter().flat_map(|section| section.bytes().as_chunks().0).copied().map(u32::from_le_bytes).collect();
    for (register, bits) in COMPUTE_RESOURCES.into_iter().zip([d::RSRC1, d::RSRC2]) {
        if let [[_, value]] = words.as_chunks().0.iter().filter(|[own, _]| *own == register).collect::<Vec<_>>()[..] {
            bits.set(&mut descriptor.0, (*value).into());
        }
    }
    descriptor
}

fn hidden_argument(launch: &Launch, descriptor: &Descriptor, kind: &str) -> Option<u64> {
    let grid = launch.grid;
    let axis = ["_x", "_y", "_z"].iter().position(|axis| kind.ends_with(axis)).unwrap_or(0);
    Some(match kind.strip_prefix("hidden_")?.trim_end_matches(['x', 'y', 'z']) {
        "block_count_" => (grid.size[axis] / grid.threadgroup[axis]).into(),
        "group_size_" => grid.threadgroup[axis].into(),
        "remainder_" => (grid.size[axis] % grid.threadgroup[axis]).into(),
        "grid_dims" => dimensions(launch),
        "dynamic_lds_size" => u64::from(launch.threadgroup_bytes).saturating_sub(descriptor.get(d::SHARED_BYTES)),
        "shared_base" => SHARED_APERTURE >> 32,
        "private_base" => PRIVATE_APERTURE >> 32,
        "queue_ptr" => QUEUE_ADDRESS,
        _ => 0,
    })
}

fn dimensions(launch: &Launch) -> u64 {
    launch.grid.size.iter().rposition(|&side| side > 1).map_or(1, |last| last as u64 + 1)
}

fn parameters(launch: &Launch, descriptor: &Descriptor) -> Vec<u8> {
    let metadata = launch.object.and_then(signatures::metadata).unwrap_or_default();
    let entry = launch.kernel.and_then(|kernel| signatures::entry_of(&metadata, kernel));
    let arguments = entry.and_then(signatures::arguments).unwrap_or_default();
    let declared = (descriptor.get(d::PARAMETER_BYTES) as usize).min(super::MODEL.uniform_bytes);
    let mut bytes = launch.parameters.to_vec();
    // A compiler may round a load up.
    let ends = arguments.iter().map(|(_, bytes, _)| bytes.end).chain([declared, bytes.len()]);
    bytes.resize(ends.max().unwrap_or(0).next_multiple_of(16), 0);
    for (kind, place, _) in arguments {
        hidden_argument(launch, descriptor, kind)
            .into_iter()
            .for_each(|value| put(&mut bytes, place.start, place.len(), value));
    }
    bytes
}

/// HSA's dispatch packet.
fn packet(launch: &Launch, scratch_bytes: u32) -> Vec<u8> {
    let mut packet = vec![0; 64];
    put(&mut packet, 2, 2, dimensions(launch));
    for axis in 0..3 {
        put(&mut packet, 4 + 2 * axis, 2, launch.grid.threadgroup[axis].into());
        put(&mut packet, 12 + 4 * axis, 4, launch.grid.size[axis].into());
    }
    put(&mut packet, 24, 4, scratch_bytes.into());
    put(&mut packet, 28, 4, launch.threadgroup_bytes.into());
    put(&mut packet, 40, 8, PARAMETER_ADDRESS);
    packet
}

/// Before GFX9, code reads the apertures from the queue.
fn queue() -> Vec<u8> {
    let mut queue = vec![0; 256];
    put(&mut queue, 64, 4, SHARED_APERTURE >> 32);
    put(&mut queue, 68, 4, PRIVATE_APERTURE >> 32);
    queue
}

fn user_sgprs(descriptor: &Descriptor, parameters: &[u8], scratch_bytes: u32) -> Vec<u32> {
    let pair = |address: u64| vec![address as u32, (address >> 32) as u32];
    let preloaded = parameters
        .as_chunks()
        .0
        .iter()
        .skip(descriptor.get(d::PRELOAD_OFFSET) as usize)
        .copied()
        .map(u32::from_le_bytes);
    let mut sgprs = vec![0; descriptor.enabled_user_sgprs() as usize];
    for (field, values) in [
        (d::SCRATCH_BUFFER, SCRATCH_DESCRIPTOR.into()),
        (d::DISPATCH_POINTER, pair(PACKET_ADDRESS)),
        (d::QUEUE_POINTER, pair(QUEUE_ADDRESS)),
        (d::PARAMETER_POINTER, pair(PARAMETER_ADDRESS)),
        (d::SCRATCH_SIZE, vec![scratch_bytes]),
        (d::PRELOAD_LENGTH, preloaded.collect()),
    ] {
        let own = sgprs
            .iter_mut()
            .skip(descriptor.place_of(field) as usize)
            .take((field.user_sgprs * descriptor.get(field)) as usize);
        own.zip(values).for_each(|(sgpr, value)| *sgpr = value);
    }
    sgprs
}

impl Start {
    pub fn new(launch: &Launch, buffers: &mut Buffers) -> Result<Self, String> {
        let chip = launch.machine.chip;
        if launch.object.is_some_and(|object| object.symbols.iter().any(|symbol| symbol.kind == HAS_CODE_HEADER)) {
            return Err("a kernel that begins with `amd_kernel_code_t` cannot be launched".into());
        }
        let own =
            launch.object.zip(launch.kernel).and_then(|(object, kernel)| signatures::descriptor_of(object, kernel));
        let (total, offset) =
            own.as_ref().map_or((0, 0), |own| (own.registers(chip).0 as usize, own.accum_offset() as usize));
        let allocation = match () {
            _ if own.is_none() && !chip.is_since(CDNA1) => Allocation { agprs: 0, ..Allocation::ALL },
            _ if own.is_none() => Allocation::ALL,
            _ if has_one_file(chip) => {
                Allocation { vgprs: offset.min(total), agprs: total.saturating_sub(offset).min(Allocation::ALL.agprs) }
            }
            _ if !chip.is_since(CDNA1) => Allocation { vgprs: total.min(Allocation::ALL.vgprs), agprs: 0 },
            _ => Allocation { vgprs: total, agprs: total },
        };
        let descriptor = own.unwrap_or_else(|| usual_descriptor(chip, launch.object));
        let scratch_bytes = (descriptor.get(d::SCRATCH_BYTES) as u32)
            .saturating_add(descriptor.get(d::DYNAMIC_STACK) as u32 * DYNAMIC_STACK_BYTES);
        let parameters = parameters(launch, &descriptor);
        let user_sgprs = user_sgprs(&descriptor, &parameters, scratch_bytes);
        buffers.lend("the code", CODE_ADDRESS, launch.image.bytes.clone());
        buffers.lend("the parameters", PARAMETER_ADDRESS, parameters);
        buffers.lend("the dispatch packet", PACKET_ADDRESS, packet(launch, scratch_bytes));
        buffers.lend("the queue", QUEUE_ADDRESS, queue());
        // Firmware that preloads skips the code that would load the same.
        let entry = launch.entry + if descriptor.get(d::PRELOAD_LENGTH) == 0 { 0 } else { 256 };
        let sgprs = if chip.has(feature::RDNA) { VCC } else { VCC - 2 };
        Ok(Self { allocation, scratch_bytes, sgprs, descriptor, user_sgprs, entry, packs_ids: packs_item_ids(chip) })
    }

    pub fn set_up(&self, wave: &mut Wave) {
        let (descriptor, threads) = (&self.descriptor, wave.threads);
        let chip = wave.kernel.code.machine.chip;
        let waves = threads.size.iter().product::<u32>().div_ceil(lanes(chip) as u32);
        let system =
            descriptor.system_sgprs(chip).map(|field| match d::GROUP_IDS.iter().position(|id| id.bits == field.bits) {
                Some(axis) => threads.threadgroup[axis],
                None if field.bits == d::GROUP_INFO.bits => u32::from(threads.index == 0) << 31 | waves,
                None => 0,
            });
        let first = descriptor.get(d::USER_SGPR_COUNT) as usize;
        for (index, value) in self.user_sgprs.iter().copied().enumerate().take(first).chain((first..).zip(system)) {
            wave.scalars[index] = value;
        }
        if chip.is_since(GFX12) {
            const WAVE_ID: usize = TTMP + 8;
            let ([x, y, z], [of_x, of_rest]) =
                (threads.threadgroup, d::GROUP_ID_TTMPS.map(|index| TTMP + usize::from(index)));
            let z = z * descriptor.get(d::GROUP_IDS[2]) as u32;
            (wave.scalars[of_x], wave.scalars[of_rest], wave.scalars[WAVE_ID]) = (x, y | z << 16, threads.index << 25);
        }
        wave.set_pair(EXEC, threads.present());
        wave.set_pair(FLAT_SCRATCH, 0);

        let axes = 1 + descriptor.get(d::ITEM_IDS).min(2) as usize;
        for lane in 0..threads.count {
            let ids = &threads.position_in_threadgroup(lane)[..axes];
            if self.packs_ids {
                wave.vectors[0][lane] = ids.iter().rev().fold(0, |packed, id| packed << 10 | id);
            } else {
                wave.vectors.iter_mut().zip(ids).for_each(|(register, &id)| register[lane] = id);
            }
        }
        // MODE has the float modes, DX10_CLAMP, IEEE and FP16_OVFL of RSRC1. GFX12 always clamps a NaN.
        let resources = d::RSRC1.get(&descriptor.0) as u32 | u32::from(!d::DX10_CLAMP.is_on(chip)) << 21;
        wave.mode = Mode(
            resources >> 12 & 0xff
                | (resources >> 21 & 1) << 8
                | (resources >> 23 & 1) << 9
                | (resources >> 26 & 1) << 23,
        );
        wave.pc = self.entry;
    }
}
