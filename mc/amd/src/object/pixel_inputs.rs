//! The inputs that the hardware puts into a pixel shader's first VGPRs.

use gpuas_mc::backend::common::RESOURCES;
use gpuas_mc::{Context, Kernel};
use gpuas_syntax::diag::{Diagnostic, Result};

/// How many VGPRs each bit fills.
const VGPRS: [u64; 16] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];
const ALL: u64 = (1 << VGPRS.len()) - 1;
/// The barycentric coordinates at the pixel's centre, with perspective.
const PERSPECTIVE_CENTRE: u64 = 0x2;
const PERSPECTIVE_MODES: u64 = 0xf;
const LINEAR_MODES: u64 = 0x70;
const POSITION_W: u64 = 0x800;

#[derive(Clone, Copy)]
pub(super) struct PixelInputs {
    /// `SPI_PS_INPUT_ENA`: the inputs that are computed.
    pub enabled: u64,
    /// `SPI_PS_INPUT_ADDR`: the inputs that have registers.
    pub placed: u64,
}

impl PixelInputs {
    pub fn of(cx: &mut Context, kernel: &Kernel) -> Result<Self> {
        let enabled = kernel.setting("ps_input_ena", PERSPECTIVE_CENTRE, ALL)?;
        let inputs = Self { enabled, placed: kernel.setting("ps_input_addr", enabled, ALL)? };
        if let Some((name, message, label)) = inputs.fault() {
            let span = kernel.overrides.iter().find(|given| given.name == name).map_or(kernel.span, |given| given.span);
            cx.messages.report(Diagnostic::warning("W0586", RESOURCES, span, message).label(label));
        }
        Ok(inputs)
    }

    pub fn vgprs(self) -> u64 {
        (0..).zip(VGPRS).map(|(bit, count)| (self.placed >> bit & 1) * count).sum()
    }

    /// The setting at fault, a message and a label.
    fn fault(self) -> Option<(&'static str, &'static str, String)> {
        let Self { enabled, placed } = self;
        let one_of = |bits| format!("set one of the bits {bits:#x}, such as {PERSPECTIVE_CENTRE:#x}");
        if enabled & (PERSPECTIVE_MODES | LINEAR_MODES) == 0 {
            let message = "with no interpolation mode in `ps_input_ena`, the GPU hangs";
            Some(("ps_input_ena", message, one_of(PERSPECTIVE_MODES | LINEAR_MODES)))
        } else if enabled & POSITION_W != 0 && enabled & PERSPECTIVE_MODES == 0 {
            let message = "the position's w needs a perspective interpolation mode in `ps_input_ena`";
            Some(("ps_input_ena", message, one_of(PERSPECTIVE_MODES)))
        } else {
            let message = "`ps_input_addr` gives no register to an input that `ps_input_ena` turns on";
            (enabled & !placed != 0)
                .then(|| ("ps_input_addr", message, format!("add the bits {:#x}", enabled & !placed)))
        }
    }
}
