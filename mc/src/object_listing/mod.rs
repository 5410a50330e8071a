//! A whole object file as source that assembles back to it and can be edited: addresses are labels, and relocations
//! are operands. What is particular to a target comes from its [`Lister`].

mod check;
mod code;
mod data;
mod division;
mod lines;
mod listing;
mod names;
mod order;
mod part;
mod sections;
mod stretch;
mod symbols;

use std::collections::BTreeMap;
use std::ops::Range;

pub use check::{compare_bytes, compare_meanings, compare_objects};
use gpuas_objfmt::{Object, Relocation, Section, SectionId, SymbolId, elf};
pub use lines::LineProgram;
pub use listing::Listing;
pub use names::quote;
pub use part::{Part, code_ranges};
use rustc_hash::FxHashMap;

use crate::backend::{Flags, Selection, Settings, Targets};
use crate::isa::Word;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub part: Part,
    /// Takes the place of the syntax that the target would choose.
    pub syntax: Option<String>,
    /// The modes of the chip, where the object does not tell them.
    pub modes: Settings,
    /// Puts each instruction's offset and bytes in a comment beside it.
    pub addresses: bool,
    /// Leaves out what only serves an edit.
    pub is_final: bool,
    /// By the name of a section and the offset of an instruction in it.
    pub remarks: FxHashMap<String, BTreeMap<u64, Remarks>>,
}

/// The comments of an instruction, without their marks.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    pub above: Vec<String>,
    pub beside: Vec<String>,
}

/// A target's share of listing its objects. Errors are sentences for the user.
#[allow(unused_variables)]
pub trait Lister: Sync {
    fn profiles(&self) -> &'static [elf::Profile] {
        &[]
    }

    /// Reads a file that is not ELF. `None` if it is not this target's either.
    fn read(&self, bytes: &[u8]) -> Option<Result<Object, String>> {
        None
    }

    /// `None` if the object is another target's.
    fn identify(&self, object: &Object) -> Option<Result<Flags, String>>;

    /// Changes the object into the one that is listed.
    fn prepare(&self, object: Object) -> Result<Object, String> {
        Ok(object)
    }

    /// Lists a whole object. It runs twice, and the first run only collects labels; so a label can be asked for after
    /// its place has been written.
    fn write(&self, listing: &mut Listing) -> Result<(), String> {
        listing.target();
        listing.declarations()?;
        listing.object.each_section().try_for_each(|(id, _)| listing.section(id))
    }

    /// The parts of a section that directives of the target's own stand for.
    fn pieces(&self, listing: &mut Listing, section: SectionId) -> Vec<Piece> {
        Vec::new()
    }

    /// The expression that gives this relocation, in an instruction or else in a data directive.
    fn operand(
        &self,
        listing: &mut Listing,
        section: SectionId,
        relocation: &Relocation,
        in_code: bool,
    ) -> Option<Relocated> {
        None
    }

    /// Whether the listing's labels stand for offsets in their sections, which need no relocation.
    fn fixes_addresses(&self, object: &Object) -> bool {
        false
    }

    /// Whether a section's address is written with `.base`, which makes plain numbers of its labels.
    fn writes_bases(&self) -> bool {
        false
    }

    /// How `copy`, which the listing of `file` gave, differs from it. Each finding completes "the listing ...".
    fn losses(&self, file: &[u8], copy: &[u8]) -> Vec<String> {
        compare_bytes(self.profiles(), file, copy)
    }

    /// The line that sets a type of the target's own on a symbol.
    fn symbol_type(&self, listing: &Listing, symbol: SymbolId) -> Option<String> {
        None
    }
}

/// Lines that stand for some bytes of a section and the relocations in them.
pub struct Piece {
    /// The text comes after the labels at its start, unless it is empty: alignment then comes before them.
    pub range: Range<u64>,
    pub text: String,
}

pub struct Relocated {
    pub text: String,
    /// The bits that the relocation fills, counted from its offset.
    pub bits: Word,
}

impl Relocated {
    /// One that fills whole bytes.
    pub fn of_size(text: String, bytes: usize) -> Self {
        Relocated { text, bits: Word::mask_of_bytes(bytes as u8) }
    }

    fn size(&self) -> u8 {
        self.bits.count_ones().div_ceil(8) as u8
    }
}

