//! Appends numbers and short texts, at a fraction of the cost of `write!`.

/// Appends `length` bytes of `text`. Copying a fixed length and cutting it back is quicker than copying the exact one.
#[inline(always)]
pub(super) fn push_part(out: &mut String, text: &str, start: usize, length: usize) {
    const CHUNK: usize = 24;
    match text.get(start..start + CHUNK) {
        Some(chunk) if length <= CHUNK => {
            let end = out.len() + length;
            out.push_str(chunk);
            out.truncate(end);
        }
        _ => out.push_str(&text[start..start + length]),
    }
}

/// Appends `prefix` and at least `least` digits.
#[inline(always)]
pub fn push_digits<const RADIX: u64>(out: &mut String, prefix: &str, value: u64, least: usize) {
    out.push_str(prefix);
    if value >= RADIX * RADIX || least > 1 {
        return push_many::<RADIX>(out, value, least);
    }
    if value >= RADIX {
        push_digit::<RADIX>(out, value / RADIX);
    }
    push_digit::<RADIX>(out, value);
}

#[inline(never)]
fn push_many<const RADIX: u64>(out: &mut String, value: u64, least: usize) {
    if RADIX.is_power_of_two() {
        let count = (u64::BITS - value.leading_zeros()).div_ceil(RADIX.ilog2()).max(least as u32);
        return (0..count).rev().for_each(|place| push_digit::<RADIX>(out, value.unbounded_shr(place * RADIX.ilog2())));
    }
    push_digits::<RADIX>(out, "", value / RADIX, least.saturating_sub(1));
    push_digit::<RADIX>(out, value);
}

/// Appends the last digit.
#[inline(always)]
fn push_digit<const RADIX: u64>(out: &mut String, value: u64) {
    out.push(char::from(b"0123456789abcdef"[(value % RADIX) as usize] & 127));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digits<const RADIX: u64>(value: u64, least: usize) -> String {
        let mut out = String::new();
        push_digits::<RADIX>(&mut out, "#", value, least);
        out
    }

    #[test]
    fn digits_are_those_of_the_standard_library() {
        for value in (0..1100).chain((0..64).flat_map(|bit| [1 << bit, u64::MAX >> bit])) {
            for least in [1, 2, 5, 64] {
                assert_eq!(digits::<2>(value, least), format!("#{value:0least$b}"));
                assert_eq!(digits::<10>(value, least), format!("#{value:0least$}"));
                assert_eq!(digits::<16>(value, least), format!("#{value:0least$x}"));
            }
        }
    }

    #[test]
    fn a_part_is_whole_wherever_it_lies() {
        let text = "a text of more than one chunk, with µ and × in it, up to its end";
        for (start, _) in text.char_indices() {
            for (length, _) in text[start..].char_indices() {
                let mut out = String::from(">");
                push_part(&mut out, text, start, length);
                assert_eq!(out, format!(">{}", &text[start..start + length]));
            }
        }
    }
}
