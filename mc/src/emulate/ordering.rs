//! Checks a threadgroup's accesses against the shadow memory, and reports the data races that it finds.
//!
//! Device memory accesses are logged until it is the threadgroup's turn, so a report does not depend on the host's
//! threads.

use super::access::mask_of;
use super::dispatch::Shared;
use super::races::{Clock, Kind, LAST_TIME, Rival, Shadow, Stamp};
use super::turns::lock;
use super::{Access, Cause, Fault, Site, Space, each_lane};

/// A threadgroup with more to log waits for its turn.
const LONGEST_LOG: usize = 1 << 20;

struct Entry {
    offset: usize,
    span: u32,
    value: u32,
    size: u8,
    lane: u8,
}

pub(super) struct Ordering<'a> {
    shared: &'a Shared<'a>,
    /// The clock of the running SIMD group.
    pub clock: Clock,
    threadgroup: Shadow,
    /// Each instruction, with the end of its entries.
    instructions: Vec<(Clock, Kind, usize)>,
    entries: Vec<Entry>,
}

impl<'a> Ordering<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        Self {
            shared,
            clock: Clock::default(),
            threadgroup: Shadow::default(),
            instructions: Vec::new(),
            entries: Vec::new(),
        }
    }

    pub fn begin(&mut self, threadgroup: u32) {
        let groups = self.shared.grid.groups_in_each();
        self.clock = Clock { first_group: threadgroup * groups, groups, time: 1, ..Clock::default() };
        self.threadgroup.clear();
    }

    pub fn tick(&mut self) -> u32 {
        self.clock.time = LAST_TIME.min(self.clock.time + 1);
        self.clock.time
    }

    fn number(&self) -> u32 {
        self.clock.first_group / self.clock.groups
    }

    /// Records an access that is in bounds. Only a write has `values`.
    pub fn note(&mut self, access: &Access, kind: Kind, values: &[u32]) -> Result<(), Fault> {
        let (clock, mut span, mut previous) = (self.clock, 0, None);
        let value = |index: usize, size| values.get(index).map_or(0, |value| value & mask_of(size));
        for lane in each_lane(access.lanes) {
            let address = access.addresses[lane];
            if kind != Kind::Write && previous.replace(address) == Some(address) {
                continue;
            }
            if access.space == Space::Threadgroup {
                let stamp = clock.stamp(lane, kind);
                for (offset, size, index) in access.words(lane) {
                    let offset = address as usize + offset;
                    if let Err(rival) = self.threadgroup.access(&clock, stamp, kind, offset, size, value(index, size)) {
                        return Err(self.race((stamp, kind), rival, &format!("threadgroup+{offset}")));
                    }
                }
            } else if let Some((_, start)) = self.shared.device.find(address, access.bytes, &mut span) {
                self.entries.extend(access.words(lane).map(|(offset, size, index)| Entry {
                    offset: start + offset,
                    span: span as u32,
                    value: value(index, size),
                    size: size as u8,
                    lane: lane as u8,
                }));
            }
        }
        if access.space == Space::Device {
            self.instructions.push((clock, kind, self.entries.len()));
            if self.entries.len() + self.instructions.len() > LONGEST_LOG || self.shared.turns.oldest() == self.number()
            {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// The horizon of a SIMD group that has seen what these addresses hold.
    pub fn horizon_after(&mut self, access: &Access, with_stores: bool) -> Result<u64, Fault> {
        let (clock, addresses) = (self.clock, each_lane(access.lanes).map(|lane| access.addresses[lane]));
        let latest = if access.space == Space::Threadgroup {
            addresses.map(|address| self.threadgroup.last_change(&clock, address as usize, with_stores)).max()
        } else {
            self.flush()?;
            let (mut shadows, mut span) = (lock(&self.shared.shadows), 0);
            let change = |address| {
                let (_, offset) = self.shared.device.find(address, 1, &mut span)?;
                Some(shadows[span].last_change(&clock, offset, with_stores))
            };
            addresses.filter_map(change).max()
        };
        Ok(clock.horizon.max(latest.unwrap_or(0)))
    }

    pub fn flush(&mut self) -> Result<(), Fault> {
        let checked = self.shared.turns.wait(self.number()).and_then(|()| self.check_log());
        self.instructions.clear();
        self.entries.clear();
        checked
    }

    fn check_log(&self) -> Result<(), Fault> {
        let (mut shadows, mut start) = (lock(&self.shared.shadows), 0);
        for &(clock, kind, end) in &self.instructions {
            for &Entry { offset, span, value, size, lane } in &self.entries[start..end] {
                let stamp = clock.stamp(lane.into(), kind);
                if let Err(rival) = shadows[span as usize].access(&clock, stamp, kind, offset, size.into(), value) {
                    let address = self.shared.device.0[span as usize].address + offset as u64;
                    return Err(self.race((stamp, kind), rival, &self.shared.buffers.place(address)));
                }
            }
            start = end;
        }
        Ok(())
    }

    /// Two lanes of one store have written different values to one place.
    pub fn clash(&self, lanes: [usize; 2], place: &str) -> Fault {
        let [earlier, later] = lanes.map(|lane| self.site(self.clock.stamp(lane, Kind::Write)));
        let mut fault = Fault::new(Cause::Race, format!("a race on {place}: two lanes write different values at once"));
        fault.0.at = Some(later);
        fault.also(earlier, "writes it too")
    }

    fn site(&self, stamp: Stamp) -> Site {
        let (threadgroup, index) = (stamp.group() / self.clock.groups, stamp.group() % self.clock.groups);
        let threads = self.shared.grid.threads_of(threadgroup).nth(index as usize);
        Site { pc: stamp.pc(), thread: threads.map(|threads| (threads, stamp.lane())) }
    }

    #[cold]
    fn race(&self, (stamp, kind): Rival, (rival, its_kind): Rival, place: &str) -> Fault {
        let words = |kind| match kind {
            Kind::Read => ("read", "reads it"),
            Kind::Write => ("write", "writes it"),
            Kind::Atomic => ("atomic", "updates it"),
        };
        let apart = match stamp.group() / self.clock.groups == rival.group() / self.clock.groups {
            true => "with no barrier between them",
            false => "in another threadgroup",
        };
        let (this, (that, does)) = (words(kind).0, words(its_kind));
        let article = if its_kind == Kind::Atomic { "an" } else { "a" };
        let mut fault =
            Fault::new(Cause::Race, format!("a race on {place}: this {this}, and {article} {that} {apart}"));
        fault.0.at = Some(self.site(stamp));
        fault.also(self.site(rival), does)
    }
}
