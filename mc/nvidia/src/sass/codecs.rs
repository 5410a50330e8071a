//! Operands that rows cannot describe, and that every instruction set has.

use gpuas_mc::isa::{Codec, Coded, Refusal, Value};
use gpuas_syntax::Span;

pub use super::float::FLOAT;
use crate::control::Control;

/// The prefix. Its argument says whether the instruction may set barriers.
pub const CONTROL_CODE: Codec = Codec {
    noun: "a control code such as `--:-:-:-:1`",
    words: &[],
    read: |operands| {
        let (atom, text) = (operands.peek(), operands.peek_text());
        if atom.value != Value::Raw {
            return Err(Refusal::Other);
        }
        operands.take();
        match Control::parse(text, operands.arguments[0] != 0) {
            Ok(control) => Ok(Coded::all(control.bits().into())),
            Err((place, message)) => {
                let span =
                    Span { start: atom.span.start + place.start as u32, end: atom.span.start + place.end as u32 };
                Err(operands.wrong(span, || message.into()))
            }
        }
    },
    print: |shown, out| {
        let control = Control::from_bits(shown.value as u32);
        let legal = control.barriers().all(|barrier| barrier < Control::BARRIERS && shown.arguments[0] != 0);
        if legal {
            control.print(out);
        }
        legal
    },
};

/// The barriers that `DEPBAR` waits for: `{3,0}`.
pub const BARRIER_SET: Codec = Codec {
    noun: "a set of barriers such as `{3,0}`",
    words: &[],
    read: |operands| {
        if !operands.eat("{") {
            return Err(Refusal::Other);
        }
        let mut set = 0;
        loop {
            let atom = operands.take();
            match atom.value {
                Value::Int { value: barrier @ 0..6, .. } => set |= 1 << barrier,
                _ => return Err(operands.wrong(atom.span, || "expected a barrier from 0 to 5".into())),
            }
            if operands.eat("}") {
                return Ok(Coded::all(set));
            }
            if !operands.eat(",") {
                return Err(operands.wrong(operands.peek().span, || "expected `,` or `}`".into()));
            }
        }
    },
    print: |shown, out| {
        let mut before = '{';
        for barrier in (0..Control::BARRIERS).rev().filter(|barrier| shown.value >> barrier & 1 == 1) {
            out.push(std::mem::replace(&mut before, ','));
            out.push_decimal(barrier);
        }
        out.push('}');
        true
    },
};

/// The signs of the two sources of `FSWZADD`: positive, negative or zero.
const QUAD_SIGNS: [[&str; 4]; 2] = [["PP", "NP", "PN", "ZP"], ["PP", "PN", "NP", "ZP"]];

/// Its argument chooses their order.
pub const QUAD_OPERATIONS: Codec = Codec {
    noun: "four of `PP`, `NP`, `PN` and `ZP` in one word",
    words: &[],
    read: |operands| {
        let (text, names) = (operands.peek_text().as_bytes(), QUAD_SIGNS[operands.arguments[0] as usize]);
        let append =
            |all: u64, pair: &[u8]| Some(all << 2 | names.iter().position(|signs| signs.as_bytes() == pair)? as u64);
        let value = text.chunks(2).try_fold(0, append).filter(|_| text.len() == 8).ok_or(Refusal::Other)?;
        operands.take();
        Ok(Coded::all(value))
    },
    print: |shown, out| {
        out.extend(
            [6, 4, 2, 0].map(|shift| QUAD_SIGNS[shown.arguments[0] as usize][(shown.value >> shift & 3) as usize]),
        );
        true
    },
};
