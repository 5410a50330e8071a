//! Builds the lookup indexes: mnemonics to rows, words to their numbers, and instruction bits to rows.

use gpuas_tables::program::Window;
use gpuas_tables::{Branch, Op, Pattern, Row, Run, Word, word_hash, word_slot};

use crate::compile::Tables;
use crate::pool::Pool;

/// An open-addressed hash table of word numbers; 0 is an empty slot.
pub fn word_slots(words: &[String]) -> Vec<u16> {
    let mut slots = vec![0; (words.len() * 2).next_power_of_two()];
    for (number, word) in words.iter().enumerate().skip(1) {
        let mut slot = word_slot(word_hash(word.as_bytes()), slots.len());
        while slots[slot] != 0 {
            slot = (slot + 1) % slots.len();
        }
        slots[slot] = number as u16;
    }
    slots
}

/// For each word, the rows of `readers` whose mnemonic it is; and the words that can stand before a mnemonic.
pub fn mnemonics(tables: &Tables, readers: Run, candidates: &mut Pool<u16>) -> (Vec<Run>, Vec<u16>) {
    let mut by_word = vec![Vec::new(); tables.words.items.len()];
    let mut before = Vec::new();
    for (index, row) in readers.of(&tables.rows.items).iter().enumerate() {
        let mut words = Vec::new();
        first_words(tables, row, &mut words, &mut before);
        words.sort_unstable();
        words.dedup();
        words.into_iter().for_each(|word| by_word[usize::from(word)].push(index as u16));
    }
    before.sort_unstable();
    before.dedup();
    (by_word.iter().map(|rows| if rows.is_empty() { Run(0, 0) } else { candidates.run(rows) }).collect(), before)
}

/// The place of the step that reads the mnemonic.
pub fn mnemonic_place(tables: &Tables, steps: &[Op]) -> usize {
    steps.iter().take_while(|&&op| !names_instruction(tables, op, &mut Vec::new(), &mut Vec::new())).count()
}

/// Collects a row's mnemonics and the words that can precede them. Returns true if the row always has a mnemonic.
fn first_words(tables: &Tables, row: &Row, words: &mut Vec<u16>, before: &mut Vec<u16>) -> bool {
    tables.steps(row).into_iter().any(|op| names_instruction(tables, op, words, before))
}

fn names_instruction(tables: &Tables, op: Op, words: &mut Vec<u16>, before: &mut Vec<u16>) -> bool {
    match op {
        Op::Word(word) if tables.words.items[usize::from(word)].starts_with(char::is_alphabetic) => {
            words.push(word);
            true
        }
        Op::Word(word) if tables.words.items[usize::from(word)].starts_with('.') => {
            before.push(word);
            false
        }
        Op::Table(table) | Op::AnyOrder(table) => {
            let mut found = Vec::new();
            let rows = tables.rows_of(table);
            let always = rows.iter().filter(|row| first_words(tables, row, &mut found, before)).count() == rows.len();
            let is_mnemonic = always && !tables.prefixes.contains(&table);
            if is_mnemonic {
                words.extend(found)
            } else {
                before.extend(found)
            }
            is_mnemonic
        }
        _ => false,
    }
}

/// Adds a decision tree over `rows`, and returns its root.
pub fn decision_tree(tables: &Tables, rows: Run, branches: &mut Vec<Branch>, candidates: &mut Pool<u16>) -> u32 {
    const MAX_WINDOW: u8 = 8;
    // The bits past a short form's end belong to the next instruction, and decide nothing.
    let known = |row: &Row| if row.long_bytes == 0 { Word::ALL } else { Word::mask_of_bytes(row.bytes) };
    let rows = rows.of(&tables.rows.items);
    let patterns: Vec<_> =
        rows.iter().map(|row| Pattern { mask: tables.pattern(row).mask & known(row), ..tables.pattern(row) }).collect();
    let root = branches.len();
    branches.push(Branch::default());
    let mut pending = vec![(root, (0..rows.len() as u16).collect::<Vec<_>>(), Word::EMPTY)];
    while let Some((node, members, tested)) = pending.pop() {
        let Some(window) = best_window(members.iter().map(|&member| patterns[usize::from(member)]), tested, MAX_WINDOW)
        else {
            let Run(children, count) = candidates.run(&members);
            branches[node] = Branch { children, count: count as u16, window: Window::default() };
            continue;
        };

        branches[node] = Branch { children: branches.len() as u32, count: 0, window };
        for value in 0..=u64::from(window.last) {
            let fits = |member: &u16| {
                let pattern = patterns[usize::from(*member)];
                !(pattern.value ^ Word::placed(value, window.low)).overlaps(pattern.mask & window.mask())
            };
            pending.push((branches.len(), members.iter().copied().filter(fits).collect(), tested | window.mask()));
            branches.push(Branch::default());
        }
    }
    root as u32
}

/// The neighbouring bits that most rows fix and that tell some of them apart.
pub fn best_window(patterns: impl Iterator<Item = Pattern> + Clone, tested: Word, max_width: u8) -> Option<Window> {
    const LEAF: usize = 3;
    let count = patterns.clone().count();
    if count <= LEAF {
        return None;
    }
    let (ones, zeros) = patterns.clone().fold((Word::EMPTY, Word::EMPTY), |(ones, zeros), Pattern { value, mask }| {
        (ones | value & mask, zeros | !value & mask)
    });
    let telling = ones & zeros & !tested;
    let fixing = |bit: u8| {
        if !telling.has(bit) { 0 } else { patterns.clone().filter(|pattern| pattern.mask.has(bit)).count() }
    };
    let scores: Vec<_> = (0..Word::BITS as u8).map(fixing).collect();
    let best = (0..Word::BITS).max_by_key(|&bit| scores[bit]).filter(|&bit| scores[bit] * 3 > count)?;
    let (mut low, mut high) = (best, best + 1);
    let room = |low: usize, high: usize| high - low < usize::from(max_width) && 1 << (high - low) < count;
    while low > 0 && room(low, high) && scores[low - 1] == scores[best] {
        low -= 1;
    }
    while high < Word::BITS && room(low, high) && scores[high] == scores[best] {
        high += 1;
    }
    Some(Window::new(low as u8, (high - low) as u8))
}
