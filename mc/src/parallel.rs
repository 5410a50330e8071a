//! Shares the work on a large input among threads. No thread outlives the call that starts it.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{Builder, Scope, ScopedJoinHandle};

/// The serial stages leave little for more threads to gain, and each thread has caches of its own to fill.
const MOST_THREADS: usize = 8;
/// Less code than this is decoded before another thread would have started.
pub const LARGE_CODE_BYTES: usize = 64 << 10;

/// Asking the system takes as long as assembling a small shader, so only work that is known to be large calls this.
pub fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS)
}

/// Starts up to `count` threads. A system that refuses some only makes the work take longer.
pub fn spawn<'scope, R: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    count: usize,
    work: impl Fn() -> R + Copy + Send + 'scope,
) -> Vec<ScopedJoinHandle<'scope, R>> {
    (0..count).filter_map(|_| Builder::new().spawn_scoped(scope, work).ok()).collect()
}

pub fn join<R>(thread: ScopedJoinHandle<R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The result of `work` for each item, in order. Each thread has its own `state`.
pub fn map<T: Sync, S, R: Send>(
    items: &[T],
    is_large: bool,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    // Even an empty scope allocates a handle for the calling thread, which a C program's leak checker reports.
    if !is_large || items.len() < 2 {
        let mut state = state();
        return items.iter().map(|item| work(&mut state, item)).collect();
    }
    let next = AtomicUsize::new(0);
    let share = || {
        let mut state = state();
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        claimed.map_while(|index| Some((index, work(&mut state, items.get(index)?)))).collect::<Vec<_>>()
    };
    let helpers = threads().min(items.len()) - 1;
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let helpers = spawn(scope, helpers, share);
        share().into_iter().chain(helpers.into_iter().flat_map(join)).collect()
    });
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
