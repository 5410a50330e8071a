use gpuas::Assembler;
use gpuas_tests::{assemble, from_hex, listing, plain, shared, target, to_hex};

const G13: &str = "--cpu g13";

fn hex(source: &str) -> String {
    to_hex(&assemble(G13, source).unwrap_or_else(|error| panic!("{source}: {error}")))
}

fn refusal(source: &str) -> String {
    assemble(G13, source).expect_err(source).render(false)
}

#[test]
fn vectors() {
    gpuas_tests::check_vectors("g13/vectors.tsv");
}

#[test]
fn rejects() {
    gpuas_tests::check_rejects("g13/rejects.tsv");
}

/// The bytes follow Mesa's AGX2.xml and agx_pack.c, or come from Apple's compiler.
#[test]
fn what_applegpu_cannot_write_is_named_in_listings() {
    for (bytes, text) in [
        ("ed03100800000018", "tex_state_store ts3, u6_u7, r1"),
        ("ad02116001000024", "sampler_state_store ss2, u8_u9, 88, 1"),
        ("b50041052000", "stack_adjust 4"),
        ("a1090340", "ldcf r2_r3_r4, cf3"),
        ("7548010500c01000", "map target0, r9, 0, 0b00, 0b0, 0b000, 0b10000, 0b00010000, unk26"),
        ("09111004f8048000", "st_tile r4_r5_r6_r7, u8norm, 1, xyzw, 0, 1, r8l_r8h, explicit_coords"),
        ("0509400e00f01200", "device_load 0, i32, x, r1, u0_u1, r2, unsigned, coherent"),
        ("4509400e00f01200", "device_store 0, i32, x, r1, u0_u1, r2, unsigned, coherent"),
        ("0509000f00c01280", "device_load 0, i32, x, r1, u0_u1, 32768, unsigned"),
        ("3509000700c41200", "stack_load r1, i16, 1, 0, x, 4, 0, 0, unsigned, lsl 1"),
        ("6f8544420000", "quad_prefix_and r1, r2"),
        ("6f854472c000", "simd_prefix_max.f r1, r2"),
        ("7e05440a8040", "mov r1, r2, kill"),
        ("0a8544420040", "dfdx r1, r2, kill"),
        ("4e05445240000000", "iadd.sat r1, r2, 5.sx"),
        ("72053900", "get_sr r1, sr57 (total_active_threads_in_quadgroup)"),
        ("25412d0013d00000", "async_load copy_2d, u16_u17, r29_r30_r31_r32_r33, unk20 50, unk44 5"),
        (
            "3111040600629100",
            "texture_sample 0, 0b1100, 0b0, none, x, 0b00, r4, None, ts0, ss0, tex_2d, r2_r3, auto_lod_bias_min, u3l_u3h",
        ),
        ("b1840400c24a03000a00", "image_write_block r1l, r2_r3, r0l, u6_u7, r1, tex_2d, rte, u8norm, 0, 9, 1"),
    ] {
        assert_eq!(hex(text), bytes, "{text}");
        let listing = listing(G13, &from_hex(bytes)).unwrap();
        assert!(listing.lines().any(|line| line.trim() == text), "{listing}");
    }
}

/// The text is applegpu's.
#[test]
fn plain_text_leaves_out_what_applegpu_does() {
    for (bytes, text) in [
        ("25412d0013d00000", "async_load copy_2d, u16_u17, r29_r30_r31_r32_r33"),
        ("3509000700c41200", "stack_load r1, i16, 1, 0, x, 4, 0, 0"),
        ("0a8544420040", "dfdx r1, r2"),
        ("4e05445240000000", "iadd.sat r1, r2, 5"),
        ("6f8544420000", "simd_op 0b0, 0b0000000000010000, r1, r2"),
        ("0509400e00f01200", "device_load.TODO 0, i32, x, r1, u0_u1, r2, unsigned, 1, 0, 7, 0"),
        ("72053900", "get_sr r1, sr57"),
    ] {
        assert_eq!(plain(G13, &from_hex(bytes)).unwrap().trim(), text);
    }
}

#[test]
fn other_spellings() {
    for (alias, usual) in [
        ("memory_barrier", "memory_barrier 1, 2, 9"),
        ("image_barrier_3", "memory_barrier 2, 1, 10"),
        ("flush_memory_to_texture", "memory_barrier 0, 0, 4"),
        ("else_exec r0l, 1", "else_fcmp r0l, eq, 0.0, 0.0, 1"),
        ("TODO.unk51", "no_var 0, r0, r0l"),
        ("fadd32 r0, r1, 1", "fadd32 r0, r1, 1.0"),
        ("mov_imm r1, 1.5", "mov_imm r1, 0x3fc00000"),
        ("mov_imm r1l, -2.0", "mov_imm r1l, 0xc000"),
        ("mov_imm r1, -1", "mov_imm r1, 0xffffffff"),
        (".alias sum, r4\nfadd32 sum.cache, sum.neg, $sum", "fadd32 r4.cache, r4.neg, r4.cache"),
    ] {
        assert_eq!(hex(alias), hex(usual), "{alias}");
    }
}

