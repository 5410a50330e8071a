//! A cubin as source.

use gpuas_mc::object_listing::Listing;
use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::stt;
use rustc_hash::FxHashSet;

use super::elf::{GLOBAL, INFO, LOCAL, SHARED, space_name};
use super::{ADDRESS_SPACE, Kernel, RESOURCES, Space, Variable, words};
use crate::tesla::kernel::counts_suffice;

pub fn write(listing: &mut Listing) -> Result<(), String> {
    let object = listing.object;
    let cubin = super::read(object)?;
    for (id, _) in object.each_symbol().filter(|(_, symbol)| symbol.kind != stt::NOTYPE) {
        listing.omit(id);
    }
    listing.target();
    listing.raise_counts(&|listing| {
        let code = |kernel: &Kernel| object.section(kernel.code).bytes();
        cubin.kernels.iter().all(|kernel| counts_suffice(listing.selection.machine, code(kernel), kernel.resources))
    });

    let spaces = cubin.kernels.iter().flat_map(|kernel| &kernel.spaces).chain(&cubin.spaces);
    let listed: FxHashSet<SectionId> =
        spaces.map(|space| space.section).chain(cubin.kernels.iter().map(|kernel| kernel.code)).collect();
    let addresses = space_name(ADDRESS_SPACE, None);
    let is_derived = |name: &str| {
        name == GLOBAL || name == addresses || [INFO, SHARED, LOCAL].iter().any(|prefix| name.starts_with(prefix))
    };
    let others = object.each_section().filter(|(id, section)| !listed.contains(id) && !is_derived(&section.name));
    let data: Vec<SectionId> = others.map(|(id, _)| id).collect();
    // A cubin has instructions only in its kernels.
    data.iter().for_each(|&id| listing.treat_as_data(id));

    listing.blank_line();
    for (name, unit) in &cubin.samplers {
        listing.text(&format!(".sampler {name}, {unit}\n"));
    }
    for Variable { name, offset, size } in &cubin.globals {
        listing.text(&format!(".globalvar {name}, {offset:#x}, {size}\n"));
    }
    cubin.spaces.iter().for_each(|space| constants(listing, space));
    cubin.kernels.iter().try_for_each(|each| kernel(listing, each))?;
    data.iter().try_for_each(|&id| listing.section(id))
}

fn kernel(listing: &mut Listing, kernel: &Kernel) -> Result<(), String> {
    listing.blank_line();
    listing.text(&format!(".kernel {}\n", kernel.name));
    let mut end = 0;
    for parameter in &kernel.parameters {
        let kind = parameter_type(parameter, end).ok_or_else(|| {
            format!("no type puts parameter `{}` of `{}` at offset {}", parameter.name, kernel.name, parameter.offset)
        })?;
        listing.text(&format!(".param {}, {kind}\n", parameter.name));
        end = parameter.end();
    }
    for resource in &RESOURCES {
        listing.text(&format!(".override {}, {}\n", resource.name, resource.of(kernel.resources)));
    }
    for row in kernel.records.chunks(8) {
        let row: Vec<_> = row.iter().map(|word| format!("{word:#010x}")).collect();
        listing.text(&format!(".nv_info_words {}\n", row.join(", ")));
    }
    listing.contents(kernel.code, 0..listing.object.section(kernel.code).size())?;
    kernel.spaces.iter().for_each(|space| constants(listing, space));
    listing.text(".endkernel\n");
    Ok(())
}

/// The widest type whose alignment takes the parameter from `end` to its offset.
fn parameter_type(parameter: &Variable, end: u32) -> Option<String> {
    let fits = |&size: &u32| {
        parameter.size.is_multiple_of(size) && end.checked_next_multiple_of(size) == Some(parameter.offset)
    };
    let size = [8, 4, 2, 1].into_iter().find(fits)?;
    Some(match parameter.size / size {
        1 => format!("u{}", size * 8),
        count => format!("u{}, {count}", size * 8),
    })
}

fn constants(listing: &mut Listing, space: &Space) {
    let all = listing.object.section(space.section).bytes();
    for piece in space.pieces(all) {
        listing.blank_line();
        listing.text(format!(".constseg {}:{:#x} {}", space.number, piece.offset, piece.name).trim_end());
        listing.text("\n");
        let bytes = &all[piece.offset as usize..piece.end() as usize];
        if bytes.len() > 4 && bytes.iter().all(|&byte| byte == 0) {
            listing.line(format_args!(".skip {}", bytes.len()));
        } else {
            let (whole, rest) = bytes.split_at(bytes.len() & !3);
            for row in whole.chunks(16) {
                listing.line(words(row).fold(".b32".to_owned(), |line, word| format!("{line} {word:#010x}")));
            }
            rest.iter().for_each(|byte| listing.line(format_args!(".b8 {byte:#04x}")));
        }
        listing.text(".endconstseg\n");
    }
}
