//! The state of one assembly, and AMD's directives.

use gpuas_mc::backend::common::RESOURCES;
use gpuas_mc::backend::{Backend, Emitter, KernelAbi, ObjectWriter, Reference, Relocate, Selection};
use gpuas_mc::isa::{Chip, Field};
use gpuas_mc::{Arguments, Context, Expr, Finished, Kernel, Options, Output};
use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Contents, Object};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::super::table::{class, generation, property};
use super::descriptor::{self, Descriptor};
use super::descriptor_block::{COUNTS, DescriptorBlock};
use super::flavour::{CODE_OBJECT_VERSIONS, Flavour, GENERIC_SINCE};
use super::kernel::{CODE_ALIGNMENT, Kernels};
use super::metadata::Yaml;
use super::notes::Notes;
use super::preload::Preload;
use super::record::Block;
use super::{code_end, code_header, radeonsi, raise, relocations};
use crate::codecs::VERSION_SYMBOLS;
use crate::elf::{self, LDS};

const OWN_DIRECTIVES: [&str; 18] = [
    ".amd_amdgpu_isa",
    ".amd_amdgpu_pal_metadata",
    ".amd_kernel_code_t",
    ".amdgcn_target",
    ".amdgpu_hsa_kernel",
    ".amdgpu_input",
    ".amdgpu_lds",
    ".amdgpu_metadata",
    ".amdgpu_pal_metadata",
    ".amdgpu_preload",
    ".amdgpu_shared",
    ".amdgpu_stage",
    ".amdhsa_code_object_version",
    ".amdhsa_kernel",
    ".end_amd_kernel_code_t",
    ".end_amdgpu_metadata",
    ".end_amdgpu_pal_metadata",
    ".end_amdhsa_kernel",
];

pub(super) const DIRECTIVES: [&str; OWN_DIRECTIVES.len() + COUNTS.len() + descriptor::FIELDS.len()] = {
    let mut names = [""; _];
    let (own, rest) = names.split_at_mut(OWN_DIRECTIVES.len());
    own.copy_from_slice(&OWN_DIRECTIVES);
    let mut index = 0;
    while index < rest.len() {
        rest[index] =
            if index < COUNTS.len() { COUNTS[index] } else { descriptor::FIELDS[index - COUNTS.len()] }.directive;
        index += 1;
    }
    names
};

const HSA_COUNTERS: &[(u8, &str)] = &[(class::VGPR, ".amdgcn.next_free_vgpr"), (class::SGPR, ".amdgcn.next_free_sgpr")];
/// These start again at each `.amdgpu_hsa_kernel`.
const KERNEL_COUNTERS: &[(u8, &str)] =
    &[(class::VGPR, ".kernel.vgpr_count"), (class::SGPR, ".kernel.sgpr_count"), (class::AGPR, ".kernel.agpr_count")];
const HSA_VERSION: [&str; 3] =
    [".amdgcn.gfx_generation_number", ".amdgcn.gfx_generation_minor", ".amdgcn.gfx_generation_stepping"];
const OPTION_VERSION: [&str; 3] =
    [".option.machine_version_major", ".option.machine_version_minor", ".option.machine_version_stepping"];

enum Open {
    Descriptor(DescriptorBlock),
    Header(Block),
}

struct Amd {
    flavour: Flavour,
    selection: Selection,
    /// The word of `s_nop 0`.
    padding: [u8; 4],
    code_object_version: Option<(u8, Span)>,
    open: Option<Open>,
    /// The closed blocks. Their values are evaluated after layout, since they may use symbols from anywhere.
    closed: Vec<Open>,
    notes: Notes,
    kernels: Kernels,
    /// The flavour of the metadata in the next raw block.
    awaited_metadata: Option<Flavour>,
    /// The span of the directive that names the triple, if any.
    target_span: Span,
    last_lds: Span,
    /// The span of `.amdgpu_shared`.
    shared: Option<Span>,
}

pub(super) fn new(selection: &Selection, _: &Options) -> Box<dyn Backend> {
    Box::new(Amd {
        flavour: Flavour::named(selection.triple),
        selection: *selection,
        padding: code_end::nop(&selection.machine),
        code_object_version: None,
        open: None,
        closed: Vec::new(),
        notes: Notes::default(),
        kernels: Kernels::default(),
        awaited_metadata: None,
        target_span: Span::default(),
        last_lds: Span::default(),
        shared: None,
    })
}

