//! Decodes a source file's bytes to UTF-8 with `\n` line endings.

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// A byte that is invalid UTF-8 is stored as this code point plus its value, so that a string literal can restore it.
const STRAY_BYTES: u32 = 0x10_ff00;

/// The byte that `character` stands for, if the file did not hold valid UTF-8 there.
pub fn stray_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(STRAY_BYTES).and_then(|byte| u8::try_from(byte).ok()).filter(|&byte| byte >= 0x80)
}

/// Reads UTF-8, or what a byte order mark names, and turns CR LF and CR into LF.
pub fn decode(bytes: Vec<u8>) -> String {
    let text = match UTF_8.decode(&bytes) {
        (_, encoding, true) if encoding == UTF_8 => keep_stray_bytes(&bytes),
        // A large source is not copied.
        (Cow::Borrowed(text), ..) if text.len() == bytes.len() => String::from_utf8(bytes).unwrap_or_default(),
        (text, ..) => text.into_owned(),
    };
    if memchr::memchr(b'\r', text.as_bytes()).is_some() { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// `.ascii` emits the bytes that the file holds, as in other assemblers, so none may become U+FFFD.
fn keep_stray_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(STRAY_BYTES + u32::from(byte))));
    }
    text
}
