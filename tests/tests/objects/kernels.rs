use gpuas_amd::metadata::Node;
use gpuas_objfmt::{Note, Object};

use super::common::{HSA, MESA, PAL, assemble, assert_same, bytes, complaints, reference, source, words};

fn kernel(target: &str, lines: &str) -> String {
    format!("{target}.kernel k\n{lines}\ns_endpgm\n.endkernel\n")
}

fn config(lines: &str) -> Vec<u32> {
    words(bytes(&assemble(&kernel(MESA, lines)), ".AMDGPU.config"))
}

fn metadata(object: &Object) -> Node {
    let [note] = Note::parse_all(bytes(object, ".note")).unwrap()[..] else { panic!("expected one note") };
    Node::from_msgpack(note.data).unwrap()
}

#[test]
fn a_block_gives_what_llvm_mc_makes_of_the_long_form() {
    assert_same(&reference("kernel_long.o"), &assemble(&source("kernel_block.s")), &[]);
    assert_same(&reference("cdna_long.o"), &assemble(&source("cdna_block.s")), &[]);
}

#[test]
fn the_examples_assemble_without_a_warning() {
    for name in ["gfx6/saxpy", "gfx6/reduce", "gfx6/pixel", "gfx900/reduce", "gfx942/matmul", "gfx1100/sgemm"] {
        let source = std::fs::read_to_string(gpuas_tests::root().join(format!("examples/{name}.s"))).unwrap();
        assert_eq!(complaints(&source), [], "{name}");
    }
}

#[test]
fn config_counts_registers_lds_and_scratch() {
    // llc writes these for a kernel of 4 VGPRs, 12 SGPRs with vcc, and 6 user SGPRs.
    assert_eq!(config(".override user_sgpr_count, 6\nv_mov_b32 v3, s11"), [0xb848, 0xac0040, 0xb84c, 140, 0xb860, 0]);
    assert_eq!(config("v_mov_b32 v4, s13")[1] & 0x3ff, 1 | 1 << 6);
    assert_eq!(config("v_mov_b32 v255, s14")[1] & 0x3ff, 63 | 2 << 6);
    assert_eq!(config(".shared 257")[3] >> 15, 2);
    assert_eq!(config(".workgroup_size 4, 4, 4")[3], 2 << 11 | 7 << 7 | 2 << 1);
    assert_eq!(config(".override scratch_bytes, 20")[3..], [0x85, 0xb860, 2 << 12]);
    assert_eq!(config(".override rsrc1, 5\n.override rsrc2, 6")[..4], [0xb848, 5, 0xb84c, 6]);
}

#[test]
fn gfx7_has_more_lds_in_larger_blocks_and_reserves_flat_scratch() {
    let config = |lines| {
        words(bytes(&assemble(&kernel(".amdgcn_target \"amdgcn-mesa-mesa3d--gfx701\"\n", lines)), ".AMDGPU.config"))
    };
    assert_eq!([".shared 513", ".shared 65536"].map(|line| config(line)[3] >> 15), [2, 128]);
    let sgpr_blocks = ["s_mov_b32 flat_scratch_lo, s4", "flat_store_dword v[0:1], v2\ns_mov_b32 s4, 0"];
    assert_eq!(sgpr_blocks.map(|line| config(line)[1] >> 6 & 15), [1, 0]);
}

/// The counts are llvm-mc's.
#[test]
fn a_gfx7_descriptor_reserves_what_it_is_told_to() {
    for (flat_scratch, vcc, most_in_one_block) in [(1, 1, 4), (1, 0, 4), (0, 1, 6), (0, 0, 8)] {
        let blocks = |sgprs: u32| {
            let source = format!(
                ".amdgcn_target \"amdgcn-amd-amdhsa--gfx700\"\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 1
                .amdhsa_next_free_sgpr {sgprs}\n.amdhsa_reserve_flat_scratch {flat_scratch}\n.amdhsa_reserve_vcc {vcc}\n.end_amdhsa_kernel"
            );
            words(bytes(&assemble(&source), ".rodata"))[12] >> 6 & 15
        };
        assert_eq!([0, 1, 96].map(|more| blocks(most_in_one_block + more)), [0, 1, 12]);
    }
}

#[test]
fn a_pixel_shader_has_room_for_its_inputs() {
    let wanted = [0xb028, 0x2c0042, 0xb02c, 6 << 1, 0x286cc, 0xf, 0x286d0, 0xf, 0x286e8, 0];
    assert_eq!(config(".amdgpu_stage ps\n.override ps_input_ena, 0xf\n.override user_sgpr_count, 6"), wanted);
}

/// For each kernel, the count in the metadata, and the field of the descriptor that counts them by eights.
pub fn hsa_sgprs(object: &Object) -> Vec<(Node, u32)> {
    let (document, descriptors) = (metadata(object), words(bytes(object, ".rodata")));
    let kernels = document.get("amdhsa.kernels").unwrap().items().iter().zip(descriptors.chunks(16));
    kernels.map(|(kernel, descriptor)| (kernel.get(".sgpr_count").unwrap().clone(), descriptor[12] >> 6 & 15)).collect()
}

