//! Lists the members of a file that holds several objects, and selects one.

use std::fmt::Write;

use crate::programs::BUNDLES;
use crate::{Error, Target};
use gpuas_mc::backend::split_cpu;
use gpuas_objfmt::container::{self, Kind, Member};

/// How many kernels a row names, and how much of each name.
const NAMES_SHOWN: usize = 2;
const NAME_LENGTH: usize = 48;

pub struct Members<'a>(Vec<Member<'a>>);

fn unreadable(error: gpuas_objfmt::Error) -> Error {
    Error::new("E1006", error.message)
}

fn is_supported(member: &Member) -> bool {
    Target::new().cpu(&member.chip).check().is_ok()
}

impl<'a> Members<'a> {
    /// `None` if the file holds none.
    pub fn of(file: &'a [u8]) -> Result<Option<Self>, Error> {
        let members = container::members(file, BUNDLES).map_err(unreadable)?;
        Ok((!members.is_empty()).then_some(Self(members)))
    }

    /// Only objects have numbers, which are then those of `cuobjdump -lelf`.
    fn numbered(&self) -> impl Iterator<Item = (Option<usize>, &Member<'a>)> {
        let mut numbers = 1..;
        self.0.iter().map(move |member| (if member.kind == Kind::Object { numbers.next() } else { None }, member))
    }

    pub fn take(&self, number: usize) -> Result<Vec<u8>, Error> {
        let refuse = |why: String| Error::new("E1022", why).note("without `--member`, gpudis prints a table of them");
        match self.numbered().find(|&(own, _)| own == Some(number)) {
            Some((_, member)) if is_supported(member) => Ok(member.bytes().map_err(unreadable)?.into_owned()),
            Some((_, member)) => Err(refuse(format!("member {number} is for {}, which is not supported", member.chip))),
            None => Err(refuse(match self.numbered().filter_map(|(own, _)| own).last() {
                Some(last) => format!("there is no member {number}: they are 1 to {last}"),
                None => "no member of the file is machine code".into(),
            })),
        }
    }

    /// A row for each member, or for those of one chip, or with one kernel.
    pub fn table(&self, cpu: Option<&str>, kernel: Option<&str>) -> Result<String, Error> {
        // A chip has several names, and a listing's header gives the usual one.
        let name = |cpu: &str| crate::Disassembler::new(&Target::new().cpu(cpu)).ok().map(|own| own.header());
        let wanted = cpu.map(name);
        // A chip name with no settings matches that chip with any settings.
        let is_wanted = |chip: &str| {
            wanted.is_none() || [chip, split_cpu(chip).0].into_iter().any(|chip| Some(name(chip)) == wanted)
        };
        let width = self.0.iter().map(|member| member.chip.len()).fold(8, usize::max).min(NAME_LENGTH);
        let mut rows = String::new();
        for (number, member) in self.numbered() {
            if !is_wanted(&member.chip) {
                continue;
            }
            let kernels = match member.kind {
                Kind::Other(kind) => Err(kind.into()),
                Kind::Object if is_supported(member) => member.kernels().map_err(|error| error.message),
                Kind::Object => Err("this chip is not supported".into()),
            };
            if kernel.is_none_or(|kernel| kernels.iter().flatten().any(|name| name == kernel)) {
                let number = number.map_or("-".into(), |number| number.to_string());
                let contents = kernels.map_or_else(|why| format!("{:>7}  ({why})", "-"), |names| summary(&names));
                _ = writeln!(rows, "{number:>6}  {:width$} {:>9}  {contents}", member.chip, member.size);
            }
        }
        if rows.is_empty() {
            let (cpu, kernel) =
                (cpu.map(|cpu| format!(" for {cpu}")), kernel.map(|name| format!(" with a kernel `{name}`")));
            let message = format!("the file has no member{}{}", cpu.unwrap_or_default(), kernel.unwrap_or_default());
            return Err(Error::new("E1022", message));
        }
        Ok(format!("member  {:width$}     bytes  kernels\n{rows}", "chip"))
    }
}

fn summary(kernels: &[String]) -> String {
    let mut text = format!("{:>7}", kernels.len());
    for name in kernels.iter().take(NAMES_SHOWN) {
        let shown = &name[..name.floor_char_boundary(NAME_LENGTH)];
        _ = write!(text, "  {}{}", shown.escape_debug(), if shown.len() < name.len() { "..." } else { "" });
    }
    text
}
