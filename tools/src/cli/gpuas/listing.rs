//! Prints each statement beside its bytes.

use std::collections::HashSet;
use std::fmt::Write;

use crate::{Disassembler, Error, Object};

const BYTES_PER_ROW: usize = 8;
/// Of a large fill, only the start is shown.
const MAX_ROWS: usize = 8;

/// Line number, offset, bytes and text. A `+` marks what a macro or the assembler generated.
pub fn listing(object: &Object) -> String {
    let mut text = String::new();
    let (mut file, mut section) = ("", None);
    for statement in object.statements() {
        let (name, line) = statement.line().unwrap_or((file, 0));
        if std::mem::replace(&mut file, name) != name {
            _ = writeln!(text, "file {name:?}");
        }
        let place = statement.place();
        if let Some((current, _)) = place
            && section.replace(current.index()) != Some(current.index())
        {
            _ = writeln!(text, "section {:?}", current.name());
        }
        let offset =
            |row: usize| place.map_or(String::new(), |(_, at)| format!("{:06x}", at as usize + row * BYTES_PER_ROW));
        let mut rows = statement.bytes().chunks(BYTES_PER_ROW).map(hex);
        let mark = if statement.is_generated() { '+' } else { ' ' };
        let bytes = rows.next().unwrap_or_default();
        _ = writeln!(text, "{line:6}{mark} {:6}  {bytes:23}  {}", offset(0), statement.text());
        for (row, bytes) in (1..MAX_ROWS).zip(&mut rows) {
            _ = writeln!(text, "{:8}{}  {bytes}", "", offset(row));
        }
        if rows.next().is_some() {
            _ = writeln!(text, "{:16}... {} bytes in all", "", statement.bytes().len());
        }
    }
    text
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}

/// What `llvm-mc -show-encoding` prints, except that references to labels are already resolved.
pub fn encodings(object: &Object) -> Result<String, Error> {
    let disassembler = Disassembler::new(&object.target())?;
    let relocated: HashSet<(usize, u64)> = object
        .sections()
        .flat_map(|section| section.relocations().map(move |relocation| (section.index(), relocation.offset())))
        .collect();
    let mut text = String::new();
    for statement in object.statements() {
        let (source, bytes) = (statement.text(), statement.bytes());
        let Some((section, offset)) = statement.place().filter(|_| !bytes.is_empty() && !source.starts_with('.'))
        else {
            _ = writeln!(text, "{}{source}", if source.ends_with(':') { "" } else { "\t" });
            continue;
        };
        let needs_symbol = (offset..offset + bytes.len() as u64).any(|at| relocated.contains(&(section.index(), at)));
        let decoded = disassembler.decode(section.bytes(), offset as usize);
        let decoded = decoded.filter(|decoded| !needs_symbol && decoded.branch_target().is_none());
        let shown = decoded.as_ref().and_then(|decoded| decoded.text()).unwrap_or(source);
        let bytes = bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(",");
        _ = writeln!(text, "\t{shown:39} ; encoding: [{bytes}]");
    }
    Ok(text)
}
