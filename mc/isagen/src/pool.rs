//! Arrays in which each item, or run of items, is stored once.

use std::hash::Hash;

use gpuas_tables::Run;
use rustc_hash::FxHashMap;

pub struct Pool<T> {
    pub items: Vec<T>,
    places: FxHashMap<Vec<T>, u32>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { items: Vec::new(), places: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Pool<T> {
    pub fn run(&mut self, items: &[T]) -> Run {
        let start = *self.places.entry(items.into()).or_insert_with(|| {
            self.items.extend_from_slice(items);
            (self.items.len() - items.len()) as u32
        });
        Run(start, items.len() as u32)
    }

    pub fn distinct(&self) -> usize {
        self.items.iter().collect::<rustc_hash::FxHashSet<_>>().len()
    }

    pub fn add(&mut self, item: T) -> u16 {
        narrow(self.run(&[item]).0)
    }
}

/// `compile::tables` rejects a description with so many items that this cast would truncate.
pub fn narrow(index: u32) -> u16 {
    index as u16
}
