//! What follows an edit to a listing.

use std::process::Command;

use serde_json::Value;

use crate::example;
use crate::support::Sandbox;

/// Leaves `old.o`, and `new.o` with `line` before the first that holds `before`.
fn edited(source: &str, flags: &str, before: &str, line: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[("k.s", source)]);
    sandbox.run(&format!("gpuas {flags} k.s -o old.o"), "").text();
    let listing = sandbox.run("gpudis old.o", "").text();
    let at = listing[..listing.find(before).unwrap()].rfind('\n').unwrap();
    sandbox.write("new.s", format!("{}\n{line}{}", &listing[..at], &listing[at..]));
    sandbox.run("gpuas -Werror new.s -o new.o", "").text();
    sandbox
}

#[test]
fn amd_descriptors_and_metadata_follow() {
    for flags in ["", "--shared"] {
        let sandbox = edited(&example("gfx900/reduce.s"), flags, "s_endpgm", "v_mov_b32 v70, 0\ns_mov_b32 s50, 0");
        let listing = sandbox.run("gpudis new.o", "").text();
        for part in [".amdhsa_next_free_vgpr 72", ".vgpr_count: 71", ".sgpr_count: 53"] {
            assert!(listing.contains(part), "{part}\n{listing}");
        }
    }
}

#[test]
fn every_other_record_follows() {
    let amd = |triple| format!(".amdgcn_target \"{triple}-gfx600\"\n.kernel k\ns_endpgm\n.endkernel\n");
    for (source, before, line, file, count) in [
        (amd("amdgcn-mesa-mesa3d-"), "s_endpgm", "v_mov_b32 v71, 0", "vgprs", 72),
        (amd("amdgcn---"), "s_endpgm", "v_mov_b32 v71, 0", "vgprs", 72),
        (example("maxwell/saxpy.s"), "S2R", "--:-:-:-:1 MOV R39, RZ ;", "registers", 40),
        (example("tesla/saxpy.s"), "cvt", "long mov b32 $r39 $r0", "registers", 40),
    ] {
        // `-Werror` would refuse a count that is too low.
        let report = edited(&source, "", before, line).run("gpudis new.o --report=json", "").bytes();
        assert_eq!(
            serde_json::from_slice::<Value>(&report).unwrap()["kernels"][0]["registers"][file],
            count,
            "{source}"
        );
    }
}

#[test]
#[ignore = "needs llvm-dwarfdump-22"]
fn line_tables_follow() {
    for flags in ["-g", "-g --shared"] {
        let sandbox = edited(&example("gfx900/reduce.s"), flags, "v_lshl_add_u32", ".rept 100\ns_nop 0\n.endr");
        let [old, new] = ["old.o", "new.o"].map(|file| {
            let table = sandbox.start(Command::new("llvm-dwarfdump-22").args(["--debug-line", file]), "").text();
            let row = |row: &str| {
                let mut words = row.strip_prefix("0x")?.split_whitespace();
                Some((u64::from_str_radix(words.next()?, 16).ok()?, words.next()?.parse::<u32>().ok()?))
            };
            table.lines().filter_map(row).collect::<Vec<_>>()
        });
        let moves: Vec<_> = old.iter().zip(&new).map(|(old, new)| (new.0 - old.0, new.1 == old.1)).collect();
        assert!(old.len() == new.len() && moves[..2] == [(0, true); 2], "{moves:?}");
        assert!(moves.len() > 20 && moves[3..].iter().all(|&moved| moved == (400, true)), "{moves:?}");
    }
}
