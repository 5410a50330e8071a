//! The result of assembling, and views of its parts.

use std::fmt;

use gpuas_mc::Assembly;
use gpuas_objfmt::elf::{shf, stb};
use gpuas_objfmt::{Place, SectionId};

use crate::{Diagnostic, Error, Format, Target};

/// Assembled code and data, with what a loader needs to know about them.
pub struct Object {
    pub(crate) assembly: Assembly,
    pub(crate) format: Format,
    pub(crate) name: String,
    pub(crate) has_base: bool,
    pub(crate) warnings: Vec<Diagnostic>,
    /// The bytes of the file, if the object was opened from one.
    pub(crate) file: Option<Vec<u8>>,
}

impl Object {
    /// The format that [`to_bytes`](Self::to_bytes) returns.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The file that `gpuas` would write, in the assembler's [`Format`]. For an opened object, this is the original
    /// file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.file.clone().map_or_else(|| self.format.write(self), Ok)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_linked(&self) -> bool {
        self.assembly.object.header.kind == gpuas_objfmt::elf::et::DYN
    }

    /// The target, including the parts that came from the source or from defaults.
    pub fn target(&self) -> Target {
        self.assembly.selection.as_ref().map(Target::of).unwrap_or_default()
    }

    /// The warnings, in source order.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// What `.print` directives wrote.
    pub fn printed(&self) -> &str {
        &self.assembly.printed
    }

    /// Every section, without the symbol, string and relocation tables that only the ELF file has.
    pub fn sections(&self) -> impl ExactSizeIterator<Item = Section<'_>> {
        (0..self.assembly.object.sections.len() as u32).map(|index| self.section_at(SectionId(index)))
    }

    /// The first section of this name.
    pub fn section(&self, name: &str) -> Option<Section<'_>> {
        self.sections().find(|section| section.name() == name)
    }

    /// The symbol table.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol<'_>> {
        (0..self.assembly.object.symbols.len() as u32)
            .map(|index| Symbol { object: self, id: gpuas_objfmt::SymbolId(index) })
    }

    /// The first symbol of this name.
    pub fn symbol(&self, name: &str) -> Option<Symbol<'_>> {
        self.symbols().find(|symbol| symbol.name() == name)
    }

    /// The kernels, in source order.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = Kernel<'_>> {
        self.assembly.kernels.iter().map(|kernel| Kernel { object: self, kernel })
    }

    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Option<Kernel<'_>> {
        self.kernels().find(|kernel| kernel.name() == name)
    }

    /// Every label in order of definition, local ones too. Empty unless the format is [`Format::C`] or
    /// [`Format::SECTIONS`].
    pub fn labels(&self) -> impl Iterator<Item = Label<'_>> {
        self.assembly.labels.iter().map(|label| Label { object: self, label })
    }

    /// Every statement after expansion. Empty without [`Assembler::statements`](crate::Assembler::statements).
    pub fn statements(&self) -> impl Iterator<Item = Statement<'_>> {
        self.assembly.listing.iter().map(|row| Statement { object: self, row })
    }

    pub(crate) fn section_at(&self, id: SectionId) -> Section<'_> {
        Section { object: self, id }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object").field("sections", &self.sections().collect::<Vec<_>>()).finish_non_exhaustive()
    }
}

/// A section of an [`Object`].
#[derive(Clone, Copy)]
pub struct Section<'a> {
    object: &'a Object,
    pub(crate) id: SectionId,
}

