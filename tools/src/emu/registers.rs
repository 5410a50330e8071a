//! Registers as a trace shows them: by the source's own names, and in a chosen type.

use std::ops::Range;

use gpuas_mc::Meaning;
use gpuas_mc::emulate::{Contents, Group};
use gpuas_mc::isa::Reg;

use super::shader::Shader;
use crate::Error;

/// A type of number.
pub trait Notation {
    /// The size of one value in bytes.
    fn bytes(&self) -> usize;
    /// Formats a value of that size.
    fn write(&self, value: &[u8]) -> String;
}

/// Some halves of registers, and what they are called.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub halves: Range<usize>,
}

pub struct Names<'a> {
    shader: &'a Shader<'a>,
    /// The aliases of the running kernel, and those defined before any kernel.
    pub aliases: Vec<(&'a str, Reg, Range<usize>)>,
}

impl<'a> Names<'a> {
    pub fn new(shader: &'a Shader) -> Self {
        let (mut aliases, mut is_own) = (Vec::new(), true);
        for definition in shader.assembly.iter().flat_map(|assembly| &assembly.definitions) {
            match definition.meaning {
                Meaning::Kernel => {
                    is_own = shader.signature.as_ref().is_none_or(|kernel| kernel.name == definition.name)
                }
                Meaning::Register(reg) if is_own => {
                    aliases
                        .extend((shader.model.registers.halves)(reg).map(|halves| (&definition.name[..], reg, halves)));
                }
                _ => {}
            }
        }
        Self { shader, aliases }
    }

    pub fn of_alias(&self, (name, reg, halves): &(&str, Reg, Range<usize>)) -> Named {
        Named { name: format!("{name} = {}", self.shader.machine.register_name(*reg)), halves: halves.clone() }
    }

    /// `count` registers from `index`.
    pub fn of_run(&self, index: usize, count: u8) -> Option<Named> {
        let name = self.shader.machine.register_name(Reg { count, ..(self.shader.model.registers.name)(index)? });
        Some(Named { name, halves: 2 * index..2 * (index + usize::from(count)) })
    }

    /// The alias that has these halves, if `text` uses it or it is the only one.
    pub fn alias_for(&self, halves: Range<usize>, text: &str) -> Option<Named> {
        let holding = self.aliases.iter().filter(|(.., own)| own.start <= halves.start && halves.end <= own.end);
        let words = || text.split(|next: char| !next.is_alphanumeric() && next != '_');
        let used = words().find_map(|word| holding.clone().find(|alias| alias.0 == word));
        used.or_else(|| holding.clone().next().filter(|_| holding.clone().count() == 1))
            .map(|alias| self.of_alias(alias))
    }

    pub fn find(&self, name: &str) -> Result<Named, Error> {
        let (shader, map) = (self.shader, &self.shader.model.registers);
        let register =
            || Some(Named { name: name.into(), halves: (map.halves)(shader.machine.register(name.as_bytes())?)? });
        let runs = || (0..map.count).flat_map(|index| (2..=4).filter_map(move |count| self.of_run(index, count)));
        let alias = self.aliases.iter().rfind(|alias| alias.0 == name).map(|alias| self.of_alias(alias));
        let found = alias.or_else(register).or_else(|| runs().find(|run| run.name == name));
        found.ok_or_else(|| Error::unknown("register", name, self.aliases.iter().map(|alias| alias.0)))
    }
}

impl Named {
    /// A value for each of the lanes, with `*N` for a run of equal ones. The parts of a value are joined by `/`.
    pub fn show(&self, group: &dyn Group, lanes: Range<usize>, notation: Option<&dyn Notation>) -> Option<String> {
        let halves: Vec<_> =
            self.halves.clone().map(|half| Some((group.register(half / 2)?, half % 2))).collect::<Option<_>>()?;
        let notation = notation.filter(|notation| (2 * halves.len()).is_multiple_of(notation.bytes()));
        let value = |lane: usize| {
            let bytes = halves
                .iter()
                .flat_map(|&(contents, high)| ((contents.in_lane(lane) >> (16 * high)) as u16).to_le_bytes());
            let bytes: Vec<u8> = bytes.collect();
            let hex =
                |word: &[u8]| format!("{:#x}", word.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)));
            let parts: Vec<_> = match notation {
                Some(notation) => bytes.chunks(notation.bytes()).map(|part| notation.write(part)).collect(),
                None => bytes.chunks(4).map(hex).collect(),
            };
            parts.join("/")
        };
        let values: Vec<_> = match halves.first()?.0 {
            Contents::Scalar(_) => vec![value(0)],
            Contents::Mask(bits) => lanes.map(|lane| (bits >> lane & 1).to_string()).collect(),
            Contents::Lanes(_) => lanes.map(value).collect(),
        };
        let run = |run: &[String]| if run.len() == 1 { run[0].clone() } else { format!("{}*{}", run[0], run.len()) };
        Some(format!("{} = {}", self.name, values.chunk_by(String::eq).map(run).collect::<Vec<_>>().join(" ")))
    }
}
