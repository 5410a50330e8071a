//! `--format source`: prints the source as it was assembled, which is the object's listing plus the source's comments.

use std::collections::{HashMap, HashSet, VecDeque};

use gpuas_mc::object_listing::{Options, Remarks};
use gpuas_mc::{Assembly, ListingRow};

use crate::families::LISTERS;
use crate::{Error, Object};

/// The lines of a comment without its delimiters, so that they can follow `//` in any syntax.
fn lines(comment: &str) -> impl Iterator<Item = String> {
    let block = [("/*", "*/"), ("/+", "+/")]
        .into_iter()
        .find_map(|(open, close)| comment.strip_prefix(open)?.strip_suffix(close));
    let text =
        block.or_else(|| ["//", ";", "#"].into_iter().find_map(|mark| comment.strip_prefix(mark))).unwrap_or(comment);
    text.lines().map(|line| line.trim_end().to_owned())
}

/// Attaches each comment to the bytes of the statement that it follows on its line, or else to the next bytes emitted.
#[derive(Default)]
struct Placer {
    placed: Vec<(usize, Remarks)>,
    pending: Remarks,
    /// The comments of scheduled instructions, held from their source position until the instruction is emitted.
    held: HashMap<gpuas_syntax::Span, VecDeque<Remarks>>,
}

impl Placer {
    /// Returns the trailing comments, after which no bytes are emitted.
    fn run(&mut self, assembly: &Assembly) -> Vec<String> {
        let scheduled: HashSet<_> =
            assembly.instructions.iter().filter(|placed| placed.mode.is_scheduled).map(|placed| placed.span).collect();
        let mut comments = assembly.comments.iter().peekable();
        for (index, row) in assembly.listing.iter().enumerate() {
            while let Some(comment) = comments.next_if(|comment| comment.row <= index) {
                self.pending.above.extend(lines(assembly.sources.text(comment.span)));
            }
            let is_scheduled = scheduled.contains(&row.span) && row.added.is_none();
            if row.length == 0 && !is_scheduled {
                continue;
            }
            while let Some(comment) = comments.next_if(|comment| comment.row == index + 1 && comment.is_trailing) {
                self.pending.beside.extend(lines(assembly.sources.text(comment.span)));
            }
            match (is_scheduled, row.length) {
                (true, 0) => self.held.entry(row.span).or_default().push_back(std::mem::take(&mut self.pending)),
                (true, _) => self
                    .placed
                    .extend(self.held.get_mut(&row.span).and_then(VecDeque::pop_front).map(|remarks| (index, remarks))),
                // Bytes that the assembler adds by itself are often listed as a directive, so they get no comment.
                _ if is_written(assembly, row) => self.placed.push((index, std::mem::take(&mut self.pending))),
                _ => self.pending.above.append(&mut self.pending.beside),
            }
        }
        std::mem::take(&mut self.pending.above)
            .into_iter()
            .chain(comments.flat_map(|comment| lines(assembly.sources.text(comment.span))))
            .collect()
    }
}

fn is_written(assembly: &Assembly, row: &ListingRow) -> bool {
    const DATA: [&str; 12] =
        [".b", ".short", ".long", ".quad", ".int", ".float", ".double", ".asci", ".string", ".inst", ".u", ".zero"];
    let text = assembly.sources.text(row.span);
    row.added.is_some()
        || !text.starts_with('.')
        || DATA.iter().any(|name| text.starts_with(name)) && !text.starts_with(".balign")
}

pub(crate) fn write(object: &Object) -> Result<Vec<u8>, Error> {
    let (assembly, mut placer) = (&object.assembly, Placer::default());
    let last = placer.run(assembly);
    let syntax = assembly.selection.map(|selection| selection.machine.spelling()).filter(|syntax| !syntax.input_only);
    let mut options = Options { is_final: true, syntax: syntax.map(|syntax| syntax.name.into()), ..Options::default() };
    let section = |id| assembly.code_object().section(id).name.clone();
    for (index, Remarks { above, beside }) in
        placer.placed.into_iter().filter(|(_, remarks)| remarks.above.len() + remarks.beside.len() != 0)
    {
        let row = &assembly.listing[index];
        let Some(id) = row.section else { continue };
        let remarks = options.remarks.entry(section(id)).or_default().entry(row.offset).or_default();
        remarks.above.extend(above);
        remarks.beside.extend(beside);
    }
    let refused = |why: String| Error::new("E1012", format!("cannot write the source format: {why}"));
    let file = gpuas_objfmt::elf::write(&assembly.object).map_err(|error| refused(error.message))?;
    let (mut text, losses) =
        LISTERS.read(&file).and_then(|read| LISTERS.list_checked(read, &options, &file)).map_err(refused)?;
    if let Some(loss) = losses.first() {
        return Err(refused(format!("it {loss}")));
    }
    text.extend(last.iter().map(|line| format!("//{line}\n")));
    Ok(text.into_bytes())
}
