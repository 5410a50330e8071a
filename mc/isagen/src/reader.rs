//! Compiles rows to the matcher's program.

use std::slice::from_ref;

use gpuas_tables::program::{Filter, MAX_DEPTH, Read, ReadWay, Vocabulary, sort};
use gpuas_tables::{Op, Row, Run, Word};
use rustc_hash::FxHashMap;

use crate::compile::Tables;
use crate::index::mnemonic_place;
use crate::pool::{Pool, narrow};
use crate::simplify::{Choice, Node, Simplifier, Way};

pub struct MatchProgram {
    pub steps: Pool<Read>,
    pub ways: Pool<ReadWay>,
    /// Words, and the pattern that each stands for.
    pub names: Pool<[u16; 2]>,
    pub sorts: Pool<u64>,
    pub filters: Pool<Filter>,
    simplifier: Simplifier,
    compiled: FxHashMap<Node, Vec<Read>>,
    facts: FxHashMap<Choice, Facts>,
}

/// Summary facts about the text that a sequence of nodes can match.
#[derive(Clone, Copy, Default)]
struct Facts {
    /// The sorts that its first atom can have.
    first: u64,
    needs_text: bool,
    /// The sorts that occur in every matching text.
    needs: u64,
    allows: Vocabulary,
    /// How many marks of [`Read::Once`] it uses.
    marks: usize,
}

impl Facts {
    fn atom(sort: u64, allows: Vocabulary) -> Self {
        Self { first: sort, needs_text: true, needs: sort, allows, ..Self::default() }
    }

    fn either(self, other: Self) -> Self {
        Self {
            first: self.first | other.first,
            needs_text: self.needs_text && other.needs_text,
            needs: self.needs & other.needs,
            allows: self.allows.with(other.allows),
            marks: self.marks.max(other.marks),
        }
    }

    fn in_any_order(self, other: Self) -> Self {
        Self { needs_text: self.needs_text || other.needs_text, needs: self.needs | other.needs, ..self.either(other) }
    }

    fn then(self, next: Self) -> Self {
        let both = self.in_any_order(next);
        if self.needs_text { Self { first: self.first, ..both } } else { both }
    }

    fn sorts(self) -> u64 {
        if self.needs_text { self.first } else { u64::MAX }
    }
}

impl MatchProgram {
    pub fn new() -> Self {
        Self {
            steps: Pool::default(),
            ways: Pool::default(),
            names: Pool::default(),
            sorts: Pool::default(),
            filters: Pool::default(),
            simplifier: Simplifier::for_reading(),
            compiled: FxHashMap::default(),
            facts: FxHashMap::default(),
        }
    }

    pub fn largest_pool(&self) -> usize {
        let sizes = [
            self.steps.items.len(),
            self.ways.items.len(),
            self.names.items.len(),
            self.sorts.items.len(),
            self.filters.items.len(),
        ];
        sizes.into_iter().fold(0, usize::max)
    }

    /// Completes an instruction's row. A row that no line can match is disabled.
    pub fn instruction(&mut self, tables: &mut Tables, row: Row) -> Row {
        let ops = tables.steps(&row);
        let Some(way) = self.simplifier.steps(tables, &ops) else { return tables.disabled(row) };
        tables
            .require(self.simplifier.depth(&way) < MAX_DEPTH, format_args!("operands nest less than {MAX_DEPTH} deep"));
        let conditions = match way.pattern.mask {
            _ if !way.variants.includes(tables.variants_of(&row)) => {
                Some(self.call(tables, &[(way.bare(), vec![Read::Return])]))
            }
            Word::EMPTY => None,
            _ => Some(Read::Fix(tables.patterns.add(way.pattern))),
        };
        let mut steps = [conditions.as_slice(), &self.body(tables, &way), &[Read::Return]].concat();
        let from_mnemonic = &ops[mnemonic_place(tables, &ops)..];
        if let [Op::Word(word), ..] = *from_mnemonic {
            steps.iter_mut().filter(|step| **step == Read::Word(word)).for_each(|step| *step = Read::Mnemonic);
        }
        Row { program: narrow(self.steps.run(&steps).0), key: self.filter(tables, from_mnemonic), ..row }
    }

