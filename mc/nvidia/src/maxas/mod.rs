//! Reads maxas's sources. Its markup is turned into the shared language line by line, from the first tag on.

mod instructions;
mod registers;

use gpuas_mc::{Context, quoted};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::Text;
use rustc_hash::FxHashMap;

/// Tags that stand for a directive.
const DIRECTIVES: [(&str, &str); 4] = [
    ("<SCHEDULE_BLOCK>", ".schedule"),
    ("</SCHEDULE_BLOCK>", ".endschedule"),
    ("<ORDERED>", ".ordered"),
    ("</ORDERED>", ".endordered"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Registers,
    Constants,
    Comment,
}

const SECTIONS: [(&str, Section); 3] = [
    ("REGISTER_MAPPING>", Section::Registers),
    ("CONSTANT_MAPPING>", Section::Constants),
    ("COMMENT>", Section::Comment),
];

#[derive(Default)]
pub struct Markup {
    /// Whether there has been a tag.
    is_active: bool,
    /// With its opening tag, and the name in that.
    open: Option<(Section, Span, &'static str)>,

    constants: FxHashMap<String, String>,
}

/// The span of `part`, which lies in `line`.
pub(crate) fn span_of(line: Text, part: &str) -> Span {
    let start = line.base + (part.as_ptr().addr() - line.text.as_ptr().addr()) as u32;
    Span::new(start, start + part.len() as u32)
}

fn without_comment(text: &str) -> &str {
    text[..text.find('#').into_iter().chain(text.find("//")).min().unwrap_or(text.len())].trim()
}

fn malformed(span: Span, message: impl Into<String>, label: &str) -> Diagnostic {
    Diagnostic::error("E0641", span, message).label(label)
}

impl Markup {
    /// Rewrites the line at the start of `rest`. Returns the spans to replace and their new text.
    #[inline]
    pub fn rewrite(&mut self, cx: &mut Context, rest: Text) -> Vec<(Span, String)> {
        let start = rest.text.trim_start_matches([' ', '\t']).as_bytes();
        if !self.is_active && !matches!(start, [b'<', ..] | [b'[', b'+' | b'-', ..]) {
            return Vec::new();
        }
        self.is_active = true;
        cx.set_reuse_flags();
        let line = Text { text: rest.text.lines().next().unwrap_or_default(), ..rest };
        self.translate(cx, line).unwrap_or_else(|error| {
            cx.messages.report(error);
            vec![(span_of(line, line.text), String::new())]
        })
    }

    fn translate(&mut self, cx: &mut Context, line: Text) -> Result<Vec<(Span, String)>> {
        let code = without_comment(line.text);
        let (span, nothing) = (span_of(line, code), || Ok(vec![(span_of(line, code), String::new())]));
        let perl =
            ["<CODE", "[+", "[-"].into_iter().filter_map(|mark| Some(&code[code.find(mark)?..][..mark.len()])).next();
        match (self.open, perl) {
            _ if code.is_empty() => Ok(Vec::new()),

            (Some((_, _, name)), _) if code.strip_prefix("</") == Some(name) => {
                self.open = None;
                nothing()
            }
            (Some((Section::Comment, ..)), _) => nothing(),
            // An address may have a negative offset and no register.
            (_, Some(mark)) if !code.ends_with(';') || mark != "[-" || code.contains("-]") => {
                let error = Diagnostic::error("E0640", span_of(line, mark), "gpuas does not run Perl")
                    .label("the rest of the source was not read")
                    .note("run the Perl first and assemble what it prints, or write it with `.rept` and `.macro`");
                cx.messages.abandon(error.note("`gpuas --explain E0640` shows how"));
                nothing()
            }
            (Some((Section::Registers, ..)), _) => registers::map(cx, line, code).and(nothing()),
            (Some((Section::Constants, ..)), _) => {
                let (name, value) = code
                    .split_once(':')
                    .ok_or_else(|| malformed(span, "this is no mapping", "expected `name : value`"))?;
                self.constants.insert(name.trim().into(), value.trim().into());
                nothing()
            }
            _ if code.starts_with('<') => Ok(vec![(span, self.tag(code, span)?)]),
            _ if code.starts_with('.') => Ok(Vec::new()),
            _ => instructions::translate(&self.constants, line, code),
        }
    }

    fn tag(&mut self, tag: &str, span: Span) -> Result<String> {
        if let Some(&(name, section)) = SECTIONS.iter().find(|section| tag.strip_prefix('<') == Some(section.0)) {
            self.open = Some((section, span, name));
            return Ok(String::new());
        }
        let file = tag.strip_prefix("<INCLUDE").and_then(|rest| rest.trim_start().strip_prefix("file="));
        let include = file.map(|file| format!(".include {}", file.trim_end_matches(['/', '>', ' '])));
        let directive = DIRECTIVES.iter().find(|known| known.0 == tag).map(|known| known.1.into());
        include.or(directive).ok_or_else(|| {
            malformed(span, format!("{} is no tag of maxas's that can stand here", quoted(tag)), "unknown tag")
        })
    }

    pub fn end(&self) -> Result<()> {
        self.open.map_or(Ok(()), |(_, span, name)| {
            Err(malformed(span, "this section is never closed", &format!("expected `</{name}`")))
        })
    }
}
