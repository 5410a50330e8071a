//! Distributes threadgroups among the host's threads. An order-dependent operation, such as an atomic, waits for its
//! turn, which comes when all earlier threadgroups have ended. So the results match those of a sequential run.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::{Cause, Fault};

pub(super) struct Turns {
    pub total: u32,
    next: AtomicU32,
    /// The first threadgroup that has not ended.
    oldest: AtomicU32,
    /// The first threadgroup that has failed.
    failed: AtomicU32,
    /// The threadgroups after the oldest that have already ended.
    ended: Mutex<BTreeSet<u32>>,
    changed: Condvar,
}

/// Ignores poisoning, since a panic is propagated when its thread is joined.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Turns {
    pub fn new(total: u32) -> Self {
        let (next, oldest, failed) = (0.into(), 0.into(), u32::MAX.into());
        Self { total, next, oldest, failed, ended: Mutex::default(), changed: Condvar::new() }
    }

    pub fn take(&self) -> Option<u32> {
        Some(self.next.fetch_add(1, Ordering::Relaxed))
            .filter(|&number| number < self.total && self.go_on(number).is_ok())
    }

    pub fn oldest(&self) -> u32 {
        self.oldest.load(Ordering::Acquire)
    }

    /// Fails if an earlier threadgroup has failed. Only the first failure is shown.
    pub fn go_on(&self, number: u32) -> Result<(), Fault> {
        if self.failed.load(Ordering::Relaxed) < number {
            return Err(Fault::new(Cause::Trap, "an earlier threadgroup has failed"));
        }
        Ok(())
    }

    pub fn wait(&self, number: u32) -> Result<(), Fault> {
        if self.oldest() != number {
            let is_early = |_: &mut _| self.oldest() != number && self.go_on(number).is_ok();
            drop(self.changed.wait_while(lock(&self.ended), is_early));
        }
        self.go_on(number)
    }

    pub fn end(&self, number: u32, has_failed: bool) {
        let mut ended = lock(&self.ended);
        if has_failed {
            self.failed.fetch_min(number, Ordering::Relaxed);
        }
        ended.insert(number);
        while ended.remove(&self.oldest()) {
            self.oldest.fetch_add(1, Ordering::Release);
        }
        self.changed.notify_all();
    }
}
