//! Reading instructions and objects back.

use gpuas::{Assembler, Disassembler, Emulator, Flow, Object, Register, ReportStyle, Target, Value};
use gpuas_tests::{assemble, data, root, target};

#[test]
fn an_instruction_says_what_it_reads_and_writes_and_where_it_goes() {
    const AMD: &str = "--cpu gfx900";
    const SASS: &str = "--cpu sm_86";
    let cases = [
        (AMD, "s_addc_u32 s0, s1, 7", "s_addc_u32", "s1 src_scc", "s0 src_scc", Flow::Next, false),
        (AMD, "s_load_dwordx2 s[4:5], s[0:1], 8", "s_load_dwordx2", "s[0:1]", "s[4:5]", Flow::Next, false),
        (AMD, "top: s_cbranch_scc1 top", "s_cbranch_scc1", "src_scc", "", Flow::Branch, true),
        (AMD, "s_swappc_b64 s[0:1], s[2:3]", "s_swappc_b64", "s[2:3]", "s[0:1]", Flow::Call, false),
        (AMD, "s_endpgm", "s_endpgm", "", "", Flow::End, false),
        (SASS, "--:-:-:-:1 @P1 FADD.FTZ R0, RZ, R2", "FADD", "P1 R2", "R0", Flow::Next, false),
        (SASS, "--:-:-:-:5 @!P0 EXIT", "EXIT", "P0", "", Flow::End, true),
        ("--cpu g80", "ret", "ret", "", "", Flow::Return, false),
        ("--cpu g13", "fadd32 r0, r1, r2", "fadd32", "r1 r2", "r0", Flow::Next, false),
    ];
    for (options, line, mnemonic, reads, writes, flow, is_conditional) in cases {
        let (code, disassembler) = (assemble(options, line).unwrap(), Disassembler::new(&target(options)).unwrap());
        let instruction = disassembler.decode(&code, 0).unwrap();
        let names = |registers: Vec<Register>| {
            let mut names: Vec<_> = registers.into_iter().map(|own| disassembler.register_name(own).unwrap()).collect();
            names.sort();
            names.join(" ")
        };
        assert_eq!(instruction.mnemonic(), Some(mnemonic));
        assert_eq!([names(instruction.reads()), names(instruction.writes())], [reads, writes], "{line}");
        assert_eq!((instruction.flow(), instruction.is_conditional()), (flow, is_conditional), "{line}");
    }
}

#[test]
fn a_changed_instruction_is_encoded_in_its_place() {
    const SASS: &str = "--cpu sm_52 --syntax sass";
    let source = |first: &str, to: &str| format!("a: {first}\nb: --:-:-:-:5 BRA {to}\n--:-:-:-:5 EXIT");
    let mut code = assemble(SASS, &source("--:-:-:-:6 FADD R0, R1, 2", "b")).unwrap();
    let disassembler = Disassembler::new(&target(SASS)).unwrap();
    let parts = |code: &[u8], offset| disassembler.decode(code, offset).unwrap().parts().unwrap();

    let (form, mut operands) = parts(&code, 8);
    assert_eq!(operands[2], Value::Float(2.0));
    operands[2] = 0.5.into();
    let slower = Assembler::new(target(SASS)).form(&form.template().replace(":6", ":9")).unwrap();
    slower.encode(&operands, &mut code, 8).unwrap();
    let (form, operands_of_branch) = parts(&code, 16);
    assert_eq!(operands_of_branch, [Value::Target(16)]);
    form.encode(&[Value::Target(0)], &mut code, 16).unwrap();
    let wanted = assemble(SASS, &source("--:-:-:-:9 FADD R0, R1, 0.5", "a")).unwrap();
    assert_eq!(code, wanted);

    let bare = Assembler::new(target(SASS)).form("FADD ?, ?, ?").unwrap();
    assert!(bare.encode(&operands, &mut code, 8).is_err(), "it has no control code");
    assert!(form.encode(&[Value::Target(1 << 40)], &mut code, 16).is_err());
    assert!([0, 9, 32, usize::MAX].into_iter().all(|offset| slower.encode(&operands, &mut code, offset).is_err()));
    assert_eq!(code, wanted);
}

#[test]
fn an_instruction_that_would_grow_is_not_written() {
    let mut code = assemble("--cpu gfx600", "s_mov_b32 s0, 1\ns_endpgm").unwrap();
    let (form, mut operands) =
        Disassembler::new(&target("--cpu gfx600")).unwrap().decode(&code, 0).unwrap().parts().unwrap();
    operands[1] = 1000.into();
    assert!(form.encode(&operands, &mut code, 0).unwrap_err().to_string().contains("4 bytes"));
    assert_eq!(code, [0xbe800381_u32, 0xbf810000].map(u32::to_le_bytes).concat());
}

#[test]
fn an_opened_object_has_the_kernels_that_its_source_had() {
    for name in ["gfx6/saxpy.s", "gfx1100/sgemm.s", "maxwell/saxpy.s", "hopper/saxpy.s", "g13/saxpy.s", "tesla/saxpy.s"]
    {
        let source = std::fs::read(root().join("examples").join(name)).unwrap();
        let written = Assembler::default().keep_instructions().assemble(name, source).unwrap();
        let file = written.to_bytes().unwrap();
        let opened = Object::open(&file, &Target::new()).unwrap();
        assert_eq!(opened.to_bytes().unwrap(), file);
        let describe = |object: &Object| {
            let kernel = object.kernels().next().unwrap();
            let parameters: Vec<_> = kernel.parameters().map(|own| (own.offset(), own.size())).collect();
            let facts = ["vgprs", "registers", "shared_bytes"].map(|name| kernel.fact(name));
            (kernel.name().to_owned(), kernel.section().bytes().to_vec(), kernel.size(), parameters, facts)
        };
        assert_eq!(describe(&opened), describe(&written), "{name}");
        let occupancy = |object: &Object| {
            let report: serde_json::Value = serde_json::from_str(&object.report(ReportStyle::Json).unwrap()).unwrap();
            report["kernels"][0]["occupancy"].as_u64().unwrap()
        };
        assert_eq!(occupancy(&opened), occupancy(&written), "{name}");
    }
}

#[test]
fn an_opened_object_runs() {
    let source = std::fs::read(root().join("examples/gfx6/saxpy.s")).unwrap();
    let file = Assembler::default().assemble("k", source).unwrap().to_bytes().unwrap();
    let object = Object::open(&file, &Target::new()).unwrap();
    let mut emulator = Emulator::new(&object, None).unwrap();
    emulator.add_buffer("0", 3f32.to_le_bytes().into()).unwrap();
    emulator.add_buffer("1", 4f32.to_le_bytes().into()).unwrap();
    emulator.set_uniform("2", &2f32.to_le_bytes()).unwrap();
    emulator.set_uniform("3", &1u32.to_le_bytes()).unwrap();
    emulator.run().unwrap();
    assert_eq!(emulator.buffer("1"), Some(&10f32.to_le_bytes()[..]));
}

#[test]
fn a_damaged_file_is_refused_or_opened_but_never_panics() {
    let file = std::fs::read(data("objects/hsa.hsaco")).unwrap();
    let mut refused = 0;
    for at in (0..file.len()).step_by(7) {
        let mut damaged = file.clone();
        damaged[at] ^= 0xf1;
        match Object::open(&damaged, &Target::new()) {
            Ok(object) => assert!(object.kernels().all(|kernel| kernel.size() <= kernel.section().size())),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 0);
}
