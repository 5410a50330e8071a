//! The rows on real code: a compiler's output for AMD, and the cubins of NVIDIA's libraries.

use crate::Bench;
use crate::measure::Result;
use crate::rows::{beside_llvm, faster, is_instruction, llvm_arguments, rate, same_bytes, text_section};

const MESA: &str = "amdgcn-mesa-mesa3d";
const HSA: &str = "amdgcn-amd-amdhsa";

/// Copies an input into the folder in which commands run. False if it has not been made.
fn copy_input(bench: &Bench, name: &str, to: &str) -> Result<bool> {
    let path = bench.inputs.join(name);
    if !path.is_file() {
        eprintln!("not found, so left out: {}; tests/bench-inputs.sh makes it", path.display());
        return Ok(false);
    }
    std::fs::copy(path, bench.folder.path(to))?;
    Ok(true)
}

fn count_instructions(bench: &Bench, source: &str) -> Result<f64> {
    Ok(bench.folder.text(source)?.lines().filter(|line| is_instruction(line)).count() as f64)
}

/// llvm-mc's instructions a second on libclc for gfx600, if both are there.
pub fn llvm_rate(bench: &mut Bench) -> Result<Option<f64>> {
    if bench.llvm_rate.is_none()
        && let Some(llvm) = bench.peer("llvm-mc")
        && copy_input(bench, "libclc.gfx600.s", "yardstick.s")?
    {
        let [cost] = bench.time([(&llvm, &llvm_arguments("gfx600", MESA, "yardstick.s"))])?;
        bench.llvm_rate = Some(count_instructions(bench, "yardstick.s")? / cost.seconds);
    }
    Ok(bench.llvm_rate)
}

pub fn amd(bench: &mut Bench) -> Result<()> {
    for (chip, triple) in [("gfx600", MESA), ("gfx942", HSA), ("gfx1100", HSA)] {
        if !copy_input(bench, &format!("libclc.{chip}.s"), "input.s")? {
            continue;
        }
        let llvm_seconds = beside_llvm(bench, &format!("Assemble libclc for {chip}"), chip, triple)?;
        // llvm-objdump cannot disassemble GFX6.
        if chip == "gfx600" {
            let instructions = count_instructions(bench, "input.s")?;
            bench.llvm_rate = llvm_seconds.map(|seconds| instructions / seconds);
        } else {
            list(bench, &format!("libclc for {chip}"), "ours.o", ("llvm-objdump", "-d"), text_section)?;
        }
    }
    Ok(())
}

pub fn nvidia(bench: &mut Bench) -> Result<()> {
    for (library, chip) in [("cuRAND", "sm_50"), ("nvJPEG", "sm_52"), ("cuRAND", "sm_90")] {
        if !copy_input(bench, &format!("{}.{chip}.cubin", library.to_lowercase()), "input.cubin")? {
            continue;
        }
        let name = format!("{library}'s cubin for {chip}");
        bench.folder.run(&bench.own("gpudis"), "input.cubin -o input.s")?;
        let instructions = count_instructions(bench, "input.s")?;
        let (ours, figure) = rate(bench, instructions, "gpuas", "-Wno-hazards input.s -o ours.o")?;
        let verdict = same_bytes(&bench.folder.read("ours.o")?, &bench.folder.read("input.cubin")?, "same cubin");
        bench.row(&format!("Assemble the listing of {name}"), ours, None, &figure, verdict);
        list(bench, &name, "input.cubin", ("nvdisasm", ""), |bench, file| bench.folder.read(file))?;
    }
    Ok(())
}

/// Lists an object beside a peer, with and without the final check. `kept` gives the part of a file that must come back.
fn list(
    bench: &mut Bench,
    name: &str,
    object: &str,
    (peer, flags): (&str, &str),
    kept: fn(&Bench, &str) -> Result<Vec<u8>>,
) -> Result<()> {
    let (Some(program), gpudis) = (bench.peer(peer), bench.own("gpudis")) else { return Ok(()) };
    let unchecked = format!("--no-check {object}");
    let [theirs, unchecked, ours] =
        bench.time([(&program, &format!("{flags} {object}")), (&gpudis, &unchecked), (&gpudis, object)])?;
    std::fs::rename(bench.folder.path("stdout"), bench.folder.path("listing.s"))?;
    bench.folder.run(&bench.own("gpuas"), "-w listing.s -o again.o")?;
    let verdict = same_bytes(&kept(bench, object)?, &kept(bench, "again.o")?, "same bytes back");
    let figure = format!("{}, or {:.1} with `--no-check`", faster(ours, theirs), theirs.seconds / unchecked.seconds);
    bench.row(&format!("List {name}"), ours, Some((peer, theirs)), &figure, verdict);
    Ok(())
}
