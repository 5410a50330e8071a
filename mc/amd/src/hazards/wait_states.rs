//! Tracks the registers that a wait-state rule still guards, and finds missing wait states.

use gpuas_mc::flow::{NodeId, Step};
use gpuas_mc::hazard::{DISPUTED, HAZARDS, Hazard, Insertion, Remedy};
use gpuas_mc::isa::{Chip, Inst, OperandValue, Reg};

use super::facts::{Facts, Touch, describe, overlap};
use super::rules::{RULES, RuleSet, Rules};
use crate::table::{generation, inst, name, tag};

/// The most wait states that one `s_nop` gives.
pub fn longest_nop(chip: &Chip) -> u8 {
    if chip.generation < generation::GFX8 { 8 } else { 16 }
}

pub fn nops(chip: &Chip, wait_states: u8) -> Remedy {
    let nop = |done: u8| {
        let count = (wait_states - done).min(longest_nop(chip));
        Insertion(inst::S_NOP, vec![(name::VALUE, OperandValue::Int(i64::from(count) - 1))])
    };
    Remedy::Insert((0..wait_states).step_by(longest_nop(chip).into()).map(nop).collect())
}

/// An instruction that comes too soon after another.
#[derive(Clone, Copy)]
pub struct Shortfall {
    pub needed: u8,
    pub passed: u8,
    pub agreed: bool,
    pub reg: Reg,
    pub first: NodeId,
    /// What the first does to the register, and what the second does.
    pub text: (&'static str, &'static str),
}

impl Shortfall {
    pub fn missing(&self) -> u8 {
        self.needed.saturating_sub(self.passed)
    }

    pub fn hazard(&self, chip: &Chip, node: NodeId) -> Hazard {
        let (register, (first, then)) = (describe(self.reg), self.text);
        let plural = if self.needed == 1 { "" } else { "s" };
        Hazard {
            node,
            code: "W0912",
            group: if self.agreed { HAZARDS } else { DISPUTED },
            message: format!("{then} {register} too soon after {first} it"),
            label: format!("needs {} wait state{plural} before it, and has {}", self.needed, self.passed),
            causes: vec![(self.first, format!("{first} {register} here"))],
            remedy: nops(chip, self.missing()),
        }
    }
}

/// What the code after a call or a jump does. The instruction that leads there is one more wait state.
pub const ELSEWHERE: &str = "the code that this leads to may use";

#[derive(Clone, Default)]
pub struct Recent(Vec<Guarded>);

#[derive(Clone, Copy)]
struct Guarded {
    /// One register.
    reg: Reg,
    rules: RuleSet,
    /// The wait states since `node`.
    passed: u8,
    /// The register has been written again, or may not be the one that `node` wrote.
    disputed: bool,
    node: NodeId,
}

impl Recent {
    /// An instruction that `leaves` for unknown code must satisfy every open rule.
    pub fn check(&self, rules: &Rules, facts: &Facts, leaves: bool, found: &mut impl FnMut(Shortfall)) {
        for guarded in self.0.iter().filter(|guarded| leaves || guarded.rules & facts.closes != 0) {
            let meeting = facts.uses.iter().filter(|used| overlap(used.reg, guarded.reg).is_some());
            let closed = meeting.clone().fold(0, |rules, used| rules | used.closes);
            let surely_closed = meeting.filter(|used| used.certain).fold(0, |rules, used| rules | used.closes);
            let broken = guarded.rules & if leaves { RuleSet::MAX } else { closed };
            for (index, rule) in RULES.iter().enumerate().filter(|(index, _)| broken >> index & 1 == 1) {
                let is_here = closed >> index & 1 == 1;
                found(Shortfall {
                    needed: rules.waits[index] - u8::from(!is_here),
                    passed: guarded.passed,
                    agreed: (rules.agreed & surely_closed) >> index & 1 == 1 && !guarded.disputed,
                    reg: guarded.reg,
                    first: guarded.node,
                    text: (rule.text.0, if is_here { rule.text.1 } else { ELSEWHERE }),
                });
            }
        }
    }

    /// Advances past an instruction that takes `wait_states` wait states.
    pub fn step(&mut self, rules: &Rules, step: &Step<Facts>, wait_states: u8) {
        let facts = step.facts;
        if !self.0.is_empty() {
            for used in facts.uses.iter().filter(|used| used.writes && used.certain) {
                for guarded in self.0.iter_mut().filter(|guarded| overlap(used.reg, guarded.reg).is_some()) {
                    guarded.rules &= rules.outlasting_a_write & !used.opens;
                    guarded.disputed = true;
                }
            }
            self.pass(rules, wait_states);
        }
        for used in facts.uses.iter().filter(|used| facts.opens != 0 && used.opens != 0) {
            self.guard(used, step.node);
        }
    }

    /// For a scalar instruction that automatic mode has just added before `node`.
    pub fn note_scalar_write(&mut self, rules: &Rules, reg: Reg, node: NodeId) {
        let used = Touch::new(reg, name::D, false, true);
        let mut scalar = Inst::default();
        scalar.tags = tag::SALU;
        self.guard(&Touch { opens: rules.roles(&scalar, &used).0, ..used }, node);
    }

    fn guard(&mut self, used: &Touch, node: NodeId) {
        self.0.extend((0..used.reg.count).map(|part| Guarded {
            reg: Reg::new(used.reg.class, used.reg.index + u16::from(part), 1),
            rules: used.opens,
            passed: 0,
            disputed: !used.certain,
            node,
        }));
    }

    pub fn pass(&mut self, rules: &Rules, wait_states: u8) {
        self.0.retain_mut(|guarded| {
            guarded.passed += wait_states;
            guarded.rules &= rules.lasting.get(usize::from(guarded.passed)).unwrap_or(&0);
            guarded.rules != 0
        });
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let known = self.0.len();
        for new in &other.0 {
            let covers = |old: &Guarded| {
                old.reg == new.reg
                    && old.passed <= new.passed
                    && new.rules & !old.rules == 0
                    && old.disputed <= new.disputed
            };
            if !self.0.iter().any(covers) {
                self.0.push(*new);
            }
        }
        self.0.len() > known
    }
}
