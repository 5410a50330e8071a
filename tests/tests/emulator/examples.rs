//! Each example that is a compute kernel gives the answer that is worked out here, with the checks on.

use gpuas_tests::root;

use crate::numbers;
use crate::support::run;

fn passes(example: &str, flags: &str) {
    let source = std::fs::read(root().join(format!("examples/{example}.s"))).unwrap();
    assert_eq!(run(&format!("gpuemu -Wall {flags} -"), source).text(), "");
}

#[test]
fn saxpy() {
    let expected = numbers((0..128).map(|i| if i < 100 { 2 * i + 5 } else { 5 }));
    for (example, x, y) in
        [("gfx6/saxpy", "x", "y"), ("maxwell/saxpy", "x", "y"), ("hopper/saxpy", "x", "y"), ("g13/saxpy", "xs", "ys")]
    {
        let buffers = format!("--buffer {x}=f32:0..128 --buffer {y}=f32:5*128 --expect {y}=f32:{expected}");
        passes(example, &format!("--grid 128 --uniform a=2 --uniform n=100 {buffers}"));
    }
}

#[test]
fn reductions() {
    for (example, width) in [("gfx6/reduce", 256), ("gfx900/reduce", 64)] {
        let sums = numbers((0..512 / width).map(|group| (group * width..500.min((group + 1) * width)).sum::<u32>()));
        passes(
            example,
            &format!("--grid 512 --arg f32:0..500 --arg f32:0*{} --arg 500 --expect sums=f32:{sums}", 512 / width),
        );
    }
    for example in ["maxwell/reduce", "hopper/reduce"] {
        passes(example, "--grid 512 --arg u32:0..500 --arg u32:0 --arg 500 --expect total=u32:124750");
    }
}

#[test]
fn dot_product() {
    passes(
        "maxwell/auto-dot",
        "--buffer 0=f32:0..100 --buffer 1=f32:2*100 --buffer 2=f32:0 --uniform 3=u32:100 --expect 2=f32:9900",
    );
}

#[test]
fn matrix_product() {
    let (rows, columns, depth) = (32, 48, 32);
    let (a, b) = (|row, k| (row * 7 + k * 3) % 11 - 5, |k, column| (k * 5 + column) % 7 - 3);
    let left = numbers((0..rows * depth).map(|at| a(at / depth, at % depth)));
    let right = numbers((0..depth * columns).map(|at| b(at % depth, at / depth)));
    let product =
        numbers((0..rows * columns).map(|at| (0..depth).map(|k| a(at / columns, k) * b(k, at % columns)).sum::<i32>()));
    let buffers =
        format!("--arg f16:{left} --arg f16:{right} --arg f32:0*{} --expect product=f32:{product}", rows * columns);
    passes("gfx942/matmul", &format!("--grid 192,2 {buffers} --arg {columns} --arg {depth}"));
}

#[test]
fn tile_on_tensor_cores() {
    let depth = 48;
    let (a, b) = (|at: i32| at * 7 % 11 - 5, |at: i32| at * 5 % 7 - 3);
    let [left, right] = [numbers((0..16 * depth).map(a)), numbers((0..8 * depth).map(b))];
    let product =
        numbers((0..128).map(|at| (0..depth).map(|k| a(at / 8 * depth + k) * b(at % 8 * depth + k)).sum::<i32>()));
    passes(
        "ampere/hmma",
        &format!("--arg f16:{left} --arg f16:{right} --arg f32:0*128 --arg {depth} --expect d=f32:{product}"),
    );
}

#[test]
fn sgemm() {
    let (n, depth) = (128, 16);
    let (a, b) = (|k, row| (row * 7 + k * 3) % 11 - 5, |k, column| (k * 5 + column) % 7 - 3);
    let [left, right] =
        [a, b].map(|matrix: fn(i32, i32) -> i32| numbers((0..depth * n).map(|at| matrix(at / n, at % n))));
    let product = numbers((0..n * n).map(|at| 2 * (0..depth).map(|k| a(k, at / n) * b(k, at % n)).sum::<i32>()));
    let arguments = format!("--arg f32:0*{} --arg f32:{left} --arg f32:{right} --arg {n} --arg {depth} --arg 2", n * n);
    for example in ["maxwell/sgemm", "gfx900/sgemm", "gfx1100/sgemm"] {
        passes(example, &format!("--grid 128,2 {arguments} --expect c=f32:{product}"));
    }
}
