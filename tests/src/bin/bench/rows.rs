//! The rows whose inputs are generated, and what all rows share.

use crate::measure::{Cost, Result};
use crate::{Bench, Verdict, real};

type Rows = fn(&mut Bench) -> Result<()>;

pub const GROUPS: [(&str, Rows); 12] = [
    ("amd", real::amd),
    ("nvidia", real::nvidia),
    ("gfx6", gfx6),
    ("maxwell", |bench| other_target(bench, "maxwell", "Maxwell, envy syntax")),
    ("maxwell-sass", |bench| other_target(bench, "maxwell-sass", "Maxwell, SASS")),
    ("tesla", |bench| other_target(bench, "tesla", "Tesla")),
    ("agx", |bench| other_target(bench, "agx", "G13")),
    ("macros", macros),
    ("start-up", start_up),
    ("c-api", c_api),
    ("builder", crate::builder::rows),
    ("growth", growth),
];

const GFX6: &str = "--cpu gfx600";

/// A source in the file `input.s`.
pub struct Input {
    pub options: String,
    pub instructions: f64,
}

pub fn is_instruction(line: &str) -> bool {
    let code = line.split(';').next().unwrap_or(line).trim();
    let code = code.split_once(":\t").map_or(code, |(_label, rest)| rest);
    !code.is_empty() && !code.ends_with(':') && !["//", ".", "sched"].iter().any(|start| code.starts_with(start))
}

pub fn workload(bench: &Bench, set: &str, size: usize) -> Result<Input> {
    let command = [bench.shared.join("bin/workload"), bench.shared.join("corpus").join(set)];
    bench.folder.run(&command.map(|path| path.display().to_string()), &size.to_string())?;
    let text = bench.folder.text("stdout")?;
    let (first, rest) = text.split_once('\n').ok_or("the workload is empty")?;
    // applegpu would end its listing at the first `stop`.
    let lines: Vec<&str> = rest.lines().filter(|line| *line != "stop").collect();
    bench.folder.write("input.s", lines.join("\n") + "\n")?;
    let instructions = lines.into_iter().filter(|line| is_instruction(line)).count() as f64;
    Ok(Input { options: first.trim_start_matches("//").into(), instructions })
}

/// The arguments with which gpuas is timed.
fn assembling(options: &str) -> String {
    format!("{options} -Wno-hazards input.s -o ours.o")
}

fn plain_listing(input: &Input) -> String {
    format!("{} --raw --plain code.bin", input.options)
}

/// The bare code of a source.
fn code_of(bench: &Bench, options: &str, source: &str) -> Result<Vec<u8>> {
    bench.folder.run(&bench.own("gpuas"), &format!("{options} -w --format bin {source} -o again.bin"))?;
    bench.folder.read("again.bin")
}

pub fn text_section(bench: &Bench, file: &str) -> Result<Vec<u8>> {
    let object = gpuas_tests::read_elf(&bench.folder.read(file)?)?;
    Ok(object.section(object.find_section(".text").ok_or("no .text")?).bytes().into())
}

pub fn same_bytes(ours: &[u8], other: &[u8], what: &str) -> Verdict {
    if ours == other && !ours.is_empty() {
        Verdict::Agree(what.into())
    } else {
        Verdict::Differ(format!("not the {what}"))
    }
}

/// The peers misprint a few instructions, so some lines may differ.
fn same_lines(ours: Vec<String>, peer: Vec<String>) -> Verdict {
    let same = ours.iter().zip(&peer).filter(|(a, b)| a == b).count();
    let words = format!("{same} of {} lines the same", ours.len());
    if ours.len() == peer.len() && same * 10 >= ours.len() * 9 { Verdict::Agree(words) } else { Verdict::Differ(words) }
}

/// The instructions in the last command's output, each as `part` cuts it from its line. Blanks go, and
/// so do the marks with which nvdisasm ends a line or shows a dual-issued pair.
fn printed(bench: &Bench, part: fn(&str) -> Option<&str>) -> Result<Vec<String>> {
    let text = bench.folder.text("stdout")?;
    let parts = text.lines().filter_map(part).filter(|line| is_instruction(line));
    Ok(parts.map(|line| line.replace(|c: char| c.is_whitespace() || "{};".contains(c), "")).collect())
}

fn after_address(line: &str) -> Option<&str> {
    Some(line.split_once("*/")?.1)
}

