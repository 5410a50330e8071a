//! A cubin's listing gives the file back, and follows an edit.

use gpuas::{Binary, Target};
use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Place, Symbol, SymbolId};
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

use crate::*;

const BRANCH_TARGETS: u32 = 0x34;

/// A jump table in the form that ptxas gives it, and a relocation that has no operand.
const SWITCH: &str = "\
.cpu sm_52
.syntax sass
.extern image
.kernel k
.nvinfo INDIRECT_BRANCH_TARGETS, jump, 0, 2, one, two
.hazards off
      --:-:1:-:2 LDC R4, c[0x2][R4] ;
jump: 01:-:-:-:d BRX R4 (k - . - 8) ;
one:  --:-:-:-:6 MOV32I R0, 0x1 ;
two:  --:-:-:-:6 MOV32I R2, 0x0 ;
      .reloc . - 8, 51, image
      --:-:-:Y:f EXIT ;
.endkernel
.type image, 10
.section .nv.constant2.k
.long one - k, two - k
";

fn files() -> Vec<Vec<u8>> {
    let plain =
        format!("{SASS}.globl f\n.extern g\nf: --:-:-:Y:f JCAL g ;\n_tail: {EXIT}{EXIT}.data\n.quad f+8, _tail\n");
    let two_kernels = example("saxpy.s") + &example("reduce.s");
    let loadable = [example("saxpy.s"), two_kernels.clone(), SWITCH.into(), plain];
    let to_link = [data("main.s") + ".bss\nlarge: .zero 1 << 30\n", data("library.s"), two_kernels];
    loadable.iter().map(|source| cubin(source)).chain(to_link.iter().map(|source| relocatable(source))).collect()
}

#[test]
fn listings_give_the_same_bytes_in_both_syntaxes() {
    for file in files() {
        round_trip(&file);
    }
}

#[test]
fn offsets_follow_an_inserted_instruction() {
    let listing = list(&cubin(SWITCH));
    let edited = |text| {
        let object = read(&cubin(&with_nop(&listing, text)));
        let found = [BRANCH_TARGETS, 0x1c].map(|attribute| record(&object, ".nv.info.k", attribute).unwrap());
        (found.concat(), section_words(&object, ".nv.constant2.k"), relocations(&object, ".text.k")[0].0)
    };
    // The instructions were at 8, 0x10, 0x18, 0x28 and 0x30. A target at the start of a bundle is its control word.
    assert_eq!(edited("LDC"), (vec![0x18, 0, 2, 0x20, 0x30, 0x38], vec![0x20, 0x30], 0x30));
    assert_eq!(edited("BRX"), edited("LDC"));
    assert_eq!(edited("MOV32I R2"), (vec![0x10, 0, 2, 0x18, 0x20, 0x38], vec![0x18, 0x20], 0x30));
    let object = read(&cubin(&with_nop(&listing, "LDC")));
    let code = gpuas_tests::plain("--cpu sm_52 --syntax sass", section(&object, ".text.k").bytes()).unwrap();
    assert!(code.contains("BRX R4 -0x20"), "{code}");
    assert_eq!((section(&object, ".text.k").size(), object.symbol(object.find_symbol("k").unwrap()).size), (128, 128));
}

#[test]
fn a_new_exit_is_recorded_and_a_new_symbol_moves_the_indexes() {
    let listing = list(&cubin(&example("saxpy.s")));
    let edited = listing.replace("saxpy:\n", "saxpy:\n.type extra, @function\nextra:\nloop: --:-:-:Y:d @P6 EXIT ;\n");
    let object = read(&cubin(&edited));
    assert_eq!(record(&object, ".nv.info.saxpy", 0x1c).unwrap(), [0x8, 0x50, 0xc8]);
    assert_eq!((object.symbols[5].name.as_str(), object.layout.first_global), ("saxpy", Some(6)));
    assert_eq!(record(&object, ".nv.info", 0x2f).unwrap(), [6, 7]);
}

