//! Bare code as text: plainly, or as a source that gives the same bytes back.

mod draft;
mod line;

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
    pub target: Option<Destination>,
}

/// Where an instruction branches to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    pub address: u64,
    /// Whether the instruction holds the address itself, and not a distance.
    pub is_absolute: bool,
}

pub struct Line<'a> {
    pub offset: usize,
    pub length: usize,
    /// None for a label, whose text is its name.
    pub kind: Option<Kind>,
    /// UTF-8. To make it a `str` would cost a tenth of the time of printing it.
    pub text: &'a [u8],
}

impl<'a> Line<'a> {
    fn of(Item { offset, length, kind, .. }: Item, text: &'a [u8]) -> Self {
        Self { offset, length, kind: Some(kind), text }
    }
}

/// In order of address.
struct Labels(Vec<(u64, String)>);

impl Names for Labels {
    fn label(&self, Destination { address, .. }: Destination) -> Option<&str> {
        self.0.binary_search_by_key(&address, |label| label.0).ok().map(|at| &*self.0[at].1)
    }
}

/// Passes each line of the text of `code`, from `start` on, to `sink`. `plain` is as the reference tool prints, which
/// may lose bits.
#[inline]
pub fn lines(machine: Machine, code: &[u8], start: usize, plain: bool, mut sink: impl FnMut(Line)) {
    let (mut lister, mut offset) = (Lister::for_code(machine, if plain { 0 } else { code.len() }), start);
    if !plain {
        return with_labels(machine, &mut lister, code, start, &mut sink);
    }
    while offset < code.len() {
        let (item, text) = lister.plain_line(code, offset);
        sink(Line::of(item, text.as_bytes()));
        offset += item.length;
    }
}

fn with_labels(machine: Machine, lister: &mut Lister, code: &[u8], start: usize, sink: &mut dyn FnMut(Line)) {
    let drafts = Drafts::of(lister, code, start);
    let labels = labels(machine, &drafts, start);
    let mut unplaced = labels.0.iter().peekable();
    let mut label_at = |offset| {
        let (_, name) = unplaced.next_if(|(address, _)| *address == offset as u64)?;
        Some(Line { offset, length: 0, kind: None, text: name.as_bytes() })
    };
    for (item, draft) in drafts.lines() {
        label_at(item.offset).into_iter().for_each(&mut *sink);
        match item.target.map(|_| lister.line(code, item.offset, &labels)) {
            Some((named, text)) if named.length == item.length => sink(Line::of(named, text.as_bytes())),
            _ => sink(Line::of(item, draft.as_bytes())),
        }
    }
    label_at(code.len()).into_iter().for_each(sink);
}

/// Names the targets at which a label can stand.
fn labels(machine: Machine, drafts: &Drafts, start: usize) -> Labels {
    let mut targets: Vec<u64> = drafts.targets().iter().map(|target| target.address).collect();
    targets.sort_unstable();
    targets.dedup();
    let ends = drafts.lines().filter(|(item, _)| item.kind != Kind::Implied).map(|(item, _)| item.offset + item.length);
    let mut places = std::iter::once(start).chain(ends).map(|offset| offset as u64).peekable();
    targets.retain(|target| {
        while places.next_if(|place| place < target).is_some() {}
        places.peek() == Some(target)
    });
    let name = |address| format!("{}{address:04x}", machine.spelling().local);
    Labels(targets.into_iter().map(|address| (address, name(address))).collect())
}

/// The whole text, without the lines that name the target.
pub fn raw(machine: Machine, code: &[u8], plain: bool) -> String {
    let mut out = Vec::new();
    lines(machine, code, 0, plain, |line| {
        let (before, after) = match line.kind {
            Some(Kind::Implied) => return,
            Some(_) => (if plain { "" } else { "    " }, "\n"),
            None => ("", ":\n"),
        };
        [before.as_bytes(), line.text, after.as_bytes()].iter().for_each(|part| out.extend_from_slice(part));
    });
    String::from_utf8(out).expect("each line is UTF-8")
}