    fn filter(&mut self, tables: &Tables, from_mnemonic: &[Op]) -> u16 {
        let mut facts = |ops: &[Op]| {
            let way = self.simplifier.steps(tables, ops).unwrap_or(Way::EMPTY);
            self.sequence_facts(tables, &way.nodes)
        };
        let filter = match from_mnemonic {
            [] => Filter { needs: 0, allows: Vocabulary::ALL },
            [Op::Word(_), operands @ ..] => Filter { needs: facts(operands).needs, allows: facts(operands).allows },
            // An operand that holds the mnemonic may hold more words.
            all @ [_, operands @ ..] => Filter { needs: facts(operands).needs, allows: facts(all).allows },
        };
        self.filters.add(filter)
    }

    /// Each sequence of optional parts gets a guard, so that a line with none of them needs only one test.
    fn body(&mut self, tables: &mut Tables, way: &Way) -> Vec<Read> {
        let (mut steps, mut rest) = (Vec::new(), &way.nodes[..]);
        while !rest.is_empty() {
            let optional = rest.iter().take_while(|&node| self.guard(tables, from_ref(node), 0).is_some()).count();
            let stretch;
            (stretch, rest) = rest.split_at(optional.max(1));
            let inner: Vec<_> = stretch.iter().flat_map(|node| self.node(tables, node)).collect();
            if stretch.len() > 1 {
                steps.extend(self.guard(tables, stretch, inner.len()));
            }
            steps.extend(inner);
        }
        steps.extend((way.bytes != 0).then_some(Read::Bytes(way.bytes)));
        steps
    }

    fn node(&mut self, tables: &mut Tables, node: &Node) -> Vec<Read> {
        if let Some(steps) = self.compiled.get(node) {
            return steps.clone();
        }
        let steps = match node {
            Node::Op(op) => return single_step(*op).into_iter().collect(),
            Node::Choice(choice) => match self.names(tables, *choice) {
                Some(names) => vec![names],
                None => {
                    self.guard(tables, from_ref(node), 1).into_iter().chain([self.choice(tables, *choice)]).collect()
                }
            },
            Node::AnyOrder(members) => {
                self.guard(tables, from_ref(node), 1).into_iter().chain([self.any_order(tables, members)]).collect()
            }
        };
        self.compiled.insert(node.clone(), steps.clone());
        steps
    }

    /// Compiles a choice among distinct words to a single step. The last alternative may be empty.
    fn names(&mut self, tables: &mut Tables, choice: Choice) -> Option<Read> {
        let ways = self.simplifier.ways(choice);
        let absent = ways.last().filter(|last| last.nodes.is_empty());
        let mut names: Vec<[u16; 2]> = Vec::new();
        for way in &ways[..ways.len() - usize::from(absent.is_some())] {
            let [Node::Op(Op::Word(word))] = way.nodes[..] else { return None };
            names.iter().all(|name| name[0] != word).then_some(())?;
            names.push([word, tables.patterns.add(way.pattern)]);
        }
        let count = u8::try_from(names.len()).ok().filter(|_| ways.iter().all(Way::is_plain))?;
        let absent = absent.map(|way| tables.patterns.add(way.pattern));
        Some(match (&names[..], absent) {
            (&[[word, present]], Some(absent)) => Read::Flag { word, present, absent },
            _ => Read::Name { first: narrow(self.names.run(&names).0), count, absent },
        })
    }

    /// Builds the guard for nodes that take `steps` steps, if there is exactly one way to omit them.
    fn guard(&mut self, tables: &mut Tables, nodes: &[Node], steps: usize) -> Option<Read> {
        let absent =
            self.simplifier.leave_out(Way::EMPTY, nodes).filter(|way| way.is_plain() && way.nodes.is_empty())?;
        let first = Some(self.sequence_facts(tables, nodes).first).filter(|&first| first != u64::MAX)?;
        Some(Read::Guard {
            count: steps.try_into().ok()?,
            sorts: self.sorts.add(first),
            absent: tables.patterns.add(absent.pattern),
        })
    }

    fn choice(&mut self, tables: &mut Tables, choice: Choice) -> Read {
        let ways = self.simplifier.ways(choice);
        let with_steps = |way: &Way| (way.clone(), [self.body(tables, way), vec![Read::Return]].concat());
        let ways: Vec<_> = ways.iter().map(with_steps).collect();
        self.call(tables, &ways)
    }

