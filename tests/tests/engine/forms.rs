//! Forms with values give what their text does.

use gpuas::{Disassembler, Target};
use gpuas_mc::isa::tables::Pattern;
use gpuas_mc::isa::{Dissected, Form, Given, Reg, TextEncoder, Word, Written};
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

use crate::{MACHINES, draw, encode, machine, machines, text};

const DRAWS: usize = 400;

#[test]
fn the_parts_of_a_decoded_instruction_encode_it_again() {
    // Past Maxwell's first control word, and at one of Volta's instructions.
    const OFFSET: usize = 16;
    for (cpu, syntax, stage) in MACHINES {
        let (machine, target) = (machine(cpu, syntax, stage), Target::new().cpu(cpu).syntax(syntax));
        let disassembler = Disassembler::new(&stage.into_iter().fold(target, Target::stage)).unwrap();
        let (mut random, mut last, mut tried) = (SmallRng::seed_from_u64(11), vec![None; 33], 0);
        for _ in 0..DRAWS {
            let ((word, bytes), mut code) = (draw(machine, &mut random), vec![0; 64]);
            machine.store(&mut code, OFFSET, Pattern { value: word, mask: machine.isa.cut(Word::ALL, bytes) });
            let instruction = disassembler.decode(&code, OFFSET).unwrap();
            let Some((form, operands)) = instruction.parts() else { continue };
            let text = instruction.text().unwrap();
            assert!(instruction.mnemonic().is_some_and(|mnemonic| text.contains(mnemonic)), "{machine:?}: {text}");
            let used = [instruction.reads(), instruction.writes()].concat();
            assert!(used.iter().all(|&register| disassembler.register_name(register).is_some()), "{machine:?}: {text}");
            // It is written over another of its length.
            let Some(mut other) = last[instruction.bytes().len()].replace(code.clone()) else { continue };
            form.encode(&operands, &mut other, OFFSET).unwrap_or_else(|error| panic!("{machine:?}: {text}: {error}"));
            assert_eq!(other, code, "{machine:?}: {text} as {form:?}");
            tried += 1;
        }
        assert!(tried > DRAWS / 2, "{machine:?}: {tried}");
    }
}

fn changed(value: Given, random: &mut SmallRng) -> Given {
    let small = random.next_u32() as i64 % 70 - 20;
    match (random.next_u32() % 16, value) {
        (0, _) => Given::Int(small),
        (1, _) => Given::Int(random.next_u32().into()),
        (2, _) => Given::Float(small as f64 / 4.0),
        (3, Given::Register(reg)) => Given::Register(Reg { index: random.next_u32() as u16 % 300, ..reg }),
        (4 | 6 | 7, Given::Register(reg)) => {
            Given::Register(Reg { index: reg.index ^ 1 << (random.next_u32() % 8), ..reg })
        }
        (4 | 6, Given::Int(value)) => Given::Int(value ^ 1 << (random.next_u32() % 16)),
        (5, Given::Register(reg)) => Given::Register(Reg { class: random.next_u32() as u8 % 4, ..reg }),
        _ => value,
    }
}

#[test]
fn a_form_gives_what_its_line_does_for_any_values() {
    for machine in machines() {
        let (mut random, mut encoder) = (SmallRng::seed_from_u64(12), TextEncoder::new(machine));
        let (mut taken, mut refused, mut only_as_text) = (0, 0, Vec::new());
        for _ in 0..DRAWS {
            let Some(line) = text(machine, draw(machine, &mut random).0) else { continue };
            let Some(Dissected { operands, .. }) = Dissected::of(machine, &line) else { continue };
            let form = Form::new(machine, &Written::template(&line, &operands)).unwrap();
            // The later ones take the shortcuts that the first have found.
            for _ in 0..8 {
                let values: Vec<Given> = operands.iter().map(|own| changed(own.value, &mut random)).collect();
                let line = form.line(&values, &|_| unreachable!());
                let word =
                    encoder.fill(&form, &values).then(|| form.resolved(&encoder, &values, 0, |_| true)).flatten();
                match (word, encode(machine, &line)) {
                    (Some((word, _)), written) => {
                        assert_eq!(Ok(word), written, "{machine:?}: {line}");
                        taken += 1;
                    }
                    (None, Ok(_)) => only_as_text.push(line),
                    (None, Err(_)) => refused += 1,
                }
            }
        }
        assert!(taken > DRAWS / 2 && refused > DRAWS / 2, "{machine:?}: {taken} taken, {refused} refused");
        // A number after a sign is one, since the two would be read as one number.
        assert!(only_as_text.len() < taken / 10, "{machine:?}: {only_as_text:#?}");
    }
}
