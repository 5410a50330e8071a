//! The directives with which a source spells out a whole cubin, so that a listing reproduces its file byte for byte.

pub mod placement;

use gpuas_mc::{Arguments, Context, Finished, Position, Upcoming, list_of, quoted};
use gpuas_objfmt::elf::{et, stb, stt};
use gpuas_objfmt::{
    Class, Contents, Header, Link, Object, Place, Relocation, SectionId, Slot, Symbol, SymbolId, TableHeader,
};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use placement::Placement;
use rustc_hash::FxHashSet;

use super::elf::{self, Names};
use super::usage::{MOST_BARRIERS, Usages};
use super::{RESOURCES, info, kernel, relocation};
use crate::Architecture;

pub const DIRECTIVES: &[&str] = &[
    ".control_word",
    ".cubin",
    ".cubin_filler",
    ".cubin_first_global",
    ".cubin_function",
    ".cubin_index",
    ".cubin_link",
    ".cubin_name_offset",
    ".cubin_offset",
    ".cubin_section",
    ".cubin_section_names",
    ".cubin_segment",
    ".cubin_segments",
    ".cubin_strings",
    ".cubin_symbol",
    ".cubin_table",
    ".cubin_type",
    ".cubin_unaligned",
    ".cubin_value",
];

pub const KINDS: [(&str, u16); 3] = [("loadable", et::EXEC), ("relocatable", et::REL), ("extensible", elf::EXTENSIBLE)];
pub const TABLES: [(&str, Slot); 4] = [
    (".shstrtab", Slot::SectionNames),
    (".strtab", Slot::Strings),
    (".symtab", Slot::Symbols),
    (".symtab_shndx", Slot::ExtendedIndexes),
];
pub const DESCENDING: &str = "descending";

type Name = (String, Span);

enum Linked {
    Number(u32),
    Section(Name),
}

struct Function {
    section: SectionId,
    name: Name,
    registers: (u32, Span),
    barriers: u32,
}

/// The order of a table of relocations, which is otherwise that of their offsets.
enum Order {
    Descending,
    /// For each entry, how many have lower offsets.
    Ranks(Vec<usize>),
}

struct Entry {
    name: Name,
    other: Option<u8>,
    /// The name in the file, where several symbols can share one name.
    real_name: Option<String>,
    /// The offset in the string table, if it is not that of the first copy of the name.
    name_offset: Option<u32>,
}

pub struct Description {
    pub span: Span,
    header: Header,
    functions: Vec<Function>,
    links: Vec<(SectionId, [Linked; 2])>,
    kinds: Vec<(SectionId, u32)>,
    indexes: Vec<(Position, Name)>,
    sections: Vec<(Name, Order)>,
    tables: Vec<(Name, TableHeader)>,
    symbols: Vec<Entry>,
    /// The values of undefined symbols.
    values: Vec<(Name, u64)>,
    strings: Vec<u8>,
    section_names: Vec<u8>,
    unaligned: Vec<SectionId>,
    placement: Placement,
}

fn number(cx: &mut Context, arguments: &mut Arguments, most: u32) -> Result<u32> {
    arguments.bounded(cx, 0..=most.into()).map(|value| value as u32)
}

fn optional(cx: &mut Context, arguments: &mut Arguments, most: u32) -> Result<Option<u32>> {
    arguments.is_given().then(|| number(cx, arguments, most)).transpose()
}

/// What the next word stands for.
fn keyword<T: Copy>(arguments: &mut Arguments, choices: &[(&str, T)]) -> Result<T> {
    let (word, span) = arguments.word()?;
    let found = choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1);
    found.ok_or_else(|| arguments.expected(&list_of(choices.iter().map(|choice| choice.0), "or"), span))
}

fn real_name(arguments: &mut Arguments) -> Result<Option<String>> {
    arguments.is_given().then(|| arguments.text_string().map(|name| name.0)).transpose()
}

fn linked(cx: &mut Context, arguments: &mut Arguments) -> Result<Linked> {
    match arguments.upcoming() {
        Upcoming::String => arguments.text_string().map(Linked::Section),
        _ => number(cx, arguments, u32::MAX).map(Linked::Number),
    }
}

fn order(cx: &mut Context, arguments: &mut Arguments) -> Result<Order> {
    if let Upcoming::Word(_) = arguments.upcoming() {
        return keyword(arguments, &[(DESCENDING, ())]).map(|()| Order::Descending);
    }
    let mut ranks = Vec::new();
    while !arguments.is_empty() {
        ranks.push(number(cx, arguments, u32::MAX)? as usize);
    }
    Ok(Order::Ranks(ranks))
}

