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
    let mut push = |digit: u64| out.push(char::from(b"0123456789abcdef"[(digit % RADIX) as usize] & 127));
    if value >= RADIX * RADIX || least > 1 {
        return push_many::<RADIX>(out, value, least);
    }
    if value >= RADIX {
        push(value / RADIX);
    }
    push(value);
}

#[inline(never)]
fn push_many<const RADIX: u64>(out: &mut String, mut value: u64, least: usize) {
    let (mut digits, mut count) = ([0; 64], 0);
    while count < least || value != 0 {
        digits[count] = b"0123456789abcdef"[(value % RADIX) as usize];
        (count, value) = (count + 1, value / RADIX);
    }
    for &digit in digits[..count].iter().rev() {
        out.push(char::from(digit & 127));
    }
}
