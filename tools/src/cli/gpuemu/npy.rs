//! NumPy's files. Each error is a sentence for the user.

use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::numbers::{Kind, Type};

#[derive(Clone)]
pub struct Shape {
    sides: Vec<u64>,
    by_columns: bool,
}

pub fn is_named(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

pub fn read(mut file: &[u8]) -> Result<(Type, Shape, &[u8]), String> {
    let header = NpyHeader::from_reader(&mut file).map_err(|error| format!("it is no .npy file: {error}"))?;
    let unknown = || format!("the array holds {}; expected little-endian integers or floats", header.dtype().descr());
    let DType::Plain(element) = header.dtype() else { return Err(unknown()) };
    let letter = match element.type_char() {
        _ if element.endianness() == Endianness::Big => return Err(unknown()),
        TypeChar::Uint | TypeChar::Bool => 'u',
        TypeChar::Int => 'i',
        TypeChar::Float => 'f',
        _ => return Err(unknown()),
    };
    let kind = Type::named(&format!("{letter}{}", 8 * element.size_field())).map_err(|_| unknown())?;
    let shape = Shape { sides: header.shape().to_vec(), by_columns: header.order() == Order::Fortran };
    if !shape.fits(kind, file) {
        return Err(format!("an array of the shape {:?} does not have {} bytes", shape.sides, file.len()));
    }
    Ok((kind, shape, file))
}

impl Shape {
    fn fits(&self, kind: Type, bytes: &[u8]) -> bool {
        self.sides.iter().try_fold(kind.bytes as u64, |size, &side| size.checked_mul(side)) == Some(bytes.len() as u64)
    }
}

/// The array has one dimension, unless `shape` fits it. npyz is not used, since it writes only types that are known at
/// compile time.
pub fn write(kind: Type, shape: Option<&Shape>, bytes: &[u8]) -> Result<Vec<u8>, String> {
    const START: &[u8] = b"\x93NUMPY\x01\x00";
    let flat = Shape { sides: vec![kind.count(bytes)? as u64], by_columns: false };
    let Shape { sides, by_columns } = shape.filter(|shape| shape.fits(kind, bytes)).unwrap_or(&flat);
    let letter = match kind.kind {
        Kind::Unsigned | Kind::Hex => 'u',
        Kind::Signed => 'i',
        Kind::Float(_) => 'f',
    };
    let (order, sides) = (if *by_columns { "True" } else { "False" }, sides.iter().map(|side| format!("{side},")));
    let header = format!(
        "{{'descr': '<{letter}{}', 'fortran_order': {order}, 'shape': ({})}}",
        kind.bytes,
        sides.collect::<String>()
    );
    let length = (START.len() + 3 + header.len()).next_multiple_of(64) - START.len() - 2;
    let stored_length = u16::try_from(length).map_err(|_| "the array has too many dimensions")?;
    Ok([START, &stored_length.to_le_bytes(), format!("{header:0$}\n", length - 1).as_bytes(), bytes].concat())
}
