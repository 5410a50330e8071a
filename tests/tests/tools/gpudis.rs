//! The disassembler's command line. The code is llvm-mc's.

use gpuas_tests::from_hex;

use super::support::{Sandbox, run};

/// `top: v_add_f32 v0, v1, v2; s_cbranch_execz top; s_endpgm`
const LOOP: &str = "01050006 feff88bf 000081bf";
const ADD_AND_END: &str = "v_add_f32_e32 v0, v1, v2\ns_endpgm\n";

fn raw(flags: &str, hex: &str) -> String {
    run(&format!("gpudis --cpu gfx600 --raw {flags} -"), from_hex(hex)).text()
}

#[test]
fn a_listing_with_addresses_still_assembles() {
    let listing = raw("--addresses", LOOP);
    assert!(
        listing.lines().any(|line| line.contains("s_endpgm") && line.ends_with("// 0008: 00 00 81 bf")),
        "{listing}"
    );
    assert_eq!(run("gpuas --format bin", listing).bytes(), from_hex(LOOP));
}

#[test]
fn a_range_keeps_the_offsets_of_the_whole() {
    assert_eq!(raw("--plain --range 8..", LOOP), "s_endpgm\n");
    assert!(raw("--plain -a --range 5..0x6", LOOP).ends_with("// 0004: fe ff 88 bf\n"));
    run("gpudis --cpu gfx600 --raw --range 16.. -", from_hex(LOOP)).fails(1, "ends at 0xc");
    run("gpudis --cpu gfx600 --raw --range 8..4 -", "").fails(2, "after the start");
}

#[test]
fn colour_changes_nothing_else() {
    let colored = raw("--color always -a", LOOP);
    assert!(colored.contains("\x1b[32ms_endpgm\x1b[0m"), "{colored:?}");
    assert_eq!(regex_lite::Regex::new("\x1b\\[\\d+m").unwrap().replace_all(&colored, ""), raw("-a", LOOP));
}

/// VOP2 has its sources in bits 8:0 and 16:9, and its result in 24:17.
#[test]
fn explain_draws_the_fields() {
    let text = raw("--explain", "01050006");
    assert!(
        text.starts_with("0000  v_add_f32_e32 v0, v1, v2\n     31:0  00000110 00000000 00000101 00000001\n"),
        "{text}"
    );
    for (bits, value) in [("24:17", "v0"), ("8:0", "v1"), ("16:9", "v2")] {
        assert!(text.lines().any(|line| line.contains(bits) && line.ends_with(value)), "{text}");
    }
    assert!(raw("--explain", "ffffffff 01").contains("0004  (not an instruction)\n      7:0  00000001\n"));
}

#[test]
fn the_graph_has_a_box_for_each_block() {
    let dot = raw("--cfg", LOOP);
    let edges: Vec<&str> = dot.lines().map(str::trim).filter(|line| line.contains("->")).collect();
    assert_eq!(edges, ["s0_0 -> s0_8;", "s0_0 -> s0_0 [color=blue];"], "{dot}");
    assert!(dot.contains("s0_8 [label=\"0008  s_endpgm\\l\"];"), "{dot}");
    assert!(!raw("--cfg --range 8..", LOOP).contains("s0_0"));
}

#[test]
fn a_part_of_the_graph_holds_nothing_else() {
    // The word before `f` would take the first instruction for its literal.
    let source = ".cpu gfx600\ntop: s_nop 1\n.long 0xbe8003ff\nf: s_nop 2\ns_cbranch_execz top\ns_nop 3\ng: s_nop 4\ns_endpgm\n\
                  .section .cold, \"ax\"\ns_nop 5";
    let object = run("gpuas", source).bytes();
    let lines = |flags: &str| -> Vec<String> {
        let dot = run(&format!("gpudis --cfg {flags}"), &object).text();
        dot.lines().map(str::trim).filter(|line| line.starts_with("s0_")).map(Into::into).collect()
    };
    let function = [
        "s0_8 [label=\"0008  s_nop 2\\l000c  s_cbranch_execz 65532\\l\"];",
        "s0_8 -> s0_10;",
        "s0_10 [label=\"0010  s_nop 3\\l\"];",
    ];
    assert_eq!(lines("--symbol f"), function);
    assert_eq!(lines("--range 0x14..0x18"), ["s0_14 [label=\"0014  s_nop 4\\l\"];"]);
    assert_eq!(lines("--section .cold"), ["s0_0 [label=\"0000  s_nop 5\\l\"];"]);
    assert!(run("gpudis --plain --symbol f", &object).text().starts_with("s_nop 2\n"));
    assert!(run("gpudis --explain --symbol f", &object).text().starts_with("0008  s_nop 2\n"));
}

