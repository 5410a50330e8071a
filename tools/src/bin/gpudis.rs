//! The disassembler.

fn main() -> std::process::ExitCode {
    gpuas::programs::gpudis(std::env::args_os().collect()).into()
}
