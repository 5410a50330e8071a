//! Comparisons with LLVM's own programs.

use std::path::Path;
use std::process::Command;

use gpuas::programs::LISTERS;
use gpuas_objfmt::{Class, Object, elf};

use super::common::{REFERENCES, assemble, assert_same, complaints, list, read, reference};
use super::elf::many_sections;
use super::kernels::hsa_sgprs;
use super::linking::link;
use super::round_trip::losses;

/// An assembler may encode these in more than one way.
const FREE_FORM: [&str; 3] = [".debug_line", ".debug_line_str", ".debug_frame"];

fn run(program: &str, flags: &str, input: &Path, output: &Path) {
    let mut command = Command::new(program);
    command.args(flags.split_whitespace()).arg(input).arg("-o").arg(output).current_dir(gpuas_tests::data("objects"));
    assert!(command.status().unwrap().success(), "{command:?}");
}

fn llvm_mc(triple: &str, cpu: &str, input: &Path, output: &Path) -> Object {
    run("llvm-mc-22", &format!("-triple={triple} -mcpu={cpu} -filetype=obj"), input, output);
    read(output)
}

fn lld(object: &Object, folder: &Path) -> Object {
    let (input, output) = (folder.join("lld.o"), folder.join("lld.hsaco"));
    std::fs::write(&input, elf::write(object).unwrap()).unwrap();
    // At -O0 lld keeps repeated strings, as gpuas does.
    run("ld.lld-22", "-shared -O0", &input, &output);
    read(&output)
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn the_reference_files_are_llvms() {
    let folder = tempfile::tempdir().unwrap();
    for (name, triple, cpu) in REFERENCES {
        let fresh = llvm_mc(triple, cpu, Path::new(&format!("{name}.s")), &folder.path().join("fresh.o"));
        assert_same(&fresh, &reference(&format!("{name}.o")), &[]);
    }
    assert_same(&lld(&reference("hsa.o"), folder.path()), &reference("hsa.hsaco"), &[".comment"]);
}

/// On RDNA llvm-mc starts the second register of `.amd_kernel_code_t` as all ones, of which clang's fields leave the last.
fn without_stray_bit(object: &gpuas_objfmt::Object, cpu: &str, triple: &str) -> gpuas_objfmt::Object {
    const LAST_BYTE_OF_RSRC2: usize = 55;
    const STT_AMDGPU_HSA_KERNEL: u8 = 10;
    let mut cleared = object.clone();
    for symbol in object.symbols.iter().filter(|_| cpu.starts_with("gfx1") && triple.ends_with("mesa3d")) {
        if let (STT_AMDGPU_HSA_KERNEL, gpuas_objfmt::Place::Section(id)) = (symbol.kind, symbol.place) {
            cleared.section_mut(id).bytes_mut().unwrap()[symbol.value as usize + LAST_BYTE_OF_RSRC2] &= 0x7f;
        }
    }
    cleared
}

#[test]
#[ignore = "needs clang-22, llvm-mc-22 and ld.lld-22"]
fn compiled_opencl_gives_llvms_objects() {
    let folder = tempfile::tempdir().unwrap();
    let (source, output) = (folder.path().join("k.s"), folder.path().join("k.o"));
    let builds = [
        ("amdgcn-amd-amdhsa", "-O2"),
        ("amdgcn-amd-amdhsa", "-Os -mcode-object-version=4"),
        ("amdgcn-amd-amdhsa", "-O2 -g -mcode-object-version=5 -ffunction-sections -fdata-sections"),
        ("amdgcn-mesa-mesa3d", "-O2 -g"),
        ("amdgcn-amd-amdpal", "-O2"),
        ("amdgcn--", "-O1"),
    ];
    for (cpu, (triple, flags)) in ["gfx601", "gfx701", "gfx803", "gfx900", "gfx942", "gfx1010", "gfx1100", "gfx1200"]
        .into_iter()
        .flat_map(|cpu| builds.map(|build| (cpu, build)))
    {
        run(
            "clang-22",
            &format!("-target {triple} -mcpu={cpu} -cl-std=CL2.0 -nogpulib -w -S {flags}"),
            Path::new("kernels.cl"),
            &source,
        );
        let want = llvm_mc(triple, cpu, &source, &output);
        let ours = assemble(&std::fs::read_to_string(&source).unwrap());
        assert_same(&without_stray_bit(&want, cpu, triple), &ours, &FREE_FORM);
        assert_eq!(
            complaints(&std::fs::read_to_string(&source).unwrap())
                .iter()
                .filter(|found| found.0.starts_with("W09"))
                .count(),
            0
        );
        assert_same(&want, &assemble(&list(&want)), &[]);
        if triple.ends_with("hsa") {
            let linked = lld(&ours, folder.path());
            assert_same(&linked, &link(&ours), &[".comment"]);
            assert_same(&linked, &assemble(&list(&linked)), &[]);
        }
    }
}

#[test]
#[ignore = "needs clang-22, llvm-mc-22 and the reference material"]
fn the_corpus_gives_llvms_objects_on_rdna_in_both_sizes_of_wave() {
    let (shared, folder) = (gpuas_tests::shared().unwrap(), tempfile::tempdir().unwrap());
    let (file, output) = (folder.path().join("k.s"), folder.path().join("k.o"));
    let kernels = std::fs::read_dir(shared.join("kernels/kernels")).unwrap().map(|entry| entry.unwrap().path());
    let kernels: std::collections::BTreeSet<_> = kernels.filter(|path| path.extension().unwrap() == "cl").collect();
    let cpus = ["gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1200"];
    // Each kernel takes its turn on each chip only if `GPUAS_ALL_CHIPS` is set.
    let rounds = if std::env::var_os("GPUAS_ALL_CHIPS").is_some() { cpus.len() } else { 1 };
    for (kernel, cpu) in (0..rounds).flat_map(|round| kernels.iter().zip(cpus.into_iter().cycle().skip(round))) {
        // That kernel chooses its built-ins by the chip.
        for lanes in [32, 64].into_iter().filter(|&lanes| lanes == 32 || !kernel.ends_with("lane_exchange.cl")) {
            let mut compile = Command::new(shared.join("bin/compile-kernel"));
            compile.arg(cpu).arg(kernel).args((lanes == 64).then_some("-mwavefrontsize64"));
            let source = String::from_utf8(compile.output().unwrap().stdout).unwrap();
            std::fs::write(&file, &source).unwrap();
            let flags = format!("{cpu} -mattr=+wavefrontsize{lanes}");
            let want = llvm_mc("amdgcn-amd-amdhsa", &flags, &file, &output);
            assert_same(&want, &assemble(&source), &[]);
            assert_eq!(complaints(&source), [], "{} on {flags}", kernel.display());
            std::fs::write(&file, list(&want)).unwrap();
            assert_same(&want, &assemble(&list(&want)), &[]);
            assert_same(&want, &llvm_mc("amdgcn-amd-amdhsa", &flags, &file, &output), &[]);
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn compressed_debugging_sections_are_listed_as_plain_ones() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let compile = |method: &str| {
        let flags = "-target amdgcn-amd-amdhsa -mcpu=gfx601 -cl-std=CL2.0 -nogpulib -w -c -O2 -g";
        run("clang-22", &format!("{flags} -gz={method}"), Path::new("kernels.cl"), file.path());
        std::fs::read(&file).unwrap()
    };
    let plain = compile("none");
    for method in ["zlib", "zstd"] {
        let packed = compile(method);
        assert!(packed.len() < plain.len());
        let listing = list(&LISTERS.read(&packed).unwrap());
        assert_same(&gpuas_tests::read_elf(&plain).unwrap(), &assemble(&listing), &[]);
    }
}

#[test]
#[ignore = "needs ld.lld-22"]
fn lld_links_the_example_kernels() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["gfx6/saxpy", "gfx6/reduce", "gfx900/reduce", "gfx942/matmul", "gfx1100/sgemm"] {
        let object =
            assemble(&std::fs::read_to_string(gpuas_tests::root().join(format!("examples/{name}.s"))).unwrap());
        assert_same(&lld(&object, folder.path()), &link(&object), &[".comment"]);
    }
}

#[test]
#[ignore = "needs ld.lld-22"]
fn the_names_of_libraries_survive_a_listing() {
    let folder = tempfile::tempdir().unwrap();
    let (library, output) = (folder.path().join("library.so"), folder.path().join("k.hsaco"));
    run("ld.lld-22", "-shared -soname library.so", Path::new("hsa.o"), &library);
    run(
        "ld.lld-22",
        &format!("-shared -soname k.hsaco -rpath /lib {}", library.display()),
        Path::new("hsa.o"),
        &output,
    );
    let linked = read(&output);
    let listing = list(&linked);
    assert!(["library.so", "k.hsaco", "/lib"].iter().all(|name| listing.contains(&format!(".asciz \"{name}\""))));
    assert_same(&linked, &assemble(&listing), &[]);
    assert_eq!(losses(&std::fs::read(&output).unwrap()), [""; 0]);
}

#[test]
#[ignore = "needs llvm-readelf-22"]
fn llvm_reads_70_000_sections() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, elf::write(&many_sections(Class::Elf64, 70_000)).unwrap()).unwrap();
    let output = Command::new("llvm-readelf-22").arg("-Ss").arg(file.path()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
    let text = String::from_utf8(output.stdout).unwrap();
    let (_, symbol) =
        text.lines().filter_map(|line| line.split_once("DEFAULT")).find(|(_, rest)| rest.ends_with(" f69999")).unwrap();
    assert!(text.contains(&format!("[{}] .s69999 ", symbol.split_whitespace().next().unwrap())));
}

#[test]
#[ignore = "needs clang-22"]
fn a_kernel_block_allocates_the_sgprs_that_clang_does() {
    for (cpu, reserved) in [("gfx600", &["vcc"][..]), ("gfx700", &["vcc", "flat_scratch"])] {
        let (mut opencl, mut blocks) = (String::new(), format!(".amdgcn_target \"amdgcn-amd-amdhsa--{cpu}\"\n"));
        // The launch fills three registers, and each reserved pair takes two of the 104.
        for (pairs, last) in (0..=reserved.len()).flat_map(|pairs| (2..104 - 2 * pairs).map(move |last| (pairs, last)))
        {
            let (name, pair) = (format!("k{last}_{pairs}"), reserved[..pairs].last());
            let clobber = pair.map_or(String::new(), |pair| format!(", \"{pair}\""));
            let line = pair.map_or(String::new(), |pair| format!("s_mov_b64 {pair}, 0"));
            opencl += &format!("kernel void {name}() {{ __asm volatile(\"\" ::: \"s{last}\"{clobber}); }}\n");
            blocks += &format!(".kernel {name}\ns_mov_b32 s{last}, 0\n{line}\ns_endpgm\n.endkernel\n");
        }
        let folder = tempfile::tempdir().unwrap();
        let (source, output) = (folder.path().join("k.cl"), folder.path().join("k.o"));
        std::fs::write(&source, opencl).unwrap();
        run("clang-22", &format!("-target amdgcn-amd-amdhsa -mcpu={cpu} -nogpulib -O2 -c"), &source, &output);
        let wanted = hsa_sgprs(&read(&output));
        assert_eq!(wanted.len(), blocks.matches(".endkernel").count());
        assert_eq!(hsa_sgprs(&assemble(&blocks)), wanted);
    }
}

#[test]
#[ignore = "needs clang-22 and llvm-mc-22"]
fn built_ins_give_llvms_objects_and_their_waits_are_missed() {
    let folder = tempfile::tempdir().unwrap();
    let (file, output) = (folder.path().join("k.s"), folder.path().join("k.o"));
    for cpu in ["gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"] {
        let flags = format!("-target amdgcn-amd-amdhsa -mcpu={cpu} -cl-std=CL2.0 -nogpulib -w -S -O2");
        run("clang-22", &flags, &gpuas_tests::data("amd/builtins.cl"), &file);
        let source = std::fs::read_to_string(&file).unwrap();
        let want = llvm_mc("amdgcn-amd-amdhsa", cpu, &file, &output);
        assert_same(&want, &assemble(&source), &[]);
        assert_same(&want, &assemble(&list(&want)), &[]);
        assert_eq!(complaints(&source), [], "{cpu}");

        // A wait before a call or the end is there by convention, and so is the one at a function's entry.
        let lines: Vec<_> = source.lines().map(str::trim).collect();
        let is_wait = |&at: &usize| {
            (lines[at].starts_with("s_nop") || lines[at].starts_with("s_waitcnt"))
                && !lines[at].contains("expcnt")
                && !["s_barrier", "s_setpc", "s_swappc", "s_endpgm"].iter().any(|next| lines[at + 1].starts_with(next))
                && !lines[at - 1].starts_with("s_swappc")
        };
        let waits: Vec<_> = (0..lines.len()).filter(is_wait).collect();
        let is_missed = |&&at: &&usize| !complaints(&[&lines[..at], &lines[at + 1..]].concat().join("\n")).is_empty();
        let missed = waits.iter().filter(is_missed).count();
        assert!(missed * 100 >= waits.len() * 95 && missed > 0, "{cpu}: {missed} of {}", waits.len());
    }
}
