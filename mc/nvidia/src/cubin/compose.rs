//! Wraps kernels, functions and their data in the sections and symbols that ptxas would give them.

mod calls;

use gpuas_mc::isa::Machine;
use gpuas_mc::{Context, Finished, Kernel, Output};
use gpuas_objfmt::elf::{et, shf, sht, stb, stt, stv};
use gpuas_objfmt::{Contents, Link, Numbering, Object, Place, Section, SectionId, Symbol, SymbolId};
use gpuas_syntax::diag::{Diagnostic, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::elf::{self, Names, kind, other};
use super::kernel::{Resources, shared_name};
use super::relocation::Role;
use super::usage::{MOST_REGISTERS, Usage, Usages};
use super::{Cubin, info, relocation};
use crate::Architecture;

const GLOBAL: &str = ".nv.global";
const GLOBAL_INIT: &str = ".nv.global.init";
/// The usual names of sections, and what a cubin calls them.
const RENAMED: [(&str, &str); 3] = [(".data", GLOBAL_INIT), (".bss", GLOBAL), (".rodata", ".nv.constant3")];
const BANK_BYTES: u64 = 1 << 16;
/// The functions that the driver supplies.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];
/// The same in every cubin of ptxas 12.9.
const RELOCATION_ACTIONS: [u32; 4] = [0x73, 0, 0x1100_0000, 0x3605_0025];

/// A kernel or a function.
struct Function<'a> {
    kernel: &'a Kernel,
    is_kernel: bool,
    symbol: SymbolId,
    usage: Usage,
    own: Resources,
    /// The resources including those of its callees, where no linker will add them.
    total: Resources,
    /// The functions whose addresses its code holds.
    callees: Vec<SymbolId>,
    machine: Machine,
}

/// Makes the labels of constants plain offsets in their banks, as no linker will move them.
pub fn place_constants(cx: &mut Context) {
    let owners = std::iter::once(String::new()).chain(cx.kernels.iter().map(|kernel| format!(".{}", kernel.name)));
    let names = owners.flat_map(|owner| (1..elf::BANKS).map(move |bank| format!("{}{bank}{owner}", elf::CONSTANT)));
    let sections: Vec<_> = names.chain([".rodata".into()]).filter_map(|name| cx.sections.named(&name)).collect();
    sections.into_iter().for_each(|id| cx.sections.set_address(id, 0));
}

pub fn compose(cx: &mut Finished, object: &mut Object, kernels: &mut [Kernel], file: &Cubin) -> Result<()> {
    if cx.options.base.is_some() && cx.options.output == Output::Object {
        return Err(Diagnostic::error("E0621", kernels[0].span, "`--base` cannot move the code of a cubin")
            .label("the driver chooses where this goes")
            .note("leave out `--base`, or write bare code with `--format bin`"));
    }
    let data = classify_sections(cx, object, kernels)?;
    describe_variables(object, &data);
    describe_externals(cx, object)?;
    elf::drop_labels(object, |_| false);
    relocation::settle(&cx.selection.machine, object);

    let mut names = Names::of(object);
    let (usages, mut functions) = (Usages::of(cx.selection.machine, object), Vec::new());
    for kernel in &*kernels {
        functions.push(Function::new(
            cx,
            object,
            &names,
            usages.get(kernel.section).clone(),
            kernel,
            !file.is_function(kernel),
        )?);
    }
    if object.header.kind == et::EXEC {
        calls::add_callees(cx.selection.machine, object, &mut functions);
    }
    let totals: Vec<_> = functions.iter().map(|function| function.total).collect();
    let tables = Tables::add(object, &mut names, &functions, &data);
    elf::arrange(object);
    let numbering = object.numbering();
    tables.fill(object, &numbering, &functions)?;
    let infos: FxHashMap<_, _> = functions.iter().map(|function| function.kernel.section).zip(&tables.infos).collect();
    for record in &file.records {
        if let Some(&&(section, _)) = infos.get(&record.section) {
            let written = record.write(
                cx,
                object,
                section,
                info::Lookups { names: &names, numbering: &numbering, usages: &usages },
            );
            cx.messages.attempt(written);
        }
    }
    for (kernel, total) in kernels.iter_mut().zip(totals) {
        kernel.facts.extend(total.facts().chain([("shared_bytes", kernel.shared_bytes.into())]));
    }
    Ok(())
}

