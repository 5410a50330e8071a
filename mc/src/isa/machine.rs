//! The tables of one instruction set, and the choice of cpu, stage and syntax within them.

use gpuas_syntax::Dialect;
use gpuas_tables::program::{Filter, Phrase, Print, PrintWay, Read, ReadWay};
use gpuas_tables::{
    Argument, Branch, CodecUse, Interned, Op, Pattern, Row, Rule, Run, SHORT_WORD, Str, TableSpec, Variants, word_hash,
    word_slot,
};

use super::{Check, Chip, Codec, Field, Hooks, LineBuffer, Reg, Slot, Word};

pub struct Isa {
    pub name: &'static str,
    pub syntaxes: &'static [Syntax],
    /// With every mode off.
    pub chips: &'static [Chip],
    /// By [`Chip::index`].
    pub chips_in_every_mode: &'static [Chip],
    /// The names of the settings that change which instructions a chip has.
    pub modes: &'static [&'static str],
    pub generations: &'static [&'static str],
    pub stages: &'static [&'static str],
    /// Bytes in the shortest instruction.
    pub unit: u8,
    /// The bits of the longest.
    pub longest: Word,
    /// Instructions of this length must be aligned to it; 0 if there is no such rule.
    pub pairs: u8,
    pub relax: bool,
    /// The bits of a word that are stored outside the instruction's bytes.
    pub beside: Word,
    pub first_beside: u8,
    pub hooks: &'static Hooks,
    pub tag_names: &'static [&'static str],
    pub variant_sets: &'static [Variants],
    pub strings: &'static str,
    pub words: &'static [Str],
    pub word_slots: &'static [u16],
    pub word_hashes: &'static [u64],
    /// The word of each ASCII character.
    pub marks: &'static [u16; 128],
    pub field_names: &'static [Str],
    pub instruction_names: &'static [Str],
    pub summaries: &'static [Str],
    pub rows: &'static [Row],
    pub branches: &'static [Branch],
    pub candidates: &'static [u16],
    pub patterns: &'static [Pattern],
    pub read_steps: Interned<Read>,
    pub read_ways: &'static [ReadWay],
    pub names: &'static [[u16; 2]],
    pub sorts: &'static [u64],
    pub filters: &'static [Filter],
    pub print_steps: Interned<Print>,
    pub print_ways: &'static [PrintWay],
    pub phrases: &'static [Option<Phrase>],
    pub skips: &'static [u8],
    pub tag_sets: &'static [u64],
    pub decoders: Run,
    pub decoder_tree: u32,
    pub numbers: &'static [i64],
    pub fields: &'static [Field],
    pub ops: Interned<Op>,
    pub tables: &'static [TableSpec],
    pub codecs: &'static [&'static Codec],
    pub codec_uses: &'static [CodecUse],
    pub checks: &'static [Check],
    pub arguments: &'static [Argument],
    pub rules: &'static [Rule],
    /// For an instruction and some of its bits: why operands cannot disagree on them.
    pub clashes: &'static [(u16, Word, Str)],
    /// For an instruction and one of the sets of variants: what its summary and its operands do not say.
    pub notes: &'static [(u16, u16, Str)],
}

pub struct Syntax {
    pub name: &'static str,
    pub dialect: &'static Dialect,
    pub input_only: bool,
    /// What stands before and after a symbol's name where it is used.
    pub symbol: (&'static str, &'static str),
    /// How the labels that a listing invents begin.
    pub local: &'static str,
    pub commas: bool,
    pub caseless: bool,
    pub keywords: bool,
    pub readers: Run,
    pub printers: Run,
    pub tree: u32,
    /// For each word, the candidates among `readers` that it is the mnemonic of.
    pub mnemonics: &'static [Run],
    pub before_mnemonic: &'static [u16],
}

