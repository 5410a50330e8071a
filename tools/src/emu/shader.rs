//! The code to run, where it starts, and what its kernel takes.

use std::borrow::Cow;

use gpuas_mc::Assembly;
use gpuas_mc::backend::{Image, Selection};
use gpuas_mc::emulate::{Argument, Model, Signature};
use gpuas_mc::isa::Machine;
use gpuas_objfmt::{Object, Place, SectionId, elf};

use crate::diagnostic::SETTING;
use crate::families::{LISTERS, emulator_of};
use crate::{Error, Target};

pub const UNRUNNABLE: &str = "E0855";

pub struct Shader<'a> {
    pub model: &'static Model,
    pub machine: Machine,
    pub object: Option<Cow<'a, Object>>,
    pub assembly: Option<&'a Assembly>,
    pub image: Image,
    pub entry: usize,
    pub signature: Option<Signature>,
}

fn unrunnable(why: impl ToString) -> Error {
    Error::new(UNRUNNABLE, why.to_string())
}

impl<'a> Shader<'a> {
    pub fn bare(selection: Selection, code: Vec<u8>) -> Result<Self, Error> {
        let absent = || unrunnable(format!("there is no emulator for {}", selection.target.name));
        let model = emulator_of(selection.target).ok_or_else(absent)?;
        let image = Image { bytes: code, ..Image::default() };
        let (model, machine) =
            model.for_kernel.map_or((model, selection.machine), |choose| choose(selection.machine, None));
        Ok(Self { model, machine, object: None, assembly: None, image, entry: 0, signature: None })
    }

    pub fn elf(target: &Target, file: &[u8], entry: Option<&str>) -> Result<Self, Error> {
        let object = LISTERS.read(file).map_err(unrunnable)?;
        let selection = LISTERS.identify(&object, None).map_err(unrunnable)?;
        if target.0.cpu.is_some() && !std::ptr::eq(target.resolve()?.target, selection.target) {
            return Err(unrunnable(format!("the object is for {}, not that cpu", selection.target.name)));
        }
        Self::bare(selection, Vec::new())?.load(Cow::Owned(object), entry)
    }

    pub fn assembled(assembly: &'a Assembly, entry: Option<&str>) -> Result<Self, Error> {
        let shader = Self { assembly: Some(assembly), ..Self::without_code(assembly)? };
        shader.load(Cow::Borrowed(&assembly.object), entry)
    }

    /// Loads an object that has no source.
    pub fn opened(assembly: &'a Assembly, entry: Option<&str>) -> Result<Self, Error> {
        Self::without_code(assembly)?.load(Cow::Borrowed(&assembly.object), entry)
    }

    fn without_code(assembly: &Assembly) -> Result<Self, Error> {
        Self::bare(assembly.selection.ok_or_else(|| unrunnable("the source names no cpu"))?, Vec::new())
    }

    /// The kernels that the object records, with the names and types that only the source has.
    fn kernels(&self, object: &Object) -> Result<Vec<Signature>, Error> {
        let mut kernels = (self.model.kernels)(object).ok_or_else(|| unrunnable("its notes are damaged"))?;
        for block in self.assembly.iter().flat_map(|assembly| &assembly.kernels) {
            let at = kernels.iter().position(|kernel| kernel.name == block.name).unwrap_or(kernels.len());
            if at == kernels.len() {
                let (threadgroup, threadgroup_bytes) = (block.workgroup_size.map(|(size, _)| size), block.shared_bytes);
                kernels.push(Signature {
                    name: block.name.clone(),
                    threadgroup,
                    threadgroup_bytes,
                    ..Signature::default()
                });
            }
            let recorded = std::mem::take(&mut kernels[at].arguments);
            let declared = block.parameters.iter().enumerate().map(|(index, parameter)| {
                let own = parameter.offset as usize..(parameter.offset + parameter.size) as usize;
                let bytes = recorded.get(index).map_or(own, |recorded| recorded.bytes.clone());
                Argument { name: parameter.name.clone(), kind: parameter.kind.into(), bytes }
            });
            kernels[at].arguments = declared.chain(recorded.iter().skip(block.parameters.len()).cloned()).collect();
        }
        Ok(kernels)
    }

    fn load(mut self, object: Cow<'a, Object>, entry: Option<&str>) -> Result<Self, Error> {
        let kernels = self.kernels(&object)?;
        let name = match (entry, &kernels[..]) {
            (Some(name), _) => Some(name.to_owned()),
            (None, [only]) => Some(only.name.clone()),
            (None, []) => None,
            (None, _) => {
                let names: Vec<&str> = kernels.iter().map(|kernel| &kernel.name[..]).collect();
                return Err(Error::new(SETTING, format!("name the kernel to run: {}", names.join(", "))));
            }
        };
        let first = object.each_section().find(|(_, section)| section.is_code() && section.size() > 0);
        let start = match &name {
            Some(name) => Some(self.label(&object, name)?),
            None => first.map(|(id, _)| (id, 0)),
        };
        if let Some((section, offset)) = start {
            self.image = match self.model.image {
                Some(make) => make(&object).map_err(unrunnable)?,
                None => lone_section(&object, section),
            };
            self.entry = self.address(section, offset).ok_or_else(|| unrunnable("its code is not loaded"))?;
        }
        if let Some(choose) = self.model.for_kernel {
            (self.model, self.machine) = choose(self.machine, name.as_deref().map(|name| (&*object, name)));
        }
        self.signature = kernels.into_iter().find(|kernel| Some(&kernel.name) == name.as_ref());
        Ok(Self { object: Some(object), ..self })
    }

    /// Its section, and its offset there.
    fn label(&self, object: &Object, name: &str) -> Result<(SectionId, u64), Error> {
        let unknown = || Error::unknown("kernel or label", name, labels(object).map(|(name, ..)| name));
        let (_, id, offset) = labels(object).find(|label| label.0 == name).ok_or_else(unknown)?;
        if offset > object.section(id).size() || !offset.is_multiple_of(self.machine.isa.unit.into()) {
            return Err(unrunnable(format!("`{name}` is not the address of an instruction")));
        }
        Ok((id, offset))
    }

    /// The address of a section offset in the image.
    pub fn address(&self, section: SectionId, offset: u64) -> Option<usize> {
        usize::try_from((*self.image.sections.get(section.0 as usize)?)?.checked_add(offset)?).ok()
    }

    pub fn max_threadgroup_bytes(&self) -> u32 {
        (self.model.max_threadgroup_bytes)(self.machine)
    }
}

/// The symbols in code, each with its section and its offset there.
pub fn labels(object: &Object) -> impl Iterator<Item = (&str, SectionId, u64)> {
    object.symbols.iter().filter_map(|symbol| match symbol.place {
        Place::Section(id) if object.section(id).is_code() && !symbol.name.is_empty() => {
            let origin = if object.header.kind == elf::et::REL { 0 } else { object.section(id).address };
            Some((&symbol.name[..], id, symbol.value.wrapping_sub(origin)))
        }
        _ => None,
    })
}

fn lone_section(object: &Object, section: SectionId) -> Image {
    let sections = object.each_section().map(|(id, _)| (id == section).then_some(0)).collect();
    Image { bytes: object.section(section).bytes().to_vec(), sections, ..Image::default() }
}
