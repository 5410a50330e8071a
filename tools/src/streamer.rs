//! The streamer API, with which a compiler makes an object call by call, without parsing text.

use std::fmt;

use gpuas_mc::Operand as Inner;

use crate::diagnostic::SETTING;
use crate::{Assembler, Error, Object, Register};

/// Takes instructions, labels and data one call at a time. They are checked and laid out as in a source.
///
/// Mistakes are reported by [`finish`](Self::finish), against a transcript with a line for each call. A
/// [`Builder`](crate::Builder) is faster, and reports them at once.
///
/// ```
/// use gpuas::{Assembler, Format, Operand, Target};
///
/// let mut streamer = Assembler::new(Target::new().cpu("gfx600")).format(Format::BIN).streamer()?;
/// let v = streamer.register("v0").unwrap();
/// streamer.label("top");
/// streamer.instruction("v_add_f32", &[v.into(), v.with_index(1).into(), v.with_index(2).into()]);
/// streamer.instruction("s_waitcnt", &[Operand::call("vmcnt", &Operand::list([Operand::int(0)]))]);
/// streamer.instruction("s_branch", &[Operand::symbol("top")]);
/// let code = streamer.finish("shader")?.to_bytes()?;
/// assert_eq!(code, [0x06000501_u32, 0xbf8c0f70, 0xbf82fffd].map(u32::to_le_bytes).concat());
/// # Ok::<(), gpuas::Error>(())
/// ```
pub struct Streamer {
    inner: gpuas_mc::Streamer,
    assembler: Assembler,
}

impl Assembler {
    /// Starts an object that is built by calls. The target must name a cpu.
    pub fn streamer(&self) -> Result<Streamer, Error> {
        let inner = gpuas_mc::Streamer::new(&self.options()).map_err(|why| Error::new(SETTING, why))?;
        Ok(Streamer { inner, assembler: self.clone() })
    }
}

impl Streamer {
    /// Looks up a register whose name is a single word, such as `v0`, `vcc`, `$r0d` or `P0`.
    pub fn register(&self, name: &str) -> Option<Register> {
        self.inner.register(name).map(Register)
    }

    /// Adds an instruction. `mnemonic` includes the dotted modifiers, if the syntax has them.
    pub fn instruction(&mut self, mnemonic: &str, operands: &[Operand]) {
        unwrapped(operands, |operands| self.inner.instruction(mnemonic, operands));
    }

    /// Adds an instruction with a prefix before its mnemonic, such as a guard or a control code.
    pub fn prefixed(&mut self, prefix: &[Operand], mnemonic: &str, operands: &[Operand]) {
        unwrapped(prefix, |prefix| unwrapped(operands, |operands| self.inner.prefixed(prefix, mnemonic, operands)));
    }

    /// Defines a label here.
    pub fn label(&mut self, name: &str) {
        self.inner.label(name);
    }

    /// Adds any single-line directive, such as `.long`, `.section` or `.kernel`.
    pub fn directive(&mut self, name: &str, arguments: &[Operand]) {
        unwrapped(arguments, |arguments| self.inner.directive(name, arguments));
    }

    /// Adds data.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.inner.bytes(bytes);
    }

    /// Lays out the code. `name` is the transcript's file name in messages.
    pub fn finish(self, name: &str) -> Result<Object, Error> {
        self.assembler.finish(name, self.inner.finish(name))
    }
}

impl fmt::Debug for Streamer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Streamer").field("assembler", &self.assembler).finish_non_exhaustive()
    }
}

/// Unwraps the operands into a stack buffer, unless there are more than any instruction takes.
pub(crate) fn unwrapped<T>(operands: &[Operand], take: impl FnOnce(&[Inner]) -> T) -> T {
    let mut buffer = [Inner::Discard; 16];
    match buffer.get_mut(..operands.len()) {
        Some(slots) => {
            slots.iter_mut().zip(operands).for_each(|(slot, operand)| *slot = operand.0);
            take(slots)
        }
        None => take(&operands.iter().map(|operand| operand.0).collect::<Vec<_>>()),
    }
}

/// An operand for a [`Streamer`], in the shape that the target's syntax gives it.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a>(Inner<'a>);

/// The parts of an operand that has several, from [`Operand::list`].
#[derive(Clone, Copy, Debug)]
pub struct Operands<'a, const N: usize>([Inner<'a>; N]);

