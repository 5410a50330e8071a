//! The hazard checker and automatic control codes.

use gpuas::{Assembler, Format};
use gpuas_mc::target::maxwell::table::{ISA, cpu};
use gpuas_tests::{assemble, listing, plain, root, shared, target};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{ENVY, SASS, SCHED, diagnostics, pipeline, words};

/// The code and line of each warning. `|` parts the lines.
fn warnings(source: &str) -> String {
    let found = diagnostics(SASS, &source.replace('|', "\n"));
    found
        .iter()
        .map(|warning| format!("{}@{}", warning.code(), warning.spans()[0].line()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The bytes of a source that draws nothing under `-Wall`.
fn clean(options: &str, source: &str) -> Vec<u8> {
    let assembler = Assembler::new(target(options)).format(Format::BIN).warnings("all").unwrap();
    let object = assembler.assemble("test.s", source).unwrap_or_else(|error| panic!("{}", error.render(false)));
    assert!(object.warnings().is_empty(), "{:?}\n{source}", object.warnings()[0]);
    object.to_bytes().unwrap()
}

#[test]
fn each_rule_fires_and_each_remedy_is_enough() {
    for (source, expected) in [
        ("--:-:-:-:2 LDS R0, [R1]|--:-:-:-:6 MOV R2, R0", "W0930@2"),
        ("--:-:1:-:2 LDS R0, [R1]|02:-:-:-:6 MOV R0, RZ", "W0930@2"),
        ("--:-:1:-:2 LDS.64 R0, [R4]|--:-:-:-:6 MOV R2, R1|--:-:-:-:6 MOV R3, R0", "W0930@2"),
        ("--:-:-:-:1 LDS R0, [R4]|--:-:1:-:2 LDS R1, [R4]|01:-:-:-:6 MOV R2, R0", ""),
        ("--:-:-:-:1 LDG R0, [R4]|--:-:1:-:2 LDS R1, [R4]|01:-:-:-:6 MOV R2, R0", "W0930@3"),
        ("--:-:1:-:2 @P0 LDS R0, [R4]|--:-:-:-:6 @!P0 MOV R0, RZ", ""),
        ("--:-:1:-:2 LDS R0, [R4]|--:-:-:-:d DEPBAR {0}|--:-:-:-:6 MOV R2, R0", ""),
        ("--:-:1:-:1 LDS R0, [R4]|--:-:1:-:2 LDS R1, [R4]|--:-:-:-:d DEPBAR.LE SB0, 0x1|--:-:-:-:6 MOV R2, R0", ""),
        (
            "--:-:1:-:1 LDS R0, [R4]|--:-:1:-:2 LDS R1, [R4]|--:-:-:-:d DEPBAR.LE SB0, 0x1|--:-:-:-:6 MOV R2, R1",
            "W0930@4",
        ),
        ("top:|--:-:-:-:6 MOV R2, R0|--:-:1:-:2 LDS R0, [R4]|--:-:-:-:d @P0 BRA top", "W0930@2"),
        ("--:-:-:-:2 STS [R1], R0|--:-:-:-:6 MOV R1, RZ", "W0931@2"),
        ("--:-:1:-:2 LDS R0, [R1]|01:-:-:-:6 MOV R1, RZ", ""),
        ("--:-:-:-:2 STS [R1], R0|--:-:-:-:f BAR.SYNC 0x0|--:-:-:-:6 MOV R1, RZ", ""),
        ("--:-:-:-:2 MOV R0, RZ|--:-:-:-:3 NOP|--:-:-:-:6 MOV R1, R0", "W0932@3"),
        ("--:-:-:-:2 MOV R0, RZ|--:-:-:-:4 NOP|--:-:-:-:6 MOV R1, R0", ""),
        ("--:-:-:-:2 MOV R0, RZ|--:-:-:-:2 STG [R2], R0", ""),
        ("--:-:-:-:3 MOV R0, RZ|--:-:-:-:2 STS [R2], R0", "W0932@2"),
        ("--:-:-:-:5 IADD R0.CC, R1, R2|--:-:-:-:6 IADD.X R3, R4, R5", "W0932@2"),
        ("--:-:-:Y:c ISETP.EQ.AND P0, PT, R0, R1, PT|--:-:-:-:f @P0 EXIT", "W0932@2"),
        ("--:-:1:-:1 LDS R0, [R1]|01:-:-:-:6 MOV R2, R0", "W0932@2"),
        ("--:-:-:-:0 MOV R0, RZ|--:-:-:-:6 MOV R1, RZ", "W0933@2"),
        ("--:-:-:-:0 MOV R0, c[0][0]|--:-:1:-:2 I2F.F32.S32 R1, c[0][4]", "W0933@2"),
        ("--:-:-:-:0 MOV R0, RZ|--:-:-:-:0 STS [R1], R2|--:-:-:-:1 MOV R3, RZ", "W0933@2"),
        ("--:-:-:-:6 IADD R0, R0.reuse, R1", "W0934@1"),
        ("--:-:-:-:1 IADD R2, R0.reuse, R1|--:-:-:-:6 MOV32I R0, 0x1|--:-:-:-:6 IADD R3, R0, R1", "W0934@3"),
        (".hazards off|--:-:-:-:2 LDS R0, [R1]|--:-:-:-:6 MOV R2, R0", ""),
    ] {
        assert_eq!(warnings(source), expected, "{source}");
    }
}

#[test]
fn a_warning_shows_both_instructions_and_the_fix() {
    let found = diagnostics(SASS, "--:-:3:-:2 LDS R0, [R1]\n01:-:-:Y:6 MOV R2, R0");
    assert_eq!(found[0].spans().iter().map(|span| span.line()).collect::<Vec<_>>(), [2, 1]);
    assert_eq!(found[0].fix().unwrap().replacement(), "05:-:-:Y:6");
    let found = diagnostics(ENVY, "sched (st 0x2 wr 0x2) (st 0x6) (st 0x0)\nld b32 $r0 s[$r1]\nmov $r2 $r0 0xf");
    assert!(found[0].notes()[0].contains("`(st 0x6 wt 0x4)`"), "{found:?}");
}

#[test]
fn unscheduled_code_draws_a_warning_only_on_request() {
    let source = format!("{SCHED}ld b32 $r0 s[$r1]\niadd $r2 $r0 $r0\niadd $r2 $r2 $r2");
    assert!(diagnostics(ENVY, &source).is_empty());
    let strict = Assembler::new(target(ENVY)).warnings("all").unwrap().assemble("test.s", source).unwrap();
    assert_eq!(strict.warnings().iter().map(|warning| warning.group()).collect::<Vec<_>>(), [Some("disputed-hazards")]);
}

#[test]
fn automatic_mode_keeps_what_is_written_and_serves_both_syntaxes() {
    let sass = ".hazards auto\n--:-:4:-:9 LDS R0, [R1]\nFMUL R2, R0, R3\nFFMA R4, R0, R2, R3\nEXIT";
    let text = plain(SASS, &clean(SASS, sass)).unwrap();
    let expected =
        ["--:-:4:-:9 LDS R0, [R1] ;", "08:-:-:-:6 FMUL R2, R0.reuse, R3 ;", "--:-:-:-:1 FFMA R4, R0, R2, R3 ;"];
    assert_eq!(text.lines().map(str::trim).take(3).collect::<Vec<_>>(), expected);
    let envy = ".hazards auto\nld b32 $r0 s[$r1]\nfmul $r2 $r0 $r3\nffma $r4 $r0 $r2 $r3\nexit";
    assert_eq!(clean(ENVY, envy), clean(SASS, &sass.replace("--:-:4:-:9 ", "")));
}

fn is_safe(code: &[u64], cpu: u8, runs: u64) -> Result<(), String> {
    (0..runs).try_for_each(|seed| pipeline::run(code, cpu, &mut SmallRng::seed_from_u64(seed)))
}

#[test]
fn the_example_is_safe_and_the_model_misses_any_of_its_waits() {
    let source = std::fs::read_to_string(root().join("examples/maxwell/auto-dot.s")).unwrap();
    let code = words(&clean("", &source));
    assert_eq!(is_safe(&code, cpu::SM_50, 20), Ok(()));
    let slots = (0..code.len()).filter(|at| at % 4 != 0).map(|at| (at / 4 * 4, 63 << (21 * (at % 4 - 1) + 11)));
    let waits: Vec<_> = slots.filter(|&(control_word, mask)| code[control_word] & mask != 0).collect();
    assert_eq!(waits.len(), 7);
    for (control_word, mask) in waits {
        let mut broken = code.clone();
        broken[control_word] &= !mask;
        assert!(is_safe(&broken, cpu::SM_50, 20).is_err());
    }
}

/// `r` is any register, `w` a pair, `q` four, `p` a predicate and `l` a label.
fn random_program(random: &mut SmallRng) -> String {
    #[rustfmt::skip]
    const LINES: &[&str] = &[
        "FFMA r, r, r, r", "@p IADD r.CC, r, r", "IADD.X r, r, r", "@!p MOV r, r", "ISETP.LT.AND p, PT, r, r, p",
        "SEL r, r, r, p", "LDG.E.64 w, [w]", "@p LDS r, [r]", "STG.E [w], r", "STS.128 [r], q", "MUFU.RCP r, r",
        "I2F.F64.S32 w, r", "DFMA w, w, w, w", "DSETP.LT.AND p, PT, w, w, PT", "IMAD r.CC, r, r, r", "S2R r, SR_TID.X",
        "SHFL.IDX p, r, r, r, r", "TEX q, w, 0x0, 2D, 0xf", "BAR.SYNC 0x0", "@p BRA l", "BRA CC.LT, l", "@p EXIT",
        "@!PT IADD r, r, r",
    ];
    let mut source = String::from(".hazards auto\n");
    for number in 0..40 {
        source += &format!("L{number}: ");
        for character in LINES.choose(random).unwrap().chars() {
            source += &match character {
                'r' => format!("R{}", random.random_range(0..12)),
                'w' => format!("R{}", 2 * random.random_range(0..6)),
                'q' => format!("R{}", 4 * random.random_range(0..3)),
                'p' => format!("P{}", random.random_range(0..3)),
                'l' => format!("L{}", random.random_range(0..40)),
                other => other.into(),
            };
        }
        source += "\n";
    }
    source + "EXIT"
}

#[test]
fn automatic_mode_makes_random_programs_safe() {
    let mut random = SmallRng::seed_from_u64(1);
    for _ in 0..150 {
        let source = random_program(&mut random);
        assert_eq!(is_safe(&words(&clean(SASS, &source)), cpu::SM_50, 3), Ok(()), "{source}");
    }
}

fn stall_cycles(code: &[u64]) -> u64 {
    code.iter().step_by(4).map(|codes| (codes & 15) + (codes >> 21 & 15) + (codes >> 42 & 15)).sum()
}

#[test]
#[ignore = "needs the programs that ptxas compiled, in ../shared"]
fn automatic_mode_stalls_little_more_than_ptxas_on_the_corpus() {
    let Some(folder) = shared().map(|shared| shared.join("corpus/maxwell-sass/programs")) else { return };
    let prefix = regex_lite::Regex::new(r"\S\S:\S:\S:\S:\S |\.reuse").unwrap();
    for row in std::fs::read_to_string(folder.join("index.tsv")).unwrap().lines() {
        let [name, options, ..] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let theirs = std::fs::read(folder.join(format!("{name}.bin"))).unwrap();
        let source = listing(options, &theirs).unwrap();
        assert!(diagnostics("", &source).is_empty() && assemble("", &source).unwrap() == theirs, "{name}");
        let ours = words(&clean("", &format!(".hazards auto\n{}", prefix.replace_all(&source, ""))));
        let cpu = ISA.cpus().iter().position(|cpu| options.contains(cpu)).unwrap();
        assert_eq!(is_safe(&ours, cpu as u8, 50), Ok(()), "{name}");
        let (ours, theirs) = (stall_cycles(&ours), stall_cycles(&words(&theirs)));
        println!("{name}: {ours} stall cycles, ptxas {theirs}");
        assert!(ours * 100 <= theirs * 115, "{name}");
    }
}
