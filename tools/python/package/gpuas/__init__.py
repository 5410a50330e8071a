"""Assembles, disassembles, changes and runs machine code for AMD, NVIDIA and Apple GPUs."""

import os
from collections.abc import Iterable, Mapping

from . import _messages, _native, _settings
from ._listing import Instruction
from ._messages import Error, Message, Warning
from ._object import Kernel, Object, Parameter
from ._run import Shared

__all__ = [
    "Error",
    "Instruction",
    "Kernel",
    "Message",
    "Object",
    "Parameter",
    "Shared",
    "Warning",
    "assemble",
    "disassemble",
    "load",
]
__version__ = _native.VERSION

_Data = bytes | bytearray | memoryview | Object


def assemble(
    text: str | bytes,
    cpu: str | None = None,
    *,
    syntax: str | None = None,
    stage: str | None = None,
    triple: str | None = None,
    format: str | None = None,
    defines: Mapping[str, int | str] | None = None,
    warnings: Iterable[str] = (),
    include: Iterable[str | os.PathLike[str]] = (),
    name: str = "<source>",
) -> Object:
    """Assembles a source, which messages call `name`. The other arguments are the flags of the gpuas program.

    Each of `warnings` is what follows `-W`, and each of `include` is a folder. A mistake raises `Error`.
    """
    settings = _settings.Settings(
        target=_settings.Target(cpu, syntax, stage, triple),
        format=format,
        defines=[(key, value if isinstance(value, str) else f"{value:d}") for key, value in (defines or {}).items()],
        warnings=[warnings] if isinstance(warnings, str) else list(warnings),
        include=[include] if isinstance(include, str) else list(include),
    )
    with _messages.reported():
        native = _native.assemble(name, text.encode() if isinstance(text, str) else text, settings)
    _messages.warn(native.warnings())
    return Object(native)


def disassemble(data: _Data, cpu: str | None = None, *, syntax: str | None = None, stage: str | None = None) -> str:
    """The listing of an object file, or of bare code for `cpu`. It assembles to the same bytes."""
    with _messages.reported():
        listing, losses = _native.disassemble(bytes(data), _settings.Target(cpu, syntax, stage))
    _messages.warn(losses)
    return listing


def load(data: _Data) -> Object:
    """Opens the bytes of an AMD object or .hsaco, a cubin, or an object of gpuas's."""
    with _messages.reported():
        return Object(_native.load(bytes(data), _settings.Target()))