impl Emitter for Amd {
    fn start(&mut self, cx: &mut Context) {
        let (counters, version) =
            if self.flavour == Flavour::Hsa { (HSA_COUNTERS, HSA_VERSION) } else { (KERNEL_COUNTERS, OPTION_VERSION) };
        self.define_counters(cx, counters);
        for (name, part) in version.into_iter().zip([property::MAJOR, property::MINOR, property::STEPPING]) {
            cx.symbols.predefine(name, self.chip().get(part).into());
        }
        if self.chip().is_since(generation::GFX10) {
            VERSION_SYMBOLS.into_iter().for_each(|(name, value)| cx.symbols.predefine(name, value as i64));
        }
    }

    fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Option<Result<()>> {
        if !name.starts_with(".amd") && !name.starts_with(".end_amd") {
            return None;
        }
        let span = arguments.span;
        Some(match name {
            ".amdgcn_target" => arguments.string().map(|(_, span)| self.target_span = span),
            ".amd_amdgpu_isa" => arguments.string().map(|(text, span)| {
                self.target_span = span;
                self.notes.isa_names.push(text);
            }),
            ".amdhsa_code_object_version" => self.set_version(cx, arguments),
            ".amdhsa_kernel" => self.open_descriptor(cx, arguments),
            ".amd_kernel_code_t" => {
                let mut block = Block::open(cx, span);
                let result = cx.emit_bytes(&[0; code_header::SIZE], span);
                block.end = cx.sections.here();
                self.open(cx, Open::Header(block));
                result
            }
            ".end_amdhsa_kernel" | ".end_amd_kernel_code_t" | ".end_amdgpu_metadata" | ".end_amdgpu_pal_metadata" => {
                self.close(cx, name, span)
            }
            ".amdgpu_hsa_kernel" => self.mark_kernel(cx, arguments),
            ".amdgpu_lds" => self.define_lds(cx, arguments),
            ".amdgpu_metadata" => self.read_metadata(arguments, name, Flavour::Hsa),
            ".amdgpu_pal_metadata" => self.read_metadata(arguments, name, Flavour::Pal),
            ".amd_amdgpu_pal_metadata" => self.read_pal_registers(cx, arguments),
            ".amdgpu_stage" => self.kernels.set_stage(cx, arguments, self.flavour),
            ".amdgpu_input" => self.kernels.name_input(cx, arguments, self.flavour),
            ".amdgpu_preload" => self.preload(cx, arguments),
            ".amdgpu_shared" => {
                self.shared = Some(span);
                Ok(())
            }
            _ if !name.starts_with(descriptor::PREFIX) => return None,
            _ => match &mut self.open {
                Some(Open::Descriptor(open)) => {
                    open.line(cx, name, arguments).inspect_err(|_| open.block.has_fault = true)
                }
                _ if DIRECTIVES.contains(&name) => {
                    let error = Diagnostic::error("E0550", span, format!("`{name}` is outside a descriptor"));
                    Err(error.label("it belongs between `.amdhsa_kernel NAME` and `.end_amdhsa_kernel`"))
                }
                _ => return None,
            },
        })
    }

    fn block(&mut self, _: &mut Context, text: &str, span: Span) -> Result<()> {
        let yaml = Yaml { text, span };
        let document = match self.awaited_metadata.take() {
            Some(Flavour::Pal) => yaml.read_pal()?,
            Some(_) => yaml.read_hsa()?,
            None => return Ok(()),
        };
        self.notes.documents.push(document);
        Ok(())
    }

    fn takes_assignments(&self) -> bool {
        matches!(self.open, Some(Open::Header(_)))
    }

    fn assignment(&mut self, cx: &mut Context, name: &str, span: Span, value: Expr) -> Result<()> {
        let Some(Open::Header(block)) = &mut self.open else { return Ok(()) };
        code_header::line(cx, block, name, span, value)
    }

    fn end(&mut self, _: &mut Context) -> Result<()> {
        self.open.take().map_or(Ok(()), |open| Err(open.never_closed()))
    }
}

impl Backend for Amd {
    fn hazards(&self) -> gpuas_mc::hazard::Check {
        Box::new(crate::hazards::check)
    }
}

impl KernelAbi for Amd {
    fn begin_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        self.kernels.begin(cx);
        cx.align_code(self, CODE_ALIGNMENT, kernel.span)
    }

    fn end_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        self.kernels.end(cx, kernel, self.flavour)
    }
}

impl ObjectWriter for Amd {
    fn pad(&self, offset: u64, gap: &mut [u8]) {
        let to_word = (offset.wrapping_neg() % 4) as usize;
        gap.get_mut(to_word..).unwrap_or_default().as_chunks_mut().0.fill(self.padding);
    }

