//! Reads a text cubin into the form of an ELF one. Unknown blocks and fields are skipped.

use std::iter::Peekable;

use gpuas_objfmt::elf::{shf, sht};
use gpuas_objfmt::{Object, Section};
use gpuas_syntax::decode;
use logos::Logos;

use crate::tesla::chip;
use crate::tesla::cubin::{Cubin, Kernel, RESOURCES, Resources, SPACE_BYTES, SPACES, Space, Variable, elf};

/// `None` if this is not a text cubin at all. The error is a sentence for the user.
pub fn parse(file: &[u8]) -> Option<Result<Object, String>> {
    let text = &decode(file.to_vec());
    let rest = text.trim_ascii_start().strip_prefix("architecture")?;
    rest.trim_ascii_start().starts_with('{').then(|| {
        let read = || object(&Block::read(&mut Token::lexer(text).spanned().peekable(), text, "", 0, 0)?);
        read()
            .map_err(|(at, fault)| format!("line {} of the text cubin: {fault}", text[..at].matches('\n').count() + 1))
    })
}

/// A word of code or data.
pub(super) fn word(text: &str) -> Option<u32> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16)).ok()
}

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"\s+")]
pub(super) enum Token {
    #[token("{")]
    Open,
    #[token("}")]
    Close,
    #[token("=")]
    Equals,
    #[regex(r"[^\s{}=]+")]
    Word,
}

/// A position in the text, and what is wrong there.
type Fault = (usize, String);

/// `name { words, key = value, and other blocks }`
#[derive(Default)]
struct Block<'a> {
    name: &'a str,
    at: usize,
    words: Vec<(usize, &'a str)>,
    fields: Vec<(&'a str, usize, &'a str)>,
    blocks: Vec<Block<'a>>,
}

const DEEPEST: usize = 8;

impl<'a> Block<'a> {
    fn read(
        tokens: &mut Peekable<logos::SpannedIter<'a, Token>>,
        text: &'a str,
        name: &'a str,
        at: usize,
        depth: usize,
    ) -> Result<Self, Fault> {
        if depth > DEEPEST {
            return Err((at, "blocks are nested too deeply".into()));
        }
        let mut block = Block { name, at, ..Block::default() };
        while let Some((token, span)) = tokens.next() {
            let (at, word) = (span.start, &text[span]);
            let mut next_is = |wanted| tokens.next_if(|next| next.0 == Ok(wanted)).map(|next| next.1);
            match token {
                Ok(Token::Close) if depth > 0 => return Ok(block),
                Ok(Token::Word) if next_is(Token::Open).is_some() => {
                    block.blocks.push(Block::read(tokens, text, word, at, depth + 1)?);
                }
                Ok(Token::Word) if next_is(Token::Equals).is_some() => {
                    let value = next_is(Token::Word).ok_or_else(|| (at, format!("{word:?} has no value")))?;
                    block.fields.push((word, at, &text[value]));
                }
                Ok(Token::Word) if depth > 0 => block.words.push((at, word)),
                _ => return Err((at, format!("unexpected {word:?}"))),
            }
        }
        if depth == 0 { Ok(block) } else { Err((at, format!("the block {name:?} is never closed"))) }
    }

    fn field(&self, key: &str) -> Result<(usize, &'a str), Fault> {
        let field = self.fields.iter().find(|field| field.0 == key);
        field.map(|field| (field.1, field.2)).ok_or_else(|| (self.at, format!("`{}` has no `{key}`", self.name)))
    }

    fn number(&self, key: &str, max: u32) -> Result<u32, Fault> {
        let (at, value) = self.field(key)?;
        let number = value.parse().ok().filter(|&number| number <= max);
        number.ok_or_else(|| (at, format!("`{key}` must be a number from 0 to {max}, not {value:?}")))
    }

    fn label(&self) -> Result<String, Fault> {
        Ok(self.field("name")?.1.into())
    }

    fn inner(&self, name: &str) -> Option<&Self> {
        self.blocks.iter().find(|block| block.name == name)
    }

