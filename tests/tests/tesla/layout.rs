//! Pairing and widening, against a model of the rule and words that envyas made.

use std::fmt::Write;

use gpuas_tests::{assemble, listing, plain};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

#[derive(Clone, Copy, PartialEq)]
enum Item {
    Move(u64),
    /// Its long form is spelled differently.
    AddFloat(u64),
    /// Reads a constant at an offset defined at the end, which only the long form reaches if it is `far`.
    AddConstant {
        far: bool,
    },
    Nop,
    Branch(usize),
    LoadAddress(usize),
    Label(usize),
    Data(u32),
}

impl Item {
    fn random(rng: &mut SmallRng, labels: usize) -> Self {
        match rng.random_range(0..20) {
            0..6 => Self::Move(rng.random_range(0..64)),
            6..10 => Self::AddFloat(rng.random_range(0..64)),
            10..13 => Self::AddConstant { far: rng.random() },
            13..15 => Self::Nop,
            15..18 => Self::Branch(rng.random_range(0..labels)),
            18 => Self::LoadAddress(rng.random_range(0..labels)),
            _ => Self::Data(rng.random()),
        }
    }

    fn text(self) -> String {
        match self {
            Self::Move(d) => format!("mov b32 $r{d} $r2"),
            Self::AddFloat(d) => format!("add f32 $r{d} $r2 $r3"),
            Self::AddConstant { far } => format!("add b32 $r1 $r2 c0[#{}]", if far { "far" } else { "near" }),
            Self::Nop => "nop".into(),
            Self::Branch(label) => format!("bra #at{label}"),
            Self::LoadAddress(label) => format!("mov b32 $r1 #at{label}"),
            Self::Label(label) => format!("at{label}:"),
            Self::Data(word) => format!(".b32 {word:#x}"),
        }
    }

    fn least_size(self) -> usize {
        match self {
            Self::Label(_) => 0,
            Self::Move(_) | Self::AddFloat(_) | Self::AddConstant { far: false } | Self::Data(_) => 4,
            _ => 8,
        }
    }

    fn word(self, size: usize, addresses: &[u64]) -> u64 {
        match (self, size) {
            (Self::Move(d), 4) => 0x1000_8400 | d << 2,
            (Self::Move(d), _) => 0x0403_c780_1000_0401 | d << 2,
            (Self::AddFloat(d), 4) => 0xb003_0400 | d << 2,
            (Self::AddFloat(d), _) => 0x0000_c780_b000_0401 | d << 2,
            (Self::AddConstant { .. }, 4) => 0x209f_8404,
            (Self::AddConstant { far }, _) => 0x0400_0780_2100_0405 | (if far { 0x20 } else { 0x1f }) << 46,
            (Self::Nop, _) => 0xe000_0780_f000_0001,
            (Self::Branch(label), _) => 0x0000_0780_1000_0003 | addresses[label] << 9,
            (Self::LoadAddress(label), _) => {
                0x3_1000_8005 | (addresses[label] & 63) << 16 | addresses[label] >> 6 << 34
            }
            (Self::Label(_), _) => 0,
            (Self::Data(word), _) => word.into(),
        }
    }
}

/// `None` if a long instruction follows data at an odd word.
fn expected(items: &[Item], labels: usize) -> Option<Vec<u8>> {
    let mut sizes: Vec<usize> = Vec::new();
    for item in items {
        if item.least_size() == 8 && sizes.iter().sum::<usize>() % 8 != 0 {
            let before = sizes.iter().rposition(|&size| size != 0)?;
            if matches!(items[before], Item::Data(_)) {
                return None;
            }
            sizes[before] = 8;
        }
        sizes.push(item.least_size());
    }
    let mut addresses = vec![0; labels];
    for (index, item) in items.iter().enumerate() {
        if let Item::Label(label) = *item {
            addresses[label] = sizes[..index].iter().sum::<usize>() as u64;
        }
    }
    let bytes = |(item, &size): (&Item, &usize)| item.word(size, &addresses).to_le_bytes().into_iter().take(size);
    Some(items.iter().zip(&sizes).flat_map(bytes).collect())
}

#[test]
fn random_programs_are_paired_by_the_rule() {
    let mut rng = SmallRng::seed_from_u64(5);
    let (mut assembled, mut refused) = (0, 0);
    for _ in 0..1500 {
        let labels = rng.random_range(1..5);
        let mut items: Vec<_> = (0..rng.random_range(1..30)).map(|_| Item::random(&mut rng, labels)).collect();
        for label in 0..labels {
            items.insert(rng.random_range(0..=items.len()), Item::Label(label));
        }
        let mut source = String::new();
        items.iter().for_each(|item| writeln!(source, "{}", item.text()).unwrap());
        source += ".equ #near 0x7c\n.equ #far 0x80\n";

        let code = assemble("--cpu g80", &source).ok();
        assert_eq!(code, expected(&items, labels), "\n{source}");
        match code {
            Some(code) => {
                assert_eq!(assemble("", &listing("--cpu g80", &code).unwrap()).unwrap(), code, "\n{source}");
                assembled += 1;
            }
            None => refused += 1,
        }
    }
    assert!(assembled > 1000 && refused > 100, "{assembled} assembled and {refused} were refused");
}

/// The text of an instruction without what only its long form spells, and with `sat` in one place.
fn operation(text: &str) -> String {
    let text = text.trim_end().trim_end_matches(" 0x0 0x0 0x0").replace(" rn f32", " f32");
    text.replace("b16 sat", "sat b16").replace("b32 sat", "sat b32")
}

#[test]
fn every_short_form_widens_to_the_same_operation() {
    let mut rng = SmallRng::seed_from_u64(8);
    let mut mnemonics = std::collections::BTreeSet::new();
    for stage in ["vp", "gp", "fp", "cp"] {
        let options = format!("--cpu gt215 --stage {stage}");
        for _ in 0..1000 {
            let short = plain(&options, &(rng.random::<u32>() & !1).to_le_bytes()).unwrap();
            // Unknown words, and those that the hardware refuses.
            if short.starts_with('.') || assemble(&options, &short).is_err() {
                continue;
            }
            let code = assemble(&options, &format!("{short}nop\n")).unwrap_or_else(|error| panic!("{short}{error}"));
            assert_eq!(code.len(), 16, "{short}");
            assert_eq!(operation(&plain(&options, &code[..8]).unwrap()), operation(&short));
            mnemonics.insert(short.split_whitespace().next().unwrap().to_owned());
        }
    }
    let all = "add addc brkpt interp mov mul rcp sad sub subr texauto texfetch trap";
    assert_eq!(Vec::from_iter(mnemonics).join(" "), all);
}

#[test]
fn a_half_instruction_is_never_widened() {
    let error = assemble("--cpu g80 --syntax cudasm", "mov.half.b32 $r0, $r1\nnop\n").unwrap_err();
    assert_eq!(error.diagnostics().len(), 1);
}
