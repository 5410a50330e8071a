//! The assembler.

fn main() -> std::process::ExitCode {
    gpuas::programs::gpuas(std::env::args_os().collect()).into()
}
