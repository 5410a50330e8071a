//! Fatbins, and the host files that hold them.

use std::process::Command;

use gpuas::programs::BUNDLES;
use gpuas_objfmt::container::{self, Kind};
use gpuas_objfmt::elf::{self, shf, sht};
use gpuas_objfmt::{Header, Object, Section};

use super::support::{Sandbox, run};

const CUBIN: u16 = 2;
const PTX: u16 = 1;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;

fn cubin(cpu: &str, kernel: &str) -> Vec<u8> {
    run(&format!("gpuas --cpu {cpu} --syntax sass"), format!(".kernel {kernel}\n--:-:-:-:f EXIT;\n.endkernel")).bytes()
}

/// The simplest data of either format, which holds the bytes as they are.
fn stored(flags: u64, bytes: &[u8]) -> Vec<u8> {
    let header = match flags {
        LZ4 => [vec![0xf0], vec![0xff; (bytes.len() - 15) / 255], vec![((bytes.len() - 15) % 255) as u8]].concat(),
        ZSTD => [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x38], &(bytes.len() << 3 | 1).to_le_bytes()[..3]].concat(),
        _ => Vec::new(),
    };
    [&header, bytes].concat()
}

fn entry(kind: u16, chip: u32, flags: u64, bytes: &[u8]) -> Vec<u8> {
    let mut data = stored(flags, bytes);
    let (packed, unpacked) = if flags == 0 { (0, 0) } else { (data.len() as u64, bytes.len() as u64) };
    data.resize(data.len().next_multiple_of(8), 0);
    let first = u64::from(kind) | 0x101 << 16 | 64 << 32;
    let header = [first, data.len() as u64, packed, u64::from(chip) << 32, 0, flags | 0x11, 0, unpacked];
    [header.map(u64::to_le_bytes).concat(), data].concat()
}

fn fatbin(entries: &[Vec<u8>]) -> Vec<u8> {
    let entries = entries.concat();
    [&0x0010_0001_ba55_ed50_u64.to_le_bytes()[..], &(entries.len() as u64).to_le_bytes(), &entries].concat()
}

fn host(section: &str, bytes: Vec<u8>) -> Vec<u8> {
    let mut object = Object::new(Header { machine: 62, ..Header::default() });
    object.add_section(Section::new(section, sht::PROGBITS, shf::ALLOC, 8, bytes));
    elf::write(&object).unwrap()
}

