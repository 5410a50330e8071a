//! Times the emulator beside its peers. Build it with `--release`.

mod sgemm;

use std::error::Error;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use clap::Parser;
use gpuas::Emulator;
use gpuas_tests::{assemble, target, to_hex};

/// Integer, float and cross-lane work that both emulators can run.
const BLOCK: &str = "
    get_sr r1, sr80
    imadd r2, r2, 69, r1
    iadd r3, r3, r2, lsl 1
    xor r4, r3, r2
    bfi r5, r5, r4, 3, mask 0xFF
    fadd32 r6, r6, 0.5
    fmul32 r7, r6, 0.125
    fmadd32 r8, r7, r7, r6
    fmadd16 r9l, r9l, 0.5, 1.0
    fcmpsel lt, r10, r7, r8, r4, r5
    simd_shuffle_xor r11, r10, 1
    icmp_ballot r12, ult, r2, r3
";
const G13: &str = "--cpu g13";

#[derive(Parser)]
struct Args {
    /// A checkout of dougallj/applegpu, to run with python3
    #[arg(long, value_name = "DIR")]
    applegpu: Option<PathBuf>,
    /// How often gpuemu runs the block
    #[arg(long, default_value_t = 1_000_000)]
    turns: u32,
    /// Time the SGEMM of this set of kernels, and not G13, beside oclgrind and pocl
    #[arg(long, value_name = "DIR")]
    kernels: Option<PathBuf>,
    /// One that has pyopencl
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// Of the host, for each program
    #[arg(long, default_value = "2")]
    threads: NonZero<usize>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let args = Args::parse();
    if let Some(kernels) = &args.kernels {
        return sgemm::compare(kernels, &args.python, args.threads);
    }
    let looped = format!("again: {BLOCK}\niadd r13, r13, 1\nwhile_icmp r0l, ult, r13, u0, 1\njmp_exec_any again");
    let mut emulator = Emulator::from_code(&target(G13), &assemble(G13, &looped)?)?;
    emulator.set_uniform("u0", &args.turns.to_le_bytes())?;
    emulator.set_step_limit(u64::MAX);
    let start = Instant::now();
    emulator.run()?;
    // The loop's own three instructions take time and are not counted.
    let ours = f64::from(args.turns) * BLOCK.trim().lines().count() as f64 / start.elapsed().as_secs_f64();
    println!("gpuemu:   {ours:.0} instructions a second, each on 32 lanes");

    if let Some(folder) = args.applegpu {
        let mut python = Command::new("python3");
        python.args(["-B", "-c", include_str!("applegpu_rate.py")]).arg(folder).arg(to_hex(&assemble(G13, BLOCK)?));
        let output = python.output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        let theirs: f64 = str::from_utf8(&output.stdout)?.trim().parse()?;
        println!("applegpu: {theirs:.0}\nratio:    {:.0}", ours / theirs);
    }
    Ok(())
}
