//! Reads arrays and strings from C, Rust and Python source.

use crate::Error;

use super::numbers::{prefixed, run, width};
use super::token::{self, Token};
use super::{HexReader, not_hex, refuse};

/// Types whose names do not end in a bit width. `long` is left out, since its size varies.
const TYPES: [(usize, &[&str]); 4] = [
    (1, &["char", "uchar", "byte", "bytes", "bytearray", "BYTE", "GLubyte", "GLbyte", "cl_uchar", "'B'", "\"B\""]),
    (2, &["short", "ushort", "WORD", "GLushort", "GLshort", "cl_ushort", "'H'", "\"H\""]),
    (8, &["QWORD", "cl_ulong", "'Q'", "\"Q\""]),
    (4, &["uint", "DWORD", "UINT", "GLuint", "GLint", "cl_uint", "'I'", "\"I\""]),
];
/// The prefixes of types whose names end in a bit width, as in `u32`, `uint32_t` and `GLuint64`.
const STEMS: [&str; 9] = ["u", "i", "s", "__u", "uint", "int", "u_int", "GLuint", "NvU"];

/// How many brackets may come before the first element.
const DEEPEST: usize = 8;

/// The size of a type with its bits in its name.
fn sized(name: &str) -> Option<usize> {
    let name = name.strip_suffix("_t").unwrap_or(name);
    let (stem, bits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let size = ["8", "16", "32", "64"].iter().position(|&known| known == bits).map(|exponent| 1 << exponent);
    size.filter(|_| STEMS.contains(&stem))
}

/// The size of an element, from the tokens around an array.
fn element_size<'a>(around: impl Iterator<Item = &'a Token<'a>> + Clone) -> Option<usize> {
    // Skip the array's own name, even if it looks like a type.
    let followers = around.clone().skip(1).map(|token| token.text()).chain([""]);
    let is_name = |next: &str| matches!(next, "[" | ":" | "=");
    let words: Vec<_> = around.zip(followers).filter(|(_, next)| !is_name(next)).map(|(word, _)| word.text()).collect();
    let named = TYPES.iter().find(|(_, names)| names.iter().any(|name| words.contains(name))).map(|(size, _)| *size);
    words.iter().find_map(|word| sized(word)).or(named).or(match words.iter().filter(|&&word| word == "long").count() {
        0 => words.iter().any(|&word| word == "int" || word == "unsigned").then_some(4),
        1 => None,
        _ => Some(8),
    })
}

struct Element<'a> {
    text: &'a str,
    value: i128,
    /// The size that the number's suffix gives, as in `1u32` and `1ull`.
    size: Option<usize>,
    /// The size that its digits need.
    width: usize,
    /// Whether it has every digit of that width.
    is_padded: bool,
}

fn element<'a>(tokens: &[Token<'a>]) -> Result<Element<'a>, Error> {
    let (sign, text) = match *tokens {
        [Token::Word(text)] => (1, text),
        [Token::Mark("-"), Token::Word(text)] => (-1, text),
        _ => return Err(not_hex(&tokens.iter().map(|token| token.text()).collect::<Vec<_>>().join(" "))),
    };
    let (number, suffix) = text.split_at(text.find(['u', 'U', 'l', 'L', 'i']).unwrap_or(text.len()));
    let number = number.replace('_', "");
    let (digits, radix) = match (prefixed(&number), number.strip_prefix("0b")) {
        (Some(digits), _) => (digits, 16),
        (_, Some(digits)) => (digits, 2),
        _ => (&*number, if number.starts_with('0') { 8 } else { 10 }),
    };
    let size = sized(suffix).or(suffix.to_ascii_lowercase().contains("ll").then_some(8));
    let is_suffix = size.is_some() || suffix.chars().all(|c| "uUlL".contains(c));
    let value = u64::from_str_radix(digits, radix).ok().filter(|_| is_suffix).ok_or_else(|| not_hex(text))?;
    let width = if radix == 16 { width(digits) } else { width(&format!("{value:x}")) };
    Ok(Element {
        text,
        value: sign * i128::from(value),
        size,
        width,
        is_padded: radix == 16 && digits.len() == 2 * width,
    })
}

/// The bytes of a string with escapes. `\x` takes two digits, as in Python and Rust.
fn unescape(text: &str) -> Result<Vec<u8>, Error> {
    const LETTERS: [(u8, u8); 10] = [
        (b'n', b'\n'),
        (b'r', b'\r'),
        (b't', b'\t'),
        (b'a', 7),
        (b'b', 8),
        (b'v', 11),
        (b'f', 12),
        (b'\\', b'\\'),
        (b'\'', b'\''),
        (b'"', b'"'),
    ];
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let octal = escape.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        let (byte, length) = match escape.bytes().next() {
            Some(b'\n') => {
                rest = escape.trim_start();
                continue;
            }
            Some(b'x') => (escape.get(1..3).and_then(|digits| u8::from_str_radix(digits, 16).ok()), 3),
            _ if octal > 0 => (u8::from_str_radix(&escape[..octal], 8).ok(), octal),
            first => (LETTERS.iter().find(|(letter, _)| Some(*letter) == first).map(|(_, byte)| *byte), 1),
        };
        bytes.push(byte.ok_or_else(|| refuse(format!("`\\{escape:.3}` is not the escape of a byte")))?);
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Ok(bytes)
}

