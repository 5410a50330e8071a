//! Tracks the first instruction of each [`Pair`] until something resolves the hazard.

use gpuas_mc::flow::{NodeId, Step};
use gpuas_mc::isa::Reg;

use super::cure::Finding;
use super::pairs::{Pair, Since, Verdict};
use super::scalar_reads::ScalarReads;
use crate::hazards::facts::{Facts, Touch, overlap};
use crate::hazards::wait_states::ELSEWHERE;

#[derive(Clone, Default)]
pub struct Watch(Vec<Watched>);

#[derive(Clone, Copy)]
struct Watched {
    /// The index among the chip's pairs.
    pair: u8,
    reg: Option<Reg>,
    is_high: Option<bool>,
    since: Since,
    disputed: bool,
    node: NodeId,
}

impl Watched {
    /// Whether it asks for at least as much as `other`.
    fn covers(&self, other: &Self) -> bool {
        (self.pair, self.reg, self.is_high) == (other.pair, other.reg, other.is_high)
            && self.since.covers(other.since)
            && self.disputed <= other.disputed
    }
}

impl Watch {
    pub fn check(&mut self, pairs: &[&Pair], then: &Facts, leaves: bool) -> Vec<Finding> {
        let mut found = Vec::new();
        self.0.retain(|watched| {
            let pair = pairs[usize::from(watched.pair)];
            let is_second = (pair.then)(then) && watched.since.branches >= pair.branches;
            // Each use, with the register that it shares and whether both compilers see it so.
            let meeting = then.uses.iter().filter(|used| is_second && pair.through.is_some_and(|(_, fits)| fits(used)));
            let meeting = meeting.filter_map(|used| {
                let is_other_half = watched.is_high.zip(used.is_high).is_some_and(|(first, then)| first != then);
                Some((Some(overlap(watched.reg?, used.reg)?), !is_other_half && (pair.is_agreed)(then, Some(used))))
            });
            let bare = (is_second && pair.through.is_none()).then(|| (None, (pair.is_agreed)(then, None)));
            let (reg, agreed, text) = match meeting.chain(bare).max_by_key(|&(_, agreed)| agreed) {
                Some((reg, agreed)) => (reg, agreed && !watched.disputed, pair.text.1),
                None if leaves => {
                    (watched.reg, false, if watched.reg.is_some() { ELSEWHERE } else { "other code takes over" })
                }
                None => return true,
            };
            found.push(Finding {
                first: watched.node,
                reg,
                text: (pair.text.0, text),
                name: pair.name,
                cure: pair.cure,
                agreed,
            });
            // Keep a hazard that the other compiler may still see, until its workaround is applied.
            !watched.disputed
        });
        found
    }

    pub fn pass(&mut self, pairs: &[&Pair], between: &Facts) {
        self.0.retain_mut(|watched| {
            let verdict = (pairs[usize::from(watched.pair)].after)(between, &mut watched.since);
            watched.disputed |= verdict == Verdict::Disputed;
            verdict != Verdict::Over
        });
    }

    /// `reads` are those that came before the instruction's writes.
    pub fn open(&mut self, pairs: &[&Pair], step: &Step<Facts>, reads: ScalarReads) {
        let facts = step.facts;
        for (index, pair) in (0..).zip(pairs).filter(|(_, pair)| (pair.first)(facts)) {
            let mut add = |used: Option<&Touch>, agreed: bool| {
                let new = Watched {
                    pair: index,
                    reg: used.map(|used| used.reg),
                    is_high: used.and_then(|used| used.is_high),
                    since: Since::of(facts),
                    disputed: !agreed || !(pair.is_agreed)(facts, used),
                    node: step.node,
                };
                self.0.retain(|old| !new.covers(old));
                self.0.push(new);
            };
            let Some((fits, _)) = pair.through else {
                add(None, true);
                continue;
            };
            for used in facts.uses.iter().filter(|used| fits(used)) {
                let agreed = if pair.follows_a_read { reads.agree_on(used) } else { Some(true) };
                agreed.inspect(|&agreed| add(Some(used), agreed && used.certain));
            }
        }
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let known = self.0.len();
        for new in &other.0 {
            if !self.0.iter().any(|old| old.covers(new)) {
                self.0.push(*new);
            }
        }
        self.0.len() > known
    }
}
