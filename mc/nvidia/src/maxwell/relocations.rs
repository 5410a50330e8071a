//! The R_CUDA relocations of Maxwell. The tables know the bits of those that fill an instruction.

use std::sync::LazyLock;

use super::table::{ISA, reloc};
use crate::cubin::relocation::{IN_DATA, Role, Row, Type, names};

const IN_CODE: [Row; 6] = [
    ("R_CUDA_ABS32_20", 42, reloc::ABS32_20, Role::Address),
    ("R_CUDA_ABS32_LO_20", 43, reloc::ABS32_20, Role::Low),
    ("R_CUDA_ABS32_HI_20", 44, reloc::ABS32_20, Role::High),
    ("R_CUDA_ABS24_20", 45, reloc::ABS24_20, Role::SharedOffset),
    ("R_CUDA_ABS16_20", 46, reloc::ABS16_20, Role::ConstantOffset),
    ("R_CUDA_CONST_FIELD19_20", 50, reloc::CONST_FIELD19_20, Role::Constant),
];

pub const NAMES: [(&str, u32); IN_CODE.len() + IN_DATA.len()] = names(&IN_CODE, &IN_DATA);

pub static TYPES: LazyLock<Vec<Type>> =
    LazyLock::new(|| IN_CODE.into_iter().filter_map(|row| Type::new(&ISA, row)).collect());
