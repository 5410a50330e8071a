//! The four kinds of object, and how triples and ELF headers name them.

use gpuas_mc::backend::{Selection, Triples};
use gpuas_objfmt::elf::em;
use gpuas_objfmt::{Class, Header};

use super::settings::{elf_flags, in_target_id};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavour {
    None,
    Hsa,
    Mesa,
    Pal,
}

const FLAVOURS: [Flavour; 4] = [Flavour::None, Flavour::Hsa, Flavour::Mesa, Flavour::Pal];
const NAMES: [&str; 4] = ["amdgcn--", "amdgcn-amd-amdhsa", "amdgcn-mesa-mesa3d", "amdgcn-amd-amdpal"];
const OS_ABIS: [u8; 4] = [0, 64, 66, 65];

pub(super) const CODE_OBJECT_VERSIONS: std::ops::RangeInclusive<i64> = 4..=6;
pub(super) const GENERIC_SINCE: u8 = 6;
/// The ABI version in the header is this much less than the code object version.
pub(super) const ABI_VERSION_BIAS: u8 = 2;

pub const TRIPLES: Triples = Triples { names: &NAMES, directives: &[".amdgcn_target", ".amd_amdgpu_isa"], parse };

/// `amdgcn-VENDOR-OS-ENVIRONMENT-CPU`, which may stop after any part. Only the system decides the flavour.
fn parse(text: &str) -> Option<(&'static str, Option<&str>)> {
    let mut parts = text.splitn(5, '-');
    let flavour = match (parts.next()?, parts.nth(1).unwrap_or_default()) {
        ("amdgcn", "" | "unknown" | "none") => Flavour::None,
        ("amdgcn", "amdhsa") => Flavour::Hsa,
        ("amdgcn", "mesa3d") => Flavour::Mesa,
        ("amdgcn", "amdpal") => Flavour::Pal,
        _ => return None,
    };
    match (parts.next().unwrap_or_default(), parts.next()) {
        ("" | "unknown" | "opencl" | "llvm" | "elf", cpu) => {
            Some((flavour.triple(), cpu.filter(|cpu| !cpu.is_empty())))
        }
        _ => None,
    }
}

impl Flavour {
    pub fn named(triple: Option<&str>) -> Self {
        FLAVOURS.into_iter().find(|flavour| Some(flavour.triple()) == triple).unwrap_or(Flavour::None)
    }

    pub fn of(header: &Header) -> Option<Self> {
        FLAVOURS.into_iter().find(|&flavour| OS_ABIS[flavour as usize] == header.os_abi)
    }

    pub fn triple(self) -> &'static str {
        NAMES[self as usize]
    }

    /// As `.amdgcn_target` takes it.
    pub fn target_id(self, selection: &Selection) -> String {
        format!("{}--{}{}", self.triple(), selection.cpu(), in_target_id(selection.settings).display(selection.target))
    }

    pub fn header(self, selection: &Selection, code_object_version: u8) -> Header {
        Header {
            class: Class::Elf64,
            os_abi: OS_ABIS[self as usize],
            abi_version: if self == Flavour::Hsa { code_object_version - ABI_VERSION_BIAS } else { 0 },
            machine: em::AMDGPU,
            flags: elf_flags(self, selection.machine.chip, selection.settings),
            ..Header::default()
        }
    }
}
