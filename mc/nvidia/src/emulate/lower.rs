//! Turns a decoded instruction into an operation that is ready to run. Anything that is not modelled is rejected here.

use gpuas_mc::emulate::float::Rounding;
use gpuas_mc::emulate::{Cause, Facts, Fault, Fields, Late, Memory, Step, Wait, each_lane, in_lanes, vectorized};
use gpuas_mc::isa::{Inst, Reg};

use super::warp::{DISCARDED, LANES, Lanes, Predicate, Source, TRUE, UNIFORM, UNIFORM_PREDICATES, Warp, ZERO};
use super::{Kernel, Semantics};
use crate::sass::{UNIFORM_ZERO, class, name, tag};
use crate::schedule::Counting;

pub type Run<A> = Box<dyn Fn(&mut Warp<A>, &mut Memory) -> Result<Step, Fault> + Send + Sync>;
pub type Lowered<T> = Result<T, Fault>;

pub struct Op<A: Semantics> {
    pub guard: Predicate,
    /// A fault counts only if a lane passes the guard.
    pub run: Lowered<Run<A>>,
}

pub fn stepping<A: Semantics>(
    run: impl Fn(&mut Warp<A>, &mut Memory) -> Result<Step, Fault> + Send + Sync + 'static,
) -> Lowered<Run<A>> {
    Ok(Box::new(run))
}

/// An operation after which the next instruction follows.
pub fn op<A: Semantics>(
    run: impl Fn(&mut Warp<A>, &mut Memory) -> Result<(), Fault> + Send + Sync + 'static,
) -> Lowered<Run<A>> {
    stepping(move |warp, memory| run(warp, memory).map(|()| Step::Next))
}

/// An operation that cannot fail.
pub fn simple<A: Semantics>(run: impl Fn(&mut Warp<A>) + Send + Sync + 'static) -> Lowered<Run<A>> {
    stepping(move |warp, _| {
        run(warp);
        Ok(Step::Next)
    })
}

#[inline]
pub fn lanes<T: Copy>(value: impl Fn(usize) -> T) -> Lanes<T> {
    in_lanes(value)
}

#[inline]
pub fn mask(holds: impl Fn(usize) -> bool) -> u32 {
    vectorized(
        #[inline(always)]
        || (0..LANES as u32).fold(0, |lanes, lane| lanes | u32::from(holds(lane as usize)) << lane),
    )
}

pub struct Lowering<'a, A: Semantics> {
    pub kernel: &'a Kernel<'a, A>,
    pub inst: &'a Inst,
    pub fields: Fields<'a>,
    pub pc: usize,
}

impl<'a, A: Semantics> Lowering<'a, A> {
    pub fn new(kernel: &'a Kernel<'a, A>, inst: &'a Inst, pc: usize) -> Self {
        Self { kernel, inst, fields: Fields(inst), pc }
    }

    pub fn lower(&self, facts: &mut Facts) -> Lowered<Op<A>> {
        self.add_waits(facts);
        let run = A::lower(self).unwrap_or_else(|| Err(self.refused("")));
        Ok(Op { guard: self.predicate(name::LEAD), run })
    }

    fn add_waits(&self, facts: &mut Facts) {
        let Some(control) = (A::ARCHITECTURE.control_at)(self.kernel.code.bytes, self.pc) else { return };
        let own = (A::ARCHITECTURE.facts)(&self.kernel.code.machine, self.inst);
        facts.waits.extend(
            each_lane((control.wait | own.waits).into()).map(|barrier| Wait { counter: barrier as u8, limit: 0 }),
        );
        facts.waits.extend(own.partial_wait.map(|(counter, limit)| Wait { counter, limit }));
        let is_plain_pipeline =
            (own.queue.may_be_fast() || own.counting != Counting::Required) && control.write_barrier.is_none();
        facts.late = (own.is_variable() && !is_plain_pipeline).then_some(Late {
            queue: own.keeps_order().then_some(own.queue as u8),
            counter: control.write_barrier,
            other_counter: control.read_barrier,
            remedy: "a wait for a barrier that covers it",
        });
    }

    /// `detail` follows the name in a sentence.
    pub fn refused(&self, detail: &str) -> Fault {
        let name = self.kernel.code.machine.isa.instruction_name(self.inst.id);
        Fault::not_modelled(format_args!("`{}`{detail}", name.to_ascii_uppercase()))
    }

