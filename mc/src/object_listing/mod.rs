//! From an object file to source.

pub trait Lister: Sync {}
