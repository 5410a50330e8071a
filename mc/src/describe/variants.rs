//! Describes sets of cpus and stages in words.

use crate::isa::tables::Variants;
use crate::isa::{Chip, Isa, Machine};

/// Names some chips in table order. If there are many, whole generations are named: "gfx906", "CDNA1 to CDNA4". With
/// `bounds`, each generation also shows its first and last chip.
pub fn chips_in_words(isa: &Isa, chips: &[&Chip], bounds: bool) -> Vec<String> {
    const MOST_BY_NAME: usize = 4;
    let is_whole = |chip: &Chip| {
        let mut generation = isa.chips.iter().filter(|other| other.generation == chip.generation);
        chips.len() > MOST_BY_NAME && !isa.generations.is_empty() && generation.all(|other| chips.contains(&other))
    };
    let run = |run: &[&Chip]| {
        let (first, last) = (run[0], run[run.len() - 1]);
        let [oldest, newest] = [first, last].map(|chip| isa.generation_name(chip.generation));
        let generations = if oldest == newest { oldest } else { format!("{oldest} to {newest}") };
        match run.len() {
            1 => first.name.into(),
            _ if bounds => format!("{} to {} ({generations})", first.name, last.name),
            _ => generations,
        }
    };
    let follows = |a: &Chip, b: &Chip| b.generation - a.generation <= 1 && b.is_since(a.generation);
    let runs: Vec<_> = chips.chunk_by(|a, b| is_whole(a) && is_whole(b) && follows(a, b)).map(run).collect();
    // Where generations branch, each branch would be a run.
    let is_open = isa
        .chips
        .last()
        .is_some_and(|last| chips.contains(&last) && !(0..last.generation).all(|earlier| last.is_since(earlier)));
    let is_all_since =
        |first: &&&Chip| isa.chips.iter().filter(|chip| chip.is_since(first.generation)).eq(chips.iter().copied());
    match chips.first().filter(|first| is_open && is_whole(first)).filter(is_all_since) {
        Some(first) if bounds => {
            vec![format!("{} or later (from {} on)", first.name, isa.generation_name(first.generation))]
        }
        Some(first) => vec![format!("{} and later", isa.generation_name(first.generation))],
        None => runs,
    }
}

/// Names some variants, such as "g84, g200 in cp". Returns `None` if they cover all of `among`.
pub fn only(isa: &'static Isa, variants: Variants, among: Variants) -> Option<String> {
    let mut groups: Vec<(Vec<u8>, Vec<&Chip>)> = Vec::new();
    let mut all_stages = Vec::new();
    let mut cpus = 0;
    for chip in isa.chips {
        let stages_in = |variants: Variants| -> Vec<u8> {
            let has = |&stage: &u8| {
                isa.modes_of(chip).any(|chip| variants.has(Machine { isa, chip, stage, syntax: 0 }.variant().bit))
            };
            (0..isa.stages.len().max(1) as u8).filter(has).collect()
        };
        if !stages_in(among).is_empty() {
            (all_stages, cpus) = (stages_in(among), cpus + 1);
        }
        let stages = stages_in(variants & among);
        match groups.iter_mut().find(|(known, _)| *known == stages) {
            Some((_, chips)) => chips.push(chip),
            None if stages.is_empty() => {}
            None => groups.push((stages, vec![chip])),
        }
    }
    let group = |(stages, chips): (Vec<u8>, Vec<&Chip>)| {
        let names = chips_in_words(isa, &chips, false);
        let stage_names: Vec<_> =
            stages.iter().filter_map(|&stage| isa.stages.get(usize::from(stage)).copied()).collect();
        match (chips.len() == cpus, stages == all_stages) {
            (true, true) => None,
            (true, false) => Some(format!("in {}", stage_names.join(", "))),
            (false, true) => Some(names.join(", ")),
            (false, false) => Some(format!("{} in {}", names.join(", "), stage_names.join(", "))),
        }
    };
    groups.into_iter().map(group).collect::<Option<Vec<_>>>().map(|groups| groups.join("; "))
}
