//! `--report`. The occupancies are those of AMD's and NVIDIA's tables.

use serde_json::{Value, json};

use crate::support::{Sandbox, run};
use crate::{GFX9, SASS, example, lines, report};

fn amd(body: &str) -> String {
    format!("{GFX9}|.kernel k|{body}|s_endpgm|.endkernel")
}

#[test]
fn occupancy_has_its_limit_and_what_would_gain_a_wave() {
    for (source, waves, advice) in [
        (amd("v_mov_b32 v23, 0"), 10, Value::Null),
        (amd("v_mov_b32 v48, 0"), 4, json!("49 VGPRs; 48 would give 5")),
        (amd("s_mov_b32 s95, 0"), 8, json!("96 SGPRs; 88 would give 9")),
        (amd(".workgroup_size 256|.shared 32768"), 2, json!("32768 bytes of shared memory; 21845 would give 3")),
        (
            format!("{SASS}|.kernel k|.workgroup_size 128|MOV R63, RZ|EXIT|.endkernel"),
            32,
            json!("64 registers; 56 would give 36"),
        ),
    ] {
        let report = report(&source);
        assert_eq!((&report["occupancy"], &report["limits"][0]["text"]), (&waves.into(), &advice), "{source}");
    }
}

#[test]
fn a_loop_has_its_cycles_stalls_and_conflicts() {
    let body = "--:-:-:-:6 FFMA R0, R1, R5, R2|--:-:-:-:1 IADD R3, R3, 1|--:-:-:-:5 @P0 BRA again";
    let own = report(&format!(".cpu sm_52|.syntax sass|again:|{body}"))["loops"][0].take();
    let figures = ["label", "instructions", "cycles", "stalls", "bank_conflicts"].map(|key| own[key].clone());
    assert_eq!(figures, [json!("again"), json!(3), json!(6 + 1 + 5 + 1), json!(5 + 4 + 1), json!(1)]);
}

#[test]
fn the_maxwell_sgemm_is_as_quick_as_maxass() {
    /// What the report gives for the loop of maxas's sgemm64, which also has 512 FFMAs.
    const MAXAS: u64 = 528;
    let own = report(&example("maxwell/sgemm.s"))["loops"][0].take();
    assert!(own["bank_conflicts"] == 0 && (512..=MAXAS).contains(&own["cycles"].as_u64().unwrap()), "{own}");
}

#[test]
fn a_file_has_the_report_of_its_source() {
    for name in ["gfx900/sgemm.s", "gfx1100/sgemm.s", "maxwell/sgemm.s", "tesla/saxpy.s", "g13/reduction.s"] {
        let sandbox = Sandbox::new(&[("k.s", &example(name))]);
        let [source, file] = ["gpuas k.s -o k.o --report=json", "gpudis k.o --report=json"].map(|line| {
            let kernel = serde_json::from_slice::<Value>(&sandbox.run(line, "").bytes()).unwrap()["kernels"][0].take();
            let keys = ["name", "registers", "occupancy", "mix", "shared_bytes"];
            (keys.map(|key| kernel[key].clone()), kernel["loops"][0]["cycles"].clone())
        });
        assert!(source == file && !source.0.contains(&Value::Null), "{name}: {source:?}\n{file:?}");
    }
}

#[test]
fn the_page_draws_live_registers_and_keeps_names_as_text() {
    let source =
        format!("{GFX9}|.kernel \"<b>&\"|v_mov_b32 v1, 0|v_add_u32 v2, v0, v1|v_mov_b32 v0, v2|s_endpgm|.endkernel");
    let page = run("gpuas --report=html", lines(&source)).text();
    assert!(page.contains("<h2>&lt;b&gt;&amp;</h2>") && !page.contains("<b>"), "{page}");
    let row = page.lines().find(|row| row.contains("v_add_u32")).unwrap();
    assert!(page.contains("live vgprs (at most 2)") && row.contains("width:50%"), "{page}");
}

#[test]
#[ignore = "needs clang-22 and the reference material"]
fn occupancy_is_clangs_on_the_corpus() {
    let shared = std::path::PathBuf::from(std::env::var_os("GPUAS_SHARED").unwrap());
    let kernels = crate::support::files(&shared.join("kernels/kernels"));
    let kernels = kernels.iter().filter(|path| path.extension().is_some_and(|extension| extension == "cl"));
    for (kernel, chip) in kernels.zip(
        ["gfx600", "gfx700", "gfx803", "gfx900", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1200"].iter().cycle(),
    ) {
        let mut compile = std::process::Command::new(shared.join("bin/compile-kernel"));
        let text = String::from_utf8(compile.arg(chip).arg(kernel).output().unwrap().stdout).unwrap();
        let expected = text.lines().find_map(|line| line.strip_prefix("; Occupancy: ")).unwrap();
        let found: Value = serde_json::from_slice(&run("gpuas -Werror --report=json", &text).bytes()).unwrap();
        assert_eq!(found["kernels"][0]["occupancy"].to_string(), expected, "{} on {chip}", kernel.display());
    }
}
