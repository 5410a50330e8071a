//! Sorting with one copy of the algorithm. The standard library's is compiled anew for each key, at 6 KB a time,
//! and the C library has a size to keep to.

use std::cmp::Ordering;

pub trait Order<T> {
    /// A stable sort.
    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);
}

impl<T> Order<T> for [T] {
    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        let mut sources = ranking(self.len(), &|a, b| key(&self[a]).cmp(&key(&self[b])));
        for start in 0..self.len() {
            // Each cycle of the permutation is walked once, and marked as in place.
            let mut at = start;
            while sources[at] != start {
                let source = std::mem::replace(&mut sources[at], at);
                self.swap(at, source);
                at = source;
            }
            sources[at] = at;
        }
    }
}

/// For each place, the index of the item that belongs there.
#[inline(never)]
fn ranking(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indexes: Vec<usize> = (0..length).collect();
    indexes.sort_by(|&a, &b| compare(a, b));
    indexes
}

#[cfg(test)]
mod tests {
    use super::Order;

    #[test]
    fn agrees_with_the_standard_stable_sort() {
        for length in 0..60 {
            let mut ours: Vec<(usize, usize)> =
                (0..length).map(|index| ((index * index * 7 + length) % 11, index)).collect();
            let mut standard = ours.clone();
            ours.order_by_key(|item| item.0);
            standard.sort_by_key(|item| item.0);
            assert_eq!(ours, standard);
        }
    }
}
