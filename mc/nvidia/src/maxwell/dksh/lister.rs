//! Lists a DKSH file as a shader or a kernel.

use std::fmt::Write;

use gpuas_mc::backend::Flags;
use gpuas_mc::isa::Machine;
use gpuas_mc::object_listing::{self, Listing, quote};
use gpuas_objfmt::elf::{shf, sht};
use gpuas_objfmt::{Object, Section, SectionId};

use super::super::shader::header::Header;
use super::super::shader::{Code, describe};
use super::module::{MAGIC, Module};
use super::record::{self, Launch, Record};
use super::source::UNENDED;
use super::{CONSTANTS, ending};
use crate::cubin::kernel::{self, Resources};
use crate::cubin::paths::Paths;
use crate::cubin::stage::Stage;
use crate::cubin::usage::Usage;
use crate::maxwell::bundle::BUNDLE;

pub struct Lister;

const CPU: &str = "sm_53";
const KERNEL: &str = "main";

// The sections of the object that stands for a file. It has no machine, so no ELF file of a GPU is taken for one.
const CODE: SectionId = SectionId(0);
const DATA: SectionId = SectionId(1);
const FILE: SectionId = SectionId(2);
const FILE_SECTION: &str = ".dksh";

fn read_module(file: &[u8]) -> Result<Module, String> {
    let refuse = |why: &str| format!("cannot read the DKSH file: {why}");
    let module = Module::read(file).map_err(|why| refuse(&why))?;
    match module.header {
        Some((_, header)) if header.stage().is_none() => Err(refuse("its program header names no stage")),
        None if !kernel::can_launch(module.record.launch().workgroup_size) => {
            Err(refuse("its workgroup is empty or too large"))
        }
        _ => Ok(module),
    }
}

/// The code as a source gives it: without the ending, if assembling brings that back.
fn source_code(module: &Module) -> Vec<u8> {
    let cut = ending::cut(&module.code);
    if !cut.is_empty() && ending::ended(&cut) == module.code { cut } else { module.code.clone() }
}

impl object_listing::Lister for Lister {
    fn read(&self, bytes: &[u8]) -> Option<Result<Object, String>> {
        bytes.starts_with(MAGIC).then(|| {
            let module = read_module(bytes)?;
            let sections = vec![
                Section::new(".text", sht::PROGBITS, shf::ALLOC | shf::EXECINSTR, BUNDLE, source_code(&module)),
                Section::new(CONSTANTS, sht::PROGBITS, shf::ALLOC, 1, module.constants),
                Section::new(FILE_SECTION, sht::PROGBITS, 0, 1, bytes.into()),
            ];
            Ok(Object { sections, ..Object::default() })
        })
    }

    fn identify(&self, object: &Object) -> Option<Result<Flags, String>> {
        (object.header.machine == 0 && object.find_section(FILE_SECTION) == Some(FILE))
            .then(|| Ok(Flags { cpu: Some(CPU.into()), syntax: Some("sass".into()), ..Flags::default() }))
    }

    fn write(&self, listing: &mut Listing) -> Result<(), String> {
        let (object, machine) = (listing.object, listing.selection.machine);
        let (file, code) = (object.section(FILE).bytes(), object.section(CODE).bytes());
        let module = read_module(file)?;
        let (declarations, record) = match module.header {
            Some((_, header)) => declare_shader(machine, &module.record, header, code),
            None => declare_kernel(machine, module.record.launch(), code),
        };
        listing.target();
        listing.text(&details(&module, &record, code));
        if module.to_bytes() != file {
            listing
                .line(".warning \"the file that was listed has an unusual layout, which this source does not keep\"");
        }
        listing.blank_line();
        listing.text(&declarations);
        listing.blank_line();
        listing.contents(CODE, 0..code.len() as u64)?;
        if module.header.is_none() {
            listing.line(".endkernel");
        }
        if module.constants.is_empty() { Ok(()) } else { listing.section(DATA) }
    }
}

/// The directives for the parts of the file that the declarations, which produce `record`, do not reproduce.
fn details(module: &Module, record: &Record, code: &[u8]) -> String {
    let mut text = if ending::ended(code) == module.code { ".dksh\n".into() } else { format!(".dksh {UNENDED}\n") };
    let padding = module.header.as_ref().map_or(&[][..], |(padding, _)| padding);
    if let Some(last) = padding.iter().rposition(|&byte| byte != 0) {
        _ = writeln!(text, "\t.dksh_padding {}", quote(&padding[..=last]));
    }
    for word in record::words().filter(|word| !record::LAYOUT.contains(word)) {
        if module.record.get(word) != record.get(word) {
            _ = writeln!(text, "\t.dksh_record {:#x}, {:#x}", word.byte, module.record.get(word));
        }
    }
    text
}

/// The directives, and the record that they give.
fn declare_shader(machine: Machine, record: &Record, mut header: Header, code: &[u8]) -> (String, Record) {
    let (code, stage) = (Code::of(machine, code), header.stage().unwrap_or(Stage::Vertex));
    record.add_options(stage, &mut header, code.usage.registers);
    let (text, given) = describe(&header, &code);
    (text, Record::of_graphics(stage, &given, code.usage.registers))
}

/// The same for a kernel. A value that `.kernel` would reject is left to `.dksh_record`.
fn declare_kernel(machine: Machine, launch: Launch, code: &[u8]) -> (String, Record) {
    let (Launch { workgroup_size: [x, y, z], shared_bytes, .. }, usage) = (launch, Usage::of(machine, code));
    let mut text = format!("\t.kernel {KERNEL}\n\t.workgroup_size {x}, {y}, {z}\n");
    let shared_bytes = shared_bytes.min(kernel::MOST_SHARED_BYTES);
    if shared_bytes != 0 {
        _ = writeln!(text, "\t.shared {shared_bytes}");
    }
    let call_stack_bytes = Paths::of(machine, code, &usage).stack_bytes();
    let needed = Resources { registers: usage.registers, barriers: usage.barriers, local_bytes: 0, call_stack_bytes };
    let record_of = |resources| Record::of_compute(Launch { shared_bytes, resources, ..launch });
    let given = launch.resources.within_limits();
    let usual = record_of(needed).launch().resources;
    for ((name, value), (_, usual)) in given.facts().zip(usual.facts()) {
        if value != usual {
            _ = writeln!(text, "\t.override {name}, {value}");
        }
    }
    (text, record_of(given))
}
