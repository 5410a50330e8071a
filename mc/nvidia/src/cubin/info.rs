//! The records of `.nv.info`, which tell the driver about each function, and the directive that writes one.

use gpuas_mc::isa::Machine;
use gpuas_mc::{Arguments, Context, Expr, Finished, SymbolRef, Upcoming, quoted, suggest_among};
use gpuas_objfmt::elf::stb;
use gpuas_objfmt::{Link, Numbering, Object, Place, Section, SectionId, SymbolId};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use rustc_hash::FxHashMap;

use super::elf::{self, Names};
use super::kernel;
use super::usage::Usages;
use crate::Architecture;

/// How a record holds its values.
pub mod format {
    pub const NOTHING: u8 = 1;
    pub const BYTE: u8 = 2;
    pub const HALF: u8 = 3;
    pub const WORDS: u8 = 4;
}

/// Stands for values that are worked out from the code.
pub const AUTO: &str = "auto";
/// Stands for an attribute in a line that defines a symbol among the records.
pub const LABEL: &str = "label";
const MOST_WORDS: usize = u16::MAX as usize / 4;

/// What the values of a record mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Numbers,
    /// A symbol, then numbers.
    OfSymbol,
    Symbols,
    Instructions,
    /// Pairs of an instruction and a number.
    Annotated,
    /// Repeated entries of an instruction and three numbers.
    Detailed,
    /// Pairs of a number and an instruction.
    Tagged,
    /// Entries of an instruction, flags, a count and that many branch targets.
    Branches,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Attribute {
    pub name: &'static str,
    pub number: u8,
    pub format: u8,
    pub shape: Shape,
}

pub type Record = (Attribute, Vec<u32>);

macro_rules! attributes {
    ($($name:ident = $number:literal, $format:ident, $shape:ident;)*) => {
        $(pub const $name: Attribute =
            Attribute { name: stringify!($name), number: $number, format: format::$format, shape: Shape::$shape };)*
        const ATTRIBUTES: &[Attribute] = &[$($name),*];
    };
}

// cuobjdump's names, without `EIATTR_`.
attributes! {
    CTAIDZ_USED = 0x04, NOTHING, Numbers;
    MAX_THREADS = 0x05, WORDS, Numbers;
    PARAM_CBANK = 0x0a, WORDS, OfSymbol;
    EXTERNS = 0x0f, WORDS, Symbols;
    REQNTID = 0x10, WORDS, Numbers;
    FRAME_SIZE = 0x11, WORDS, OfSymbol;
    MIN_STACK_SIZE = 0x12, WORDS, OfSymbol;
    BINDLESS_TEXTURE_BANK = 0x15, BYTE, Numbers;
    BINDLESS_SURFACE_BANK = 0x16, BYTE, Numbers;
    KPARAM_INFO = 0x17, WORDS, Numbers;
    CBANK_PARAM_SIZE = 0x19, HALF, Numbers;
    MAXREG_COUNT = 0x1b, HALF, Numbers;
    EXIT_INSTR_OFFSETS = 0x1c, WORDS, Instructions;
    S2RCTAID_INSTR_OFFSETS = 0x1d, WORDS, Instructions;
    CRS_STACK_SIZE = 0x1e, WORDS, Numbers;
    EXPLICIT_CACHING = 0x21, NOTHING, Numbers;
    MAX_STACK_SIZE = 0x23, WORDS, OfSymbol;
    LD_CACHEMOD_INSTR_OFFSETS = 0x25, WORDS, Instructions;
    LOAD_CACHE_REQUEST = 0x26, WORDS, OfSymbol;
    ATOM_SYS_INSTR_OFFSETS = 0x27, WORDS, Instructions;
    COOP_GROUP_INSTR_OFFSETS = 0x28, WORDS, Instructions;
    COOP_GROUP_MASK_REGIDS = 0x29, WORDS, Numbers;
    SW1850030_WAR = 0x2a, NOTHING, Numbers;
    WMMA_USED = 0x2b, NOTHING, Numbers;
    ATOMF16_EMUL_INSTR_OFFSETS = 0x2d, WORDS, Instructions;
    ATOM16_EMUL_INSTR_REG_MAP = 0x2e, WORDS, Annotated;
    REGCOUNT = 0x2f, WORDS, OfSymbol;
    SW2393858_WAR = 0x30, NOTHING, Numbers;
    INT_WARP_WIDE_INSTR_OFFSETS = 0x31, WORDS, Instructions;
    INDIRECT_BRANCH_TARGETS = 0x34, WORDS, Branches;
    SW2861232_WAR = 0x35, NOTHING, Numbers;
    SW_WAR = 0x36, WORDS, Numbers;
    CUDA_API_VERSION = 0x37, WORDS, Numbers;
    NUM_MBARRIERS = 0x38, HALF, Numbers;
    MBARRIER_INSTR_OFFSETS = 0x39, WORDS, Detailed;
    CTA_PER_CLUSTER = 0x3d, WORDS, Numbers;
    EXPLICIT_CLUSTER = 0x3e, NOTHING, Numbers;
    MAX_CLUSTER_RANK = 0x3f, WORDS, Numbers;
    UNUSED_LOAD_BYTE_OFFSET = 0x44, WORDS, Annotated;
    SYSCALL_OFFSETS = 0x46, WORDS, Instructions;
    SW_WAR_MEMBAR_SYS_INSTR_OFFSETS = 0x47, WORDS, Instructions;
    SPARSE_MMA_MASK = 0x50, HALF, Numbers;
    REG_RECONFIG = 0x54, NOTHING, Numbers;
    ANNOTATIONS = 0x55, WORDS, Tagged;
    STACK_CANARY_TRAP_OFFSETS = 0x57, WORDS, Instructions;
}

