//! Apple G13 and its emulator.

mod g13 {
    mod encoding;
    mod examples;
    mod hazards;
    mod kernels;
    mod program;
    mod semantics;
}
