//! The builder gives what a source with the same lines does.

use gpuas::{Assembler, Builder, Emulator, Error, Form, Format, Operand, Value};
use gpuas_tests::target;

fn assembler(options: &str) -> Assembler {
    Assembler::new(target(options))
}

fn emit(assembler: &Assembler, builder: &mut Builder, template: &str, operands: &[Value]) {
    builder.emit(&assembler.form(template).unwrap(), operands).unwrap_or_else(|error| panic!("{error}"));
}

#[track_caller]
fn assert_same(assembler: &Assembler, builder: Builder, lines: &str) {
    let written = assembler.assemble("k", lines.replace('|', "\n")).unwrap_or_else(|error| panic!("{error}"));
    let built = builder.finish().unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(built.listing().unwrap(), written.listing().unwrap());
    assert_eq!(built.to_bytes().unwrap(), written.to_bytes().unwrap());
}

/// The code, the line, and the column.
fn place(error: &Error) -> (&str, usize, usize) {
    let first = &error.diagnostics()[0];
    (first.code(), first.spans()[0].line(), first.spans()[0].column())
}

#[test]
fn the_operands_choose_the_encoding() {
    let assembler = assembler("--cpu gfx900").format(Format::BIN);
    let (add, mut builder) = (assembler.form("v_add_f32 ?, ?, ?").unwrap(), assembler.builder("k").unwrap());
    let [v, s] = ["v1", "s2"].map(|name| Value::from(assembler.register(name).unwrap()));
    for sources in [[s, v], [v, s], [0.5.into(), v], [1.5.into(), v], [0x40490fdb.into(), v], [v, (-4.0).into()]] {
        builder.emit(&add, &[v, sources[0], sources[1]]).unwrap();
    }
    // llvm-mc's words.
    let words = [
        0x02020202_u32,
        0xd1010001,
        0x00000501,
        0x020202f0,
        0x020202ff,
        0x3fc00000,
        0x020202ff,
        0x40490fdb,
        0xd1010001,
        0x0001ef01,
    ];
    assert_eq!(builder.finish().unwrap().to_bytes().unwrap(), words.map(u32::to_le_bytes).concat());
}

#[test]
fn an_amd_kernel_has_waits_labels_symbols_and_data() {
    let assembler = assembler("--cpu gfx1100 --triple amdgcn-amd-amdhsa");
    let [v, s] = ["v0", "s0"].map(|name| assembler.register(name).unwrap());
    let (pair, s4) = (|index| Value::from(s.with_index(index).with_count(2)), Value::from(s.with_index(4)));
    let mut builder = assembler.builder("k").unwrap();
    builder.automatic(true).unwrap();
    builder.begin_kernel("k").unwrap();
    builder.parameter("n", "u32").unwrap();
    let out = builder.parameter("out", "ptr").unwrap();
    assert_eq!(out, Value::Int(8));
    builder.directive(".workgroup_size", &[Operand::int(32)]).unwrap();
    let (done, n) = (builder.new_label(), builder.symbol("n", None, 0).unwrap());
    let (table, low) =
        (builder.symbol("table", None, 0).unwrap(), builder.symbol("table", Some("@rel32@lo"), 4).unwrap());
    emit(&assembler, &mut builder, "s_load_b64 ?, ?, ?", &[pair(6), pair(0), out]);
    emit(&assembler, &mut builder, "s_load_b32 ?, ?, ?", &[s4, pair(0), n.into()]);
    emit(&assembler, &mut builder, "s_add_u32 ?, ?, ?", &[s4, s4, low.into()]);
    emit(&assembler, &mut builder, "s_cbranch_scc1 ?", &[done.into()]);
    emit(&assembler, &mut builder, "global_store_b32 ?, ?, ? offset:?", &[v.into(), v.into(), pair(6), (-8).into()]);
    builder.define(done).unwrap();
    emit(&assembler, &mut builder, "s_endpgm", &[]);
    builder.end_kernel().unwrap();
    builder.directive(".section", &[Operand::word(".rodata")]).unwrap();
    builder.define(table).unwrap();
    builder.bytes(&[1, 2]).unwrap();
    builder.data(1.5.into(), 2).unwrap();
    builder.data(7.into(), 4).unwrap();
    builder.data(table.into(), 8).unwrap();
    let lines = ".hazards auto|.kernel k|.param n, u32|.param out, ptr|.workgroup_size 32|s_load_b64 s[6:7], s[0:1], out\
        |s_load_b32 s4, s[0:1], n|s_add_u32 s4, s4, table@rel32@lo+4|s_cbranch_scc1 .Ldone\
        |global_store_b32 v0, v0, s[6:7] offset:-8|.Ldone: s_endpgm|.endkernel\
        |.section .rodata|table: .byte 1, 2|.float16 1.5|.long 7|.quad table";
    assert_same(&assembler, builder, lines);
}