impl Attribute {
    /// An attribute that the table lacks has an empty name.
    fn numbered(number: u8, format: u8) -> Self {
        let known = ATTRIBUTES.iter().find(|known| (known.number, known.format) == (number, format));
        known.copied().unwrap_or(Attribute { name: "", number, format, shape: Shape::Numbers })
    }

    pub fn put(self, bytes: &mut Vec<u8>, values: &[u32]) {
        let is_long = self.format == format::WORDS;
        let half = if is_long { 4 * values.len() as u32 } else { values.first().copied().unwrap_or(0) };
        elf::append_words(bytes, [u32::from(self.format) | u32::from(self.number) << 8 | half << 16]);
        elf::append_words(bytes, values.iter().copied().filter(|_| is_long));
    }

    /// Refuses a list that is too long for a record.
    pub fn check_length(self, values: &[u32], span: Span) -> Result<()> {
        if values.len() > MOST_WORDS {
            let message = format!("`{}` would have {} values", self.name, values.len());
            return Err(Diagnostic::error("E0624", span, message).label(format!("a record holds at most {MOST_WORDS}")));
        }
        Ok(())
    }
}

/// `None` unless the bytes are records that [`Attribute::put`] reproduces.
pub fn parse(bytes: &[u8]) -> Option<Vec<Record>> {
    let (mut records, mut words) = (Vec::new(), elf::words(bytes));
    while let Some(head) = words.next() {
        let (attribute, half) = (Attribute::numbered((head >> 8) as u8, head as u8), head >> 16);
        let values: Vec<u32> = match attribute.format {
            format::NOTHING if half == 0 => Vec::new(),
            format::BYTE if half <= 0xff => vec![half],
            format::HALF => vec![half],
            format::WORDS => words.by_ref().take(half as usize / 4).collect(),
            _ => return None,
        };
        if attribute.format == format::WORDS && values.len() * 4 != half as usize {
            return None;
        }
        records.push((attribute, values));
    }
    bytes.len().is_multiple_of(4).then_some(records)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Number,
    Symbol,
    /// The offset of an instruction, which is never that of a control word.
    Instruction,
    Target,
}

