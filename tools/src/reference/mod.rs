//! The instruction reference, as text for a terminal or an editor, and as a web page.

mod page;
pub(crate) mod text;

use gpuas_mc::describe::Catalog;
pub(crate) use page::escape;
pub use page::reference_page;

use crate::families::TARGETS;
use crate::{Error, Target};

/// Says what an instruction does, and gives its forms, operands, encodings and chips.
///
/// With no cpu in `target`, every target is searched.
///
/// ```
/// let text = gpuas::describe(&gpuas::Target::new().cpu("gfx600"), "s_mov_b32")?;
/// assert!(text.contains("s0..s103"));
/// # Ok::<(), gpuas::Error>(())
/// ```
pub fn describe(target: &Target, mnemonic: &str) -> Result<String, Error> {
    target.check()?;
    let chosen = target.0.cpu.is_some().then(|| target.resolve()).transpose()?;
    let mut catalogs = Vec::new();
    for family in TARGETS.iter() {
        for (index, syntax) in (0..).zip(family.isa.syntaxes) {
            let wanted = match &chosen {
                Some(chosen) => std::ptr::eq(chosen.machine.isa, family.isa) && chosen.machine.syntax == index,
                None => target.0.syntax.as_ref().is_none_or(|name| name == syntax.name),
            };
            if wanted {
                // An instruction that this generation lacks is described as the other generations define it.
                let own = chosen.map(|chosen| Catalog::of_generation(chosen.machine)).filter(|own| own.has(mnemonic));
                let catalog = own.unwrap_or_else(|| Catalog::whole(family.isa, index));
                catalogs.push((format!("{}, {} syntax", family.name, syntax.name), catalog));
            }
        }
    }
    // `FADD.FTZ` is described under `FADD`, and `iadd.sat` under `iadd`.
    for word in [mnemonic, mnemonic.split('.').next().unwrap_or_default()] {
        let mut found: Vec<_> = catalogs
            .iter()
            .flat_map(|(title, catalog)| catalog.lookup(word).into_iter().map(move |found| (title, found)))
            .collect();
        if found.iter().any(|(_, instruction)| instruction.mnemonics.contains(&word)) {
            found.retain(|(_, instruction)| instruction.mnemonics.contains(&word));
        }
        if !found.is_empty() {
            let entries: String = found.iter().map(|(title, instruction)| text::entry(title, instruction)).collect();
            let lacking = chosen.filter(|chosen| !Catalog::of(chosen.machine).has(word));
            let advice = lacking.and_then(|chosen| (chosen.target.missing)(chosen.machine.chip, word));
            let advice = advice.map(|missing| format!("{}.\n\n", missing.why)).unwrap_or_default();
            return Ok(format!("{entries}{advice}{}\n", text::LEGEND));
        }
    }
    // A mnemonic from another generation is not a typo, so no similar names are suggested.
    let error = match chosen.and_then(|chosen| (chosen.target.missing)(chosen.machine.chip, mnemonic)) {
        Some(missing) => Error::unknown("instruction", mnemonic, std::iter::empty()).note(missing.why),
        None => {
            let known = catalogs.iter().flat_map(|(_, catalog)| catalog.mnemonics().into_keys());
            Error::unknown("instruction", mnemonic, known)
        }
    };
    Err(error.note("`gpuas --cpu NAME --reference` writes a page with every instruction"))
}