    /// Refuses an instruction that has this flag or choice.
    pub fn without(&self, field: u16, detail: &str) -> Lowered<()> {
        if self.own(field) == 0 { Ok(()) } else { Err(self.refused(detail)) }
    }

    /// Refuses an instruction that has this mark, flag or choice on an operand.
    pub fn without_mark(&self, field: u16, mark: u16) -> Lowered<()> {
        let name = self.kernel.code.machine.isa.field_name(mark);
        if self.marked(field, mark) { Err(self.refused(&format!(" with `{name}`"))) } else { Ok(()) }
    }

    /// A field of the instruction itself; 0 if it has none.
    pub fn own(&self, field: u16) -> u64 {
        self.fields.part(field, field).unwrap_or(0)
    }

    pub fn is(&self, field: u16) -> bool {
        self.own(field) != 0
    }

    /// Its `neg`, `abs` or `inv`.
    pub fn marked(&self, field: u16, mark: u16) -> bool {
        self.fields.has_part(field, mark)
    }

    pub fn rounding(&self) -> Rounding {
        [Rounding::Nearest, Rounding::Down, Rounding::Up, Rounding::Zero][self.fields.number(name::ROUND) as usize % 4]
    }

    /// The first register of a run, if the field has one.
    pub fn register(&self, field: u16) -> Lowered<Option<usize>> {
        let mut registers = self.fields.registers(field).filter(|reg| matches!(reg.class, class::GPR | class::UGPR));
        registers.next().map(|reg| self.row(reg)).transpose()
    }

    /// The index of a register among a warp's registers.
    pub fn row(&self, reg: Reg) -> Lowered<usize> {
        if reg.class == class::UGPR {
            return Ok(if reg.index == UNIFORM_ZERO { ZERO } else { UNIFORM + usize::from(reg.index) });
        }
        let (index, given) = (usize::from(reg.index), self.kernel.start.registers);
        if index != ZERO && index + usize::from(reg.count) > given {
            return Err(Fault::new(
                Cause::BadAccess,
                format!("`R{index}` is beyond the {given} registers that the kernel asks for"),
            ));
        }
        Ok(index)
    }

    pub fn count(&self, field: u16) -> usize {
        self.fields.register(field).map_or(1, |reg| reg.count.into())
    }

    pub fn result(&self) -> Lowered<usize> {
        Ok(self.register(name::D)?.filter(|&index| index != ZERO).unwrap_or(DISCARDED))
    }

    /// Reads a source. A source that the instruction lacks is 0. A constant has 4 or 8 `bytes`.
    pub fn sized_source(&self, field: u16, bytes: usize) -> Lowered<Source> {
        let part = |part| self.fields.part(field, part);
        Ok(match (self.register(field)?, part(name::BANK).zip(part(name::OFFSET))) {
            (Some(_), _) if self.inst.has(tag::READS_CONSTANT) && part(name::OFFSET).is_some() => {
                return Err(self.refused(" with a bank in registers"));
            }
            (Some(index), _) => Source::Register(index),
            // The high half of a double can stand alone.
            (_, Some((bank, offset))) if bytes == 8 && offset % 8 == 4 => {
                Source::Value(self.kernel.start.constant(bank, offset & 0xffff, 4)? << 32)
            }
            (_, Some((bank, offset))) => Source::Value(self.kernel.start.constant(bank, offset & 0xffff, bytes)?),
            _ => Source::Value(part(name::VALUE).unwrap_or(0)),
        })
    }

    pub fn source(&self, field: u16) -> Lowered<Source> {
        self.sized_source(field, 4)
    }

    pub fn sources(&self) -> Lowered<[Source; 3]> {
        Ok([self.source(name::A)?, self.source(name::B)?, self.source(name::C)?])
    }

    /// Reads a predicate operand. It is true if the instruction lacks it.
    pub fn predicate(&self, field: u16) -> Predicate {
        let reg = self.fields.registers(field).find(|reg| matches!(reg.class, class::PRED | class::UPRED));
        let index = |reg: Reg| usize::from(reg.index) + if reg.class == class::UPRED { UNIFORM_PREDICATES } else { 0 };
        let index = reg.filter(|reg| usize::from(reg.index) != TRUE).map_or(TRUE, index);
        Predicate { index, is_negated: self.marked(field, name::NOT) }
    }

