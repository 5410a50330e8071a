//! A short list that only grows, so that threads share it with no lock.

use std::sync::OnceLock;

pub(super) struct Memo<T>(OnceLock<Box<(T, Memo<T>)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Memo<T> {
    /// The first of at most `limit` items that serves. Where the list ends, `make` adds the last one that is tried.
    #[inline(always)]
    pub fn find<S>(
        &self,
        limit: usize,
        state: &mut S,
        serves: impl Fn(&mut S, &T) -> bool,
        make: impl Fn(&mut S) -> T,
    ) -> Option<&T> {
        let mut rest = self;
        for _ in 0..limit {
            let is_last = rest.0.get().is_none();
            let (item, next) = &**rest.0.get_or_init(|| Box::new((make(state), Self::default())));
            if serves(state, item) {
                return Some(item);
            }
            if is_last {
                break;
            }
            rest = next;
        }
        None
    }
}
