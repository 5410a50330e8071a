//! The Maxwell backend, which connects the packer, the cubin and the shader to the assembler.

use gpuas_mc::backend::{Backend, Emitter, KernelAbi, ObjectWriter, Reference, Relocate, Selection};
use gpuas_mc::hazard::Check;
use gpuas_mc::{Arguments, Context, Encoded, Finished, Kernel, Labels, Options, Parameter, SymbolRef};
use gpuas_objfmt::Object;
use gpuas_syntax::diag::Result;

use super::packer::Packer;
use super::shader::{self, Shader};
use super::table::syntax;
use super::{ARCHITECTURE, dksh, ending};
use crate::control::Control;
use crate::cubin::{Cubin, given_twice, kernel, needs, relocation, verbatim};
use crate::maxas::Markup;
use gpuas_syntax::Span;
use gpuas_syntax::tree::Text;

pub const DIRECTIVES: &[&[&str]] = &[
    &[".control", ".func", ".endfunc", ".nvinfo", ".pad_code"],
    shader::DIRECTIVES,
    dksh::DIRECTIVES,
    verbatim::DIRECTIVES,
];

#[derive(Default)]
struct Maxwell {
    packer: Packer,
    cubin: Cubin,
    maxas: Markup,
    shader: Option<Shader>,
    dksh: Option<dksh::Details>,
    /// Whether the address of an attribute waits for a symbol, which may be the attribute's name.
    names_attributes: bool,
}

pub fn new(selection: &Selection, _: &Options) -> Box<dyn Backend> {
    Box::new(Maxwell { packer: Packer::new(selection.machine.syntax == syntax::SASS), ..Maxwell::default() })
}

impl Maxwell {
    /// The directives that describe the file.
    fn describe(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Option<Result<()>> {
        // The listing of a shader's object has `.shader` after `.cubin`.
        Some(match name {
            ".cubin" | ".shader" if let Some(first) = &self.shader => Err(given_twice(first.span, arguments.span)),
            ".shader" => self.shader.insert(Shader::new(arguments.span)).begin(arguments),
            ".dksh" => self.dksh.get_or_insert(dksh::Details::NONE).directive(cx, name, arguments),
            _ if dksh::DIRECTIVES.contains(&name) => match &mut self.dksh {
                Some(details) => details.directive(cx, name, arguments),
                None => Err(needs(".dksh", name, arguments.span)),
            },
            _ if shader::DIRECTIVES.contains(&name) => match &mut self.shader {
                Some(shader) => shader.directive(cx, name, arguments),
                None => Err(needs(".shader", name, arguments.span)),
            },
            _ if verbatim::DIRECTIVES.contains(&name)
                && let Err(unused) = self.packer.flush(cx) =>
            {
                Err(unused)
            }
            _ => return self.cubin.directive(cx, name, arguments),
        })
    }
}

impl Emitter for Maxwell {
    fn emit(&mut self, cx: &mut Context, instruction: &Encoded) -> Result<()> {
        self.names_attributes |= shader::awaits_attribute(instruction);
        self.packer.emit(cx, instruction)
    }

    fn rewrite(&mut self, cx: &mut Context, rest: Text) -> Vec<(Span, String)> {
        self.maxas.rewrite(cx, rest)
    }

    fn skip(&mut self, cx: &mut Context) {
        self.packer.skip(cx);
    }

    fn flush(&mut self, cx: &mut Context) -> Result<()> {
        self.packer.flush(cx)
    }

    fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Option<Result<()>> {
        Some(match name {
            ".control" => arguments
                .bounded(cx, 0..=(1 << Control::BITS) - 1)
                .and_then(|bits| self.packer.expect(cx, Control::from_bits(bits as u32), arguments.span)),
            ".control_word" => self.packer.open_bundle(cx, arguments.span),
            ".pad_code" => ending::pad_directive(cx, &mut self.packer, arguments),
            ".func" => arguments.word().and_then(|(name, span)| {
                self.cubin.note_function(span);
                cx.begin_kernel(self, name, span, Labels::Shared)
            }),
            ".endfunc" => cx.end_kernel(self, arguments.span),
            _ => return self.describe(cx, name, arguments),
        })
    }

    fn end(&mut self, cx: &mut Context) -> Result<()> {
        cx.messages.attempt(self.maxas.end());
        self.cubin.end(cx, self.shader.as_ref().map(|shader| shader.span))?;
        if self.names_attributes {
            shader::define_attributes(cx);
        }
        if let Some(shader) = &self.shader {
            shader.end(cx);
        }
        Ok(())
    }
}

impl KernelAbi for Maxwell {
    fn begin_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        kernel::begin(cx, kernel, ARCHITECTURE.bundle);
        Ok(())
    }

    fn parameter(&mut self, cx: &mut Context, parameter: &Parameter) -> Result<Option<i64>> {
        kernel::place_parameter(cx, parameter).map(Some)
    }

    fn shared_origin(&self, cx: &mut Context) -> Option<SymbolRef> {
        kernel::shared_origin(cx)
    }

    fn end_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        cx.messages.attempt(kernel::check(kernel, self.cubin.is_function(kernel)));
        if cx.messages.has_errors() {
            Ok(())
        } else {
            ending::put_ending(cx, &mut self.packer, true, ending::CODE_BLOCK, kernel.span)
        }
    }
}

impl ObjectWriter for Maxwell {
    fn pad(&self, offset: u64, gap: &mut [u8]) {
        self.packer.pad(offset, gap);
    }

    fn relocation(&self, reference: &Reference) -> Option<Relocate> {
        relocation::choose(&ARCHITECTURE, reference)
    }

    fn finish(&mut self, cx: &mut Finished, object: &mut Object) -> Result<()> {
        let is_dksh = cx.options.format == dksh::NAME;
        if let Some(shader) = &self.shader {
            shader.finish(cx, object, is_dksh)?;
        }
        self.cubin.finish(cx, object)?;
        if let Some(details) = self.dksh.filter(|_| is_dksh) {
            details.store(object);
        }
        Ok(())
    }
}

impl Backend for Maxwell {
    fn leaves_results(&self, _: &Context) -> bool {
        self.shader.is_some()
    }

    fn hazards(&self) -> Check {
        let outputs = self.shader.as_ref().map_or(0, Shader::output_registers);
        Box::new(move |program, report| crate::schedule::run(program, outputs, report))
    }
}