/// Steps through the values of a record.
pub struct Roles {
    shape: Shape,
    /// Within the entry.
    index: u64,
    count: u64,
}

impl Roles {
    pub fn new(shape: Shape) -> Self {
        Roles { shape, index: 0, count: 0 }
    }

    pub fn role(&self) -> Role {
        match (self.shape, self.index) {
            (Shape::OfSymbol, 0) | (Shape::Symbols, _) => Role::Symbol,
            (Shape::Instructions, _)
            | (Shape::Branches | Shape::Annotated | Shape::Detailed, 0)
            | (Shape::Tagged, 1) => Role::Instruction,
            (Shape::Branches, 3..) => Role::Target,
            _ => Role::Number,
        }
    }

    /// Only a value that is a number matters.
    pub fn pass(&mut self, value: u32) {
        if self.index == 2 {
            self.count = value.into();
        }
        self.index += 1;
        if (self.shape, self.index) == (Shape::Branches, 3 + self.count)
            || matches!((self.shape, self.index), (Shape::Annotated | Shape::Tagged, 2) | (Shape::Detailed, 4))
        {
            (self.index, self.count) = (0, 0);
        }
    }
}

/// The code that a section of records describes.
pub fn code_of(object: &Object, section: SectionId) -> Option<SectionId> {
    match object.section(section).info {
        Link::Section(code) if object.section(code).is_code() => Some(code),
        _ => None,
    }
}

/// The register count of each code section. Hopper's ptxas leaves the count out of the section's header, and has it
/// only in a record.
pub fn register_counts(object: &Object) -> FxHashMap<SectionId, u32> {
    let infos = object.sections.iter().filter(|section| section.name == elf::INFO);
    let records =
        infos.flat_map(|section| parse(section.bytes()).unwrap_or_default()).filter(|record| record.0 == REGCOUNT);
    let recorded: FxHashMap<u32, u32> =
        records.filter_map(|(_, words)| Some((*words.first()?, *words.get(1)?))).collect();
    let numbering = object.numbering();
    let count = |section: &Section| match (elf::registers_of(section)?, section.info) {
        (0, Link::Symbol { symbol, .. }) => Some(recorded.get(&numbering.symbol(symbol)).copied().unwrap_or(0)),
        (count, _) => Some(count),
    };
    object.each_section().filter_map(|(id, section)| Some((id, count(section)?))).collect()
}

/// What `auto` stands for in a record. `function` is the section of the symbol that the record names.
pub fn automatic(
    usages: &Usages,
    object: &Object,
    attribute: Attribute,
    code: Option<SectionId>,
    function: Option<Place>,
) -> Option<Vec<u32>> {
    match (attribute, function) {
        (EXIT_INSTR_OFFSETS, _) => Some(usages.get(code?).exits.clone()),
        (S2RCTAID_INSTR_OFFSETS, _) => Some(usages.get(code?).block_index_reads.clone()),
        (REGCOUNT, Some(Place::Section(home))) => Some(vec![elf::registers_of(object.section(home))?]),
        _ => None,
    }
}

/// What the values of records are looked up in.
#[derive(Clone, Copy)]
pub struct Lookups<'a> {
    pub names: &'a Names,
    pub numbering: &'a Numbering,
    pub usages: &'a Usages,
}

enum Value {
    Number(u32),
    Symbol(String, Span),
    Label(Role, SymbolRef, Expr),
    Auto(Span),
}

/// An `.nvinfo` line.
pub struct Written {
    /// Inside a kernel, this is the code section.
    pub section: SectionId,
    content: Content,
    span: Span,
}

enum Content {
    Record(Attribute, Vec<Value>),
    /// A symbol's name, and how far it lies past the records so far.
    Label(String, u32),
}

fn is_name(arguments: &Arguments) -> bool {
    matches!(arguments.upcoming(), Upcoming::Word(_) | Upcoming::Name | Upcoming::String)
}

