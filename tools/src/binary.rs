//! Disassembles object files.

use std::ops::Range;

use gpuas_mc::backend::Selection;
use gpuas_mc::object_listing::{self, Options, Part};

use crate::families::LISTERS;
use crate::{Diagnostic, Disassembler, Error, Severity, Target};

/// One difference between a file and its reassembled listing often causes many more, and the first ones show the cause.
const MOST_LOSSES: usize = 10;

/// An object file to disassemble: an AMD object or `.hsaco`, a cubin, or an object of gpuas's.
///
/// ```
/// use gpuas::{Assembler, Binary, Target};
///
/// let file = Assembler::default().assemble("k.s", ".cpu gfx600\nfirst: s_nop 0\nlast: s_endpgm")?.to_bytes()?;
/// let listing = Binary::read(&file, &Target::new())?.symbol("last").into_listing()?;
/// assert!(listing.contains("s_endpgm") && !listing.contains("s_nop"));
/// # Ok::<(), gpuas::Error>(())
/// ```
#[derive(Clone)]
pub struct Binary {
    pub(crate) file: Vec<u8>,
    pub(crate) object: gpuas_objfmt::Object,
    pub(crate) selection: Selection,
    options: Options,
}

pub(crate) fn unreadable(why: String) -> Error {
    Error::new("E1006", why)
}

/// A warning about a binary file. It has no source location.
pub fn warning(code: &'static str, message: String) -> Diagnostic {
    Diagnostic::unplaced(Severity::Warning, code, message)
}

impl Binary {
    /// Reads an object file, which names its own target. `target` may choose the syntax; its other settings must agree
    /// with the file.
    pub fn read(file: &[u8], target: &Target) -> Result<Self, Error> {
        let object = LISTERS.read(file).map_err(unreadable)?;
        let syntax = target.0.syntax.clone();
        let selection = LISTERS.identify(&object, syntax.as_deref()).map_err(unreadable)?;
        Disassembler::of(selection)?;
        let (given, own) = (&target.0, Target::of(&selection).0);
        let mut combined = Target(own.clone());
        for (part, name) in [
            (&mut combined.0.cpu, &given.cpu),
            (&mut combined.0.stage, &given.stage),
            (&mut combined.0.triple, &given.triple),
        ] {
            *part = name.clone().or(part.take());
        }
        let combined = combined.resolve().ok();
        let modes = combined.map(|given| given.settings.modes(given.target)).unwrap_or_default();
        let found = selection.settings.modes(selection.target);
        let selection = selection.with_settings(modes);
        if combined.map(|given| given.with_settings(found)) != Some(selection) {
            let own: Vec<String> = [own.cpu, own.stage, own.triple].into_iter().flatten().collect();
            return Err(unreadable(format!("the file is for {}, which is not the target given", own.join(", "))));
        }
        Ok(Self { file: file.into(), object, selection, options: Options { syntax, modes, ..Options::default() } })
    }

    /// Restricts the output to one symbol. A symbol with no size extends to the next symbol.
    #[must_use]
    pub fn symbol(self, name: &str) -> Self {
        self.part(Part::Symbol(name.into()))
    }

    /// Restricts the output to one section.
    #[must_use]
    pub fn section(self, name: &str) -> Self {
        self.part(Part::Section(name.into()))
    }

    /// Restricts the output to a range of addresses (offsets, in a relocatable object). The range applies to the
    /// [`section`](Self::section) chosen before, or else to the first code section that it overlaps.
    #[must_use]
    pub fn range(self, range: Range<u64>) -> Self {
        let section = if let Part::Section(name) = &self.options.part { Some(name.clone()) } else { None };
        self.part(Part::Range { section, range })
    }

    fn part(mut self, part: Part) -> Self {
        self.options.part = part;
        self
    }

    /// Puts each instruction's offset and bytes in a comment beside it.
    #[must_use]
    pub fn addresses(mut self, addresses: bool) -> Self {
        self.options.addresses = addresses;
        self
    }

    /// Returns the selected part as source. The listing of a whole file can be edited, and assembles to the same object
    /// as far as source can describe it.
    pub fn into_listing(self) -> Result<String, Error> {
        LISTERS.list(self.object, &self.options).map_err(unreadable)
    }

    /// Like [`into_listing`](Self::into_listing), but also reassembles the listing of a whole file, and returns a
    /// warning for each part of the file that is not reproduced.
    pub fn into_checked_listing(self) -> Result<(String, Vec<Diagnostic>), Error> {
        let (text, mut losses) = LISTERS.list_checked(self.object, &self.options, &self.file).map_err(unreadable)?;
        if losses.len() > MOST_LOSSES {
            let more = losses.split_off(MOST_LOSSES - 1).len();
            losses.push(format!("differs from the file in {more} more ways"));
        }
        Ok((text, losses.iter().map(|loss| warning("W1020", format!("the listing {loss}"))).collect()))
    }

    /// Returns a disassembler for this file's [`code`](Self::code).
    pub fn disassembler(&self) -> Disassembler {
        Disassembler(self.selection)
    }

    /// The code sections in the selected part of the file.
    pub fn code(&self) -> Result<Vec<Code<'_>>, Error> {
        let ranges = object_listing::code_ranges(&self.object, &self.options.part).map_err(unreadable)?;
        let describe = |(id, range): (_, Range<u64>)| {
            let section = self.object.section(id);
            Code { name: &section.name, bytes: section.bytes(), range: range.start as usize..range.end as usize }
        };
        Ok(ranges.into_iter().map(describe).collect())
    }
}

impl std::fmt::Debug for Binary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Binary").field("machine", &self.selection.machine).finish_non_exhaustive()
    }
}

/// A section of code in a [`Binary`].
#[derive(Clone, Debug)]
pub struct Code<'a> {
    name: &'a str,
    bytes: &'a [u8],
    range: Range<usize>,
}

impl<'a> Code<'a> {
    /// The section's name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The whole section.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The selected range of the section.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }
}
