//! Remembers how lines with the same words and the same sorts of operands were matched. Compilers use few such forms.

use std::hash::{BuildHasher, Hash, Hasher};

use gpuas_syntax::tree::Text;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Matcher, Shortcut};
use crate::isa::{Atom, Machine};

/// Finding a shortcut costs about as much as this many searches.
const SEARCHES_PER_SHORTCUT: u32 = 16;
/// Trying more would cost as much as a search.
const MOST_SHORTCUTS: usize = 3;
/// Bounds the memory, for code that is not a compiler's.
const MOST_FORMS: usize = 4096;

#[derive(Default)]
struct Form {
    /// The word and the sort of each atom.
    key: Vec<(u16, u64)>,
    shortcuts: Vec<Shortcut>,
    searches: u32,
}

/// By the hash of each form's key.
#[derive(Default)]
pub(in crate::isa) struct Forms(FxHashMap<u64, Form>);

impl Forms {
    /// Does what [`Matcher::search`] does.
    #[inline]
    pub fn search(&mut self, matcher: &mut Matcher, machine: Machine, atoms: &[Atom], text: Text) -> bool {
        let (key, mut hasher) = (atoms.iter().map(|atom| (atom.word, atom.sort)), FxBuildHasher.build_hasher());
        key.clone().for_each(|(word, sort)| (sort ^ u64::from(word) << 16).hash(&mut hasher));
        let has_room = self.0.len() < MOST_FORMS;
        match self.0.get_mut(&hasher.finish()) {
            Some(form) if form.key.iter().copied().eq(key.clone()) => {
                if form.shortcuts.iter().any(|shortcut| matcher.take_shortcut(shortcut, &machine, atoms, text)) {
                    return true;
                }
                form.searches += 1;
                // Some searches leave no shortcut, so the attempts become ever rarer.
                let is_due = form.searches >= SEARCHES_PER_SHORTCUT && form.searches.is_power_of_two();
                if is_due && form.shortcuts.len() < MOST_SHORTCUTS {
                    form.shortcuts.extend(matcher.find_shortcut(machine, atoms, text));
                }
            }
            None if has_room => _ = self.0.insert(hasher.finish(), Form { key: key.collect(), ..Form::default() }),
            _ => {}
        }
        matcher.search(machine, atoms, text)
    }
}
