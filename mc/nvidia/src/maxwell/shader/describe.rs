//! Writes a header as the directives that reproduce it.

use std::fmt::Write;

use gpuas_mc::backend::bits::Bits;

use super::attributes::{Attribute, INTERPOLATIONS, Side};
use super::code::Code;
use super::complete::{Declarations, words};
use super::header::{CALL_STACK_BYTES, Header, PATCH_ATTRIBUTES};
use super::settings::SETTINGS;
use crate::cubin::stage::Stage;

/// Every input and output, each setting that differs from its default, and last the bits that none of those gives.
/// Options that no directive gives are left out of the header that comes with the text.
pub fn describe(header: &Header, code: &Code) -> (String, Header) {
    let mut declarations = Declarations::new(header.stage().unwrap_or(Stage::Vertex));
    let mut text = format!("\t.shader {}\n", declarations.stage.name());
    for side in [Side::Input, Side::Output] {
        for attribute in declarations.map(side).families().iter().flat_map(|family| family.members()) {
            describe_attribute(&mut text, &mut declarations, header, side, attribute);
        }
    }
    let mut given = declarations.complete(code);
    for setting in SETTINGS.iter() {
        let value = header.get(setting.field);
        let spelled = setting.value_name(value).map(str::to_owned);
        let spelled = spelled.or_else(|| setting.takes_numbers().then(|| value.to_string()));
        if let Some(spelled) = spelled.filter(|_| value != given.get(setting.field) || is_asked(setting.field, code)) {
            _ = writeln!(text, "\t.shader_set {}, {spelled}", setting.name);
            declarations.set(setting.field, value);
            given = declarations.complete(code);
        }
    }
    for word in words() {
        let mask = header.get(word) ^ given.get(word);
        if mask != 0 {
            _ = writeln!(text, "\t.shader_bits {:#x}, {mask:#x}, {:#x}", word.byte, header.get(word) & mask);
            given.set(word, header.get(word));
        }
    }
    (text, given)
}

/// Whether a source with this code must give the field, even if its value is the default.
fn is_asked(field: Bits, code: &Code) -> bool {
    field == PATCH_ATTRIBUTES && code.facts.indexed_patch.is_some()
        || field == CALL_STACK_BYTES && !code.paths.is_bounded
}

/// A line for each way in which the attribute's components are interpolated.
fn describe_attribute(
    text: &mut String,
    declarations: &mut Declarations,
    header: &Header,
    side: Side,
    attribute: Attribute,
) {
    let map = declarations.map(side);
    if side == Side::Output && map.is_tess_coord(attribute.address()) {
        return;
    }
    let fields = attribute.components().filter_map(|(letter, address)| Some((letter, map.field(address)?)));
    for (interpolation, value) in INTERPOLATIONS.into_iter().zip(1..) {
        let chosen: Vec<_> = fields.clone().filter(|&(_, field)| header.get(field) == value).collect();
        let Some(is_interpolated) = chosen.first().map(|(_, field)| field.width > 1) else { continue };
        chosen.iter().for_each(|&(_, field)| declarations.values.set(field, value));
        let letters: String = chosen.iter().map(|&(letter, _)| letter).collect();
        _ = write!(text, "\t.shader_{} {}", side.name(), attribute.name());
        if attribute.letters().len() > 1 && (is_interpolated || letters != attribute.letters()) {
            _ = write!(text, ", {letters}");
        }
        _ = if is_interpolated { writeln!(text, ", {interpolation}") } else { writeln!(text) };
    }
}
