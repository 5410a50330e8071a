//! Traces, breakpoints, expectations and NumPy's files.

use crate::support::Sandbox;

const SCALE: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"
.kernel scale
    .param values, ptr
    .param factor, f32
    .workgroup_size 2
    .alias place, v1
    .alias value, v2
    s_load_dwordx4 s[4:7], s[0:1], values
    v_lshl_add_u32 place, s2, 1, v0
    v_lshlrev_b32 place, 2, place
    s_waitcnt lgkmcnt(0)
    global_load_dword value, place, s[4:5]
    s_waitcnt vmcnt(0)
    v_mul_f32 value, s6, value
done:
    global_store_dword place, value, s[4:5]
    s_endpgm
.endkernel
";
const RUN: &str = "--grid 4 --arg f32:1,2,3,4 --arg f32:1.5";

fn log(sandbox: &Sandbox, line: &str) -> String {
    let run = sandbox.run(line, "");
    assert_eq!(run.status, 0, "{run:?}");
    run.stderr
}

#[test]
fn a_trace_can_follow_one_thread_or_threadgroup_by_name_and_type() {
    let sandbox = Sandbox::new(&[("k.s", SCALE)]);
    let thread = log(&sandbox, &format!("gpuemu k.s {RUN} --trace-thread 3 --trace-type f32"));
    assert!(thread.starts_with("lane 1 of SIMD group 0 of threadgroup (1, 0, 0):\n"), "{thread}");
    assert!(thread.contains("k.s:14: v_mul_f32 value, s6, value\n          value = v2 = 6.0\n"), "{thread}");
    assert!(thread.contains("[values+12] = 6.0") && !thread.contains("[values+8]"), "{thread}");
    let group = log(&sandbox, &format!("gpuemu k.s {RUN} --trace-threadgroup 0"));
    assert!(group.contains("place = v1 = 0x0 0x4") && !group.contains("(1, 0, 0)"), "{group}");
    assert!(sandbox.run(&format!("gpuemu k.s {RUN} --trace-thread 4"), "").stderr.contains("outside the grid"));
}

#[test]
fn a_breakpoint_is_a_label_a_line_or_an_address() {
    let sandbox = Sandbox::new(&[("k.s", SCALE)]);
    for place in ["done", "16", "k.s:16", "0x28"] {
        let shown = log(
            &sandbox,
            &format!("gpuemu k.s {RUN} --break {place} --show value:f32 --show s[4:5] --trace-threadgroup 1"),
        );
        assert_eq!(shown.lines().count(), 5, "{shown}");
        assert!(shown.contains("value = v2 = 4.5 6.0\n          s[4:5] = 0x0/0x100\n"), "{shown}");
    }
    assert!(log(&sandbox, &format!("gpuemu k.s {RUN} --break done")).contains("place = v1 = 0x8 0xc"));
    assert!(sandbox.run(&format!("gpuemu k.s {RUN} --break dnoe"), "").stderr.contains("did you mean `done`?"));
}

#[test]
fn an_object_with_debug_information_has_source_lines() {
    let sandbox = Sandbox::new(&[("k.s", SCALE)]);
    for flags in ["", "--shared"] {
        log(&sandbox, &format!("gpuas -g {flags} k.s -o k.o"));
        assert!(log(&sandbox, &format!("gpuemu k.o {RUN} --break 14")).contains("k.s:14: v_mul_f32_e32 v2, s6, v2"));
        sandbox.run("gpuemu k.o --arg f32:1 --arg f32:1", "").fails(1, "k.s:12");
    }
}

#[test]
fn an_expectation_has_a_tolerance() {
    let sandbox = Sandbox::new(&[("k.s", SCALE)]);
    let near = format!("gpuemu k.s {RUN} --expect values=f32:1.5,3,4.5,6.000001");
    sandbox.run(&format!("{near} --save 0=out"), "").fails(1, "`values[3]` is 6.0, and 6.000001 is expected; 1 of 4");
    assert!(!sandbox.path("out").exists());
    for (tolerance, status) in
        [("1e-6", 0), ("abs=1e-7", 1), ("rel=2e-7", 0), ("ulps=1", 1), ("ulps=2", 0), ("ulp=2", 2)]
    {
        assert_eq!(sandbox.run(&format!("{near} --tolerance {tolerance}"), "").status, status, "{tolerance}");
    }
}

/// The layout is that of NumPy's version 1.0.
#[test]
fn an_array_keeps_its_type_and_shape() {
    let array = |descr: &str, shape: &str, values: [f32; 4]| {
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}");
        [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), &values.map(f32::to_le_bytes).concat()]
            .concat()
    };
    let sandbox = Sandbox::new(&[("k.s", SCALE)]);
    sandbox.write("in.npy", array("<f4", "2, 2", [1.0, 2.0, 3.0, 4.0]));
    assert_eq!(
        sandbox.run("gpuemu k.s --grid 4 --arg @in.npy --arg 2 --print 0 --save values=out.npy", "").text(),
        "2.0 4.0 6.0 8.0\n"
    );
    assert_eq!(sandbox.read("out.npy"), array("<f4", "2,2,", [2.0, 4.0, 6.0, 8.0]));
    log(&sandbox, "gpuemu k.s --grid 4 --arg f32:1,2,3,4 --arg 2 --expect 0=@out.npy");
    for (file, words) in [
        (array(">f4", "4,", [0.0; 4]), "little-endian"),
        (array("<f4", "5,", [0.0; 4]), "16 bytes"),
        (vec![1], "no .npy"),
    ] {
        sandbox.write("bad.npy", file);
        sandbox.run("gpuemu k.s --arg @bad.npy --arg 2", "").fails(1, words);
    }
}
