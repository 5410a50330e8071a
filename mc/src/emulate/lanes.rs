//! Loops over the lanes of a SIMD group.

/// Compiles a loop a second time, for hosts with wide vectors and fused multiply-add. Only inlined code benefits.
#[multiversion::multiversion(targets("x86_64+avx2+fma"))]
pub fn vectorized<R>(run: impl FnOnce() -> R) -> R {
    run()
}

#[inline]
pub fn in_lanes<T: Copy, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    vectorized(
        #[inline(always)]
        || {
            let mut values = [value(0); N];
            for (lane, own) in values.iter_mut().enumerate() {
                *own = value(lane);
            }
            values
        },
    )
}

/// The numbers of the set bits.
#[inline]
pub fn each_lane(mut lanes: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// A bit for each of the first `count` lanes of which `holds` is true.
#[inline]
pub fn lanes_where(count: usize, holds: impl Fn(usize) -> bool) -> u64 {
    (0..count).fold(0, |lanes, lane| lanes | u64::from(holds(lane)) << lane)
}

/// Copies the values of some lanes.
#[inline]
pub fn merge_lanes<const N: usize>(into: &mut [u32; N], from: &[u32; N], lanes: u64) {
    if lanes == u64::MAX >> (64 - N) {
        *into = *from;
    } else {
        each_lane(lanes).for_each(|lane| into[lane % N] = from[lane % N]);
    }
}
