//! Splits a text into words, strings and punctuation, and drops its comments.

use crate::Error;
use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"\s+")]
#[logos(skip(r"(//|#)[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Token<'a> {
    /// A number or a name.
    #[regex(r"[0-9A-Za-z_]+")]
    Word(&'a str),
    /// With its quotes, and any `b` before them.
    #[regex(r#"b?"([^"\\]|\\(.|\n))*""#)]
    #[regex(r"b?'([^'\\\n]|\\.)*'")]
    Quoted(&'a str),
    #[regex(r"[!-/:-@\[-`{-~]", priority = 0)]
    // The lifetime of a Rust constant, which starts no string.
    #[token("&'static")]
    // A comment that never ends.
    #[token("/*")]
    Mark(&'a str),
}

impl<'a> Token<'a> {
    pub fn text(self) -> &'a str {
        let (Self::Word(text) | Self::Quoted(text) | Self::Mark(text)) = self;
        text
    }
}

pub fn lex(text: &str) -> Result<Vec<Token<'_>>, Error> {
    Token::lexer(text).spanned().map(|(token, span)| token.map_err(|()| super::not_hex(&text[span]))).collect()
}

/// All that is not a separator or an `offset:`.
pub fn words<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let joins_bytes = tokens.windows(4).any(|window| match window {
        [Token::Word(first), Token::Mark(":"), Token::Word(second), Token::Mark(":")] => {
            first.len() == 2 && second.len() == 2
        }
        _ => false,
    });
    let mut words = Vec::new();
    for token in tokens {
        match token {
            Token::Mark("," | ";" | "[" | "]" | "\\" | "\"" | "'") => {}
            Token::Mark(":") if joins_bytes => {}
            Token::Mark(":") => _ = words.pop(),
            _ => words.push(token.text()),
        }
    }
    words
}