impl<'a> Section<'a> {
    fn inner(&self) -> &'a gpuas_objfmt::Section {
        self.object.assembly.object.section(self.id)
    }

    /// Its index in [`Object::sections`].
    pub fn index(&self) -> usize {
        self.id.0 as usize
    }

    /// The name.
    pub fn name(&self) -> &'a str {
        &self.inner().name
    }

    /// The contents before relocation. Empty for a section that only reserves memory.
    pub fn bytes(&self) -> &'a [u8] {
        self.inner().bytes()
    }

    /// The size in memory.
    pub fn size(&self) -> u64 {
        self.inner().size()
    }

    /// The alignment in bytes, at least 1.
    pub fn align(&self) -> u64 {
        self.inner().align.max(1)
    }

    /// Whether it holds instructions.
    pub fn is_code(&self) -> bool {
        self.inner().is_code()
    }

    /// Whether it takes up GPU memory, unlike notes for the driver and debugging information.
    pub fn is_loaded(&self) -> bool {
        self.inner().is_loaded() && self.inner().kind != gpuas_objfmt::elf::sht::NOTE
    }

    /// Whether the code may write to it.
    pub fn is_writable(&self) -> bool {
        self.inner().flags & shf::WRITE != 0
    }

    /// The section's relocations.
    pub fn relocations(&self) -> impl ExactSizeIterator<Item = Relocation<'a>> + use<'a> {
        let object = self.object;
        self.inner().relocations.iter().map(move |relocation| Relocation { object, relocation })
    }
}

/// An entry in the symbol table of an [`Object`].
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    object: &'a Object,
    id: gpuas_objfmt::SymbolId,
}

impl<'a> Symbol<'a> {
    fn inner(&self) -> &'a gpuas_objfmt::Symbol {
        self.object.assembly.object.symbol(self.id)
    }

    /// Its index in [`Object::symbols`].
    pub fn index(&self) -> usize {
        self.id.0 as usize
    }

    /// The name. A section symbol has the name of its section.
    pub fn name(&self) -> &'a str {
        self.object.assembly.object.symbol_name(self.id)
    }

    /// The section that it lies in, if any.
    pub fn section(&self) -> Option<Section<'a>> {
        match self.inner().place {
            Place::Section(id) => Some(self.object.section_at(id)),
            _ => None,
        }
    }

    /// The offset in its section (in a linked object, its address), the value of a constant, or the alignment of memory that the loader places.
    pub fn value(&self) -> u64 {
        self.inner().value
    }

    /// The size in bytes, or 0 if none was given.
    pub fn size(&self) -> u64 {
        self.inner().size
    }

    /// Whether other objects can refer to it.
    pub fn is_global(&self) -> bool {
        self.inner().binding != stb::LOCAL
    }

    /// False if the loader must supply its address, as for external, common and LDS symbols.
    pub fn is_defined(&self) -> bool {
        matches!(self.inner().place, Place::Section(_) | Place::Absolute)
    }
}

/// A place in a [`Section`] that needs the address of a symbol.
#[derive(Clone, Copy)]
pub struct Relocation<'a> {
    object: &'a Object,
    relocation: &'a gpuas_objfmt::Relocation,
}

impl<'a> Relocation<'a> {
    /// The offset in the section.
    pub fn offset(&self) -> u64 {
        self.relocation.offset
    }

    /// The ELF relocation type, such as 10 for `R_AMDGPU_REL32_LO`.
    pub fn kind(&self) -> u32 {
        self.relocation.kind
    }

    /// The symbol whose address is needed. With none, the addend is the address.
    pub fn symbol(&self) -> Option<Symbol<'a>> {
        self.relocation.symbol.map(|id| Symbol { object: self.object, id })
    }

    /// `None` if the addend is in the section's bytes.
    pub fn addend(&self) -> Option<i64> {
        self.relocation.addend
    }
}

/// An entry point, with what a driver needs in order to launch it.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    object: &'a Object,
    kernel: &'a gpuas_mc::Kernel,
}

