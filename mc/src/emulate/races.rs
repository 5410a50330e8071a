//! The shadow memory for race detection. It records the last accesses to each byte, and finds unordered pairs.
//!
//! A SIMD group runs in lock-step, so its own accesses are in order. A barrier orders those of a threadgroup. An atomic
//! that returns a value, or a coherent load, is ordered after everything that happened before the write that it
//! observes.

use super::access::mask_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Read,
    Write,
    Atomic,
}

/// One access by one thread.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stamp {
    /// The number of its SIMD group in the grid, and in the low 6 bits its lane.
    thread: u32,
    /// Every pc is even, so the low bit marks an atomic.
    pc_and_kind: u32,
    /// The logical time within its threadgroup, or 0 if there was no access.
    time: u32,
}

impl Stamp {
    pub fn group(self) -> u32 {
        self.thread >> 6
    }

    pub fn lane(self) -> usize {
        self.thread as usize % 64
    }

    pub fn pc(self) -> usize {
        (self.pc_and_kind & !1) as usize
    }

    fn is_atomic(self) -> bool {
        self.pc_and_kind & 1 == 1
    }
}

/// A SIMD group at one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    pub group: u32,
    /// The number of the first SIMD group in its threadgroup. `groups` is their count.
    pub first_group: u32,
    pub groups: u32,
    pub pc: u32,
    /// The logical time, which advances at each barrier and each atomic in the threadgroup.
    pub time: u32,
    /// The time of the last barrier. The threadgroup's earlier accesses are ordered before this instruction.
    pub barrier: u32,
    /// The latest [`Self::moment`] that the group has synchronised with through an atomic.
    pub horizon: u64,
}

impl Clock {
    #[inline]
    pub fn stamp(&self, lane: usize, kind: Kind) -> Stamp {
        Stamp {
            thread: self.group << 6 | lane as u32,
            pc_and_kind: self.pc | u32::from(kind == Kind::Atomic),
            time: self.time,
        }
    }

    /// The position of an access in a sequential run of the threadgroups.
    fn moment(&self, stamp: Stamp) -> u64 {
        u64::from(stamp.group() / self.groups) << 32 | u64::from(stamp.time)
    }

    #[inline]
    fn is_past_barrier(&self, stamp: Stamp) -> bool {
        stamp.time == 0 || stamp.time < self.barrier && stamp.group().wrapping_sub(self.first_group) < self.groups
    }

    #[inline]
    fn follows(&self, stamp: Stamp) -> bool {
        self.is_past_barrier(stamp)
            || stamp.group() == self.group
            || self.horizon != 0 && self.moment(stamp) <= self.horizon
    }
}

/// The shadow state of a word, or of one byte once parts of its word have been accessed separately.
#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    /// The value last written. If the write's time is `SPLIT`, this is the index of the word's byte cells.
    value: u32,
    /// Reads and atomics since the write. Two are enough, since a later access can share a SIMD group with only one.
    others: [Stamp; 2],
}

const SPLIT: u32 = u32::MAX;
/// A clock saturates at this time.
pub(super) const LAST_TIME: u32 = SPLIT - 1;

/// The earlier of two accesses that race.
pub(super) type Rival = (Stamp, Kind);

impl Cell {
    #[inline]
    fn access(&mut self, clock: &Clock, stamp: Stamp, kind: Kind, value: u32) -> Result<(), Rival> {
        let is_same_write = kind == Kind::Write && value == self.value;
        if !clock.follows(self.write) && !is_same_write {
            return Err((self.write, Kind::Write));
        }
        for other in self.others {
            let its_kind = if other.is_atomic() { Kind::Atomic } else { Kind::Read };
            if its_kind != kind && !clock.follows(other) {
                return Err((other, its_kind));
            }
        }
        if kind == Kind::Write {
            // A read must be ordered after both of two equal writes, so keep the write that is harder to be ordered
            // after.
            let write = if clock.follows(self.write) { stamp } else { self.write };
            *self = Self { write, value, others: Default::default() };
        } else {
            let first = self.others[0];
            let is_stale =
                clock.is_past_barrier(first) || first.group() == clock.group && first.is_atomic() == stamp.is_atomic();
            self.others[usize::from(!is_stale)] = stamp;
        }
        Ok(())
    }
}

const PAGE: usize = 256;

/// The cells of one memory, made as they are needed.
#[derive(Default)]
pub(super) struct Shadow {
    pages: Vec<Option<Box<[Cell; PAGE]>>>,
    bytes: Vec<[Cell; 4]>,
}

impl Shadow {
    /// The shadow bytes for each byte of memory, if it is accessed in whole words.
    pub const OVERHEAD: u64 = size_of::<Cell>() as u64 / 4;

    pub fn clear(&mut self) {
        self.pages.iter_mut().flatten().for_each(|page| page.fill(Cell::default()));
        self.bytes.clear();
    }

    #[inline]
    fn word(&mut self, index: usize) -> &mut Cell {
        if index / PAGE >= self.pages.len() {
            self.pages.resize_with(index / PAGE + 1, || None);
        }
        &mut self.pages[index / PAGE].get_or_insert_with(new_page)[index % PAGE]
    }

    fn byte(&mut self, offset: usize) -> &mut Cell {
        let (mut whole, next) = (*self.word(offset / 4), self.bytes.len() as u32);
        if whole.write.time != SPLIT {
            self.bytes.push(whole.value.to_le_bytes().map(|byte| Cell { value: byte.into(), ..whole }));
            (whole.write.time, whole.value) = (SPLIT, next);
            *self.word(offset / 4) = whole;
        }
        &mut self.bytes[whole.value as usize][offset % 4]
    }

    /// For up to 4 bytes. Only a write needs its `value`.
    #[inline]
    pub fn access(
        &mut self,
        clock: &Clock,
        stamp: Stamp,
        kind: Kind,
        offset: usize,
        size: usize,
        value: u32,
    ) -> Result<(), Rival> {
        match self.word(offset / 4) {
            cell if size == 4 && offset.is_multiple_of(4) && cell.write.time != SPLIT => {
                cell.access(clock, stamp, kind, value)
            }
            _ => self.access_bytes(clock, stamp, kind, offset, size, value),
        }
    }

    fn access_bytes(
        &mut self,
        clock: &Clock,
        stamp: Stamp,
        kind: Kind,
        offset: usize,
        size: usize,
        value: u32,
    ) -> Result<(), Rival> {
        (0..size)
            .try_for_each(|byte| self.byte(offset + byte).access(clock, stamp, kind, value >> (8 * byte) & mask_of(1)))
    }

    /// The moment of the last atomic on a byte, or `with_stores` of any change to it.
    pub fn last_change(&mut self, clock: &Clock, offset: usize, with_stores: bool) -> u64 {
        let cell = match *self.word(offset / 4) {
            cell if cell.write.time != SPLIT => cell,
            _ => *self.byte(offset),
        };
        let changes =
            cell.others.into_iter().filter(|other| other.is_atomic()).chain(with_stores.then_some(cell.write));
        changes.map(|stamp| clock.moment(stamp)).max().unwrap_or(0)
    }
}

#[cold]
fn new_page() -> Box<[Cell; PAGE]> {
    Box::new([Cell::default(); PAGE])
}