fn rows(table: &str) -> Vec<String> {
    table.lines().skip(1).map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn each_member_has_a_row_and_each_cubin_a_listing() {
    let cubins = [cubin("sm_50", "plain"), cubin("sm_61", "small"), cubin("sm_52", "smaller")];
    let first =
        fatbin(&[entry(CUBIN, 50, 0, &cubins[0]), entry(PTX, 50, 0, b".version"), entry(CUBIN, 61, LZ4, &cubins[1])]);
    let second = fatbin(&[entry(CUBIN, 35, 0, b"\x7fELF1234"), entry(CUBIN, 52, ZSTD, &cubins[2])]);
    let both = [first, vec![0; 8], second].concat();
    let [plain, small, smaller] = cubins.each_ref().map(Vec::len);
    let expected = [
        format!("1 sm_50 {plain} 1 plain"),
        "- sm_50 8 - (PTX)".into(),
        format!("2 sm_61 {small} 1 small"),
        "3 sm_35 8 - (this chip is not supported)".into(),
        format!("4 sm_52 {smaller} 1 smaller"),
    ];
    let object = host("__nv_relfatbin", both.clone());
    let archive = [format!("!<arch>\n{:48}{:<10}`\n", "k.o/", object.len()).as_bytes(), &object].concat();
    for file in [&both, &host(".nv_fatbin", both.clone()), &object, &archive] {
        assert_eq!(rows(&run("gpudis", file).text()), expected);
        for (number, cubin) in [1, 2, 4].into_iter().zip(&cubins) {
            assert!(run("gpuas", run(&format!("gpudis --member {number}"), file).bytes()).bytes() == *cubin);
        }
    }
    assert_eq!(rows(&run("gpudis --cpu gp104", &both).text()), expected[2..3]);
    assert_eq!(rows(&run("gpudis --symbol smaller", &both).text()), expected[4..]);
    assert!(run("gpudis --member 2 --symbol small --plain", &both).text().starts_with("--:-:-:-:f EXIT"));
    run("gpudis --symbol smallest", &both).fails(1, "no member with a kernel `smallest`");
    run("gpudis --member 3", &both).fails(1, "sm_35, which is not supported");
    run("gpudis --member 5", &both).fails(1, "1 to 4");
    run("gpudis --plain", &both).fails(2, "--member");
    run("gpudis --member 1", &cubins[0]).fails(1, "no members");
}

#[test]
fn a_bad_size_is_refused() {
    let good = fatbin(&[entry(CUBIN, 50, LZ4, &cubin("sm_50", "k"))]);
    for (offset, value, why) in [
        (8, u64::MAX, "bytes are left"),
        (16, 2, "a header of 0 bytes"),
        (24, 1 << 40, "bytes are left"),
        (32, 1 << 30, "no room"),
        (72, u64::MAX, "would unpack"),
        (72, (256 << 20) + 1, "the limit is 256 MiB"),
        (72, 100, "does not unpack to 100 bytes"),
        (72, 100_000, "does not unpack to 100000 bytes"),
    ] {
        let mut file = good.clone();
        file[offset..offset + 8].copy_from_slice(&value.to_le_bytes());
        run("gpudis --member 1", file).fails(1, why);
    }
    assert!((4..good.len()).all(|end| container::members(&good[..end], BUNDLES).is_err()));
}

#[test]
#[ignore = "needs fatbinary and cuobjdump"]
fn the_members_are_those_that_cuobjdump_extracts() {
    let sandbox = Sandbox::new(&[("k.ptx", ".version 6.0\n.target sm_50\n.address_size 64\n.entry k() { ret; }\n")]);
    sandbox.write("a.cubin", cubin("sm_50", "first"));
    sandbox.write("b.cubin", cubin("sm_61", "second"));
    let tool = |line: &str| sandbox.start(Command::new("sh").args(["-c", line]), "").text();
    for mode in ["none", "speed", "size"] {
        let images = "-image3 kind=elf,sm=50,file=a.cubin,kind=ptx,sm=50,file=k.ptx".replace(",kind", " -image3 kind");
        tool(&format!(
            "fatbinary -64 -create k.fatbin -compress-all -compress-mode {mode} {images} -image3 kind=elf,sm=61,file=b.cubin"
        ));
        let (file, extracted) = (sandbox.read("k.fatbin"), tool("cuobjdump -xelf all k.fatbin"));
        let members = container::members(&file, BUNDLES).unwrap();
        let cubins: Vec<_> = members.iter().filter(|member| member.kind == Kind::Object).collect();
        assert_eq!((members.len(), cubins.len(), extracted.lines().count()), (3, 2, 2));
        for (member, line) in cubins.into_iter().zip(extracted.lines()) {
            let name = line.split_whitespace().last().unwrap();
            assert!(name.contains(&member.chip) && *member.bytes().unwrap() == sandbox.read(name), "{mode}: {line}");
        }
    }
}

fn code_object(cpu: &str, kernel: &str) -> Vec<u8> {
    let flags = format!("gpuas --shared --triple amdgcn-amd-amdhsa --cpu {cpu}");
    run(&flags, format!(".kernel {kernel}\ns_endpgm\n.endkernel")).bytes()
}

fn offload_bundle(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut table = [b"__CLANG_OFFLOAD_BUNDLE__", &(members.len() as u64).to_le_bytes()[..]].concat();
    let mut offset = table.len() + members.iter().map(|(name, _)| 24 + name.len()).sum::<usize>();
    for (name, bytes) in members {
        table.extend([offset, bytes.len(), name.len()].into_iter().flat_map(|number| (number as u64).to_le_bytes()));
        table.extend(name.bytes());
        offset += bytes.len();
    }
    table.into_iter().chain(members.iter().flat_map(|(_, bytes)| bytes.iter().copied())).collect()
}

#[test]
fn an_offload_bundle_has_a_row_for_each_code_object() {
    let objects = [code_object("gfx90a:xnack+", "paged"), code_object("gfx942", "plain")];
    let bundle = offload_bundle(&[
        ("host-x86_64-unknown-linux-gnu-", &[]),
        ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+", &objects[0]),
        ("hipv4-amdgcn-amd-amdhsa--gfx942", &objects[1]),
    ]);
    let expected =
        [format!("1 gfx90a:xnack+ {} 1 paged", objects[0].len()), format!("2 gfx942 {} 1 plain", objects[1].len())];
    for file in [&bundle, &host(".hip_fatbin", bundle.clone())] {
        assert_eq!(rows(&run("gpudis", file).text()), expected);
        assert_eq!(rows(&run("gpudis --cpu gfx90a", file).text()), expected[..1]);
        assert_eq!(run("gpudis --member 2", file).text(), run("gpudis", &objects[1]).text());
    }
    for length in [30, 100, bundle.len() - 1] {
        run("gpudis", &bundle[..length]).fails(1, "truncated or corrupt");
    }
}

#[test]
#[ignore = "needs clang-offload-bundler-22"]
fn clangs_bundles_open_compressed_or_not() {
    let folder = tempfile::tempdir().unwrap();
    let object = code_object("gfx900", "k");
    std::fs::write(folder.path().join("k.hsaco"), &object).unwrap();
    for (version, flags) in [("3", &[][..]), ("2", &["-compress"]), ("3", &["-compress"])] {
        let output = Command::new("clang-offload-bundler-22")
            .args(["-type=o", "-targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx900"])
            .args(["-input=/dev/null", "-input=k.hsaco", "-output=-"])
            .args(flags)
            .env("COMPRESSED_BUNDLE_FORMAT_VERSION", version)
            .current_dir(&folder)
            .output()
            .unwrap();
        assert_eq!(run("gpudis --member 1", output.stdout).text(), run("gpudis", &object).text());
    }
}
