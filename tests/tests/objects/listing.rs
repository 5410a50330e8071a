use gpuas::programs::LISTERS;
use gpuas_mc::backend::Flags;
use gpuas_mc::object_listing::{Options, Part};
use gpuas_objfmt::Object;
use rand::rngs::SmallRng;
use rand::{Rng, RngCore, SeedableRng};

use super::common::{HSA, REFERENCES, assemble, assert_same, list, reference, source};
use super::linking::link;

fn part(object: &Object, part: Part) -> Result<String, String> {
    LISTERS.list(object.clone(), &Options { part, ..Options::default() })
}

#[test]
fn a_listing_assembles_to_its_object() {
    for name in REFERENCES.iter().map(|(name, ..)| format!("{name}.o")).chain(["hsa.hsaco".into()]) {
        let object = reference(&name);
        assert_same(&object, &assemble(&list(&object)), &[]);
    }
}

#[test]
fn a_listing_has_directives_and_symbols_in_place_of_bytes() {
    let common = [
        ".amdhsa_kernel first",
        ".amdhsa_kernel second",
        ".symbol: first.kd",
        "helper@rel32@lo+4",
        "counter@gotpcrel32@hi+12",
        ".quad counter+4",
    ];
    for (name, wanted) in [
        ("hsa.o", &common[..]),
        ("hsa.hsaco", &common),
        ("mesa.o", &[".amdgpu_hsa_kernel second", ".amd_kernel_code_t", ".amd_amdgpu_isa", "// cs rsrc1"]),
        ("pal.o", &["0x2c0a: 0x2c0081"]),
        (
            "none.o",
            &[
                "s_branch cold",
                "s_cbranch_scc0 shown",
                "s_mov_b32 s0, table\n",
                ".long shown - .",
                ".asciz \"first\"",
                ".amdgpu_lds tile, 256, 16",
            ],
        ),
    ] {
        let listing = list(&reference(name));
        for text in wanted {
            assert!(listing.contains(text), "{name} lacks {text}:\n{listing}");
        }
    }
}

/// Branches, sizes, alignment, relocations and linked distances all follow an edit.
#[test]
fn an_edit_of_the_listing_equals_the_same_edit_of_the_source() {
    let edit = |text: String, before: &str| {
        assert!(text.contains(before));
        text.replacen(before, &format!("{}{before}", "s_nop 7\n".repeat(70)), 1)
    };
    let edited = assemble(&edit(source("hsa.s"), "v_mov_b32"));
    assert_same(&edited, &assemble(&edit(list(&reference("hsa.o")), "v_mov_b32")), &[]);
    assert_same(&link(&edited), &assemble(&edit(list(&reference("hsa.hsaco")), "v_mov_b32")), &[".comment"]);

    let branches = format!("{HSA}1: s_cbranch_scc0 2f\ns_sleep 1\ns_branch 1b\n2: s_endpgm\n.data\n.quad 2b");
    assert_same(
        &assemble(&edit(branches.clone(), "s_sleep")),
        &assemble(&edit(list(&assemble(&branches)), "s_sleep")),
        &[],
    );
}

#[test]
fn a_linked_distance_becomes_a_symbol_or_a_warning() {
    let linked = |between: &str, specifier: &str| {
        let code =
            format!("s_add_u32 s0, s0, .Lx@{specifier}@lo+4\n{between}\ns_addc_u32 s1, s1, .Lx@{specifier}@hi+12");
        link(&assemble(&format!("{HSA}s_getpc_b64 s[0:1]\n{code}\n.data\n.long 1\n.Lx: .long 2")))
    };
    for specifier in ["rel32", "gotpcrel32"] {
        let object = linked("", specifier);
        assert!(!list(&object).contains(".warning"));
        assert_same(&object, &assemble(&list(&object)), &[]);
    }
    assert!(list(&linked("s_nop 0", "rel32")).contains(".warning"));
}

#[test]
fn awkward_objects_survive() {
    for lines in [
        "s_branch .Lmiddle\ns_mov_b32 s0, 0x12345678\n.Lmiddle = . - 4\ninside = . - 2\npast = . + 100",
        ".globl \"v0\", \"a b\\n\"\n\"v0\": s_mov_b32 s0, \"v0\"@abs32@lo\n\"a b\\n\": s_endpgm",
        ".globl .L0\ns_branch 1f\n1: .L0: s_endpgm",
        ".reloc ., R_AMDGPU_NONE, kept\n.reloc . + 4, R_AMDGPU_GOTPCREL, .Lx\ns_mov_b32 s0, 0x100\n.data\n.reloc ., 99, kept + 3\n.Lx: .long 7",
        "s_branch 100\n.long 0xffffffff\n.byte 1, 2, 3",
        ".long 0xbe8003ff, outside\n.quad outside",
        ".section .twin, \"a\", @progbits, unique, 1\n.byte 1\n.section .twin, \"a\", @progbits, unique, 2\n.byte 1",
        ".file \"k.cl\"\n.set minus, -5\n.section \"odd\\\"name\", \"aw\", @0x70000001\n.short 7\n.addrsig\n.addrsig_sym minus",
        "k: s_endpgm\n.rodata\n.type k.kd, @object\n.size k.kd, 64\nk.kd: .fill 16, 1, 0xff\n.quad k@rel64+16\n.fill 40, 1, 0xff",
        ".section .note, \"a\", @note\n.long 4, 1, 32\n.asciz \"GNU\"\n.long 9",
    ] {
        let object = assemble(&format!("{HSA}{lines}"));
        let again = assemble(&list(&object));
        assert_same(&object, &again, &[]);
        assert_eq!(object.sections.len(), again.sections.len());
    }
}

