//! Writes text in chunks, since allocating a buffer for all of it costs a fifth of a plain listing's time.

use std::io::{self, Write};

use super::color;

const PIECE_BYTES: usize = 64 << 10;

pub struct Page<'a> {
    text: Vec<u8>,
    out: &'a mut dyn Write,
    is_colored: bool,
    /// After an error, the rest of the text is dropped.
    result: io::Result<()>,
}

impl Page<'_> {
    pub fn write(out: &mut dyn Write, is_colored: bool, print: impl FnOnce(&mut Page)) -> io::Result<()> {
        let mut page = Page { text: Vec::new(), out, is_colored, result: Ok(()) };
        print(&mut page);
        page.pass_on();
        page.result
    }

    /// Where to append the next whole lines.
    #[inline]
    pub fn text(&mut self) -> &mut Vec<u8> {
        if self.text.len() >= PIECE_BYTES {
            self.pass_on();
        }
        &mut self.text
    }

    fn pass_on(&mut self) {
        if self.result.is_ok() {
            let colored = self.is_colored.then(|| color::highlight(&String::from_utf8_lossy(&self.text)).into_bytes());
            self.result = self.out.write_all(colored.as_ref().unwrap_or(&self.text));
        }
        self.text.clear();
    }
}
