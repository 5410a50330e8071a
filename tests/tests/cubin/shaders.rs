//! Program headers, against those that nouveau writes, and DKSH files, against the layout that uam writes.

use crate::*;

fn shader(lines: &str) -> String {
    format!(".cpu sm_53\n.syntax sass\n{lines}{EXIT}")
}

/// The words of the header that are not zero, with their offsets.
fn header(lines: &str) -> Vec<(usize, u32)> {
    let file = output(in_format("sph"), &shader(lines));
    (0..).step_by(4).zip(words(&file[..80])).filter(|entry| entry.1 != 0).collect()
}

fn refusal(source: &str) -> String {
    in_format("dksh").assemble("test.s", source).and_then(|object| object.to_bytes()).unwrap_err().to_string()
}

#[test]
fn headers_match_nouveau() {
    let vertex = ".shader vertex\n.shader_input generic0\n.shader_output position\n.shader_output generic0\n";
    assert_eq!(header(vertex), [(0, 0x2_0461), (0x10, 0xf_f000), (0x18, 0xf), (0x34, 0xf_f000)]);
    let fragment = ".shader fragment\n.shader_input position, w\n.shader_input generic0\n.shader_output target0\n";
    let fragment = format!("{fragment}--:-:-:Y:d @P0 KIL ;\n");
    assert_eq!(header(&fragment), [(0, 0x2_d462), (0x14, 0x8000_0000), (0x18, 0xaa), (0x48, 0xf)]);
}

#[test]
fn fields_land_in_their_bits() {
    let geometry = ".shader geometry\n.shader_set topology, 7\n.shader_set max_output_vertices, 4\n\
        .shader_input vertex_id\n.shader_output clip_distance7\n.shader_output texcoord1, y\n--:-:-:-:1 STG.E [R0], R2 ;\n";
    let expected = [(0, 0x403_1061), (0xc, 7 << 24), (0x10, 0xf_f004), (0x28, 1 << 31), (0x48, 0x20_0080)];
    assert_eq!(header(geometry), expected);
    let fragment = ".shader fragment\n.shader_set several_targets, 0\n.shader_input generic31, zw, flat\n\
        .shader_input color1, x, linear\n.shader_output target7, w\n.shader_output depth\n";
    assert_eq!(header(fragment), [(0, 0x2_1462), (0x34, 0x50 << 24), (0x38, 0x300), (0x48, 1 << 31), (0x4c, 2)]);
}

#[test]
fn a_fragment_shader_follows_its_header_at_0x80() {
    let source = example("fragment.s") + ".shader_set per_sample, 1\n.section .nv.constant1\n.long 7\n";
    let (file, bare) = (output(in_format("dksh"), &source), output(in_format("sph"), &example("fragment.s")));
    assert_eq!((&file[..4], file.len()), (&b"DKSH"[..], 0x300));
    assert_eq!(words(&file[4..24]), [24, 0x100, 0x200, 24, 1]);
    assert_eq!(words(&file[24..88]), [1, 0x30, 5, 0x100, 4, 0, 1 << 24, 0, 0, 0, 0, 0x087f_6080, 0, 0, 0, 0]);
    assert_eq!(file[0x130..0x1e0], bare[..0xb0]);
    let end = gpuas_tests::plain("--cpu sm_53 --syntax sass", &file[0x1e0..0x200]).unwrap();
    assert_eq!(end, "--:-:-:Y:f EXIT ;\n--:-:-:-:f BRA 0x10 ;\n--:-:-:Y:0 NOP;\n");
    assert_eq!(file[0x200], 7);
}

#[test]
fn a_compute_shader_records_its_resources() {
    let lines = ".kernel k\n.workgroup_size 8, 4\n.shared 300\n.override local_bytes, 16\n--:-:-:Y:f BAR.SYNC 0x1 ;\n";
    let file = output(in_format("dksh"), &(shader(lines) + ".endkernel\n"));
    assert_eq!(words(&file[24..88]), [5, 0, 4, 0, 0, 0xa00, 8, 4, 1, 512, 16, 0, 0x800, 2, 0, 0]);
    assert_eq!(file[0x100..0x140], output(in_format("bin"), &(shader(lines) + ".endkernel\n")));
}

#[test]
fn what_a_module_cannot_hold_is_refused() {
    let cases = [
        (shader(""), "neither"),
        (shader(".shader vertex\n").replace("sm_53", "sm_61"), "sm_53"),
        (shader(".shader vertex\n") + ".data\n.long 1\n", "`.data`"),
        (shader(".shader vertex\n.extern f\n--:-:-:Y:f JCAL f ;\n"), "relocations"),
        (shader(".kernel k\n") + ".endkernel\n", ".workgroup_size"),
        (example("reduce.s"), "parameters"),
    ];
    for (source, word) in cases {
        assert!(refusal(&source).contains(word), "{source}");
    }
    let lines =
        ["pixel", "vertex\n.shader_input generic32", "vertex\n.shader_input layer1", "fragment\n.shader_set kill, 1"];
    for line in lines {
        assert_eq!(codes(&format!(".shader {line}\n.shader_input position\n")), ["E0626"], "{line}");
    }
}
