//! An instruction's entry as plain text.

use gpuas_mc::describe::{Bits, Form, Instruction, OperandNote, Role};

pub const LEGEND: &str = "<a> is an operand, <x|y> is one of these words, and {x} may be left out.";

const WIDTH: usize = 100;

pub fn entry(title: &str, instruction: &Instruction) -> String {
    let mut out = format!("{} ({title})\n", heading(instruction));
    wrap(&mut out, "  ", instruction.summary.split(' '), " ");
    instruction.notes.iter().for_each(|note| wrap(&mut out, "  ", note.split(' '), " "));
    if instruction.mnemonics.len() > 1 {
        wrap(&mut out, "  Written as: ", instruction.mnemonics.iter().copied(), ", ");
    }
    out + "\n" + &forms(instruction, true)
}

/// The text of each form, once.
#[cfg(feature = "cli")]
pub fn outline(instruction: &Instruction) -> String {
    let mut texts: Vec<_> = instruction.forms.iter().map(|form| form.text.as_str()).collect();
    texts.dedup();
    texts.join("\n")
}

pub fn forms(instruction: &Instruction, with_bits: bool) -> String {
    let mut out = String::new();
    // An operand is explained once, and again only where it changes.
    let mut explained: Vec<&OperandNote> = Vec::new();
    for form in &instruction.forms {
        out += &format!("  {}\n    {}\n", form.text, facts(form));
        let width = form.operands.iter().map(|operand| operand.name.len()).max().unwrap_or(0);
        for (index, operand) in form.operands.iter().enumerate() {
            if explained.iter().rfind(|earlier| earlier.name == operand.name) != Some(&operand) {
                explained.push(operand);
                let lead = format!("    {:width$}  ", operand.name);
                let choices = operand.choices.iter().map(String::as_str);
                let separator = if choices.clone().any(|choice| choice.contains(',')) { "; " } else { ", " };
                let twin = form.operands[..index]
                    .iter()
                    .find(|twin| twin.choices == operand.choices && twin.choices.len() > 1);
                match (twin, operand.noun) {
                    (Some(twin), _) => out += &format!("{lead}as {}\n", twin.name),
                    (_, "") => wrap(&mut out, &lead, choices, separator),
                    (_, noun) => {
                        out += &format!("{lead}{noun}\n");
                        wrap(&mut out, &" ".repeat(lead.len() + 2), choices, separator);
                    }
                }
            }
        }
        if with_bits {
            let bits: Vec<_> = form.bits.iter().rev().filter_map(bits).collect();
            wrap(&mut out, "    Bits: ", bits.iter().map(String::as_str), "  ");
        }
        out.push('\n');
    }
    out
}

/// The name in the tables if it can be written, and otherwise the shortest mnemonic.
pub fn heading(instruction: &Instruction) -> &'static str {
    let mnemonics = instruction.mnemonics.iter().copied();
    let best = mnemonics.min_by_key(|mnemonic| (!mnemonic.eq_ignore_ascii_case(instruction.name), mnemonic.len()));
    best.unwrap_or(instruction.name)
}

/// The length, the implicit registers and the chips.
pub fn facts(form: &Form) -> String {
    let length = match form.long_bytes {
        Some(long) => format!("{} or {long} bytes", form.bytes),
        None => format!("{} bytes", form.bytes),
    };
    let only = form.only.as_ref().map(|only| format!("only {only}"));
    [length].into_iter().chain(only).chain(form.implicit.iter().cloned()).collect::<Vec<_>>().join("; ")
}

pub fn bit_range(bits: &Bits) -> String {
    if bits.width == 1 { bits.low.to_string() } else { format!("{}-{}", bits.low + bits.width - 1, bits.low) }
}

fn bits(bits: &Bits) -> Option<String> {
    let range = bit_range(bits);
    match &bits.role {
        Role::Fixed(value @ 0..10) => Some(format!("{range}={value}")),
        Role::Fixed(value) => Some(format!("{range}={value:#x}")),
        Role::Field(name) => Some(format!("{range}:{name}")),
        Role::Length => Some(format!("{range}:length")),
        Role::Unused => None,
    }
}

/// Writes `items` after `lead`, in lines that are indented as far as `lead` reaches. Writes nothing if there are none.
fn wrap<'a>(out: &mut String, lead: &str, mut items: impl Iterator<Item = &'a str>, separator: &str) {
    let Some(first) = items.next() else { return };
    let mut line = format!("{lead}{first}");
    for item in items {
        line += separator;
        if line.len() + item.len() >= WIDTH {
            *out += line.trim_end();
            out.push('\n');
            line = " ".repeat(lead.len());
        }
        line += item;
    }
    *out += &line;
    out.push('\n');
}
