//! NVIDIA Tesla, G80 to GT215. `docs/nvidia.md` describes it for users.

mod backend;
mod checks;
mod chip;
mod codecs;
mod cubin;
mod cudasm;
mod directives;
mod flow;
mod kernel;
pub(crate) mod lister;
mod pipeline;
mod registers;
mod relocation;
mod table {
    include!(concat!(env!("OUT_DIR"), "/tesla.rs"));
}

use gpuas_mc::backend::{Format, Loader, Target, common};

const LOADER: Loader = Loader { lies_with_code: cubin::elf::lies_with_code, apply: relocation::apply };

pub static TARGET: Target = Target {
    default_stage: Some("cp"),
    pointer_bytes: 4,
    directives: &[directives::NAMES],
    overrides: &cubin::RESOURCE_NAMES,
    formats: &[Format {
        name: "cubin-text",
        summary: "The text cubin of CUDA 1 and 2",
        write: |assembly| cubin::text::write(&assembly.object).map(String::into_bytes),
    }],
    groups: &[common::RESOURCES],
    flow: flow::of,
    relocations: relocation::NAMES,
    load: |object, address, resolve| LOADER.relocate(object, address, resolve),
    ..Target::new("NVIDIA Tesla", &table::ISA, &pipeline::PIPELINE, |_, _| Box::<backend::Backend>::default())
};