/// Gives each section of data its name, type and flags. Returns those sections, each with its space.
fn classify_sections(cx: &Finished, object: &mut Object, kernels: &[Kernel]) -> Result<Vec<(SectionId, u8)>> {
    let code: FxHashMap<&str, &Kernel> = kernels.iter().map(|kernel| (&*kernel.name, kernel)).collect();
    let is_loadable = object.header.kind == et::EXEC;
    let (mut data, mut taken) = (Vec::new(), FxHashSet::default());
    for (id, section) in (0..).map(SectionId).zip(&mut object.sections) {
        let written = section.name.clone();
        let refuse = |label: &str| {
            Diagnostic::error("E0621", cx.sections.span(id), format!("a cubin has no place for section `{written}`"))
                .label(label.to_owned())
        };
        if let Some((_, name)) = RENAMED.iter().find(|names| names.0 == written) {
            section.name = (*name).into();
        }
        if !taken.insert(section.name.clone()) {
            return Err(refuse(&format!("there is already a `{}`", section.name)));
        }
        let function = written.strip_prefix(elf::TEXT).and_then(|name| code.get(name));
        let (usual, own, flags, space) = match (&*section.name, elf::bank_of(&section.name)) {
            _ if function.is_some_and(|function| function.size == section.size()) => continue,
            (GLOBAL_INIT, _) => (sht::PROGBITS, kind::GLOBAL_INIT, shf::WRITE, other::GLOBAL),
            (GLOBAL, _) if section.bytes().iter().any(|&byte| byte != 0) || !section.relocations.is_empty() => {
                return Err(refuse("it can hold only zeros; use `.data`"));
            }
            (GLOBAL, _) => (sht::NOBITS, kind::GLOBAL, shf::WRITE, other::GLOBAL),
            (_, Some((0, _))) => return Err(refuse("bank 0 belongs to the driver and the parameters")),
            (_, Some(_)) if section.size() > BANK_BYTES => return Err(refuse("a bank holds at most 65536 bytes")),
            (_, Some((bank, None))) => (sht::PROGBITS, kind::CONSTANT + bank, 0, other::CONSTANT),
            (_, Some((bank, Some(owner)))) => {
                let owner = code.get(owner).ok_or_else(|| refuse(&format!("there is no kernel `{owner}`")))?;
                section.info = Link::Section(owner.section);
                (sht::PROGBITS, kind::CONSTANT + bank, shf::INFO_LINK, other::CONSTANT)
            }
            (name, _) if name.starts_with(".nv.") => return Err(refuse("gpuas writes such sections by itself")),
            _ if !section.is_loaded() || section.size() == 0 => {
                section.flags &= !(shf::ALLOC | shf::EXECINSTR);
                continue;
            }
            _ if section.is_code() => return Err(refuse("all code must be in a `.kernel` or `.func` block")),
            _ => return Err(refuse("data goes in `.data`, `.bss`, `.rodata` or `.nv.constantN`")),
        };
        section.kind = if is_loadable { usual } else { own };
        (section.flags, section.align) = (shf::ALLOC | flags, section.align.max(4));
        if elf::is_reserved(section.kind) {
            section.contents = Contents::Reserved(section.size());
        }
        data.push((id, space));
    }
    Ok(data)
}

/// Each label in data is a variable, which reaches to the next unless it has a size.
fn describe_variables(object: &mut Object, data: &[(SectionId, u8)]) {
    let spaces: FxHashMap<SectionId, u8> = data.iter().copied().collect();
    let home = |symbol: &Symbol| match symbol.place {
        Place::Section(id) if symbol.kind != stt::SECTION && spaces.contains_key(&id) => Some(id),
        _ => None,
    };
    let mut starts: Vec<_> = object.symbols.iter().filter_map(|symbol| Some((home(symbol)?, symbol.value))).collect();
    starts.sort_unstable();
    for symbol in &mut object.symbols {
        let Some(id) = home(symbol) else { continue };
        let next = starts.get(starts.partition_point(|&start| start <= (id, symbol.value))).filter(|next| next.0 == id);
        if symbol.size == 0 {
            let end = next.map_or(object.sections[id.0 as usize].size(), |next| next.1);
            symbol.size = end.saturating_sub(symbol.value);
        }
        symbol.kind = stt::OBJECT;
        if object.header.kind == et::REL {
            (symbol.kind, symbol.other) = (elf::VARIABLE, symbol.other | spaces[&id]);
        }
    }
}

