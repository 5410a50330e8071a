//! The chips of later generations, so that a file for one of them is refused by name.

/// By the low byte of `e_flags`.
#[rustfmt::skip]
const CHIPS: &[(u32, &str)] = &[
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x42, "gfx1013"), (0x52, "gfx10-1-generic"),
    (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"), (0x3e, "gfx1034"), (0x3d, "gfx1035"),
    (0x45, "gfx1036"), (0x53, "gfx10-3-generic"),

    (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"),
    (0x43, "gfx1150"), (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"), (0x54, "gfx11-generic"),

    (0x48, "gfx1200"), (0x4e, "gfx1201"), (0x49, "gfx1250"), (0x5a, "gfx1251"), (0x59, "gfx12-generic"),
];

pub fn chip_of_flags(flags: u32) -> Option<&'static str> {
    CHIPS.iter().find(|(number, _)| *number == flags & 0xff).map(|(_, name)| *name)
}
