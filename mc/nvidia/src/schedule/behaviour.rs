//! An instruction as the shared allocator, scheduler and report see it.

use gpuas_mc::backend::pipeline::{self, Behaviour, Kind, Pairing};
use gpuas_mc::isa::Chip;

use super::facts::{Facts, LONGEST_STALL};
use super::operands::Guard;
use super::timing::Timing;
use super::unit::Unit;
use crate::control::Control;
use crate::sass::tag;

/// A variable-latency instruction has usually read its sources after this many cycles.
pub const SOURCES_READ: u16 = 20;

impl Facts {
    /// The cycles that a variable-latency result usually takes. They are assumptions, and not limits.
    pub fn usual_latency(&self) -> u16 {
        match self.unit {
            Unit::Memory => 200,
            Unit::Double => 48,
            Unit::Shared | Unit::Constant | Unit::Attribute | Unit::System => 28,
            _ => 18,
        }
    }

    pub fn pairing(&self) -> Pairing {
        match self.unit {
            Unit::Alu
                if !self.is_variable()
                    && !self.packs_predicates
                    && !self.has(tag::CONTROL_WORD)
                    && !self.writes.is_empty() =>
            {
                Pairing::First
            }
            // A texture instruction may be waited for too early as the second of a pair.
            Unit::Memory | Unit::Shared if !self.has(tag::TEXTURE | tag::SURFACE | tag::FENCE | tag::CACHE_CONTROL) => {
                Pairing::Second
            }
            _ => Pairing::Alone,
        }
    }

    /// Whether it can be the second of a dual-issued pair. ptxas and maxas agree on this.
    pub fn may_end_pair(&self) -> bool {
        self.pairing() == Pairing::Second || self.has(tag::BRANCH | tag::BARRIER) && !self.has(tag::READS_CONSTANT)
    }

    fn kind(&self) -> Kind {
        match self.unit {
            _ if self.has(tag::CONTROL_WORD) => Kind::Metadata,
            _ if self.waits != 0 || self.partial_wait.is_some() => Kind::Wait,
            _ if self.has(tag::FLOW | tag::DISCARDS | tag::EXITS | tag::TRAP) => Kind::Control,
            _ if self.has(tag::BARRIER | tag::FENCE | tag::CACHE_CONTROL) => Kind::Barrier,
            Unit::Memory if self.has(tag::TEXTURE | tag::SURFACE) => Kind::Texture,
            Unit::Memory => Kind::Global,
            Unit::Shared => Kind::Shared,
            Unit::Constant => Kind::Constant,
            // Such as a `NOP`, or a read of the clock.
            Unit::Alu | Unit::System if self.writes.is_empty() || self.unit == Unit::System && !self.is_variable() => {
                Kind::Other
            }
            Unit::Attribute => Kind::Other,
            Unit::Alu | Unit::Fma | Unit::Half => Kind::Arithmetic,
            Unit::Uniform => Kind::Scalar,
            Unit::Matrix => Kind::Matrix,
            _ => Kind::Slow,
        }
    }

    pub fn behaviour(&self, timing: &Timing, chip: &Chip, control: Option<Control>) -> Behaviour {
        let is_late = self.is_variable();
        let own = |&register| (timing.distance)(chip, self, register, Some(self));
        let fixed = self.writes.iter().map(own).max().unwrap_or((timing.read_within)(self));
        let mut behaviour = Behaviour {
            guard: match self.guard {
                Guard::ALWAYS => pipeline::Guard::Always,
                guard if guard == Guard::ALWAYS.opposite() => pipeline::Guard::Sometimes,
                guard => pipeline::Guard::When(guard.predicate().reg(), !guard.is_negated()),
            },
            is_late,
            hold: if is_late { SOURCES_READ } else { (timing.read_within)(self).into() },
            pairing: match () {
                _ if !timing.has_dual_issue => Pairing::Alone,
                _ if self.may_end_pair() => Pairing::Second,
                _ => self.pairing(),
            },
            slots: self.cacheable.map(|source| source.map(|source| source.first.reg())),
            stall: control
                .map(|control| if control.stall == 0 && !control.keep_running { LONGEST_STALL } else { control.stall }),
            ..Behaviour::new(self.kind(), 1, if is_late { self.usual_latency() } else { fixed.into() })
        };
        let control = control.unwrap_or(Control::UNSCHEDULED);
        let signals = [(control.write_barrier, behaviour.latency), (control.read_barrier, behaviour.hold)];
        behaviour.signals.extend(
            signals
                .into_iter()
                .filter_map(|(barrier, cycles)| Some((barrier.filter(|&number| number < Control::BARRIERS)?, cycles))),
        );
        for (barrier, wait) in (0..).zip(&mut behaviour.waits) {
            let partial = self.partial_wait.filter(|&(own, _)| own == barrier).map(|(_, left)| left);
            *wait = ((control.wait | self.waits) >> barrier & 1 == 1).then_some(0).or(partial);
        }
        behaviour
    }
}
