//! The assembler's command line. Expected bytes and `-show-encoding` lines are llvm-mc's.

use gpuas_tests::{from_hex, program};
use serde_json::{Value, json};

use super::support::{Sandbox, run};

const END: &str = ".cpu gfx600\ns_endpgm\n";
const TYPO: &str = ".cpu gfx600\n\n    v_ad_f32 v0, v1, v2\n";
const WARNS: &str = ".cpu gfx600\ns_endpgm\n.section .rodata\n.long 1\n";

fn reports(stderr: &str) -> Vec<Value> {
    stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_default_output_is_named_after_the_source() {
    let sandbox = Sandbox::new(&[("in/k.s", END)]);
    assert_eq!(sandbox.run("gpuas in/k.s", "").text(), "");
    assert!(sandbox.read("k.o").starts_with(b"\x7fELF"));
    sandbox.run("gpuas in/k.s --format bin", "").bytes();
    assert_eq!(sandbox.read("k.bin"), from_hex("000081bf"));
}

#[test]
fn a_wrong_command_line_gives_status_2() {
    run("gpuas --cpu gfx6000", END).fails(2, "gfx600");
    run("gpuas --cpu gfx600 --syntax sass", END).fails(2, "sass");
    run("gpuas --syntax intel", END).fails(2, "intel");
    run("gpuas -Whazard", END).fails(2, "did you mean `hazards`?");
    run("gpuas --format exe", END).fails(2, "exe");
    run("gpuas --section .text", END).fails(2, "--format bin");
    run("gpuas --base ten", END).fails(2, "0x1000");
    run("gpuas --cpu g13", END).fails(1, "g13");
}

#[test]
fn a_failed_run_changes_no_file() {
    let sandbox = Sandbox::new(&[("k.o", "old"), ("k.lst", "old"), ("k.s", ".include \"end.s\""), ("end.s", END)]);
    sandbox.run("gpuas -o k.o --listing k.lst", TYPO).fails(1, "v_ad_f32");
    sandbox.run("gpuas -o none/k.o --listing k.lst", END).fails(1, "none/k.o");
    sandbox.run("gpuas -o k.o --listing ./k.o", END).fails(1, "two outputs");
    sandbox.run("gpuas k.s -o ./k.s", "").fails(1, "also an input");
    sandbox.run("gpuas k.s -o end.s", "").fails(1, "also an input");
    assert_eq!(["k.o", "k.lst", "end.s"].map(|name| sandbox.text(name)), ["old", "old", END]);
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 4);
}

