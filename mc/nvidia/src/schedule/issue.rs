//! Checks dual issue and the reuse cache between neighbouring instructions, and each control code by itself.

use gpuas_mc::flow::{NodeId, Transfer};
use gpuas_mc::hazard::{DISPUTED, HAZARDS, Hazard, Remedy};

use super::facts::{Counting, REUSE_SLOTS};
use super::operands::Cacheable;
use super::{Code, Issued};
use crate::control::Control;
use crate::sass::checks::ALIGNMENT;
use crate::sass::tag;

/// What maxas says that a branch or a `BAR` needs, and the least that ptxas gives one.
pub const TRANSFER_STALL: u8 = 5;
/// Stalls of this length need the yield hint, which empties the reuse cache.
pub const ALWAYS_YIELDS: u8 = 12;

#[derive(Clone, Copy)]
struct Cached {
    source: Cacheable,
    node: NodeId,
    overwritten_by: Option<NodeId>,
}

#[derive(Clone, Default)]
pub struct Previous {
    /// The instruction that wants to issue together with the next.
    partner: Option<NodeId>,
    /// The reuse cache, which is not tracked across basic blocks.
    cache: [Option<Cached>; REUSE_SLOTS],
}

impl Previous {
    pub fn step(&mut self, code: &Code, issued: Issued, found: &mut Vec<Hazard>) {
        if let Some(first) = self.partner.take().and_then(|node| code.issued(node)) {
            found.extend(check_pair(code, first, issued).or_else(|| check_paired_texture(code, first, issued)));
        }
        self.partner = (issued.cycles() == 0 && code.architecture.timing.has_dual_issue).then_some(issued.node);
        self.check_reuse(code, issued, found);
        found.extend(check_barriers(code, issued).or_else(|| check_store(code, issued)));
        found.extend(check_alignment(code, issued));
        found.extend(check_yield(code, issued).or_else(|| check_transfer(code, issued)));
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let has_changed = self.partner.is_none() && other.partner.is_some();
        self.partner = self.partner.or(other.partner);
        has_changed
    }

    fn check_reuse(&mut self, code: &Code, issued: Issued, found: &mut Vec<Hazard>) {
        let Issued { node, facts, control, .. } = issued;
        for (slot, (cached, &source)) in self.cache.iter_mut().zip(&facts.cacheable).enumerate() {
            if let Some(Cached { source: kept, node: keeper, overwritten_by: Some(writer) }) = *cached
                && source == Some(kept)
            {
                let causes = vec![(keeper, "keeps the old value".into()), (writer, "overwrites it".into())];
                found.push(stale(code, node, kept, "may get the old value", causes));
            }
            if let Some(source) = source {
                *cached = (control.reuse >> slot & 1 == 1).then_some(Cached { source, node, overwritten_by: None });
            }
            match cached.as_mut().filter(|cached| cached.source.is_among(&facts.writes)) {
                Some(kept) if kept.node == node => {
                    found.push(stale(code, node, kept.source, "keeps the old value, and overwrites it", Vec::new()));
                    *cached = None;
                }
                Some(kept) => kept.overwritten_by = Some(node),
                None => {}
            }
        }
        if !control.keep_running || code.graph.flow(node).transfer != Transfer::None {
            // Another warp may run, and the cache is lost.
            self.cache = Default::default();
        }
    }
}

fn stale(code: &Code, node: NodeId, source: Cacheable, label: &str, causes: Vec<(NodeId, String)>) -> Hazard {
    let name = code.name(source.first);
    Hazard {
        node,
        code: "W0934",
        group: HAZARDS,
        message: format!("the reuse cache would hold a stale `{name}`"),
        label: label.into(),
        causes,
        remedy: Remedy::Change(format!("take the reuse flag off `{name}`"), None),
    }
}

fn check_pair(code: &Code, first: Issued, second: Issued) -> Option<Hazard> {
    let reads_constant =
        |issued: Issued| issued.facts.has(tag::READS_CONSTANT) && !issued.facts.has(tag::CONSTANT_MEMORY);
    let why = match () {
        // Conversions of doubles go to another unit than the rest.
        _ if first.facts.unit == second.facts.unit && !first.facts.has(tag::CONVERSION) => "needs the same unit",
        _ if reads_constant(first) && reads_constant(second) => "reads a constant too",
        _ if second.cycles() == 0 => "has a stall count of 0 too, and pairs do not chain",
        _ => return None,
    };
    let control = Control { stall: 1, ..first.control };
    Some(Hazard {
        node: second.node,
        code: "W0933",
        group: HAZARDS,
        message: "these two instructions cannot issue together".into(),
        label: why.into(),
        causes: vec![(first.node, "its stall count of 0 asks for dual issue".into())],
        remedy: code.change(Issued { control, ..first }, "change the control code there"),
    })
}