/// The numbers are clang 22's, for kernels with the same last register that do or do not use `vcc`.
#[test]
fn an_hsa_kernel_has_room_for_vcc_only_if_it_uses_it() {
    for (lines, count, blocks) in [
        ("s_mov_b32 s47, 0", 48_u64, 5),
        ("s_mov_b32 s103, 0", 104, 12),
        ("v_add_i32 v0, vcc, s45, v0", 48, 5),
        ("v_add_i32 v0, vcc, s46, v0", 49, 6),
        ("v_add_i32 v0, vcc, s101, v0", 104, 12),
        ("v_cmp_eq_u32 s46, v0", 49, 6),
        ("s_mov_b32 s46, 0\nv_div_fmas_f32 v0, v0, v0, v0", 49, 6),
        ("s_mov_b32 s46, 0\ns_cbranch_vccz 0", 49, 6),
        ("s_mov_b32 s46, 0\n.long 0xbeea0480", 49, 6),
        ("s_mov_b32 s46, 0\ns_swappc_b64 s[30:31], s[4:5]", 49, 6),
        (".override sgprs, 47", 49, 6),
        ("1: s_mov_b32 s46, 0\ns_cbranch_scc0 1b\ns_cbranch_scc1 2f\n2:", 47, 5),
    ] {
        assert_eq!(hsa_sgprs(&assemble(&kernel(HSA, lines))), [(count.into(), blocks)], "{lines}");
    }
    let with_tail = kernel(HSA, "s_mov_b32 s46, 0\ns_cbranch_scc0 tail") + "\ntail: s_mov_b64 vcc, 0\ns_endpgm";
    assert_eq!(hsa_sgprs(&assemble(&with_tail)), [(49_u64.into(), 6)]);
}

#[test]
fn what_the_hardware_may_not_survive_draws_a_warning() {
    let pixel = |settings: &str| format!(".amdgpu_stage ps\n.override ps_input_{settings}");
    for (target, lines, codes) in [
        (HSA, "s_mov_b32 s102, 0\nv_add_i32 v0, vcc, s102, v0".into(), &["W0585"][..]),
        (HSA, ".override sgprs, 103".into(), &["W0585"]),
        (MESA, pixel("ena, 0x300"), &["W0586"]),
        (PAL, pixel("ena, 0x80"), &["W0586"]),
        (MESA, pixel("ena, 0x820"), &["W0586"]),
        (MESA, pixel("addr, 0x20"), &["W0586"]),
        (MESA, pixel("ena, 0x320"), &[]),
        (MESA, pixel("ena, 0x808"), &[]),
        (MESA, pixel("addr, 0xffff"), &[]),
    ] {
        let found: Vec<_> = complaints(&kernel(target, &lines)).into_iter().map(|(code, _)| code).collect();
        assert_eq!(found, codes, "{lines}");
    }
}

#[test]
fn pal_gets_its_registers_in_the_metadata() {
    let wanted = "amdpal.pipelines:
      - .hardware_stages:
          .cs: {.entry_point: _amdgpu_cs_main, .entry_point_symbol: k, .scratch_memory_size: 0, .sgpr_count: 14, .vgpr_count: 4}
        .registers: {0x2e12: 0xac0040, 0x2e13: 0x84}";
    assert_eq!(metadata(&assemble(&kernel(PAL, "v_mov_b32 v3, s11"))), Node::from_yaml(wanted).unwrap());
}

#[test]
fn blocks_join_the_metadata_that_the_source_writes() {
    let written =
        ".amdgpu_metadata\namdhsa.version: [1, 9]\namdhsa.kernels: []\namdhsa.printf: [text]\n.end_amdgpu_metadata";
    let document = metadata(&assemble(&(kernel(HSA, "") + written)));
    assert_eq!(document.get("amdhsa.version"), Some(&Node::list([1_u64, 9])));
    assert_eq!(document.get("amdhsa.printf"), Some(&Node::list(["text"])));
    assert_eq!(document.get("amdhsa.kernels").unwrap().items()[0].get(".symbol"), Some(&"k.kd".into()));
}

#[test]
fn what_the_hardware_cannot_do_is_refused() {
    for (target, lines, code) in [
        (HSA, ".shared 32769", "E0301"),
        (HSA, ".workgroup_size 64, 32", "E0552"),
        (HSA, ".override user_sgpr_count, 1", "E0552"),
        (HSA, ".override vgprs, 257", "E0301"),
        (HSA, ".amdgpu_stage ps", "E0557"),
        (MESA, ".override user_sgpr_dispatch_ptr, 1", "E0557"),
        (MESA, ".amdgpu_stage vs\n.shared 4", "E0557"),
        (MESA, ".amdgpu_stage ps\n.workgroup_size 64", "E0557"),
    ] {
        let found = complaints(&kernel(target, lines));
        assert!(matches!(found[..], [(found, _)] if found == code), "{lines}: {found:?}");
    }
}

#[test]
fn accumulators_and_preloading_are_checked() {
    for (cpu, lines, code) in [
        ("gfx900", ".param n, u32\n.amdgpu_preload", "E0557"),
        ("gfx942", ".amdgpu_preload", "E0557"),
        ("gfx942", ".param n, u32\ns_nop 0\n.amdgpu_preload", "E0557"),
        ("gfx942", ".param n, u32, 15\n.amdgpu_preload", "E0557"),
        ("gfx942", ".param n, u32\n.amdgpu_preload\n.override user_sgpr_dispatch_ptr, 1", "E0557"),
        ("gfx942", ".param n, u32\n.override user_sgpr_kernarg_preload_length, 1", "W0587"),
        ("gfx942", ".override accum_offset, 6", "E0552"),
    ] {
        let found = complaints(&kernel(&format!(".amdgcn_target \"amdgcn-amd-amdhsa--{cpu}\"\n"), lines));
        assert_eq!(found.iter().map(|found| found.0).collect::<Vec<_>>(), [code], "{lines}");
    }
}
