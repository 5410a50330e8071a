//! A line on the terminal that says how far a long run has come.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(200);
const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    start: Instant,
    /// The time of the next update, measured from the start.
    due: Duration,
}

impl Progress {
    pub fn on_terminal() -> Option<Self> {
        stderr().is_terminal().then(|| Self { start: Instant::now(), due: DELAY })
    }

    pub fn show(&mut self, done: u32, total: u32) {
        let elapsed = self.start.elapsed();
        if elapsed >= self.due {
            self.due = elapsed + INTERVAL;
            let _ = write!(stderr(), "{ERASE_LINE}{done} of {total} threadgroups in {} s", elapsed.as_secs());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.due > DELAY {
            let _ = write!(stderr(), "{ERASE_LINE}");
        }
    }
}
