//! The encoder and the decoder that remember forms give what the plain ones give.

use gpuas_mc::isa::{BulkDecoder, Machine, NoNames, TextEncoder, Word};
use gpuas_syntax::Parser;
use gpuas_syntax::tree::Text;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{draw, machines, text};

/// Each drawn word is followed by others that differ in a few bits, most of which have its form.
fn similar_words(machine: Machine, forms: usize, each: usize) -> Vec<Word> {
    let (mut random, mut words) = (SmallRng::seed_from_u64(7), Vec::new());
    for _ in 0..forms {
        let (word, bytes) = draw(machine, &mut random);
        let mut changed = |flips| (0..flips).fold(word, |word, _| word ^ Word::bit(random.random_range(0..8 * bytes)));
        words.extend((0..each).map(|index| changed(index % 4)));
    }
    words
}

#[test]
fn the_bulk_decoder_gives_the_same_instructions() {
    for machine in machines() {
        let (mut decoder, mut known) = (BulkDecoder::new(machine), 0);
        for word in similar_words(machine, 200, 30) {
            let wanted = machine.decode(word, Word::MAX_BYTES.into());
            assert_eq!(decoder.decode(word, Word::MAX_BYTES.into()), wanted.as_ref(), "{machine:?}: {word:?}");
            known += usize::from(wanted.is_some());
        }
        assert!(known > 3000, "{machine:?}: {known}");
    }
}

#[test]
fn remembered_forms_give_the_same_encodings() {
    for machine in machines() {
        let (mut encoders, mut encoded) =
            ([TextEncoder::new(machine), TextEncoder::new(machine).remembering_forms()], 0);
        for line in similar_words(machine, 25, 80).into_iter().filter_map(|word| text(machine, word)) {
            let [plain, remembering] = encoders.each_mut().map(|encoder| {
                let (text, mut tree) = (Text { text: &line, base: 0 }, Default::default());
                let instruction = Parser::default().instruction(machine.spelling().dialect, text, &mut tree).ok()?;
                encoder.encode(&mut tree, text, &instruction, &NoNames).ok()?;
                Some((encoder.encodings().to_vec(), encoder.may_warn()))
            });
            assert_eq!(remembering, plain, "{machine:?}: {line}");
            encoded += usize::from(plain.is_some());
        }
        assert!(encoded > 800, "{machine:?}: {encoded}");
    }
}
