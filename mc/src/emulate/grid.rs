//! Divides a grid's threads into threadgroups and SIMD groups.

/// The launch dimensions. No component of either size is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// In threads.
    pub size: [u32; 3],
    pub threadgroup: [u32; 3],
    /// The number of lanes in a SIMD group.
    pub lanes: u32,
}

impl Grid {
    /// The check for races has 32 bits for the number of a thread.
    pub const MOST_GROUPS: u128 = 1 << 26;

    pub fn threadgroups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.size[axis].div_ceil(self.threadgroup[axis]))
    }

    /// The SIMD groups of a whole threadgroup.
    pub fn groups_in_each(&self) -> u32 {
        self.threadgroup.iter().product::<u32>().div_ceil(self.lanes)
    }

    pub fn groups(&self) -> u128 {
        self.threadgroups().into_iter().chain([self.groups_in_each()]).map(u128::from).product()
    }

    /// The SIMD groups of a threadgroup. Threadgroups are numbered with x first.
    pub(super) fn threads_of(&self, number: u32) -> impl Iterator<Item = Threads> + use<> {
        let ([width, height, _], full_size, lanes) = (self.threadgroups(), self.threadgroup, self.lanes);
        let threadgroup = [number % width, number / width % height, number / width / height];
        let size = [0, 1, 2].map(|axis| full_size[axis].min(self.size[axis] - threadgroup[axis] * full_size[axis]));
        let total: u32 = size.iter().product();
        (0..total.div_ceil(lanes)).map(move |index| {
            let first = index * lanes;
            Threads { threadgroup, full_size, size, index, first, count: lanes.min(total - first) as usize }
        })
    }
}

/// The threads of one SIMD group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads {
    /// The position of the threadgroup, counted in threadgroups.
    pub threadgroup: [u32; 3],
    /// As dispatched.
    pub full_size: [u32; 3],
    /// Smaller at the far edges of the grid.
    pub size: [u32; 3],
    /// The index of this SIMD group within the threadgroup.
    pub index: u32,
    /// The index of lane 0 within the threadgroup.
    pub first: u32,
    /// The lanes from this one on have no thread.
    pub count: usize,
}

impl Threads {
    pub fn position_in_threadgroup(&self, lane: usize) -> [u32; 3] {
        let (index, [width, height, _]) = (self.first + lane as u32, self.size);
        [index % width, index / width % height, index / width / height]
    }

    pub fn position_in_grid(&self, lane: usize) -> [u32; 3] {
        let local = self.position_in_threadgroup(lane);
        [0, 1, 2].map(|axis| (self.threadgroup[axis] * self.full_size[axis]).wrapping_add(local[axis]))
    }

    /// A bit for each lane that has a thread.
    pub fn present(&self) -> u64 {
        u64::MAX >> (64 - self.count)
    }
}
