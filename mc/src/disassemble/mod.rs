//! Bare code as text: plainly, or as a source that gives the same bytes back.

mod draft;
mod line;
mod proven;

pub use draft::Drafts;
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
    pub target: Option<Target>,
}

/// Where an instruction branches to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub address: u64,
    /// Whether the instruction holds the address itself, and not a distance.
    pub is_absolute: bool,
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
    fn label(&self, Target { address, .. }: Target) -> Option<&str> {
        self.0.binary_search_by_key(&address, |label| label.0).ok().map(|at| &*self.0[at].1)
    }
}

/// Passes each line of the text of `code` to `sink`.
pub fn lines(machine: Machine, code: &[u8], style: &Style, sink: &mut impl FnMut(Line)) {
    let (mut lister, mut offset, no_labels) = (Lister::new(machine), 0, Labels(Vec::new()));
    if !style.plain {
        return with_labels(machine, &mut lister, code, style, sink);
    }
    while offset < code.len() {
        let (Item { length, kind, .. }, text) = lister.line(code, offset, style.address(offset), true, &no_labels);
        sink(Line { offset, length, kind: Some(kind), text });
        offset += length;
    }
}

fn with_labels(machine: Machine, lister: &mut Lister, code: &[u8], style: &Style, sink: &mut impl FnMut(Line)) {
    let drafts = Drafts::of(lister, code, style.base);
    let labels = labels(machine, style, &drafts);
    let mut unplaced = labels.0.iter().peekable();
    let mut label_at = |offset| {
        let (_, name) = unplaced.next_if(|(address, _)| *address == style.address(offset))?;
        Some(Line { offset, length: 0, kind: None, text: name })
    };
    for (Item { offset, length, mut kind, target }, mut text) in drafts.lines() {
        label_at(offset).into_iter().for_each(&mut *sink);
        if target.is_some() {
            let (named, branch) = lister.line(code, offset, style.address(offset), false, &labels);
            if named.length == length {
                (kind, text) = (named.kind, branch);
            }
        }
        sink(Line { offset, length, kind: Some(kind), text });
    }
    label_at(code.len()).into_iter().for_each(sink);
}

/// Names the targets at which a label can stand.
fn labels(machine: Machine, style: &Style, drafts: &Drafts) -> Labels {
    let mut targets: Vec<u64> =
        drafts.targets().iter().map(|target| target.address).filter(|&target| target >= style.base).collect();
    targets.sort_unstable();
    targets.dedup();
    let ends = drafts.lines().filter(|(item, _)| item.kind != Kind::Implied).map(|(item, _)| item.offset + item.length);
    let mut places = std::iter::once(0).chain(ends).map(|offset| offset as u64).peekable();
    targets.retain(|target| {
        while places.next_if(|&place| place < target - style.base).is_some() {}
        places.peek() == Some(&(target - style.base))
    });
    let name = |address| {
        style.label.map_or_else(|| format!("{}{address:04x}", machine.spelling().local), |label| label(address))
    };
    Labels(targets.into_iter().map(|address| (address, name(address))).collect())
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
