//! Reads what `nvdisasm -hex` prints. Its comments hold the control codes, and the bits that its text leaves out.

use gpuas_mc::disassemble::{Destination, Lister, Names};
use gpuas_mc::emulate::Fields;
use gpuas_mc::isa::{Inst, LineBuffer, Machine, Word};
use gpuas_mc::{Context, SymbolRef};
use gpuas_objfmt::elf::stb;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Group};
use gpuas_syntax::tree::Text;

use super::table::{name, property};
use super::word;
use crate::cubin::relocation::USER_BANK;
use crate::maxas::span_of;

pub const PASTED: Group = Group { name: "pasted", by_default: true };

/// These directives describe the file, and emit no code.
const DESCRIPTIONS: [&str; 6] = [".headerflags", ".elftype", ".target", ".sectionflags", ".sectioninfo", ".other"];

#[derive(Default)]
pub struct Pasted {
    /// Whether the text began as that of a whole file does.
    has_header: bool,
    is_outside_code: bool,
    has_warned: bool,
    /// The symbols that the instructions name. nvdisasm does not declare those that are elsewhere.
    symbols: Vec<SymbolRef>,
}

struct Unnamed;

impl Names for Unnamed {
    fn label(&self, _: Destination) -> Option<&str> {
        None
    }
}

/// What stands before the comment that ends a line, and the 64 bits in that.
fn half(line: &str) -> Option<(&str, u64)> {
    let (before, digits) = line.trim_end().strip_suffix("*/")?.rsplit_once("/*")?;
    let digits = digits.trim().strip_prefix("0x").filter(|digits| digits.len() == 16)?;
    Some((before, u64::from_str_radix(digits, 16).ok()?))
}

fn without_blanks(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|character| !character.is_whitespace())
}

impl Pasted {
    /// Rewrites the line at the start of `rest`. Returns the spans to replace and their new text.
    #[inline]
    pub fn rewrite(&mut self, cx: &mut Context, rest: Text) -> Vec<(Span, String)> {
        let mut lines = rest.text.lines();
        let line = Text { text: lines.next().unwrap_or_default(), ..rest };
        let code = line.text.trim();
        if code.is_empty() {
            Vec::new()
        } else if self.leaves_out(cx, code, span_of(line, code)) {
            vec![(span_of(line, code), String::new())]
        } else if let Some(pieces) =
            half(code).and_then(|(text, low)| instruction(cx.selection.machine, line, text, low, lines))
        {
            self.symbols.extend(symbol_in(code).map(|name| cx.symbols.mention(name, span_of(line, name))));
            pieces
        } else {
            Vec::new()
        }
    }

    pub fn end(&self, cx: &mut Context) {
        for &symbol in &self.symbols {
            if cx.symbols.position_of(symbol).is_none() {
                cx.symbols.attributes_mut(symbol).binding.get_or_insert(stb::GLOBAL);
            }
        }
    }

    fn leaves_out(&mut self, cx: &mut Context, code: &str, span: Span) -> bool {
        if !code.starts_with('.') {
            self.is_outside_code |= self.has_header && code.starts_with("//--") && code.contains(" SYMBOLS ");
            return self.is_outside_code;
        }
        let (directive, arguments) = code.split_once([' ', '\t']).unwrap_or((code, ""));
        if matches!(directive, ".headerflags" | ".target") {
            self.has_header = true;
            check_chip(cx, arguments, span);
        } else if directive == ".section" && self.has_header {
            self.is_outside_code = !arguments.trim_start().starts_with(".text");
            if self.is_outside_code && !std::mem::replace(&mut self.has_warned, true) {
                let warning =
                    Diagnostic::warning("W0642", PASTED, span, "only the code of nvdisasm's text is assembled")
                        .label("this section is left out, and so are the others that hold no code")
                        .note("to edit a whole cubin, start from the listing that `gpudis` prints");
                cx.messages.report(warning);
            }
        }
        let names_section = self.has_header && directive.starts_with(".text.") && directive.ends_with(':');
        self.is_outside_code || names_section || DESCRIPTIONS.contains(&directive)
    }
}

/// The symbol that an instruction names, unless it is one of nvdisasm's own labels.
fn symbol_in(text: &str) -> Option<&str> {
    let (_, rest) = ["`(", "@lo(", "@hi("].into_iter().find_map(|mark| text.split_once(mark))?;
    rest.trim_start_matches('(')
        .split([' ', ')'])
        .next()
        .filter(|name| !name.is_empty() && !name.starts_with(".L") && !name.starts_with(".text."))
}

