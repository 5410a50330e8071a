//! Draws an instruction's bits, with the name and value of each field.

use std::fmt::Write;

use crate::Instruction;

const ROW_BITS: usize = 32;

pub fn explain(instruction: &Instruction, out: &mut String) {
    let text = match instruction.text() {
        Some("") => "(a control word)",
        Some(text) => text,
        None => "(not an instruction)",
    };
    _ = writeln!(out, "{:04x}  {text}", instruction.offset());
    let fields = instruction.fields();
    let letters = || ('a'..='z').chain('A'..='Z');
    let length = instruction.bytes().len() * 8;
    let bit = |at: usize| if instruction.bytes()[at / 8] >> (at % 8) & 1 == 1 { '1' } else { '0' };
    let has = |mask: u128, at: usize| mask.unbounded_shr(at as u32) & 1 == 1;
    let owner = |at| letters().zip(&fields).find(|(_, field)| has(field.mask(), at)).map_or('.', |(letter, _)| letter);

    for low in (0..length).step_by(ROW_BITS) {
        let bits = low..length.min(low + ROW_BITS);
        let row = |mark: &dyn Fn(usize) -> char| -> String {
            bits.clone()
                .rev()
                .flat_map(|at| [Some(mark(at)), (at % 8 == 0 && at != low).then_some(' ')])
                .flatten()
                .collect()
        };
        _ = writeln!(out, "  {:>7}  {}", format!("{}:{low}", bits.end - 1), row(&bit));
        if !fields.is_empty() {
            _ = writeln!(out, "  {:>7}  {}", "", row(&owner));
        }
    }

    let rows: Vec<[String; 3]> = fields
        .iter()
        .map(|field| {
            let bits: Vec<usize> = (0..length).rev().filter(|&at| has(field.mask(), at)).collect();
            let runs = || bits.chunk_by(|high, low| *high == low + 1);
            let place =
                |run: &[usize]| if let [high, .., low] = run { format!("{high}:{low}") } else { run[0].to_string() };
            let digits = |run: &[usize]| run.iter().map(|&at| bit(at)).collect::<String>();
            [
                field.name().into(),
                runs().map(place).collect::<Vec<_>>().join(","),
                runs().map(digits).collect::<Vec<_>>().join(","),
            ]
        })
        .collect();
    let [name_width, place_width, digits_width] =
        [0, 1, 2].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for ((letter, field), [name, place, digits]) in letters().zip(&fields).zip(&rows) {
        _ = writeln!(
            out,
            "    {letter}  {name:name_width$}  {place:place_width$}  {digits:digits_width$}  {}",
            field.value()
        );
    }
    if !fields.is_empty() {
        out.push_str("    .  the opcode, and bits that choose a form or are unused\n");
    }
    out.push('\n');
}