fn mnemonic(line: &str) -> Option<&str> {
    Some(line.split_whitespace().next()?.trim_end_matches("_e32").trim_end_matches("_e64"))
}

pub fn faster(ours: Cost, peer: Cost) -> String {
    format!("{:.1} times as fast", peer.seconds / ours.seconds)
}

/// Times one of our programs, and gives its speed in words, beside llvm-mc's on GFX6.
pub fn rate(bench: &mut Bench, instructions: f64, program: &str, arguments: &str) -> Result<(Cost, String)> {
    let llvm_rate = real::llvm_rate(bench)?;
    let [cost] = bench.time([(&bench.own(program), arguments)])?;
    let rate = instructions / cost.seconds;
    let beside = llvm_rate.map_or(String::new(), |llvm| format!(", {:.1} times llvm-mc's", rate / llvm));
    Ok((cost, format!("{:.2} million instructions a second{beside}", rate / 1e6)))
}

/// Assembles `input.s` with both and with default flags. Leaves our object in `ours.o`, and gives llvm-mc's time.
pub fn beside_llvm(bench: &mut Bench, work: &str, chip: &str, triple: &str) -> Result<Option<f64>> {
    let gpuas = (&bench.own("gpuas")[..], &*format!("--cpu {chip} --triple {triple} input.s -o ours.o"));
    let Some(llvm) = bench.peer("llvm-mc") else {
        let [ours] = bench.time([gpuas])?;
        bench.row(work, ours, None, "", Verdict::Agree("not compared".into()));
        return Ok(None);
    };
    let [ours, peer] = bench.time([gpuas, (&llvm, &llvm_arguments(chip, triple, "input.s"))])?;
    let verdict = same_bytes(&text_section(bench, "ours.o")?, &text_section(bench, "peer.o")?, "same .text");
    let figure = format!("{}, in {:.2} of the memory", faster(ours, peer), ours.megabytes / peer.megabytes);
    bench.row(work, ours, Some(("llvm-mc", peer)), &figure, verdict);
    Ok(Some(peer.seconds))
}

pub fn llvm_arguments(chip: &str, triple: &str, source: &str) -> String {
    format!("-triple={triple} -mcpu={chip} -filetype=obj -o peer.o {source}")
}

fn gfx6(bench: &mut Bench) -> Result<()> {
    let input = workload(bench, "gfx6", bench.args.instructions)?;
    beside_llvm(bench, "Assemble the corpus's GFX6 programs, repeated", "gfx600", "amdgcn--")?;
    let code = text_section(bench, "ours.o")?;
    disassemble(bench, "GFX6", &input, &code)?;
    let Some(clrxdisasm) = bench.peer("clrxdisasm") else { return Ok(()) };
    let gpudis = (&bench.own("gpudis")[..], &*plain_listing(&input));
    bench.folder.run(gpudis.0, gpudis.1)?;
    let mnemonics = printed(bench, mnemonic)?;
    let [plain, peer] = bench.time([gpudis, (&clrxdisasm, "--gpuType=tahiti -r code.bin")])?;
    let verdict = same_lines(mnemonics, printed(bench, |line| mnemonic(after_address(line)?))?);
    bench.row(
        "`gpudis --plain`, GFX6 (mnemonics compared)",
        plain,
        Some(("clrxdisasm", peer)),
        &faster(plain, peer),
        verdict,
    );
    let Some(clrxasm) = bench.peer("clrxasm") else { return Ok(()) };
    let listing = bench.folder.text("stdout")?;
    let lines: Vec<&str> = listing.lines().map(|line| after_address(line).unwrap_or(line)).collect();
    bench.folder.write("clrx.s", lines.join("\n") + "\n")?;
    let [ours, peer] = bench.time([(&bench.own("gpuas"), &assembling(GFX6)), (&clrxasm, "-w clrx.s -o peer.bin")])?;
    let verdict = same_bytes(&code, &bench.folder.read("peer.bin")?, "same bytes");
    bench.row("Assemble GFX6", ours, Some(("clrxasm", peer)), &faster(ours, peer), verdict);
    Ok(())
}

