//! Opens an object from a file's bytes, and disassembles or lists any object.

use std::collections::HashMap;

use gpuas_mc::object_listing::Options;
use gpuas_mc::{Assembly, Kernel, Parameter};

use crate::binary::unreadable;
use crate::families::{LISTERS, emulator_of};
use crate::{Assembler, Binary, Disassembler, Error, Format, Object, Target};

impl Object {
    /// Reads an AMD object or `.hsaco`, a cubin, or an object of gpuas's. `target` is as for [`Binary::read`].
    ///
    /// A kernel may have fewer facts than it had in its source. A parameter with no name in the file is named by its
    /// index.
    pub fn open(file: &[u8], target: &Target) -> Result<Self, Error> {
        let binary = Binary::read(file, target)?;
        let kernels = if binary.selection.target.pipeline.reads_entries { recorded(&binary) } else { listed(&binary) };
        let Binary { file, object, selection, .. } = binary;
        Ok(Self {
            assembly: Assembly::of_object(selection, object, kernels),
            format: Format::ELF,
            name: "the file".into(),
            has_base: false,
            warnings: Vec::new(),
            file: Some(file),
        })
    }

    /// Returns a disassembler for the object's code sections.
    pub fn disassembler(&self) -> Result<Disassembler, Error> {
        Disassembler::new(&self.target())
    }

    /// A source that assembles to the same object, as [`Binary::into_listing`] gives it.
    pub fn listing(&self) -> Result<String, Error> {
        let file = self.file.clone().map_or_else(|| Format::ELF.write(self), Ok)?;
        let printed = self.assembly.selection.filter(|selection| !selection.machine.spelling().input_only);
        let options = Options { syntax: printed.map(|selection| selection.syntax().into()), ..Options::default() };
        LISTERS.list(LISTERS.read(&file).map_err(unreadable)?, &options).map_err(unreadable)
    }
}

fn recorded(Binary { object, selection, .. }: &Binary) -> Vec<Kernel> {
    let mut kernels = Kernel::of_object(selection, object);
    let model = emulator_of(selection.target);
    let signatures = model.and_then(|model| (model.kernels)(object)).unwrap_or_default();
    let signatures: HashMap<_, _> = signatures.iter().map(|signature| (&signature.name, signature)).collect();
    for kernel in &mut kernels {
        let Some(signature) = signatures.get(&kernel.name) else { continue };
        kernel.workgroup_size = signature.threadgroup.map(|size| (size, kernel.span));
        for argument in &signature.arguments {
            let (name, offset, size) =
                (argument.name.clone(), argument.bytes.start as u32, argument.bytes.len() as u32);
            kernel.parameter_bytes = kernel.parameter_bytes.max(offset.saturating_add(size));
            kernel.parameters.push(Parameter { name, span: kernel.span, kind: "", offset, size, align: 1 });
        }
    }
    kernels
}

/// Recovers the kernels by assembling the binary's listing and taking its `.kernel` blocks.
fn listed(binary: &Binary) -> Vec<Kernel> {
    let again = binary.clone().into_listing().and_then(|listing| Assembler::default().assemble("the listing", listing));
    let Ok(Object { assembly, .. }) = again else { return Vec::new() };
    let in_file = |kernel: &Kernel| {
        let mut kernel = kernel.clone();
        kernel.section = binary.object.find_section(&assembly.object.section(kernel.section).name)?;
        (kernel.offset + kernel.size <= binary.object.section(kernel.section).size()).then_some(kernel)
    };
    assembly.kernels.iter().filter_map(in_file).collect()
}
