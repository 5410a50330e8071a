//! A cubin's listing gives the file back, and follows an edit.

use gpuas::{Binary, Target};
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
        for syntax in ["sass", "envy"] {
            let listing = Binary::read(&file, &Target::new().syntax(syntax)).unwrap().into_listing().unwrap();
            assert!(!listing.contains(".inst"), "{listing}");
            assert!(cubin(&listing) == file, "{listing}");
        }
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
fn the_register_count_is_checked_and_given_once() {
    let listing = list(&cubin(&example("saxpy.s"))).replace("saxpy:\n", "saxpy:\n--:-:-:-:1 MOV R9, RZ ;\n");
    assert_eq!(codes(&listing), ["W0625"]);
    let object = read(&cubin(&listing.replace(".cubin_function saxpy, 7", ".cubin_function saxpy, 10")));
    assert_eq!(record(&object, ".nv.info", 0x2f).unwrap(), [5, 10]);
}

#[test]
fn any_order_of_relocations_and_an_addend_of_zero_are_kept() {
    let mut object = read(&relocatable(&data("main.s")));
    let id = object.find_section(".text.main").unwrap();
    let relocations = &mut object.section_mut(id).relocations;
    relocations.swap(0, 3);
    relocations[1].addend = Some(0);
    object.layout.offsets.clear();
    let file = gpuas_objfmt::elf::write(&object).unwrap();
    assert!(cubin(&list(&file)) == file);
}

#[test]
fn a_layout_that_is_not_kept_draws_a_warning() {
    let mut object = read(&cubin(&example("saxpy.s")));
    object.segments.pop();
    assert_eq!(codes(&list(&gpuas_objfmt::elf::write(&object).unwrap())), ["W0326"]);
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
    let Some(shared) = gpuas_tests::shared() else { return };
    let paths =
        std::fs::read_dir(shared.join("corpus/maxwell-sass/programs")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cubin")).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let file = std::fs::read(&path).unwrap();
        assert!(cubin(&list(&file)) == file, "{}", path.display());
    }
}
