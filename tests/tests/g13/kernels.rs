use gpuas::{Assembler, Emulator, Object, Target};
use gpuas_tests::to_hex;

fn object(source: &str) -> Object {
    Assembler::new(Target::new().cpu("g13")).assemble("k.s", source).unwrap_or_else(|error| panic!("{error}"))
}

fn code(source: &str) -> String {
    to_hex(object(source).section(".text").unwrap().bytes())
}

fn ending() -> String {
    "8800".to_owned() + &"0800".repeat(8)
}

#[test]
fn a_kernel_ends_in_stop_and_eight_traps() {
    for body in ["", "stop", "stop\ntrap\ntrap", "stop\n.rept 8\ntrap\n.endr"] {
        assert_eq!(code(&format!(".kernel k\nwait 0\n{body}\n.endkernel")), format!("3800{}", ending()), "{body}");
    }
}

#[test]
fn a_stop_that_can_be_jumped_over_is_not_the_end() {
    assert_eq!(code(".kernel k\njmp_exec_none 1f\nstop\n1:\n.endkernel"), format!("20c0080000008800{}", ending()));
    assert_eq!(code(".kernel k\nstop\n.short 0x38\n.endkernel"), format!("88003800{}", ending()));
}

#[test]
fn kernels_start_on_128_bytes_after_zeros() {
    let source = ".long 7\n.kernel a\n.endkernel\n.kernel b\n.endkernel";
    let (before, between) = ("00".repeat(124), "00".repeat(110));
    assert_eq!(code(source), format!("07000000{before}{0}{between}{0}", ending()));
    let object = object(source);
    assert_eq!(object.section(".text").unwrap().align(), 128);
    assert_eq!(object.symbol("b").map(|b| (b.value(), b.size(), b.is_global())), Some((256, 18, true)));
}

#[test]
fn counts_are_recorded() {
    let facts = |body: &str| {
        let object = object(&format!(".kernel k\n{body}\n.endkernel"));
        let names = ["registers", "register_halves", "uniforms", "uniform_halves", "shared_bytes", "scratch_bytes"];
        names.map(|name| object.kernel("k").unwrap().fact(name).unwrap())
    };
    assert_eq!(facts("iadd r4l, r2_r3, u9"), [5, 9, 10, 20, 0, 0]);
    assert_eq!(
        facts(".param p, ptr\n.param h, u16\n.shared 48\nstack_adjust 3\nstack_adjust -3"),
        [0, 0, 3, 5, 48, 12]
    );
    assert_eq!(facts("call 1f\n1:")[0], 2, "the link register");
    assert_eq!(facts("device_load 0, rgb10a2, x, r4, u0_u1, 0, signed")[0], 8, "every packed channel");
    assert_eq!(facts("mov r1, 0\n.override registers, 40")[..2], [40, 80]);
}

#[test]
fn parameters_name_uniforms() {
    let named = ".kernel k\n.param h, f16\n.param w, u32\n.param p, ptr\nfadd32 r1, h, w\n\
                 device_store 0, i32, x, r1, p, 0, signed, 0\n.endkernel";
    assert_eq!(code(named), code("fadd32 r1, u0l, u1\ndevice_store 0, i32, x, r1, u2_u3, 0, signed, 0") + &ending());
}

#[test]
fn limits_are_checked() {
    for line in [".param a, u32, 257", ".shared 32769", ".workgroup_size 32, 33"] {
        let error =
            Assembler::default().assemble("k.s", format!(".cpu g13\n.kernel k\n{line}\n.endkernel")).unwrap_err();
        assert_eq!(error.diagnostics().iter().map(|found| found.code()).collect::<Vec<_>>(), ["E0801"], "{line}");
    }
}

#[test]
fn an_elf_file_names_its_cpu_and_its_kernels() {
    let kernel = |name, value| {
        format!(
            ".kernel {name}\n.param out, ptr\nmov r1, {value}\ndevice_store 0, i8, x, r1, out, 0, signed, 0\n.endkernel\n"
        )
    };
    let file = object(&(kernel("one", 1) + &kernel("two", 2))).to_bytes().unwrap();
    assert_eq!(file[18..20], [0, 0], "no machine number");
    assert!(Emulator::from_elf(&Target::new(), &file, None).is_err());
    let mut emulator = Emulator::from_elf(&Target::new(), &file, Some("two")).unwrap();
    emulator.add_buffer("out", vec![0]).unwrap();
    emulator.run().unwrap();
    assert_eq!(emulator.buffer("out"), Some(&[2][..]));
}

#[test]
fn the_listing_of_an_object_assembles_to_the_same_object() {
    let folder = tempfile::tempdir().unwrap();
    let listed = |source: &str| {
        std::fs::write(folder.path().join("k.o"), object(source).to_bytes().unwrap()).unwrap();
        let output = gpuas_tests::program("gpudis").arg(folder.path().join("k.o")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let contents = |source: &str| {
        let object = object(source);
        let sections = object.sections().map(|s| format!("{} {} {}", s.name(), s.align(), to_hex(s.bytes())));
        let symbols = object.symbols().map(|s| format!("{} {} {} {}", s.name(), s.value(), s.size(), s.is_global()));
        sections.chain(symbols).collect::<std::collections::BTreeSet<_>>()
    };
    let example = |name| std::fs::read_to_string(gpuas_tests::root().join(format!("examples/g13/{name}.s"))).unwrap();
    for (source, as_blocks) in [
        (example("saxpy") + &example("reduction") + &example("histogram"), true),
        (
            ".long 7\n.kernel a\n.param m, f32, 9\n.override registers, 9\njmp_exec_any 1f\n1:\n.endkernel\nend:"
                .into(),
            true,
        ),
        (".weak a\n.kernel a\n.param p, ptr\n.endkernel".into(), false),
        (".kernel a\nstop\n.rept 9\ntrap\n.endr\n.endkernel".into(), false),
        ("x: iadd r1, r1, 1\nmask: jmp_exec_any x\n.data\ntable: .long 1, 2".into(), false),
    ] {
        let listing = listed(&source);
        assert_eq!(listing.contains(".endkernel"), as_blocks, "{listing}");
        assert_eq!(contents(&listing), contents(&source), "{listing}");
    }
}