impl From<Register> for Operand<'_> {
    fn from(register: Register) -> Self {
        Self(Inner::Register(register.0))
    }
}

impl<'a> Operand<'a> {
    /// envy's `#`, for a result that is not wanted.
    pub const DISCARD: Self = Self(Inner::Discard);

    /// An integer.
    pub fn int(value: i64) -> Self {
        Self(Inner::Int(value))
    }

    /// A floating-point number.
    pub fn float(value: f64) -> Self {
        Self(Inner::Float(value))
    }

    /// A modifier or another word of the syntax: `glc`, `b32`, `SR_TID.X`.
    pub fn word(word: &'a str) -> Self {
        Self(Inner::Word(word))
    }

    /// A label or any other symbol, defined before or after.
    pub fn symbol(name: &'a str) -> Self {
        Self(Inner::Symbol(name))
    }

    /// A symbol with a relocation specifier, such as `@rel32@lo` or `32@hi`.
    pub fn specified(name: &'a str, specifier: &'a str) -> Self {
        Self(Inner::Specified(name, specifier))
    }

    /// A string, for a directive.
    pub fn string(bytes: &'a [u8]) -> Self {
        Self(Inner::String(bytes))
    }

    /// SASS's control code, such as `--:-:-:Y:6`, before a mnemonic.
    pub fn control(code: &'a str) -> Self {
        Self(Inner::Control(code))
    }

    /// `@a`, before a mnemonic.
    pub fn guard(&'a self) -> Self {
        Self(Inner::Guard(&self.0))
    }

    /// `-a`
    pub fn negated(&'a self) -> Self {
        Self(Inner::Negate(&self.0))
    }

    /// `|a|`
    pub fn absolute(&'a self) -> Self {
        Self(Inner::Absolute(&self.0))
    }

    /// `!a`
    pub fn inverted(&'a self) -> Self {
        Self(Inner::Not(&self.0))
    }

    /// `~a`
    pub fn complemented(&'a self) -> Self {
        Self(Inner::Complement(&self.0))
    }

    /// `a+b`
    pub fn plus(&'a self, other: &'a Self) -> Self {
        Self(Inner::Sum(&self.0, &other.0))
    }

    /// `a-b`
    pub fn minus(&'a self, other: &'a Self) -> Self {
        Self(Inner::Difference(&self.0, &other.0))
    }

    /// `a++b`: an address register and its step.
    pub fn incremented(&'a self, step: &'a Self) -> Self {
        Self(Inner::Increment(&self.0, &step.0))
    }

    /// `a:b`, as in `offset:4`.
    pub fn colon(&'a self, value: &'a Self) -> Self {
        Self(Inner::Colon(&self.0, &value.0))
    }

    /// `a.suffix`. The suffix is given without its dot.
    pub fn suffixed(&'a self, suffix: &'a str) -> Self {
        Self(Inner::Suffixed(&self.0, suffix))
    }

    /// `a[b]`, as in `c1[0x10]`.
    pub fn indexed(&'a self, index: &'a Self) -> Self {
        Self(Inner::Index(&self.0, &index.0))
    }

    /// Collects the parts for [`call`](Self::call), [`brackets`](Self::brackets), [`braces`](Self::braces) or
    /// [`phrase`](Self::phrase).
    pub fn list<const N: usize>(parts: [Self; N]) -> Operands<'a, N> {
        Operands(parts.map(|part| part.0))
    }

    /// `word(a, b)`, or with an empty word `(a b)`.
    pub fn call<const N: usize>(word: &'a str, parts: &'a Operands<'a, N>) -> Self {
        Self(Inner::Call(word, &parts.0))
    }

    /// `[a, b]`
    pub fn brackets<const N: usize>(parts: &'a Operands<'a, N>) -> Self {
        Self(Inner::Brackets(&parts.0))
    }

    /// `{a, b}`
    pub fn braces<const N: usize>(parts: &'a Operands<'a, N>) -> Self {
        Self(Inner::Braces(&parts.0))
    }

    /// Parts with no comma between them, as in `lsl 2`.
    pub fn phrase<const N: usize>(parts: &'a Operands<'a, N>) -> Self {
        Self(Inner::Phrase(&parts.0))
    }
}