    fn implied_origin(&self, field: &Field) -> Option<i32> {
        relocations::implied_origin(field)
    }

    fn relocation(&self, reference: &Reference) -> Option<Relocate> {
        relocations::choose(self.flavour, reference)
    }

    fn finish(&mut self, cx: &mut Finished, object: &mut Object) -> Result<()> {
        let version = self.code_object_version.map_or(*CODE_OBJECT_VERSIONS.end() as u8, |(version, _)| version);
        object.header = self.flavour.header(&self.selection, version);
        for block in &self.closed {
            match block {
                Open::Descriptor(block) => block.finish(cx, object, &self.selection),
                Open::Header(block) => code_header::finish(block, cx, object, &self.selection),
            }
        }
        if cx.options.output == Output::Object {
            for &position in &self.kernels.needing_code_end {
                code_end::append(&self.selection.machine, object.section_mut(cx.sections.locate(position).0));
            }
            if let Some(document) = self.kernels.take_document(&self.flavour.target_id(&self.selection), version) {
                self.notes.merge(document);
            }
            self.notes.add_to(object, self.flavour);
        }
        for (id, bytes) in
            cx.raises_counts.then(|| raise::raised(&self.selection, object)).flatten().into_iter().flatten()
        {
            object.section_mut(id).contents = Contents::Bytes(bytes);
        }
        self.check_loadable(cx);
        let is_for_radeonsi = self.flavour == Flavour::Mesa && cx.options.output == Output::Object;
        if is_for_radeonsi && !cx.messages.has_errors() && cx.messages.wants(radeonsi::RADEONSI) {
            radeonsi::check(cx, object, self.target_span, self.last_lds);
        }
        Ok(())
    }

    fn link(&self, object: &Object) -> Result<Option<Object>> {
        let refuse = |span, why| Diagnostic::error("E0559", span, why).label("linking is asked for here");
        self.shared.map(|span| elf::link_shared(object).map_err(|error| refuse(span, error.message))).transpose()
    }
}

impl Open {
    fn parts(&self) -> (&Block, &'static str) {
        match self {
            Open::Descriptor(open) => (&open.block, ".end_amdhsa_kernel"),
            Open::Header(block) => (block, ".end_amd_kernel_code_t"),
        }
    }

    fn never_closed(&self) -> Diagnostic {
        let (block, end) = self.parts();
        Diagnostic::error("E0550", block.span, "this block is never closed")
            .label(format!("expected `{end}` after its fields"))
    }
}

