//! Compiles `.isa` descriptions to tables.
