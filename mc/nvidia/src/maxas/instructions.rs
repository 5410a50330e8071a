//! Translates the instructions that maxas spells differently from nvdisasm.

use gpuas_syntax::Span;
use gpuas_syntax::diag::Result;
use gpuas_syntax::tree::Text;
use rustc_hash::FxHashMap;

use super::{malformed, span_of};

type Pieces = Vec<(Span, String)>;

/// Modifiers that maxas treats as aliases of others with the same bits, or accepts and ignores.
const MODIFIERS: [(&str, &str, &str); 9] = [
    ("LDG", "CS", ".CI"),
    ("LDG", "WT", ".CV"),
    ("STG", "CI", ".CS"),
    ("STG", "CV", ".WT"),
    ("STS", "U", ""),
    ("STS", "CI", ""),
    ("STS", "CG", ""),
    ("LDS", "CI", ""),
    ("LDS", "CG", ""),
];

fn modifiers(line: Text, mnemonic: &str) -> Pieces {
    let mut words = mnemonic.split('.');
    let base = words.next().unwrap_or_default();
    let respell = |word: &str| {
        let (.., new) = MODIFIERS.iter().find(|known| (known.0, known.1) == (base, word))?;
        let span = span_of(line, word);
        Some((Span::new(span.start - 1, span.end), new.to_string()))
    };
    words.filter_map(respell).collect()
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The mapped constants in `text`, and the decimal numbers that would be read as octal.
fn substitutions<'a>(constants: &FxHashMap<String, String>, text: &'a str, may_map: bool) -> Vec<(&'a str, String)> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find(is_word_character) {
        let follows_dot = rest[..start].ends_with('.');
        rest = &rest[start..];
        let word = rest.split(|next| !is_word_character(next)).next().unwrap_or_default();
        let index =
            rest[word.len()..].strip_prefix('[').and_then(|after| after.split_once(']')).map(|(index, _)| index);
        let indexed = index.map(|index| &rest[..word.len() + index.len() + 2]);
        let mapped =
            indexed.into_iter().chain([word]).find_map(|name| Some((name, constants.get(name).filter(|_| may_map)?)));
        match mapped {
            Some((name, value)) => found.push((name, substituted(constants, value, false))),
            None if word.starts_with('0')
                && !follows_dot
                && word.len() > 1
                && let Ok(number) = word.parse::<u64>() =>
            {
                found.push((word, number.to_string()))
            }
            None => {}
        }
        rest = &rest[mapped.map_or(word, |(name, _)| name).len()..];
    }
    found
}

fn substituted(constants: &FxHashMap<String, String>, text: &str, may_map: bool) -> String {
    let (line, mut out) = (Text { text, base: 0 }, text.to_owned());
    for (old, new) in substitutions(constants, text, may_map).into_iter().rev() {
        let span = span_of(line, old);
        out.replace_range(span.start as usize..span.end as usize, &new);
    }
    out
}

/// The instructions of a 32-bit product, each without the control code and guard that all of them get.
fn product(mnemonic: &str, operands: &str) -> Option<Vec<String>> {
    let (base, kind) = mnemonic.rsplit_once('.')?;
    Some(match (kind, &operands.split(',').map(str::trim).collect::<Vec<_>>()[..]) {
        (_, [d, a, ..]) if d == a => return None,
        ("LO", [d, a, b, c, x]) => vec![
            format!("{base}.MRG {x}, {a}, {b}.H1, RZ"),
            format!("{base} {d}, {a}, {b}, {c}"),
            format!("{base}.PSL.CBCC {d}, {a}.H1, {x}.H1, {d}"),
        ],
        ("LO2", [d, a, b, c]) => {
            vec![format!("{base} {d}, {a}, {b}, {c}"), format!("{base}.PSL {d}, {a}.H1, {b}, {d}")]
        }
        ("LO2C", [d, a, b, c]) => {
            vec![format!("{base} {d}, {a}, {b}, {c}"), format!("{base}.PSL {d}, {a}, {b}.H1, {d}")]
        }
        _ => return None,
    })
}

/// `code` is the line without its comment.
pub(super) fn translate(constants: &FxHashMap<String, String>, line: Text, code: &str) -> Result<Pieces> {
    let mut words = code.split_whitespace();
    let Some(control) = words.next().filter(|control| control.matches(':').count() == 4) else {
        return Ok(substitutions(constants, code, true)
            .into_iter()
            .map(|(old, new)| (span_of(line, old), new))
            .collect());
    };
    let Some(mnemonic) = words.find(|word| !word.starts_with('@')).map(|word| word.trim_end_matches(';')) else {
        return Ok(Vec::new());
    };
    let after = line.at(Span::new(span_of(line, mnemonic).end, span_of(line, code).end));
    let (operands, remark) = after.split_once(';').unwrap_or((after, &after[after.len()..]));
    let mut pieces = if mnemonic.starts_with("XMAD")
        && [".LO", ".LO2", ".LO2C"].iter().any(|kind| mnemonic.ends_with(kind))
    {
        let whole = span_of(line, mnemonic).to(span_of(line, operands));
        let steps = product(mnemonic, &substituted(constants, operands, true)).ok_or_else(|| {
            let label = "expected `d, a, b, c` with `d` other than `a`, and for `.LO` a spare register";
            malformed(whole, format!("these operands do not suit `{mnemonic}`"), label)
        })?;
        vec![(whole, steps.join(&format!("; {}", line.at(Span::new(span_of(line, control).start, whole.start)))))]
    } else {
        let values = substitutions(constants, operands, true).into_iter().map(|(old, new)| (span_of(line, old), new));
        modifiers(line, mnemonic).into_iter().chain(values).collect::<Pieces>()
    };
    // maxas takes whatever follows the instruction as a comment.
    pieces.extend(
        (!remark.trim().is_empty() && !remark.contains(';')).then(|| (span_of(line, remark), format!(" //{remark}"))),
    );
    Ok(pieces)
}