impl Isa {
    pub fn field_name(&self, name: u16) -> &'static str {
        self.string(self.field_names[usize::from(name)])
    }

    pub fn instruction_name(&self, id: u16) -> &'static str {
        self.string(self.instruction_names[usize::from(id)])
    }

    /// One line on what an instruction does.
    pub fn summary(&self, id: u16) -> &'static str {
        self.string(self.summaries[usize::from(id)])
    }

    /// As prose has it: "GFX9", "Pascal".
    pub fn generation_name(&self, generation: u8) -> String {
        let name = self.generations.get(usize::from(generation)).copied().unwrap_or_default();
        let capitals = if name.ends_with(|last: char| last.is_ascii_digit()) { name.len() } else { name.len().min(1) };
        name[..capitals].to_ascii_uppercase() + &name[capitals..]
    }

    /// A chip in each of its modes.
    pub fn modes_of<'a>(&self, chip: &'a Chip) -> impl Iterator<Item = &'static Chip> + Clone + use<'a> {
        self.chips_in_every_mode.iter().filter(|other| other.name == chip.name)
    }

    /// The chip with a mode turned on or off. None if that is no mode, or the chip cannot have it so.
    pub fn in_mode(&self, chip: &Chip, mode: &str, is_on: bool) -> Option<&'static Chip> {
        let bit = 1 << self.modes.iter().position(|&name| name == mode)?;
        self.modes_of(chip).find(|other| other.modes == if is_on { chip.modes | bit } else { chip.modes & !bit })
    }

    pub fn field(&self, field: u16) -> &'static Field {
        &self.fields[usize::from(field)]
    }

    #[inline]
    pub fn string(&self, Str(start, length): Str) -> &'static str {
        &self.strings[start as usize..(start + length) as usize]
    }

    pub fn word_text(&self, word: u16) -> &'static str {
        self.string(self.words[usize::from(word)])
    }

    /// The number of a word, or 0.
    pub fn word(&self, text: &str) -> u16 {
        self.word_of_bytes(text.as_bytes())
    }

    #[inline(always)]
    pub(super) fn word_of_bytes(&self, text: &[u8]) -> u16 {
        let hash = word_hash(text);
        let mut slot = word_slot(hash, self.word_slots.len());
        loop {
            let word = self.word_slots[slot];
            let is_same = || {
                let Str(start, length) = self.words[usize::from(word)];
                length as usize == text.len()
                    && (text.len() <= SHORT_WORD || Run(start, length).of(self.strings.as_bytes()) == text)
            };
            if word == 0 || self.word_hashes[usize::from(word)] == hash && is_same() {
                return word;
            }
            slot = (slot + 1) & (self.word_slots.len() - 1);
        }
    }

    #[inline]
    pub fn rows_of(&self, table: u16) -> &'static [Row] {
        self.tables[usize::from(table)].rows.of(self.rows)
    }

    #[inline]
    pub fn pattern(&self, row: &Row) -> &'static Pattern {
        &self.patterns[usize::from(row.pattern)]
    }

    /// The place of one of [`Self::rows`].
    #[inline]
    pub fn number_of(&self, row: &Row) -> u32 {
        ((std::ptr::from_ref(row).addr() - self.rows.as_ptr().addr()) / size_of::<Row>()) as u32
    }

    pub fn variants_of(&self, row: &Row) -> Variants {
        self.variant_sets[usize::from(row.variants)]
    }

    /// The bits of a word that are stored beside it, from bit 0 up.
    #[inline]
    pub fn metadata_of(&self, word: Word) -> u32 {
        (word & self.beside).at(self.first_beside) as u32
    }

    #[inline]
    pub fn word_of_metadata(&self, metadata: u32) -> Word {
        Word::placed(metadata.into(), self.first_beside)
    }

    pub fn noun(&self, table: u16) -> &'static str {
        self.string(self.tables[usize::from(table)].noun)
    }

    /// The steps of a row, with jumps followed.
    pub fn steps(&self, row: &Row) -> impl Iterator<Item = Op> + use<> {
        let (ops, mut at) = (self.ops, row.ops as usize);
        std::iter::from_fn(move || {
            if let Op::Jump(to) = ops[at] {
                at = to as usize;
            }
            at += 1;
            Some(ops[at - 1]).filter(|&op| op != Op::End)
        })
    }

    /// The rows that `word` may be, in order of priority.
    #[inline(always)]
    pub fn rows_for(&self, word: &Word, tree: u32, rows: Run) -> impl Iterator<Item = &'static Row> + use<> {
        let rows = rows.of(self.rows);
        self.leaf_for(word, tree).of(self.candidates).iter().map(move |&row| &rows[usize::from(row)])
    }

    /// The candidates that a decision tree leaves for `word`.
    #[inline(always)]
    pub(super) fn leaf_for(&self, word: &Word, tree: u32) -> Run {
        let mut branch = self.branches[tree as usize];
        while branch.window.last != 0 {
            branch = self.branches[branch.children as usize + branch.window.value(word)];
        }
        Run(branch.children, branch.count.into())
    }

    /// `word` without the bytes that follow an instruction of this length.
    #[inline]
    pub fn cut(&self, word: Word, bytes: u8) -> Word {
        word & (Word::mask_of_bytes(bytes) | self.beside)
    }

    /// Whether an instruction of this length has room for every bit of `word`.
    #[inline]
    pub fn holds(&self, word: Word, bytes: u8) -> bool {
        self.cut(word, bytes) == word
    }

    /// `word` as this row sees it, and the row's least length for it.
    #[inline]
    pub fn sized(&self, row: &Row, word: Word) -> (Word, u8) {
        match row.long_bytes {
            0 => (word, row.bytes),
            long if word.has(row.long_bit) => (word, long),
            _ => (self.cut(word, row.bytes), row.bytes),
        }
    }
}