    fn bytes(&self) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::with_capacity(self.words.len() * 4);
        for &(at, text) in &self.words {
            bytes.extend(word(text).ok_or_else(|| (at, format!("{text:?} is not a 32-bit word")))?.to_le_bytes());
        }
        Ok(bytes)
    }
}

/// A few lines can ask for a whole constant space, so the total is bounded.
const MOST_CONSTANT_BYTES: usize = 1 << 26;

#[derive(Default)]
struct CubinBuilder {
    object: Object,
    constant_bytes: usize,
}

fn object(file: &Block) -> Result<Object, Fault> {
    let (mut builder, mut cubin) = (CubinBuilder::default(), Cubin::default());
    for block in &file.blocks {
        match block.name {
            "architecture" => {
                let name = block.words.first().map_or("", |word| word.1);
                let number = name.strip_prefix("sm_").and_then(|number| number.parse().ok());
                cubin.chip = number
                    .filter(|&number| chip::name(number).is_some())
                    .ok_or_else(|| (block.at, format!("the architecture must be sm_10 to sm_13, not {name:?}")))?;
            }
            "consts" => builder.constants(block, &mut cubin.spaces, None)?,
            "sampler" => cubin.samplers.push((block.label()?, block.number("texunit", 255)?)),
            "reloc" => {
                let (offset, size) = (block.number("offset", SPACE_BYTES - 4)?, block.number("bytes", u32::MAX)?);
                cubin.globals.push(Variable { name: block.label()?, offset, size });
            }
            "code" => cubin.kernels.push(builder.kernel(block)?),
            _ => {}
        }
    }
    elf::complete(&mut builder.object, &cubin);
    Ok(builder.object)
}

impl CubinBuilder {
    fn kernel(&mut self, block: &Block) -> Result<Kernel, Fault> {
        let name = block.label()?;
        let mut resources = Resources::default();
        for resource in &RESOURCES {
            *(resource.field)(&mut resources) = block.number(resource.key, resource.max)?;
        }
        let code = block.inner("bincode").ok_or_else(|| (block.at, "`code` has no `bincode`".to_owned()))?.bytes()?;
        let code = Section::new(format!("{}{name}", crate::elf::TEXT), sht::PROGBITS, elf::CODE_FLAGS, 4, code);
        let code = self.object.add_section(code);
        let mut spaces = Vec::new();
        for inner in block.blocks.iter().filter(|inner| inner.name == "const") {
            self.constants(inner, &mut spaces, Some(&name))?;
        }
        Ok(Kernel { name, code, resources, parameters: Vec::new(), records: Vec::new(), spaces })
    }

    fn constants(&mut self, block: &Block, spaces: &mut Vec<Space>, kernel: Option<&str>) -> Result<(), Fault> {
        let (number, offset) = (block.number("segnum", SPACES - 1)?, block.number("offset", SPACE_BYTES)?);
        let size = block.number("bytes", SPACE_BYTES - offset)?;
        let contents = block.inner("mem").map_or(Ok(Vec::new()), Block::bytes)?;
        if contents.len() > size.next_multiple_of(4) as usize {
            return Err((block.at, format!("`mem` holds {} bytes, and `bytes` says {size}", contents.len())));
        }
        let index = spaces.iter().position(|space| space.number == number).unwrap_or_else(|| {
            let section = Section::new(elf::space_name(number, kernel), sht::PROGBITS, shf::ALLOC, 4, Vec::new());
            spaces.push(Space { number, section: self.object.add_section(section), variables: Vec::new() });
            spaces.len() - 1
        });
        if kernel.is_none() {
            spaces[index].variables.push(Variable { name: block.label()?, offset, size });
        }
        let (start, end) = (offset as usize, (offset + size) as usize);
        if let Some(bytes) = self.object.section_mut(spaces[index].section).bytes_mut() {
            self.constant_bytes += end.saturating_sub(bytes.len());
            if self.constant_bytes > MOST_CONSTANT_BYTES {
                return Err((block.at, format!("the constants come to more than {MOST_CONSTANT_BYTES} bytes")));
            }
            bytes.resize(bytes.len().max(end), 0);
            bytes[start..end].iter_mut().zip(contents).for_each(|(byte, value)| *byte = value);
        }
        Ok(())
    }
}
