//! Reads plain lists of numbers, whose width follows only from their digits.

use crate::Error;

use super::token::{self, Token};
use super::{HexReader, not_hex, refuse};

/// The digits of a word of 1, 2, 4 or 8 bytes.
pub const WORD_DIGITS: [usize; 4] = [2, 4, 8, 16];

/// The digits after `0x`. `x1f` is what remains of `\x1f`.
pub fn prefixed(word: &str) -> Option<&str> {
    ["0x", "0X", "x"].iter().find_map(|prefix| word.strip_prefix(prefix))
}

/// The bytes of the narrowest word that has this many hex digits.
pub fn width(digits: &str) -> usize {
    digits.len().div_ceil(2).next_power_of_two().min(8)
}

/// Pairs of digits, in the order in which they are written.
pub fn run(word: &str) -> Result<Vec<u8>, Error> {
    let digits: Option<Vec<u32>> = word.chars().map(|c| c.to_digit(16)).collect();
    let digits = digits.ok_or_else(|| not_hex(word))?;
    if digits.len() % 2 != 0 {
        return Err(refuse(format!("`{word:.40}` has an odd number of hex digits")));
    }
    Ok(digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect())
}

impl HexReader {
    /// Numbers with nothing around them but separators.
    pub(super) fn list(&mut self, tokens: &[Token]) -> Result<(), Error> {
        if tokens.contains(&Token::Mark("*")) {
            return Err(refuse("`*` stands for repeated lines, and no offsets say how many".into())
                .note("dump the file again with `-v`"));
        }
        let words = token::words(tokens);
        let is_decimal = |word: &&str| word.bytes().all(|byte| byte.is_ascii_digit());
        // As Python and Rust print a list.
        if tokens.first() == Some(&Token::Mark("[")) && words.iter().all(is_decimal) {
            if words.iter().any(|word| !WORD_DIGITS.contains(&word.len())) {
                return self.source(tokens);
            } else if !words.iter().any(|word| word.starts_with('0')) {
                self.doubt = Some("the numbers are taken as hex, though they could be decimal".into());
            }
        }
        let is_bare = |word: &&str| prefixed(word).is_none();
        let has_run = words.len() == 1 || words.iter().any(|word| !WORD_DIGITS.contains(&word.len()));
        if has_run && words.iter().all(is_bare) {
            if let [word] = words[..]
                && WORD_DIGITS[1..].contains(&word.len())
            {
                self.doubt =
                    Some(format!("`{word}` is taken as bytes in memory order; one number would be `0x{word}`"));
            }
            // The last line of `xxd -p` may be as long as a word.
            return words.iter().try_for_each(|word| run(word).map(|bytes| self.code.extend(bytes)));
        }
        self.numbers(&words, None)
    }

    /// Little-endian words of `size` bytes, or else as wide as their digits.
    pub(super) fn numbers(&mut self, words: &[&str], size: Option<usize>) -> Result<(), Error> {
        let digits = |word| {
            let digits = prefixed(word).map_or(word, |digits| digits.trim_end_matches(['u', 'U', 'l', 'L']));
            (digits, u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 16 || prefixed(word).is_some()))
        };
        let mut numbers = Vec::new();
        for &word in words {
            match digits(word) {
                (digits, Some(value)) if prefixed(word).is_some() || WORD_DIGITS.contains(&digits.len()) => {
                    numbers.push((word, digits, value));
                }
                _ => return Err(not_hex(word)),
            }
        }
        let widths = || numbers.iter().map(|(_, digits, _)| width(digits));
        let (narrowest, widest) = (widths().min().unwrap_or(1), widths().max().unwrap_or(1));
        let drops_zeros = numbers.iter().any(|(_, digits, _)| !WORD_DIGITS.contains(&digits.len()));
        // No instruction is that short, so it is a word that has lost its leading zeros.
        let is_cut = narrowest < widest && narrowest < self.unit;
        let common = size.or((drops_zeros || is_cut).then_some(widest));
        if size.is_none() && drops_zeros && !(numbers.len() * widest).is_multiple_of(self.unit) && widest < self.unit {
            return Err(refuse(format!("`{}` could be a byte or a wider word", numbers[0].0))
                .note("write every digit of the numbers, or declare an array such as `uint32_t code[] = {...}`"));
        }
        let is_whole =
            |digits: &str| WORD_DIGITS.contains(&digits.len()) && (self.unit..widest).contains(&width(digits));
        if let Some((word, ..)) = numbers.iter().find(|(_, digits, _)| size.is_none() && is_whole(digits)) {
            let how = if common.is_some() { "the widest number" } else { "its own digits" };
            self.doubt
                .get_or_insert(format!("the numbers differ in width, and `{word}` is taken to be as wide as {how}"));
        }
        numbers
            .iter()
            .try_for_each(|&(word, digits, value)| self.word(word, value.into(), common.unwrap_or(width(digits))))
    }

    /// A value that fits as signed or as unsigned.
    pub(super) fn word(&mut self, text: &str, value: i128, size: usize) -> Result<(), Error> {
        let bits = size * 8;
        if !(-1 << (bits - 1)..1 << bits).contains(&value) {
            return Err(refuse(format!("`{text:.40}` does not fit in {bits} bits")));
        }
        self.code.extend(&value.to_le_bytes()[..size]);
        Ok(())
    }
}
