//! The types of fields: their options, ranges and names.

use gpuas_tables::{FieldKind, FieldSpec, FloatKind, Radix, Variants};

use crate::ast::Expr;
use crate::error::{Place, Result};
use crate::lex::integer;
use crate::model::{Entry, Names, Numbering};
use crate::scope::{Bits, Scope, Value};

/// A field that holds its bits as they are.
pub fn unsigned(bits: &Bits, kind: FieldKind, place: Place) -> Result<FieldSpec> {
    let (pieces, width) = (bits.pieces(place)?, bits.0.len() as u8);
    let wrap = if width == 64 { 64 } else { 0 };
    Ok(FieldSpec {
        pieces,
        mask: bits.mask(),
        width,
        kind,
        wrap,
        max: (1 << width) - 1,
        align: 1,
        ..FieldSpec::default()
    })
}

/// A number or a register.
pub fn value(
    kind: &str,
    options: &[(String, Option<Expr>)],
    bits: &Bits,
    scope: Scope,
    relocations: &mut Numbering,
    place: Place,
) -> Result<FieldSpec> {
    let stored = match kind {
        "int" => FieldKind::Signed,
        "reg" => FieldKind::Register,
        _ => FieldKind::Unsigned,
    };
    let mut spec = FieldSpec { count: 1, ..unsigned(bits, stored, place)? };
    let (mut min, mut max, mut align, mut class_size) = (None, None, None, None);
    for (option, argument) in options {
        let name = |expr: &Expr| match (expr, scope.value(expr)?) {
            (_, Value::Name(name)) => Ok(name),
            (Expr::Name(name), _) => Ok(name.clone()),
            _ => Err(place.error(format!("`{option}` takes a name"))),
        };
        match (option.as_str(), argument) {
            ("class", Some(class)) => {
                let (name, classes) = (name(class)?, &scope.declarations.classes);
                let class = classes.iter().position(|class| class.name == name);
                let class = class.ok_or_else(|| place.error(format!("`{name}` is no register class")))?;
                (spec.class, class_size) = (class as u8, Some(scope.int(&classes[class].size, place)?));
            }
            ("unit", Some(unit)) => match scope.small::<u64>(unit, place)? {
                unit if unit.is_power_of_two() => spec.shift = unit.ilog2() as u8,
                _ => return Err(place.error("a unit is a power of two")),
            },
            ("bias", Some(bias)) => spec.bias = scope.small(bias, place)?,
            ("min", Some(bound)) => min = Some(scope.int(bound, place)?),
            ("max", Some(bound)) => max = Some(scope.int(bound, place)?),
            ("is", Some(only)) => [min, max] = [Some(scope.int(only, place)?); 2],
            ("count", Some(count)) => spec.count = scope.small(count, place)?,
            ("align", Some(own)) => align = Some(own),
            ("covers", Some(covers)) => spec.covers = scope.small(covers, place)?,
            ("wrap", Some(width)) => spec.wrap = scope.small(width, place)?,
            ("from", Some(origin)) => spec.origin = Some(scope.small(origin, place)?),
            ("reloc", Some(relocation)) => spec.reloc = relocations.number(&name(relocation)?) as u8 + 1,
            ("as", Some(reading)) => spec.read_as = scope.small(reading, place)?,
            ("float", Some(format)) => spec.float = float_kind(&name(format)?, place)?,
            ("known", None) => spec.known = true,
            ("address", None) => spec.address = true,
            ("label", None) => spec.label = true,
            _ => return Err(place.error(format!("`{option}` is no option, or lacks its value"))),
        }
    }
    let of_class = || scope.declarations.classes[usize::from(spec.class)].align.as_ref();
    if let Some(align) = align.or_else(|| (class_size.is_some() && spec.count > 1).then(of_class)?) {
        spec.align = scope.small::<u8>(align, place)?.max(1);
    }
    if !spec.align.is_power_of_two() {
        return Err(place.error("an alignment is a power of two"));
    }
    if spec.covers == 0 {
        spec.covers = spec.count;
    }
    if let (0, Some(only)) = (spec.width, min) {
        spec.bias = -((only >> spec.shift) as i64);
        spec.known = true;
    }
    let values = 1i128 << spec.width;
    let (low, high) = match kind {
        "int" if spec.width > 0 => (-values / 2, values / 2 - 1),
        "bits" => (-values / 2, values - 1),
        _ => (0, values - 1),
    };
    let unbiased = |stored: i128| (stored - i128::from(spec.bias)) << spec.shift;
    spec.min = unbiased(low).max(min.unwrap_or(i128::MIN));
    spec.max = unbiased(high).min(max.unwrap_or(i128::MAX));
    if let Some(size) = class_size {
        if size == 0 {
            return Err(place.absence());
        }

        let step = i128::from(scope.declarations.classes[usize::from(spec.class)].step);
        (spec.min, spec.max) = (spec.min.max(0), spec.max.min(size - i128::from(spec.count) * step));
    }
    if spec.max > i64::MAX.into() {
        spec.wrap = 64;
    }
    spec.min = spec.min.max(spec.max - i128::from(u64::MAX));
    if spec.min > spec.max {
        return Err(place.error("no value fits this field"));
    }
    Ok(spec)
}

fn float_kind(name: &str, place: Place) -> Result<Option<FloatKind>> {
    Ok(Some(match name {
        "f16" => FloatKind::F16,
        "f32" => FloatKind::F32,
        "f64" => FloatKind::F64,
        "f64high" => FloatKind::F64High,
        "none" => return Ok(None),
        _ => return Err(place.error(format!("`{name}` is no float format"))),
    }))
}

/// Reads a list such as `_ ftz - 8=fmz/fz?sm60 *`.
pub fn names(list: &str, noun: &str, bits: &Bits, spec: FieldSpec, scope: Scope, place: Place) -> Result<Names> {
    let mut names = Names { noun: noun.into(), ..Names::default() };
    for (value, mut entry) in numbered(list) {
        if entry == "*" {
            names.numbers = Some((FieldSpec { kind: FieldKind::Unsigned, known: true, ..spec }, Radix::Dec));
            continue;
        }
        let mut variants = Variants::ALL;
        if let Some((rest, feature)) = entry.split_once('?') {
            (entry, variants) = (rest, scope.variants(&[feature.into()], place)?);
        }
        if entry != "-" {
            let pattern = bits.holding(value, place)?;
            for (index, text) in entry.split('/').enumerate() {
                let text = if text == "_" { String::new() } else { text.replace('\\', "") };
                names.entries.push(Entry { text, pattern, variants, alias: index > 0 });
            }
        }
    }
    Ok(names)
}

/// The entries of a choice's list, each with its value.
pub fn numbered(list: &str) -> impl Iterator<Item = (i128, &str)> {
    list.split_whitespace().scan(-1, |value, entry| {
        let given = entry.split_once('=').and_then(|(number, rest)| Some((integer(number)?, rest)));
        let numbered = given.unwrap_or((*value + 1, entry));
        *value = numbered.0;
        Some(numbered)
    })
}