fn strings(table: &mut Vec<u8>, arguments: &mut Arguments) -> Result<()> {
    while !arguments.is_empty() {
        table.extend(arguments.string()?.0);
        table.push(0);
    }
    Ok(())
}

fn slot_named(names: &Names, (name, span): &Name) -> Result<Slot> {
    let table = || TABLES.iter().find(|table| table.0 == name).map(|table| table.1);
    let relocations = |prefix: &str| names.section(name.strip_prefix(prefix)?);
    let slot = names.section(name).map(Slot::Section).or_else(table);
    slot.or_else(|| relocations(".rela").map(Slot::Rela)).or_else(|| relocations(".rel").map(Slot::Rel)).ok_or_else(
        || Diagnostic::error("E0624", *span, format!("the file has no section {}", quoted(name))).label("named here"),
    )
}

impl Description {
    pub fn new(cx: &Context, span: Span) -> Self {
        Description {
            span,
            header: elf::header(cx.selection.machine.chip, et::REL),
            functions: Vec::new(),
            links: Vec::new(),
            kinds: Vec::new(),
            indexes: Vec::new(),
            sections: Vec::new(),
            tables: Vec::new(),
            symbols: Vec::new(),
            values: Vec::new(),
            strings: vec![0],
            section_names: vec![0],
            unaligned: Vec::new(),
            placement: Placement::default(),
        }
    }

    /// `.cubin KIND[, VERSION[, FLAGS[, OS_ABI[, ABI_VERSION[, BITS]]]]]`
    pub fn begin(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        let header = &mut self.header;
        header.kind = keyword(arguments, &KINDS)?;
        if header.kind != et::REL && cx.options.relocatable {
            return Err(Diagnostic::error("E0623", arguments.whole(), "`-c` cannot make a loadable cubin relocatable")
                .label("this file has been linked already"));
        }
        header.version = optional(cx, arguments, u32::MAX)?.unwrap_or(header.version);
        let flags = optional(cx, arguments, u32::MAX)?.unwrap_or(header.flags);
        header.flags = flags & !elf::CHIP | header.flags & elf::CHIP;
        header.os_abi = optional(cx, arguments, 0xff)?.map_or(header.os_abi, |value| value as u8);
        header.abi_version = optional(cx, arguments, 0xff)?.map_or(header.abi_version, |value| value as u8);
        if arguments.is_given() {
            header.class = match arguments.constant(cx)? {
                (32, _) => Class::Elf32,
                (64, _) => Class::Elf64,
                (_, span) => return Err(arguments.expected("32 or 64", span)),
            };
        }
        Ok(())
    }

    pub fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Result<()> {
        match name {
            ".cubin_function" => {
                let (name, (registers, span)) = (arguments.name()?, arguments.constant(cx)?);
                let registers = (arguments.within(registers, span, 0..=0xff)? as u32, span);
                let barriers = optional(cx, arguments, (elf::BARRIERS >> elf::BARRIERS_SHIFT) as u32)?.unwrap_or(0);
                self.functions.push(Function { section: cx.sections.current_section(), name, registers, barriers });
            }
            ".cubin_link" => {
                let (section, links) =
                    (cx.sections.current_section(), [linked(cx, arguments)?, linked(cx, arguments)?]);
                self.links.push((section, links));
                if arguments.is_given() {
                    cx.sections.header_mut(section).address = arguments.constant(cx)?.0 as u64;
                }
            }
            ".cubin_type" => {
                let (kind, span) = arguments.constant(cx)?;
                let kind = u32::try_from(kind).ok().filter(|&kind| elf::is_reserved(kind));
                let kind =
                    kind.ok_or_else(|| arguments.expected("the type of global, local or shared memory", span))?;
                self.kinds.push((cx.sections.current_section(), kind));
            }
            ".cubin_index" => {
                self.indexes.push((cx.sections.here(), arguments.name()?));
                cx.emit_bytes(&[0xff; 4], arguments.span)?;
            }
            ".cubin_section" => self.sections.push((arguments.text_string()?, order(cx, arguments)?)),
            ".cubin_table" => {
                let name = arguments.text_string()?;
                let mut field = || number(cx, arguments, u32::MAX).map(u64::from);
                let (flags, align, entry_size) = (field()?, field()?, field()?);
                let header =
                    TableHeader { name: real_name(arguments)?.unwrap_or(name.0.clone()), flags, align, entry_size };
                self.tables.push((name, header));
            }
            ".cubin_symbol" => {
                let (name, other) = (arguments.name()?, optional(cx, arguments, 0xff)?.map(|other| other as u8));
                let (real_name, name_offset) = (real_name(arguments)?, optional(cx, arguments, u32::MAX)?);
                self.symbols.push(Entry { name, other, real_name, name_offset });
            }
            ".cubin_value" => self.values.push((arguments.name()?, arguments.constant(cx)?.0 as u64)),
            ".cubin_strings" => strings(&mut self.strings, arguments)?,
            ".cubin_section_names" => strings(&mut self.section_names, arguments)?,
            ".cubin_unaligned" => self.unaligned.push(cx.sections.current_section()),
            _ => self.placement.directive(cx, name, arguments)?,
        }
        Ok(())
    }

