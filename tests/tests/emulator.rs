//! gpuemu on AMD and NVIDIA, and its checks on every target. G13's instructions are with that target's tests.

#[path = "emulator"]
mod emulator {
    mod amd;
    mod checks;
    mod debugging;
    mod examples;
    mod maxwell;
    mod noise;
    mod rdna;
    mod volta;
}
#[allow(dead_code)]
#[path = "tools/support.rs"]
mod support;

/// Instructions, and what they leave in each lane.
type LaneCase = (&'static str, fn(u32) -> u32);

/// `; ` stands between the lines of `source`.
fn gpuemu(flags: &str, source: &str) -> support::Run {
    support::run(&format!("gpuemu -Wno-hazards -Wno-runs-off-end {flags} -"), source.replace("; ", "\n"))
}

fn numbers(values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(",")
}
