//! Call frame information, from the `.cfi_` directives. Registers are given by their DWARF numbers.

use gimli::write::{
    CallFrameInstruction as Rule, CommonInformationEntry, Expression, FrameDescriptionEntry, FrameTable,
};
use gimli::{Register, constants, leb128};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::{Sections, address, unwritable};
use crate::assemble::directive::{DirectiveSet, directive_set, each};
use crate::assemble::section::Position;
use crate::assemble::{Arguments, Context};

pub(in crate::assemble) const DIRECTIVES: DirectiveSet = directive_set! {
    flushes: false;
    ".cfi_sections" => |cx, arguments, _| choose_sections(cx, arguments),
    ".cfi_startproc" => |cx, arguments, _| start(cx, arguments),
    ".cfi_endproc" => |cx, arguments, _| {
        let end = cx.sections.here();
        expect_same_section(cx, arguments, end).map(|frame| frame.end = Some(end))
    },
    ".cfi_def_cfa" => |cx, arguments, _| {
        let (register, offset) = (register(cx, arguments)?, offset(cx, arguments, 0)?);
        add(cx, arguments, Rule::Cfa(register, offset))
    },
    ".cfi_def_cfa_register" => |cx, arguments, _| with_register(cx, arguments, Rule::CfaRegister),
    ".cfi_def_cfa_offset" => |cx, arguments, _| {
        let offset = offset(cx, arguments, 0)?;
        add(cx, arguments, Rule::CfaOffset(offset))
    },
    ".cfi_adjust_cfa_offset" => |cx, arguments, _| {
        let offset = open(cx, arguments).map(|frame| frame.cfa_offset).and_then(|base| offset(cx, arguments, base))?;
        add(cx, arguments, Rule::CfaOffset(offset))
    },
    ".cfi_offset" => |cx, arguments, _| with_offset(cx, arguments, 0, Rule::Offset),
    ".cfi_val_offset" => |cx, arguments, _| with_offset(cx, arguments, 0, Rule::ValOffset),
    ".cfi_rel_offset" => |cx, arguments, _| {
        let base = open(cx, arguments)?.cfa_offset;
        with_offset(cx, arguments, -base, Rule::Offset)
    },
    ".cfi_register" => |cx, arguments, _| {
        let rule = Rule::Register(register(cx, arguments)?, register(cx, arguments)?);
        add(cx, arguments, rule)
    },
    ".cfi_restore" => |cx, arguments, _| with_register(cx, arguments, Rule::Restore),
    ".cfi_undefined" => |cx, arguments, _| with_register(cx, arguments, Rule::Undefined),
    ".cfi_same_value" => |cx, arguments, _| with_register(cx, arguments, Rule::SameValue),
    ".cfi_remember_state" => |cx, arguments, _| add(cx, arguments, Rule::RememberState),
    ".cfi_restore_state" => |cx, arguments, _| add(cx, arguments, Rule::RestoreState),
    ".cfi_return_column" => |cx, arguments, _| {
        let register = register(cx, arguments)?;
        open(cx, arguments).map(|frame| frame.return_address = register)
    },
    ".cfi_signal_frame" => |cx, arguments, _| open(cx, arguments).map(|frame| frame.is_signal = true),
    ".cfi_escape" => |cx, arguments, _| escape(cx, arguments),
};

/// The factors and the program counter's number, as LLVM has them for AMD's GPUs. No other target has a convention.
const DATA_ALIGNMENT: i8 = 4;
const PROGRAM_COUNTER: Register = Register(16);

const MAX_OFFSET: i64 = 1 << 30;

struct Frame {
    span: Span,
    start: Position,
    end: Option<Position>,
    rules: Vec<(Position, Rule)>,
    cfa_offset: i32,
    remembered: Vec<i32>,
    return_address: Register,
    is_signal: bool,
}

#[derive(Default)]
pub(super) struct Frames {
    all: Vec<Frame>,
    omits_eh_frame: bool,
    has_debug_frame: bool,
}

impl Frames {
    pub fn has_output(&self) -> bool {
        !self.all.is_empty()
    }
}

fn open<'a>(cx: &'a mut Context, arguments: &Arguments) -> Result<&'a mut Frame> {
    cx.debug.frames.all.last_mut().filter(|frame| frame.end.is_none()).ok_or_else(|| {
        Diagnostic::error("E0360", arguments.span, format!("`{}` stands outside a frame", arguments.directive()))
            .label("expected between `.cfi_startproc` and `.cfi_endproc`")
    })
}

fn expect_same_section<'a>(cx: &'a mut Context, arguments: &Arguments, here: Position) -> Result<&'a mut Frame> {
    let frame = open(cx, arguments)?;
    if frame.start.part == here.part {
        return Ok(frame);
    }
    frame.end = Some(frame.start);
    Err(Diagnostic::error("E0360", arguments.span, "a frame must stay in one section")
        .label("this is in another")
        .also(frame.span, "the frame begins here"))
}

fn never_ended(span: Span) -> Diagnostic {
    Diagnostic::error("E0360", span, "this frame is never ended").label("this has no `.cfi_endproc`")
}

fn start(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    if let Ok(frame) = open(cx, arguments) {
        frame.end = Some(frame.start);
        let error = never_ended(frame.span);
        cx.messages.report(error);
    }
    let (span, start, return_address) = (arguments.span, cx.sections.here(), PROGRAM_COUNTER);
    let (rules, remembered) = (Vec::new(), Vec::new());
    cx.debug.frames.all.push(Frame {
        span,
        start,
        end: None,
        rules,
        cfa_offset: 0,
        remembered,
        return_address,
        is_signal: false,
    });
    // With no initial rules to leave out, `simple` changes nothing.
    match arguments.raw() {
        ("" | "simple", _) => Ok(()),
        (_, span) => Err(arguments.expected("`simple` or nothing", span)),
    }
}

