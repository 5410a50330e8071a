//! Code relocated to an address.

use std::ffi::{c_char, c_void};

use gpuas::Image;

use crate::boundary::{New, Out, Status, c_string, create, find, required, string};
use crate::messages::Messages;
use crate::object::Object;

type ResolveFn = unsafe extern "C" fn(*mut c_void, *const c_char, &mut u64) -> bool;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_object_relocate(
    object: Option<&Object>,
    address: u64,
    resolve: Option<ResolveFn>,
    user: *mut c_void,
    out: New<Image>,
    messages: New<Messages>,
) -> Status {
    let resolve = |name: &str| {
        let mut value = 0;
        unsafe { resolve?(user, c_string(name).as_ptr(), &mut value) }.then_some(value)
    };
    create(out, messages, |_| Ok(required(object)?.inner.relocate(address, resolve)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_image_data(image: Option<&Image>) -> *const u8 {
    image.map_or(std::ptr::null(), |image| image.bytes().as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_image_size(image: Option<&Image>) -> usize {
    image.map_or(0, |image| image.bytes().len())
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_image_shared_bytes(image: Option<&Image>) -> u64 {
    image.map_or(0, Image::shared_bytes)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_image_address(image: Option<&Image>, symbol: *const c_char, out: Out<u64>) -> Status {
    find(out, || Ok(required(image)?.address(unsafe { string(symbol) }?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_image_free(_: Option<Box<Image>>) {}
