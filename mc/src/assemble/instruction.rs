//! Encoded instructions on their way into a section.

use std::ops::Range;

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::{Dialect, Span};

use super::fixup::{Fixup, Slot};
use super::records::Record;
use super::report::MISALIGNED;
use super::section::{LastInstruction, Position, Tail, TailKind};
use super::symbol::Definition;
use super::{Context, Messages, Sections};
use crate::Placed;

use crate::isa::{Encoding, Inst, Machine, PaddedBranch, Word};

/// An instruction whose expressions are stored, or the word of an `.inst`.
#[derive(Clone, Copy)]
pub struct Encoded<'a> {
    /// In order of preference; never empty.
    pub encodings: &'a [Encoding],
    pub span: Span,
    /// Whether it comes from `.inst`.
    pub raw: bool,
    /// Whether automatic mode is to choose its metadata.
    pub is_open: bool,
}

impl<'a> Encoded<'a> {
    pub fn new(encodings: &'a [Encoding], span: Span) -> Self {
        Self { encodings, span, raw: false, is_open: false }
    }

    /// The preferred encoding, with any bits that are stored beside it. Fields that wait for a symbol are zero.
    pub fn word(&self) -> Word {
        self.encodings[0].word
    }
}

/// An encoding that layout may choose.
pub(super) struct Alternative {
    pub word: Word,
    pub bytes: u8,
    /// In [`Sections::operands`].
    pub operands: Range<u32>,
}

/// The state of one instruction's choice. The numbers count from `first` and only grow, so layout ends.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    /// In [`Sections::alternatives`].
    pub first: u32,
    pub count: u8,
    /// The first alternative that no value has ruled out.
    pub least: u8,
    /// The first that no value has ruled out as a long one for pairing.
    pub least_long: u8,
    pub chosen: u8,
    /// The instruction just before, if there is one.
    pub after: Option<Span>,
}

impl Context {
    /// Encodes an instruction, and puts it at the current position.
    pub fn append_inst(&mut self, inst: &Inst, span: Span) -> Result<()> {
        let refuse = |why| Diagnostic::error("E0102", span, format!("this instruction has no encoding: {why:?}"));
        let encoding = self.selection.machine.encode(inst, span).map_err(refuse)?;
        self.append(&Encoded::new(&[encoding], span))
    }

    /// Puts an instruction at the current position. Layout chooses among its encodings if it has several.
    #[inline]
    pub fn append(&mut self, instruction: &Encoded) -> Result<()> {
        let (isa, Encoded { span, raw, is_open, .. }) = (self.selection.machine.isa, *instruction);
        let Some(first) = instruction.encodings.first() else { return Ok(()) };
        if let [only] = instruction.encodings
            && only.fixups.iter().any(|fixup| fixup.field.label)
            && let Some(padded) = (isa.hooks.padded_branch)(self.selection.machine.chip)
        {
            return self.append_padded(instruction, padded);
        }
        let is_long = isa.pairs != 0 && first.bytes == isa.pairs;
        // A known value is never too large for a form that took it, so only pairing can pass that form over.
        let is_final = instruction.encodings.len() == 1 || (first.fixups.is_empty() && (is_long || isa.pairs == 0));
        let needs = if is_long && is_final { isa.pairs } else { isa.unit };
        let mut position = self.sections.here();
        let last = self.sections.parts[position.part as usize].last_instruction.filter(|last| last.end == position);
        if last.is_none_or(|last| last.aligned < needs) {
            self.begin_run(needs, last.map(|last| last.span), span)?;
            position = self.sections.here();
        }
        self.debug.note_instruction(position, span);
        let (sections, mode) = (&mut self.sections, self.automatic.mode);
        let has_room = mode.automatic && self.selection.target.waits_are_instructions;
        if has_room {
            sections.push_tail(TailKind::Inserted(0..0), 0, true, span);
            position = sections.here();
        }
        // A backend may have put something first, and `.` is the instruction itself.
        while let Some(dot) = self.dots.pop() {
            self.symbols[dot].definition = Definition::Label(position);
        }
        if is_final {
            sections.fixups.extend(first.fixups.iter().map(|fixup| Fixup::of_field(fixup, position, first.bytes)));
            let bytes = &mut sections.parts[position.part as usize].bytes;
            // A copy of a fixed length is quicker than one of the exact length.
            bytes.extend_from_slice(&first.word.to_le_bytes());
            bytes.truncate(position.at as usize + usize::from(first.bytes));
        } else {
            sections.append_choice(instruction, isa.pairs, last.map(|last| last.span));
        }
        let end = sections.end_of(position.part);
        sections.parts[position.part as usize].last_instruction = Some(LastInstruction { end, aligned: needs, span });
        let (bytes, metadata) = (if is_final { first.bytes } else { 0 }, isa.metadata_of(first.word));
        sections.records.push(Record { position, span, metadata, bytes, mode, has_room, raw, is_open });
        Ok(())
    }

