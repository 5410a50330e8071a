//! How many warps a multiprocessor holds, by the rules of NVIDIA's occupancy calculator.

use gpuas_mc::backend::Needs;

const LANES: u32 = 32;

pub struct Multiprocessor {
    pub warps: u32,
    pub blocks: u32,
    pub threads_in_block: u32,
    pub registers: u32,
    pub registers_in_block: u32,
    /// Registers are given out in multiples of this, to a warp or else to a whole block.
    pub register_unit: u32,
    pub gives_registers_to_warps: bool,
    /// Registers are counted for a multiple of this many warps.
    pub warp_unit: u32,
    pub shared_bytes: u32,
    pub shared_unit: u32,
    /// What the system takes for each block.
    pub reserved_shared_bytes: u32,
}

impl Multiprocessor {
    pub fn occupancy(&self, needs: &Needs) -> u32 {
        let of_warp = needs.registers[0].clamp(1, 1 << 16) * LANES;
        let shared_bytes = (needs.shared_bytes.min(1 << 30) + self.reserved_shared_bytes).max(1);
        let by_shared = self.shared_bytes / shared_bytes.next_multiple_of(self.shared_unit);
        let of_size = |warps: u32| {
            let (of_block, by_registers);
            if self.gives_registers_to_warps {
                let of_warp = of_warp.next_multiple_of(self.register_unit);
                of_block = of_warp * warps.next_multiple_of(self.warp_unit);
                by_registers = self.registers / of_warp / self.warp_unit * self.warp_unit / warps;
            } else {
                of_block = (of_warp * warps.next_multiple_of(self.warp_unit)).next_multiple_of(self.register_unit);
                by_registers = self.registers / of_block;
            }
            let blocks = self.blocks.min(self.warps / warps).min(by_registers).min(by_shared);
            if of_block <= self.registers_in_block { blocks * warps } else { 0 }
        };
        needs.waves(LANES, self.threads_in_block).map(of_size).max().unwrap_or(0)
    }
}