#[test]
fn every_float_immediate_reads_back() {
    for code in 0..=255u8 {
        let long = if code >= 64 { 0x80 } else { 0 };
        let word = [0x0a, long, code & 63, 0x80, 0, code >> 6 << 2];
        let bytes = &word[..if code >= 64 { 6 } else { 4 }];
        assert_eq!(hex(&plain(G13, bytes).unwrap()), to_hex(bytes));
    }
}

#[test]
fn a_later_symbol_chooses_the_length() {
    for value in [1, 3, 4, 255] {
        let known = hex(&format!("icmpsel ult, r1, r2, r3, r4, {}\nend: jmp_exec_any end", value * 16 % 256));
        let later = hex(&format!("icmpsel ult, r1, r2, r3, r4, n\nend: jmp_exec_any end\nn = {}", value * 16 % 256));
        assert_eq!(later, known);
        assert_eq!(later.len() / 2 - 6, if value < 4 { 8 } else { 10 });
    }
    // The instruction's own length decides its operand: 62 + 8 does not fit the short form.
    let own = hex("a: icmpsel ult, r1, r2, r3, r4, b - a + 62\nb:");
    assert_eq!(own, hex("icmpsel ult, r1, r2, r3, r4, 72"));
}

#[test]
fn a_number_after_pc_is_never_taken_for_an_address() {
    assert_eq!(hex("n = 8\ntrap\njmp_exec_any pc+n"), "080000c008000000");
    if let Ok(bytes) = assemble(G13, "trap\njmp_exec_any pc+n\nn = 8") {
        assert_eq!(to_hex(&bytes), "080000c008000000");
    }
}

#[test]
fn refusals_say_why() {
    for (source, words) in [
        ("iadd r0, r1, 1.0", "integer"),
        ("fmul32 r0, r1, 0.3", "0.296875 and 0.3125"),
        ("get_sr r1, sr80 (thread_position_in_grid.y)", "is sr81"),
        ("iadd r1, r2, r2_r4", "not consecutive"),
        ("device_load 0, i32, xy, r4, u0_u1, 0, signed", "one register for each channel"),
        ("icmpsel ult, r1, r2, r3, r4, u5l", "size of the destination"),
        ("simd_shuf_op 0b0, 0b00, 0b10, r1, r2, r3", "matrix"),
    ] {
        assert!(refusal(source).contains(words), "{}", refusal(source));
    }
}

#[test]
fn what_only_mesa_refuses_is_a_warning() {
    let warnings = |source: &str| {
        let object = Assembler::new(target(G13)).assemble("a.s", source).unwrap();
        object.warnings().iter().filter(|warning| warning.group() == Some("unusual-encoding")).count()
    };
    for (unusual, usual) in [
        ("st_var 0, r1, 2", "st_var 1, r1, 2"),
        ("memory_barrier 1, 1, 9", "memory_barrier 2, 1, 9"),
        ("simd_iadd r1, r2_r3", "simd_iadd r1, r2.discard"),
        ("ldcf r1_r2_r3_r4_r5_r6, cf0", "ldcf r1_r2_r3, cf0"),
        ("uniform_store 2, i32, x, 0, r1, 4", "uniform_store 2, i16, xy, 0, r1l_r1h, 4"),
        ("stack_load r1, i32, 1, 0, x, 5, 0, 0", "stack_load r1, i32, 1, 0, x, 4, 0, 0"),
        ("ld_tile r1, i32, 0, x, 0, 255, 0", "ld_tile r1, i32, 1, x, 0, 255, 0"),
        ("device_load 0, i8, x, r1, u0_u1, -1, unsigned", "device_load 0, i8, x, r1, u0_u1, 65535, unsigned"),
        ("threadgroup_atomic add, r1l, 0, 0, r2, 0, 2, 128, 0", "threadgroup_atomic add, r1, 0, 0, r2, 0, 2, 128, 0"),
        (
            "atomic add, 0, r1, u0_u1, 0, signed, r2, 1, 0, 1, 4, 0",
            "atomic add, 0, r1, u0_u1, 0, signed, r2, 1, 0, 1, 4, 3",
        ),
    ] {
        assert_eq!((warnings(unusual), warnings(usual)), (1, 0), "{unusual}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn mesas_corpus_cases_round_trip_as_text() {
    let cases = std::fs::read_to_string(shared().unwrap().join("corpus/agx/mesa-cases.txt")).unwrap();
    assert_eq!(cases.lines().count(), 555);
    let strict = Assembler::new(target(G13)).warnings("error").unwrap();
    for bytes in cases.lines().filter_map(|line| line.split(' ').next()) {
        let text = listing(G13, &from_hex(bytes)).unwrap();
        assert!(![".inst", ".byte", ".short"].iter().any(|data| text.contains(data)), "{text}");
        // All that the text may leave to a mask is a length that Mesa never shortens.
        let masks = text.split("@bits(").skip(1);
        assert!(
            masks.into_iter().all(|mask| mask.starts_with("0x8000)") || mask.starts_with("0x800000000000)")),
            "{text}"
        );
        let object = strict.assemble("a.s", text.as_str()).unwrap_or_else(|error| panic!("{text}{error}"));
        assert_eq!(to_hex(object.section(".text").unwrap().bytes()), bytes, "{text}");
    }
}