/// Tells from its uses whether an undefined symbol is a function or a variable, and in which space.
fn describe_externals(cx: &Finished, object: &mut Object) -> Result<()> {
    for (id, section) in (0..).map(SectionId).zip(&object.sections) {
        for relocation in &section.relocations {
            let Some(symbol) = relocation.symbol.map(|symbol| &mut object.symbols[symbol.0 as usize]) else { continue };
            let refuse = |message: String, label| {
                Err(Diagnostic::error("E0622", cx.relocation_span(id, relocation.offset), message).label(label))
            };
            let kind = relocation::Type::of(relocation.kind);
            let role = kind.map(|kind| kind.role);
            let is_offset = matches!(role, Some(Role::SharedOffset | Role::ConstantOffset | Role::Constant));
            let word = relocation::word_at(section.bytes(), relocation.offset).filter(|_| section.is_code());
            let bank = match symbol.place {
                Place::Section(home) => elf::bank_of(&object.sections[home.0 as usize].name).map(|(bank, _)| bank),
                _ => Some(relocation::USER_BANK),
            };
            if let Some(((bank, word), field)) = bank.zip(word).zip(kind.and_then(|kind| kind.bank))
                && field.raw(word) != bank.into()
            {
                return refuse(format!("`{}` is in constant bank {bank}", symbol.name), "this operand reads another");
            }
            if symbol.place == Place::Common {
                return refuse(
                    format!("a cubin cannot hold the common symbol `{}`", symbol.name),
                    "define it in `.bss`",
                );
            }
            if let Place::Section(home) = symbol.place {
                let home = &object.sections[home.0 as usize];
                let is_global = home.is_writable();
                if is_offset && (is_global || home.is_code())
                    || matches!(role, Some(Role::Address | Role::Target)) && is_global
                {
                    let message = format!("the address of `{}` does not fit this operand", symbol.name);
                    return refuse(message, "it has 64 bits; load `32@lo` and `32@hi` of it");
                }
            }
            if symbol.place != Place::Undefined || !matches!(symbol.kind, stt::NOTYPE | stt::OBJECT | stt::FUNC) {
                continue;
            }
            if object.header.kind == et::EXEC && !SYSTEM_CALLS.contains(&&*symbol.name) {
                let message = format!("a loadable cubin cannot use `{}`, which it does not define", symbol.name);
                return refuse(message, "assemble with `-c`, and link with nvlink");
            }
            let space = match role {
                _ if symbol.kind == stt::FUNC || relocation::is_call(cx.selection.machine, section, relocation) => 0,
                _ if object.header.kind == et::EXEC => 0,
                Some(Role::SharedOffset) => other::SHARED,
                Some(Role::Address | Role::ConstantOffset | Role::Constant) => other::CONSTANT,
                _ => other::GLOBAL,
            };
            (symbol.kind, symbol.other) = (if space == 0 { stt::FUNC } else { elf::VARIABLE }, symbol.other | space);
        }
    }
    Ok(())
}

impl<'a> Function<'a> {
    fn new(
        cx: &mut Finished,
        object: &Object,
        names: &Names,
        usage: Usage,
        kernel: &'a Kernel,
        is_kernel: bool,
    ) -> Result<Self> {
        let symbol = names.symbol(&kernel.name).ok_or_else(|| info::no_symbol(&kernel.name, kernel.span))?;
        let section = object.section(kernel.section);

        let own = Resources::of(cx, kernel, section, &usage)?;
        let mut callees: Vec<_> = section.relocations.iter().filter_map(|relocation| relocation.symbol).collect();
        callees.retain(|&callee| object.symbol(callee).kind == stt::FUNC);
        callees.sort_unstable();
        callees.dedup();
        Ok(Function { kernel, is_kernel, symbol, usage, own, total: own, callees, machine: cx.selection.machine })
    }

