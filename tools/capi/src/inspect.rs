//! The parts of a decoded instruction, and the blocks of code.

use std::ffi::{CString, c_char, c_void};

use gpuas::{Disassembler, Flow, Instruction};

use crate::Buffer;
use crate::boundary::{Failure, New, Result, Status, bytes, c_string, create, required, run};
use crate::form::{Form, Register, Value};

#[repr(C)]
pub struct Details {
    size: usize,
    mnemonic: *const c_char,
    form: *const Form,
    operands: *const Value,
    reads: *const Register,
    writes: *const Register,
    operand_count: usize,
    read_count: usize,
    write_count: usize,
    flow: u32,
    is_conditional: bool,
    has_target: bool,
    target: u64,
    /// The struct in the C header ends before this field.
    owned: Box<Owned>,
}

/// What the pointers point to.
struct Owned {
    mnemonic: CString,
    form: Option<Form>,
    operands: Vec<Value>,
    reads: Vec<Register>,
    writes: Vec<Register>,
}

impl Details {
    fn of(instruction: &Instruction) -> Result<Self> {
        let (form, operands) = instruction.parts().unzip();
        let [reads, writes] =
            [instruction.reads(), instruction.writes()].map(|all| all.into_iter().map(Register::from).collect());
        let owned = Box::new(Owned {
            mnemonic: c_string(instruction.mnemonic().unwrap_or_default()),
            form: form.map(Form::new),
            operands: operands.into_iter().flatten().map(Value::new).collect::<Result<_>>()?,
            reads,
            writes,
        });
        Ok(Self {
            size: instruction.bytes().len(),
            mnemonic: owned.mnemonic.as_ptr(),
            form: owned.form.as_ref().map_or(std::ptr::null(), std::ptr::from_ref),
            operands: owned.operands.as_ptr(),
            reads: owned.reads.as_ptr(),
            writes: owned.writes.as_ptr(),
            operand_count: owned.operands.len(),
            read_count: owned.reads.len(),
            write_count: owned.writes.len(),
            flow: match instruction.flow() {
                Flow::Branch => 1,
                Flow::Call => 2,
                Flow::Return => 3,
                Flow::End => 4,
                _ => 0,
            },
            is_conditional: instruction.is_conditional(),
            has_target: instruction.branch_target().is_some(),
            target: instruction.branch_target().unwrap_or(0),
            owned,
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_inspect(
    disassembler: Option<&Disassembler>,
    code: *const c_void,
    size: usize,
    offset: usize,
    out: New<Details>,
) -> Status {
    create(out, None, |_| {
        Details::of(&required(disassembler)?.decode(unsafe { bytes(code, size) }?, offset).ok_or(Failure::NotFound)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_details_free(_: Option<Box<Details>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_register_name(
    disassembler: Option<&Disassembler>,
    register: Register,
    out: New<Buffer>,
) -> Status {
    create(out, None, |_| {
        Ok(Buffer::new(required(disassembler)?.register_name(register.into()).ok_or(Failure::NotFound)?.into_bytes()))
    })
}

type BlockFn = unsafe extern "C" fn(*mut c_void, usize, usize, *const usize, usize);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_blocks(
    disassembler: Option<&Disassembler>,
    code: *const c_void,
    size: usize,
    each: Option<BlockFn>,
    user: *mut c_void,
) -> Status {
    run(None, |_| {
        let (each, blocks) = (required(each)?, required(disassembler)?.blocks(unsafe { bytes(code, size) }?));
        for block in &blocks {
            let successors: Vec<usize> = block.successors().map(|(index, _)| blocks[index].range().start).collect();
            unsafe { each(user, block.range().start, block.range().end, successors.as_ptr(), successors.len()) };
        }
        Ok(())
    })
}
