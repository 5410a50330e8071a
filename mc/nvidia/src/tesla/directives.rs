//! cudasm's `.entry` blocks, and the directives that give a cubin its data.

use gpuas_mc::isa::{FLOAT_PRECISION, float};
use gpuas_mc::{Arguments, Context, Finished, Kernel, Labels, Override, Position, Upcoming};
use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::{shf, sht};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::dialect::Braces;
use rustc_hash::FxHashMap;

use super::backend::Backend;
use super::cubin::{ADDRESS_SPACE, Cubin, RESOURCES, Resource, SPACE_BYTES, SPACES, Space, Variable, elf};
use super::cudasm;
use super::kernel::expect_plain_name;

pub(super) const NAMES: &[&str] = &[
    ".entry",
    ".lmem",
    ".smem",
    ".reg",
    ".bar",
    ".constseg",
    ".endconstseg",
    ".sampler",
    ".globalvar",
    ".nv_info_words",
];

/// The contents of one `.constseg`.
pub(super) struct Segment {
    space: u32,
    /// The section of the kernel that it belongs to.
    owner: Option<SectionId>,
    name: Option<String>,
    start: Position,
    end: Position,
    span: Span,
}

pub(super) struct Block {
    kind: BlockKind,
    span: Span,
    awaits_brace: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockKind {
    Entry,
    /// With its place in [`Backend::segments`], unless its first line was refused.
    Constants(Option<usize>),
}

impl Backend {
    pub(super) fn run_directive(
        &mut self,
        cx: &mut Context,
        name: &str,
        arguments: &mut Arguments,
    ) -> Option<Result<()>> {
        let span = arguments.span;
        let has_braces = cx.selection.dialect().braces == Braces::Directives;
        if name != "{" {
            self.expect_opened(cx, span);
        }
        if name == ".kernel" {
            self.close_blocks(cx, false);
        }
        Some(match name {
            "{" => self.open(span),
            "}" => self.close(cx, span),
            ".entry" if has_braces => self.entry(cx, arguments),
            ".constseg" => self.constants(cx, arguments),
            ".endconstseg" if !has_braces => self.close(cx, span),
            ".nv_info_words" => self.info_words(cx, arguments),
            ".sampler" => self.sampler(cx, arguments),
            ".globalvar" => self.global(cx, arguments),
            _ if has_braces && name.starts_with("d.") => data(cx, arguments),
            _ if has_braces => {
                declare(cx, RESOURCES.iter().find(|each| name.strip_prefix('.') == Some(each.key))?, arguments)
            }
            _ => return None,
        })
    }

    fn open(&mut self, span: Span) -> Result<()> {
        match self.blocks.last_mut().filter(|block| block.awaits_brace) {
            Some(block) => block.awaits_brace = false,
            None => {
                return Err(Diagnostic::error("E0701", span, "this `{` opens nothing")
                    .label("expected `.entry` or `.constseg` on the line before"));
            }
        }
        Ok(())
    }

    /// Reports a missing `{`, and goes on as if it were there.
    pub(super) fn expect_opened(&mut self, cx: &mut Context, span: Span) {
        if let Some(block) = self.blocks.last_mut().filter(|block| block.awaits_brace) {
            block.awaits_brace = false;
            let error =
                Diagnostic::error("E0701", span, "expected `{` on a line of its own").label("put it before this line");
            cx.messages.report(error.also(block.span, "the block belongs to this"));
        }
    }

    fn close(&mut self, cx: &mut Context, span: Span) -> Result<()> {
        let Some(block) = self.blocks.pop() else {
            return Err(Diagnostic::error("E0701", span, "there is no block to end").label("none is open here"));
        };
        match block.kind {
            BlockKind::Entry => return cx.end_kernel(self, span),
            BlockKind::Constants(Some(index)) => self.segments[index].end = cx.sections.here(),
            BlockKind::Constants(None) => {}
        }
        cx.sections.pop();
        Ok(())
    }

    /// Reports the open blocks, all of them or only those of constants, and closes them.
    pub(super) fn close_blocks(&mut self, cx: &mut Context, entries_too: bool) {
        while let Some(block) = self.blocks.last().filter(|block| entries_too || block.kind != BlockKind::Entry) {
            let (span, end) =
                (block.span, if cx.selection.dialect().braces == Braces::Directives { "}" } else { ".endconstseg" });
            cx.messages.report(
                Diagnostic::error("E0701", span, "this block is never closed")
                    .label(format!("expected `{end}` after its last line")),
            );
            cx.attempt(|cx| self.close(cx, span));
        }
    }

