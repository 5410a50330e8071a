//! One operand of a valid instruction is spoiled, and the error has to point at it.

use std::ops::Range;

use gpuas_mc::isa::Machine;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{draw, encode, machines, text};

const DRAWS: usize = 4000;

fn runs(line: &str, inside: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let start = |piece: &str| piece.as_ptr() as usize - line.as_ptr() as usize;
    line.split(|character| !inside(character))
        .filter(|piece| !piece.is_empty())
        .map(|piece| start(piece)..start(piece) + piece.len())
        .collect()
}

/// What stands between blanks and commas after the mnemonic.
fn operands(machine: Machine, line: &str) -> Vec<Range<usize>> {
    let pieces = runs(line, |character| !" ,;".contains(character)).into_iter();
    pieces.skip_while(|piece| !machine.is_mnemonic(line[piece.clone()].split('.').next().unwrap())).skip(1).collect()
}

/// False for a piece of a call or a list.
fn is_whole(operand: &str) -> bool {
    !operand.contains(['(', ')']) && operand.matches('[').count() == operand.matches(']').count()
}

/// A number that is too large, a register that is one further, swapped letters, or an operand of another line.
fn spoil(operand: &str, stranger: &str, random: &mut SmallRng) -> String {
    let tokens = runs(operand, |character| character.is_ascii_alphanumeric() || character == '_');
    let Some(token) = tokens.get(random.random_range(0..tokens.len().max(1))) else { return stranger.into() };
    let word = &operand[token.clone()];
    let stem = word.trim_end_matches(|character: char| character.is_ascii_digit());
    let spoiled = match (random.random_range(0..3), word[stem.len()..].parse::<u64>()) {
        (0, _) if is_whole(stranger) && is_whole(operand) => return stranger.into(),
        _ if word.starts_with("0x") => "0x7123456789".into(),
        (1, Ok(number)) => format!("{stem}{}", number + 1),
        (_, Ok(number)) => format!("{stem}{}", number + 999),
        _ if word.len() > 2 => format!("{}{}{}{}", &word[..1], &word[2..3], &word[1..2], &word[3..]),
        _ => format!("{word}q"),
    };
    [&operand[..token.start], &spoiled, &operand[token.end..]].concat()
}

#[test]
fn errors_point_at_the_spoiled_operand() {
    let mut report = Vec::new();
    for machine in machines() {
        let mut random = SmallRng::seed_from_u64(4);
        let (mut refusals, mut astray, mut stranger) = (0, Vec::new(), "1".to_string());
        for _ in 0..DRAWS {
            let line = text(machine, draw(machine, &mut random).0).unwrap();
            let operands = operands(machine, &line);
            if operands.is_empty() || encode(machine, &line).is_err() {
                continue;
            }
            let operand = operands[random.random_range(0..operands.len())].clone();
            let spoiled = spoil(&line[operand.clone()], &stranger, &mut random);
            stranger = line[operand.clone()].into();
            let line = [&line[..operand.start], &spoiled, &line[operand.end..]].concat();
            let Err(error) = encode(machine, &line) else { continue };
            let (start, end) = (error.primary.span.start as usize, error.primary.span.end as usize);
            refusals += 1;
            if start >= operand.start + spoiled.len() || end <= operand.start || start == 0 {
                astray.push(format!("{line}   [{spoiled}] at `{}`: {}", &line[start..end], error.message));
            }
        }
        assert!(refusals > 1000, "{machine:?}: only {refusals} refusals");
        println!("{machine:?}: {} of {refusals} on the operand", refusals - astray.len());
        if astray.len() * 100 > refusals * 5 {
            report.push(format!("{machine:?}: {} of {refusals} astray:\n{}", astray.len(), astray[..15].join("\n")));
        }
    }
    assert!(report.is_empty(), "{}", report.join("\n\n"));
}
