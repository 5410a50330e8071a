//! Flattens rows by removing nesting that only helps their authors: an operand with one alternative is inlined.

use std::rc::Rc;

use gpuas_tables::{Op, Pattern, Row, Variants, Word, usage};
use rustc_hash::FxHashMap;

use crate::compile::Tables;

/// A list of alternatives (ways), in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Choice(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// Any step that does not refer to a table.
    Op(Op),
    Choice(Choice),
    AnyOrder(Vec<Choice>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Way {
    pub pattern: Pattern,
    pub variants: Variants,
    /// The modes in which it is printed.
    pub usage: u8,
    pub bytes: u8,
    pub nodes: Vec<Node>,
}

impl Way {
    pub const EMPTY: Self = Self {
        pattern: Pattern { value: Word::EMPTY, mask: Word::EMPTY },
        variants: Variants::ALL,
        usage: usage::PRINTED,
        bytes: 0,
        nodes: Vec::new(),
    };

    /// This alternative's conditions, without its nodes.
    pub fn bare(&self) -> Self {
        Self { nodes: Vec::new(), ..*self }
    }

    /// Whether its pattern is its only condition, and it leaves the length alone.
    pub fn is_plain(&self) -> bool {
        Self { pattern: self.pattern, ..Self::EMPTY } == self.bare()
    }

    /// None if the two contradict each other.
    fn then(mut self, next: &Self) -> Option<Self> {
        self.nodes.extend_from_slice(&next.nodes);
        Some(Self {
            pattern: self.pattern.and(next.pattern)?,
            variants: Some(self.variants & next.variants).filter(|variants| !variants.is_empty())?,
            usage: Some(self.usage & next.usage).filter(|&usage| usage != 0)?,
            bytes: self.bytes.max(next.bytes),
            nodes: self.nodes,
        })
    }
}

#[derive(Default)]
pub struct Simplifier {
    is_reading: bool,
    choices: Vec<Rc<[Way]>>,
    depths: Vec<usize>,
    known: FxHashMap<Rc<[Way]>, Choice>,
    tables: FxHashMap<u16, Choice>,
    absences: FxHashMap<Choice, Choice>,
}

impl Simplifier {
    pub fn for_reading() -> Self {
        Self { is_reading: true, ..Self::default() }
    }

    pub fn ways(&self, choice: Choice) -> Rc<[Way]> {
        self.choices[choice.0].clone()
    }

    /// The maximum nesting depth of choices within an alternative.
    pub fn depth(&self, way: &Way) -> usize {
        let depth = |node: &Node| match node {
            Node::Op(_) => None,
            Node::Choice(choice) => Some(self.depths[choice.0]),
            // A member that is left out is a choice inside the group's.
            Node::AnyOrder(members) => members.iter().map(|member| self.depths[member.0] + 1).max(),
        };
        way.nodes.iter().filter_map(depth).max().unwrap_or(0)
    }

    /// Some steps of a row, with the conditions that they add to the row's own. None if they can never be met.
    pub fn steps(&mut self, tables: &Tables, ops: &[Op]) -> Option<Way> {
        let mut way = Way::EMPTY;
        for &op in ops {
            match op {
                Op::Table(table) => {
                    let choice = self.table(tables, table);
                    way = self.append(way, choice)?;
                }
                Op::AnyOrder(group) => {
                    let members = tables.rows_of(group).iter().flat_map(|member| tables.steps(member));
                    let members = members.filter_map(|op| match op {
                        Op::Table(table) => Some(self.table(tables, table)),
                        _ => None,
                    });
                    way.nodes.push(Node::AnyOrder(members.collect()));
                }
                op => way.nodes.push(Node::Op(op)),
            }
        }
        Some(way)
    }

    fn table(&mut self, tables: &Tables, table: u16) -> Choice {
        if let Some(&choice) = self.tables.get(&table) {
            return choice;
        }
        let mut way = |row: &Row| {
            let (variants, bytes) = (tables.variants_of(row), row.bytes);
            let usage = if self.is_reading { usage::PRINTED } else { row.usage & usage::PRINTED };
            Way { pattern: tables.pattern(row), variants, usage, bytes, ..Way::EMPTY }
                .then(&self.steps(tables, &tables.steps(row))?)
        };
        let mut ways: Vec<_> = tables.rows_of(table).iter().filter_map(&mut way).collect();
        // Text that could be a prefix always is one, so try the alternatives that read text first.
        if self.is_reading && tables.prefixes.contains(&table) {
            ways.sort_by_key(|way| way.nodes.is_empty());
        }
        let choice = self.choice(ways);
        self.tables.insert(table, choice);
        choice
    }

    /// Builds a choice. An alternative that is only another choice is replaced by that choice's alternatives.
    pub fn choice(&mut self, ways: Vec<Way>) -> Choice {
        let open = |way: Way| match way.nodes[..] {
            [Node::Choice(inner)] => self.ways(inner).iter().filter_map(|inner| way.bare().then(inner)).collect(),
            _ => vec![way],
        };
        let ways: Rc<[Way]> = ways.into_iter().flat_map(open).collect();
        let depth = ways.iter().map(|way| self.depth(way)).max().unwrap_or(0) + 1;
        *self.known.entry(ways.clone()).or_insert_with(|| {
            self.depths.push(depth);
            self.choices.push(ways);
            Choice(self.choices.len() - 1)
        })
    }

    fn append(&self, mut way: Way, choice: Choice) -> Option<Way> {
        match &*self.choices[choice.0] {
            [] => return None,
            [only] => return way.then(only),
            _ => way.nodes.push(Node::Choice(choice)),
        }
        Some(way)
    }

    /// The ways in which a choice reads no text.
    pub fn absence(&mut self, choice: Choice) -> Choice {
        if let Some(&absence) = self.absences.get(&choice) {
            return absence;
        }
        let ways = self.ways(choice).iter().filter_map(|way| self.leave_out(way.bare(), &way.nodes)).collect();
        let absence = self.choice(ways);
        self.absences.insert(choice, absence);
        absence
    }

    /// Extends `way` with `nodes` matching no text. Returns `None` if they need some text.
    pub fn leave_out(&mut self, mut way: Way, nodes: &[Node]) -> Option<Way> {
        for node in nodes {
            let choices = match node {
                Node::Op(Op::Check(_)) => {
                    way.nodes.push(node.clone());
                    continue;
                }
                Node::Op(_) => return None,
                Node::Choice(choice) => std::slice::from_ref(choice),
                Node::AnyOrder(members) => members,
            };
            for &choice in choices {
                let absence = self.absence(choice);
                way = self.append(way, absence)?;
            }
        }
        Some(way)
    }

    /// The alternatives in which a choice reads some text, split by which node reads the first text.
    pub fn presence(&mut self, choice: Choice) -> Choice {
        let mut present = Vec::new();
        for way in self.ways(choice).iter() {
            if self.leave_out(way.bare(), &way.nodes).is_none() {
                present.push(way.clone());
                continue;
            }
            for (at, node) in way.nodes.iter().enumerate() {
                let Some(before) = self.leave_out(way.bare(), &way.nodes[..at]) else { break };
                for (first, others) in beginnings(node) {
                    let first = self.presence(first);
                    let after = Way { nodes: [others.as_slice(), &way.nodes[at + 1..]].concat(), ..Way::EMPTY };
                    present.extend(self.append(before.clone(), first).and_then(|way| way.then(&after)));
                }
            }
        }
        self.choice(present)
    }
}

/// Each choice that can be read first in `node`, and what is then left of it.
fn beginnings(node: &Node) -> Vec<(Choice, Option<Node>)> {
    match node {
        Node::Op(_) => Vec::new(),
        Node::Choice(choice) => vec![(*choice, None)],
        Node::AnyOrder(members) => (0..members.len())
            .map(|at| (members[at], Some(Node::AnyOrder([&members[..at], &members[at + 1..]].concat()))))
            .collect(),
    }
}