/// A chip in a stage, as rows test it.
#[derive(Clone, Copy)]
pub struct Variant {
    sets: &'static [Variants],
    pub bit: u8,
}

impl Variant {
    /// Whether it is in one of [`Isa::variant_sets`].
    #[inline(always)]
    pub fn has(self, set: u16) -> bool {
        set == 0 || self.sets[usize::from(set)].has(self.bit)
    }
}

#[derive(Clone, Copy)]
pub struct Machine {
    pub isa: &'static Isa,
    pub chip: &'static Chip,
    pub stage: u8,
    pub syntax: u8,
}

impl std::fmt::Debug for Machine {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} in {} syntax", self.chip.name, self.spelling().name)
    }
}

impl PartialEq for Machine {
    fn eq(&self, other: &Self) -> bool {
        (self.chip, self.stage, self.syntax) == (other.chip, other.stage, other.syntax)
    }
}

impl Eq for Machine {}

impl Machine {
    /// In the first stage and syntax.
    pub fn of(isa: &'static Isa, chip: &'static Chip) -> Self {
        Self { isa, chip, stage: 0, syntax: 0 }
    }

    /// The register that a word names.
    #[inline(always)]
    pub fn register(&self, word: &[u8]) -> Option<Reg> {
        (self.isa.hooks.register)(word, self)
    }

    /// Whether the chip has every register of a run.
    #[inline]
    pub fn has_register(&self, Reg { class, count, index }: Reg) -> bool {
        let class = self.chip.classes.get(usize::from(class)).filter(|_| count != 0);
        class.is_some_and(|class| u32::from(index) + u32::from(count - 1) * u32::from(class.step) < class.size.into())
    }

    /// The message for a run that it lacks.
    pub(crate) fn no_run(&self, reg: Reg) -> String {
        let noun = self.chip.classes.get(usize::from(reg.class)).map_or("register", |class| class.noun);
        format!("there is no run of {} from {noun} {}", reg.count, reg.index)
    }

    /// The first register of the file that `word[first:last]` indexes.
    #[inline]
    pub fn register_file(&self, word: &str) -> Option<Reg> {
        (self.isa.hooks.register_file)(word, self)
    }

    #[inline]
    pub fn spelling(&self) -> &'static Syntax {
        &self.isa.syntaxes[usize::from(self.syntax)]
    }

    #[inline]
    pub fn variant(&self) -> Variant {
        let bit = usize::from(self.chip.index) * self.isa.stages.len().max(1) + usize::from(self.stage);
        Variant { sets: self.isa.variant_sets, bit: bit as u8 }
    }

    /// The places among the syntax's readers of the rows whose mnemonic is `word`.
    #[inline]
    pub fn candidates(&self, word: u16) -> &'static [u16] {
        self.spelling().mnemonics[usize::from(word)].of(self.isa.candidates)
    }

    /// The rows whose mnemonic is `word`.
    #[inline]
    pub fn readers(&self, word: u16) -> impl ExactSizeIterator<Item = &'static Row> + use<> {
        let rows = self.spelling().readers.of(self.isa.rows);
        self.candidates(word).iter().map(move |&row| &rows[usize::from(row)])
    }

    pub fn is_mnemonic(&self, word: &str) -> bool {
        self.readers(self.isa.word(word)).len() > 0
    }

    /// Whether this chip and stage have some form of the mnemonic.
    pub fn has_forms(&self, word: u16) -> bool {
        self.readers(word).any(|row| self.variant().has(row.variants))
    }

    pub fn mnemonics(&self) -> impl Iterator<Item = &'static str> + use<> {
        let machine = *self;
        let words = (0..self.isa.words.len() as u16).filter(move |&word| machine.has_forms(word));
        words.map(move |word| machine.isa.word_text(word))
    }

    pub fn register_name(&self, reg: Reg) -> String {
        let mut name = LineBuffer::default();
        (self.isa.hooks.print_register)(reg, self, &mut name);
        name.as_str().into()
    }

    /// Sets some bits of the instruction at `offset`, those beside it too.
    pub fn store(&self, code: &mut [u8], offset: usize, bits: Pattern) {
        self.isa.hooks.store_beside.inspect(|store| store(code, offset, bits));
        let word =
            Word::from_le_bytes(&code[offset..]) & !(bits.mask & self.isa.longest) | bits.value & self.isa.longest;
        code[offset..].iter_mut().zip(word.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    }

    /// What stands at `offset`.
    #[inline]
    pub fn fetch(&self, code: &[u8], offset: usize) -> Slot {
        match self.isa.hooks.fetch {
            Some(fetch) => fetch(code, offset, self),
            None => match code.get(offset..).unwrap_or_default() {
                rest if rest.len() < self.isa.unit.into() => Slot::Data(rest.len()),
                rest => Slot::Word { word: Word::from_le_bytes(rest) & self.isa.longest, unknown: self.isa.unit },
            },
        }
    }
}