    /// Lets layout choose between a branch and the same with its padding.
    #[cold]
    fn append_padded(&mut self, instruction: &Encoded, padded: PaddedBranch) -> Result<()> {
        let (short, padding) = (&instruction.encodings[0], (padded.padding)(&self.selection.machine));
        let mut bytes = short.word.to_le_bytes();
        bytes[short.bytes.into()..][..padding.len()].copy_from_slice(&padding);
        let long =
            Encoding { word: Word::from_le_bytes(&bytes), bytes: short.bytes + padding.len() as u8, ..short.clone() };
        self.append(&Encoded { encodings: &[short.clone(), long], ..*instruction })
    }

    /// Checks the place of an instruction that does not simply follow another.
    #[cold]
    fn begin_run(&mut self, to: u8, after: Option<Span>, span: Span) -> Result<()> {
        self.sections.expect_contents(span)?;
        match self.sections.current_offset() {
            Some(offset) => self.messages.report_misaligned(self.selection.dialect(), offset, to, after, span),
            None => self.sections.push_tail(TailKind::Boundary { to, after }, 0, false, span),
        }
        Ok(())
    }
}

impl Messages {
    pub(super) fn report_misaligned(
        &mut self,
        dialect: &'static Dialect,
        offset: u64,
        to: u8,
        after: Option<Span>,
        span: Span,
    ) {
        // After an error the offset may be wrong only because of what was left out.
        if offset.is_multiple_of(to.into()) || self.has_errors() {
            return;
        }
        let message = format!("this instruction is at offset {offset:#x}, which is not a multiple of {to}");
        self.report(match after {
            Some(short) => {
                Diagnostic::error("E0333", short, "this short instruction has no partner and cannot be widened")
                    .label("write a long form here, or add another short instruction")
                    .also(
                        span,
                        format!("this long instruction would be at {offset:#x}, and must be at a multiple of {to}"),
                    )
            }
            None if dialect.takes_misaligned_code => {
                Diagnostic::warning("W0332", MISALIGNED, span, message).label(format!("put `.balign {to}` before it"))
            }
            None => Diagnostic::error("E0331", span, message).label(format!("put `.align {to}` before it")),
        });
    }
}

impl Fixup {
    pub fn of_field(fixup: &crate::isa::Fixup, position: Position, bytes: u8) -> Self {
        Self { position, slot: Slot::Field(fixup.field, bytes), value: fixup.value, span: fixup.span, rule: fixup.rule }
    }
}

