//! Running a kernel.

use std::ffi::{c_char, c_void};

use gpuas::{Emulator, Error};

use crate::boundary::{New, Status, bytes, bytes_mut, items, optional_string, required, run};
use crate::messages::Messages;
use crate::object::Object;

#[repr(C)]
pub struct Argument {
    data: *mut c_void,
    size: usize,
    is_buffer: bool,
}

#[repr(C)]
pub struct Launch {
    kernel: *const c_char,
    grid: [u32; 3],
    threadgroup: [u32; 3],
    shared_bytes: u32,
    step_limit: u64,
    skips_checks: bool,
    arguments: *const Argument,
    argument_count: usize,
}

impl Launch {
    fn configure(&self, emulator: &mut Emulator) -> Result<(), Error> {
        let given = |size: [u32; 3]| (size != [0; 3]).then(|| size.map(|side| side.max(1)));
        given(self.grid).into_iter().for_each(|size| emulator.set_grid(size));
        given(self.threadgroup).into_iter().for_each(|size| emulator.set_threadgroup(size));
        emulator.set_step_limit(if self.step_limit == 0 { Emulator::STEP_LIMIT } else { self.step_limit });
        emulator.set_checks(!self.skips_checks);
        if self.shared_bytes != 0 {
            emulator.add_threadgroup_memory(self.shared_bytes)?;
        }
        Ok(())
    }
}

/// Rejects overlapping buffers. The kernel gets a copy of each, so a write through one would not show in the other.
fn expect_apart(arguments: &[Argument]) -> Result<(), Error> {
    let buffers = arguments.iter().filter(|argument| argument.is_buffer && argument.size != 0);
    let mut places: Vec<_> = buffers.map(|buffer| (buffer.data.addr(), buffer.size)).collect();
    places.sort_unstable();
    match places.is_sorted_by(|first, second| second.0 - first.0 >= first.1) {
        true => Ok(()),
        false => Err(Error::new("E1000", "two buffers overlap")),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_object_run(
    object: Option<&Object>,
    launch: Option<&Launch>,
    messages: New<Messages>,
) -> Status {
    run(messages, |_| {
        let (object, launch) = (required(object)?, required(launch)?);
        let arguments = unsafe { items(launch.arguments, launch.argument_count) }?;
        expect_apart(arguments)?;
        let mut emulator = Emulator::new(&object.inner, unsafe { optional_string(launch.kernel) }?)?;
        launch.configure(&mut emulator)?;
        for (index, argument) in arguments.iter().enumerate() {
            let (name, data) = (index.to_string(), unsafe { bytes(argument.data, argument.size) }?);
            if argument.is_buffer {
                emulator.add_buffer(&name, data.into())
            } else {
                emulator.set_uniform(&name, data)
            }?;
        }
        emulator.run()?;
        for (index, argument) in arguments.iter().enumerate().filter(|(_, argument)| argument.is_buffer) {
            let result = emulator.buffer(&index.to_string()).unwrap_or_default();
            // Copy back only what changed, since an input may lie in read-only memory.
            if result != unsafe { bytes(argument.data, argument.size) }? {
                unsafe { bytes_mut(argument.data, argument.size) }?.copy_from_slice(result);
            }
        }
        Ok(())
    })
}
