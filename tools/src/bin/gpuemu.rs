//! The emulator.

fn main() -> std::process::ExitCode {
    gpuas::programs::gpuemu(std::env::args_os().collect()).into()
}
