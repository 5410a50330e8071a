//! The builder beside the same code as text, both within this process.

use std::collections::HashMap;
use std::time::Instant;

use gpuas::{Assembler, Disassembler, Form, Reference, Target, Value};
use gpuas_mc::isa::{Given, Written};

use crate::Bench;
use crate::measure::{Cost, Result};
use crate::rows::{same_bytes, workload};

/// A compiler's own instructions. A label is its number, which an operand has as a [`Value::Target`].
enum Step {
    Label(u32),
    /// Its form, and how many of the operands it takes.
    Instruction(u32, u8),
}

#[derive(Default)]
struct Program {
    forms: Vec<Form>,
    steps: Vec<Step>,
    operands: Vec<Value>,
    /// The names of the labels and symbols.
    names: Vec<String>,
}

impl Program {
    fn read(source: &str, assembler: &Assembler, target: &Target) -> Result<Self> {
        let (mut program, disassembler) = (Self::default(), Disassembler::new(target)?);
        let (mut forms, mut labels) = (HashMap::new(), HashMap::new());
        let mut label = |name: &str| {
            let count = labels.len() as u32;
            *labels.entry(name.to_owned()).or_insert(count)
        };
        for line in source.lines().filter(|line| !line.is_empty()) {
            if let Some(name) = line.strip_suffix(':') {
                program.steps.push(Step::Label(label(name)));
                continue;
            }
            let written = disassembler.dissect(line).ok_or_else(|| format!("`{line}` is no instruction"))?.operands;
            let template = Written::template(line, &written);
            if !forms.contains_key(&template) {
                forms.insert(template.clone(), program.forms.len() as u32);
                program.forms.push(assembler.form(&template)?);
            }
            program.steps.push(Step::Instruction(forms[&template], written.len() as u8));
            program.operands.extend(written.into_iter().map(|operand| match operand.value {
                Given::Register(reg) => gpuas::Register::from_parts(reg.class, reg.index, reg.count).into(),
                Given::Int(value) => value.into(),
                Given::Float(value) => value.into(),
                Given::Later(_) => Value::Target(label(&line[operand.range]).into()),
            }));
        }
        let mut names: Vec<_> = labels.into_iter().collect();
        names.sort_by_key(|&(_, number)| number);
        Ok(Self { names: names.into_iter().map(|(name, _)| name).collect(), ..program })
    }

    fn build(&self, assembler: &Assembler) -> Result<Vec<u8>> {
        let mut builder = assembler.builder("input")?;
        let reference = |name: &String| {
            if name.starts_with(".L") { Ok(builder.new_label()) } else { builder.symbol(name, None, 0) }
        };
        let labels = self.names.iter().map(reference).collect::<std::result::Result<Vec<Reference>, _>>()?;
        let mut rest = &self.operands[..];
        for step in &self.steps {
            match *step {
                Step::Label(label) => builder.define(labels[label as usize])?,
                Step::Instruction(form, count) => {
                    let (form, operands) =
                        (&self.forms[form as usize], rest.split_off(..usize::from(count)).unwrap_or_default());
                    match operands {
                        [others @ .., Value::Target(label)] => {
                            builder.emit(form, &[others, &[labels[*label as usize].into()]].concat())?
                        }
                        _ => builder.emit(form, operands)?,
                    }
                }
            }
        }
        Ok(builder.finish()?.to_bytes()?)
    }
}

pub fn rows(bench: &mut Bench) -> Result<()> {
    const SHADER: usize = 5000;
    row(bench, SHADER, bench.args.runs * 40)?;
    // Text of this size is assembled on several threads, and the builder has only one.
    row(bench, bench.args.instructions, bench.args.runs)
}

fn row(bench: &mut Bench, size: usize, runs: usize) -> Result<()> {
    let input = workload(bench, "gfx6", size)?;
    let (text, target) = (bench.folder.text("input.s")?, gpuas_tests::target(&input.options));
    // Comments would only slow the text down.
    let source: String = text.lines().flat_map(|line| [line.split(';').next().unwrap_or(line).trim(), "\n"]).collect();
    let assembler = Assembler::new(target.clone()).warnings("no-hazards")?;
    let program = Program::read(&source, &assembler, &target)?;
    let ways: [&dyn Fn() -> Result<Vec<u8>>; 2] =
        [&|| program.build(&assembler), &|| Ok(assembler.assemble("input", source.as_str())?.to_bytes()?)];
    let (mut times, mut files) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
    for _ in 0..runs.max(1) {
        for (index, way) in ways.iter().enumerate() {
            let start = Instant::now();
            files[index] = way()?;
            times[index].push(start.elapsed());
        }
    }
    let [built, written] = times.map(|mut times| {
        times.sort();
        Cost { seconds: times[times.len() / 2].as_secs_f64(), megabytes: 0.0 }
    });
    let (rate, ratio) = (input.instructions / built.seconds / 1e6, written.seconds / built.seconds);
    let figure = format!("{rate:.1} million instructions a second, {ratio:.1} times as fast");
    let verdict = same_bytes(&files[0], &files[1], "same object");
    bench.row(
        &format!("The builder, {} instructions of GFX6", input.instructions),
        built,
        Some(("the same as text", written)),
        &figure,
        verdict,
    );
    Ok(())
}