#[test]
fn a_pipe_is_read_and_a_loss_is_only_a_warning() {
    let object = [run("gpuas --cpu gfx600", "s_endpgm").bytes(), b"signed".into()].concat();
    let (checked, unchecked) = (run("gpudis", &object), run("gpudis --no-check", &object));
    assert!(checked.stderr.starts_with("warning[W1020]: the listing loses bytes") && unchecked.stderr.is_empty());
    assert!(checked.stdout == unchecked.stdout && checked.text().ends_with("s_endpgm\n"));
}

#[test]
fn an_object_names_its_own_target() {
    let sandbox = Sandbox::new(&[("k.s", ".cpu gfx601\nfirst: v_add_f32 v0, v1, v2\nlast: s_endpgm\n")]);
    sandbox.run("gpuas k.s", "").bytes();
    assert_eq!(run("gpuas", sandbox.run("gpudis k.o", "").bytes()).bytes(), sandbox.read("k.o"));
    assert_eq!(sandbox.run("gpudis k.o --plain --cpu pitcairn", "").text(), ADD_AND_END);
    assert_eq!(sandbox.run("gpudis k.o --plain --symbol last", "").text(), "s_endpgm\n");
    assert_eq!(sandbox.run("gpudis k.o --plain --section .text --range 4..", "").text(), "s_endpgm\n");
    sandbox.run("gpudis k.o --symbol lsat", "").fails(1, "did you mean `last`?");
    sandbox.run("gpudis k.o --cpu sm_50", "").fails(1, "gfx601");
    sandbox.run("gpudis k.s", "").fails(1, "--raw");
    let damaged = sandbox.run("gpudis", "DKSH");
    assert!(damaged.stderr.contains("cannot read the DKSH file") && !damaged.stderr.contains("--raw"));
    sandbox.run("gpudis k.o --raw", "").fails(2, "--cpu");
    sandbox.run("gpudis k.o -o k.o", "").fails(1, "also an input");
    sandbox.run("gpudis k.o --raw --cpu g80 --syntax cudasm", "").fails(2, "not printed");
}

#[test]
fn as_clrxdisasm_it_writes_what_aco_reads() {
    let clrx = |flags: &str| run(&format!("gpudis --as clrxdisasm {flags}"), from_hex(LOOP));
    assert!(clrx("--version").text().starts_with("clrxdisasm "));
    for chip in ["tahiti", "pitcairn", "capeverde", "oland", "hainan"] {
        assert_eq!(
            clrx(&format!("--gpuType={chip} -r -")).text(),
            ".L0_0:\n/*000000000000*/ v_add_f32_e32 v0, v1, v2\n/*000000000004*/ s_cbranch_execz .L0_0\n/*000000000008*/ s_endpgm\n"
        );
    }
    let waits = run("gpudis --as clrxdisasm -r -", from_hex("7fc08cbf703f8cbf"));
    assert_eq!(waits.text(), "/*000000000000*/ s_waitcnt lgkmcnt(0)\n/*000000000004*/ s_waitcnt vmcnt(0)\n");
    for chip in ["bonaire", "hawaii", "gfx700"] {
        let flat = run(&format!("gpudis --as clrxdisasm --gpuType={chip} -r -"), from_hex("000030dc01000000"));
        assert_eq!(flat.text(), "/*000000000000*/ flat_load_dword v0, v[1:2]\n");
    }
    for chip in ["gfx1250", "g13"] {
        clrx(&format!("--gpuType={chip} -r -")).fails(2, "not an AMD chip that this clrxdisasm knows");
    }
}

#[test]
fn a_long_listing_is_whole() {
    let (once, copies) = ("01050006 000081bf ", 5000);
    assert_eq!(raw("--plain", &once.repeat(copies)), ADD_AND_END.repeat(copies));
    let colored = "--plain --color always";
    assert_eq!(raw(colored, &once.repeat(copies)), raw(colored, once).repeat(copies));
}