impl<'a> Kernel<'a> {
    /// The name.
    pub fn name(&self) -> &'a str {
        &self.kernel.name
    }

    /// The section that holds its code.
    pub fn section(&self) -> Section<'a> {
        self.object.section_at(self.kernel.section)
    }

    /// Where it starts in its section.
    pub fn offset(&self) -> u64 {
        self.kernel.offset
    }

    /// The size of its code in bytes.
    pub fn size(&self) -> u64 {
        self.kernel.size
    }

    /// Named numbers such as register counts. Each target has its own; more may be added.
    pub fn facts(&self) -> impl Iterator<Item = (&'a str, u64)> + use<'a> {
        let kernel = self.kernel;
        let declared = [("parameter_bytes", kernel.parameter_bytes), ("shared_bytes", kernel.shared_bytes)];
        let size = kernel
            .workgroup_size
            .into_iter()
            .flat_map(|(size, _)| ["workgroup_size_x", "workgroup_size_y", "workgroup_size_z"].into_iter().zip(size));
        let declared = declared.into_iter().chain(size).filter(|(name, _)| kernel.fact(name).is_none());
        kernel.facts.iter().copied().chain(declared.map(|(name, value)| (name, value.into())))
    }

    /// One of the [`facts`](Self::facts).
    pub fn fact(&self, name: &str) -> Option<u64> {
        self.facts().find(|fact| fact.0 == name).map(|fact| fact.1)
    }

    /// The declared parameters, in order.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = Parameter<'a>> + use<'a> {
        self.kernel.parameters.iter().map(Parameter)
    }
}

/// A parameter of a [`Kernel`].
#[derive(Clone, Copy)]
pub struct Parameter<'a>(&'a gpuas_mc::Parameter);

impl<'a> Parameter<'a> {
    /// The name.
    pub fn name(&self) -> &'a str {
        &self.0.name
    }

    /// The distance in bytes from the first parameter.
    pub fn offset(&self) -> u64 {
        self.0.offset.into()
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.0.size.into()
    }
}

/// A label of the source, whether or not the symbol table has it.
#[derive(Clone, Copy)]
pub struct Label<'a> {
    object: &'a Object,
    label: &'a gpuas_mc::Label,
}

impl<'a> Label<'a> {
    /// The name. In envy syntax a local label has its full name, such as `__main_loop`.
    pub fn name(&self) -> &'a str {
        &self.label.name
    }

    /// The section that it lies in.
    pub fn section(&self) -> Section<'a> {
        self.object.section_at(self.label.section)
    }

    /// The offset in its section.
    pub fn offset(&self) -> u64 {
        self.label.offset
    }

    /// The offset plus the section's address, if it has one.
    pub fn address(&self) -> u64 {
        self.label.address
    }
}

/// One label, directive or instruction after expansion, with the bytes that it made.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    object: &'a Object,
    row: &'a gpuas_mc::ListingRow,
}

impl<'a> Statement<'a> {
    /// The text, with macro arguments substituted.
    pub fn text(&self) -> &'a str {
        self.row.added.as_deref().unwrap_or_else(|| self.object.assembly.sources.text(self.row.span))
    }

    /// The file and line of the statement, or of the outermost macro call that led to it.
    pub fn line(&self) -> Option<(&'a str, usize)> {
        let sources = &self.object.assembly.sources;
        let (file, line) = sources.line(&sources.outermost_call(self.row.span)?);
        Some((file, line as usize))
    }

    /// Whether the statement comes from a macro or from the assembler itself, and so differs from the text of its line.
    pub fn is_generated(&self) -> bool {
        let sources = &self.object.assembly.sources;
        self.row.added.is_some() || sources.outermost_call(self.row.span) != sources.place(self.row.span)
    }

    /// The section and the offset in it, if the statement has a position.
    pub fn place(&self) -> Option<(Section<'a>, u64)> {
        Some((self.object.section_at(self.row.section?), self.row.offset))
    }

    /// The bytes that the statement emitted.
    pub fn bytes(&self) -> &'a [u8] {
        let range = self.row.offset as usize..(self.row.offset + self.row.length) as usize;
        self.place().and_then(|(section, _)| section.bytes().get(range)).unwrap_or_default()
    }
}

/// `Debug` prints a view's own values, not the whole object that it borrows.
macro_rules! debug_views {
    ($($view:ident { $($method:ident),* })*) => {$(
        impl fmt::Debug for $view<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($view))$(.field(stringify!($method), &self.$method()))*.finish_non_exhaustive()
            }
        }
    )*};
}

debug_views! {
    Section { name, size }
    Symbol { name, value }
    Relocation { offset, kind, symbol, addend }
    Kernel { name, offset, size }
    Parameter { name, offset, size }
    Label { name, offset }
    Statement { text, bytes }
}