    pub fn finish(&self, cx: &mut Finished, object: &mut Object, records: &[info::Written]) -> Result<()> {
        object.header = self.header;
        let listed: FxHashSet<&str> = self.symbols.iter().map(|entry| &*entry.name.0).collect();
        elf::drop_labels(object, |symbol| listed.contains(&*symbol.name));
        let mut names = Names::of(object);
        let of_tables = self.order_symbols(object, &mut names)?;
        for ((name, span), value) in &self.values {
            let undefined =
                names.symbol(name).filter(|&id| object.symbol(id).place == Place::Undefined).ok_or_else(|| {
                    Diagnostic::error("E0624", *span, format!("the file has no undefined symbol {}", quoted(name)))
                        .label("named here")
                })?;
            object.symbol_mut(undefined).value = *value;
        }
        let usages = Usages::of(cx.selection.machine, object);
        self.describe_sections(cx, object, &names, &usages)?;
        relocation::settle(&cx.selection.machine, object);
        self.order_sections(object, &names)?;
        (object.layout.strings, object.layout.section_names) = (self.strings.clone(), self.section_names.clone());
        elf::arrange(object);

        let numbering = object.numbering();
        self.placement.apply(object, &names, numbering.first_global)?;
        for (id, table) in of_tables {
            object.symbol_mut(id).place = Place::Special(numbering.slot(table) as u16);
        }
        for (position, (name, span)) in &self.indexes {
            let index = numbering.symbol(names.symbol(name).ok_or_else(|| info::no_symbol(name, *span))?);
            let (section, offset) = cx.sections.locate(*position);
            let site = object.section_mut(section).bytes_mut().and_then(|bytes| bytes.get_mut(offset as usize..));
            site.into_iter().flatten().zip(index.to_le_bytes()).for_each(|(byte, value)| *byte = value);
        }
        for record in records {
            let written = record.write(
                cx,
                object,
                record.section,
                info::Lookups { names: &names, numbering: &numbering, usages: &usages },
            );
            cx.messages.attempt(written);
        }
        Ok(())
    }

    /// Returns the section symbols of tables, whose indexes are not known yet.
    fn order_symbols(&self, object: &mut Object, names: &mut Names) -> Result<Vec<(SymbolId, Slot)>> {
        let (mut order, mut of_tables) = (Vec::new(), Vec::new());
        for Entry { name: named @ (name, span), other, real_name, name_offset } in &self.symbols {
            let symbol = names.symbol(name);
            let id = match (slot_named(names, named), symbol) {
                (_, Some(id)) if object.symbol(id).name == *name => id,
                (Ok(Slot::Section(section)), _) => names.section_symbol(object, section),
                (_, Some(id)) => id,
                (Ok(table), None) => {
                    let id = object.add_symbol(Symbol { kind: stt::SECTION, ..Symbol::default() });
                    of_tables.push((id, table));
                    id
                }
                (Err(_), None) => return Err(info::no_symbol(name, *span)),
            };
            object.layout.symbol_name_offsets.extend(name_offset.map(|offset| (id, offset)));
            let symbol = object.symbol_mut(id);
            symbol.other = other.unwrap_or(symbol.other);
            symbol.name = real_name.as_ref().unwrap_or(name).clone();
            order.push(id);
        }
        // A local symbol that an edit adds must not follow the global ones.
        let is_local = |id: &SymbolId| object.symbol(*id).binding == stb::LOCAL;
        let listed: FxHashSet<SymbolId> = order.iter().copied().collect();
        let added = object.each_symbol().map(|(id, _)| id).filter(|id| is_local(id) && !listed.contains(id));
        let end = order.iter().rposition(is_local).map_or(0, |last| last + 1);
        order.splice(end..end, added.collect::<Vec<_>>());
        object.layout.symbols = order;
        Ok(of_tables)
    }