    pub(super) fn is_in_constants(&self) -> bool {
        self.blocks.last().is_some_and(|block| block.kind != BlockKind::Entry)
    }

    fn entry(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        self.close_blocks(cx, true);
        let (text, rest) = arguments.raw();
        let name = text.strip_suffix('{').unwrap_or(text).trim_end();
        let (stand_in, span) =
            (format!("unnamed{}", rest.start), Span::new(rest.start, rest.start + name.len() as u32));
        if name.is_empty() {
            cx.messages.report(arguments.missing("a name"));
        }
        self.entries.insert(span.start);
        cx.begin_kernel(self, if name.is_empty() { &stand_in } else { name }, span, Labels::Private)?;
        self.blocks.push(Block { kind: BlockKind::Entry, span: arguments.whole(), awaits_brace: !text.ends_with('{') });
        Ok(())
    }

    fn info_words(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        let records = self.records.entry(open_kernel(cx, arguments)?.section).or_default();
        loop {
            records.push(arguments.bounded(cx, 0..=u32::MAX.into())? as u32);
            if arguments.is_empty() {
                return Ok(());
            }
        }
    }

    fn constants(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        self.close_blocks(cx, false);
        self.needs_cubin.get_or_insert(arguments.span);
        cx.sections.push();
        let segment = segment(cx, arguments);
        let kind = BlockKind::Constants(segment.is_ok().then_some(self.segments.len()));
        self.blocks.push(Block {
            kind,
            span: arguments.whole(),
            awaits_brace: cx.selection.dialect().braces == Braces::Directives,
        });
        self.segments.push(segment?);
        Ok(())
    }

    fn sampler(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        self.needs_cubin.get_or_insert(arguments.span);
        let (name, span) = arguments.name()?;
        let unit = arguments.bounded(cx, 0..=255)?;
        define(cx, &name, span, unit)?;
        self.cubin.samplers.push((name, unit as u32));
        Ok(())
    }

    fn global(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        self.needs_cubin.get_or_insert(arguments.span);
        let (name, span) = arguments.name()?;
        let (offset, offset_span) = arguments.constant(cx)?;
        let offset = arguments.within(offset, offset_span, 0..=i64::from(SPACE_BYTES) - 4)? as u32;
        let size = arguments.bounded(cx, 0..=u32::MAX.into())? as u32;
        define(cx, &name, span, offset.into())?;
        let error =
            Diagnostic::error("E0703", offset_span, format!("an address cannot go at `c{ADDRESS_SPACE}[{offset:#x}]`"));
        if !offset.is_multiple_of(4) {
            return Err(error.label("expected a multiple of 4"));
        }
        if let Some(other) = self.address_slots.insert(offset, span) {
            return Err(error.label("this place is taken").also(other, "by this variable"));
        }
        self.cubin.globals.push(Variable { name, offset, size });
        Ok(())
    }

