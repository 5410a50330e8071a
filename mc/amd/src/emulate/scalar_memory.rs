//! Scalar loads, stores and atomics.

use gpuas_mc::emulate::atomic::Operation;
use gpuas_mc::emulate::{Access, Space};

use super::buffer::Resource;
use super::lower::{Lowered, Lowering, Reading, op, simple};
use super::transfer::{Element, atomic_named};
use super::wave::{Scalar, Wave};
use crate::table::generation::GFX8;
use crate::table::{inst, name};
use crate::uses::scope;

#[derive(Clone, Copy)]
struct Addressing {
    /// A pair, or a buffer's descriptor.
    base: usize,
    is_buffer: bool,
    register: Scalar,
    offset: u64,
}

impl Addressing {
    /// Returns the address, and how many of the `words`, each of `bytes` bytes, are within the buffer.
    fn target(self, wave: &Wave, words: usize, bytes: usize) -> ([u64; 1], usize) {
        let offset = wave.read(self.register).wrapping_add(self.offset);
        if !self.is_buffer {
            return ([wave.pair(self.base).wrapping_add(offset)], words);
        }
        let resource = Resource::at(wave, self.base);
        let room = (resource.records() * resource.stride().max(1)).saturating_sub(offset);
        ([resource.base() + offset], words.min(room as usize / bytes))
    }
}

fn access(address: &[u64; 1], words: usize) -> Result<Access<'_>, gpuas_mc::emulate::Fault> {
    Access::new(Space::Device, (words != 0).into(), address, 4 * words).aligned(4)
}

impl Lowering<'_> {
    pub fn scalar_memory(&self) -> Lowered {
        let (verb, rest) = self.name["s_".len()..].trim_start_matches("buffer_").split_once('_').unwrap_or_default();
        if matches!(verb, "dcache" | "atc" | "gl1") {
            return simple(|_| {});
        }
        if matches!(self.inst.id, inst::S_MEMTIME | inst::S_MEMREALTIME) {
            let place = self.scalar_at(name::D)?;
            return simple(move |wave| wave.set_pair(place, wave.time));
        }
        let is_buffer = self.fields.register(name::RESOURCE).is_some();
        let addressing = Addressing {
            base: self.scalar_at(if is_buffer { name::RESOURCE } else { name::BASE })?,
            is_buffer,
            register: self
                .fields
                .register(name::OFFSET)
                .map_or(Ok(Scalar::Constant(0)), |_| self.scalar_source(name::OFFSET, Reading::Word))?,
            offset: self.fields.number(name::OFFSET) << if self.generation() < GFX8 { 2 } else { 0 },
        };
        let field = if verb == "load" { name::D } else { name::DATA };
        let (data, count) = (self.scalar_at(field)?, usize::from(self.register(field)?.count));
        let has_glc = self.fields.flag(name::GLC) || scope(self.inst) != 0;
        if let Some(element) = Element::named(rest).filter(|element| element.bytes < 4) {
            return op(move |wave, memory| {
                let ((address, inside), mut value) = (addressing.target(wave, 1, element.bytes), [0]);
                let access =
                    Access::new(Space::Device, inside as u64, &address, element.bytes).aligned(element.bytes)?;
                memory.load(Access { is_coherent: has_glc, ..access }, &mut value)?;
                wave.scalars[data] = element.extended(value[0]);
                Ok(())
            });
        }
        match verb {
            "load" => op(move |wave, memory| {
                let (address, words) = addressing.target(wave, count, 4);
                let into = &mut wave.scalars[data..][..count];
                into[words..].fill(0);
                memory.load(Access { is_coherent: has_glc, ..access(&address, words)? }, into)
            }),
            "store" => op(move |wave, memory| {
                let (address, words) = addressing.target(wave, count, 4);
                memory.store(access(&address, words)?, &wave.scalars[data..])
            }),
            _ => {
                let atomic = atomic_named(rest).filter(|_| verb == "atomic").ok_or_else(|| self.unknown())?;
                let (size, place) = (atomic.bytes / 4, if atomic.bytes == 8 { Scalar::Pair } else { Scalar::Word });
                let second = data + if atomic.operation == Operation::CompareAndSwap { size } else { 0 };
                op(move |wave, memory| {
                    let ((address, words), [value, second]) =
                        (addressing.target(wave, size, 4), [data, second].map(|index| wave.read(place(index))));
                    let mut old = has_glc.then(|| &mut wave.scalars[data..][..size]);
                    old.iter_mut().for_each(|old| old.fill(0));
                    memory
                        .update(access(&address, words / size * size)?, old, |_, old| atomic.apply(old, value, second))
                })
            }
        }
    }
}