/// Leaves the code in `code.bin`.
fn disassemble(bench: &mut Bench, name: &str, input: &Input, code: &[u8]) -> Result<()> {
    bench.folder.write("code.bin", code)?;
    let (plain, figure) = rate(bench, input.instructions, "gpudis", &plain_listing(input))?;
    let count = printed(bench, |line| Some(line))?.len();
    let verdict = if count as f64 >= input.instructions { Verdict::Agree } else { Verdict::Differ };
    let work = format!("`gpudis --plain`, {name}");
    bench.row(&work, plain, None, &figure, verdict(format!("{count} instructions")));
    lossless(bench, name, &format!("{} --raw code.bin", input.options), code)
}

fn lossless(bench: &mut Bench, name: &str, arguments: &str, code: &[u8]) -> Result<()> {
    let gpudis = bench.own("gpudis");
    let [plain, lossless] = bench.time([(&gpudis, &format!("{arguments} --plain")), (&gpudis, arguments)])?;
    bench.folder.write("listing.s", bench.folder.read("stdout")?)?;
    let again = code_of(bench, "", "listing.s")?;
    let figure = format!("{:.1} times the time", lossless.seconds / plain.seconds);
    let verdict = same_bytes(code, &again, "same bytes back");
    bench.row(&format!("`gpudis`, {name}"), lossless, Some(("`--plain`", plain)), &figure, verdict);
    Ok(())
}

fn other_target(bench: &mut Bench, set: &str, name: &str) -> Result<()> {
    let input = workload(bench, set, bench.args.instructions)?;
    let (ours, figure) = rate(bench, input.instructions, "gpuas", &assembling(&input.options))?;
    bench.row(&format!("Assemble {name}"), ours, None, &figure, Verdict::Agree("not compared".into()));
    let code = code_of(bench, &input.options, "input.s")?;
    disassemble(bench, name, &input, &code)?;

    let work = format!("`gpudis --plain`, {name}");
    if set == "maxwell-sass" {
        // nvdisasm takes only whole groups of four words.
        bench.folder.write("code.bin", &code[..code.len() & !31])?;
        return beside_disassembler(
            bench,
            &work,
            &input,
            "nvdisasm",
            "-b SM50 -ndf -novliw --print-raw",
            after_address,
        );
    }
    let envy = envy_flags(&input.options);
    if set != "agx" {
        beside_disassembler(bench, &work, &input, "envydis", &format!("{envy} -n -q -i"), |line| Some(line))?;
    }
    let small = workload(bench, set, (bench.args.instructions / 100).max(30))?;
    let code = code_of(bench, &small.options, "input.s")?;
    bench.folder.write("code.bin", &code)?;
    if set == "agx" {
        return beside_disassembler(bench, &format!("{work}, small input"), &small, "applegpu", "", |line| {
            Some(line.split_once(": ")?.1.split_once(' ')?.1)
        });
    }
    let Some(envyas) = bench.peer("envyas") else { return Ok(()) };
    let [ours, peer] = bench.time([
        (&bench.own("gpuas"), &assembling(&small.options)),
        (&envyas, &format!("{envy} -i input.s -o peer.bin")),
    ])?;
    let verdict = same_bytes(&code, &bench.folder.read("peer.bin")?, "same bytes");
    bench.row(&format!("Assemble {name}, small input"), ours, Some(("envyas", peer)), &faster(ours, peer), verdict);
    Ok(())
}

fn envy_flags(options: &str) -> String {
    options.replace("--cpu sm_", "-m gm107 -V sm").replace("--cpu", "-m g80 -V").replace("--stage", "-O")
}

fn beside_disassembler(
    bench: &mut Bench,
    work: &str,
    input: &Input,
    name: &str,
    flags: &str,
    part: fn(&str) -> Option<&str>,
) -> Result<()> {
    let Some(program) = bench.peer(name) else { return Ok(()) };
    let gpudis = (&bench.own("gpudis")[..], &*plain_listing(input));
    bench.folder.run(gpudis.0, gpudis.1)?;
    let lines = printed(bench, |line| Some(without_control(line)))?;
    let [ours, peer] = bench.time([gpudis, (&program, &format!("{flags} code.bin"))])?;
    let verdict = same_lines(lines, printed(bench, part)?);
    bench.row(work, ours, Some((name, peer)), &faster(ours, peer), verdict);
    Ok(())
}

/// nvdisasm does not show the control codes, such as `--:1:-:-:1`.
fn without_control(line: &str) -> &str {
    line.trim_start()
        .split_once(' ')
        .filter(|(first, _)| first.matches(':').count() == 4)
        .map_or(line, |(_, rest)| rest)
}

