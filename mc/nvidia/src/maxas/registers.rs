//! The lines of a `<REGISTER_MAPPING>`: `0-7 : a<0-7>` gives numbers in order, `8 = x, y` one number to all, and
//! `9-15 ~ i, j[2]` lets gpuas choose, perhaps in a bank.

use gpuas_mc::isa::Reg;
use gpuas_mc::{Context, Pool, quoted};
use gpuas_syntax::diag::Result;
use gpuas_syntax::tree::Text;

use super::{malformed, span_of};
use crate::sass::{ZERO, class};

/// One of the names that a pattern stands for.
struct Name<'a> {
    text: String,
    pattern: &'a str,
    /// The pattern without its numbers, which names the first of a run.
    stem: Option<String>,
    bank: Option<u16>,
}

/// `4` or `00-63`, as numbers and the digits that each is written with.
fn range(text: &str) -> Option<impl Iterator<Item = (u16, usize)>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let width = if first.trim().starts_with('0') { first.trim().len() } else { 1 };
    let (first, last): (u16, u16) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (last.checked_sub(first)? <= ZERO).then(|| (first..=last).map(move |number| (number, width)))
}

fn expand<'a>(pattern: &'a str, names: &mut Vec<Name<'a>>) -> Option<()> {
    let (body, bank) = match pattern.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((body, bank)) => (body, Some(bank.parse().ok().filter(|&bank| bank < 4)?)),
        None => (pattern, None),
    };
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let Some((prefix, rest)) = body.split_once('<') else {
        names.push(Name { text: body.into(), pattern, stem: None, bank });
        return (is_word(body) && !body.is_empty()).then_some(());
    };
    let (numbers, suffix) =
        rest.split_once('>').filter(|(_, suffix)| is_word(prefix) && is_word(suffix) && !prefix.is_empty())?;
    for part in numbers.split('|') {
        let name = |(number, width)| Name {
            text: format!("{prefix}{number:0width$}{suffix}"),
            pattern,
            stem: Some([prefix, suffix].concat()),
            bank,
        };
        names.extend(range(part).filter(|_| names.len() <= ZERO.into())?.map(name));
    }
    Some(())
}

pub(super) fn map(cx: &mut Context, line: Text, code: &str) -> Result<()> {
    let (span, at) = (span_of(line, code), code.find([':', '~', '=']));
    let at =
        at.ok_or_else(|| malformed(span, "this is no mapping", "expected numbers, then `:`, `~` or `=`, then names"))?;
    let (mut numbers, mut names) = (Vec::new(), Vec::new());
    for part in code[..at].split(',').map(str::trim) {
        numbers.extend(range(part).into_iter().flatten().map(|(number, _)| number));
        if range(part).is_none() || numbers.len() > ZERO.into() || numbers.last() >= Some(&ZERO) {
            return Err(malformed(
                span_of(line, part),
                format!("{} is no range of registers", quoted(part)),
                "expected numbers from 0 to 254",
            ));
        }
    }
    for pattern in code[at + 1..].trim_end_matches(',').split(',').map(str::trim) {
        expand(pattern, &mut names).ok_or_else(|| {
            malformed(
                span_of(line, pattern),
                format!("{} is no name for registers", quoted(pattern)),
                "expected `name` or `name<0-3|8>`",
            )
        })?;
    }
    let how = code.as_bytes()[at];
    if if how == b'=' { numbers.len() > 1 } else { numbers.len() < names.len() } {
        let label = if how == b'=' { "expected one register before `=`" } else { "each name needs its own" };
        return Err(malformed(
            span,
            format!("this line has {} registers and {} names", numbers.len(), names.len()),
            label,
        ));
    }
    let file = cx.selection.target.pipeline.file(class::GPR).expect("SASS has general registers");
    for (index, Name { text, pattern, stem, bank }) in names.iter().enumerate() {
        let name_span = span_of(line, pattern);
        if how == b'~' {
            let in_bank =
                numbers.iter().copied().filter(|number| bank.is_none_or(|bank| number % u16::from(file.banks) == bank));
            let own =
                Some(in_bank.collect::<Vec<_>>()).filter(|own| !own.is_empty()).unwrap_or_else(|| numbers.clone());
            cx.declare_registers(text, name_span, file, 1, Some(Pool { span, numbers: own }))?;
            continue;
        }
        let number = numbers[if how == b'=' { 0 } else { index }];
        cx.name_register(text, Reg::new(class::GPR, number, 1), name_span, "")?;
        let starts_run =
            how == b':' && number % 2 == 0 && numbers.is_sorted_by(|a, b| a + 1 == *b) && index + 1 < names.len();
        if let Some(stem) = stem.as_ref().filter(|stem| starts_run && !cx.names_a_register(stem)) {
            cx.name_register(stem, Reg::new(class::GPR, number, 1), name_span, text)?;
        }
    }
    Ok(())
}
