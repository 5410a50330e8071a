//! NVIDIA's GPUs. Tesla stands alone. The later ones share the control code, the scheduler and the cubin, which know an
//! instruction set only as an [`Architecture`].

mod architecture;

pub mod control;
mod cubin;
pub mod elf;
mod emulate;
pub mod fatbin;
mod maxas;
pub mod maxwell;
mod occupancy;
mod sass;
mod schedule;
pub mod tesla;
pub mod volta;

use architecture::Architecture;
use gpuas_mc::object_listing::Lister;

static ARCHITECTURES: &[&Architecture] = &[&maxwell::ARCHITECTURE, &volta::ARCHITECTURE];

/// The cubin lister is last, since it would accept a shader's object too.
pub const LISTERS: &[&dyn Lister] = &[
    &tesla::lister::Lister,
    &maxwell::dksh::Lister,
    &maxwell::shader::Lister,
    &cubin::Lister(&[&maxwell::IDIOMS, &volta::IDIOMS]),
];

pub const CODES: &[&str] = &[
    include_str!("tesla/codes.md"),
    include_str!("maxwell/codes.md"),
    include_str!("maxas/codes.md"),
    include_str!("volta/codes.md"),
    include_str!("schedule/codes.md"),
    include_str!("cubin/codes.md"),
    include_str!("maxwell/shader_codes.md"),
];
