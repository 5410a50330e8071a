//! The R_CUDA relocations of Volta and later. The tables know the bits of those that fill an instruction.

use std::sync::LazyLock;

use super::table::{ISA, reloc};
use crate::cubin::relocation::{IN_DATA, Role, Row, Type, names};

const IN_CODE: [Row; 9] = [
    ("R_CUDA_ABS32_32", 55, reloc::ABS32_32, Role::Address),
    ("R_CUDA_ABS32_LO_32", 56, reloc::ABS32_32, Role::Low),
    ("R_CUDA_ABS32_HI_32", 57, reloc::ABS32_32, Role::High),
    ("R_CUDA_ABS47_34", 58, reloc::ABS47_34, Role::Target),
    ("R_CUDA_ABS16_32", 59, reloc::ABS32_32, Role::ConstantOffset),
    ("R_CUDA_CONST_FIELD19_40", 64, reloc::CONST_FIELD19_40, Role::Constant),
    ("R_CUDA_CONST_FIELD21_38", 66, reloc::CONST_FIELD21_38, Role::Constant),
    ("R_CUDA_ABS24_40", 74, reloc::ABS24_40, Role::SharedOffset),
    ("R_CUDA_ABS55_16_34", 75, reloc::ABS55_16_34, Role::Target),
];

pub const NAMES: [(&str, u32); IN_CODE.len() + IN_DATA.len()] = names(&IN_CODE, &IN_DATA);

pub static TYPES: LazyLock<Vec<Type>> =
    LazyLock::new(|| IN_CODE.into_iter().filter_map(|row| Type::new(&ISA, row)).collect());