fn macros(bench: &mut Bench) -> Result<()> {
    let source = format!(
        r".macro accumulate sum, a, b
    v_mul_f32 v\sum, v\a, v\b
    .if \a & 1
        v_add_f32 v\sum, 1.0, v\sum
    .else
        v_sub_f32 v\sum, 2.0, v\sum
    .endif
.endm
.macro tile base
    .irp column, 0, 1, 2, 3
        accumulate 1\column, \base, 2\column
    .endr
    s_add_u32 s0, s0, step * 4
    s_cbranch_scc0 next\@
next\@:
.endm
step = 0
.rept {}
    tile 4
    tile 5
    step = step + 1
.endr
",
        bench.args.instructions.div_ceil(20)
    );
    bench.folder.write("input.s", source)?;
    beside_llvm(bench, "Assemble a macro-heavy source", "gfx600", "amdgcn--").map(drop)
}

fn start_up(bench: &mut Bench) -> Result<()> {
    bench.folder.write("empty.rs", "fn main() {}")?;
    bench.folder.run(&["rustc".into()], "-O empty.rs")?;
    bench.folder.write("input.s", "s_endpgm\n")?;
    let commands = [(&["./empty".into()][..], ""), (&bench.own("gpuas"), &assembling(GFX6))];
    let [empty, ours] = bench.folder.compare(bench.args.runs * 50, commands)?;
    let verdict = same_bytes(&text_section(bench, "ours.o")?, &[0x00, 0x00, 0x81, 0xbf], "right code");
    let figure = format!("{:+.2} ms", (ours.seconds - empty.seconds) * 1e3);
    bench.row("A one-line file", ours, Some(("an empty Rust program", empty)), &figure, verdict);
    Ok(())
}

fn c_api(bench: &mut Bench) -> Result<()> {
    bench.folder.write("shader.c", include_str!("shader.c"))?;
    std::fs::copy(gpuas_tests::root().join("tools/capi/include/gpuas.h"), bench.folder.path("gpuas.h"))?;
    let compiler = ["cc".into(), "shader.c".into(), bench.own("libgpuas_capi.a").remove(0)];
    bench.folder.run(&compiler, "-O2 -I. -lpthread -ldl -lm -o shader")?;
    let shader = ["./shader".into()];

    let input = workload(bench, "gfx6", bench.args.instructions)?;
    let text = bench.folder.text("input.s")?;
    let straight: Vec<&str> = text.lines().filter(|line| !line.contains(".LBB")).collect();
    let sample: Vec<&str> = straight.iter().step_by((straight.len() / 100).max(1)).take(100).copied().collect();
    bench.folder.write("small.s", sample.join("\n") + "\n")?;
    let count = bench.args.instructions.div_ceil(sample.len());
    let [large, small] = bench.time([(&shader, "input.s 1"), (&shader, &format!("small.s {count}"))])?;
    let verdict = same_bytes(&text_section(bench, "stdout")?, &code_of(bench, GFX6, "small.s")?, "same bytes as gpuas");

    let ratio = small.seconds / (count * sample.len()) as f64 / (large.seconds / input.instructions);
    let figure = format!("{:.0} µs each, {ratio:.2} times the cost an instruction", small.seconds / count as f64 * 1e6);
    let work = format!("{count} shaders of {} instructions, C API", sample.len());
    bench.row(&work, small, Some(("one large source", large)), &figure, verdict);
    Ok(())
}

fn growth(bench: &mut Bench) -> Result<()> {
    workload(bench, "gfx6", bench.args.instructions / 2)?;
    let text = bench.folder.text("input.s")?;
    let copies: Vec<String> = (0..10).map(|copy| text.replace(".LBB", &format!(".LB{copy}"))).collect();
    bench.folder.write("large.s", copies.concat())?;
    let (gpuas, tenfold) = (bench.own("gpuas"), format!("{GFX6} -Wno-hazards large.s -o large.o"));
    let [small, large] = bench.time([(&gpuas, &assembling(GFX6)), (&gpuas, &tenfold)])?;
    let code = text_section(bench, "ours.o")?.repeat(10);
    let verdict = same_bytes(&text_section(bench, "large.o")?, &code, "same code ten times");
    let (time, memory) = (large.seconds / small.seconds, large.megabytes / small.megabytes);
    let figure = format!("{time:.1} times the time, {memory:.1} times the memory");
    bench.row("Ten times the input", large, Some(("once", small)), &figure, verdict);
    Ok(())
}
