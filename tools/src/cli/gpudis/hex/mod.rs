//! Reads machine code from the hex text that people paste.

mod array;
mod dump;
mod numbers;
mod token;

use crate::{Diagnostic, Error};
use token::Token;

/// What has been read so far.
struct HexReader {
    /// The bytes in the target's shortest instruction.
    unit: usize,
    code: Vec<u8>,
    /// If the text is ambiguous, a sentence about the first ambiguity.
    doubt: Option<String>,
}

/// The code, and a warning if the text could also be read in another way.
pub fn parse(text: Vec<u8>, unit: usize) -> Result<(Vec<u8>, Option<Diagnostic>), Error> {
    let text = gpuas_syntax::decode(text);
    let mut reader = HexReader { unit, code: Vec::new(), doubt: None };
    if text.contains("encoding:") {
        for rest in text.split("encoding:").skip(1) {
            reader.numbers(&token::words(&token::lex(rest.split(']').next().unwrap_or(rest))?), Some(1))?;
        }
    } else if let Some(rows) = dump::rows(&text) {
        reader.dump(&rows)?;
    } else {
        let tokens = token::lex(&text)?;
        match tokens.iter().any(|token| matches!(token, Token::Mark("{" | "=" | "(") | Token::Quoted(_))) {
            true => reader.source(&tokens)?,
            false => reader.list(&tokens)?,
        }
    }
    Ok((reader.code, reader.doubt.map(|doubt| crate::programs::warning("W1021", doubt))))
}

fn refuse(message: String) -> Error {
    Error::new("E1005", message)
}

fn not_hex(word: &str) -> Error {
    refuse(format!("expected a hex number of at most 64 bits, found `{word:.40}`"))
        .note("the forms are bytes (`00 00 81 bf`), words (`0xbf810000`), arrays, and dumps such as xxd's")
}
