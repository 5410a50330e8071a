//! Lists an object with its kernels as `.kernel` blocks, from which the notes are made again.

use std::ops::Range;

use gpuas_mc::backend::Flags;
use gpuas_mc::backend::common::instructions;
use gpuas_mc::emulate::Signature;
use gpuas_mc::object_listing::{Lister, Listing, compare_meanings};
use gpuas_objfmt::elf::{stb, stt};
use gpuas_objfmt::{Object, Place, SectionId, Symbol, SymbolId};
use rustc_hash::FxHashMap;

use super::kernel::{self, ALIGN, TRAPS, Usage};
use super::note;
use super::table::inst;

/// The size of the `trap`s that `.endkernel` adds.
const TRAP_BYTES: u64 = 2 * TRAPS as u64;

pub struct Objects;

struct Block {
    signature: Signature,
    symbol: SymbolId,
    section: SectionId,
    range: Range<u64>,
    usage: Usage,
}

impl Lister for Objects {
    fn identify(&self, object: &Object) -> Option<Result<Flags, String>> {
        note::names_g13(object).then(|| Ok(Flags { cpu: Some("g13".into()), ..Flags::default() }))
    }

    /// If `.kernel` cannot reproduce some kernel exactly, all kernels are listed as plain code and the notes as data.
    fn write(&self, listing: &mut Listing) -> Result<(), String> {
        let blocks = blocks(listing);
        for block in blocks.iter().flatten() {
            listing.omit(block.symbol);
            listing.omit_labels(block.section, block.range.end - TRAP_BYTES..block.range.end);
        }
        listing.target();
        listing.keep_symbol_order();
        listing.declarations()?;
        for (id, section) in listing.object.each_section() {
            let here: Vec<&Block> = blocks.iter().flatten().filter(|block| block.section == id).collect();
            if !here.is_empty() {
                write_section(listing, id, &here)?;
            } else if blocks.is_none() || section.name != note::SECTION {
                listing.section(id)?;
            }
        }
        Ok(())
    }

    fn writes_bases(&self) -> bool {
        true
    }

    fn losses(&self, file: &[u8], copy: &[u8]) -> Vec<String> {
        compare_meanings(self.profiles(), file, copy)
    }
}

/// In order of address.
fn blocks(listing: &Listing) -> Option<Vec<Block>> {
    let symbols: FxHashMap<&str, SymbolId> =
        listing.object.each_symbol().map(|(id, symbol)| (&symbol.name[..], id)).collect();
    let find = |signature: Signature| block(listing, *symbols.get(&signature.name[..])?, signature);
    let mut blocks: Vec<Block> = note::signatures(listing.object)?.into_iter().map(find).collect::<Option<_>>()?;
    blocks.sort_by_key(|block| (block.section, block.range.start));
    let are_apart = blocks.is_sorted_by(|a, b| (a.section, a.range.end) <= (b.section, b.range.start));
    (are_apart && !listing.object.symbols.iter().any(|symbol| is_data_in(&blocks, symbol))).then_some(blocks)
}

/// `.kernel` counts only the registers of what is listed as instructions.
fn is_data_in(blocks: &[Block], symbol: &Symbol) -> bool {
    let (Place::Section(section), stt::OBJECT, 1..) = (symbol.place, symbol.kind, symbol.size) else { return false };
    let end = symbol.value.saturating_add(symbol.size);
    let before = &blocks[..blocks.partition_point(|block| (block.section, block.range.start) < (section, end))];
    before.last().is_some_and(|last| last.section == section && symbol.value < last.range.end)
}

fn block(listing: &Listing, id: SymbolId, signature: Signature) -> Option<Block> {
    let symbol = listing.object.symbol(id);
    let Place::Section(section) = symbol.place else { return None };
    let range = symbol.value..symbol.value.checked_add(symbol.size)?;
    let code = listing.object.section(section).bytes().get(range.start as usize..range.end as usize)?;
    let (mut usage, mut traps) = (Usage::default(), None);
    for decoded in instructions(listing.selection.machine, code) {
        decoded.iter().for_each(|decoded| usage.count(&listing.selection.machine, decoded));
        traps = match decoded.map(|decoded| decoded.id) {
            Some(inst::STOP) => Some(0),
            Some(inst::TRAP) => traps.map(|traps| traps + 1),
            _ => None,
        };
    }
    let is_word = |text: &str| text.bytes().all(gpuas_syntax::is_name_byte);
    let usual = traps == Some(TRAPS)
        && range.start.is_multiple_of(ALIGN)
        && (symbol.binding, symbol.kind, symbol.other) == (stb::GLOBAL, stt::FUNC, 0)
        && is_word(&signature.name)
        && signature.arguments.iter().all(|argument| is_word(&argument.name) && is_word(&argument.kind))
        && !has_symbols(listing, section, range.end - TRAP_BYTES..range.end);
    usual.then_some(Block { signature, symbol: id, section, range, usage })
}

fn has_symbols(listing: &Listing, section: SectionId, range: Range<u64>) -> bool {
    let symbols = listing.symbols_in(section);
    symbols.get(symbols.partition_point(|&(at, _)| at < range.start)).is_some_and(|&(at, _)| at < range.end)
}

fn write_section(listing: &mut Listing, id: SectionId, blocks: &[&Block]) -> Result<(), String> {
    let section = listing.object.section(id);
    listing.section_directive(id);
    if section.align > ALIGN {
        listing.line(format_args!(".p2align {}", section.align.ilog2()));
    }
    let mut at = 0;
    for block in blocks {
        let gap = at..block.range.start;
        let zeros = section.bytes()[at as usize..gap.end as usize].iter().all(|&byte| byte == 0);
        if !zeros
            || gap.end - at >= ALIGN
            || has_symbols(listing, id, gap.clone())
            || listing.has_labels(id, gap.clone())
        {
            listing.contents(id, gap)?;
        }
        write_heading(listing, block);
        listing.contents(id, block.range.start..block.range.end - TRAP_BYTES)?;
        listing.text(".endkernel\n");
        at = block.range.end;
    }
    listing.contents(id, at..section.size())
}

fn write_heading(listing: &mut Listing, Block { signature, symbol, usage, .. }: &Block) {
    listing.note_mention(*symbol);
    listing.blank_line();
    listing.text(&format!(".kernel {}\n", signature.name));
    let mut uniform_halves = usage.uniform_halves();
    for argument in &signature.arguments {
        let bits = argument.kind.get(1..).and_then(|bits| bits.parse::<usize>().ok()).unwrap_or(64);
        match argument.bytes.len() / (bits / 8).max(1) {
            1 => listing.line(format_args!(".param {}, {}", argument.name, argument.kind)),
            count => listing.line(format_args!(".param {}, {}, {count}", argument.name, argument.kind)),
        }
        uniform_halves = uniform_halves.max(argument.bytes.end.div_ceil(2) as u64);
    }
    if signature.threadgroup_bytes > 0 {
        listing.line(format_args!(".shared {}", signature.threadgroup_bytes));
    }
    if let Some([x, y, z]) = signature.threadgroup {
        listing.line(format_args!(".workgroup_size {x}, {y}, {z}"));
    }
    for (key, counted) in [
        (kernel::REGISTERS, usage.register_halves().div_ceil(2)),
        (kernel::UNIFORMS, uniform_halves.div_ceil(2)),
        (kernel::SCRATCH_BYTES, usage.scratch_bytes),
    ] {
        if let Some((_, recorded)) = signature.facts.iter().find(|(name, value)| name == key && *value != counted) {
            listing.line(format_args!(".override {key}, {recorded}"));
        }
    }
}
