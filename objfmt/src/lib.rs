//! Object files. Knows no instruction and no span.
