//! What instructions do: applegpu's results where it has any, and otherwise the definition worked out here.

use std::collections::BTreeMap;

use gpuas::{Assembler, Emulator, Error, Object, Target};
use gpuas_tests::from_hex;
use serde_json::Value;

fn g13() -> Target {
    Target::new().cpu("g13")
}

/// Every value of some states that is not zero, by its place. Later states change earlier ones.
fn flatten(states: &[&Value]) -> BTreeMap<String, u64> {
    let mut places = BTreeMap::from([("exec".to_owned(), u32::MAX.into())]);
    for state in states {
        let entries = |key: &str| state[key].as_object().into_iter().flatten();
        for (name, lanes) in entries("registers") {
            let lanes = lanes.as_array().unwrap();
            places.extend((0..32).map(|lane| (format!("{name}[{lane}]"), lanes[lane % lanes.len()].as_u64().unwrap())));
        }
        places.extend(entries("uniforms").map(|(name, value)| (name.clone(), value.as_u64().unwrap())));
        for span in state["memory"].as_array().into_iter().flatten() {
            let bytes = (span["address"].as_u64().unwrap()..).zip(from_hex(span["hex"].as_str().unwrap()));
            places.extend(bytes.map(|(address, byte)| (format!("{address:#x}"), byte.into())));
        }
        places.extend(state["exec"].as_u64().map(|exec| ("exec".into(), exec)));
    }
    places.retain(|_, value| *value != 0);
    places
}

fn check_case(case: &Value) -> Result<(), String> {
    let mut emulator = Emulator::from_code(&g13(), &from_hex(case["hex"].as_str().unwrap())).unwrap();
    emulator
        .load_state(case["before"].to_string().as_bytes())
        .and_then(|()| emulator.run())
        .map_err(|e| e.to_string())?;
    let got = flatten(&[&serde_json::from_str(&emulator.state().unwrap()).unwrap()]);
    let (want, tolerance) = (flatten(&[&case["before"], &case["after"]]), case["ulp"].as_u64().unwrap_or(0));
    want.keys().chain(got.keys()).try_for_each(|place| {
        let [want, got] = [&want, &got].map(|state| state.get(place).copied().unwrap_or(0));
        if want.abs_diff(got) <= tolerance { Ok(()) } else { Err(format!("{place} is {got:#x}, not {want:#x}")) }
    })
}

fn check_cases(path: &std::path::Path) {
    let text = std::fs::read_to_string(path).unwrap();
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let failures: Vec<String> =
        cases.iter().filter_map(|case| Some(format!("{}: {}", case["text"], check_case(case).err()?))).collect();
    let shown = failures[..failures.len().min(20)].join("\n");
    assert!(!cases.is_empty() && failures.is_empty(), "{} of {} fail:\n{shown}", failures.len(), cases.len());
}

#[test]
fn sample_of_cases() {
    check_cases(&gpuas_tests::data("g13/cases.jsonl"));
}

#[test]
#[ignore = "needs ../shared"]
fn all_corpus_cases() {
    check_cases(&gpuas_tests::shared().unwrap().join("corpus/agx-emu/cases.jsonl"));
}

