//! The hazards of GFX8, GFX9 and CDNA.

use gpuas::{Assembler, Diagnostic, Format};
use gpuas_tests::{assemble, plain, target};

/// `source` has `; ` between its lines.
pub fn warnings(cpu: &str, switch: &str, source: &str) -> Vec<Diagnostic> {
    let assembler = Assembler::new(target(&format!("--cpu {cpu}"))).format(Format::BIN).warnings(switch).unwrap();
    assembler.assemble("k.s", source.replace("; ", "\n")).unwrap().warnings().to_vec()
}

pub fn codes(cpu: &str, source: &str) -> Vec<String> {
    warnings(cpu, "hazards", source).iter().map(|warning| warning.code().to_owned()).collect()
}

pub fn completed(cpu: &str, source: &str) -> Vec<String> {
    let options = format!("--cpu {cpu}");
    let code = assemble(&options, &format!(".hazards auto\n{}", source.replace("; ", "\n"))).unwrap();
    plain(&options, &code).unwrap().lines().map(|line| line.trim().to_owned()).collect()
}

/// Each row has the wait states that the hazard pass of llc 22 puts between two instructions.
#[test]
fn pairs_need_as_many_wait_states_as_llvm_gives_them() {
    for row in std::fs::read_to_string(gpuas_tests::data("amd/wait_states.tsv")).unwrap().lines() {
        let [cpu, needed, first, then] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let needed: usize = needed.parse().unwrap();
        let lines = completed(cpu, &format!("{first}; {then}"));
        let nops = lines.iter().filter_map(|line| line.strip_prefix("s_nop "));
        assert_eq!(nops.map(|more| 1 + more.parse::<usize>().unwrap()).sum::<usize>(), needed, "{row}");
        let warns = |nops| {
            let found = warnings(cpu, "all", &format!("{first}; {}{then}", "s_nop 0; ".repeat(nops)));
            found.iter().any(|warning| warning.code() == "W0912")
        };
        assert!(!warns(needed) && needed.checked_sub(1).is_none_or(warns), "{row}");
    }
}

#[test]
fn a_matrix_result_is_followed_round_a_loop() {
    let product = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]";
    let source = |nops| format!("again: v_accvgpr_read_b32 v4, a7; {product}; s_nop {nops}; s_cbranch_scc1 again");
    assert_eq!(codes("gfx942", &source(8)), ["W0912"]);
    assert_eq!(codes("gfx942", &source(9)), [""; 0]);
}

#[test]
fn a_clause_keeps_what_it_reads_unless_xnack_is_off() {
    for source in [
        "s_load_dword s4, s[0:1], 0; s_load_dwordx2 s[0:1], s[2:3], 0",
        "global_load_dword v4, v[0:1], off; global_load_dword v0, v[2:3], off",
    ] {
        assert_eq!(codes("gfx900", source), ["W0915"]);
        assert_eq!(codes("gfx900:xnack+", source), ["W0915"]);
        assert_eq!(codes("gfx900:xnack-", source), [""; 0]);
        assert_eq!(completed("gfx900", source)[1], "s_nop 0");
    }
}

#[test]
fn gfx9_counts_further_and_global_loads_finish_in_order() {
    let source =
        "global_load_dword v0, v[2:3], off; .rept 20; global_load_dword v1, v[2:3], off; .endr; v_mov_b32 v4, v0";
    assert_eq!(completed("gfx900:xnack-", source)[21], "s_waitcnt vmcnt(20)");
    assert_eq!(codes("gfx90a", "ds_read_b32 a3, v0; v_accvgpr_read_b32 v1, a3"), ["W0910"]);
}

#[test]
fn automatic_mode_gives_the_dpp_example_its_own_waits() {
    let source = std::fs::read_to_string(gpuas_tests::root().join("examples/gfx900/reduce.s")).unwrap();
    let is_kept = |line: &&str| !line.trim().starts_with("s_nop") && !line.trim().starts_with("s_waitcnt");
    let bare = source.lines().filter(is_kept).collect::<Vec<_>>().join("\n");
    let code = assemble("", &format!(".hazards auto\n{bare}")).unwrap();
    let text = plain("--cpu gfx900", &code).unwrap();
    assert_eq!(text.matches("s_nop 1\nv_add_f32_dpp").count(), 5, "{text}");
    assert!(warnings("gfx900:xnack-", "all", &text).is_empty());
}
