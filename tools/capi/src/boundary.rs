//! The code at the C boundary of every function: it checks pointers, catches panics and hands over results.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::messages::Messages;

#[repr(C)]
#[derive(Clone, Copy)]
pub enum Status {
    Ok = 0,
    Failed = 1,
    BadArgument = 2,
    NotFound = 3,
    Internal = 4,
}

pub enum Failure {
    Reported(gpuas::Error),
    BadArgument,
    NotFound,
}

impl From<gpuas::Error> for Failure {
    fn from(error: gpuas::Error) -> Self {
        Self::Reported(error)
    }
}

pub type Result<T> = std::result::Result<T, Failure>;

/// A `T *` to fill in.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;
/// A `T **` that receives ownership.
pub type New<'a, T> = Out<'a, Option<Box<T>>>;

/// Runs `body`, which may leave warnings in its argument.
pub fn run(messages: New<Messages>, body: impl FnOnce(&mut Option<Box<Messages>>) -> Result<()>) -> Status {
    let mut reported = None;
    let outcome = catch_unwind(AssertUnwindSafe(|| match body(&mut reported) {
        Ok(()) => Status::Ok,
        Err(Failure::BadArgument) => Status::BadArgument,
        Err(Failure::NotFound) => Status::NotFound,
        Err(Failure::Reported(error)) => {
            reported = Messages::new(error.diagnostics());
            Status::Failed
        }
    }));
    if let Some(messages) = messages {
        messages.write(reported);
    }
    outcome.unwrap_or(Status::Internal)
}

/// Hands over what `body` makes, or null.
pub fn create<T>(
    out: New<T>,
    messages: New<Messages>,
    body: impl FnOnce(&mut Option<Box<Messages>>) -> Result<T>,
) -> Status {
    run(messages, |warnings| {
        let out = required(out)?.write(None);
        *out = Some(Box::new(body(warnings)?));
        Ok(())
    })
}

/// Fills `out` with what `body` finds.
pub fn find<T>(out: Out<T>, body: impl FnOnce() -> Result<Option<T>>) -> Status {
    run(None, |_| {
        required(out)?.write(body()?.ok_or(Failure::NotFound)?);
        Ok(())
    })
}

pub fn required<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or(Failure::BadArgument)
}

/// # Safety
/// `text` is null or a C string that outlives the call.
pub unsafe fn optional_string<'a>(text: *const c_char) -> Result<Option<&'a str>> {
    if text.is_null() {
        return Ok(None);
    }
    required(unsafe { CStr::from_ptr(text) }.to_str().ok()).map(Some)
}

/// # Safety
/// As for [`optional_string`].
pub unsafe fn string<'a>(text: *const c_char) -> Result<&'a str> {
    required(unsafe { optional_string(text) }?)
}

/// # Safety
/// `data` is null or points to `size` bytes that outlive the call.
pub unsafe fn bytes<'a>(data: *const c_void, size: usize) -> Result<&'a [u8]> {
    if data.is_null() { Err(Failure::BadArgument) } else { unsafe { items(data.cast(), size) } }
}

/// # Safety
/// As for [`bytes`], and nothing else uses them during the call.
pub unsafe fn bytes_mut<'a>(data: *mut c_void, size: usize) -> Result<&'a mut [u8]> {
    unsafe { bytes(data, size) }?;
    Ok(unsafe { std::slice::from_raw_parts_mut(data.cast(), size) })
}

/// # Safety
/// `first` is null or points to `count` items that outlive the call.
pub unsafe fn items<'a, T>(first: *const T, count: usize) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() || std::alloc::Layout::array::<T>(count).is_err() => Err(Failure::BadArgument),
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

/// A NUL inside the text would cut it short, and could make one name pass for another.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

#[repr(C)]
pub struct Target {
    cpu: *const c_char,
    syntax: *const c_char,
    stage: *const c_char,
    triple: *const c_char,
}

impl Target {
    /// # Safety
    /// Each field is null or a C string.
    pub unsafe fn read(&self) -> Result<gpuas::Target> {
        let setters = [gpuas::Target::cpu, gpuas::Target::syntax, gpuas::Target::stage, gpuas::Target::triple];
        let mut target = gpuas::Target::new();
        for (set, name) in setters.into_iter().zip([self.cpu, self.syntax, self.stage, self.triple]) {
            if let Some(name) = unsafe { optional_string(name) }? {
                target = set(target, name);
            }
        }
        target.check()?;
        Ok(target)
    }
}