fn read_attribute(cx: &mut Context, arguments: &mut Arguments) -> Result<Attribute> {
    if !is_name(arguments) && !arguments.is_empty() {
        let number = arguments.bounded(cx, 0..=0xff)? as u8;
        let format = arguments.bounded(cx, format::NOTHING.into()..=format::WORDS.into())? as u8;
        return Ok(Attribute::numbered(number, format));
    }
    let (word, span) = arguments.word()?;
    let name = word.strip_prefix("EIATTR_").unwrap_or(word);
    ATTRIBUTES.iter().find(|known| known.name == name).copied().ok_or_else(|| {
        Diagnostic::error("E0624", span, format!("unknown attribute {}", quoted(word)))
            .did_you_mean(suggest_among(name, ATTRIBUTES.iter().map(|known| known.name)))
            .note("an attribute with no name is written as its number and its format")
    })
}

fn read_record(cx: &mut Context, arguments: &mut Arguments) -> Result<Content> {
    let attribute = read_attribute(cx, arguments)?;
    let (mut values, mut roles) = (Vec::new(), Roles::new(attribute.shape));
    match attribute.format {
        format::BYTE => values.push(Value::Number(arguments.bounded(cx, 0..=0xff)? as u32)),
        format::HALF => values.push(Value::Number(arguments.bounded(cx, 0..=0xffff)? as u32)),
        _ => {}
    }
    while attribute.format == format::WORDS && !arguments.is_empty() {
        let value = match roles.role() {
            Role::Symbol if is_name(arguments) => arguments.name().map(|(name, span)| Value::Symbol(name, span))?,
            _ if arguments.upcoming() == Upcoming::Word(AUTO) => Value::Auto(arguments.word()?.1),
            role @ (Role::Instruction | Role::Target) if is_name(arguments) => {
                let (name, span) = arguments.word()?;
                let symbol = cx.symbols.mention(name, span);
                Value::Label(role, symbol, cx.symbols.symbol_expr(symbol, span))
            }
            _ => Value::Number(arguments.bounded(cx, i32::MIN.into()..=u32::MAX.into())? as u32),
        };
        roles.pass(if let Value::Number(number) = value { number } else { 0 });
        values.push(value);
    }
    Ok(Content::Record(attribute, values))
}

/// The records are written last, so the symbol has no value that an expression could use.
fn read_label(cx: &mut Context, arguments: &mut Arguments, section: SectionId) -> Result<Content> {
    arguments.word()?;
    let (name, span) = arguments.word()?;
    let distance = if arguments.is_given() { arguments.bounded(cx, 0..=u32::MAX.into())? as u32 } else { 0 };
    let symbol = cx.symbols.mention(name, span);
    cx.symbols.define_special(symbol, Place::Section(section), 0, span)?;
    cx.symbols.attributes_mut(symbol).binding.get_or_insert(stb::LOCAL);
    Ok(Content::Label(cx.symbols.name(symbol).into(), distance))
}

impl Written {
    pub fn read(cx: &mut Context, arguments: &mut Arguments) -> Result<Self> {
        let section = cx.kernel.as_ref().map(|kernel| kernel.section).unwrap_or_else(|| cx.sections.current_section());
        let content = if arguments.upcoming() == Upcoming::Word(LABEL) {
            read_label(cx, arguments, section)?
        } else {
            read_record(cx, arguments)?
        };
        Ok(Written { section, content, span: arguments.whole() })
    }