impl Amd {
    fn chip(&self) -> &'static Chip {
        self.selection.machine.chip
    }

    fn define_counters(&self, cx: &mut Context, counters: &[(u8, &str)]) {
        let own = counters.iter().filter(|&&(class, _)| self.chip().class(class).size != 0);
        own.for_each(|&(class, name)| cx.symbols.define_counter(class, name));
    }

    /// Warns if kernels are linked with no triple, since no loader would find them.
    fn check_loadable(&self, cx: &mut Finished) {
        let is_linked = self.shared.is_some() || cx.options.format == super::SHARED_FORMAT;
        let Some(kernel) = cx.kernels.first().filter(|_| is_linked && self.flavour == Flavour::None) else { return };
        let message = format!("kernel `{}` has no descriptor, so ROCm cannot launch it", kernel.name);
        let warning = Diagnostic::warning("W0588", RESOURCES, kernel.span, message)
            .label(format!("this object is for {}", self.flavour.triple()))
            .note(format!("name the target with `.amdgcn_target \"{}\"`", Flavour::Hsa.target_id(&self.selection)));
        cx.messages.report(warning);
    }

    fn preload(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        self.require(Flavour::Hsa, ".amdgpu_preload", arguments.span)?;
        self.kernels.preload = Some(Preload::begin(cx, arguments)?);
        cx.align_code(self, CODE_ALIGNMENT, arguments.span)
    }

    fn open(&mut self, cx: &mut Context, block: Open) {
        if let Some(earlier) = self.open.replace(block) {
            cx.messages.report(earlier.never_closed());
        }
    }

    fn close(&mut self, cx: &mut Context, name: &str, span: Span) -> Result<()> {
        let Some(open) = self.open.take_if(|open| open.parts().1 == name) else {
            let error = Diagnostic::error("E0550", span, format!("`{name}` closes nothing"));
            return Err(error.label(format!("no `.{}` is open here", name.trim_start_matches(".end_"))));
        };
        let (block, _) = open.parts();
        if block.end != cx.sections.here() {
            let error = Diagnostic::error("E0550", block.span, "this block holds code, data or a change of section");
            return Err(error.label("it can hold only its fields").also(span, "it ends here"));
        }
        if let Open::Descriptor(descriptor) = &open {
            descriptor.close(self.chip())?;
        }
        self.closed.push(open);
        Ok(())
    }

    fn require(&self, flavour: Flavour, name: &str, span: Span) -> Result<()> {
        if self.flavour == flavour {
            return Ok(());
        }
        Err(Diagnostic::error("E0558", span, format!("`{name}` needs the triple {}", flavour.triple()))
            .label(format!("this object is for {}", self.flavour.triple()))
            .note(format!("name the target with `.amdgcn_target \"{}\"`", flavour.target_id(&self.selection))))
    }

    fn set_version(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        let version = arguments.bounded(cx, CODE_OBJECT_VERSIONS)? as u8;
        if version < GENERIC_SINCE && self.flavour == Flavour::Hsa && self.chip().get(property::GENERIC_VERSION) != 0 {
            let message = format!("a code object of version {version} cannot be for {}", self.chip().name);
            return Err(Diagnostic::error("E0552", arguments.span, message).label("generic targets need version 6"));
        }
        match *self.code_object_version.get_or_insert((version, arguments.span)) {
            (first, span) if first != version => {
                let error =
                    Diagnostic::error("E0553", arguments.span, format!("the code object version is already {first}"));
                Err(error.label(format!("set to {version} here")).also(span, "first set here"))
            }
            _ => Ok(()),
        }
    }

    fn open_descriptor(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        let mut open = DescriptorBlock::open(cx, arguments.span);
        let result = arguments.name().and_then(|(name, span)| {
            self.require(Flavour::Hsa, ".amdhsa_kernel", arguments.span)?;
            let code = *open.code.insert(cx.symbols.mention(&name, span));
            Descriptor::EMPTY.emit(cx, &name, code, span)
        });
        open.block.end = cx.sections.here();
        self.open(cx, Open::Descriptor(open));
        result
    }

    fn mark_kernel(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        let (name, span) = arguments.name()?;
        let symbol = cx.symbols.mention(&name, span);
        cx.symbols.attributes_mut(symbol).kind = code_header::SYMBOL_TYPE;
        if self.flavour != Flavour::Hsa {
            self.define_counters(cx, KERNEL_COUNTERS);
        }
        Ok(())
    }

    /// `.amdgpu_lds name, size[, alignment]`
    fn define_lds(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        let (name, span) = arguments.name()?;
        let size = arguments.bounded(cx, 0..=self.chip().get(property::LDS_BYTES).into())?;
        let (align, align_span) = if arguments.is_empty() { (4, span) } else { arguments.constant(cx)? };
        if !(1..1 << 31).contains(&align) || align.count_ones() != 1 {
            let error = Diagnostic::error("E0552", align_span, format!("the alignment cannot be {align}"));
            return Err(error.label("expected a power of two, at most 2^30"));
        }
        self.last_lds = span;
        let (symbol, size) = (cx.symbols.mention(&name, span), cx.symbols.number(size, span));
        cx.symbols.define_special(symbol, LDS, align as u64, span)?;
        cx.symbols.make_temporary(symbol);
        let attributes = cx.symbols.attributes_mut(symbol);
        (attributes.kind, attributes.size) = (stt::OBJECT, Some(size));
        Ok(())
    }

    fn read_metadata(&mut self, arguments: &mut Arguments, name: &str, flavour: Flavour) -> Result<()> {
        let end = if flavour == Flavour::Hsa { ".end_amdgpu_metadata" } else { ".end_amdgpu_pal_metadata" };
        arguments.block(end);
        self.require(flavour, name, arguments.span)?;
        self.awaited_metadata = Some(flavour);
        Ok(())
    }

    /// `.amd_amdgpu_pal_metadata register, value, ...`
    fn read_pal_registers(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        self.require(Flavour::Pal, ".amd_amdgpu_pal_metadata", arguments.span)?;
        loop {
            let register = arguments.bounded(cx, 0..=u32::MAX.into())?;
            let value = arguments.bounded(cx, i32::MIN.into()..=u32::MAX.into())?;
            *self.notes.pal_registers.entry(register as u32).or_default() |= value as u32;
            if arguments.is_empty() {
                return Ok(());
            }
        }
    }
}
