//! Reads machine code from the hex text that people paste.

use gpuas::Error;

/// A number with `0x`, or a bare one of up to 16 digits, is a little-endian word as wide as its digits.
/// A longer run of bare digits, or one that is alone in the text, is bytes in memory order.
/// Comments, `offset:` columns and the C or LLVM text around the numbers are skipped.
pub fn parse(text: &[u8]) -> Result<Vec<u8>, Error> {
    let text = without_comments(&String::from_utf8_lossy(text));
    let mut code = Vec::new();
    if text.contains('{') {
        for array in arrays(&text) {
            let (declaration, body) = array?;
            append(&mut code, body, element_size(declaration), true)?;
        }
    } else if text.contains("encoding:") {
        for rest in text.split("encoding:").skip(1) {
            append(&mut code, rest.split(']').next().unwrap_or(rest), Some(1), false)?;
        }
    } else {
        let mut all = words(&text);
        match (all.next(), all.next()) {
            (Some(word), None) if prefixed(word).is_none() => append_run(&mut code, word)?,
            _ => append(&mut code, &text, None, false)?,
        }
    }
    Ok(code)
}

fn without_comments(mut text: &str) -> String {
    let mut bare = String::with_capacity(text.len());
    while let Some(c) = text.chars().next() {
        if let Some(rest) = text.strip_prefix("/*") {
            text = rest.split_once("*/").map_or("", |(_, rest)| rest);
            bare.push(' ');
        } else if c == '#' || text.starts_with("//") {
            text = &text[text.find('\n').unwrap_or(text.len())..];
        } else {
            bare.push(c);
            text = &text[c.len_utf8()..];
        }
    }
    bare
}

/// The text before each `{`, and the text between the braces.
fn arrays(text: &str) -> impl Iterator<Item = Result<(&str, &str), Error>> {
    text.split_inclusive('}').filter_map(|piece| {
        let (declaration, body) = piece.split_once('{')?;
        let body = body.strip_suffix('}').ok_or_else(|| Error::new("E1005", "an array has no closing `}`"));
        Some(body.map(|body| (declaration, body)))
    })
}

fn element_size(declaration: &str) -> Option<usize> {
    declaration.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').rev().find_map(|word| match word {
        "uint8_t" | "u8" | "char" => Some(1),
        "uint16_t" | "u16" | "short" => Some(2),
        "uint32_t" | "u32" | "int" => Some(4),
        "uint64_t" | "u64" => Some(8),
        _ => None,
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || ",;[]\"'\\".contains(c);
    text.split(is_separator).filter(|word| !word.is_empty() && !word.ends_with(':'))
}

/// `x1f` is what remains of `\x1f`.
fn prefixed(word: &str) -> Option<&str> {
    ["0x", "0X", "x"].iter().find_map(|prefix| word.strip_prefix(prefix))
}

fn append(code: &mut Vec<u8>, text: &str, size: Option<usize>, is_c: bool) -> Result<(), Error> {
    let number = |word| str::trim_end_matches(word, ['u', 'U', 'l', 'L']);
    // C drops leading zeros, so with no type the widest element speaks for all.
    let widest = || words(text).filter_map(|word| prefixed(number(word))).map(width).max();
    let size = size.or_else(|| if is_c { widest() } else { None });
    for word in words(text) {
        let (digits, radix) = match prefixed(number(word)) {
            Some(digits) => (digits, 16),
            None if is_c => (number(word), if word.starts_with('0') { 8 } else { 10 }),
            None if ![2, 4, 8, 16].contains(&word.len()) => {
                append_run(code, word)?;
                continue;
            }
            None => (word, 16),
        };
        let value = u64::from_str_radix(digits, radix).map_err(|_| not_hex(word))?;
        let bytes = value.to_le_bytes();
        let (kept, lost) = bytes.split_at(size.unwrap_or_else(|| width(digits)));
        if lost.iter().any(|&byte| byte != 0) {
            return Err(Error::new("E1005", format!("`{word}` does not fit in {} bits", kept.len() * 8)));
        }
        code.extend(kept);
    }
    Ok(())
}

fn width(digits: &str) -> usize {
    digits.len().div_ceil(2).next_power_of_two().min(8)
}

fn append_run(code: &mut Vec<u8>, word: &str) -> Result<(), Error> {
    let digits: Option<Vec<u32>> = word.chars().map(|c| c.to_digit(16)).collect();
    let digits = digits.ok_or_else(|| not_hex(word))?;
    if digits.len() % 2 != 0 {
        return Err(Error::new("E1005", format!("`{word:.40}` has an odd number of hex digits")));
    }
    code.extend(digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8));
    Ok(())
}

fn not_hex(word: &str) -> Error {
    Error::new("E1005", format!("expected a hex number of at most 64 bits, found `{word:.40}`"))
        .note("the forms are bytes (`00 00 81 bf`), words (`0xbf810000`) and C arrays")
}