    /// After layout: gives the constant spaces to the kernels and to the file.
    pub(super) fn add_segments(&mut self, cx: &mut Finished, cubin: &mut Cubin) {
        let kernels: FxHashMap<_, _> =
            cubin.kernels.iter().enumerate().map(|(index, kernel)| (kernel.code, index)).collect();
        for segment in std::mem::take(&mut self.segments) {
            let ((section, start), (_, end)) = (cx.sections.locate(segment.start), cx.sections.locate(segment.end));
            let refuse = |message: &str, label: String| Diagnostic::error("E0703", segment.span, message).label(label);
            if end > SPACE_BYTES.into() {
                cx.messages.report(refuse(
                    "these constants do not fit their space",
                    format!("they end at {end:#x}, and it ends at {SPACE_BYTES:#x}"),
                ));
                continue;
            }
            if segment.space == ADDRESS_SPACE && !cubin.globals.is_empty() {
                cx.messages.report(refuse(
                    "this space holds the addresses of `.globalvar` variables",
                    "choose another space".into(),
                ));
            }
            let spaces = match segment.owner.and_then(|owner| kernels.get(&owner)) {
                Some(&kernel) => &mut cubin.kernels[kernel].spaces,
                None => &mut cubin.spaces,
            };
            let index = spaces.iter().position(|space| space.section == section).unwrap_or_else(|| {
                spaces.push(Space { number: segment.space, section, variables: Vec::new() });
                spaces.len() - 1
            });
            if let (Some(name), None) = (segment.name, segment.owner) {
                spaces[index].variables.push(Variable {
                    name,
                    offset: start as u32,
                    size: end.saturating_sub(start) as u32,
                });
            }
        }
    }
}

fn define(cx: &mut Context, name: &str, span: Span, value: i64) -> Result<()> {
    expect_plain_name(name, span)?;
    let symbol = cx.symbols.mention(name, span);
    cx.symbols.define_constant(symbol, value, span)
}

/// `d.u32 1, 2`: a word for each value, whatever the type says.
fn data(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    if !cudasm::is_type(&arguments.directive()[1..]) {
        return Err(Diagnostic::error("E0321", arguments.span, format!("`{}` names no type", arguments.directive()))
            .label("expected `d.u32`, `d.f32` or the like"));
    }
    loop {
        let value = if let Upcoming::Float { negative, digits } = arguments.upcoming() {
            let (rounded, span) = (float::parse(digits, negative, float::Format::F32), arguments.skip()?);
            let rounded = rounded.filter(|rounded| !rounded.overflow);
            let rounded = rounded.ok_or_else(|| arguments.expected("a float that fits 32 bits", span))?;
            if !rounded.faithful {
                let message = format!("this float loses bits; it becomes {:?}", f32::from_bits(rounded.bits as u32));
                cx.messages.report(Diagnostic::warning("W0336", FLOAT_PRECISION, span, message));
            }
            cx.symbols.number(rounded.bits as i64, span)
        } else {
            arguments.expr(cx)?
        };
        cx.emit_value(value, 4)?;
        if arguments.is_empty() {
            return Ok(());
        }
    }
}

fn open_kernel<'a>(cx: &'a mut Context, arguments: &Arguments) -> Result<&'a mut Kernel> {
    cx.kernel.as_mut().ok_or_else(|| {
        Diagnostic::error("E0701", arguments.span, format!("`{}` describes a kernel", arguments.directive()))
            .label("move it inside an `.entry` or a `.kernel`")
    })
}

/// Handles `.reg 4` and the other resource directives.
fn declare(cx: &mut Context, resource: &Resource, arguments: &mut Arguments) -> Result<()> {
    let (value, span) = arguments.constant(cx)?;
    let kernel = open_kernel(cx, arguments)?;
    arguments.within(value, span, 0..=resource.max.into())?;
    kernel.overrides.retain(|given| given.name != resource.name);
    kernel.overrides.push(Override { name: resource.name, value, span });
    Ok(())
}

/// Reads `SPACE:OFFSET [NAME]`, and goes to that place.
fn segment(cx: &mut Context, arguments: &mut Arguments) -> Result<Segment> {
    let (text, span) = arguments.raw();
    let part = |from: usize, to: usize| Span::new(span.start + from as u32, span.start + to as u32);
    let place_end = text.find(char::is_whitespace).unwrap_or(text.len());
    let colon = text[..place_end].find(':').ok_or_else(|| arguments.expected("`SPACE:OFFSET`", span))?;
    let space = arguments.bounded_at(cx, part(0, colon), 0..=i64::from(SPACES) - 1)? as u32;
    let offset = arguments.bounded_at(cx, part(colon + 1, place_end), 0..=SPACE_BYTES.into())? as u32;

    let owner = cx.kernel.as_ref().map(|kernel| kernel.section);
    let section_name = elf::space_name(space, cx.kernel.as_ref().map(|kernel| &*kernel.name));
    let section = cx.sections.get_or_add(&section_name, sht::PROGBITS, shf::ALLOC, 4);
    cx.sections.set_address(section, 0);
    // Subsections put the blocks in order of offset.
    cx.sections.enter_subsection(section, offset);
    cx.org(offset.into(), span)?;

    let name = Some(text[place_end..].trim_start()).filter(|name| !name.is_empty());
    if let Some(name) = name {
        let span = part(text.len() - name.len(), text.len());
        expect_plain_name(name, span)?;
        let symbol = cx.symbols.mention(name, span);
        cx.define_label(symbol, span)?;
    }
    let start = cx.sections.here();
    Ok(Segment { space, owner, name: name.map(str::to_owned), start, end: start, span })
}