#[test]
fn the_register_count_follows_an_edit_or_is_checked() {
    let listing = list(&cubin(&example("saxpy.s"))).replace("saxpy:\n", "saxpy:\n--:-:-:-:1 MOV R9, RZ ;\n");
    assert_eq!(record(&read(&cubin(&listing)), ".nv.info", 0x2f).unwrap(), [5, 10]);
    let listing = listing.replace(".raise_counts", "");
    assert_eq!(codes(&listing), ["W0625"]);
    let object = read(&cubin(&listing.replace(".cubin_function saxpy, 7", ".cubin_function saxpy, 12")));
    assert_eq!(record(&object, ".nv.info", 0x2f).unwrap(), [5, 12]);
}

#[test]
fn any_order_of_relocations_and_an_addend_of_zero_are_kept() {
    let mut object = read(&relocatable(&data("main.s")));
    let id = object.find_section(".text.main").unwrap();
    let relocations = &mut object.section_mut(id).relocations;
    relocations.swap(0, 3);
    relocations[1].addend = Some(0);
    round_trip(&rewritten(object));
}

/// Before CUDA 11, only the load tells where a jump table is. The literal after it could be taken for an offset.
#[test]
fn a_jump_table_with_no_record_follows_an_edit() {
    let source = SWITCH
        .replace(".nvinfo INDIRECT_BRANCH_TARGETS, jump, 0, 2, one, two\n", "")
        .replace("c[0x2][R4]", "c[0x2][R4+0x4]")
        .replace("MOV32I R0, 0x1", "MOV R0, c[0x2][0xc]")
        .replace(".long one - k, two - k", ".long 0x10, one - k, two - k, 0x18");
    let object = read(&cubin(&with_nop(&list(&cubin(&source)), "LDC")));
    assert_eq!(section_words(&object, ".nv.constant2.k"), [0x10, 0x20, 0x30, 0x18]);
}

/// In a whole program ptxas puts a function inside its kernel, and a pointer to it is its offset there.
#[test]
fn a_pointer_to_a_function_inside_a_kernel_follows_an_edit() {
    let source = SWITCH.replace("one:", ".type one, @function\none:") + ".data\n.quad one - k, 0x28\n";
    let with_call = source.replace("--:-:1:-:2 LDC R4, c[0x2][R4]", "--:-:-:-:1 PRET two");
    let edited =
        |source: &str| section_words(&read(&cubin(&with_nop(&list(&cubin(source)), "BRX"))), ".nv.global.init");
    assert_eq!((edited(&with_call), edited(&source)), (vec![0x20, 0, 0x28, 0], vec![0x18, 0, 0x28, 0]));
}

#[test]
fn offsets_of_spills_and_of_partly_used_loads_follow_an_edit() {
    let records = ".nvinfo 0x44, 4, 0x8, 0x10, 0x18, 0xf0\n.nvinfo 0x55, 4, 1, 0x10, 1, 0x18\n.hazards off\n";
    let listing = list(&cubin(&SWITCH.replace(".hazards off\n", records)));
    let object = read(&cubin(&with_nop(&listing, "LDC")));
    assert_eq!(record(&object, ".nv.info.k", 0x44).unwrap(), [0x10, 0x10, 0x28, 0xf0]);
    assert_eq!(record(&object, ".nv.info.k", 0x55).unwrap(), [1, 0x18, 1, 0x28]);
}

fn add_label(object: &mut Object, name: &str, section: &str, value: u64) {
    let place = Place::Section(object.find_section(section).unwrap());
    object.add_symbol(Symbol { name: name.into(), place, value, ..Symbol::default() });
}

fn values_of(object: &Object, name: &str) -> Vec<(u8, u64)> {
    object.symbols.iter().filter(|symbol| symbol.name == name).map(|symbol| (symbol.kind, symbol.value)).collect()
}

/// NVIDIA's hand-written kernels have a label in nearly every record.
#[test]
fn records_with_symbols_among_them_follow_an_edit() {
    let mut object = read(&cubin(&example("saxpy.s")));
    // The last record is that of the two exits.
    let size = section(&object, ".nv.info.saxpy").size();
    for (name, value) in [("first", 0), ("exits", size - 8), ("end", size), ("beyond", size + 4)] {
        add_label(&mut object, name, ".nv.info.saxpy", value);
    }
    add_label(&mut object, "edge", ".nv.callgraph", 4);
    let listing = round_trip(&rewritten(object));
    let edited = with_nop(&listing, "S2R").replace("\t.nvinfo SW1850030_WAR", "").replace("@P0 EXIT", "@P0 NOP");
    let object = read(&cubin(&edited));
    assert_eq!(record(&object, ".nv.info.saxpy", 0x1c).unwrap(), [0xc8]);
    let values = ["first", "exits", "end", "beyond", "edge"].map(|name| values_of(&object, name)[0].1);
    assert_eq!(values, [0, size - 12, size - 8, size - 4, 4]);
}

