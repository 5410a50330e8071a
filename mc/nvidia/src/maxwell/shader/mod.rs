//! The program header of a graphics shader: 80 bytes that name its stage, inputs and outputs. `docs/nvidia.md`
//! describes it for users.

mod attributes;
mod checks;
mod code;
mod complete;
mod describe;
mod directives;
pub mod header;
mod lister;
mod names;
mod settings;

pub use code::Code;
pub use describe::describe;
pub use directives::{word_offset, word_value};
use gpuas_mc::backend::bits::Bits;
use gpuas_mc::{Arguments, Context, Finished, Output};
use gpuas_objfmt::elf::sht;
use gpuas_objfmt::{Object, Section, SectionId};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Group, Result};
pub use lister::Lister;
pub use names::{ATTRIBUTE_NAME, awaits_attribute, define_attributes};

use self::checks::Checker;
use self::complete::Declarations;
use self::header::{HEADER_SECTION, OPTIONS_SECTION};
use crate::cubin::stage::Stage;

pub const DIRECTIVES: &[&str] = &[".shader", ".shader_input", ".shader_output", ".shader_set", ".shader_bits"];
const LEFT_OUT: Group = Group { name: "left-out", by_default: true };

/// What a source says about its shader.
pub struct Shader {
    pub span: Span,
    declarations: Declarations,
    /// Where each setting and each component was given.
    spans: Vec<(Bits, Span)>,
    /// The first declaration of an input, and that of an output.
    lists: [Option<Span>; 2],
    /// Whether the stage was rejected, so that the lines which depend on it report no further errors.
    is_broken: bool,
}

fn code_sections(object: &Object) -> impl Iterator<Item = SectionId> {
    object.each_section().filter(|(_, section)| section.is_code() && section.size() != 0).map(|(id, _)| id)
}

/// Gives bytes to the empty section of this name, which a listing declares, or else to a new one.
fn fill_section(object: &mut Object, name: &str, align: u64, bytes: &[u8]) {
    let declared = object.find_section(name).and_then(|id| object.section_mut(id).bytes_mut());
    match declared.filter(|contents| contents.is_empty()) {
        Some(contents) => contents.extend(bytes),
        None if bytes.is_empty() => {}
        None => _ = object.add_section(Section::new(name, sht::PROGBITS, 0, align, bytes.into())),
    }
}

impl Shader {
    pub fn new(span: Span) -> Self {
        let (spans, lists) = Default::default();
        Shader { span, declarations: Declarations::new(Stage::Vertex), spans, lists, is_broken: true }
    }

    /// `.shader STAGE`
    pub fn begin(&mut self, arguments: &mut Arguments) -> Result<()> {
        (self.declarations, self.is_broken) = (Declarations::new(directives::stage(arguments)?), false);

        Ok(())
    }

    fn span_of(&self, field: Bits) -> Option<Span> {
        self.spans.iter().find(|given| given.0 == field).map(|given| given.1)
    }

    /// The registers of the declared outputs. The contents of a render target that gpuas adds do not matter.
    pub fn output_registers(&self) -> u32 {
        self.declarations.with_forced_bits(self.declarations.values).output_registers()
    }

    pub fn end(&self, cx: &mut Context) {
        if cx.options.output == (Output::Flat { section: None }) {
            let warning = Diagnostic::warning("W0338", LEFT_OUT, self.span, "the output leaves out the program header");
            cx.messages.report(warning.label("bare bytes hold only the code").note("`--format sph` writes both"));
        }
    }

    /// Fills in what the code shows, checks the header, and adds it to the object.
    pub fn finish(&self, cx: &mut Finished, object: &mut Object, is_dksh: bool) -> Result<()> {
        if let Some(second) = code_sections(object).nth(1) {
            return Err(Diagnostic::error("E0626", cx.sections.span(second), "a shader has one section of code")
                .label("this is a second"));
        }
        let section = code_sections(object).next();
        let code = Code::of(cx.selection.machine, section.map_or(&[], |id| object.section(id).bytes()));
        let header = self.declarations.complete(&code);
        Checker { cx, shader: self, header: &header, code: &code, section }.run(is_dksh);
        fill_section(object, HEADER_SECTION, 4, header.bytes());
        fill_section(object, OPTIONS_SECTION, 1, header.options());
        Ok(())
    }
}
