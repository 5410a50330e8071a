//! The instructions among the lines of a listing, and the operands within one.

use gpuas::{Disassembler, Error, Flow, Register, Statement};
use gpuas_mc::isa::{Given, Written};
use pyo3::prelude::*;

#[derive(IntoPyObject)]
pub struct Row {
    /// From 0.
    line: usize,
    section: String,
    offset: usize,
    encoding: Vec<u8>,
    mnemonic: String,
    reads: Vec<String>,
    writes: Vec<String>,
    flow: &'static str,
    is_conditional: bool,
    target: Option<u64>,
}

pub fn rows(object: &gpuas::Object) -> Result<Vec<Row>, Error> {
    let disassembler = object.disassembler()?;
    let names = |runs: Vec<Register>| runs.into_iter().filter_map(|run| disassembler.register_name(run)).collect();
    let row = |statement: Statement| {
        let (section, start) = statement.place().filter(|_| !statement.text().starts_with('.'))?;
        let end = start as usize + statement.bytes().len();
        // The first of a group has its control word before it.
        let decode = |offset| disassembler.decode(section.bytes(), offset).filter(|_| offset < end);
        let instruction = std::iter::successors(decode(start as usize), |last| decode(last.range().end)).last()?;
        Some(Row {
            line: statement.line()?.1 - 1,
            section: section.name().into(),
            offset: instruction.offset(),
            encoding: instruction.bytes().into(),
            mnemonic: instruction.mnemonic()?.into(),
            reads: names(instruction.reads()),
            writes: names(instruction.writes()),
            flow: match instruction.flow() {
                Flow::Branch => "branch",
                Flow::Call => "call",
                Flow::Return => "return",
                Flow::End => "end",
                _ => "next",
            },
            is_conditional: instruction.is_conditional(),
            target: instruction.branch_target(),
        })
    };
    Ok(object.statements().filter_map(row).collect())
}

#[derive(IntoPyObject)]
enum Number {
    Int(i64),
    Float(f64),
}

/// The text before it, its own text, what another value needs before it, and its value if it is a number.
type Operand = (String, String, &'static str, Option<Number>);

#[derive(IntoPyObject)]
pub struct Split {
    control: Option<String>,
    operands: Vec<Operand>,
    /// The text after the last operand.
    rest: String,
}

pub fn split(disassembler: &Disassembler, line: &str) -> Option<Split> {
    // A label that marks one instruction for a cubin's records stands on its line.
    let (mut label, line) = line.split_at(line.find(":\t").map_or(0, |colon| colon + 2));
    let (dissected, mut done) = (disassembler.dissect(line)?, 0);
    let describe = |Written { range, sign, value }| {
        let number = match value {
            Given::Int(value) => Some(Number::Int(value)),
            Given::Float(value) => Some(Number::Float(value)),
            Given::Register(_) | Given::Later(_) => None,
        };
        let before = [std::mem::take(&mut label), &line[std::mem::replace(&mut done, range.end)..range.start]].concat();
        (before, line[range].into(), sign, number)
    };
    let operands = dissected.operands.into_iter().map(describe).collect();
    Some(Split {
        control: dissected.control.map(|range| line[range].into()),
        operands,
        rest: [label, &line[done..]].concat(),
    })
}
