//! Directives that keep a listing editable, by updating register counts and line tables when the code changes.

use gpuas_syntax::diag::{Diagnostic, Result};

use super::{DirectiveSet, directive_set};
use crate::assemble::emit::leb128;
use crate::assemble::{Arguments, Context};
use crate::object_listing::LineProgram;

pub(super) const DIRECTIVES: DirectiveSet = directive_set! {
    flushes: true;
    ".raise_counts" => |cx, _, _| {
        cx.raises_counts = true;
        Ok(())
    },
    ".line_program" => |cx, arguments, _| {
        let mut byte = || arguments.bounded(cx, 1..=255).map(|value| value as u8);
        cx.line_program = Some(LineProgram { unit: byte()?, line_range: byte()?, opcode_base: byte()? });
        Ok(())
    },
    ".line_step" => |cx, arguments, _| step(cx, arguments),
};

/// `.line_step distance, byte...` emits the bytes, or re-encodes them if the distance has changed.
fn step(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    let refuse = |span, message: &str, label: String| Diagnostic::error("E0321", span, message).label(label);
    let ((distance, span), mut bytes) = (arguments.constant(cx)?, Vec::new());
    while !arguments.is_empty() {
        bytes.push(arguments.bounded(cx, 0..=255)? as u8);
    }
    let step = cx
        .line_program
        .and_then(|program| Some((program, program.step(&bytes).filter(|step| step.length == bytes.len())?)));
    let (program, step) = step.ok_or_else(|| {
        refuse(
            arguments.whole(),
            "these bytes are no step of a line table",
            "expected opcodes that advance the address, after `.line_program`".into(),
        )
    })?;
    if distance != step.distance as i64 {
        if distance < 0 || distance % i64::from(program.unit) != 0 {
            let label = format!("expected a multiple of {}, and 0 or more", program.unit);
            return Err(refuse(span, &format!("a line table cannot advance by {distance} bytes"), label));
        }
        bytes = vec![LineProgram::ADVANCE];
        bytes.extend(leb128(distance / i64::from(program.unit), false, 1).into_iter().chain(step.row));
    }
    cx.emit_bytes(&bytes, span)
}
