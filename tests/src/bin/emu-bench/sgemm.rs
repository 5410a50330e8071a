//! A tiled matrix product in gpuemu, in Oclgrind and in pocl.

use std::error::Error;
use std::num::NonZero;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use gpuas::{Emulator, Target};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const SIDE: u32 = 256;
const RUNS: usize = 5;

type Timed = Result<(f64, Vec<u8>), Box<dyn Error>>;

fn matrix(seed: u64) -> Vec<u8> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..SIDE * SIDE).flat_map(|_| random.random_range(-1.0..1_f32).to_le_bytes()).collect()
}

/// From the bytes of the object to the result.
fn ours(object: &[u8], checks: bool, threads: NonZero<usize>) -> Timed {
    let (matrices, start) = ([1, 2, 3].map(matrix), Instant::now());
    let mut emulator = Emulator::from_elf(&Target::new(), object, Some("sgemm"))?;
    for (number, matrix) in matrices.into_iter().enumerate() {
        emulator.add_buffer(&number.to_string(), matrix)?;
        emulator.set_uniform(&(number + 3).to_string(), &SIDE.to_le_bytes())?;
    }
    emulator.set_grid([SIDE, SIDE, 1]);
    emulator.set_threadgroup([16, 16, 1]);
    emulator.set_checks(checks);
    emulator.set_host_threads(threads);
    emulator.run()?;
    Ok((start.elapsed().as_secs_f64(), emulator.buffer("2").unwrap_or_default().to_vec()))
}

/// Only the run of the kernel is timed.
fn opencl(mut python: Command, platform: &str, kernels: &Path) -> Timed {
    let folder = tempfile::tempdir()?;
    let files = [1, 2, 3].map(|seed| folder.path().join(seed.to_string()));
    (1..).zip(&files).try_for_each(|(seed, file)| std::fs::write(file, matrix(seed)))?;
    python.args(["-B", "-c", include_str!("opencl_sgemm.py"), platform]).arg(kernels.join("kernels/sgemm.cl"));
    let output = python.arg(SIDE.to_string()).args(&files).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok((str::from_utf8(&output.stdout)?.trim().parse()?, std::fs::read(&files[2])?))
}

pub fn compare(kernels: &Path, python: &Path, threads: NonZero<usize>) -> Result<(), Box<dyn Error>> {
    let mut pocl = Command::new(python);
    pocl.env("POCL_MAX_PTHREAD_COUNT", threads.to_string());
    let (limit, product) = opencl(pocl, "Portable", kernels)?;
    println!("pocl: {:.1} ms", 1000.0 * limit);
    for (checks, flags) in [(false, &[][..]), (true, &["--data-races"])] {
        let mut oclgrind = Command::new("oclgrind");
        oclgrind.args(flags).args(["--num-threads", &threads.to_string()]).arg(python);
        let (theirs, _) = opencl(oclgrind, "Oclgrind", kernels)?;
        println!("oclgrind {}: {theirs:.1} s", flags.concat());
        for object in ["gfx600.hsaco", "gfx900.hsaco", "gfx942.hsaco", "sm_52.cubin"] {
            let file = std::fs::read(kernels.join(format!("objects/sgemm.{object}")))?;
            let mut runs = (0..RUNS).map(|_| ours(&file, checks, threads)).collect::<Result<Vec<_>, _>>()?;
            if runs.iter().any(|(_, own)| *own != product) {
                return Err(format!("the product for {object} is not pocl's").into());
            }
            runs.sort_by(|a, b| a.0.total_cmp(&b.0));
            let seconds = runs[RUNS / 2].0;
            println!("  gpuemu, {object}: {:.0} ms, {:.0} times as fast", 1000.0 * seconds, theirs / seconds);
        }
    }
    Ok(())
}
