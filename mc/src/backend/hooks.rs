//! The hooks that a target implements for one assembly.

use gpuas_objfmt::Object;
use gpuas_syntax::Span;
use gpuas_syntax::diag::Result;
use gpuas_syntax::tree::Text;

use crate::hazard::Check;
use crate::isa::Field;
use crate::{Arguments, Context, Encoded, Expr, Finished, Kernel, Parameter, SymbolRef};

/// The state of one assembly. Every method has a default. An error that one returns is reported, and assembly goes on.
#[allow(unused_variables)]
pub trait Backend: Emitter + KernelAbi + ObjectWriter {
    /// The rules that check the finished code, and work out what automatic mode must add.
    fn hazards(&self) -> Check {
        Box::new(|_, _| ())
    }

    /// Whether the program may leave results in registers when it exits, as a shader does.
    fn leaves_results(&self, cx: &Context) -> bool {
        cx.kernels.is_empty()
    }
}

/// Takes statements while the source is read.
#[allow(unused_variables)]
pub trait Emitter {
    /// Before the first line.
    fn start(&mut self, cx: &mut Context) {}

    /// Places an instruction, or the word of an `.inst`.
    fn emit(&mut self, cx: &mut Context, instruction: &Encoded) -> Result<()> {
        cx.append(instruction)
    }

    /// Called when an instruction is rejected. A target that counts slots reserves one, to avoid follow-on errors.
    fn skip(&mut self, cx: &mut Context) {}

    /// Before data, alignment, a change of section and the end of the source.
    fn flush(&mut self, cx: &mut Context) -> Result<()> {
        Ok(())
    }

    /// Sees every directive first, its name in lower case. `None` leaves it to the shared language.
    /// Arguments that are left unread are an error.
    fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Option<Result<()>> {
        None
    }

    /// Takes the lines that [`Arguments::block`] asked for.
    fn block(&mut self, cx: &mut Context, lines: &str, span: Span) -> Result<()> {
        Ok(())
    }

    /// In a dialect with markup, this is called before each line is lexed. `rest` starts at that line. Returns the
    /// spans to replace and their new text, in order.
    fn rewrite(&mut self, cx: &mut Context, rest: Text) -> Vec<(Span, String)> {
        Vec::new()
    }

    /// Whether `name = value` goes to [`Self::assignment`] just now, and defines no symbol.
    fn takes_assignments(&self) -> bool {
        false
    }

    fn assignment(&mut self, cx: &mut Context, name: &str, span: Span, value: Expr) -> Result<()> {
        Ok(())
    }

    /// After the last line and before layout: the last chance to emit, and to report blocks left open.
    fn end(&mut self, cx: &mut Context) -> Result<()> {
        Ok(())
    }
}

/// Gives a `.kernel` block its meaning.
#[allow(unused_variables)]
pub trait KernelAbi {
    /// Chooses the section and aligns it. Unless this defines `kernel.symbol`, the kernel starts at the resulting
    /// position.
    fn begin_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        Ok(())
    }

    /// The value of a parameter's symbol. `None` defines no symbol, as when the name is given to a register instead.
    fn parameter(&mut self, cx: &mut Context, parameter: &Parameter) -> Result<Option<i64>> {
        Ok(Some(parameter.offset.into()))
    }

    /// The address at which `.shared` memory starts, given the parameters so far.
    fn shared_base(&self, kernel: &Kernel) -> u32 {
        0
    }

    /// The symbol from which named `.shared` memory counts, if a linker will place it.
    fn shared_origin(&self, cx: &mut Context) -> Option<SymbolRef> {
        None
    }

    /// Ends the code, adds to `kernel.facts` and writes what the loader needs. The kernel's size is taken afterwards,
    /// in the kernel's section.
    fn end_kernel(&mut self, cx: &mut Context, kernel: &mut Kernel) -> Result<()> {
        Ok(())
    }
}

/// The hooks for layout and for finishing the object.
#[allow(unused_variables)]
pub trait ObjectWriter {
    /// Fills a gap that alignment leaves in code, at `offset` in its section. The gap starts out as zeros.
    fn pad(&self, offset: u64, gap: &mut [u8]) {}

    /// If a plain address in this field is encoded as a distance, returns the origin relative to the instruction.
    fn implied_origin(&self, field: &Field) -> Option<i32> {
        None
    }

    /// `None` if the target has no such relocation. The reference is then resolved if it can be, or refused.
    fn relocation(&self, reference: &Reference) -> Option<Relocate> {
        None
    }

    /// Sets the header and adds what else the object needs. It is called only if there was no error. Sections and
    /// symbols keep their ids: order them through [`Object::layout`].
    fn finish(&mut self, cx: &mut Finished, object: &mut Object) -> Result<()> {
        Ok(())
    }

    /// The linked object, if the source asks for one. This comes after the checks, which know sections by their ids.
    fn link(&self, object: &Object) -> Result<Option<Object>> {
        Ok(None)
    }
}

/// The location of a relocated value: a datum or an instruction field.
#[derive(Clone, Copy)]
pub enum Site {
    Data { bytes: u8 },
    Field(&'static Field),
}

/// An address that only a linker or loader can fill in.
pub struct Reference<'a> {
    pub site: Site,
    /// One of the target's specifiers.
    pub specifier: Option<&'static str>,
    /// Whether a distance is wanted: `symbol - .`, a branch, or a field with an implied origin.
    pub relative: bool,
    pub addend: i64,
    pub symbol: &'a str,
    /// The name of the section that defines the symbol, if one does.
    pub section: Option<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocate {
    pub kind: u32,
    /// Where the relocation points, counted from the start of the instruction or datum.
    pub offset: u8,
    pub addend: Addend,
    /// If false, a local symbol is replaced by its section, unless the section is mergeable.
    pub keep_symbol: bool,
}

/// Where the addend is stored. A branch field holds the in-place addend minus the field's origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addend {
    /// RELA.
    Explicit,
    /// REL.
    InPlace,
    /// RELA, with bytes that are already right for address 0.
    Both,
}