fn check_chip(cx: &mut Context, flags: &str, span: Span) {
    let number = |word: &str| {
        let digits = word.strip_prefix("EF_CUDA_SM").or(word.strip_prefix("sm_"))?;
        digits.trim_end_matches('a').parse::<u32>().ok()
    };
    let chip = cx.selection.machine.chip;
    if let Some(written) = flags.split([' ', '\t', '"']).find_map(number).filter(|&sm| sm != chip.get(property::SM)) {
        let error = Diagnostic::error("E0643", span, format!("this code is for sm_{written}, not for {}", chip.name));
        cx.messages.report(error.label(format!("assemble it with `--cpu sm_{written}`")));
    }
}

/// `text` has the instruction, and the next line that is not blank the other half of its bits.
fn instruction(
    machine: Machine,
    line: Text,
    text: &str,
    low: u64,
    mut later: std::str::Lines,
) -> Option<Vec<(Span, String)>> {
    let text = text.strip_prefix("/*").and_then(|rest| rest.split_once("*/")).map_or(text, |(_, after)| after).trim();
    // A control code that someone has written wins.
    let has_prefix = text.starts_with('[') || text.split(' ').next()?.contains(':');
    let (_, high) = half(later.find(|line| !line.trim().is_empty()).filter(|_| !text.is_empty())?)
        .filter(|(before, _)| before.trim().is_empty())?;
    let bytes = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();

    let mut lister = Lister::new(machine);
    let plain = lister.plain_line(&bytes, 0).1.as_str().to_owned();
    let (_, plain) = plain.split_once(' ')?;
    if without_blanks(plain).eq(without_blanks(text)) {
        return Some(vec![(span_of(line, text), lister.line(&bytes, 0, &Unnamed).1.as_str().into())]);
    }
    // It names a symbol, or it has been edited or given a control code.
    let word = word::at(&bytes, 0)?;
    let mut pieces = if has_prefix { Vec::new() } else { vec![(span_of(line, &text[..0]), control_code(word)? + " ")] };
    let decoded = machine.decode(word, bytes.len());
    // The linker adds the bank of a variable.
    let bank = decoded.as_ref().and_then(|decoded| Fields(decoded).find(name::BANK)).filter(|&bank| bank != 0);
    pieces.extend(
        decoded.and_then(|decoded| descriptor(machine, &decoded, text)).map(|(place, new)| (span_of(line, place), new)),
    );
    pieces.extend(references(text, bank.unwrap_or(USER_BANK.into())).map(|(place, new)| (span_of(line, place), new)));
    pieces.sort_by_key(|(span, _)| span.start);
    Some(pieces)
}

fn control_code(word: Word) -> Option<String> {
    let mut text = LineBuffer::default();
    word::control_of(word)?.print(&mut text);
    Some(text.as_str().into())
}

/// Restores the descriptor that nvdisasm omits from the last address in the text.
fn descriptor<'a>(machine: Machine, decoded: &Inst, text: &'a str) -> Option<(&'a str, String)> {
    let at = text.rfind('[').filter(|&at| !text.contains("desc[") && text[at..].contains(".64"))?;
    let shown = machine.text(decoded)?;
    let (_, after) = shown.split_once("desc[")?;
    Some((&text[at..at], format!("desc[{}]", after.split_once(']')?.0)))
}

/// Rewrites what nvdisasm spells differently: a constant's bank, a sum, a label's offset, and its annotations.
fn references(text: &str, bank: u64) -> impl Iterator<Item = (&str, String)> {
    let lacks_bank = |&at: &usize| {
        !text[at..].starts_with("c[0x") && text[at..].split(']').next().is_some_and(|index| index.contains('`'))
    };
    let bank = text
        .find("c[")
        .filter(|&at| !text[..at].ends_with("des"))
        .filter(lacks_bank)
        .map(|at| (&text[at + 1..at + 1], format!("[{bank:#x}]")));
    let offset = text.split_once("@srel").and_then(|(before, _)| {
        let (function, label) = before.rsplit_once('(')?.1.split_once(" + ")?;
        Some((&text[before.len() - label.len()..before.len() + "@srel".len()], format!("({label} - {function})")))
    });
    let note = text
        .find("(*\"")
        .zip(text.rfind("*)"))
        .and_then(|(start, end)| Some((text.get(start..end + 2)?, String::new())));
    let sum = text.find("`((").map(|at| (&text[at..at + 1], String::new()));
    [bank, sum, offset, note].into_iter().flatten()
}
