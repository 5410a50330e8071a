//! The values of numbers, characters and strings.

use std::num::IntErrorKind;

use crate::Span;
use crate::diag::{Diagnostic, Result};
use crate::source::stray_byte;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BadInteger {
    TooWide,
    Digit,
}

/// The fast path for short integers with no suffix. [`read_integer`] handles the rest.
#[inline]
pub(crate) fn short_integer(text: &[u8]) -> Option<u64> {
    match text {
        [b'0', b'x', digits @ ..] => short_digits(digits, 16),
        [b'0', b'b', digits @ ..] => short_digits(digits, 2),
        [b'0', _, ..] => None,
        _ => short_digits(text, 10),
    }
}

#[inline]
fn short_digits(digits: &[u8], radix: u64) -> Option<u64> {
    if digits.len() > 16 {
        return None;
    }
    digits.iter().try_fold(0, |value, &digit| {
        let digit = u64::from(DIGIT_VALUES[usize::from(digit)]);
        (digit < radix).then(|| value * radix + digit)
    })
}

/// A table, since a branch between digits and letters cannot be predicted.
const DIGIT_VALUES: [u8; 256] = {
    let mut values = [u8::MAX; 256];
    let mut byte = 0;
    while byte < values.len() {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};

pub(crate) fn read_integer(text: &str, octal: bool) -> Result<u128, BadInteger> {
    let text = text.trim_end_matches(['l', 'L']).trim_end_matches(['u', 'U']);
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', _, ..] if octal => (text, 8),
        _ => (text, 10),
    };
    u128::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => BadInteger::TooWide,
        _ => BadInteger::Digit,
    })
}

/// The value of a [`BigInt`](crate::tree::Kind::BigInt), if it fits 128 bits.
pub fn big_integer(text: &str) -> Option<u128> {
    read_integer(text, true).ok()
}

/// The bytes of a [`Str`](crate::tree::Kind::Str), given its text with the quotes.
pub fn string(text: &str, span: Span) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.get(1..text.len().saturating_sub(1)).unwrap_or_default();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        push_plain(plain, &mut bytes);
        let (byte, length) = escape(escaped);
        let start = span.start + (text.len() - escaped.len() - 2) as u32;
        bytes.push(byte.ok_or_else(|| bad_escape(&escaped[..length], Span::new(start, start + 1 + length as u32)))?);
        rest = &escaped[length..];
    }
    push_plain(rest, &mut bytes);
    Ok(bytes)
}

fn push_plain(text: &str, bytes: &mut Vec<u8>) {
    if text.is_ascii() {
        return bytes.extend_from_slice(text.as_bytes());
    }
    for character in text.chars() {
        match stray_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// The byte of the escape that `text` starts with, after its backslash, and the length of that escape.
fn escape(text: &str) -> (Option<u8>, usize) {
    let Some(first) = text.chars().next() else { return (None, 0) };
    match first {
        '0'..='7' => {
            let length = text.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            (u8::from_str_radix(&text[..length], 8).ok(), length)
        }
        'x' | 'X' => {
            let end = 1 + text[1..].bytes().take_while(u8::is_ascii_hexdigit).count();
            (u8::from_str_radix(&text[end.saturating_sub(2).max(1)..end], 16).ok(), end)
        }
        '"' | '\\' => (Some(first as u8), 1),
        _ => (control(first), first.len_utf8()),
    }
}

fn control(letter: char) -> Option<u8> {
    match letter {
        'b' => Some(8),
        'f' => Some(12),
        'n' => Some(b'\n'),
        'r' => Some(b'\r'),
        't' => Some(b'\t'),
        _ => None,
    }
}

fn bad_escape(escape: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::error("E0007", span, format!("invalid escape `\\{escape}` in a string"));
    match escape.bytes().next() {
        Some(b'0'..=b'7') => error.label("an octal escape is at most `\\377`"),
        Some(b'x' | b'X') => error.label("expected hex digits"),
        _ => error.note(r#"the escapes are \b \f \n \r \t \" \\, up to three octal digits, and \x with hex digits"#),
    }
}

/// The value of a character literal, given its text with the quotes.
pub(crate) fn character(text: &str) -> u8 {
    match *text.as_bytes() {
        [_, b'\\', escaped, _] => control(escaped.into()).unwrap_or(escaped),
        [_, plain, ..] => plain,
        _ => 0,
    }
}