fn read_elf(bytes: &[u8], profiles: &[elf::Profile]) -> Result<Object, String> {
    elf::read(bytes, profiles).and_then(elf::decompress_sections).map_err(|error| error.message)
}

/// The listers that a program is built with.
pub struct Listers {
    pub targets: Targets,
    /// The first that knows a file lists it.
    pub families: &'static [&'static [&'static dyn Lister]],
}

impl Listers {
    fn iter(&self) -> impl Iterator<Item = &'static dyn Lister> {
        self.families.iter().copied().flatten().copied()
    }

    /// Whether the file is of a kind that [`Self::read`] knows, even if it is damaged.
    pub fn is_object(&self, bytes: &[u8]) -> bool {
        elf::is_elf(bytes) || self.iter().any(|lister| lister.read(bytes).is_some())
    }

    /// Reads an ELF file, or any other kind that a target knows.
    pub fn read(&self, bytes: &[u8]) -> Result<Object, String> {
        let other = if elf::is_elf(bytes) { None } else { self.iter().find_map(|lister| lister.read(bytes)) };
        other.unwrap_or_else(|| read_elf(bytes, &self.iter().flat_map(Lister::profiles).copied().collect::<Vec<_>>()))
    }

    fn claim(&self, object: &Object, syntax: Option<&str>) -> Result<(&'static dyn Lister, Selection), String> {
        let Some((lister, flags)) = self.iter().find_map(|lister| Some((lister, lister.identify(object)?))) else {
            let gpuas_objfmt::Header { machine, flags, .. } = object.header;
            return Err(format!(
                "the file is for no supported GPU: its machine is {machine} and its flags are {flags:#x}"
            ));
        };
        let flags = flags?;
        Ok((lister, Flags { syntax: syntax.map(str::to_owned).or(flags.syntax), ..flags }.resolve(self.targets)?))
    }

    /// The target that an object names.
    pub fn identify(&self, object: &Object, syntax: Option<&str>) -> Result<Selection, String> {
        self.claim(object, syntax).map(|(_, selection)| selection)
    }

    pub fn list(&self, object: Object, options: &Options) -> Result<String, String> {
        self.list_for(object, options, None).map(|(text, _)| text)
    }

    /// Also says what the listing loses of `file`, from which the object was read. A listing of a part is not checked.
    pub fn list_checked(
        &self,
        object: Object,
        options: &Options,
        file: &[u8],
    ) -> Result<(String, Vec<String>), String> {
        self.list_for(object, options, Some(file).filter(|_| options.part == Part::Whole))
    }

    fn list_for(
        &self,
        object: Object,
        options: &Options,
        file: Option<&[u8]>,
    ) -> Result<(String, Vec<String>), String> {
        let (lister, selection) = self.claim(&object, options.syntax.as_deref())?;
        let selection = selection.with_settings(options.modes);
        // Preparing a linked file takes its addresses away.
        let placed = object.sections.iter().filter(|_| object.header.kind == elf::et::DYN);
        let linked: FxHashMap<_, _> = placed.map(|section| (section.name.clone(), section.address)).collect();
        let object = lister.prepare(object)?;
        let address = |section: &Section| linked.get(&section.name).copied().unwrap_or(section.address);
        names::check_names(&object)?;
        let windows = options.part.windows(&object, &address)?;
        let mut listing = Listing::new(&object, selection, lister, options, windows.clone());
        for (index, section) in listing.indexes.iter_mut().zip(&object.sections) {
            index.address = address(section);
        }
        if windows.is_none() {
            listing.print_ahead();
        }
        let write = |listing: &mut Listing| match &windows {
            None => lister.write(listing),
            Some(windows) => {
                listing.target();
                windows.iter().try_for_each(|(id, range)| {
                    listing.section_directive(*id);
                    listing.contents(*id, range.clone())
                })
            }
        };
        write(&mut listing)?;
        listing.finish_planning();
        listing.keeps_runs = file.is_some();
        write(&mut listing)?;
        let runs = std::mem::take(&mut listing.runs);
        let text = listing.into_text()?;
        let Some(file) = file else { return Ok((text, Vec::new())) };
        let abridged = check::Abridged::new(&text, &runs, &object);
        drop((runs, object));
        let losses = check::losses(self.targets, lister, file, &text, abridged);
        Ok((text, losses))
    }
}