#[test]
fn symbols_of_one_name_keep_their_places() {
    let mut object = read(&cubin(&example("saxpy.s")));
    for name in [".text.saxpy", ".nv.constant0.saxpy", ".symtab", "saxpy", "twice", ".L_x_0", "_twice", ""] {
        add_label(&mut object, name, ".text.saxpy", 0x10);
        add_label(&mut object, name, ".text.saxpy", 0x18);
    }
    // The second copy of a name, and the end of another.
    let strings = &mut object.layout.strings;
    let (copy, tail) = (strings.len() as u32, strings.len() as u32 + 7);
    strings.extend(b"twice\0_twice\0twice\0");
    let id = object.find_symbol("twice").unwrap();
    object.layout.symbol_name_offsets.extend([(id, copy + 13), (SymbolId(id.0 + 1), tail)]);
    let listing = round_trip(&rewritten(object));

    let object = read(&cubin(&with_nop(&listing, "S2R")));
    assert_eq!(values_of(&object, ".text.saxpy"), [(stt::SECTION, 0), (stt::NOTYPE, 0x18), (stt::NOTYPE, 0x20)]);
    let bank = object.layout.symbols[record(&object, ".nv.info.saxpy", 0xa).unwrap()[0] as usize - 1];
    assert_eq!(object.symbol(bank).kind, stt::SECTION);
}

/// ptxas would branch to the control word at 0x20. NVIDIA's hand-written kernels name the instruction after it.
#[test]
fn a_label_after_a_control_word_stays_with_its_instruction() {
    let nops = "--:-:-:-:1 NOP ;\n".repeat(3);
    let source =
        format!("{SASS}.kernel k\n{nops}--:-:-:-:6 MOV R0, RZ ;\n--:-:-:-:d @P0 BRA k + 0x28 ;\n{EXIT}.endkernel\n");
    let mut named = read(&cubin(&source));
    add_label(&mut named, "$k$loop", ".text.k", 0x28);
    for file in [cubin(&source), rewritten(named)] {
        let object = read(&cubin(&with_nop(&round_trip(&file), "NOP")));
        let code = gpuas_tests::plain("--cpu sm_50 --syntax sass", section(&object, ".text.k").bytes()).unwrap();
        assert!(code.lines().nth(4).unwrap().contains("MOV R0") && code.contains("@P0 BRA 0x30"), "{code}");
    }
}

#[test]
fn a_label_after_a_control_word_can_follow_data() {
    let table = ".type table, @object\ntable: .fill 4, 8, 1\n.size table, 32\n";
    let code = format!(".control_word\n.type f, @function\nf: {EXIT}{EXIT}{EXIT}");
    round_trip(&cubin(&format!("{SASS}.hazards off\n.kernel k\n{EXIT}{EXIT}{EXIT}{table}{code}.endkernel\n")));
}

#[test]
fn damaged_cubins_are_listed_or_refused() {
    let (mut random, mut listed) = (SmallRng::seed_from_u64(1), 0);
    for file in [cubin(SWITCH), relocatable(&data("main.s"))] {
        for _ in 0..200 {
            let mut damaged = file.clone();
            for _ in 0..3 {
                damaged[random.next_u32() as usize % file.len()] = random.next_u32() as u8;
            }
            if let Ok(listing) = Binary::read(&damaged, &Target::new()).and_then(Binary::into_listing) {
                listed += usize::from(assembler().assemble("test.s", listing).is_ok());
            }
        }
    }
    assert!(listed > 100, "{listed}");
}

#[test]
#[ignore = "needs the reference material"]
fn corpus_cubins_give_the_same_bytes() {
    let shared = gpuas_tests::shared().expect("the reference material");
    let paths =
        std::fs::read_dir(shared.join("corpus/maxwell-sass/programs")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cubin")).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let file = std::fs::read(&path).unwrap();
        assert!(cubin(&list(&file)) == file, "{}", path.display());
    }
}