    /// Compiles a loop that reads one member per iteration, and finally treats the remaining members as omitted.
    fn any_order(&mut self, tables: &mut Tables, members: &[Choice]) -> Read {
        let inner_marks = members.iter().map(|&member| self.choice_facts(tables, member).marks).max().unwrap_or(0);
        tables.require(
            inner_marks + members.len() <= u32::BITS as usize,
            format_args!("at most 32 parts are read in any order"),
        );
        let (mut ways, mut ending) = (Vec::new(), Vec::new());
        for (mark, &member) in (inner_marks as u8..).zip(members) {
            let (present, absent) = (self.simplifier.presence(member), self.simplifier.absence(member));
            for way in self.simplifier.ways(present).iter() {
                ways.push((way.clone(), [self.body(tables, way), vec![Read::Once(mark)]].concat()));
            }
            let leave_out = match &*self.simplifier.ways(absent) {
                [only] if only.is_plain() && only.nodes.is_empty() => Read::Fix(tables.patterns.add(only.pattern)),
                _ => self.choice(tables, absent),
            };
            ending.extend([Read::UnlessRead(mark), leave_out]);
        }
        ending.push(Read::Return);
        ways.push((Way::EMPTY, ending));
        self.call(tables, &ways)
    }

    fn call(&mut self, tables: &mut Tables, ways: &[(Way, Vec<Read>)]) -> Read {
        let (mut compiled, mut later) = (Vec::new(), 0);
        for (way, steps) in ways.iter().rev() {
            let (sorts, Run(steps, _)) = (self.sequence_facts(tables, &way.nodes).sorts(), self.steps.run(steps));
            let pattern = tables.patterns.add(way.pattern);
            compiled.push(ReadWay {
                sorts,
                later,
                variants: tables.variants.add(way.variants).into(),
                pattern,
                steps: narrow(steps),
            });
            later |= sorts;
        }
        compiled.reverse();
        compiled.resize(compiled.len().max(1), ReadWay::default());
        Read::Choice(narrow(self.ways.run(&compiled).0))
    }

    fn sequence_facts(&mut self, tables: &Tables, nodes: &[Node]) -> Facts {
        nodes.iter().fold(Facts::default(), |before, node| {
            before.then(match node {
                Node::Op(op) => op_facts(tables, *op),
                Node::Choice(choice) => self.choice_facts(tables, *choice),
                Node::AnyOrder(members) => {
                    let facts = members.iter().map(|&member| self.choice_facts(tables, member));
                    let all = facts.fold(Facts::default(), Facts::in_any_order);
                    Facts { marks: all.marks + members.len(), ..all }
                }
            })
        })
    }

    fn choice_facts(&mut self, tables: &Tables, choice: Choice) -> Facts {
        if let Some(&facts) = self.facts.get(&choice) {
            return facts;
        }
        let ways = self.simplifier.ways(choice);
        let any = ways.iter().map(|way| self.sequence_facts(tables, &way.nodes)).reduce(Facts::either);
        *self.facts.entry(choice).or_insert(any.unwrap_or_default())
    }
}

fn single_step(op: Op) -> Option<Read> {
    Some(match op {
        Op::Word(word) => Read::Word(word),
        Op::Constant(number, must_be_literal) => Read::Constant(number, must_be_literal),
        Op::Digits(word) => Read::Digits(word),
        Op::Reg(field) => Read::Reg(field),
        Op::Number(field, _) => Read::Number(field),
        Op::Codec(codec) => Read::Codec(codec),
        Op::Check(rule) => Read::Check(rule),
        _ => return None,
    })
}

fn op_facts(tables: &Tables, op: Op) -> Facts {
    let value = |sorts| Facts::atom(sorts, Vocabulary { sorts, ..Vocabulary::default() });
    match op {
        Op::Word(word) => {
            let mut allows = Vocabulary::default();
            allows.add_word(word);
            Facts::atom(sort::word(word), allows)
        }
        Op::Reg(field) => {
            let field = &tables.fields.items[usize::from(field)];
            value(sort::register(field.class, field.count))
        }
        Op::Number(..) | Op::Constant(..) => value(sort::NUMBER),
        Op::Codec(_) | Op::Digits(_) => Facts { needs: 0, ..Facts::atom(u64::MAX, Vocabulary::ALL) },
        _ => Facts::default(),
    }
}
