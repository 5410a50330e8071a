//! Assembles and disassembles GPU machine code.
