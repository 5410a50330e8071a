//! Colours a listing for a terminal.

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};

const COMMENT: Style = Style::new().dimmed();
const LABEL: Style = AnsiColor::Yellow.on_default();
const DIRECTIVE: Style = AnsiColor::Magenta.on_default();
const MNEMONIC: Style = AnsiColor::Green.on_default().bold();
const NUMBER: Style = AnsiColor::Cyan.on_default();

pub fn highlight(listing: &str) -> String {
    let mut out = String::with_capacity(listing.len() * 2);
    for line in listing.lines() {
        highlight_line(line, &mut out);
        out.push('\n');
    }
    out
}

fn highlight_line(mut rest: &str, out: &mut String) {
    let is_word = |c: char| c.is_alphanumeric() || "_.$@!#".contains(c);
    let mut before_mnemonic = true;
    while let Some(first) = rest.chars().next() {
        let until = |end: &str, from: usize| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        let item = || rest.split_whitespace().next().unwrap_or(rest);
        let (length, style) = match first {
            '/' if rest.starts_with("//") => (rest.len(), COMMENT),
            '/' if rest.starts_with("/*") => (until("*/", 2), COMMENT),
            '"' => (until("\"", 1), Style::new()),
            _ if first.is_whitespace() => (rest.len() - rest.trim_start().len(), Style::new()),
            _ if before_mnemonic && item().ends_with(':') => (item().len(), LABEL),
            // SASS's control codes.
            _ if before_mnemonic && item().contains(':') => (item().len(), COMMENT),
            // Tesla's condition.
            '(' if before_mnemonic => (until(")", 1), Style::new()),
            _ if is_word(first) => {
                let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
                let is_guard = first == '@' || first == '$' || &rest[..length] == "not";
                let style = match first {
                    '0'..='9' => NUMBER,
                    _ if !before_mnemonic || is_guard => Style::new(),
                    '.' => DIRECTIVE,
                    _ => MNEMONIC,
                };
                before_mnemonic &= is_guard;
                (length, style)
            }
            _ => (first.len_utf8(), Style::new()),
        };
        _ = write!(out, "{style}{}{style:#}", &rest[..length]);
        rest = &rest[length..];
    }
}