    fn describe_sections(&self, cx: &mut Finished, object: &mut Object, names: &Names, usages: &Usages) -> Result<()> {
        self.kinds.iter().for_each(|&(section, kind)| object.section_mut(section).kind = kind);
        for &section in &self.unaligned {
            let align = &mut object.section_mut(section).align;
            *align = if *align > 1 { *align } else { 0 };
        }
        for (section, links) in &self.links {
            let [link, info] = links.each_ref().map(|linked| match linked {
                Linked::Number(0) => Ok(Link::None),
                Linked::Number(number) => Ok(Link::Number(*number)),
                Linked::Section(name) => match slot_named(names, name)? {
                    Slot::Section(id) => Ok(Link::Section(id)),
                    Slot::Symbols => Ok(Link::SymbolTable),
                    _ => Err(Diagnostic::error("E0624", name.1, "a section cannot link to this table by name")
                        .label("expected its index")),
                },
            });
            let section = object.section_mut(*section);
            (section.link, section.info) = (link?, info?);
        }
        for Function { section, name: (name, span), registers, barriers } in &self.functions {
            let symbol = names.symbol(name).ok_or_else(|| info::no_symbol(name, *span))?;
            let (usage, section) = (usages.get(*section), object.section_mut(*section));
            let (mut registers, mut barriers) = (*registers, *barriers);
            let is_in_record = registers.0 == 0 && Architecture::of(&cx.selection.machine).may_omit_register_count;
            if cx.raises_counts {
                (registers.0, barriers) = usage.raise(registers.0, barriers);
            }
            elf::describe_code(section, symbol, if is_in_record { 0 } else { registers.0 }, barriers);
            if !is_in_record {
                kernel::check_count(cx, kernel::REGISTERS, registers.0, usage.at_launch(), registers.1);
            }
            if usage.barriers < MOST_BARRIERS {
                kernel::check_count(cx, kernel::BARRIERS, barriers, usage.barriers, *span);
            }
            if !section.size().is_multiple_of(Architecture::of(&cx.selection.machine).bundle) {
                let message = format!("the code of `{name}` ends in the middle of a bundle");
                cx.messages.report(
                    Diagnostic::warning("W0625", RESOURCES, *span, message).label("end it with `.pad_code 64`"),
                );
            }
        }
        for (id, section) in
            (0..).map(SectionId).zip(&mut object.sections).filter(|entry| elf::is_reserved(entry.1.kind))
        {
            if section.bytes().iter().any(|&byte| byte != 0) {
                let message = format!("section `{}` can hold only zeros", section.name);
                return Err(Diagnostic::error("E0621", cx.sections.span(id), message)
                    .label("its type has no bytes in the file"));
            }
            section.contents = Contents::Reserved(section.size());
        }
        Ok(())
    }

    fn order_sections(&self, object: &mut Object, names: &Names) -> Result<()> {
        for (name, header) in &self.tables {
            object.layout.tables.insert(slot_named(names, name)?, header.clone());
        }
        for (name, order) in &self.sections {
            let slot = slot_named(names, name)?;
            object.layout.slots.push(slot);
            let (Slot::Rel(id) | Slot::Rela(id)) = slot else { continue };
            let all = &mut object.section_mut(id).relocations;
            let (mut table, rest): (Vec<Relocation>, _) =
                all.iter().partition(|entry| entry.addend.is_some() == (slot == Slot::Rela(id)));
            match order {
                Order::Descending => table.reverse(),
                // The order means nothing, so it is dropped once an edit has changed the count.
                Order::Ranks(ranks) if is_permutation(ranks, table.len()) => {
                    table = ranks.iter().map(|&rank| table[rank]).collect();
                }
                Order::Ranks(_) => {}
            }
            *all = [rest, table].concat();
        }
        Ok(())
    }
}

fn is_permutation(ranks: &[usize], count: usize) -> bool {
    let mut sorted = ranks.to_vec();
    sorted.sort_unstable();
    sorted.into_iter().eq(0..count)
}
