//! Compiles rows to the printer's program.

use gpuas_tables::program::{MAX_DEPTH, Phrase, Print, PrintWay, Window};
use gpuas_tables::{Op, Pattern, Row, Word};
use rustc_hash::FxHashMap;

use crate::compile::Tables;
use crate::index::best_window;
use crate::pool::{Pool, narrow};
use crate::simplify::{Choice, Node, Simplifier, Way};

/// A list has an entry for each value of its window.
const MAX_WINDOW: u8 = 6;

/// Some bits, and the text for each of their values.
type Names = (Window, Vec<Option<Phrase>>);

#[derive(Default)]
pub struct PrintProgram {
    pub steps: Pool<Print>,
    pub ways: Pool<PrintWay>,
    /// None for a value that has no name.
    pub phrases: Pool<Option<Phrase>>,
    pub skips: Pool<u8>,
    simplifier: Simplifier,
    names: FxHashMap<Choice, Option<Names>>,
    choices: FxHashMap<Choice, Print>,
}

impl PrintProgram {
    pub fn largest_pool(&self) -> usize {
        let sizes = [self.steps.items.len(), self.ways.items.len(), self.phrases.items.len(), self.skips.items.len()];
        sizes.into_iter().fold(0, usize::max)
    }

    /// Completes an instruction's row. A row that no word can match is disabled.
    pub fn instruction(&mut self, tables: &mut Tables, row: Row) -> Row {
        assert_eq!(self.steps.add(Print::Return), PrintWay::SILENT);
        let Some(way) = self.simplifier.steps(tables, &tables.steps(&row)) else { return tables.disabled(row) };
        tables
            .require(self.simplifier.depth(&way) < MAX_DEPTH, format_args!("operands nest less than {MAX_DEPTH} deep"));
        let mut steps = self.body(tables, &way);
        // These stay apart from the row's own conditions, because a relocation can rule them out.
        if (Way { bytes: 0, ..way.bare() }) != Way::EMPTY {
            let conditions = self.simplifier.choice(vec![way.bare()]);
            steps.insert(steps.len() - 1, self.choice(tables, conditions));
        }
        let first_text = steps.iter_mut().find_map(|step| match *step {
            Print::Text(phrase) if phrase.length > 0 => {
                *step = Print::Mnemonic;
                Some(phrase)
            }
            _ => None,
        });
        Row { program: narrow(self.steps.run(&steps).0), key: self.phrases.add(first_text), ..row }
    }

    /// Works backwards, since the blank before an optional name is redundant if another blank follows that name.
    fn body(&mut self, tables: &mut Tables, way: &Way) -> Vec<Print> {
        let mut steps = vec![Print::Return];
        steps.extend((way.bytes != 0).then_some(Print::Bytes(way.bytes)));
        let (mut nodes, mut blank_follows) = (way.nodes.iter().rev().peekable(), false);
        while let Some(node) = nodes.next() {
            let mut take_blank = || nodes.next_if_eq(&&Node::Op(Op::Blank)).is_some();
            let step = match *node {
                Node::Op(Op::Text(start, length)) => Print::Text(Phrase { start, length, blank: take_blank() }),
                Node::Op(Op::Blank) if blank_follows => continue,
                Node::Op(Op::Blank) => Print::Text(Phrase { blank: true, ..Phrase::default() }),
                Node::Op(Op::Reg(field)) => Print::Reg(field),
                Node::Op(Op::Number(field, radix)) => Print::Number(field, radix),
                Node::Op(Op::Codec(codec)) => Print::Codec(codec),
                Node::Op(Op::Check(rule)) => Print::Check(rule),
                Node::Choice(choice) => match self.names(choice) {
                    Some((window, mut phrases)) => {
                        blank_follows = blank_follows && take_blank();
                        for phrase in phrases.iter_mut().flatten() {
                            phrase.blank |= blank_follows && phrase.length > 0;
                        }
                        steps.push(Print::Name(window, narrow(self.phrases.run(&phrases).0)));
                        continue;
                    }
                    None => self.optional(tables, choice, &mut steps).unwrap_or_else(|| self.choice(tables, choice)),
                },
                _ => continue,
            };
            blank_follows = matches!(step, Print::Text(Phrase { blank: true, .. }));
            steps.push(step);
        }
        steps.reverse();
        steps
    }

    /// Builds a name table for a choice whose alternatives are all plain text.
    fn names(&mut self, choice: Choice) -> Option<Names> {
        let ways = self.simplifier.ways(choice);
        let list = || {
            let mask = ways.iter().fold(Word::EMPTY, |all, way| all | way.pattern.mask);
            let width = Some(mask.count_ones() as u8).filter(|width| (1..=MAX_WINDOW).contains(width))?;
            let window = Some(Window::new(mask.ones().next()?, width)).filter(|window| window.mask() == mask)?;
            let phrases = ways.iter().map(phrase).collect::<Option<Vec<_>>>()?;
            let name = |value| first_fit(&ways, window, value).map(|at| phrases[at]);
            Some((window, (0..=window.last.into()).map(name).collect()))
        };
        self.names.entry(choice).or_insert_with(list).clone()
    }

    /// Compiles a part that is printed unless its bits mark it absent. Adds its steps in reverse, and returns the step
    /// that guards them.
    fn optional(&mut self, tables: &mut Tables, choice: Choice, steps: &mut Vec<Print>) -> Option<Print> {
        let [absent, present] = &*self.simplifier.ways(choice) else { return None };
        (absent.is_plain() && absent.nodes.is_empty() && present.bare() == Way::EMPTY).then_some(())?;
        let body = self.body(tables, present);
        let count = (body.len() - 1).try_into().ok()?;
        steps.extend(body.into_iter().rev().skip(1));
        Some(Print::Optional { count, absent: tables.patterns.add(absent.pattern) })
    }

    fn choice(&mut self, tables: &mut Tables, choice: Choice) -> Print {
        if let Some(&step) = self.choices.get(&choice) {
            return step;
        }
        let ways = self.simplifier.ways(choice);
        let compile = |way: &Way| {
            let steps = self.body(tables, way);
            let (pattern, steps) = (tables.patterns.add(way.pattern), narrow(self.steps.run(&steps).0));
            PrintWay { variants: tables.variants.add(way.variants), pattern, steps, usage: way.usage.into() }
        };
        let compiled: Vec<_> = ways.iter().map(compile).chain([PrintWay::default()]).collect();

        let window = best_window(ways.iter().map(|way| way.pattern), Word::EMPTY, MAX_WINDOW).unwrap_or_default();
        let skip = |value| first_fit(&ways, window, value).unwrap_or(ways.len()).min(u8::MAX.into()) as u8;
        let skips = narrow(self.skips.run(&(0..=window.last.into()).map(skip).collect::<Vec<_>>()).0);
        *self.choices.entry(choice).or_insert(Print::Choice {
            first: narrow(self.ways.run(&compiled).0),
            window,
            skips,
        })
    }
}

fn first_fit(ways: &[Way], window: Window, value: u64) -> Option<usize> {
    let known = Pattern { value: Word::placed(value, window.low), mask: window.mask() };
    ways.iter().position(|way| way.pattern.and(known).is_some())
}

/// The text of an alternative that prints only fixed text.
fn phrase(way: &Way) -> Option<Phrase> {
    let blank = way.nodes.first() == Some(&Node::Op(Op::Blank));
    match way.nodes[usize::from(blank)..] {
        _ if !way.is_plain() => None,
        [] => Some(Phrase { blank, ..Phrase::default() }),
        [Node::Op(Op::Text(start, length))] => Some(Phrase { start, length, blank }),
        _ => None,
    }
}
