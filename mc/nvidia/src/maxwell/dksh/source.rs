//! The directives that make a source a DKSH file, and give the parts of it that say nothing about the shader.

use gpuas_mc::{Arguments, Context};
use gpuas_objfmt::elf::sht;
use gpuas_objfmt::{Object, Section};
use gpuas_syntax::diag::Result;

use super::super::shader::{word_offset, word_value};
use super::module::{Module, PADDING_BYTES};
use super::record::{self, RECORD_BYTES, Record};

pub const DIRECTIVES: &[&str] = &[".dksh", ".dksh_padding", ".dksh_record"];
/// The argument of `.dksh` that leaves the code as it is.
pub const UNENDED: &str = "unended";
/// The section that carries these details to the DKSH writer.
const SECTION: &str = ".nv.dksh";

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Details {
    pub is_unended: bool,
    pub padding: [u8; PADDING_BYTES],
    /// All ones in the words that `record` gives.
    pub given: Record,
    pub record: Record,
}

impl Details {
    pub const NONE: Self = Details {
        is_unended: false,
        padding: [0; PADDING_BYTES],
        given: Record([0; RECORD_BYTES]),
        record: Record([0; RECORD_BYTES]),
    };

    pub fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Result<()> {
        if cx.options.format.is_empty() {
            cx.options.format = super::NAME;
        }
        match name {
            ".dksh" if arguments.is_empty() => {}
            ".dksh" => match arguments.word()? {
                (UNENDED, _) => self.is_unended = true,
                (_, span) => return Err(arguments.expected(&format!("`{UNENDED}`"), span)),
            },
            ".dksh_padding" => {
                let (bytes, span) = arguments.string()?;
                if bytes.len() > PADDING_BYTES {
                    return Err(arguments.expected(&format!("at most {PADDING_BYTES} bytes"), span));
                }
                self.padding = std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0));
            }
            _ => {
                let word = word_offset(cx, arguments, RECORD_BYTES)?;
                if record::LAYOUT.contains(&word) {
                    return Err(arguments.expected("a word that is no offset or size in the file", arguments.whole()));
                }
                self.record.set(word, word_value(cx, arguments)?);
                self.given.set(word, u32::MAX);
            }
        }
        Ok(())
    }

    pub fn store(&self, object: &mut Object) {
        if *self != Self::NONE {
            let bytes = [&self.padding[..], &self.given.0, &self.record.0, &[self.is_unended.into()]].concat();
            object.add_section(Section::new(SECTION, sht::PROGBITS, 0, 1, bytes));
        }
    }

    pub fn of(object: &Object) -> Self {
        let read = |bytes: &[u8]| {
            let (&padding, rest) = bytes.split_first_chunk()?;
            let (&given, rest) = rest.split_first_chunk()?;
            let (&record, rest) = rest.split_first_chunk()?;
            Some(Details { is_unended: rest == [1], padding, given: Record(given), record: Record(record) })
        };
        object.find_section(SECTION).and_then(|id| read(object.section(id).bytes())).unwrap_or(Self::NONE)
    }

    pub fn apply(&self, module: &mut Module) {
        for word in record::words().filter(|&word| self.given.get(word) != 0) {
            module.record.set(word, self.record.get(word));
        }
        if let Some((padding, _)) = &mut module.header {
            *padding = self.padding;
        }
    }
}