fn assemble(source: &str) -> Object {
    Assembler::new(g13()).statements(true).assemble("t.s", source).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a grid with a buffer of 256 words at `u0_u1`, and gives those.
fn dispatch(source: &str, grid: [u32; 3], threadgroup: [u32; 3]) -> Result<Vec<u32>, Error> {
    let object = assemble(source);
    let mut emulator = Emulator::new(&object, None)?;
    emulator.add_buffer("u0_u1", vec![0; 1024])?;
    emulator.set_grid(grid);
    emulator.set_threadgroup(threadgroup);
    emulator.set_step_limit(1000);
    emulator.run()?;
    Ok(emulator.buffer("u0_u1").unwrap().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

/// Each lane's `r3` after `body`, which finds the lane's number in `r2`.
fn results(body: &str) -> Vec<u32> {
    let source = format!("get_sr r2, sr52\n{body}\ndevice_store 0, i32, x, r3, u0_u1, r2, unsigned, 0");
    dispatch(&source, [32, 1, 1], [32, 1, 1]).unwrap_or_else(|error| panic!("{body}: {error}"))[..32].to_vec()
}

#[track_caller]
fn assert_lanes(body: &str, expected: impl Fn(u32) -> u32) {
    assert_eq!(results(body), (0..32).map(expected).collect::<Vec<_>>(), "{body}");
}

/// `body` with every third lane inactive, in which `r3` stays 0.
#[track_caller]
fn assert_active_lanes(body: &str, expected: impl Fn(u32) -> u32) {
    let body = format!(
        "mov_imm r4, 0x49249249\nbfeil r4, 0, r4, r2, mask 1\nif_icmp r0l, ueq, r4, 0, 1\n{body}\npop_exec r0l, 1"
    );
    assert_lanes(&body, |lane| if lane % 3 == 0 { 0 } else { expected(lane) });
}

/// The active lanes of a lane's quad or SIMD group.
fn peers(lane: u32, width: u32) -> impl Iterator<Item = u32> {
    (0..32).filter(move |other| other % 3 != 0 && other / width == lane / width)
}

#[test]
fn reductions_and_prefixes() {
    type Combine = fn(u32, u32) -> u32;
    fn float(a: u32, b: u32, operation: fn(f32, f32) -> f32) -> u32 {
        operation(f32::from_bits(a), f32::from_bits(b)).to_bits()
    }
    let operations: [(&str, u32, Combine); 12] = [
        ("and", u32::MAX, |a, b| a & b),
        ("or", 0, |a, b| a | b),
        ("xor", 0, |a, b| a ^ b),
        ("iadd", 0, u32::wrapping_add),
        ("min.u", u32::MAX, u32::min),
        ("max.u", 0, u32::max),
        ("min.s", i32::MAX as u32, |a, b| (a as i32).min(b as i32) as u32),
        ("max.s", i32::MIN as u32, |a, b| (a as i32).max(b as i32) as u32),
        ("fadd", 0, |a, b| float(a, b, |a, b| a + b)),
        ("fmul", 1f32.to_bits(), |a, b| float(a, b, |a, b| a * b)),
        ("min.f", f32::INFINITY.to_bits(), |a, b| float(a, b, f32::min)),
        ("max.f", f32::NEG_INFINITY.to_bits(), |a, b| float(a, b, f32::max)),
    ];
    let prepare = "xor r5, r2, 21\nconvert u32_to_f, r5, r5, rte\nfadd32 r5, r5, -14.5";
    let value = |lane: u32| ((lane ^ 21) as f32 - 14.5).to_bits();
    for (name, identity, combine) in operations {
        for (scope, width) in [("quad", 4), ("simd", 32)] {
            let over = |lane, end| peers(lane, width).filter(|&other| other < end).map(value).fold(identity, combine);
            assert_active_lanes(&format!("{prepare}\n{scope}_{name} r3, r5"), |lane| over(lane, 32));
            assert_active_lanes(&format!("{prepare}\n{scope}_prefix_{name} r3, r5"), |lane| over(lane, lane));
        }
    }
}

#[test]
fn quads() {
    assert_lanes("quad_shuffle r3, r2, 2", |lane| lane & !3 | 2);
    assert_lanes("quad_shuffle_xor r3, r2, 3", |lane| lane ^ 3);
    assert_lanes("quad_shuffle_up r3, r2, 1", |lane| if lane % 4 == 0 { lane } else { lane - 1 });
    assert_lanes("quad_shuffle_down r3, r2, 2", |lane| if lane % 4 < 2 { lane + 2 } else { lane });
    assert_lanes("quad_shuffle_rotate_up r3, r2, 1", |lane| lane & !3 | (lane + 3) & 3);
    assert_active_lanes("icmp_quad_ballot r3, ult, r2, 18", |lane| {
        peers(lane, 4).filter(|&other| other < 18).map(|other| 1 << (other % 4)).sum()
    });
}

#[test]
fn special_registers_count_active_lanes() {
    for (below, total, width) in [(56, 57, 4), (58, 59, 32)] {
        assert_active_lanes(&format!("get_sr r3, sr{below}"), |lane| {
            peers(lane, width).filter(|&o| o < lane).count() as u32
        });
        assert_active_lanes(&format!("get_sr r3, sr{total}"), |lane| peers(lane, width).count() as u32);
    }
}

#[test]
fn special_registers_place_a_thread_in_the_grid() {
    const GRID: [u32; 3] = [7, 5, 6];
    const FULL: [u32; 3] = [4, 3, 4];
    let index = "get_sr r1, sr82\nget_sr r2, sr81\nimadd r1, r1, 5, r2\nget_sr r2, sr80\nimadd r1, r1, 7, r2";
    let check = |number: usize, expected: &dyn Fn([u32; 3]) -> u32| {
        let source = format!("{index}\nget_sr r3, sr{number}\ndevice_store 0, i32, x, r3, u0_u1, r1, unsigned, 0");
        let expected: Vec<u32> = (0..210).map(|i| expected([i % 7, i / 7 % 5, i / 35])).chain([0; 46]).collect();
        assert_eq!(dispatch(&source, GRID, FULL).unwrap(), expected, "sr{number}");
    };
    let size = |at: [u32; 3], axis: usize| if at[axis] < FULL[axis] { FULL[axis] } else { GRID[axis] - FULL[axis] };
    for axis in 0..3 {
        check(axis, &|at| at[axis] / FULL[axis]);
        check(4 + axis, &|at| size(at, axis));
        check(8 + axis, &|_| FULL[axis]);
        check(48 + axis, &|at| at[axis] % FULL[axis]);
    }
    let flat = |at: [u32; 3]| at[0] % 4 + size(at, 0) * (at[1] % 3 + size(at, 1) * (at[2] % 4));
    check(51, &flat);
    check(52, &|at| flat(at) % 32);
    check(53, &|at| flat(at) / 32);
}

#[test]
fn calls_return() {
    let routines = "jmp_exec_any end\ndouble: iadd r3, r3, r3\nret r1\n\
                    twice: mov r6, r1\ncall double\ncall double\nret r6\nend:";
    assert_lanes(&format!("mov r3, r2\ncall twice\n{routines}"), |lane| 4 * lane);
    assert_lanes(&format!("start: mov r3, r2\nmov r7, double - start + 4\ncall r7\n{routines}"), |lane| 2 * lane);
    let unseen = "mov r3, r2\nif_icmp r0l, ugt, r2, 99, 1\ncall twice\npop_exec r0l, 1";
    assert_lanes(&format!("{unseen}\n{routines}"), |lane| lane);
}

#[test]
fn each_thread_has_its_own_stack() {
    let store = |register, offset| format!("stack_store i32, 1, 0, x, 4, {register}, {offset}, 0");
    let (outer, inner) = (store("r2", 4), store("r5", 4));
    let frames = format!("stack_adjust 4\n{outer}\nmov_imm r5, 0x10203\nstack_adjust 2\n{inner}");
    assert_lanes(&format!("{frames}\nstack_adjust -2\nstack_load r3, i32, 1, 0, x, 4, 4, 0\nwait 0"), |lane| lane);
    assert_lanes(&format!("{frames}\nstack_load r3, i32, 1, 0, x, 4, 12, 0\nwait 0"), |lane| lane);
    assert_lanes(&format!("{frames}\nstack_load r3l_r3h, i8, 1, 0, xz, 4, 4, 0\nwait 0"), |_| 0x1_0003);
}

#[test]
fn atomics_take_the_lanes_in_order() {
    type Update = fn(i32, i32) -> i32;
    let operations: [(&str, Update); 11] = [
        ("add", |old, new| old + new),
        ("sub", |old, new| old - new),
        ("xchg", |_, new| new),
        ("cmpxchg", |old, new| if old == 5 { new } else { old }),
        ("umin", |old, new| (old as u32).min(new as u32) as i32),
        ("imin", i32::min),
        ("umax", |old, new| (old as u32).max(new as u32) as i32),
        ("imax", i32::max),
        ("and", |old, new| old & new),
        ("or", |old, new| old | new),
        ("xor", |old, new| old ^ new),
    ];
    for (name, update) in operations {
        let data = if name == "cmpxchg" { "r4_r5" } else { "r4" };
        let expected = |lane| (0..lane as i32).fold(5, |old, earlier| update(old, 11 - earlier)) as u32;
        let device = format!(
            "device_store 0, i32, x, r5, u0_u1, 40, signed, 0\natomic {name}, 0, r3, u0_u1, 40, signed, {data}, 1, 0, 1, 4, 2\nwait 0"
        );
        let local = format!(
            "mov r6l, 8\nthreadgroup_store i32, x, r5, 0, 3\nthreadgroup_atomic {name}, r3, r6l, 1, {data}, 0, 2, 128, 0"
        );
        [device, local].iter().for_each(|body| assert_lanes(&format!("isub r4, 11, r2\nmov r5, 5\n{body}"), expected));
    }
}

#[test]
fn stores_convert() {
    // The channels are 1.0, 0.5, -0.25 and 2.0.
    let channels = "mov_imm r4, 1.0\nmov_imm r5, 0.5\nmov_imm r6, -0.25\nmov_imm r7, 2.0";
    for (format, mask, word) in [
        ("u8norm", "xyzw, r4_r5_r6_r7", 0xff00_80ff),
        ("s8norm", "xyzw, r4_r5_r6_r7", 0x7fe0_407f),
        ("u16norm", "xy, r4_r5", 0x8000_ffff),
        ("s16norm", "y, r6", 0xe000_0000),
        ("srgba8", "xyzw, r4_r5_r6_r7", 0xff00_bcff),
        ("rgb10a2", "xyzw, r4_r5_r6_r7", 3 << 30 | 512 << 10 | 1023),
        ("rg11b10f", "xyz, r4_r5_r6", 14 << 17 | 15 << 6),
        ("rgb9e5", "xyz, r4_r5_r6", 16 << 27 | 128 << 9 | 256),
    ] {
        let source = format!("{channels}\ndevice_store 0, {format}, {mask}, u0_u1, 0, signed, 0");
        assert_eq!(dispatch(&source, [1; 3], [1; 3]).unwrap()[0], word, "{format}");
    }
}

#[test]
fn edges_that_the_cases_leave_out() {
    for (body, value) in [
        ("fmul32 r3, 0.0, -1.0", 0x8000_0000),
        // Rounded once, 1 + 2^-11 + 2^-30 would go up to 0x3c01.
        ("mov_imm r4, 0x3a000010\nfadd32 r3l, r4, 1.0", 0x3c00),
        ("mov_imm r4, 77\nuniform_store 2, i16, xy, 0, r4l_r4h, 400\nicmpsel ueq, r3, 0, 0, u200, 0", 77),
        ("mov_imm r4, 0xffffffff\nconvert u32_to_f, r3, r4, rtz", 0x4f7f_ffff),
        ("mov_imm r4, 100000\nconvert u32_to_f, r3l, r4, rtz", 0x7bff),
        ("mov r4, 0x80\nconvert s8_to_f, r3, r4, rte", (-128f32).to_bits()),
        ("mov_imm r4, 2.5\nconvert f_to_s32, r3, r4, rte", 2),
        ("mov_imm r4, -7.0\nconvert f_to_u32, r3, r4, rtz", 0),
        ("rsqrt_special r4, 0.0\nfmul32 r3, r4, 0.0", 0),
        ("rsqrt_special r4, 16.0\nfmul32 r3, r4, 16.0", 4f32.to_bits()),
        ("iadd.sat r3l, 0.sx, 0\nmov_imm r4l, 0x7fff\niadd.sat r3l, r4l, 1.sx", 0x7fff),
        // An unsigned offset is zero-extended: the base is 32768 bytes before the buffer.
        (
            "mov_imm r6, 32768\nmov r4, u0\nmov r5, u1\nisub r4_r5, r4_r5, r6\nmov r7, 9\n\
          device_store 0, i8, x, r7, r4_r5, 32768, unsigned, 0\ndevice_load 0, i8, x, r3, u0_u1, 0, signed\nwait 0",
            9,
        ),
    ] {
        assert_lanes(body, |_| value);
    }
}

#[test]
fn faults_name_the_line_and_the_lane() {
    let lanes_from = |first| format!("get_sr r2, sr51\nif_icmp r0l, ugte, r2, {first}, 1");
    for (source, code, line, words) in [
        (format!("{}\ndfdx r1, r2", lanes_from(3)), "E0850", 3, "`dfdx` is not modelled: in lane 3 of SIMD group 0"),
        ("wait 0\n.short 0xffff".into(), "E0850", 2, "no known instruction"),
        ("get_sr r1, sr62".into(), "E0850", 1, "`get_sr` of this special register"),
        (
            "get_sr r2, sr51\ndevice_load 0, i32, xy, r4_r5, u0_u1, r2, unsigned, lsl 2\nwait 0\niadd r2, r2, 220\n\
             device_store 0, i32, x, r4, u0_u1, r2, unsigned, 0"
                .into(),
            "E0851",
            5,
            "write at u0_u1+1024 is outside the 1024 bytes of buffer `u0_u1`: in lane 4 of SIMD group 1",
        ),
        ("device_load 0, i8, x, r4, u0_u1, -1, signed".into(), "E0851", 1, "read at u0_u1-1"),
        ("device_load 0, i8, x, r4, u2_u3, 0, signed".into(), "E0851", 1, "outside every buffer"),
        (
            ".kernel k\n.shared 16\nget_sr r2l, sr51\nthreadgroup_load i32, x, r1, 0, r2l\n.endkernel".into(),
            "E0851",
            4,
            "lane 4 ",
        ),
        ("stack_load r1, i32, 1, 0, x, 4, -4, 0".into(), "E0851", 1, "stack-4"),
        ("stack_adjust -1".into(), "E0851", 1, "stack"),
        (format!("{}\nthreadgroup_barrier", lanes_from(1)), "E0852", 3, "inactive: in lane 0 of SIMD group 0"),
        (format!("{}\nthreadgroup_barrier", lanes_from(32)), "E0852", 3, "have stopped: in lane 0 of SIMD group 0"),
        (
            format!("{}\nthreadgroup_barrier\nelse_exec r0l, 1\nthreadgroup_barrier", lanes_from(32)),
            "E0852",
            5,
            "wait at another: in lane 0 of SIMD group 1",
        ),
        (format!("{}\n1: jmp_exec_any 1b", lanes_from(40)), "E0853", 3, "in lane 8 of SIMD group 1"),
        ("wait 0\ntrap".into(), "E0854", 2, "`trap`"),
        ("jmp_exec_any pc-2".into(), "E0854", 1, "a jump to -2"),
    ] {
        let error = dispatch(&source, [64, 1, 1], [64, 1, 1]).expect_err(&source);
        let found = &error.diagnostics()[0];
        assert_eq!((found.code(), found.spans()[0].line()), (code, line), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn no_code_makes_the_emulator_panic() {
    use rand::{Rng, SeedableRng};
    let mut random = rand::rngs::SmallRng::seed_from_u64(4);
    let vectors = std::fs::read_to_string(gpuas_tests::data("g13/vectors.tsv")).unwrap();
    let registers: BTreeMap<_, _> = (0..8)
        .map(|index| (format!("r{index}"), random.random::<[u32; 32]>().map(|bits| bits >> (bits % 32))))
        .collect();
    let state = serde_json::json!({ "registers": registers }).to_string();
    let mut finished = 0;
    for row in vectors.lines() {
        for _ in 0..3 {
            let mut code = from_hex(row.split('\t').nth(2).unwrap());
            let byte = random.random_range(0..code.len());
            code[byte] ^= 1 << random.random_range(0..8);
            let mut emulator = Emulator::from_code(&g13(), &code).unwrap();
            emulator.load_state(state.as_bytes()).unwrap();
            emulator.set_step_limit(20);
            finished += usize::from(emulator.run().is_ok());
        }
    }
    assert!(finished > vectors.lines().count(), "only {finished} ran to their end");
}
