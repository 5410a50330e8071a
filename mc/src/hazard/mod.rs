//! Missing waits and other hazards.
