//! Instructions drawn at random: none panics, and only those that the manual lists are not modelled.

use std::collections::BTreeSet;

use gpuas::Emulator;
use gpuas_mc::backend::Flags;
use gpuas_tests::{sample, target};
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

const DRAWS: usize = 1500;

#[test]
fn an_instruction_runs_or_is_listed_as_not_modelled() {
    let manual = std::fs::read_to_string(gpuas_tests::root().join("docs/emulator.md")).unwrap();
    let lists = manual.lines().filter(|line| line.starts_with("| Not modelled"));
    let listed: Vec<_> = lists.flat_map(|line| line.split('`').skip(1).step_by(2)).collect();
    let is_listed = |name: &str| {
        let has_parts =
            |pattern: &str| pattern.split('*').try_fold(name, |rest, part| Some(rest.split_once(part)?.1)).is_some();
        listed.iter().any(|&pattern| pattern == name || pattern.contains('*') && has_parts(pattern))
    };
    let mut unlisted = BTreeSet::new();
    for cpu in ["gfx600", "gfx803", "gfx908", "gfx950", "sm_61"] {
        let machine =
            Flags { cpu: Some(cpu.into()), ..Flags::default() }.resolve(gpuas::programs::TARGETS).unwrap().machine;
        let (mut random, target) = (SmallRng::seed_from_u64(3), target(&format!("--cpu {cpu}")));
        for draw in 0..DRAWS {
            let (word, bytes) = sample(machine, &mut || random.next_u64());
            // On Maxwell a control word comes first.
            let start = if cpu.starts_with("sm") { 8 } else { 0 };
            let code =
                [vec![0; start], [word.at(0), word.at(64)].map(u64::to_le_bytes).concat()[..bytes.into()].to_vec()]
                    .concat();
            let mut emulator = Emulator::from_code(&target, &code).unwrap();
            emulator.set_checks(draw % 4 == 0);
            emulator.set_step_limit(4);
            let message =
                emulator.run().map_or_else(|error| error.diagnostics()[0].message().to_owned(), |_| String::new());
            let name = message
                .split_once("` is not modelled")
                .and_then(|(name, _)| name.strip_prefix('`'))
                .filter(|name| !name.contains('`'));
            unlisted.extend(name.filter(|name| !is_listed(name)).map(str::to_owned));
        }
    }
    assert!(unlisted.is_empty(), "{unlisted:?}");
}