#[cfg(unix)]
#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new(&[("real.bin", "old")]);
    std::fs::set_permissions(sandbox.path("real.bin"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.bin", sandbox.path("link.bin")).unwrap();
    sandbox.run("gpuas --format bin -o link.bin", END).bytes();
    assert!(sandbox.path("link.bin").is_symlink());
    assert_eq!(sandbox.read("real.bin"), from_hex("000081bf"));
    assert_eq!(sandbox.path("real.bin").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_closed_pipe_fails_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    // More than a pipe holds, in case a process that another test is starting still has the reader.
    let run = Sandbox::new(&[]).start(program("gpuas").stdout(writer), ".cpu gfx600\n.fill 1000000, 1, 1");
    assert_eq!((run.status, run.stderr.as_str()), (1, ""));
}

#[test]
fn json_has_places_and_fixes() {
    let [report] = &reports(&run("gpuas --error-format json", TYPO).stderr)[..] else { panic!("not one error") };
    assert_eq!([&report["severity"], &report["code"]], ["error", "E0101"]);
    let label = "did you mean `v_add_f32`?";
    let span = json!({"file": "<stdin>", "line": 3, "column": 5, "end_column": 13, "primary": true, "label": label});
    assert_eq!(report["spans"], json!([span]));
    assert_eq!(
        report["fix"],
        json!({"file": "<stdin>", "line": 3, "column": 5, "end_column": 13, "replacement": "v_add_f32"})
    );
    assert_eq!(reports(&run("gpuas --error-format json none.s", "").stderr)[0]["spans"], json!([]));
}

#[test]
fn the_short_format_is_one_line() {
    let stderr = run("gpuas --error-format short", TYPO).stderr;
    assert!(stderr.starts_with("<stdin>:3:5: error: ") && stderr.lines().count() == 1, "{stderr}");
}

#[test]
fn an_error_shows_its_calls_and_includes() {
    let library = ".macro inner r\n\tv_mov_b32 \\r, 0\n.endm\n\n.macro outer\n\tinner v256\n.endm\nouter\n";
    let sandbox = Sandbox::new(&[("k.s", ".cpu gfx600\n.include \"lib.s\"\n"), ("lib.s", library)]);
    let report = &reports(&sandbox.run("gpuas k.s --error-format json", "").stderr)[0];
    let places: Vec<String> =
        report["spans"].as_array().unwrap().iter().map(|span| format!("{}:{}", span["file"], span["line"])).collect();
    assert_eq!(places, [r#""lib.s":6"#, r#""lib.s":2"#, r#""lib.s":6"#, r#""lib.s":8"#, r#""k.s":2"#]);
    let text = sandbox.run("gpuas k.s", "").stderr;
    for part in ["┌─ lib.s:6:8", "2 │     v_mov_b32 \\r, 0", "8 │ outer", "┌─ k.s:2:", "included from here"]
    {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}

#[test]
fn messages_quote_little_and_pass_no_control_characters() {
    let source = format!(".cpu gfx600\n.byte {}256 // \x1b[2J\n", "1, ".repeat(5000));
    let stderr = run("gpuas", source).stderr;
    assert!(stderr.contains("<stdin>:2:15007") && stderr.len() < 1500 && !stderr.contains('\x1b'), "{stderr}");
    assert!(run("gpuas --color always", TYPO).stderr.contains("\x1b["));
}

#[test]
fn warnings_can_be_switched() {
    let warned = run("gpuas --format bin --error-format json", WARNS);
    let group = reports(&warned.stderr)[0]["group"].as_str().unwrap().to_owned();
    assert_eq!(warned.bytes(), from_hex("000081bf"));
    assert!(run("gpuas -Whelp", "").text().contains(&group));
    run("gpuas --format bin -Werror", WARNS).fails(1, ".rodata");
    run("gpuas --format bin -Werror -Wno-error", WARNS).bytes();
    assert_eq!(run(&format!("gpuas --format bin -Werror -Wno-{group}"), WARNS).stderr, "");
    assert_ne!(run(&format!("gpuas --format bin -Wno-{group} -W{group}"), WARNS).stderr, "");
    assert_eq!(run("gpuas --format bin -w -Wall", WARNS).stderr, "");
    assert_eq!(run("gpuas --format bin --section .rodata", WARNS).bytes(), [1, 0, 0, 0]);
}

#[test]
fn the_depfile_lists_includes_as_make_reads_them() {
    let source = ".include \"a b#$.s\"\n.incbin \"data\"\n.incbin \"data\"\n";
    let sandbox = Sandbox::new(&[("k.s", source), ("inc/a b#$.s", END), ("data", "1234")]);
    sandbox.run("gpuas k.s -I inc -o k.o --depfile k.d", "").bytes();
    assert_eq!(sandbox.text("k.d"), "k.o: k.s inc/a\\ b\\#$$.s data\ninc/a\\ b\\#$$.s:\ndata:\n");
}

#[test]
fn expansion_and_listing_show_what_macros_made() {
    let source = ".cpu gfx600\n.macro wait n\ns_nop \\n\n.endm\ntop: wait COUNT\n";
    let sandbox = Sandbox::new(&[("k.s", source)]);
    let expanded = sandbox.run("gpuas k.s -E -DCOUNT=3", "").text();
    assert!(expanded.contains("s_nop COUNT") && !expanded.contains(".macro"), "{expanded}");
    let listing = sandbox.run("gpuas k.s -D COUNT=3 --listing -", "").text();
    assert!(listing.contains("     5+ 000000  03 00 80 bf              s_nop COUNT\n"), "{listing}");
}

#[test]
fn llvm_mc_flags_work() {
    let ours = run("gpuas --cpu gfx601 --triple amdgcn-mesa-mesa3d -D N=2", "s_nop N").bytes();
    for flags in [
        "-triple=amdgcn-mesa-mesa3d -mcpu=gfx601 -filetype=obj --defsym N=2",
        "-triple amdgcn-mesa-mesa3d -mcpu gfx601 -filetype obj -defsym=N=2 -assemble -o -",
        "--triple=amdgcn-mesa-mesa3d --mcpu=pitcairn --filetype=obj --defsym=N=2",
    ] {
        assert_eq!(run(&format!("gpuas {flags}"), "s_nop N").bytes(), ours, "{flags}");
    }
    let source = "foo:\nv_add_f32 v0, v1, v2\nbuffer_load_dword v1, off, s[4:7], s1 offset:4095 glc slc\n";
    assert_eq!(
        run("gpuas -triple=amdgcn -mcpu=gfx600 -show-encoding", source).text(),
        "foo:\n\tv_add_f32_e32 v0, v1, v2                ; encoding: [0x01,0x05,0x00,0x06]\n\
         \tbuffer_load_dword v1, off, s[4:7], s1 offset:4095 glc slc ; encoding: [0xff,0x4f,0x30,0xe0,0x00,0x01,0x41,0x01]\n"
    );
    assert_eq!(run("gpuas -arch=amdgcn -mcpu=tahiti -filetype=null", "s_nop 0").bytes(), b"");
}

#[test]
fn a_c_header_has_arrays_offsets_and_facts() {
    let source = ".cpu gfx600\n.kernel k\n.param n, u32\n.param p, ptr\ns_nop 0\n\"*/ #end\": s_endpgm\n.endkernel\n";
    let sandbox = Sandbox::new(&[("2d-blit.s", source)]);
    sandbox.run("gpuas --format c 2d-blit.s", "").bytes();
    let header = sandbox.text("2d-blit.h");
    for part in [
        "static const uint32_t code_2d_blit_text[] = {\n    0xbf800000, 0xbf810000,\n};\n",
        "#define CODE_2D_BLIT_____END_OFFSET 4u\n",
        "#define CODE_2D_BLIT_K_SIZE 8u\n",
        "#define CODE_2D_BLIT_K_PARAM_P 8u\n",
        "#define CODE_2D_BLIT_K_VGPRS ",
    ] {
        assert!(header.contains(part), "no {part:?} in\n{header}");
    }
}

#[test]
fn manuals_and_completions_come_from_the_parser() {
    for name in ["gpuas", "gpudis", "gpuemu"] {
        assert!(run(&format!("{name} --generate man"), "").text().contains(&format!(".TH {name} 1")));
        for shell in ["bash", "zsh", "fish"] {
            assert!(run(&format!("{name} --generate {shell}"), "").text().contains("error-format"));
        }
    }
}

#[test]
fn the_options_of_llvm_mc_that_gpuas_lacks_are_named() {
    for option in ["-dwarf-version=5", "-output-asm-variant=1", "-compress-debug-sections"] {
        let name = option.split('=').next().unwrap();
        run(&format!("gpuas {option}"), END).fails(2, &format!("`{name}` is not supported"));
    }
}

#[test]
fn an_output_name_of_another_format_draws_a_warning() {
    let sandbox = Sandbox::new(&[]);
    assert!(sandbox.run("gpuas -o k.hsaco", END).stderr.contains("`--format shared`"));
    assert!(sandbox.run("gpuas -o k.DKSH", END).stderr.contains("`--format dksh`"));
    assert_eq!(sandbox.read("k.hsaco"), run("gpuas", END).bytes());
    for flags in ["-o k.o", "-o k.hsaco --format elf", "-o k.hsaco -Wno-output-name", "-o k.hsaco -w"] {
        assert_eq!(sandbox.run(&format!("gpuas {flags}"), END).stderr, "");
    }
    sandbox.run("gpuas -Werror -o new.hsaco", END).fails(1, "W1007");
    assert!(!sandbox.path("new.hsaco").exists());
    assert_eq!(sandbox.run("gpuas -o k.hsaco", format!(".amdgpu_shared\n{END}")).stderr, "");
}

#[test]
fn linking_a_kernel_without_a_triple_draws_a_warning() {
    let (sandbox, kernel) = (Sandbox::new(&[]), ".kernel k\ns_endpgm\n.endkernel\n");
    assert!(sandbox.run("gpuas --cpu mi300 --shared -o k.hsaco", kernel).stderr.contains("W0588"));
    assert_eq!(sandbox.run("gpuas --cpu mi300 --triple amdgcn-amd-amdhsa --shared -o k.hsaco", kernel).stderr, "");
}

#[test]
fn describing_an_unknown_name_says_little() {
    let said = run("gpuas --describe frobnicate", "");
    assert!(said.stderr.len() < 300, "{}", said.stderr);
    said.fails(2, "unknown instruction");
    run("gpuas --cpu sm_52 --syntax sass --describe BSYNC", "").fails(2, "Volta");
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_run_leaves_no_file() {
    use std::io::Read;
    let sandbox = Sandbox::new(&[("k.s", ".cpu gfx600\n.fill 1000000, 1, 1")]);
    let mut command = program("gpuas");
    command.current_dir(sandbox.path("")).args(["k.s", "--listing", "k.lst", "-o", "-"]);
    let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    // The listing is written by now, and the object is more than the pipe holds.
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn the_emulator_replaces_none_of_its_inputs() {
    let files =
        [("k.s", ".cpu g13\n.include \"end.s\""), ("end.s", "stop"), ("x.bin", "data"), ("s.json", "\u{feff}{}")];
    let sandbox = Sandbox::new(&files);
    let line = "gpuemu k.s --state s.json --buffer u0_u1=@x.bin --save u0_u1=";
    for (name, contents) in files {
        sandbox.run(&format!("{line}{name}"), "").fails(1, "also an input");
        assert_eq!(sandbox.text(name), contents);
    }
    sandbox.run(&format!("{line}y.bin"), "").bytes();
    assert_eq!(sandbox.text("y.bin"), "data");
}
