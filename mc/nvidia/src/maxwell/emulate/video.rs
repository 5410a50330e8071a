//! Arithmetic on bytes and halves of registers.

use gpuas_mc::emulate::float::relation;
use gpuas_mc::isa::OperandValue;

use super::{Lowered, Lowering};
use crate::emulate::bits::extend;
use crate::emulate::lower::mask;
use crate::maxwell::table::{inst, name};

/// A byte, a half or all of a source.
#[derive(Clone, Copy)]
struct Part {
    shift: u32,
    bits: u32,
    is_signed: bool,
    sign: i64,
}

impl Part {
    fn of(self, value: u32) -> i64 {
        self.sign * extend(value >> self.shift, self.bits, self.is_signed)
    }
}

impl Lowering<'_> {
    pub fn video(&self) -> Option<Lowered> {
        let (relations, wraps, takes_greater) = (self.own(name::TEST) as u8, self.is(name::W), self.is(name::MX));
        let (increment, count) =
            (self.fields.number(name::ADDS_ONE) as i64, move |b: i64| if wraps { b % 32 } else { b.min(32) });
        Some(match self.inst.id {
            inst::VADD => self.video_result(move |a, b| (a + b + increment).into()),
            inst::VABSDIFF => self.video_result(|a, b| (a - b).abs().into()),
            inst::VMNMX => self.video_result(move |a, b| if takes_greater { a.max(b) } else { a.min(b) }.into()),
            inst::VSET => self.video_result(move |a, b| (relation(a, b) & relations != 0).into()),
            inst::VSHL => self.video_result(move |a, b| i128::from(a) << count(b)),
            inst::VSHR => self.video_result(move |a, b| (a >> count(b)).into()),
            inst::VMAD => self.video_product(increment),
            inst::VSETP => self.sources().and_then(|[a, b, _]| {
                let [of_a, of_b] = self.parts();
                self.outcome(move |warp| {
                    let (a, b) = (warp.read(a), warp.read(b));
                    mask(|lane| relation(of_a.of(a[lane]), of_b.of(b[lane])) & relations != 0)
                })
            }),
            _ => return None,
        })
    }

    fn parts(&self) -> [Part; 2] {
        // Types that are left out are signed.
        let mut types = self
            .inst
            .operands
            .iter()
            .filter(|operand| operand.name == name::TYPES)
            .map(|operand| operand.value != OperandValue::Choice(0));
        let is_shift = matches!(self.inst.id, inst::VSHL | inst::VSHR);
        [name::A, name::B].map(|field| {
            let chosen = self.inst.operands.iter().find(|operand| operand.name == field && operand.part == name::PART);
            let whole = if self.fields.register(field).is_some() { 32 } else { 16 };
            let bits = chosen.map_or(whole, |part| 32 >> self.kernel.code.machine.isa.field(part.field).width);
            Part {
                shift: bits * self.fields.part(field, name::PART).unwrap_or(0) as u32,
                bits,
                is_signed: types.next().unwrap_or(true) && !(is_shift && field == name::B),
                sign: if self.marked(field, name::NEG) { -1 } else { 1 },
            }
        })
    }

    /// The second step merges the result into a part of the third source, or combines the two.
    fn video_result(&self, function: impl Fn(i64, i64) -> i128 + Send + Sync + 'static) -> Lowered {
        let ([of_a, of_b], step, saturates, is_signed) =
            (self.parts(), self.own(name::STEP), self.is(name::SAT), self.is(name::TO));
        let (shift, bits) = [(16, 16), (0, 16), (0, 8), (16, 8)].get(step as usize).copied().unwrap_or((0, 32));
        self.plain(move |a, b, c| {
            let (exact, other) = (function(of_a.of(a), of_b.of(b)), i128::from(extend(c, 32, is_signed)));
            let value = if saturates { saturated(exact, bits, is_signed) } else { exact };
            let place = u32::MAX >> (32 - bits) << shift;
            match step {
                4 => (value + other) as u32,
                5 => value.min(other) as u32,
                6 => value.max(other) as u32,
                _ => c & !place | (value as u32) << shift & place,
            }
        })
    }

    fn video_product(&self, increment: i64) -> Lowered {
        let ([of_a, of_b], saturates, shift) =
            (self.parts(), self.is(name::SAT), [0, 7, 15][self.own(name::SHIFT) as usize % 3]);
        let [of_product, of_addend] = [name::NEG_A, name::NEG_C].map(|field| if self.is(field) { -1 } else { 1 });
        let is_signed = of_a.is_signed || of_b.is_signed || of_product.min(of_addend) < 0;
        self.plain(move |a, b, c| {
            let product = of_product * i128::from(of_a.of(a)) * i128::from(of_b.of(b));
            let sum = (product + of_addend * i128::from(extend(c, 32, is_signed)) + i128::from(increment)) >> shift;
            (if saturates { saturated(sum, 32, is_signed) } else { sum }) as u32
        })
    }
}

fn saturated(value: i128, bits: u32, is_signed: bool) -> i128 {
    if is_signed { value.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { value.clamp(0, (1 << bits) - 1) }
}
