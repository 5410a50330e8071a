//! Reading and writing ELF. The `object` crate is used in this module and nowhere else.

mod constants;

pub use constants::*;

use crate::{Error, Object};

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF")
}

pub fn write(_object: &Object) -> Result<Vec<u8>, Error> {
    Err(Error::new("writing ELF is not implemented"))
}

pub fn read(_bytes: &[u8]) -> Result<Object, Error> {
    Err(Error::new("reading ELF is not implemented"))
}