    /// Adds its constant bank and shared memory. Returns the symbol of the bank.
    fn add_sections(&self, object: &mut Object, names: &mut Names) -> Option<SymbolId> {
        let Function { kernel, total, symbol, .. } = *self;
        let is_loadable = object.header.kind == et::EXEC;
        elf::describe_code(object.section_mut(kernel.section), symbol, total.registers, total.barriers);
        let text = names.section_symbol(object, kernel.section);
        object.layout.symbols.push(text);
        if !self.is_kernel {
            return None;
        }
        object.symbol_mut(symbol).other |= other::KERNEL;
        let mut add = |prefix: &str, kinds: [u32; 2], flags, align: u32, contents, variable: Symbol| {
            let (name, kind) = (format!("{prefix}.{}", kernel.name), kinds[usize::from(is_loadable)]);
            let empty = Section::new(name, kind, flags | shf::ALLOC | shf::INFO_LINK, align.into(), Vec::new());
            let id = object.add_section(Section { contents, info: Link::Section(kernel.section), ..empty });
            let symbol = names.section_symbol(object, id);
            object.layout.symbols.push(symbol);
            let variable = Symbol { place: Place::Section(id), kind: elf::VARIABLE, binding: stb::LOCAL, ..variable };
            match names.symbol(&variable.name).filter(|_| variable.other == other::SHARED) {
                Some(declared) if !is_loadable => *object.symbol_mut(declared) = variable,
                _ if !is_loadable && variable.size != 0 => _ = object.add_symbol(variable),
                _ => {}
            }
            symbol
        };
        let variable = |name: String, other, value: u32, size: u32| Symbol {
            name,
            other,
            value: value.into(),
            size: size.into(),
            ..Symbol::default()
        };
        if kernel.shared_bytes > 0 || kernel.shared_align > 4 {
            // The value of a shared variable is its alignment, until nvlink places it.
            let all = variable(shared_name(kernel), other::SHARED, kernel.shared_align, kernel.shared_bytes);
            let first = Architecture::first_shared_byte(&self.machine, !is_loadable);
            let contents = Contents::Reserved((first + kernel.shared_bytes).into());
            add(".nv.shared", [kind::SHARED, sht::NOBITS], shf::WRITE, kernel.shared_align, contents, all);
        }
        let all = variable(
            "_param".into(),
            other::CONSTANT | stv::INTERNAL,
            Architecture::first_parameter(&self.machine),
            kernel.parameter_bytes,
        );
        let zeros =
            Contents::Bytes(vec![0; (Architecture::first_parameter(&self.machine) + kernel.parameter_bytes) as usize]);
        Some(add(".nv.constant0", [kind::CONSTANT, sht::PROGBITS], 0, 4, zeros, all))
    }

    /// The contents of `.nv.info.NAME`.
    fn records(&self, object: &Object, numbering: &Numbering, bank: Option<SymbolId>) -> Result<Vec<u8>> {
        const IN_BANK_0: u32 = 0x1f000;
        const GENERIC_POINTER: u32 = 5 << 8;
        let (kernel, usage) = (self.kernel, &self.usage);
        let mut bytes = Vec::new();
        info::CUDA_API_VERSION.put(&mut bytes, &[elf::TOOLKIT]);
        for (attribute, values) in (Architecture::of(&self.machine).records)(self.machine.chip, usage) {
            attribute.put(&mut bytes, &values);
        }
        if let Some(bank) = bank.filter(|_| !kernel.parameters.is_empty()) {
            info::PARAM_CBANK.put(
                &mut bytes,
                &[numbering.symbol(bank), kernel.parameter_bytes << 16 | Architecture::first_parameter(&self.machine)],
            );
            info::CBANK_PARAM_SIZE.put(&mut bytes, &[kernel.parameter_bytes]);
        }
        for (ordinal, parameter) in kernel.parameters.iter().enumerate().rev() {
            let space = if (parameter.kind, parameter.size) == ("ptr", parameter.align) { GENERIC_POINTER } else { 0 };
            let words = [0, parameter.offset << 16 | ordinal as u32, parameter.size << 18 | IN_BANK_0 | space];
            info::KPARAM_INFO.put(&mut bytes, &words);
        }
        if self.is_kernel {
            info::MAXREG_COUNT.put(&mut bytes, &[MOST_REGISTERS]);
        }
        let externals = self.callees.iter().filter(|&&callee| object.symbol(callee).place == Place::Undefined);
        let externals: Vec<u32> = externals.map(|&callee| numbering.symbol(callee)).collect();
        let lists = [
            (info::EXTERNS, &externals),
            (info::S2RCTAID_INSTR_OFFSETS, &usage.block_index_reads),
            (info::EXIT_INSTR_OFFSETS, &usage.exits),
        ];
        for (attribute, values) in lists.into_iter().filter(|(_, values)| !values.is_empty()) {
            attribute.check_length(values, kernel.span)?;
            attribute.put(&mut bytes, values);
        }
        if usage.reads_block_z {
            info::CTAIDZ_USED.put(&mut bytes, &[]);
        }
        if let Some((size, _)) = kernel.workgroup_size {
            info::REQNTID.put(&mut bytes, &size);
        }
        if self.total.call_stack_bytes != 0 {
            info::CRS_STACK_SIZE.put(&mut bytes, &[self.total.call_stack_bytes]);
        }
        Ok(bytes)
    }
}

