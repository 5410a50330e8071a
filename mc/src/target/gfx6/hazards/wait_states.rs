//! The pairs of instructions that the hardware does not keep apart by itself.

use super::facts::{Facts, HARDWARE, Use, VSKIP, describe, overlap};
use crate::hazard::{DISPUTED, HAZARDS, Hazard, NodeId, Remedy, Step};
use crate::isa::{Inst, OperandValue, Reg};
use crate::target::gfx6::table::{class, name, tag};

/// One bit for each of [`RULES`].
pub type RuleSet = u16;

type Role = fn(&Inst, &Use) -> bool;

/// So many wait states must lie between a `first` and a `then` that use the same register.
struct Rule {
    first: Role,
    then: Role,
    waits: u8,
    /// Whether LLVM and Mesa both keep to it.
    agreed: bool,
    /// What `first` does to the register, and what `then` does.
    text: (&'static str, &'static str),
}

const RULES: [Rule; 12] = [
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| has(inst, tag::SMEM) && used.reads,
        waits: 4,
        agreed: true,
        text: ("a vector instruction writes", "a scalar load reads"),
    },
    Rule {
        first: |inst, used| has(inst, tag::SALU) && used.writes && matches!(used.reg.class, class::SGPR | class::TTMP),
        then: |inst, used| has(inst, tag::SMEM) && used.name == name::RESOURCE,
        waits: 4,
        agreed: true,
        text: ("a scalar instruction writes", "a scalar buffer load's descriptor includes"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| has(inst, tag::VMEM) && used.reads && is_scalar(used),
        waits: 5,
        agreed: false,
        text: ("a vector instruction writes", "a buffer or image instruction reads"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |_, used| used.name == name::LANE,
        waits: 4,
        agreed: true,
        text: ("a vector instruction writes", "the lane is selected by"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| has(inst, tag::SCALES_BY_VCC) && used.name == name::MASK,
        waits: 4,
        agreed: true,
        text: ("a vector instruction writes", "`v_div_fmas` reads"),
    },
    Rule {
        first: sets_hardware_register,
        then: |_, used| used.reg.class == HARDWARE && used.reads,
        waits: 2,
        agreed: true,
        text: ("`s_setreg` writes", "`s_getreg` reads"),
    },
    Rule { first: sets_hardware_register, then: sets_hardware_register, waits: 1, agreed: true, text: SET_TWICE },
    Rule { first: sets_hardware_register, then: sets_hardware_register, waits: 2, agreed: false, text: SET_TWICE },
    Rule {
        first: |_, used| used.reg.class == VSKIP && used.writes,
        then: |_, used| used.reg.class == VSKIP && used.reads,
        waits: 2,
        agreed: false,
        text: ("`s_setreg` writes", "a vector instruction depends on"),
    },
    Rule {
        first: |inst, used| has(inst, tag::INTERPOLATION) && used.writes,
        then: |inst, used| has(inst, tag::READS_LANE) && used.reg.class == class::VGPR,
        waits: 1,
        agreed: false,
        text: ("an interpolation writes", "one lane is read from"),
    },
    Rule {
        first: |inst, used| has(inst, tag::SALU) && used.writes && used.reg.class == class::M0,
        then: |inst, used| used.reg.class == class::M0 && (has(inst, tag::MESSAGE | tag::TRACE) || is_global(inst)),
        waits: 1,
        agreed: false,
        text: ("a scalar instruction writes", "a message or GDS instruction reads"),
    },
    Rule {
        first: |inst, used| {
            has(inst, tag::STORE) && used.name == name::DATA && used.reg.count > 2 && has_constant_offset(inst)
        },
        then: |inst, used| has(inst, tag::VALU) && used.writes && used.reg.class == class::VGPR,
        waits: 1,
        agreed: false,
        text: ("a store of more than 64 bits reads", "a vector instruction overwrites"),
    },
];

const SET_TWICE: (&str, &str) = ("`s_setreg` writes", "another `s_setreg` writes");

/// `LASTING[n]` is the rules that need more than `n` wait states.
const LASTING: [RuleSet; 6] = {
    let (mut lasting, mut rule) = ([0; 6], 0);
    while rule < RULES.len() {
        let mut passed = 0;
        while passed < RULES[rule].waits as usize {
            lasting[passed] |= 1 << rule;
            passed += 1;
        }
        rule += 1;
    }
    lasting
};

fn has(inst: &Inst, tags: u64) -> bool {
    inst.tags & tags != 0
}

fn is_scalar(used: &Use) -> bool {
    !matches!(used.reg.class, class::VGPR | HARDWARE | VSKIP)
}

fn vector_writes_scalar(inst: &Inst, used: &Use) -> bool {
    has(inst, tag::VALU) && used.writes && is_scalar(used)
}

fn sets_hardware_register(_: &Inst, used: &Use) -> bool {
    used.reg.class == HARDWARE && used.writes
}

pub fn is_global(inst: &Inst) -> bool {
    inst.operands.iter().any(|operand| operand.name == name::GDS && operand.value == OperandValue::Choice(1))
}

fn has_constant_offset(inst: &Inst) -> bool {
    inst.operands.iter().any(|operand| operand.name == name::SOFFSET && !matches!(operand.value, OperandValue::Reg(_)))
}

/// The rules in which an operand can come first, and those in which it can come second.
pub fn roles(inst: &Inst, used: &Use) -> (RuleSet, RuleSet) {
    RULES.iter().enumerate().fold((0, 0), |(opens, closes), (index, rule)| {
        (
            opens | RuleSet::from((rule.first)(inst, used)) << index,
            closes | RuleSet::from((rule.then)(inst, used)) << index,
        )
    })
}

/// The registers that some rule still guards.
#[derive(Clone, Default)]
pub struct Recent(Vec<Guarded>);

#[derive(Clone, Copy)]
struct Guarded {
    /// One register.
    reg: Reg,
    rules: RuleSet,
    /// The wait states since `node`.
    passed: u8,
    node: NodeId,
}

/// A rule that an instruction would break.
#[derive(Clone, Copy)]
struct Breach {
    rule: &'static Rule,
    guarded: Guarded,
    reg: Reg,
}

impl Breach {
    fn missing(&self) -> u8 {
        self.rule.waits - self.guarded.passed
    }
}

impl Recent {
    pub fn step(&mut self, step: &Step<Facts>, found: &mut Vec<Hazard>) {
        let facts = step.facts;
        if !self.0.is_empty() {
            if self.0.iter().any(|guarded| guarded.rules & facts.closes != 0) {
                self.check(step, found);
            }
            // A later write starts afresh.
            self.0.retain(|guarded| {
                !facts.uses.iter().any(|used| used.writes && overlap(used.reg, guarded.reg).is_some())
            });
            self.pass(match facts.has(tag::NOP) {
                true if !step.written && step.mode.automatic => 0,
                true => (facts.number & 7) as u8 + 1,
                false => 1,
            });
        }
        for used in facts.uses.iter().filter(|used| facts.opens != 0 && used.opens != 0) {
            let one = |part| Reg::new(used.reg.class, used.reg.index + u16::from(part), 1);
            self.0.extend((0..used.reg.count).map(|part| Guarded {
                reg: one(part),
                rules: used.opens,
                passed: 0,
                node: step.node,
            }));
        }
    }

    pub fn pass(&mut self, wait_states: u8) {
        self.0.retain_mut(|guarded| {
            guarded.passed += wait_states;
            guarded.rules &= LASTING.get(usize::from(guarded.passed)).unwrap_or(&0);
            guarded.rules != 0
        });
    }

    fn check(&mut self, step: &Step<Facts>, found: &mut Vec<Hazard>) {
        let mut breaches = Vec::new();
        for (&guarded, used) in
            self.0.iter().flat_map(|guarded| step.facts.uses.iter().map(move |used| (guarded, used)))
        {
            if overlap(used.reg, guarded.reg).is_some() {
                let broken =
                    RULES.iter().enumerate().filter(|(index, _)| guarded.rules & used.closes & 1 << index != 0);
                breaches.extend(broken.map(|(_, rule)| Breach { rule, guarded, reg: guarded.reg }));
            }
        }
        // Automatic mode keeps to every rule.
        let binding = |breach: &Breach| breach.rule.agreed || step.mode.automatic;
        let Some(worst) = breaches.iter().rev().max_by_key(|breach| (binding(breach), breach.missing())) else {
            return;
        };
        let (Breach { rule, guarded, reg }, missing) = (*worst, worst.missing());
        let (register, plural) = (describe(reg), if rule.waits == 1 { "" } else { "s" });
        found.push(Hazard {
            node: step.node,
            code: "W0912",
            group: if rule.agreed { HAZARDS } else { DISPUTED },
            message: format!("{} {register} too soon after {} it", rule.text.1, rule.text.0),
            label: format!("needs {} wait state{plural} before it, and has {}", rule.waits, guarded.passed),
            causes: vec![(guarded.node, format!("{} {register} here", rule.text.0))],
            remedy: Remedy::Insert(vec![format!("s_nop {}", missing - 1)]),
        });
        if binding(worst) {
            self.pass(missing);
        }
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let known = self.0.len();
        for new in &other.0 {
            let covers = |old: &Guarded| old.reg == new.reg && old.passed <= new.passed && new.rules & !old.rules == 0;
            if !self.0.iter().any(covers) {
                self.0.push(*new);
            }
        }
        self.0.len() > known
    }
}