/// Whether the bracket at `at` begins an array's elements, and not its length or its type, or a block.
fn opens_array(tokens: &[Token], at: usize) -> bool {
    let text = |at: Option<usize>| at.and_then(|at| tokens.get(at)).map_or("", |token| token.text());
    let (bracket, before) = (text(Some(at)), text(at.checked_sub(1)));
    let first = tokens[at..].iter().take(DEEPEST).find(|token| !matches!(token, Token::Mark("{" | "[" | "(" | "-")));
    let Some(Token::Word(first)) = first else { return false };
    let is_value = matches!((text(at.checked_sub(2)), before), (_, "=" | "!") | ("=", "&"));
    match bracket {
        _ if is_value && bracket != "(" => true,
        _ if !first.starts_with(|c: char| c.is_ascii_digit()) => false,
        "[" => matches!(before, "" | "&" | "(" | ","),
        "(" => matches!(before, "" | "="),
        _ => true,
    }
}

/// The position of the bracket that closes the first of `tokens`.
fn closing(tokens: &[Token]) -> Result<usize, Error> {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += match token {
            Token::Mark("{" | "[" | "(") => 1,
            Token::Mark("}" | "]" | ")") => -1,
            _ => 0,
        };
        depth == 0
    };
    tokens.iter().position(closes).ok_or_else(|| refuse("an array has no closing bracket".into()))
}

impl HexReader {
    /// Every array, one after another; or if there is none, every string.
    pub(super) fn source(&mut self, tokens: &[Token]) -> Result<(), Error> {
        let (mut statement, mut at, mut has_arrays) = (0, 0, false);
        let mut is_in_type = false;
        while let Some(&token) = tokens.get(at) {
            match token {
                // Rust has a `;` inside `[u32; 4]`.
                Token::Mark(";") if !is_in_type => statement = at,
                Token::Mark("{" | "[" | "(") if opens_array(tokens, at) => {
                    let end = at + closing(&tokens[at..])?;
                    // As in `array([1], dtype=uint32)`.
                    let is_argument = tokens.get(end + 1) == Some(&Token::Mark(","));
                    let after = tokens[end + 1..]
                        .iter()
                        .take_while(|token| is_argument && !matches!(token, Token::Mark(")" | ";" | "{" | "[" | "}")));
                    self.array(&tokens[at + 1..end], element_size(tokens[statement..at].iter().chain(after)))?;
                    (statement, at, has_arrays) = (end, end, true);
                }
                Token::Mark(bracket @ ("[" | "]")) => is_in_type = bracket == "[",
                _ => {}
            }
            at += 1;
        }
        if has_arrays { Ok(()) } else { self.strings(tokens) }
    }

    fn array(&mut self, tokens: &[Token], declared: Option<usize>) -> Result<(), Error> {
        let items = tokens.split(|token| matches!(token, Token::Mark("," | "{" | "}" | "[" | "]" | "(" | ")")));
        let elements: Vec<_> = items.filter(|item| !item.is_empty()).map(element).collect::<Result<_, _>>()?;
        let widest = elements.iter().map(|element| element.width).max().unwrap_or(1);
        let is_evident =
            widest >= self.unit || elements.iter().all(|element| element.is_padded && element.width == widest);
        let size = declared.or(elements.iter().find_map(|element| element.size));
        if size.is_none() && !is_evident {
            let (bits, fills_words) = (widest * 8, (elements.len() * widest).is_multiple_of(self.unit));
            let why = format!("the array's type is not known, and its elements could have {bits} bits or more");
            if !fills_words {
                return Err(refuse(why).note("declare it with a type such as `uint8_t` or `uint32_t`"));
            }
            self.doubt.get_or_insert(format!("{why}; they are taken to have {bits}"));
        }
        elements.iter().try_for_each(|element| self.word(element.text, element.value, size.unwrap_or(widest)))
    }

    /// Strings of bytes, or else strings of hex text.
    fn strings(&mut self, tokens: &[Token]) -> Result<(), Error> {
        let quoted = || tokens.iter().filter(|token| matches!(token, Token::Quoted(_))).map(|token| token.text());
        let contents = || quoted().map(|text| &text[1 + usize::from(text.starts_with('b'))..text.len() - 1]);
        if quoted().next().is_none() {
            return Err(refuse("expected an array of numbers or a string, and found neither".into()));
        }
        if quoted().any(|text| text.starts_with('b') || text.contains('\\')) {
            return contents().try_for_each(|text| unescape(text).map(|bytes| self.code.extend(bytes)));
        }
        let text = contents().collect::<Vec<_>>().join(" ");
        if tokens.iter().any(|token| matches!(token.text(), "fromhex" | "unhexlify")) {
            return run(&text.replace(' ', "")).map(|bytes| self.code.extend(bytes));
        }
        self.list(&token::lex(&text)?)
    }
}
