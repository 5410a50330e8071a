//! The text of one line while it is printed.

use std::fmt::{self, Write};

use gpuas_tables::program::Phrase;

/// A text buffer with spare bytes at its end, so that a short piece is appended by one fixed-length copy, with no
/// branch on its length.
pub struct LineBuffer {
    /// The text is preceded by a blank, so that even an empty line ends in a blank.
    bytes: Vec<u8>,
    /// This is 32-bit, so that the compiler can prove that sums with it do not overflow.
    length: u32,
}

impl Default for LineBuffer {
    fn default() -> Self {
        Self { bytes: vec![b' '; SPARE], length: 0 }
    }
}

const SPARE: usize = 128;

/// The digits of each number below 1000, and in the last byte their count.
static DECIMALS: [[u8; 4]; 1000] = {
    let (mut all, mut number) = ([[0; 4]; 1000], 0);
    while number < all.len() {
        let [a, b, c] = [b'0' + (number / 100) as u8, b'0' + (number / 10 % 10) as u8, b'0' + (number % 10) as u8];
        all[number] = match number {
            0..10 => [c, 0, 0, 1],
            10..100 => [b, c, 0, 2],
            _ => [a, b, c, 3],
        };
        number += 1;
    }
    all
};

impl LineBuffer {
    #[inline]
    pub fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).expect("whole characters are added and cut")
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[1..self.end() + 1]
    }

    #[inline]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// Goes back to an earlier [`Self::end`].
    #[inline]
    pub fn truncate(&mut self, end: usize) {
        self.length = self.length.min(end as u32);
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.length as usize
    }

    #[inline]
    pub fn trim_end(&mut self) {
        self.length = self.as_bytes().trim_ascii_end().len() as u32;
    }

    #[inline(always)]
    pub fn push(&mut self, character: char) {
        match character.is_ascii() {
            true => self.put([character as u8], 1),
            false => self.push_str(character.encode_utf8(&mut [0; 4])),
        }
    }

    #[inline(always)]
    pub fn push_str(&mut self, text: &str) {
        let after = self.end() + 1;
        match self.bytes.get_mut(after..after + text.len()) {
            Some(room) => room.copy_from_slice(text.as_bytes()),
            None => self.grow(text.as_bytes()),
        }
        self.length += text.len() as u32;
    }

    /// Appends a phrase of `text`. Its blank is left out if the line is empty or ends in one.
    #[inline(always)]
    pub(super) fn push_phrase(&mut self, text: &str, Phrase { start, length, blank }: Phrase) {
        const CHUNK: usize = 32;
        let (start, length, last) = (start as usize, usize::from(length), self.end());
        let room = self.bytes.get_mut(last..last + CHUNK + 2);
        match (room, text.as_bytes().get(start..start + CHUNK)) {
            (Some(room), Some(chunk)) if length <= CHUNK => {
                let blanks = usize::from(blank & (room[0] != b' '));
                room[1] = b' ';
                room[1 + blanks..][..CHUNK].copy_from_slice(chunk);
                self.length += (blanks + length) as u32;
            }
            _ => self.push_slowly(blank, &text[start..start + length]),
        }
    }

    #[cold]
    fn push_slowly(&mut self, blank: bool, text: &str) {
        if blank && self.as_bytes().last().is_some_and(|&last| last != b' ') {
            self.push(' ');
        }
        self.push_str(text);
    }

    #[inline(always)]
    pub fn push_decimal(&mut self, value: impl Into<u64>) {
        let value = value.into();
        match usize::try_from(value).ok().and_then(|value| DECIMALS.get(value)) {
            Some(&digits) => self.put(digits, digits[3].into()),
            None => self.push_large_decimal(value),
        }
    }

    #[inline(never)]
    fn push_large_decimal(&mut self, value: u64) {
        self.push_decimal(value / 1000);
        self.put([100, 10, 1].map(|place| b'0' + (value / place % 10) as u8), 3);
    }

    /// With `0x` and at least `least` digits, which is 1 to 16.
    #[inline]
    pub fn push_hex(&mut self, value: u64, least: u32) {
        if value < 16 && least == 1 {
            return self.put([b'0', b'x', b"0123456789abcdef"[value as usize], 0], 3);
        }
        let count = (u64::BITS - value.leading_zeros()).div_ceil(4).max(least);
        let first = value << (u64::BITS - 4 * count);
        self.put(*b"0x", 2);
        self.put(hex_digits((first >> 32) as u32), count.min(8) as usize);
        if count > 8 {
            self.put(hex_digits(first as u32), count as usize - 8);
        }
    }

    /// Appends the first `length` bytes of `chunk`.
    #[inline(always)]
    fn put<const N: usize>(&mut self, chunk: [u8; N], length: usize) {
        let after = self.end() + 1;
        match self.bytes.get_mut(after..after + N) {
            Some(room) => room.copy_from_slice(&chunk),
            None => self.grow(&{ chunk }),
        }
        self.length += length as u32;
    }

    /// Makes room, and writes `bytes` after the text.
    #[cold]
    fn grow(&mut self, bytes: &[u8]) {
        self.bytes.truncate(self.end() + 1);
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len() + SPARE, 0);
    }
}

/// Spreads the digits over the bytes of a word, and makes all eight into characters at once.
#[inline]
fn hex_digits(value: u32) -> [u8; 8] {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    let halves = (u64::from(value) | u64::from(value) << 16) & 0x0000_ffff_0000_ffff;
    let bytes = (halves | halves << 8) & 0x00ff_00ff_00ff_00ff;
    let digits = (bytes | bytes << 4) & (15 * EACH);
    let letters = (digits + 6 * EACH) >> 4 & EACH;
    (digits + u64::from(b'0') * EACH + u64::from(b'a' - b'0' - 10) * letters).to_be_bytes()
}

impl Write for LineBuffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl<'a> Extend<&'a str> for LineBuffer {
    fn extend<I: IntoIterator<Item = &'a str>>(&mut self, texts: I) {
        texts.into_iter().for_each(|text| self.push_str(text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_those_of_the_standard_library() {
        let mut line = LineBuffer::default();
        let mut expected = String::new();
        let mixed = (0..64).flat_map(|bit| [1 << bit, u64::MAX >> bit, 0xfedc_ba98_7654_3210 >> bit]);
        for (value, least) in (0..1100).chain(mixed).zip((1..=16).cycle()) {
            line.push_decimal(value);
            line.push_hex(value, least);
            expected += &format!("{value}0x{value:0least$x}", least = least as usize);
        }
        assert_eq!(line.as_str(), expected);
    }

    #[test]
    fn a_part_is_whole_wherever_it_lies() {
        let text = "a text of more than one chunk, with µ and × in it, and enough more to reach its end";
        for (start, _) in text.char_indices() {
            for (length, _) in text[start..].char_indices() {
                let mut line = LineBuffer::default();
                line.push('×');
                line.push_phrase(text, Phrase { start: start as u32, length: length as u8, blank: false });
                assert_eq!(line.as_str(), format!("×{}", &text[start..start + length]));
            }
        }
    }

    #[test]
    fn blanks_neither_lead_nor_repeat() {
        for text in ["abc", "abc, and enough text after it to be copied in chunks"] {
            let mut line = LineBuffer::default();
            for (start, length, blank) in [(0, 1, true), (0, 0, true), (1, 1, true), (2, 1, false)] {
                line.push_phrase(text, Phrase { start, length, blank });
            }
            assert_eq!(line.as_str(), "a bc");
        }
    }
}
