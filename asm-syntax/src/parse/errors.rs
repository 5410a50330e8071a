//! Turns a parse failure into an error message in the user's terms.

use crate::Span;
use crate::diag::Diagnostic;
use crate::lex::{Atom, Fault, Token, TokenKind};
use crate::source::stray_byte;
use crate::tree::{BinaryOp, Bracket, Joint, Text};

/// The code for a `\name` that no macro replaced.
pub const STRAY_PARAMETER: &str = "E0008";

/// `stuck` is where the grammar gave up, if that was before the end.
#[cold]
pub fn explain(text: Text, tokens: &[Token], stuck: Option<u32>) -> Diagnostic {
    if let Some(error) = tokens.iter().find_map(|&token| fault(text, token)) {
        return error;
    }
    // Ignore a trailing `@bits(...)`. It is well formed, or the check above would have returned.
    let tokens = tokens.split(|token| token.kind == TokenKind::Bits).next().unwrap_or_default();
    let index = stuck.map_or(tokens.len(), |at| tokens.partition_point(|token| token.span.start < at));
    let previous = tokens[..index].last().copied().filter(|token| token.span.start != token.span.end);
    let ends_value = |token: Token| token.kind.ends_value() || token.kind == TokenKind::Atom(Atom::Punct);
    let brackets = unbalanced(text, tokens);
    match (previous, tokens.get(index), brackets) {
        (Some(previous), _, Some(error)) if ends_value(previous) => error,
        (Some(previous), None, _) => missing_value(text, previous),
        (Some(previous), Some(&found), _) if !ends_value(previous) => {
            let error =
                expected(text, Some(found), &format!("a value after {}", quoted(text.at(previous.span))), found.span);
            match (previous.kind, found.kind) {
                (TokenKind::Binary(BinaryOp::Multiply), TokenKind::Binary(BinaryOp::Divide)) => {
                    error.note("`*/` closes no comment here; comments do not nest")
                }
                (TokenKind::Binary(_), TokenKind::Joint(Joint::Equals)) => error.note("write `a += 1` as `a = a + 1`"),
                _ => error,
            }
        }
        (Some(_), Some(&found), _) if matches!(found.kind, TokenKind::Binary(_) | TokenKind::Joint(_)) => {
            expected(text, Some(found), "the closing `|`", found.span)
                .note("an expression between bars needs parentheses, as in `|(1+2)|`")
        }
        (Some(_), Some(&found), _) => expected(text, Some(found), "a closing bracket or `|`", found.span),
        (None, found, _) => expected(text, found.copied(), "a name or a value", Span::default()),
    }
}

/// Builds an "expected X, found Y" error. It points at `end` if no token was found.
#[cold]
pub fn expected(text: Text, found: Option<Token>, wanted: &str, end: Span) -> Diagnostic {
    let Some(token) = found else {
        return Diagnostic::error("E0001", end, format!("expected {wanted}, found the end of the statement"))
            .label(format!("{wanted} must follow"));
    };
    fault(text, token).unwrap_or_else(|| {
        Diagnostic::error("E0001", token.span, format!("expected {wanted}, found {}", quoted(text.at(token.span))))
            .label(format!("expected {wanted}"))
    })
}

fn missing_value(text: Text, last: Token) -> Diagnostic {
    let message = format!("expected a value after {}, found the end of the statement", quoted(text.at(last.span)));
    let error = Diagnostic::error("E0001", last.span, message);
    match last.kind {
        TokenKind::Comma | TokenKind::Gap => error.label("add an operand, or remove this comma"),
        _ => error.label("a value must follow"),
    }
}

pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 40;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("`{}...`", &text[..cut]),
        None => format!("`{text}`"),
    }
}

fn closer(opener: TokenKind) -> Option<&'static str> {
    match opener {
        TokenKind::Open(Bracket::Round) | TokenKind::Apply(Bracket::Round) => Some(")"),
        TokenKind::Open(Bracket::Square) | TokenKind::Apply(Bracket::Square) => Some("]"),
        TokenKind::Open(Bracket::Curly) => Some("}"),
        TokenKind::OpenBar => Some("|"),
        _ => None,
    }
}

/// The first bracket that has no partner.
pub fn unbalanced(text: Text, tokens: &[Token]) -> Option<Diagnostic> {
    let mut open = Vec::new();
    for token in tokens {
        open.extend(closer(token.kind).map(|closer| (token.span, closer)));
        if !matches!(token.kind, TokenKind::Close(_) | TokenKind::CloseBar) {
            continue;
        }
        let found = text.at(token.span);
        match open.pop() {
            Some((_, closer)) if closer == found => {}
            Some((opener, closer)) => {
                return Some(
                    Diagnostic::error("E0003", token.span, format!("expected `{closer}`, found `{found}`"))
                        .label(format!("expected `{closer}`"))
                        .also(opener, "to close this"),
                );
            }
            None => {
                let error = Diagnostic::error("E0003", token.span, format!("this `{found}` closes nothing"));
                return Some(error.label("no bracket is open here"));
            }
        }
    }
    let (opener, closer) = open.pop()?;
    let end = tokens.last()?.span.end;
    Some(
        Diagnostic::error("E0003", opener, format!("this `{}` is never closed", text.at(opener)))
            .label("opened here")
            .also(Span::new(end, end), format!("the statement ends with no `{closer}`")),
    )
}

