//! The programs, the public library and the manual.

mod tools {
    mod builder;
    mod codes;
    mod docs;
    mod envyas;
    mod gpuas;
    mod gpudis;
    mod hex;
    mod inspect;
    mod large;
    mod library;
    mod members;
    mod support;
}
