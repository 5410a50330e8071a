//! Against CUDA 12's ptxas, nvlink, nvdisasm and cuobjdump, which must be on PATH.

use std::process::Command;

use gpuas_tests::{data, read_elf, root};

use crate::support::{Sandbox, run};

const CHIPS: [&str; 4] = ["sm_70", "sm_75", "sm_86", "sm_90"];

/// Runs a tool that must not complain on `in.cubin`. Gives `out.cubin` if it writes that, or else its text.
#[track_caller]
fn tool(command: &str, file: &[u8]) -> Vec<u8> {
    let (sandbox, mut words) = (Sandbox::new(&[]), command.split(' '));
    let input = if command.starts_with("ptxas") { "in.ptx" } else { "in.cubin" };
    sandbox.write(input, file);
    let text = sandbox.start(Command::new(words.next().unwrap()).args(words).arg(input), "").bytes();
    std::fs::read(sandbox.path("out.cubin")).unwrap_or(text)
}

fn text(command: &str, file: &[u8]) -> String {
    String::from_utf8(tool(command, file)).unwrap()
}

fn ptxas(chip: &str, options: &str, name: &str) -> Vec<u8> {
    tool(&format!("ptxas -arch {chip}{options} -o out.cubin"), &std::fs::read(data(name)).unwrap())
}

fn compiled() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let sources =
        [("", "cubin/switch.ptx"), ("", "volta/calls.ptx"), (" -c", "volta/calls.ptx"), (" -c", "cubin/caller.ptx")];
    CHIPS.into_iter().flat_map(move |chip| sources.map(|(options, name)| (chip, ptxas(chip, options, name))))
}

#[test]
#[ignore = "needs the CUDA 12 tools"]
fn nvidias_tools_take_the_examples() {
    for (name, chip, instruction) in [
        ("hopper/saxpy", "sm_90", "FFMA R7, R6, UR9, R7"),
        ("hopper/reduce", "sm_90", "SHFL.BFLY"),
        ("ampere/hmma", "sm_80", "HMMA.16816.F32"),
    ] {
        let source = std::fs::read(root().join(format!("examples/{name}.s"))).unwrap();
        let linked =
            tool(&format!("nvlink -arch {chip} -o out.cubin"), &run("gpuas -Wall -Werror -c", &source).bytes());
        for file in [run("gpuas", &source).bytes(), linked] {
            assert!(text("nvdisasm", &file).contains(instruction), "{name}");
            assert!(text("cuobjdump -sass", &file).contains(instruction), "{name}");
            assert!(text("cuobjdump -elf", &file).contains("EIATTR_EXIT_INSTR_OFFSETS"), "{name}");
        }
    }
}

#[test]
#[ignore = "needs the CUDA 12 tools"]
fn cubins_come_back_from_their_listings() {
    for (chip, file) in compiled() {
        assert!(run("gpuas -Werror", run("gpudis", &file).bytes()).bytes() == file, "{chip}");
    }
}

#[test]
#[ignore = "needs the CUDA 12 tools"]
fn the_code_comes_back_from_nvdisasm() {
    let code = |file: &[u8]| {
        let sections =
            read_elf(file).unwrap().sections.into_iter().filter(|section| section.is_code() && section.size() != 0);
        sections.map(|section| (section.name.clone(), section.bytes().to_vec())).collect::<Vec<_>>()
    };
    for (chip, file) in compiled() {
        for (command, flags) in [("nvdisasm -hex", "-Wno-pasted"), ("nvdisasm -hex -c", "")] {
            let pasted = run(&format!("gpuas --cpu {chip} {flags}"), tool(command, &file)).bytes();
            assert!(code(&pasted) == code(&file), "{chip}: {command}");
        }
    }
}

/// The kernel has a jump table and a call, whose return address is an immediate.
#[test]
#[ignore = "needs the CUDA 12 tools"]
fn offsets_and_counts_follow_an_edit() {
    for chip in CHIPS {
        let listing = run("gpudis", ptxas(chip, "", "volta/calls.ptx")).text();
        let added = "--:-:-:Y:f MOV R70, RZ ;\n".repeat(3);
        let edited = run("gpuas", listing.replace("\nchoose:\n", &format!("\nchoose:\n{added}"))).bytes();
        run("gpuemu --threadgroup 8 --buffer 0=u32:0*8 --expect 0=u32:10,3,22,9,44,5,60,7 -", &edited).text();
        assert!(text("cuobjdump -res-usage", &edited).contains("REG:73"), "{chip}");
        let exit =
            text("nvdisasm -c", &edited).lines().find(|line| line.contains("EXIT")).unwrap().trim()[2..6].to_owned();
        let records = text("cuobjdump -elf", &edited);
        let (_, exits) = records.split_once("EIATTR_EXIT_INSTR_OFFSETS").unwrap();
        assert!(exits[..80].contains(&format!("0x{}", exit.trim_start_matches('0'))), "{chip}");
    }
}