/// uam's users saw stale texels from such a pair on a Tegra X1. maxas's SGEMM has them.
fn check_paired_texture(code: &Code, first: Issued, second: Issued) -> Option<Hazard> {
    let barrier = second.control.write_barrier.filter(|_| second.facts.has(tag::TEXTURE))?;
    let control = Control { stall: 1, ..first.control };
    Some(Hazard {
        node: second.node,
        code: "W0937",
        group: DISPUTED,
        message: format!("a wait for {} may end before this texture instruction does", code.barrier_name(barrier)),
        label: "sets it as the second of a pair".into(),
        causes: vec![(first.node, "its stall count of 0 asks for dual issue".into())],
        remedy: code.change(Issued { control, ..first }, "change the control code there"),
    })
}

/// An atomic instruction has a result even if that goes to the zero register.
fn check_store(code: &Code, issued: Issued) -> Option<Hazard> {
    let Issued { node, facts, control, .. } = issued;
    let barrier = control.write_barrier.filter(|_| facts.has(tag::STORE) && !facts.has(tag::LOAD))?;
    let control = Control { write_barrier: None, read_barrier: control.read_barrier.or(Some(barrier)), ..control };
    Some(Hazard {
        node,
        code: "W0936",
        group: HAZARDS,
        message: "a store cannot set a write barrier".into(),
        label: "it has no result".into(),
        causes: Vec::new(),
        remedy: code.change(Issued { control, ..issued }, "use a read barrier: change its control code"),
    })
}

fn check_alignment(code: &Code, issued: Issued) -> Option<Hazard> {
    let run = issued.facts.misaligned?;
    let first = code.program.selection.machine.register_name(run);
    Some(Hazard {
        node: issued.node,
        code: "W0102",
        group: ALIGNMENT,
        message: "this run of registers is misaligned".into(),
        label: format!("uses {} registers from `{first}` on", run.count),
        causes: Vec::new(),
        remedy: Remedy::Change("a pair starts at an even register, and a longer run at a multiple of 4".into(), None),
    })
}

/// Without dual issue these combinations have no meaning, and nvdisasm refuses them.
fn check_yield(code: &Code, issued: Issued) -> Option<Hazard> {
    let Control { stall, keep_running, .. } = issued.control;
    let is_wrong = keep_running && !(1..ALWAYS_YIELDS).contains(&stall) && !code.architecture.timing.has_dual_issue;
    let control = Control { stall: stall.max(1), keep_running: stall == 0, ..issued.control };
    is_wrong.then(|| Hazard {
        node: issued.node,
        code: "W0939",
        group: HAZARDS,
        message: format!("a stall count of {stall} needs the yield hint"),
        label: if stall == 0 { "this chip has no dual issue" } else { "only 1 to 11 can go without" }.into(),
        causes: Vec::new(),
        remedy: code.change(Issued { control, ..issued }, "change its control code"),
    })
}

fn check_transfer(code: &Code, issued: Issued) -> Option<Hazard> {
    const TRANSFERS: u64 = tag::BRANCH | tag::CALL | tag::RETURNS | tag::POP | tag::EXITS | tag::BARRIER | tag::FENCE;
    let control = Control { stall: TRANSFER_STALL, ..issued.control };
    (issued.cycles() < TRANSFER_STALL && issued.facts.has(TRANSFERS)).then(|| Hazard {
        node: issued.node,
        code: "W0938",
        group: DISPUTED,
        message: format!("this instruction needs a stall count of at least {TRANSFER_STALL}"),
        label: format!("stalls for {}", issued.cycles()),
        causes: Vec::new(),
        remedy: code.change(Issued { control, ..issued }, "change its control code"),
    })
}

/// SASS refuses these when it reads the prefix; a `sched` line is read before its instructions.
fn check_barriers(code: &Code, issued: Issued) -> Option<Hazard> {
    let is_legal = |&number: &u8| number < Control::BARRIERS && issued.facts.counting != Counting::Never;
    issued.control.barriers().find(|number| !is_legal(number))?;
    let Control { read_barrier, write_barrier, .. } = issued.control;
    let control = Control {
        read_barrier: read_barrier.filter(is_legal),
        write_barrier: write_barrier.filter(is_legal),
        ..issued.control
    };
    Some(Hazard {
        node: issued.node,
        code: "W0935",
        group: HAZARDS,
        message: "this instruction cannot set that barrier".into(),
        label: if issued.facts.counting != Counting::Never {
            "there are only six barriers"
        } else {
            "it has a fixed latency"
        }
        .into(),
        causes: Vec::new(),
        remedy: code.change(Issued { control, ..issued }, "change its control code"),
    })
}
