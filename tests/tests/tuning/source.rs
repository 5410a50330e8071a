//! `--format source`.

use std::process::Command;

use crate::support::{Sandbox, files};
use crate::{GFX9, lines};

fn examples() -> impl Iterator<Item = (String, Sandbox)> {
    let paths = files(&gpuas_tests::root().join("examples")).into_iter();
    let is_alone = |path: &std::path::PathBuf| {
        path.extension().is_some_and(|own| own == "s") && !path.iter().any(|part| part == "meson")
    };
    paths.filter(is_alone).map(|path| {
        let sandbox = Sandbox::new(&[("k.s", &std::fs::read_to_string(&path).unwrap())]);
        for line in ["gpuas k.s -o k.o", "gpuas k.s --format source -o final.s"] {
            sandbox.run(line, "").text();
        }
        (path.display().to_string(), sandbox)
    })
}

#[test]
fn every_example_gives_the_same_object_and_keeps_its_comments() {
    for (name, sandbox) in examples() {
        assert!(sandbox.run("gpuas final.s -o -", "").bytes() == sandbox.read("k.o"), "{name}");
        let (source, written) = (sandbox.text("k.s"), sandbox.text("final.s"));
        assert!(!written.contains(".hazards auto") && !written.contains(".register "), "{name}");
        for (_, comment) in source.lines().filter_map(|line| line.split_once("//")) {
            assert!(written.contains(comment), "{name}: {comment}");
        }
    }
}

#[test]
fn waits_and_registers_are_filled_in_and_comments_move_with_their_lines() {
    let body = "// first|v_mov_b32 y, 1 // one|ds_read_b32 x, v0 // fetch|v_add_u32 x, x, y // sum";
    let source = format!("{GFX9}|.kernel k|.register v x, y|.schedule|{body}|.endschedule|s_endpgm|.endkernel");
    let text = crate::support::run("gpuas --format source", lines(&source)).text();
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let expected = "ds_read_b32 v0, v0 // fetch // first v_mov_b32_e32 v1, 1 // one s_waitcnt lgkmcnt(0) v_add_u32_e32 v0, v0, v1 // sum";
    assert!(text.contains(expected), "{text}");
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_mc_takes_it_on_amd() {
    for (name, sandbox) in examples().filter(|(name, _)| name.contains("/gfx")) {
        let text = sandbox.text("final.s");
        let target = text.split('"').find(|quoted| quoted.starts_with("amdgcn-")).unwrap();
        let (triple, chip) = target.split_at(target.find("-gfx").unwrap());
        let mut settings = chip[1..].split(':');
        let mut llvm = Command::new("llvm-mc-22");
        llvm.args([
            "-filetype=obj",
            "final.s",
            "-triple",
            triple.strip_suffix('-').unwrap(),
            "-mcpu",
            settings.next().unwrap(),
        ]);
        llvm.args(
            settings
                .map(|setting| format!("-mattr={1}{0}", &setting[..setting.len() - 1], &setting[setting.len() - 1..])),
        );
        let [theirs, ours] = [sandbox.start(&mut llvm, "").bytes(), sandbox.read("k.o")]
            .map(|file| gpuas_tests::read_elf(&file).unwrap());
        for (_, section) in ours.each_section() {
            assert!(
                theirs.section(theirs.find_section(&section.name).unwrap()).bytes() == section.bytes(),
                "{name}: {}",
                section.name
            );
        }
    }
}
