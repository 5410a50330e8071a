//! Each example runs on random data, and is compared with the same sum in plain Rust.

use gpuas::{Assembler, Emulator};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const SIZES: [usize; 4] = [1, 31, 256, 700];

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// Runs more threads than there are elements, and gives the last buffer.
fn run(example: &str, n: usize, uniforms: &[(&str, u32)], buffers: [(&str, Vec<u8>); 2]) -> Vec<u8> {
    let source = std::fs::read(gpuas_tests::root().join(format!("examples/g13/{example}.s"))).unwrap();
    let strict = Assembler::default().warnings("all").unwrap().warnings("error").unwrap();
    let object = strict.statements(true).assemble(example, source).unwrap_or_else(|error| panic!("{error}"));
    let mut emulator = Emulator::new(&object, None).unwrap();
    emulator.set_grid([n.next_multiple_of(256) as u32, 1, 1]);
    for (name, value) in [("n", n as u32)].iter().chain(uniforms) {
        emulator.set_uniform(name, &value.to_le_bytes()).unwrap();
    }
    let result = buffers[1].0;
    buffers.into_iter().for_each(|(name, contents)| emulator.add_buffer(name, contents).unwrap());
    emulator.run().unwrap_or_else(|error| panic!("{error}"));
    emulator.buffer(result).unwrap().to_vec()
}

#[test]
fn saxpy() {
    let mut random = SmallRng::seed_from_u64(1);
    for n in SIZES {
        let mut floats = |count| (0..count).map(|_| random.random_range(-1e3..1e3)).collect::<Vec<f32>>();
        let (a, xs, ys) = (floats(1)[0], floats(n), floats(n));
        let expected = bytes(xs.iter().zip(&ys).map(|(&x, &y)| a.mul_add(x, y).to_bits()));
        let buffers =
            [("xs", xs), ("ys", ys)].map(|(name, values)| (name, bytes(values.into_iter().map(f32::to_bits))));
        assert_eq!(run("saxpy", n, &[("a", a.to_bits())], buffers), expected);
    }
}

#[test]
fn reduction() {
    let mut random = SmallRng::seed_from_u64(2);
    for n in SIZES {
        let values: Vec<u32> = (0..n).map(|_| random.random()).collect();
        let expected = bytes(values.chunks(256).map(|part| part.iter().fold(0, |sum, &value| value.wrapping_add(sum))));
        assert_eq!(run("reduction", n, &[], [("values", bytes(values)), ("sums", vec![0; expected.len()])]), expected);
    }
}

#[test]
fn histogram() {
    let mut random = SmallRng::seed_from_u64(3);
    for n in SIZES {
        // The small values make lanes collide.
        let data: Vec<u8> = (0..n).map(|_| random.random::<u8>() >> random.random_range(0..8)).collect();
        let expected = bytes((0..=255).map(|bin| data.iter().filter(|&&byte| byte == bin).count() as u32));
        assert_eq!(run("histogram", n, &[], [("bytes", data), ("bins", vec![0; 1024])]), expected);
    }
}
