//! All memory, as the SIMD groups of one threadgroup see it. Each access takes effect at once, lane 0 first.

use super::access::mask_of;
use super::dispatch::Shared;
use super::ordering::Ordering;
use super::races::Kind;
use super::storage::Local;
use super::undefined::{Trail, reaches};
use super::{Access, Cause, Fault, Fill, Space, each_lane};

/// A write, for a trace.
#[derive(Clone, Debug)]
pub struct Written {
    pub place: String,
    pub lane: usize,
    pub bytes: usize,
    pub value: u32,
}

/// The memory that starts anew with each threadgroup.
#[derive(Default)]
struct Locals {
    threadgroup: Local,
    /// For each SIMD group.
    private: Vec<Local>,
}

pub(super) struct Checks<'a> {
    pub ordering: Ordering<'a>,
    pub trail: Trail,
    /// Whether the twin (see `undefined`) is running.
    pub is_twin: bool,
    /// The local memory that the instruction has read.
    pub loaded: Option<Space>,
}

pub struct Memory<'a> {
    shared: &'a Shared<'a>,
    pub uniforms: Vec<u8>,
    threadgroup: u32,
    /// The index of the SIMD group that is running.
    pub(super) group: usize,
    /// The local memory of the SIMD groups, and that of their twins.
    locals: [Locals; 2],
    pub(super) checks: Option<Checks<'a>>,
    /// Collects writes while a trace is made.
    pub(super) journal: Option<Vec<Written>>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(shared: &'a Shared, checks: bool) -> Self {
        let checks = checks.then(|| Checks {
            ordering: Ordering::new(shared),
            trail: Trail::default(),
            is_twin: false,
            loaded: None,
        });
        let uniforms = shared.buffers.uniforms.clone();
        Self { shared, uniforms, threadgroup: 0, group: 0, locals: Default::default(), checks, journal: None }
    }

    pub(super) fn begin(&mut self, threadgroup: u32, threadgroup_bytes: u32, private_bytes: u32) {
        let (grid, sides) = (self.shared.grid, 1 + usize::from(self.has_checks()));
        self.threadgroup = threadgroup;
        for (locals, fill) in self.locals.iter_mut().zip([Fill::Zero, Fill::Garbage]).take(sides) {
            locals.threadgroup.reset(threadgroup_bytes as usize, 1, fill);
            locals.private.resize_with(grid.groups_in_each() as usize, Local::default);
            locals
                .private
                .iter_mut()
                .for_each(|private| private.reset(private_bytes as usize, grid.lanes as usize, fill));
        }
        self.checks.iter_mut().for_each(|checks| checks.ordering.begin(threadgroup));
    }

    /// Whether to refuse what is surely a mistake, though the hardware would go on.
    pub fn has_checks(&self) -> bool {
        self.checks.is_some()
    }

    fn twin(&mut self) -> Option<&mut Checks<'a>> {
        self.checks.as_mut().filter(|checks| checks.is_twin)
    }

    fn local(&mut self, space: Space) -> Option<&mut Local> {
        let side = usize::from(self.twin().is_some());
        match space {
            Space::Threadgroup => Some(&mut self.locals[side].threadgroup),
            Space::Private => Some(&mut self.locals[side].private[self.group]),
            _ => None,
        }
    }

    /// Records a group's addresses, or compares its twin's addresses with them.
    #[inline]
    fn follow(&mut self, access: &Access) -> Result<(), Fault> {
        match &mut self.checks {
            Some(checks) if checks.is_twin => return checks.trail.compare(access),
            Some(checks) => checks.trail.push(access),
            None => {}
        }
        Ok(())
    }

    /// The race checker, if this access can race.
    fn ordering(&mut self, access: &Access) -> Option<&mut Ordering<'a>> {
        let is_shared = matches!(access.space, Space::Device | Space::Threadgroup);
        self.checks.as_mut().filter(|checks| is_shared && !checks.is_twin).map(|checks| &mut checks.ordering)
    }

    /// Sets the values of the active lanes. Those of less than 4 bytes are zero-extended.
    pub fn load(&mut self, access: Access, values: &mut [u32]) -> Result<(), Fault> {
        if access.lanes == 0 {
            return Ok(());
        }
        let values = &mut values[..access.addresses.len() * access.bytes.div_ceil(4)];
        self.follow(&access)?;
        if access.is_coherent && access.space == Space::Device {
            self.shared.turns.wait(self.threadgroup)?;
        }
        if let Some(local) = self.local(access.space) {
            local.load(&access, values).map_err(|lane| self.outside("read", &access, lane))?;
            self.checks.iter_mut().for_each(|checks| checks.loaded = Some(access.space));
        } else if let Some(twin) = self.twin() {
            let loaded = twin.trail.take_values(values.len());
            each_lane(access.lanes).flat_map(|lane| access.words(lane)).for_each(|(.., at)| values[at] = loaded[at]);
        } else {
            self.load_device(&access, values).map_err(|lane| self.outside("read", &access, lane))?;
            self.checks.iter_mut().for_each(|checks| checks.trail.push_values(values));
        }
        match self.ordering(&access) {
            Some(ordering) if access.is_coherent => ordering.clock.horizon = ordering.horizon_after(&access, true)?,
            Some(ordering) => ordering.note(&access, Kind::Read, &[])?,
            None => {}
        }
        Ok(())
    }

    fn load_device(&self, access: &Access, values: &mut [u32]) -> Result<(), usize> {
        let mut last = 0;
        let first = self.shared.device.find(access.addresses[0], access.bytes, &mut last);
        if first.and_then(|(span, _)| span.load_whole_words(access, values)).is_some() {
            return Ok(());
        }
        for lane in each_lane(access.lanes) {
            let (span, start) = self.shared.device.find(access.addresses[lane], access.bytes, &mut last).ok_or(lane)?;
            access.words(lane).for_each(|(offset, size, at)| values[at] = span.read(start + offset, size));
        }
        Ok(())
    }

    pub fn store(&mut self, access: Access, values: &[u32]) -> Result<(), Fault> {
        if access.lanes == 0 {
            return Ok(());
        }
        let values = &values[..access.addresses.len() * access.bytes.div_ceil(4)];
        self.follow(&access)?;
        if let Some(local) = self.local(access.space) {
            local.store(&access, values).map_err(|lane| self.outside("write", &access, lane))?;
        } else if let Some(twin) = self.twin() {
            twin.trail.compare_values(&access, values)?;
        } else {
            self.store_device(&access, values).map_err(|lane| self.outside("write", &access, lane))?;
            self.checks.iter_mut().for_each(|checks| checks.trail.push_values(values));
        }
        for lane in each_lane(if self.journal.is_some() { access.lanes } else { 0 }) {
            for (offset, size, at) in access.words(lane) {
                self.record(access.space, access.addresses[lane] + offset as u64, lane, size, values[at]);
            }
        }
        let Some(ordering) = self.ordering(&access) else { return Ok(()) };
        ordering.note(&access, Kind::Write, values)?;
        match clashing_lanes(&access, values) {
            Some(lanes) => {
                let place = self.place(access.space, access.addresses[lanes[1]]);
                self.ordering(&access).map_or(Ok(()), |ordering| Err(ordering.clash(lanes, &place)))
            }
            None => Ok(()),
        }
    }

    fn store_device(&mut self, access: &Access, values: &[u32]) -> Result<(), usize> {
        let mut last = 0;
        for lane in each_lane(access.lanes) {
            let address = access.addresses[lane];
            if access.space == Space::Uniform {
                let place = usize::try_from(address)
                    .ok()
                    .and_then(|start| self.uniforms.get_mut(start..)?.get_mut(..access.bytes));
                place.ok_or(lane)?.copy_from_slice(&values[lane].to_le_bytes()[..access.bytes]);
            } else {
                let (span, start) = self.shared.device.find(address, access.bytes, &mut last).ok_or(lane)?;
                access.words(lane).for_each(|(offset, size, at)| span.write(start + offset, size, values[at]));
            }
        }
        Ok(())
    }

    /// Performs an atomic on 4 or 8 bytes. `new` maps a lane and the old value to the new value. The old values are
    /// stored in `old`, if given.
    pub fn update(
        &mut self,
        access: Access,
        mut old: Option<&mut [u32]>,
        new: impl Fn(usize, u64) -> u64,
    ) -> Result<(), Fault> {
        if access.lanes == 0 {
            return Ok(());
        }
        self.follow(&access.aligned(access.bytes)?)?;
        if access.space == Space::Device {
            self.shared.turns.wait(self.threadgroup)?;
        }
        for lane in each_lane(access.lanes) {
            let changed = self.update_lane(&access, lane, |value| new(lane, value));
            let [before, after] = changed.ok_or_else(|| self.outside("atomic", &access, lane))?;
            if let Some(twin) = self.twin().filter(|_| access.space == Space::Device) {
                let (own, bits) = (twin.trail.take_values(2), u64::MAX >> (64 - 8 * access.bytes));
                if (join(own[0], own[1]) ^ after) & bits != 0 {
                    return Err(reaches("a buffer", lane));
                }
            }
            for (offset, size, at) in access.words(lane) {
                old.iter_mut().for_each(|old| old[at] = (before >> (8 * offset)) as u32);
                self.record(
                    access.space,
                    access.addresses[lane] + offset as u64,
                    lane,
                    size,
                    (after >> (8 * offset)) as u32,
                );
            }
        }
        if let Some(ordering) = self.ordering(&access) {
            let horizon = if old.is_some() { ordering.horizon_after(&access, false)? } else { ordering.clock.horizon };
            ordering.note(&access, Kind::Atomic, &[])?;
            ordering.clock.horizon = horizon;
            ordering.tick();
        }
        Ok(())
    }

    /// Gives the old value and the new.
    fn update_lane(&mut self, access: &Access, lane: usize, new: impl Fn(u64) -> u64) -> Option<[u64; 2]> {
        let (address, offsets) = (access.addresses[lane], || access.words(lane).map(|(offset, ..)| offset));
        if let Some(local) = self.local(access.space) {
            let start = local.find(address, access.bytes)?;
            let old = offsets().map(|offset| u64::from(local.read(lane, start + offset, 4)) << (8 * offset)).sum();
            let value = new(old);
            offsets().for_each(|offset| local.write(lane, start + offset, 4, (value >> (8 * offset)) as u32));
            self.checks.iter_mut().for_each(|checks| checks.loaded = Some(access.space));
            return Some([old, value]);
        }
        if let Some(twin) = self.twin() {
            let own = twin.trail.take_values(2);
            return Some([join(own[0], own[1]), new(join(own[0], own[1]))]);
        }
        // Threadgroups take turns, so no other threadgroup is running an atomic now.
        let (span, start) = self.shared.device.find(address, access.bytes, &mut 0)?;
        let old = offsets().map(|offset| u64::from(span.read(start + offset, 4)) << (8 * offset)).sum();
        let value = new(old);
        offsets().for_each(|offset| span.write(start + offset, 4, (value >> (8 * offset)) as u32));
        let words = [old, old >> 32, value, value >> 32].map(|word| word as u32);
        self.checks.iter_mut().for_each(|checks| checks.trail.push_values(&words));
        Some([old, value])
    }

    /// Notes a write for the trace.
    pub fn record(&mut self, space: Space, address: u64, lane: usize, bytes: usize, value: u32) {
        if self.journal.is_some() && self.twin().is_none() {
            let written = Written { place: self.place(space, address), lane, bytes, value: value & mask_of(bytes) };
            self.journal.get_or_insert_default().push(written);
        }
    }

    fn place(&self, space: Space, address: u64) -> String {
        let name = match space {
            Space::Device => return self.shared.buffers.place(address),
            Space::Threadgroup => "threadgroup",
            Space::Private => "private",
            Space::Uniform => "uniforms",
            Space::Stack => "stack",
        };
        format!("{name}{:+}", address as i64)
    }

    #[cold]
    fn outside(&self, verb: &str, access: &Access, lane: usize) -> Fault {
        let (address, locals) = (access.addresses[lane], &self.locals[0]);
        let bounds = match access.space {
            Space::Device => self.shared.buffers.bounds(address),
            Space::Threadgroup => format!("the {} bytes of threadgroup memory", locals.threadgroup.bytes),
            Space::Uniform => format!("the {} bytes of uniforms", self.uniforms.len()),
            Space::Private | Space::Stack => {
                format!("the {} bytes of the thread's own memory", locals.private[self.group].bytes)
            }
        };
        let message =
            format!("a {}-byte {verb} at {} is outside {bounds}", access.bytes, self.place(access.space, address));
        Fault::new(Cause::BadAccess, message).in_lane(lane)
    }
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Two lanes that store different values at one address.
fn clashing_lanes(access: &Access, values: &[u32]) -> Option<[usize; 2]> {
    let lanes = each_lane(access.lanes);
    if lanes.clone().map(|lane| access.addresses[lane]).is_sorted_by(|earlier, later| earlier < later) {
        return None;
    }
    let mut sorted: Vec<usize> = lanes.collect();
    sorted.sort_by_key(|&lane| access.addresses[lane]);
    sorted.array_windows().copied().find(|&[first, second]| {
        let differs =
            |(_, size, at): (usize, usize, usize)| (values[at] ^ values[at - first + second]) & mask_of(size) != 0;
        access.addresses[first] == access.addresses[second] && access.words(first).any(differs)
    })
}
