//! Finds the parts of a text cubin that its listing does not reproduce. Whitespace and the spelling of numbers are
//! ignored.

use gpuas_objfmt::compare::{Name, take_pairs};
use gpuas_syntax::decode;
use logos::Logos;

use super::parse::{Token, word};

/// A field, the start or end of a block, or a word.
#[derive(PartialEq, Eq, Hash)]
enum Item {
    Text(String),
    Number(u32),
}

/// Splits a text cubin into items, each with its line number.
fn items(file: &[u8]) -> Vec<(usize, Item)> {
    let text = decode(file.to_vec());
    let (mut items, mut is_value) = (Vec::<(usize, Item)>::new(), false);
    for (number, line) in (1..).zip(text.lines()) {
        for (token, span) in Token::lexer(line).spanned() {
            let continues = is_value || matches!(token, Ok(Token::Open | Token::Equals));
            match (items.last_mut(), &line[span]) {
                (Some((_, Item::Text(item))), text) if continues => item.extend([" ", text]),
                (_, text) => items.push((number, word(text).map_or_else(|| Item::Text(text.into()), Item::Number))),
            }
            is_value = token == Ok(Token::Equals);
        }
    }
    items
}

pub fn compare(file: &[u8], copy: &[u8]) -> Vec<String> {
    let (old, new) = (items(file), items(copy));
    let same = old.iter().zip(&new).take_while(|(old, new)| old.1 == new.1).count();
    if same == old.len() && same == new.len() {
        return Vec::new();
    }
    let [mut lost, mut added] = [&old, &new].map(|items| {
        let texts = items.iter().filter_map(|(line, item)| match item {
            Item::Text(text) if text != "}" => Some((*line, text.trim_end_matches(" {"))),
            _ => None,
        });
        texts.collect::<Vec<_>>()
    });
    take_pairs(&mut lost, &mut added, |&(_, text)| text);
    let mut found: Vec<_> = lost.iter().map(|(line, text)| format!("loses {} on line {line}", Name(text))).collect();
    found.extend(added.iter().map(|(_, text)| format!("adds {}", Name(text))));
    if found.is_empty() {
        let line = old.get(same).or(old.last()).map_or(1, |item| item.0);
        found.push(format!("changes the order or the words of the text, first on line {line}"));
    }
    found
}