#[test]
fn nvidia_kernels_get_control_codes() {
    for options in ["--cpu sm_52 --syntax sass", "--cpu sm_86"] {
        let assembler = assembler(options);
        let [r0, r2, p0] = ["R0", "R2", "P0"].map(|name| Value::from(assembler.register(name).unwrap()));
        let mut builder = assembler.builder("k").unwrap();
        builder.automatic(true).unwrap();
        builder.begin_kernel("k").unwrap();
        let (n, top) = (builder.parameter("n", "u32").unwrap(), builder.new_label());
        emit(&assembler, &mut builder, "S2R ?, SR_TID.X", &[r0]);
        builder.define(top).unwrap();
        emit(&assembler, &mut builder, "FADD ?, -?, ?", &[r2, r0, 2.0.into()]);
        emit(&assembler, &mut builder, "ISETP.GE.AND ?, PT, ?, c[0x0][?], PT", &[p0, r2, n]);
        emit(&assembler, &mut builder, "@!? BRA ?", &[p0, top.into()]);
        emit(&assembler, &mut builder, "EXIT", &[]);
        builder.end_kernel().unwrap();
        let lines = ".hazards auto|.kernel k|.param n, u32|S2R R0, SR_TID.X|.L_x_0: FADD R2, -R0, 2\
            |ISETP.GE.AND P0, PT, R2, c[0x0][n], PT|@!P0 BRA `(.L_x_0)|EXIT|.endkernel";
        assert_same(&assembler, builder, lines);
    }
}

#[test]
fn layout_pairs_teslas_short_instructions() {
    let assembler = assembler("--cpu g80").format(Format::BIN);
    let (r, mut builder) = (Value::from(assembler.register("$r1").unwrap()), assembler.builder("k").unwrap());
    let top = builder.new_label();
    emit(&assembler, &mut builder, "add f32 ? ? ?", &[r, r, r]);
    builder.define(top).unwrap();
    emit(&assembler, &mut builder, "bra ?", &[top.into()]);
    let written = assembler.assemble("k", "add f32 $r1 $r1 $r1\ntop: bra #top").unwrap();
    assert_eq!(builder.finish().unwrap().to_bytes().unwrap(), written.to_bytes().unwrap());
}

#[test]
fn a_built_g13_kernel_runs() {
    let assembler = assembler("--cpu g13");
    let (r1, mut builder) = (Value::from(assembler.register("r1").unwrap()), assembler.builder("k").unwrap());
    builder.begin_kernel("count").unwrap();
    let out = builder.parameter("out", "ptr").unwrap();
    emit(&assembler, &mut builder, "get_sr ?, sr80", &[r1]);
    emit(&assembler, &mut builder, "device_store 0, i8, x, ?, ?, ?, unsigned, 0", &[r1, out, r1]);
    builder.end_kernel().unwrap();
    let object = builder.finish().unwrap();
    let mut emulator = Emulator::new(&object, None).unwrap();
    emulator.add_buffer("out", vec![9; 4]).unwrap();
    emulator.set_grid([4, 1, 1]);
    emulator.run().unwrap();
    assert_eq!(emulator.buffer("out"), Some(&[0, 1, 2, 3][..]));
}