fn choose_sections(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    (cx.debug.frames.omits_eh_frame, cx.debug.frames.has_debug_frame) = (true, false);
    each(cx, arguments, |cx, arguments| {
        match arguments.word()? {
            (".eh_frame", _) => cx.debug.frames.omits_eh_frame = false,
            (".debug_frame", _) => cx.debug.frames.has_debug_frame = true,
            (_, span) => return Err(arguments.expected("`.eh_frame` or `.debug_frame`", span)),
        }
        Ok(())
    })
}

fn register(cx: &mut Context, arguments: &mut Arguments) -> Result<Register> {
    Ok(Register(arguments.bounded(cx, 0..=u16::MAX.into())? as u16))
}

/// The next argument plus `base`.
fn offset(cx: &mut Context, arguments: &mut Arguments, base: i32) -> Result<i32> {
    let base = i64::from(base);
    Ok((arguments.bounded(cx, -MAX_OFFSET - base..=MAX_OFFSET - base)? + base) as i32)
}

fn with_register(cx: &mut Context, arguments: &mut Arguments, rule: fn(Register) -> Rule) -> Result<()> {
    let register = register(cx, arguments)?;
    add(cx, arguments, rule(register))
}

fn with_offset(cx: &mut Context, arguments: &mut Arguments, base: i32, rule: fn(Register, i32) -> Rule) -> Result<()> {
    let (register, offset) = (register(cx, arguments)?, offset(cx, arguments, base)?);
    add(cx, arguments, rule(register, offset))
}

fn add(cx: &mut Context, arguments: &Arguments, rule: Rule) -> Result<()> {
    let here = cx.sections.here();
    let frame = expect_same_section(cx, arguments, here)?;
    match rule {
        Rule::Cfa(_, offset) | Rule::CfaOffset(offset) => frame.cfa_offset = offset,
        Rule::RememberState => frame.remembered.push(frame.cfa_offset),
        Rule::RestoreState => frame.cfa_offset = frame.remembered.pop().unwrap_or(frame.cfa_offset),
        _ => {}
    }
    frame.rules.push((here, rule));
    Ok(())
}

/// gimli writes rules rather than raw bytes, so the bytes are decoded. Only rules without a directive of their own are
/// recognised.
fn escaped_rule(mut bytes: &[u8]) -> Option<Rule> {
    let code = constants::DwCfa(*bytes.split_off_first()?);
    let has_register = code != constants::DW_CFA_def_cfa_expression;
    let mut bytes = gimli::EndianSlice::new(bytes, gimli::LittleEndian);
    let register = Register(if has_register { leb128::read::u16(&mut bytes).ok()? } else { 0 });
    let expression =
        (leb128::read::unsigned(&mut bytes).ok()? == bytes.len() as u64).then(|| Expression::raw(bytes.to_vec()))?;
    match code {
        constants::DW_CFA_def_cfa_expression => Some(Rule::CfaExpression(expression)),
        constants::DW_CFA_expression => Some(Rule::Expression(register, expression)),
        constants::DW_CFA_val_expression => Some(Rule::ValExpression(register, expression)),
        _ => None,
    }
}

fn escape(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    let mut bytes = Vec::new();
    while !arguments.is_empty() {
        bytes.push(arguments.bounded(cx, 0..=255)? as u8);
    }
    let rule = escaped_rule(&bytes).ok_or_else(|| {
        Diagnostic::error("E0360", arguments.whole(), "these bytes are not one rule with an expression")
            .label("expected `DW_CFA_def_cfa_expression`, `DW_CFA_expression` or `DW_CFA_val_expression`")
    })?;
    add(cx, arguments, rule)
}

impl Context {
    pub(super) fn write_frames(&mut self, sections: &mut Sections) -> Result<()> {
        let frames = std::mem::take(&mut self.debug.frames);
        let Some(first) = frames.all.first() else { return Ok(()) };
        if !frames.omits_eh_frame {
            let table = self.frame_table(&frames, true)?;
            table.write_eh_frame(&mut sections.eh_frame).map_err(|error| unwritable(error, first.span))?;
        }
        if frames.has_debug_frame {
            let table = self.frame_table(&frames, false)?;
            table.write_debug_frame(&mut sections.debug_frame).map_err(|error| unwritable(error, first.span))?;
        }
        Ok(())
    }

    fn frame_table(&self, frames: &Frames, is_for_unwinding: bool) -> Result<FrameTable> {
        let encoding = self.dwarf_encoding(if is_for_unwinding { 1 } else { 4 });
        let mut table = FrameTable::default();
        for frame in &frames.all {
            let unit = self.selection.machine.isa.unit;
            let mut common = CommonInformationEntry::new(encoding, unit, DATA_ALIGNMENT, frame.return_address);
            if is_for_unwinding {
                common.fde_address_encoding = constants::DW_EH_PE_pcrel | constants::DW_EH_PE_sdata4;
                common.signal_trampoline = frame.is_signal;
            }
            let (section, start) = self.sections.locate(frame.start);
            self.expect_describable(section)?;
            let distance = |position| (self.sections.locate(position).1 - start) as u32;
            let end = frame.end.ok_or_else(|| never_ended(frame.span))?;
            let mut entry = FrameDescriptionEntry::new(address(section, start), distance(end));
            frame.rules.iter().for_each(|(position, rule)| entry.add_instruction(distance(*position), rule.clone()));
            let common = table.add_cie(common);
            table.add_fde(common, entry);
        }
        Ok(table)
    }
}
