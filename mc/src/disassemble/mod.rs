//! Bare code as text: plainly, or as a source that gives the same bytes back.

mod line;

use std::cell::RefCell;
use std::ops::Range;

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
    let (code, mut offset, mut scratch) = (&code[..range.end.min(code.len())], range.start, String::new());
    std::iter::from_fn(move || {
        let item = (offset < code.len()).then(|| line::measure(machine, code, offset, &mut scratch))?;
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

impl Style<'_> {
    fn address(&self, offset: usize) -> u64 {
        self.base.wrapping_add(offset as u64)
    }
}

pub struct Line<'a> {
    pub offset: usize,
    pub length: usize,
    /// None for a label, whose text is its name.
    pub kind: Option<Kind>,
    pub text: &'a str,
}

/// In order of address.
struct Labels(Vec<(u64, String)>);

impl Names for Labels {
    fn label(&self, address: u64) -> Option<&str> {
        self.0.binary_search_by_key(&address, |label| label.0).ok().map(|at| &*self.0[at].1)
    }
}

/// Names nothing, and notes each address that it is asked about.
#[derive(Default)]
struct Targets(RefCell<Vec<u64>>);

impl Names for Targets {
    fn label(&self, address: u64) -> Option<&str> {
        self.0.borrow_mut().push(address);
        None
    }
}

/// A line whose text is kept until the labels are known.
struct Draft {
    text_length: u32,
    length: u32,
    kind: Kind,
    branches: bool,
}

/// Passes each line of the text of `code` to `sink`.
pub fn lines(machine: Machine, code: &[u8], style: &Style, sink: &mut impl FnMut(Line)) {
    let (mut lister, mut text, mut offset) = (Lister::new(machine), String::new(), 0);
    let (targets, mut drafts) = (Targets::default(), Vec::new());
    while offset < code.len() {
        let (start, asked) = (text.len(), targets.0.borrow().len());
        let Item { length, kind, .. } =
            lister.line(code, offset, style.address(offset), style.plain, &targets, &mut text);
        if style.plain {
            sink(Line { offset, length, kind: Some(kind), text: &text });
            text.clear();
        } else {
            if kind != Kind::Instruction {
                targets.0.borrow_mut().truncate(asked);
            }
            let branches = targets.0.borrow().len() > asked;
            drafts.push(Draft { text_length: (text.len() - start) as u32, length: length as u32, kind, branches });
        }
        offset += length;
    }
    if !style.plain {
        let labels = labels(machine, style, &drafts, targets.0.into_inner());
        with_labels(&mut lister, code, style, (&drafts, &text), &labels, sink);
    }
}

/// Names the targets at which a label can stand.
fn labels(machine: Machine, style: &Style, drafts: &[Draft], mut targets: Vec<u64>) -> Labels {
    targets.retain(|&target| target >= style.base);
    targets.sort_unstable();
    targets.dedup();
    let (mut drafts, mut offset, mut is_implied) = (drafts.iter(), 0, false);
    targets.retain(|target| {
        while offset < target - style.base
            && let Some(draft) = drafts.next()
        {
            (offset, is_implied) = (offset + u64::from(draft.length), draft.kind == Kind::Implied);
        }
        offset == target - style.base && !is_implied
    });
    let name = |address| {
        style.label.map_or_else(|| format!("{}{address:04x}", machine.spelling().local), |label| label(address))
    };
    Labels(targets.into_iter().map(|address| (address, name(address))).collect())
}

/// Passes on the drafts with the labels among them. Only the branches are printed again.
fn with_labels(
    lister: &mut Lister,
    code: &[u8],
    style: &Style,
    (drafts, mut texts): (&[Draft], &str),
    labels: &Labels,
    sink: &mut dyn FnMut(Line),
) {
    let (mut drafts, mut unplaced, mut offset, mut branch) =
        (drafts.iter(), labels.0.iter().peekable(), 0, String::new());
    loop {
        if let Some((_, name)) = unplaced.next_if(|(address, _)| *address == style.address(offset)) {
            sink(Line { offset, length: 0, kind: None, text: name });
        }
        let Some(&Draft { text_length, length, mut kind, branches }) = drafts.next() else { return };
        let mut text;
        (text, texts) = texts.split_at(text_length as usize);
        if branches {
            branch.clear();
            let named = lister.line(code, offset, style.address(offset), false, labels, &mut branch);
            if named.length == length as usize {
                (kind, text) = (named.kind, &branch);
            }
        }
        sink(Line { offset, length: length as usize, kind: Some(kind), text });
        offset += length as usize;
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