#[test]
fn a_refused_call_is_located_and_changes_nothing() {
    let assembler = assembler("--cpu gfx600");
    let [v, s] = ["v0", "s0"].map(|name| assembler.register(name).unwrap());
    let form = |template| assembler.form(template).unwrap();
    let (add, mut builder) = (form("v_add_f32 ?, ?, ?"), assembler.builder("k").unwrap());
    builder.begin_kernel("k").unwrap();
    let label = builder.symbol("here", None, 0).unwrap();
    builder.define(label).unwrap();
    let foreign = self::assembler("--cpu gfx900").form("s_endpgm").unwrap();
    let bad: [(&Form, &[Value], _); 9] = [
        (&add, &[v.into(), s.into(), s.with_index(1).into()], ("E0110", 3, 19)),
        (&add, &[v.into(), v.with_index(256).into(), v.into()], ("E0102", 3, 14)),
        (&add, &[v.into(), v.with_count(0).into(), v.into()], ("E0102", 3, 14)),
        (&add, &[v.into(), f64::NAN.into(), v.into()], ("E0102", 3, 14)),
        (&add, &[v.into()], ("E0102", 3, 1)),
        (&form("v_add_f32 ?, -?, ?"), &[v.into(), 1.into(), v.into()], ("E0102", 3, 15)),
        (&form("s_nop ?"), &[0x10000.into()], ("E0104", 3, 7)),
        (&form("s_mov_b32 ?, here"), &[s.into()], ("E0102", 3, 1)),
        (&foreign, &[], ("E0102", 3, 1)),
    ];
    for (form, operands, wanted) in bad {
        assert_eq!(place(&builder.emit(form, operands).unwrap_err()), wanted, "{form:?} with {operands:?}");
    }
    assert_eq!(place(&builder.define(label).unwrap_err()), ("E0311", 3, 1));
    assert_eq!(place(&builder.parameter("p", "pointer").unwrap_err()), ("E0321", 3, 11));
    assert!(builder.parameter("v0", "u32").is_err());
    assert_eq!(place(&builder.data(256.into(), 1).unwrap_err()).1, 3);
    assert_eq!(place(&builder.directive(".long\n", &[]).unwrap_err()).1, 3);
    assert!(builder.symbol("two\nlines", None, 0).is_err() && builder.symbol("x", Some("@nothing"), 0).is_err());
    assert!(builder.emit(&form("s_branch ?"), &[Value::Target(0)]).is_err());
    assert_eq!(builder.parameter("p", "ptr"), Ok(Value::Int(0)));
    builder.emit(&form("s_endpgm"), &[]).unwrap();
    builder.end_kernel().unwrap();
    assert_same(&assembler, builder, ".kernel k|here: .param p, ptr|s_endpgm|.endkernel");
}

#[test]
fn an_instruction_that_cannot_stand_in_its_place_is_refused_at_once() {
    let assembler = assembler("--cpu g13").format(Format::BIN);
    let (stop, mut builder) = (assembler.form("stop").unwrap(), assembler.builder("k").unwrap());
    builder.bytes(&[1]).unwrap();
    assert_eq!(place(&builder.emit(&stop, &[]).unwrap_err()), ("E0331", 2, 1));
    builder.bytes(&[2]).unwrap();
    builder.emit(&stop, &[]).unwrap();
    assert_eq!(builder.finish().unwrap().to_bytes().unwrap(), [1, 2, 0x88, 0]);
}

#[test]
fn a_wrong_form_is_refused_when_it_is_looked_up() {
    let assembler = assembler("--cpu gfx600");
    let cases = [("v_ad_f32 ?, ?, ?", "E0101", 1), ("s_endpgm v0", "E0102", 10), ("s_mov_b32 ?, (?", "E0003", 14)];
    for (template, code, column) in cases {
        assert_eq!(place(&assembler.form(template).unwrap_err()), (code, 1, column), "{template}");
    }
    assert!(assembler.form("s_nop 0\ns_nop 1").is_err() && assembler.form("").is_err());
    assert!(assembler.register("v256").is_err() && Assembler::default().form("s_endpgm").is_err());
}

#[test]
fn what_only_the_whole_program_shows_points_into_the_transcript() {
    let assembler = assembler("--cpu gfx600");
    let s = assembler.register("s0").unwrap();
    let mut builder = assembler.builder("shader").unwrap();
    emit(&assembler, &mut builder, "s_load_dword ?, ?, 0", &[s.into(), s.with_count(2).into()]);
    emit(&assembler, &mut builder, "s_mov_b32 ?, ?", &[s.with_index(1).into(), s.into()]);
    let object = builder.finish().unwrap();
    let [warning] = object.warnings() else { panic!("{:?}", object.warnings()) };
    assert!(warning.render(false).contains("2 │ s_mov_b32 s1, s0"), "{}", warning.render(false));

    let mut builder = assembler.builder("shader").unwrap();
    let missing = builder.new_label();
    builder.bytes(&[0; 4]).unwrap();
    emit(&assembler, &mut builder, "s_branch ?", &[missing.into()]);
    assert_eq!(place(&builder.finish().unwrap_err()).1, 2);
}

#[test]
fn a_kernel_counts_the_registers_of_the_code_that_it_calls() {
    let assembler = assembler("--cpu gfx900 --triple amdgcn-amd-amdhsa");
    let mut builder = assembler.builder("k").unwrap();
    let tail = builder.new_label();
    builder.begin_kernel("k").unwrap();
    emit(&assembler, &mut builder, "s_branch ?", &[tail.into()]);
    builder.end_kernel().unwrap();
    builder.define(tail).unwrap();
    emit(&assembler, &mut builder, "v_mov_b32 ?, 0", &[assembler.register("v40").unwrap().into()]);
    emit(&assembler, &mut builder, "s_endpgm", &[]);
    assert_eq!(builder.finish().unwrap().kernel("k").unwrap().fact("vgprs"), Some(41));
}
