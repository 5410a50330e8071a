//! From the bytes that editors save to UTF-8 with `\n` line ends.

/// A byte that is not UTF-8 is kept as this code point plus its value, so that a string can give it back.
const STRAY_BYTES: u32 = 0x10_ff00;

/// The byte that `character` stands for, if the file did not hold valid UTF-8 there.
pub fn stray_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(STRAY_BYTES).and_then(|byte| u8::try_from(byte).ok()).filter(|&byte| byte >= 0x80)
}

/// Reads UTF-8 or UTF-16, drops a byte order mark, and turns CR LF and CR into LF.
pub fn decode(mut bytes: Vec<u8>) -> String {
    let text = match bytes[..] {
        [0xff, 0xfe, ..] => from_utf16(&bytes[2..], u16::from_le_bytes),
        [0xfe, 0xff, ..] => from_utf16(&bytes[2..], u16::from_be_bytes),
        [1..0x80, 0, 1..0x80, 0, ..] => from_utf16(&bytes, u16::from_le_bytes),
        [0, 1..0x80, 0, 1..0x80, ..] => from_utf16(&bytes, u16::from_be_bytes),
        _ => {
            if bytes.starts_with("\u{feff}".as_bytes()) {
                bytes.drain(..3);
            }
            String::from_utf8(bytes).unwrap_or_else(|error| keep_stray_bytes(error.as_bytes()))
        }
    };
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text;
    }
    let mut pieces = text.split('\r');
    let mut clean = String::with_capacity(text.len());
    clean.extend(pieces.next());
    for piece in pieces {
        if !piece.starts_with('\n') {
            clean.push('\n');
        }
        clean.push_str(piece);
    }
    clean
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let (pairs, odd) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER))
        .chain(odd.iter().map(|_| char::REPLACEMENT_CHARACTER))
        .collect()
}

fn keep_stray_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(STRAY_BYTES + u32::from(byte))));
    }
    text
}
