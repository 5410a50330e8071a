//! The hazards that depend only on an instruction and its immediate predecessors.

use gpuas_mc::flow::{Graph, NodeId, Step};
use gpuas_mc::hazard::{DISPUTED, HAZARDS, Hazard, Insertion, Remedy};
use gpuas_mc::isa::{Chip, OperandValue};

use crate::codecs::DEALLOC_VGPRS;
use crate::hazards::clause_members;
use crate::hazards::facts::{Facts, mark, overlap};
use crate::hazards::wait_states::nops;
use crate::hazards::waits::{EXP, single_wait};
use crate::registers::FAULTY_BRANCH;
use crate::table::{feature, generation, inst, name, tag};

struct Fault {
    message: &'static str,
    agreed: bool,
    /// The other instruction, and the text under it.
    cause: Option<(NodeId, &'static str)>,
    remedy: Remedy,
}

impl Fault {
    fn new(message: &'static str, remedy: Remedy) -> Self {
        Self { message, agreed: true, cause: None, remedy }
    }

    fn needing(message: &'static str, advice: &str) -> Self {
        Self::new(message, Remedy::Change(advice.into(), None))
    }
}

/// Whether an image instruction of GFX10 lists its addresses.
fn lists_addresses(facts: &Facts) -> bool {
    facts.has(tag::IMAGE) && facts.bytes > 8
}

fn on_rdna1(chip: &Chip, graph: &Graph<Facts>, node: NodeId, before: &Facts) -> Option<Fault> {
    let facts = graph.facts(node);
    let after_previous =
        |message, cause| Fault { cause: Some((node - 1, cause)), ..Fault::new(message, nops(chip, 1)) };
    Some(match () {
        _ if facts.is(mark::ODD_OFFSET) && lists_addresses(before) && before.bytes >= 16 => after_previous(
            "a buffer instruction with this offset cannot follow a long list of addresses",
            "the list is here",
        ),
        _ if lists_addresses(facts) && before.id == inst::V_WRITELANE_B32 => Fault {
            agreed: false,
            ..after_previous("a list of addresses cannot follow `v_writelane_b32`", "that is here")
        },
        _ if facts.id == inst::S_INST_PREFETCH => Fault::needing("`s_inst_prefetch` may hang the GPU", "leave it out"),
        _ if facts.has(tag::BRANCH) && 4 * i64::from(facts.number) == FAULTY_BRANCH.distance => Fault::needing(
            "a branch over 63 dwords goes wrong",
            "write a label, and an `s_nop` is added where it is needed",
        ),
        _ => {
            let member = clause_members(graph, node).find(|&member| lists_addresses(graph.facts(member)))?;
            let fault = Fault::needing("a clause cannot hold a list of addresses", "leave the `s_clause` out");
            Fault { cause: Some((member, "the list is here")), ..fault }
        }
    })
}

/// Lets the waves that have yet to export go first.
fn yield_after_exports(ends: bool) -> Remedy {
    let with_number = |id, value| Insertion(id, vec![(name::VALUE, OperandValue::Int(value))]);
    let mut lines = vec![with_number(inst::S_SETPRIO, 0)];
    lines.extend((!ends).then(|| single_wait(EXP, 0)));
    lines.extend([0; 2].map(|count| with_number(inst::S_NOP, count)));
    lines.extend((!ends).then(|| with_number(inst::S_SETPRIO, 2)));
    Remedy::Insert(lines)
}

fn since_gfx11(chip: &Chip, node: NodeId, facts: &Facts, before: &Facts) -> Option<Fault> {
    let overwrites_source = || {
        let mut results = facts.uses.iter().filter(|used| used.writes && used.is_vector());
        results.any(|result| facts.uses.iter().any(|used| used.reads && overlap(used.reg, result.reg).is_some()))
    };
    let yields = facts.id == inst::S_SETPRIO && facts.number == 0;
    Some(match facts.id {
        _ if before.has(tag::EXPORT) && chip.has(feature::EXPORT_PRIORITY) && !facts.has(tag::EXPORT) && !yields => {
            Fault {
                // RADV omits this workaround if it is given only the chip's name.
                agreed: false,
                cause: Some((node - 1, "the last export is here")),
                ..Fault::new(
                    "a wave must lower its priority after its exports",
                    yield_after_exports(facts.has(tag::EXIT)),
                )
            }
        }
        inst::S_SENDMSG if u64::from(facts.number) == DEALLOC_VGPRS && !before.has(tag::NOP) => {
            Fault::new("an `s_nop` must come before the vector registers are given up", nops(chip, 1))
        }
        inst::V_MAD_U64_U32 | inst::V_MAD_I64_I32 if chip.has(feature::TRANS_USE_BUG) && overwrites_source() => Fault {
            agreed: false,
            ..Fault::needing("this product may read part of its own result", "give the result registers of its own")
        },
        _ => return None,
    })
}

pub fn check(chip: &Chip, graph: &Graph<Facts>, step: &Step<Facts>, found: &mut Vec<Hazard>) {
    const NOTHING: Facts = Facts::added(inst::S_WAIT_IDLE, 0);
    let before = step.node.checked_sub(1).map_or(&NOTHING, |node| graph.facts(node));
    let fault = match () {
        _ if chip.has(feature::RDNA1) => on_rdna1(chip, graph, step.node, before),
        _ if chip.is_since(generation::GFX11) => since_gfx11(chip, step.node, step.facts, before),
        _ => None,
    };
    found.extend(fault.map(|Fault { message, agreed, cause, remedy }| Hazard {
        node: step.node,
        code: "W0917",
        group: if agreed { HAZARDS } else { DISPUTED },
        message: message.into(),
        label: format!("on {}, by a fault of the hardware", chip.name),
        causes: cause.map(|(node, text)| (node, text.into())).into_iter().collect(),
        remedy,
    }));
}