    /// For the result of a function of the three sources.
    pub fn plain(&self, function: impl Fn(u32, u32, u32) -> u32 + Send + Sync + 'static) -> Lowered<Run<A>> {
        self.flagged(move |[a, b, c], _| (function(a, b, c), super::warp::flag::of(function(a, b, c))))
    }

    /// Like `plain`, for a function that also takes the condition code and returns the new one.
    pub fn flagged(&self, function: impl Fn([u32; 3], u32) -> (u32, u32) + Send + Sync + 'static) -> Lowered<Run<A>> {
        let (result, sources, sets_flags) = (self.result()?, self.sources()?, self.is(name::CC));
        simple(move |warp| {
            let ([a, b, c], flags) =
                ([warp.read(sources[0]), warp.read(sources[1]), warp.read(sources[2])], warp.flags);
            warp.write(result, &lanes(|lane| function([a[lane], b[lane], c[lane]], flags[lane]).0));
            if sets_flags {
                warp.write_flags(&lanes(|lane| function([a[lane], b[lane], c[lane]], flags[lane]).1));
            }
        })
    }

    /// How a comparison's outcome is combined with another predicate.
    pub fn combination(&self) -> impl Fn(&Warp<A>, u32) -> u32 + Copy + use<A> {
        let (other, operation) = (self.predicate(name::OTHER), self.own(name::COMBINE));
        move |warp, holds| boolean(operation, holds, warp.test(other))
    }

    /// Writes the outcome of a comparison to two predicates, or to a register.
    pub fn outcome(&self, holds: impl Fn(&Warp<A>) -> u32 + Send + Sync + 'static) -> Lowered<Run<A>> {
        let (combine, [first, second]) =
            (self.combination(), [name::P, name::Q].map(|field| self.predicate(field).index));
        if self.fields.register(name::D).is_none() {
            return simple(move |warp| {
                let holds = holds(warp);
                let [own, opposite] = [holds, !holds].map(|holds| combine(warp, holds));
                warp.set(first, own);
                warp.set(second, opposite);
            });
        }
        let (result, sets_flags, truth) =
            (self.result()?, self.is(name::CC), if self.is(name::BF) { 1_f32.to_bits() } else { u32::MAX });
        simple(move |warp| {
            let holds = combine(warp, holds(warp));
            let values = lanes(|lane| truth * (holds >> lane & 1));
            warp.write(result, &values);
            if sets_flags {
                warp.write_flags(&values.map(super::warp::flag::of));
            }
        })
    }

    /// Writes the outcomes for the low and the high halves to a predicate each, or to a register. `one` is 1.0.
    pub fn packed_outcome(&self, needs_both: bool, one: u32) -> Lowered<impl Fn(&mut Warp<A>, [u32; 2]) + use<A>> {
        let (result, [first, second]) = (self.result()?, [name::P, name::Q].map(|field| self.predicate(field).index));
        let truth = if self.is(name::BF) { one } else { 0xffff };
        Ok(move |warp: &mut Warp<A>, [low, high]: [u32; 2]| {
            warp.write(result, &lanes(|lane| truth * (low >> lane & 1 | (high >> lane & 1) << 16)));
            warp.set(first, if needs_both { low & high } else { low });
            warp.set(second, if needs_both { !(low & high) } else { high });
        })
    }

    /// Takes the first source where `takes_first` says so, and else the second.
    pub fn selection(&self, takes_first: impl Fn(&Warp<A>) -> u32 + Send + Sync + 'static) -> Lowered<Run<A>> {
        let (result, [a, b, _]) = (self.result()?, self.sources()?);
        simple(move |warp| {
            let (first, a, b) = (takes_first(warp), warp.read(a), warp.read(b));
            warp.write(result, &lanes(|lane| if first >> lane & 1 == 1 { a[lane] } else { b[lane] }));
        })
    }
}

/// `operation` is the number of `and`, `or` or `xor`. The next number selects `b`.
#[inline]
pub fn boolean(operation: u64, a: u32, b: u32) -> u32 {
    [a & b, a | b, a ^ b, b][operation as usize % 4]
}
