//! Bare code as text: plainly, or as a source that gives the same bytes back.

mod line;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use line::{Lister, Names};

use crate::isa::Machine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Instruction,
    /// A word that no row knows, or whose text the assembler would refuse.
    Unknown,
    Data,
    /// Bytes that the syntax writes by itself. They have no text, and no label may follow them.
    Implied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub offset: usize,
    pub length: usize,
    pub kind: Kind,
    /// The address that it branches to.
    pub target: Option<u64>,
}

/// What stands in `code[range]`, for code that begins at address 0.
pub fn items(machine: Machine, code: &[u8], range: Range<usize>) -> impl Iterator<Item = Item> + '_ {
    items_at(machine, code, range, 0)
}

fn items_at(machine: Machine, code: &[u8], range: Range<usize>, base: u64) -> impl Iterator<Item = Item> + '_ {
    let (code, mut offset, mut scratch) = (&code[..range.end.min(code.len())], range.start, String::new());
    std::iter::from_fn(move || {
        let item = (offset < code.len())
            .then(|| line::measure(machine, code, offset, base.wrapping_add(offset as u64), &mut scratch))?;
        offset += item.length;
        Some(item)
    })
}

#[derive(Clone, Copy, Default)]
pub struct Style<'a> {
    /// As the reference tool prints, which may lose bits.
    pub plain: bool,
    /// The address of the first byte.
    pub base: u64,
    /// Names the label at an address, in place of the syntax's own habit.
    pub label: Option<&'a dyn Fn(u64) -> String>,
}

pub struct Line<'a> {
    pub offset: usize,
    pub length: usize,
    /// None for a label, whose text is its name.
    pub kind: Option<Kind>,
    pub text: &'a str,
}

struct Labels(FxHashMap<u64, String>);

impl Names for Labels {
    fn label(&self, address: u64) -> Option<&str> {
        self.0.get(&address).map(String::as_str)
    }
}

/// The branch targets at which a label can stand, in order.
fn targets(machine: Machine, code: &[u8], base: u64) -> Vec<u64> {
    let (mut targets, mut can_hold_label, mut after_implied) = (Vec::new(), vec![false; code.len() + 1], false);
    for item in items_at(machine, code, 0..code.len(), base) {
        can_hold_label[item.offset] = !after_implied;
        after_implied = item.kind == Kind::Implied;
        targets.extend(item.target);
    }
    can_hold_label[code.len()] = !after_implied;
    targets.retain(|target| {
        target.checked_sub(base).and_then(|offset| can_hold_label.get(usize::try_from(offset).ok()?)) == Some(&true)
    });
    targets.sort_unstable();
    targets.dedup();
    targets
}

/// Passes each line of the text of `code` to `sink`.
pub fn lines(machine: Machine, code: &[u8], style: &Style, sink: &mut dyn FnMut(Line)) {
    let targets = if style.plain { Vec::new() } else { targets(machine, code, style.base) };
    let name = |address| {
        style.label.map_or_else(|| format!("{}{address:04x}", machine.spelling().local), |label| label(address))
    };
    let labels = Labels(targets.iter().map(|&address| (address, name(address))).collect());
    let (mut lister, mut text, mut offset, mut targets) =
        (Lister::new(machine), String::new(), 0, targets.iter().peekable());
    loop {
        let address = style.base.wrapping_add(offset as u64);
        if let Some(target) = targets.next_if_eq(&&address) {
            sink(Line { offset, length: 0, kind: None, text: &labels.0[target] });
        }
        if offset == code.len() {
            return;
        }
        text.clear();
        let Item { length, kind, .. } = lister.line(code, offset, address, style.plain, &labels, &mut text);
        sink(Line { offset, length, kind: Some(kind), text: &text });
        offset += length;
    }
}

/// The whole text, without the lines that name the target.
pub fn raw(machine: Machine, code: &[u8], plain: bool) -> String {
    let mut out = String::new();
    lines(machine, code, &Style { plain, ..Style::default() }, &mut |line| match line.kind {
        Some(Kind::Implied) => {}
        Some(_) => out.extend([if plain { "" } else { "    " }, line.text, "\n"]),
        None => out.extend([line.text, ":\n"]),
    });
    out
}
