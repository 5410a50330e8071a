//! The hardware's shader stages, and the registers that set each one up.

pub(super) const CONFIG_SECTION: &str = ".AMDGPU.config";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stage {
    pub name: &'static str,
    /// Register addresses are in bytes, as in `.AMDGPU.config`. PAL counts words.
    pub rsrc1: u32,
    /// The bit of that register which makes loads and samples finish in order, from GFX10 on.
    pub memory_ordered: u32,
}

pub(super) const COMPUTE: Stage = Stage { name: "cs", rsrc1: 0xb848, memory_ordered: 30 };
pub(super) const PIXEL: Stage = Stage { name: "ps", rsrc1: 0xb028, memory_ordered: 25 };
pub(super) const STAGES: [Stage; 5] = [
    COMPUTE,
    PIXEL,
    Stage { name: "vs", rsrc1: 0xb128, memory_ordered: 27 },
    Stage { name: "gs", rsrc1: 0xb228, memory_ordered: 25 },
    Stage { name: "hs", rsrc1: 0xb428, memory_ordered: 24 },
];

const COMPUTE_SCRATCH: u32 = 0xb860;
const GRAPHICS_SCRATCH: u32 = 0x286e8;
pub(super) const PS_INPUT_ENA: u32 = 0x286cc;
pub(super) const PS_INPUT_ADDR: u32 = 0x286d0;

impl Stage {
    pub fn rsrc2(self) -> u32 {
        self.rsrc1 + 4
    }

    pub fn scratch(self) -> u32 {
        if self == COMPUTE { COMPUTE_SCRATCH } else { GRAPHICS_SCRATCH }
    }
}

/// What a register of `.AMDGPU.config` holds, for those that Mesa knows.
pub(super) fn describe_register(address: u32) -> Option<String> {
    let fixed = match address {
        4 => "spilled SGPRs",
        8 => "spilled VGPRs",
        COMPUTE_SCRATCH | GRAPHICS_SCRATCH => "scratch size",
        PS_INPUT_ENA => "SPI_PS_INPUT_ENA",
        PS_INPUT_ADDR => "SPI_PS_INPUT_ADDR",
        _ => {
            let stage = STAGES.iter().find(|stage| address == stage.rsrc1 || address == stage.rsrc2())?;
            return Some(format!("{} rsrc{}", stage.name, if address == stage.rsrc1 { 1 } else { 2 }));
        }
    };
    Some(fixed.into())
}
