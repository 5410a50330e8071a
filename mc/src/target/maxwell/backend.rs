//! Joins the parts of the target to the assembler.

use gpuas_syntax::diag::Result;

use super::control::Control;
use super::packer::Packer;
use super::table::syntax;
use crate::hazard::{Program, Report};
use crate::target::{Backend, Selection};
use crate::{Arguments, Context, Encoded, Options};

struct Maxwell {
    packer: Packer,
}

pub fn new(selection: &Selection, _: &Options) -> Box<dyn Backend> {
    Box::new(Maxwell { packer: Packer::new(selection.machine.syntax == syntax::SASS) })
}

impl Backend for Maxwell {
    fn emit(&mut self, cx: &mut Context, instruction: &Encoded) -> Result<()> {
        self.packer.emit(cx, instruction)
    }

    fn hazards(&mut self, program: &Program, report: &mut Report) {
        super::schedule::run(program, report);
    }

    fn skip(&mut self, cx: &mut Context) {
        self.packer.skip(cx);
    }

    fn flush(&mut self, cx: &mut Context) -> Result<()> {
        self.packer.flush(cx)
    }

    fn pad(&self, offset: u64, gap: &mut [u8]) {
        self.packer.pad(offset, gap);
    }

    fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Option<Result<()>> {
        (name == ".control").then(|| {
            let bits = arguments.bounded(cx, 0..=(1 << Control::BITS) - 1)?;
            self.packer.expect(cx, Control::from_bits(bits as u32), arguments.span)
        })
    }
}