/// The error for a token that is wrong wherever it stands.
pub fn fault(text: Text, token: Token) -> Option<Diagnostic> {
    let TokenKind::Bad(fault) = token.kind else { return None };
    let (span, written) = (token.span, text.at(token.span));
    Some(match fault {
        Fault::Character => bad_character(written.chars().next().unwrap_or_default(), span),
        Fault::Number => bad_number(written, span),
        Fault::OpenString => {
            Diagnostic::error("E0005", span, "this string has no closing quote").label("a string must end on its line")
        }
        Fault::Quote => Diagnostic::error("E0005", span, "invalid character literal")
            .label("expected one ASCII character and a closing `'`")
            .note("a string takes double quotes"),
        Fault::Parameter if written == "\\" => {
            Diagnostic::error("E0006", span, "unexpected `\\`").label("a statement cannot continue on the next line")
        }
        Fault::Parameter => {
            Diagnostic::error(STRAY_PARAMETER, span, format!("{} is outside any macro", quoted(written)))
                .label("a backslash names a parameter of `.macro`, `.irp` or `.irpc`")
        }
        Fault::Bits => bad_bits(span),
    })
}

pub fn bad_bits(span: Span) -> Diagnostic {
    Diagnostic::error("E0009", span, "invalid `@bits`")
        .label("expected `@bits(MASK)` at the end of an instruction, with one integer of at most 128 bits")
}

pub fn bad_number(written: &str, span: Span) -> Diagnostic {
    let why = match written.as_bytes() {
        _ if written.contains('_') => "a number cannot hold `_`, and a name cannot start with a digit",
        [b'0', b'x' | b'X', ..] if written.contains('.') => "a hex float needs an exponent, as in `0x1.8p0`",
        [b'0', b'x' | b'X', ..] => "expected hex digits after `0x`: 0 to 9 and a to f",
        [b'0', b'b' | b'B', ..] => "expected binary digits after `0b`: 0 and 1",
        [b'0', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => "a leading 0 means octal, with digits 0 to 7",
        _ if written.contains('.') => "expected a float such as `1.5` or `2.5e-3`",
        _ => "expected decimal digits; a name cannot start with a digit",
    };
    Diagnostic::error("E0002", span, format!("invalid number {}", quoted(written))).label(why)
}

/// The Unicode look-alikes that word processors and PDF files substitute for ASCII characters.
fn look_alike(character: char) -> Option<(&'static str, &'static str)> {
    Some(match character {
        '\u{a0}' => ("no-break space", " "),
        '\u{202f}' => ("narrow no-break space", " "),
        '\u{2000}'..='\u{200a}' => ("typographic space", " "),
        '\u{3000}' => ("ideographic space", " "),
        '\u{200b}' => ("zero-width space", ""),
        '\u{ad}' => ("soft hyphen", ""),
        '\u{feff}' => ("byte order mark", ""),
        '\u{2212}' => ("minus sign", "-"),
        '\u{2010}' | '\u{2011}' => ("typographic hyphen", "-"),
        '\u{2013}' => ("en dash", "-"),
        '\u{2014}' => ("em dash", "-"),
        '\u{2018}' | '\u{2019}' => ("typographic quote", "'"),
        '\u{201c}' | '\u{201d}' => ("typographic double quote", "\""),
        '\u{d7}' => ("multiplication sign", "*"),
        '\u{ff0c}' => ("fullwidth comma", ","),
        '\u{ff1a}' => ("fullwidth colon", ":"),
        '\u{ff1b}' => ("fullwidth semicolon", ";"),
        '\u{ff08}' => ("fullwidth parenthesis", "("),
        '\u{ff09}' => ("fullwidth parenthesis", ")"),
        _ => return None,
    })
}

fn bad_character(character: char, span: Span) -> Diagnostic {
    let error = |what: String| Diagnostic::error("E0006", span, format!("unexpected {what}"));
    let number = format!("U+{:04X}", u32::from(character));
    if let Some((name, ascii)) = look_alike(character) {
        let advice = match ascii {
            "" => "remove it".to_owned(),
            " " => "write an ordinary space".to_owned(),
            _ => format!("write `{ascii}`"),
        };
        return error(format!("{name} ({number})")).label(advice).fix(span, ascii);
    }
    if let Some(byte) = stray_byte(character) {
        return error(format!("byte {byte:#04x}"))
            .label("this is not UTF-8, and may stand only in a comment or a string");
    }
    match character {
        '\0' => error("zero byte".into()).label("if the file is UTF-16, save it with a byte-order mark, or as UTF-8"),
        '#' => error("`#`".into())
            .label("in this syntax `#` starts a comment only at the start of a line; `//` does anywhere"),
        ';' => error("`;`".into()).label("this syntax has one statement to a line, and `//` for comments"),
        '?' => error("`?`".into()).label("there is no conditional operator; use `.if`"),
        _ if character.is_ascii_graphic() => {
            error(format!("character `{character}`")).label("this syntax has no use for it")
        }
        _ if character.is_alphanumeric() => {
            error(format!("character `{character}` ({number})")).label("a name is ASCII, unless it is in double quotes")
        }
        _ => error(format!("character {number}")).label("this may stand only in a comment or a string"),
    }
}

#[cold]
pub fn doubtful_octal(text: &str, span: Span) -> Diagnostic {
    let [octal, decimal] = [true, false].map(|octal| crate::literal::read_integer(text, octal).unwrap_or(u128::MAX));
    Diagnostic::warning(
        "W0012",
        crate::OCTAL,
        span,
        format!("as an integer {} is octal, and so is {octal}", quoted(text)),
    )
    .label(format!("maxas reads {decimal}; write the one that is meant, with no leading 0"))
}