#[test]
fn one_symbol_or_range_is_listed_alone() {
    let instructions = |listing: String| -> Vec<String> {
        listing
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with("s_") || line.starts_with("v_"))
            .map(Into::into)
            .collect()
    };
    for object in [reference("hsa.o"), reference("hsa.hsaco")] {
        let start = object.symbol(object.find_symbol("first").unwrap()).value;
        assert_eq!(instructions(part(&object, Part::Symbol("second".into())).unwrap()), ["s_endpgm"]);
        let range = Part::Range { section: None, range: start..start + 8 };
        assert_eq!(instructions(part(&object, range).unwrap()), ["v_mov_b32_e32 v12, s20", "s_getpc_b64 s[4:5]"]);
        assert!(part(&object, Part::Symbol("first.kd".into())).unwrap().contains(".amdhsa_kernel first"));
        assert!(part(&object, Part::Symbol("secnod".into())).unwrap_err().ends_with("did you mean `second`?"));
    }
}

#[test]
fn a_name_cannot_smuggle_in_a_statement() {
    let mut object = reference("pal.o");
    object.symbols[0].name = "a\": s_nop 0\n\"b".into();
    assert!(part(&object, Part::Whole).unwrap_err().contains("cannot be written"));
}

#[test]
fn a_small_file_cannot_make_a_huge_listing() {
    let mut object = assemble(&format!("{HSA}.data\n.rept 1000\n.long name\n.endr"));
    object.symbols[0].name = "n".repeat(100_000);
    assert!(part(&object, Part::Whole).unwrap_err().contains("out of all proportion"));
}

#[test]
fn another_gpu_is_refused_by_name() {
    let mut object = reference("hsa.o");
    for (flags, chip) in [(0x149, "gfx1250"), (0x5a, "gfx1251"), (0xee, "an AMD GPU with the flags 0xee")] {
        object.header.flags = flags;
        assert!(part(&object, Part::Whole).unwrap_err().contains(&format!("is for {chip},")));
    }
    object.header.machine = 190;
    for (abi_version, flags, chip) in [(7, 0x230523, "sm_35"), (8, 0x6007802, "sm_120")] {
        (object.header.abi_version, object.header.flags) = (abi_version, flags);
        assert!(part(&object, Part::Whole).unwrap_err().contains(&format!("is for {chip},")));
    }
    object.header.machine = 62;
    assert!(part(&object, Part::Whole).unwrap_err().contains("its machine is 62"));
}

#[test]
fn no_instruction_reaches_past_the_symbol_that_cuts_it() {
    let mut random = SmallRng::seed_from_u64(1);
    for cpu in ["gfx600", "g200", "sm_50", "g13"] {
        let machine =
            Flags { cpu: Some(cpu.into()), ..Flags::default() }.resolve(gpuas::programs::TARGETS).unwrap().machine;
        let mut source = format!(".cpu {cpu}\n");
        for function in 0..300 {
            let (word, bytes) = gpuas_tests::sample(machine, &mut || random.next_u64());
            let kept = machine.isa.unit * random.random_range(1..=bytes / machine.isa.unit);
            let bytes: Vec<_> = word.to_le_bytes()[..kept.into()].iter().map(u8::to_string).collect();
            source += &format!("f{function}: .byte {}\n", bytes.join(", "));
        }
        let object = assemble(&source);
        assert_same(&object, &assemble(&list(&object)), &[]);
    }
}

#[test]
fn an_address_with_no_relocation_stays_a_number() {
    for (source, branch) in [
        (".cpu g200\nmov b32 $r0 0x1\nbra 0x8\n", "bra 0x8"),
        (".cpu g200\n.section #code 0x100\nmov b32 $r0 0x1\nbra 0x8\n", "bra 0x8"),
        (".cpu sm_50\n.syntax sass\n--:-:-:-:f JMP 0x8;\n", "JMP 0x8"),
    ] {
        let object = assemble(source);
        let listing = list(&object);
        assert!(listing.contains(branch), "{listing}");
        assert_same(&object, &assemble(&listing), &[]);
    }
}
