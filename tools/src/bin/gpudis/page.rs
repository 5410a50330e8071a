//! Passes text on in pieces, since taking the memory for all of it costs a fifth of a plain listing's time.

use std::io::{self, Write};

use crate::color;

const PIECE_BYTES: usize = 64 << 10;

pub struct Page<'a> {
    text: String,
    out: &'a mut dyn Write,
    is_colored: bool,
    /// After an error, the rest of the text is dropped.
    result: io::Result<()>,
}

impl Page<'_> {
    pub fn write(out: &mut dyn Write, is_colored: bool, print: impl FnOnce(&mut Page)) -> io::Result<()> {
        let mut page = Page { text: String::new(), out, is_colored, result: Ok(()) };
        print(&mut page);
        page.pass_on();
        page.result
    }

    /// Where to append the next whole lines.
    #[inline]
    pub fn text(&mut self) -> &mut String {
        if self.text.len() >= PIECE_BYTES {
            self.pass_on();
        }
        &mut self.text
    }

    fn pass_on(&mut self) {
        if self.result.is_ok() {
            let colored = self.is_colored.then(|| color::highlight(&self.text));
            self.result = self.out.write_all(colored.as_ref().unwrap_or(&self.text).as_bytes());
        }
        self.text.clear();
    }
}
