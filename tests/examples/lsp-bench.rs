//! Times `gpuas --lsp` on 10,000 lines in each syntax, from an edit or a request to its answer.
//!
//! Usage: `lsp-bench PATH-TO-GPUAS`

#[allow(dead_code)]
#[path = "../tests/editor/client.rs"]
mod client;

use std::process::{Command, ExitCode};
use std::time::Instant;

use client::{Client, range};

const LINES: usize = 10_000;
const ROUNDS: usize = 21;
const URI: &str = "untitled:bench";

/// A name, the first lines, and a block to repeat, in which `%` is the block's number.
const SOURCES: [(&str, &str, &str); 5] = [
    (
        "GFX6",
        ".cpu gfx600\n",
        "l%:\nv_add_f32 v0, v1, v2\nbuffer_load_dword v3, v4, s[4:7], 0 offen offset:16\ns_add_u32 s0, s0, 1000\n\
         s_waitcnt vmcnt(0)\nv_mad_f32 v5, -v3, |v0|, 0.5\ns_cmp_lt_u32 s0, s1\ns_cbranch_scc1 l%\n",
    ),
    (
        "Tesla",
        ".cpu g200\n",
        "l%:\nadd rn f32 $r0 $r1 $r2\nld b32 $r3 g0[$r4]\nadd b32 $r5 $r5 0x1000\nmul rn f32 $r6 $r3 $r0\n\
         set $c0 # l u32 $r5 $r7\nshl b32 $r8 $r5 0x2\n(lg $c0) bra #l%\n",
    ),
    (
        "Maxwell, envy",
        ".cpu sm_50\n",
        "l%: sched (st 0x6) (st 0x6) (st 0x6)\nfadd $r0 $r1 $r2\niadd $r5 $r5 0x1000\nffma $r6 $r3 $r0 $r6\n\
         sched (st 0x6) (st 0xd) (st 0xd)\nshl $r8 $r5 0x2\nisetp lt u32 and $p0 1 $r5 $r7 1\n$p0 bra #l%\n",
    ),
    (
        "Maxwell, SASS",
        ".cpu sm_50\n.syntax sass\n",
        "l%:\n--:-:-:-:6 FADD R0, R1, R2 ;\n--:-:1:-:2 LDG R3, [R4] ;\n--:-:-:-:6 IADD R5, R5, 0x1000 ;\n\
         01:-:-:-:6 FFMA R6, R3, R0, R6 ;\n--:-:-:-:6 SHL R8, R5, 0x2 ;\n\
         --:-:-:Y:d ISETP.LT.U32.AND P0, PT, R5, R7, PT ;\n--:-:-:Y:d @P0 BRA l% ;\n",
    ),
    (
        "G13",
        ".cpu g13\n",
        "l%:\nfadd32 r0, r1, r2\niadd r5, r5, 1\nfmadd32 r6, r3.abs, r0, 0.5\nmov_imm r8, 1000\nfmul32 r9, r6, r6\n\
         and r7, r5, r8\njmp_exec_any l%\n",
    ),
];

/// The median and the longest, in milliseconds.
fn time(mut work: impl FnMut(usize)) -> String {
    let mut once = |round| {
        let start = Instant::now();
        work(round);
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<f64> = (0..ROUNDS).map(&mut once).collect();
    times.sort_by(f64::total_cmp);
    format!("{:.1} ({:.1})", times[ROUNDS / 2], times[ROUNDS - 1])
}

fn main() -> ExitCode {
    let Some(gpuas) = std::env::args_os().nth(1) else {
        eprintln!("usage: lsp-bench PATH-TO-GPUAS");
        return ExitCode::from(2);
    };
    println!("Milliseconds: the median of {ROUNDS}, and the longest.\n");
    println!("| Source | Edit to diagnostics | Hover | Completion | Definition | Symbols |\n|---|---|---|---|---|---|");
    for (name, head, block) in SOURCES {
        let blocks = LINES / block.lines().count();
        let text: String = (0..blocks).map(|number| block.replace('%', &number.to_string())).collect();
        let mut client = Client::start(&mut Command::new(&gpuas));
        assert_eq!(client.open(URI, &format!("{head}{text}")).first(), None);
        let first = (head.lines().count() + blocks / 2 * block.lines().count()) as u32 + 1;
        let branch = (first + 6, block.lines().last().and_then(|line| line.find('%')).unwrap_or(0) as u32);
        // Every other edit makes a mistake, and the next one mends it.
        let edit = time(|round| {
            let (removed, typed) = if round % 2 == 0 { (0, "?") } else { (1, "") };
            assert_eq!(client.edit(URI, range((first, 0), (first, removed)), typed).is_empty(), typed.is_empty());
        });
        client.edit(URI, range((first, 0), (first, 1)), "");
        let requests =
            [("hover", (first, 12)), ("completion", (first, 0)), ("definition", branch), ("documentSymbol", branch)];
        let answers =
            requests.map(|(method, at)| time(|_| assert!(!client.ask(method, URI, at).is_null(), "{method}")));
        println!("| {name} | {edit} | {} |", answers.join(" | "));
    }
    ExitCode::SUCCESS
}