impl Sections {
    fn append_choice(&mut self, instruction: &Encoded, pairs: u8, after: Option<Span>) {
        let (first, mut has_sure_short) = (self.alternatives.len(), false);
        for encoding in instruction.encodings.iter().take(u8::MAX.into()) {
            let is_short = encoding.bytes < pairs;
            if is_short && has_sure_short {
                continue;
            }
            let start = self.operands.len() as u32;
            self.operands.extend_from_slice(&encoding.fixups);
            let operands = start..self.operands.len() as u32;
            self.alternatives.push(Alternative { word: encoding.word, bytes: encoding.bytes, operands });
            if encoding.fixups.is_empty() && !is_short {
                break;
            }
            has_sure_short |= encoding.fixups.is_empty();
        }
        let own = &self.alternatives[first..];
        let (size, open) = (own[0].bytes, own.iter().any(|other| other.bytes != own[0].bytes));
        let choice = Choice { first: first as u32, count: own.len() as u8, least: 0, least_long: 0, chosen: 0, after };
        self.push_tail(TailKind::Instruction(choice), size.into(), open, instruction.span);
    }

    /// The tail that starts at a position.
    pub(super) fn tail_at(&self, position: Position) -> &Tail {
        &self.parts[position.part as usize].tails[position.tails as usize]
    }

    /// Before layout, in its preferred encoding. Fields that wait for a symbol are zero.
    pub(super) fn decode(&self, machine: Machine, record: &Record) -> Option<Inst> {
        let Position { part, at, .. } = record.position;
        let word = match record.bytes {
            0 if let TailKind::Instruction(choice) = self.tail_at(record.position).kind => {
                self.alternatives[choice.first as usize].word
            }
            bytes => Word::from_le_bytes(&self.parts[part as usize].bytes[at as usize..][..bytes.into()]),
        };
        machine.decode(word | machine.isa.word_of_metadata(record.metadata), Word::MAX_BYTES.into())
    }

    /// What automatic mode has put before an instruction.
    pub(super) fn inserted(&self, record: &Record) -> &[Alternative] {
        let room =
            record.has_room.then(|| self.tail_at(Position { tails: record.position.tails - 1, ..record.position }));
        match room.map(|tail| &tail.kind) {
            Some(TailKind::Inserted(range)) => &self.alternatives[range.start as usize..range.end as usize],
            _ => &[],
        }
    }

    #[inline]
    fn place(&self, &Record { position, span, metadata, bytes, mode, is_open, .. }: &Record) -> Placed {
        let (section, offset) = self.locate(position);
        let bytes = if bytes == 0 { self.tail_at(position).size as u8 } else { bytes };
        Placed { section, offset: offset as u32, bytes, span, mode, metadata, is_open, is_added: false }
    }

    /// A function that places some of the instructions, which it counts in order of address. Nothing was inserted.
    pub(super) fn by_address(&self) -> impl Fn(Range<usize>) -> Vec<Placed> + Sync {
        // The addresses rise within each subsection.
        let mut pieces = self.records.by_subsection();
        pieces.sort_by_cached_key(|piece| self.locate(self.records.get(piece.start).position));
        let ends: Vec<usize> = pieces
            .iter()
            .scan(0, |end, piece| {
                *end += piece.len();
                Some(*end)
            })
            .collect();
        move |wanted| {
            let first = ends.partition_point(|&end| end <= wanted.start);
            let skipped = pieces[first].len() - (ends[first] - wanted.start);
            let later = std::iter::once(pieces[first].start + skipped..pieces[first].end)
                .chain(pieces[first + 1..].iter().cloned());
            let mut placed = Vec::with_capacity(wanted.len());
            let records = later.flat_map(|piece| self.records.from(piece.start).take(piece.len()));
            records.take(wanted.len()).for_each(|record| placed.push(self.place(&record)));
            placed
        }
    }

    /// Where the instructions are after layout, with those that were inserted.
    pub(super) fn placed(&self) -> Vec<Placed> {
        let mut placed = Vec::with_capacity(self.records.len() + self.alternatives.len());
        for record in self.records.from(0) {
            let own = self.place(&record);
            let inserted = self.inserted(&record);
            let mut offset = own.offset - inserted.iter().map(|added| u32::from(added.bytes)).sum::<u32>();
            for &Alternative { bytes, .. } in inserted {
                placed.push(Placed { offset, bytes, metadata: 0, is_added: true, ..own });
                offset += u32::from(bytes);
            }
            placed.push(own);
        }
        placed
    }
}
