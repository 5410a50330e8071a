//! A target's whole reference as one web page that loads nothing else.

use std::collections::{BTreeMap, HashMap};

use gpuas_mc::backend::Selection;
use gpuas_mc::describe::{Bits, Catalog, Form, Instruction, OperandNote, Role};
use gpuas_mc::isa::Machine;

use super::text::{LEGEND, bit_range, facts, heading};
use crate::{Error, Target};

/// Bits in one row of a diagram.
const ROW_BITS: u8 = 32;
/// How many colours `page.css` has for fields.
const COLOURS: usize = 8;

/// The reference for every instruction of the generation that `target`'s cpu belongs to, as HTML.
pub fn reference_page(target: &Target) -> Result<String, Error> {
    let Selection { target: family, machine, .. } = target.resolve()?;
    let isa = family.isa;
    let chips: Vec<_> =
        isa.chips.iter().filter(|chip| chip.generation == machine.chip.generation).map(|chip| chip.name).collect();
    let mut entries = BTreeMap::<(String, u16), Vec<(&str, Instruction)>>::new();
    for (index, syntax) in (0..).zip(isa.syntaxes) {
        for instruction in Catalog::of_generation(Machine { syntax: index, ..machine }).instructions() {
            let key = (instruction.name.to_lowercase(), instruction.id);
            entries.entry(key).or_default().push((syntax.name, instruction));
        }
    }
    let mut kinds = Kinds::default();
    let body: String = entries.values().map(|spellings| entry(spellings, &mut kinds)).collect();
    let syntaxes: String = isa.syntaxes.iter().map(|syntax| format!("<option>{}</option>", syntax.name)).collect();
    Ok(format!(
        include_str!("page.html"),
        title = escape(family.name),
        chips = escape(&chips.join(", ")),
        legend = escape(LEGEND),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        hidden = if isa.syntaxes.len() > 1 { "" } else { " hidden" },
        version = env!("CARGO_PKG_VERSION"),
        kinds = kinds.html,
        syntaxes = syntaxes,
        body = body,
    ))
}

/// The descriptions of operands. Thousands of forms share a few, so each is stored once and copied in when shown.
#[derive(Default)]
struct Kinds {
    numbers: HashMap<(&'static str, Vec<String>), usize>,
    html: String,
}

impl Kinds {
    fn number(&mut self, operand: &OperandNote) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry((operand.noun, operand.choices.clone())).or_insert_with(|| {
            let choices: String =
                operand.choices.iter().map(|choice| format!(" <code>{}</code>", escape(choice))).collect();
            self.html +=
                &format!("<template id=\"kind-{next}\"><span>{}</span>{choices}</template>\n", prose(operand.noun));
            next
        })
    }
}

fn entry(spellings: &[(&str, Instruction)], kinds: &mut Kinds) -> String {
    let [(_, first), ..] = spellings else { return String::new() };
    let mut words = vec![first.name];
    let (mut names, mut sections) = (String::new(), String::new());
    for (syntax, instruction) in spellings {
        words.extend(&instruction.mnemonics);
        names += &format!("<code data-syntax=\"{syntax}\">{}</code> ", escape(heading(instruction)));
        sections += &format!("<section data-syntax=\"{syntax}\"><h3>{syntax} syntax");
        if instruction.mnemonics.len() > 1 {
            sections += &format!(": <code>{}</code>", escape(&instruction.mnemonics.join(", ")));
        }
        sections += "</h3>\n";
        sections.extend(instruction.notes.iter().map(|note| format!("<p>{}</p>\n", prose(note))));
        sections.extend(instruction.forms.iter().map(|one| form(one, kinds)));
        sections += "</section>\n";
    }
    format!(
        "<details id=\"{}\" data-words=\"{}\"><summary><span class=\"names\">{names}</span><span>{}</span></summary>\n{sections}</details>\n",
        escape(first.name),
        escape(&words.join(" ").to_lowercase()),
        prose(first.summary),
    )
}

fn form(form: &Form, kinds: &mut Kinds) -> String {
    let operand = |operand: &OperandNote| {
        format!("<dt>{}</dt><dd data-kind=\"{}\"></dd>", escape(&operand.name), kinds.number(operand))
    };
    let operands: String = form.operands.iter().map(operand).collect();
    format!(
        "<h4><code>{}</code> <small>{}</small></h4><dl>{operands}</dl>{}\n",
        escape(&form.text),
        escape(&facts(form)),
        diagram(&form.bits)
    )
}

/// One row for each 32 bits, the first word on top and the highest bit on the left.
fn diagram(bits: &[Bits]) -> String {
    let mut fields: Vec<&str> = Vec::new();
    let mut rows = BTreeMap::<u8, Vec<String>>::new();
    for run in bits {
        let (mut low, end) = (run.low, run.low + run.width);
        while low < end {
            let width = (end - low).min(ROW_BITS - low % ROW_BITS);
            let (class, label) = match &run.role {
                Role::Fixed(value) => {
                    let value = value >> (low - run.low) & ((1 << width) - 1);
                    ("fixed".to_owned(), format!("{value:0digits$b}", digits = usize::from(width)))
                }
                Role::Field(name) => {
                    if !fields.contains(&name.as_str()) {
                        fields.push(name);
                    }
                    let colour = fields.iter().position(|field| field == name).unwrap_or(0) % COLOURS;
                    (format!("c{colour}"), escape(name))
                }
                Role::Length => ("length".to_owned(), "long".to_owned()),
                Role::Unused => ("unused".to_owned(), String::new()),
            };
            let range = bit_range(&Bits { low, width, role: Role::Unused });
            let cell = format!("<i class=\"{class}\" style=\"--w:{width}\" data-bits=\"{range}\">{label}</i>");
            rows.entry(low / ROW_BITS).or_default().insert(0, cell);
            low += width;
        }
    }
    let rows: String = rows.values().map(|cells| format!("<p>{}</p>", cells.concat())).collect();
    format!("<figure>{rows}</figure>")
}

pub(crate) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Text in which backquotes mark code.
fn prose(text: &str) -> String {
    let piece =
        |(index, piece): (usize, &str)| if index % 2 == 1 { format!("<code>{piece}</code>") } else { piece.to_owned() };
    escape(text).split('`').enumerate().map(piece).collect()
}