/// The sections that hold indexes of symbols, and so are filled last.
struct Tables {
    info: SectionId,
    /// For each function, with the symbol of its bank 0.
    infos: Vec<(SectionId, Option<SymbolId>)>,
    call_graph: SectionId,
}

impl Tables {
    fn add(object: &mut Object, names: &mut Names, functions: &[Function], data: &[(SectionId, u8)]) -> Self {
        let table =
            |name: String, kind| Section { link: Link::SymbolTable, ..Section::new(name, kind, 0, 4, Vec::new()) };
        let info = object.add_section(table(elf::INFO.into(), kind::INFO));
        let mut infos = Vec::new();
        for function in functions {
            let bank = function.add_sections(object, names);
            let section = table(format!("{}.{}", elf::INFO, function.kernel.name), kind::INFO);
            let section = Section { flags: shf::INFO_LINK, info: Link::Section(function.kernel.section), ..section };
            infos.push((object.add_section(section), bank));
        }
        let call_graph =
            object.add_section(Section { entry_size: 8, ..table(".nv.callgraph".into(), kind::CALL_GRAPH) });
        let actions = (object.header.kind == et::EXEC).then(|| {
            let bytes = RELOCATION_ACTIONS.into_iter().flat_map(u32::to_le_bytes).collect();
            object.add_section(Section {
                entry_size: 8,
                ..Section::new(".nv.rel.action", kind::RELOCATION_ACTIONS, 0, 8, bytes)
            })
        });
        for section in data.iter().map(|entry| entry.0).chain([call_graph]).chain(actions) {
            let symbol = names.section_symbol(object, section);
            object.layout.symbols.push(symbol);
        }
        Tables { info, infos, call_graph }
    }

    fn fill(&self, object: &mut Object, numbering: &Numbering, functions: &[Function]) -> Result<()> {
        let (mut info, mut calls) = (Vec::new(), Vec::new());
        elf::append_words(&mut calls, [0, u32::MAX]);
        for (function, &(section, bank)) in functions.iter().zip(&self.infos) {
            let symbol = numbering.symbol(function.symbol);
            info::REGCOUNT.put(&mut info, &[symbol, function.total.registers]);
            if object.header.kind == et::REL {
                info::MAX_STACK_SIZE.put(&mut info, &[symbol, 0]);
            }
            info::FRAME_SIZE.put(&mut info, &[symbol, function.own.local_bytes]);
            if object.header.kind == et::EXEC && function.is_kernel {
                info::MIN_STACK_SIZE.put(&mut info, &[symbol, function.total.local_bytes]);
            }
            elf::append_words(
                &mut calls,
                function.callees.iter().flat_map(|&callee| [symbol, numbering.symbol(callee)]),
            );
            object.section_mut(section).contents = Contents::Bytes(function.records(object, numbering, bank)?);
        }
        // The other three parts of the graph are about indirect calls.
        elf::append_words(&mut calls, [2, 3, 4].into_iter().flat_map(|part: u32| [0, part.wrapping_neg()]));
        object.section_mut(self.info).contents = Contents::Bytes(info);
        object.section_mut(self.call_graph).contents = Contents::Bytes(calls);
        Ok(())
    }
}
