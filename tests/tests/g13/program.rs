//! gpuemu's command line.

use std::path::Path;

use gpuas_tests::{program, root};

const SAXPY: &str = "saxpy.s --uniform a=2 --uniform n=3 --buffer xs=f32:1,2,3";

/// A folder that holds a copy of the saxpy example.
fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(root().join("examples/g13/saxpy.s"), folder.path().join("saxpy.s")).unwrap();
    folder
}

/// The exit status, the output and the messages.
fn run(folder: &Path, name: &str, arguments: &str) -> (i32, String, String) {
    let output = program(name).current_dir(folder).args(arguments.split_whitespace()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn each_example_runs_as_its_comment_says() {
    for (name, expected) in
        [("saxpy", "12.0 24.0 36.0 48.0\n"), ("reduction", "32640 12210\n"), ("histogram", "1 1 0 3 0 0 ")]
    {
        let source = std::fs::read_to_string(root().join(format!("examples/g13/{name}.s"))).unwrap();
        let arguments = source.lines().find_map(|line| line.strip_prefix("//   gpuemu ")).unwrap().replace('\'', "");
        let (status, output, messages) = run(root(), "gpuemu", &arguments);
        assert!(status == 0 && messages.is_empty() && output.starts_with(expected), "{output}{messages}");
    }
}

#[test]
fn buffers_come_from_files_and_go_to_them() {
    let folder = folder();
    let floats = |values: [f32; 3]| values.map(f32::to_le_bytes).concat();
    std::fs::write(folder.path().join("in"), floats([0.5, -4.0, -7.0])).unwrap();
    assert_eq!(run(folder.path(), "gpuas", "saxpy.s -o saxpy.o").0, 0);
    let arguments = format!(
        "{} --buffer ys=@in --save ys=out --print ys:f32 --print ys:x32 --print xs:i16",
        SAXPY.replace(".s", ".o")
    );
    let printed = "2.5 0.0 -1.0\n0x40200000 0x00000000 0xbf800000\n0 16256 0 16384 0 16448\n";
    assert_eq!(run(folder.path(), "gpuemu", &arguments), (0, printed.into(), String::new()));
    assert_eq!(std::fs::read(folder.path().join("out")).unwrap(), floats([2.5, 0.0, -1.0]));
}

#[test]
fn a_trace_shows_lines_and_changes() {
    let (status, _, trace) = run(folder().path(), "gpuemu", &format!("{SAXPY} --buffer ys=f32:0*3 --grid 4 --trace"));
    assert_eq!(status, 0);
    for expected in [
        "SIMD group 0 of threadgroup (0, 0, 0):\n  0x0000  saxpy.s:13: get_sr i, sr80 (thread_position_in_grid.x)\n",
        "r1 = 0x0 0x1 0x2 0x3\n",
        "r0 = 0x0*3 0x1\n          exec = 0x00000007\n",
        "[ys+8] = 0x40c00000\n",
        ": stop\n",
    ] {
        assert!(trace.contains(expected), "{trace}");
    }
}

#[test]
fn a_fault_leaves_older_output() {
    let folder = folder();
    std::fs::write(folder.path().join("out"), "old").unwrap();
    let (status, output, messages) =
        run(folder.path(), "gpuemu", &format!("{SAXPY} --buffer ys=f32:0,0 --save ys=out --print ys"));
    assert_eq!((status, &output[..]), (1, ""));
    assert!(messages.contains("saxpy.s:17") && messages.contains("lane 2"), "{messages}");
    assert_eq!(std::fs::read(folder.path().join("out")).unwrap(), b"old");
}

#[test]
fn a_state_goes_in_and_comes_out() {
    let folder = folder();
    std::fs::write(folder.path().join("add"), gpuas_tests::assemble("--cpu g13", "iadd r1, r2, u3").unwrap()).unwrap();
    let with = |state: &str| {
        std::fs::write(folder.path().join("state"), state).unwrap();
        run(folder.path(), "gpuemu", "--cpu g13 --raw --state state --dump-state - add")
    };
    let after = r#"{"registers":{"r1":[7],"r2":[3]},"uniforms":{"u3":4},"memory":[],"exec":4294967295}"#;
    assert_eq!(with(r#"{"registers":{"r2":[3]},"uniforms":{"u3":4}}"#).1.trim(), after);
    for wrong in [
        r#"{"registers":{"r128":[3]}}"#,
        r#"{"registers":{"r1":[1,2]}}"#,
        r#"{"uniforms":{"u1":4294967296}}"#,
        r#"{"memory":[{"address":0,"hex":"123"}]}"#,
        r#"{"memory":[{"address":0,"hex":"0102"},{"address":1,"hex":"03"}]}"#,
        r#"{"memory":[{"address":18446744073709551615,"hex":"0102"}]}"#,
        r#"{"exec":4294967296}"#,
        r#"{"register":{}}"#,
    ] {
        assert!(matches!(with(wrong), (1, _, message) if message.contains("E0855")), "{wrong}");
    }
}

#[test]
fn a_wrong_command_line_says_what_is_wrong() {
    let folder = folder();
    for (more, words) in [
        ("", "`ys` (ptr)"),
        ("--buffer ys=1,2", "TYPE:VALUES"),
        ("--buffer ys=u8:256", "0 to 255"),
        ("--buffer ys=f16:1e9", "16-bit float"),
        ("--buffer ys=u32:0*99999999999", "values"),
        ("--buffer ys=u32:9..3", "values"),
        ("--buffer yz=u32:0", "unknown parameter"),
        ("--buffer n=u32:0", "cannot hold an address"),
        ("--buffer xs=u32:0", "already"),
        ("--uniform n=u16:1", "holds 4 bytes"),
        ("--uniform u256=1", "u256"),
        ("--buffer ys=u8:0*13 --print ys:u32", "whole number"),
        ("--buffer ys=u32:0*3 --print zs", "`zs`"),
        ("--buffer ys=u32:0*3 --threadgroup 64,64", "at most 1024"),
        ("--grid 0", "above 0"),
    ] {
        let (status, _, messages) = run(folder.path(), "gpuemu", &format!("{SAXPY} {more}"));
        assert!(status == 2 && messages.contains(words), "{more}: {messages}");
    }
}
