//! The reader and the parser, seen through a host that writes down what it is given.

mod corpus;
mod errors;
mod expansion;
mod recorder;
mod sources;
mod trees;
