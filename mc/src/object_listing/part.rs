//! Selects the part of an object to list.

use std::ops::Range;

use gpuas_objfmt::elf::{et, stt};
use gpuas_objfmt::{Object, Place, Section, SectionId};
use gpuas_syntax::suggest;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Part {
    #[default]
    Whole,
    /// A symbol with no size reaches to the next symbol.
    Symbol(String),
    Section(String),
    /// Addresses, which in a relocatable object are offsets. With no name, the section is the first one of code that
    /// they touch, or else the first loaded one.
    Range {
        section: Option<String>,
        range: Range<u64>,
    },
}

pub(super) type Window = (SectionId, Range<u64>);

/// The address that a section has in the file.
type Address<'a> = &'a dyn Fn(&Section) -> u64;

/// The offsets of the code in a part, section by section.
pub fn code_ranges(object: &Object, part: &Part) -> Result<Vec<Window>, String> {
    let whole = || object.each_section().map(|(id, section)| (id, 0..section.size())).collect();
    let mut windows = part.windows(object, &|section| section.address)?.unwrap_or_else(whole);
    windows.retain(|(id, range)| {
        object.section(*id).is_code() && !range.is_empty() && range.end <= object.section(*id).bytes().len() as u64
    });
    Ok(windows)
}

fn missing<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let hint = suggest::nearest(name, known).map(|near| format!("; did you mean `{near}`?"));
    format!("the file defines no {kind} `{name}`{}", hint.unwrap_or_default())
}

fn section_named(object: &Object, name: &str) -> Result<SectionId, String> {
    object
        .find_section(name)
        .ok_or_else(|| missing("section", name, object.sections.iter().map(|section| &*section.name)))
}

impl Part {
    /// `None` for the whole.
    pub(super) fn windows(&self, object: &Object, address: Address) -> Result<Option<Vec<Window>>, String> {
        Ok(Some(match self {
            Part::Whole => return Ok(None),
            Part::Symbol(name) => vec![symbol_window(object, name)?],
            Part::Section(name) => {
                section_named(object, name)?;
                let named = object.each_section().filter(|(_, section)| section.name == *name);
                named.map(|(id, section)| (id, 0..section.size())).collect()
            }
            Part::Range { section, range } => vec![range_window(object, section.as_deref(), range, address)?],
        }))
    }
}

fn symbol_window(object: &Object, name: &str) -> Result<Window, String> {
    let placed = || {
        object.symbols.iter().filter(|symbol| symbol.kind != stt::SECTION).filter_map(|symbol| match symbol.place {
            Place::Section(id) => Some((symbol, id)),
            _ => None,
        })
    };
    let (symbol, id) = placed()
        .find(|(symbol, _)| symbol.name == name)
        .ok_or_else(|| missing("symbol", name, placed().map(|(symbol, _)| &*symbol.name)))?;
    let later =
        placed().filter(|&(other, home)| home == id && other.value > symbol.value).map(|(other, _)| other.value);
    let end = if symbol.size == 0 { later.min().unwrap_or(u64::MAX) } else { symbol.value.saturating_add(symbol.size) };
    let section = object.section(id);
    let origin = if object.header.kind == et::REL { 0 } else { section.address };
    Ok((id, offsets(section, origin, &(symbol.value..end))))
}

fn offsets(section: &Section, origin: u64, addresses: &Range<u64>) -> Range<u64> {
    let offset = |address: u64| address.saturating_sub(origin).min(section.size());
    offset(addresses.start)..offset(addresses.end)
}

fn range_window(object: &Object, name: Option<&str>, range: &Range<u64>, address: Address) -> Result<Window, String> {
    let mut candidates: Vec<_> = match name {
        Some(name) => vec![section_named(object, name)?],
        None => object.each_section().filter(|(_, section)| section.is_loaded()).map(|(id, _)| id).collect(),
    };
    candidates.sort_by_key(|&id| !object.section(id).is_code());
    let mut windows =
        candidates.into_iter().map(|id| (id, offsets(object.section(id), address(object.section(id)), range)));
    windows
        .find(|(_, offsets)| !offsets.is_empty())
        .ok_or_else(|| format!("nothing lies between {:#x} and {:#x}", range.start, range.end))
}
