//! Decodes many words quickly, by remembering the forms that earlier words had.
//!
//! Two words that reach the same candidates and pass the same tests have the same form. So a template keeps one word's
//! tests and its instruction, and for the next word that passes them only the registers and numbers are read again.

use gpuas_tables::{FieldKind, Pattern, Run};
use rustc_hash::FxHashMap;

use super::decode::{Decoder, Witness};
use super::{Field, Inst, LineBuffer, Machine, Operand, Word};

/// Trying more for one word would cost as much as decoding it.
const MOST_TEMPLATES: usize = 48;
/// A shader with fewer distinct words would not use its templates again.
const WORDS_BEFORE_TEMPLATES: usize = 256;

/// What a word must be like for the decoder to go the same way again.
#[derive(Default)]
struct Tests {
    /// The bits that must be as they were.
    pinned: Word,
    /// The patterns that it must not fit.
    excluded: Vec<Pattern>,
    /// The fields that must hold a legal value, and the codecs that must know theirs.
    fields: Vec<&'static Field>,
    codecs: Vec<u16>,
}

impl Witness for Tests {
    fn test(&mut self, pattern: &Pattern, word: Word) -> bool {
        let fits = pattern.fits(word);
        if fits {
            self.pinned |= pattern.mask
        } else {
            self.excluded.push(*pattern)
        }
        fits
    }

    fn field(&mut self, field: &'static Field, is_legal: bool) {
        if is_legal && field.kind != FieldKind::Choice { self.fields.push(field) } else { self.pinned |= field.mask }
    }

    fn codec(&mut self, codec: u16, bits: Word, is_known: bool) {
        if is_known { self.codecs.push(codec) } else { self.pinned |= bits }
    }
}

struct Template {
    tests: Tests,
    /// The indexes of the operands whose bits are not all pinned.
    variable: Vec<usize>,
    operands: Vec<Operand>,
    form: Vec<u32>,
    /// The bits that the form accounts for.
    owned: Word,
    id: u16,
    bytes: u8,
    tags: u64,
}

impl Template {
    fn new(machine: &Machine, word: Word, inst: &Inst, owned: Word, mut tests: Tests) -> Self {
        let (isa, pinned) = (machine.isa, tests.pinned);
        let field = |operand: &Operand| isa.field(operand.field);
        let variable: Vec<_> =
            (0..inst.operands.len()).filter(|&at| !pinned.includes(field(&inst.operands[at]).mask)).collect();
        // Most tests are settled by the pinned bits, and the operands' fields are checked as they are read.
        tests.excluded.retain(|pattern| !(word ^ pattern.value).overlaps(pattern.mask & pinned));
        tests.fields.retain(|own| !inst.operands.iter().any(|operand| std::ptr::eq(field(operand), *own)));
        let Inst { id, bytes, tags, .. } = *inst;
        Self { tests, variable, operands: inst.operands.to_vec(), form: inst.form.to_vec(), owned, id, bytes, tags }
    }

    /// The word has the pinned bits. False if it has another form all the same.
    #[inline]
    fn fill(&self, machine: &Machine, word: Word, inst: &mut Inst, scratch: &mut LineBuffer) -> bool {
        let Tests { excluded, fields, codecs, .. } = &self.tests;
        if excluded.iter().any(|pattern| pattern.fits(word))
            || fields.iter().any(|field| field.decode(word).is_none())
            || codecs.iter().any(|&codec| !machine.codec_knows(codec, word, scratch))
        {
            return false;
        }
        inst.operands.clear();
        inst.form.clear();
        _ = (inst.operands.try_extend_from_slice(&self.operands), inst.form.try_extend_from_slice(&self.form));
        (inst.id, inst.bytes, inst.tags) = (self.id, self.bytes, self.tags);
        inst.spare = machine.isa.cut(word, self.bytes) & !self.owned;
        self.variable.iter().all(|&at| {
            let operand = &mut inst.operands[at];
            machine.isa.field(operand.field).operand_value(word).map(|value| operand.value = value).is_some()
        })
    }
}

/// Templates, each with its pinned bits.
type Templates = Vec<(Pattern, Box<Template>)>;

/// Gives what [`Machine::decode`] gives.
pub struct BulkDecoder {
    machine: Machine,
    /// The templates for each leaf of the decision tree.
    templates: FxHashMap<(u32, u32), Templates>,
    decoded: usize,
    inst: Inst,
    scratch: LineBuffer,
}

impl BulkDecoder {
    pub fn new(machine: Machine) -> Self {
        let (templates, decoded, inst, scratch) = Default::default();
        Self { machine, templates, decoded, inst, scratch }
    }

    /// The instruction that `word` begins with, if it fits the bytes that are `available`.
    pub fn decode(&mut self, word: Word, available: usize) -> Option<&Inst> {
        self.fill(word).then_some(&self.inst).filter(|inst| usize::from(inst.bytes) <= available)
    }

    fn fill(&mut self, word: Word) -> bool {
        let Self { machine, templates, decoded, inst, scratch } = self;
        *decoded += 1;
        if *decoded <= WORDS_BEFORE_TEMPLATES {
            return machine.decode_into(word, usize::MAX, inst, scratch);
        }
        let Run(first, count) = machine.isa.leaf_for(&word, machine.isa.decoder_tree);
        let known = templates.entry((first, count)).or_default();
        let mut serves = |(pinned, template): &(Pattern, Box<Template>)| {
            pinned.fits(word) && template.fill(machine, word, inst, scratch)
        };
        if let Some(at) = known.iter().position(&mut serves) {
            // The common forms rise to the front.
            known.swap(at, at / 2);
            return true;
        }
        // A row with two lengths sees only some of the bits, which the tests do not record.
        let mut rows = machine.isa.rows_for(&word, machine.isa.decoder_tree, machine.isa.decoders);
        if known.len() == MOST_TEMPLATES || rows.any(|row| row.long_bytes != 0) {
            return machine.decode_into(word, usize::MAX, inst, scratch);
        }
        let mut decoder = Decoder::new(machine, &[], inst, scratch, Tests::default());
        let (is_known, owned, tests) = (decoder.instruction(word), decoder.owned, decoder.witness);
        if is_known {
            let pinned = Pattern { value: word & tests.pinned, mask: tests.pinned };
            known.push((pinned, Box::new(Template::new(machine, word, inst, owned, tests))));
        }
        is_known
    }
}
