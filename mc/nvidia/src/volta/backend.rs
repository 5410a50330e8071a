//! The backend for Volta and later, which emits instructions and connects the cubin to the assembler.

use gpuas_mc::backend::{Backend, Emitter, KernelAbi, ObjectWriter, Reference, Relocate, Selection};
use gpuas_mc::hazard::Check;
use gpuas_mc::isa::Word;
use gpuas_mc::{Arguments, Context, Encoded, Finished, Kernel, Labels, Options, Output, Parameter, SymbolRef};
use gpuas_objfmt::Object;
use gpuas_syntax::Span;
use gpuas_syntax::diag::Result;
use gpuas_syntax::tree::Text;

use super::ARCHITECTURE;
use super::nvdisasm::Pasted;
use super::word::{self, BYTES, CODE_BLOCK};
use crate::Architecture;
use crate::control::{self, Control};
use crate::cubin::{Cubin, kernel, relocation, verbatim};

pub const DIRECTIVES: &[&[&str]] = &[&[".func", ".endfunc", ".nvinfo", ".pad_code"], verbatim::DIRECTIVES];

struct Volta {
    cubin: Cubin,
    pasted: Pasted,
    first_shared_byte: u32,
}

pub fn new(selection: &Selection, options: &Options) -> Box<dyn Backend> {
    let first_shared_byte =
        Architecture::first_shared_byte(&selection.machine, options.relocatable && options.output == Output::Object);
    Box::new(Volta { cubin: Cubin::default(), pasted: Pasted::default(), first_shared_byte })
}

fn put(cx: &mut Context, word: Word, span: Span) -> Result<()> {
    cx.emit_bytes(&word.to_le_bytes()[..BYTES as usize], span)
}

impl Emitter for Volta {
    fn emit(&mut self, cx: &mut Context, instruction: &Encoded) -> Result<()> {
        let is_open = !instruction.raw && word::control_of(instruction.word()).is_none();
        cx.append(&Encoded { is_open, ..*instruction })?;
        if is_open && !cx.automatic.mode.automatic { Err(control::missing_prefix(instruction.span)) } else { Ok(()) }
    }

    fn rewrite(&mut self, cx: &mut Context, rest: Text) -> Vec<(Span, String)> {
        self.pasted.rewrite(cx, rest)
    }

    fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Option<Result<()>> {
        Some(match name {
            ".pad_code" => kernel::padding(cx, arguments).and_then(|to| cx.pad_code(self, to, arguments.span)),
            ".func" => arguments.word().and_then(|(name, span)| {
                self.cubin.note_function(span);
                cx.begin_kernel(self, name, span, Labels::Shared)
            }),
            ".endfunc" => cx.end_kernel(self, arguments.span),
            _ => return self.cubin.directive(cx, name, arguments),
        })
    }

    fn end(&mut self, cx: &mut Context) -> Result<()> {
        self.pasted.end(cx);
        self.cubin.end(cx, None)
    }
}

impl KernelAbi for Volta {
    fn begin_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        kernel::begin(cx, kernel, CODE_BLOCK);
        Ok(())
    }

    fn parameter(&mut self, cx: &mut Context, parameter: &Parameter) -> Result<Option<i64>> {
        kernel::place_parameter(cx, parameter).map(Some)
    }

    fn shared_base(&self, _: &Kernel) -> u32 {
        self.first_shared_byte
    }

    fn shared_origin(&self, cx: &mut Context) -> Option<SymbolRef> {
        kernel::shared_origin(cx)
    }

    /// Ends the kernel as ptxas does, with padding for instruction prefetch.
    fn end_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        cx.messages.attempt(kernel::check(kernel, self.cubin.is_function(kernel)));
        cx.align_code(self, BYTES, kernel.span)?;
        put(cx, word::branch_to_itself(cx.selection.machine), kernel.span)?;
        (0..CODE_BLOCK / BYTES).try_for_each(|_| put(cx, word::nop(Control::UNSCHEDULED), kernel.span))?;
        cx.align_code(self, CODE_BLOCK, kernel.span)
    }
}

impl ObjectWriter for Volta {
    fn pad(&self, offset: u64, gap: &mut [u8]) {
        let whole = gap.get_mut((offset.next_multiple_of(BYTES) - offset) as usize..).unwrap_or_default();
        let nop = word::nop(Control::UNSCHEDULED).to_le_bytes();
        whole.chunks_exact_mut(BYTES as usize).for_each(|bytes| bytes.copy_from_slice(&nop[..BYTES as usize]));
    }

    fn relocation(&self, reference: &Reference) -> Option<Relocate> {
        relocation::choose(&ARCHITECTURE, reference)
    }

    fn finish(&mut self, cx: &mut Finished, object: &mut Object) -> Result<()> {
        self.cubin.finish(cx, object)
    }
}

impl Backend for Volta {
    fn leaves_results(&self, _: &Context) -> bool {
        false
    }

    fn hazards(&self) -> Check {
        Box::new(|program, report| crate::schedule::run(program, 0, report))
    }
}