    /// Appends the record to `section`, or places the symbol in it.
    pub fn write(&self, cx: &mut Finished, object: &mut Object, section: SectionId, lookups: Lookups) -> Result<()> {
        let Lookups { names, usages, .. } = lookups;
        if object.section(section).kind != elf::kind::INFO {
            return Err(Diagnostic::error("E0624", self.span, "this record is in the wrong section")
                .label(format!("expected a section of type {:#x}, such as `.nv.info`", elf::kind::INFO)));
        }
        match &self.content {
            Content::Record(attribute, values) => {
                let mut words = words_of(cx, object, code_of(object, section), (*attribute, values), lookups)?;
                if let (REGCOUNT, [Value::Symbol(name, span), Value::Number(_)]) = (*attribute, &values[..])
                    && let Some(used) =
                        registers_left_to_record(cx.selection.machine, object, usages, names.symbol(name))
                {
                    words[1] = if cx.raises_counts { words[1].max(used) } else { words[1] };
                    kernel::check_count(cx, kernel::REGISTERS, words[1], used, *span);
                }
                attribute.check_length(&words, self.span)?;
                object.section_mut(section).bytes_mut().into_iter().for_each(|bytes| attribute.put(bytes, &words));
            }
            // Like any label, it has been dropped if nothing refers to it.
            Content::Label(name, distance) => {
                let value = object.section(section).size() + u64::from(*distance);
                if let Some(symbol) = names.symbol(name).map(|id| object.symbol_mut(id)) {
                    (symbol.place, symbol.value) = (Place::Section(section), value);
                }
            }
        }
        Ok(())
    }
}

/// What a function needs, if the header of its section has no count.
fn registers_left_to_record(
    machine: Machine,
    object: &Object,
    usages: &Usages,
    function: Option<SymbolId>,
) -> Option<u32> {
    let Place::Section(home) = object.symbol(function?).place else { return None };
    let section = object.section(home);
    let is_left = matches!(section.info, Link::Symbol { symbol, high: 0 } if Some(symbol) == function);
    (is_left && Architecture::of(&machine).may_omit_register_count).then(|| usages.get(home).at_launch())
}

fn words_of(
    cx: &Finished,
    object: &Object,
    code: Option<SectionId>,
    (attribute, values): (Attribute, &[Value]),
    Lookups { names, numbering, usages }: Lookups,
) -> Result<Vec<u32>> {
    let (mut words, mut function) = (Vec::new(), None);
    for value in values {
        match value {
            Value::Number(number) => words.push(*number),
            Value::Symbol(name, span) => {
                let symbol = names.symbol(name).ok_or_else(|| no_symbol(name, *span))?;
                function = Some(object.symbol(symbol).place);
                words.push(numbering.symbol(symbol));
            }
            Value::Label(role, symbol, expr) => words.push(offset_of(cx, *role, *symbol, *expr, code)?),
            Value::Auto(span) => {
                let found = automatic(usages, object, attribute, code, function);
                words.extend(found.ok_or_else(|| {
                    Diagnostic::error("E0624", *span, "there is nothing for `auto` to stand for here")
                        .label("it gives a function's `REGCOUNT`, `EXIT_INSTR_OFFSETS` or `S2RCTAID_INSTR_OFFSETS`")
                })?);
            }
        }
    }
    Ok(words)
}

fn offset_of(cx: &Finished, role: Role, symbol: SymbolRef, expr: Expr, code: Option<SectionId>) -> Result<u32> {
    let refuse = |message: &str, label| Err(Diagnostic::error("E0624", cx.symbols.span_of(expr), message).label(label));
    match cx.symbols.position_of(symbol).map(|position| cx.sections.locate(position)) {
        Some((home, _)) if Some(home) != code => {
            refuse("this label is outside the function that the record describes", "expected a label in its code")
        }
        Some((_, offset)) if role == Role::Instruction => {
            Ok(Architecture::of(&cx.selection.machine).instruction_from(offset) as u32)
        }
        Some((_, offset)) => Ok(offset as u32),
        None => {
            u32::try_from(cx.values().value(expr)?).or_else(|_| refuse("this is no offset", "expected 0 to 4294967295"))
        }
    }
}

pub fn no_symbol(name: &str, span: Span) -> Diagnostic {
    Diagnostic::error("E0624", span, format!("the file has no symbol {}", quoted(name))).label("named here")
}
