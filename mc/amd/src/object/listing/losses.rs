//! Finds the parts of an AMD object that its listing does not reproduce.

use gpuas_objfmt::Object;
use gpuas_objfmt::compare::Comparison;
use gpuas_objfmt::elf::et;

use super::{drop_stray_relocations, linked};
use crate::elf;

pub(super) fn compare(mut original: Object, mut copy: Object) -> Vec<String> {
    if (original.header.kind, copy.header.kind) != (et::DYN, et::DYN) {
        drop_stray_relocations(&mut original);
        drop_stray_relocations(&mut copy);
        return Comparison::new(&original, &copy).meaning();
    }
    compare_linked(&original, &copy).unwrap_or_else(|why| vec![format!("gives a file that cannot be read: {why}")])
}

/// The contents are compared unlinked, where neither the order of the dynamic tables nor an address shows in them.
fn compare_linked(original: &Object, copy: &Object) -> Result<Vec<String>, String> {
    let unlink = |object| {
        let mut unlinked = linked::unlink(object)?;
        let invented = unlinked.symbols.iter_mut().filter(|symbol| symbol.name.starts_with(elf::GOT_LABEL));
        invented.for_each(|symbol| symbol.name = elf::GOT_LABEL.into());
        Ok::<_, String>(unlinked)
    };
    let (old, new) = (unlink(original)?, unlink(copy)?);
    let (linked, unlinked) = (Comparison::new(original, copy), Comparison::new(&old, &new));
    let found = [
        elf::compare_dynamic_tables(original, copy).map_err(|error| error.message)?,
        linked.relocations(),
        unlinked.contents(),
        unlinked.relocations(),
        unlinked.symbols(),
        linked.headers(),
        linked.segments(),
    ];
    Ok(found.concat())
}
