//! No file may panic the reader of objects or what lists them. Any object file is a seed.

#![no_main]

use gpuas::{Binary, Target};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    match Binary::read(file, &Target::new()).and_then(Binary::into_listing) {
        Ok(listing) => assert!(!listing.is_empty()),
        Err(error) => assert!(!error.render(false).is_empty()),
    }
});
