//! Builds the table of chips, and checks a description's top-level declarations.

use std::slice::from_ref;

use gpuas_tables::{MAX_CLASSES, Variants};

use crate::ast::{self, Declarations};
use crate::error::{Place, Result, if_present};
use crate::scope::Scope;

pub struct Chip<'a> {
    pub written: &'a ast::Chip,
    pub generation: usize,
    pub features: u64,
    pub properties: Vec<u32>,
    pub class_sizes: Vec<u16>,
}

impl Declarations {
    pub fn add_chips_in_modes(&mut self) {
        for mode in &self.modes {
            let has_mode =
                |chip: &&mut ast::Chip| mode.generations.iter().any(|name| chip.generation.as_ref() == Some(name));
            let mut copies = Vec::new();
            for chip in self.chips.iter_mut().filter(has_mode) {
                copies.push(ast::Chip { modes: [&chip.modes[..], from_ref(&mode.on)].concat(), ..chip.clone() });
                chip.modes.push(mode.off.clone());
            }
            self.chips.extend(copies);
            self.features.extend([&mode.on, &mode.off].map(|name| (name.clone(), vec![name.clone()])));
        }
    }

    /// A bit for each mode that is on.
    pub fn modes_of(&self, chip: &ast::Chip) -> u8 {
        (0..).zip(&self.modes).map(|(bit, mode)| u8::from(chip.modes.contains(&mode.on)) << bit).sum()
    }
}

pub fn check_declarations(declared: &Declarations) -> Result<()> {
    let start = Place::default();
    if declared.chips.is_empty() || declared.syntaxes.is_empty() || declared.unit == 0 {
        return Err(start.error("a description needs a chip, a syntax and a unit"));
    }
    let counts = [
        (declared.chips.len() * declared.stages.len().max(1), Variants::BITS, "pairs of a chip and a stage"),
        (declared.classes.len(), MAX_CLASSES, "register classes"),
        (declared.features.len(), 64, "features"),
        (declared.tags.len(), 64, "tags"),
        (declared.generations.len(), 32, "generations"),
        (declared.modes.len(), 8, "modes"),
    ];
    if let Some((_, most, what)) = counts.into_iter().find(|(count, most, _)| count > most) {
        return Err(start.error(format!("a description has at most {most} {what}")));
    }
    let unplaced = |name| (name, start);
    let chips = declared.chips.iter().filter(|chip| declared.modes_of(chip) == 0);
    let chips = chips.flat_map(|chip| chip.aliases.iter().chain([&chip.name]).map(|name| (name, chip.place)));
    let conditions =
        declared.generations.iter().chain(&declared.stages).chain(declared.features.iter().map(|(name, _)| name));
    distinct(chips.chain(conditions.map(unplaced)))?;
    distinct(declared.classes.iter().map(|class| (&class.name, class.place)))?;
    distinct(declared.syntaxes.iter().map(|syntax| &syntax.name).map(unplaced))?;
    distinct(declared.properties.iter().map(|(name, _)| name).map(unplaced))?;
    distinct(declared.tags.iter().map(unplaced))
}

fn distinct<'a>(mut names: impl Iterator<Item = (&'a String, Place)>) -> Result<()> {
    let mut seen = rustc_hash::FxHashSet::default();
    let repeated = names.find(|(name, _)| !seen.insert(*name));
    repeated.map_or(Ok(()), |(name, place)| Err(place.error(format!("`{name}` is declared twice"))))
}

pub fn chips(scope: Scope<'_>) -> Result<Vec<Chip<'_>>> {
    let chip = |index| {
        let generation = scope.generation.of(scope.declarations.variants_of_chip(index));
        scope.generation.within(generation, || chip(scope, index, generation)).0
    };
    (0..scope.declarations.chips.len()).map(chip).collect()
}

fn chip(scope: Scope<'_>, index: usize, generation: usize) -> Result<Chip<'_>> {
    let declared = scope.declarations;
    let (written, mut features) = (&declared.chips[index], 0);
    let place = written.place;
    for (bit, (_, members)) in declared.features.iter().enumerate() {
        features |= u64::from(scope.variants(members, place)?.overlaps(declared.variants_of_chip(index))) << bit;
    }
    if let Some((name, _)) =
        written.properties.iter().find(|(name, _)| declared.properties.iter().all(|known| known.0 != *name))
    {
        return Err(place.error(format!("`{name}` is no property")));
    }
    let property = |(name, usual): &(String, Option<ast::Expr>)| {
        let own = written.properties.iter().find(|own| own.0 == *name).map(|(_, value)| value);
        scope.small(own.or(usual.as_ref()).ok_or_else(|| place.error(format!("this chip needs `{name}`")))?, place)
    };
    let size = |class: &ast::Class| Ok(if_present(scope.small(&class.size, class.place))?.unwrap_or(0));
    Ok(Chip {
        written,
        generation,
        features,
        properties: declared.properties.iter().map(property).collect::<Result<_>>()?,
        class_sizes: declared.classes.iter().map(size).collect::<Result<_>>()?,
    })
}
