"""Assembled code and data."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _native, _run
from ._listing import Instruction, Listing
from ._messages import reported, warn
from ._settings import Settings, Target


@dataclass(frozen=True)
class Parameter:
    name: str
    offset: int
    size: int


@dataclass(frozen=True)
class Kernel:
    """An entry point. Its facts are named numbers, such as `vgprs`, `registers` and `shared_bytes`."""

    name: str
    section: str
    offset: int
    size: int
    facts: Mapping[str, int]
    parameters: tuple[Parameter, ...]


class Object:
    """The result of `assemble` and `load`. `bytes(object)` returns its file."""

    def __init__(self, native: _native.Object) -> None:
        self._native = native
        self._listing: Listing | None = None
        # The parts of the file that the listing does not reproduce. They matter only after an edit.
        self._losses: list[tuple[str, str]] = []

    def _current(self) -> _native.Object:
        """The native object with the edits to its instructions applied. Edits are checked like any source."""
        if self._listing is not None and self._listing.is_changed:
            source = "\n".join(self._listing.lines)
            with reported():
                changed = _native.assemble("the listing", source.encode(), Settings())
                warn([*self._losses, *changed.warnings()])
                self._native = _native.load(changed.file(), Target())
            self._listing.is_changed = False
        return self._native

    def __bytes__(self) -> bytes:
        with reported():
            return self._current().file()

    @property
    def sections(self) -> tuple[str, ...]:
        """The names of the sections."""
        return tuple(self._current().sections())

    def section(self, name: str) -> bytes:
        """A section's contents before relocation. Raises KeyError if there is no such section."""
        contents = self._current().section(name)
        if contents is None:
            raise KeyError(f"there is no section `{name}`, only {', '.join(self.sections)}")
        return contents

    @property
    def kernels(self) -> Mapping[str, Kernel]:
        return {
            own["name"]: Kernel(
                own["name"],
                own["section"],
                own["offset"],
                own["size"],
                dict(own["facts"]),
                tuple(Parameter(*parameter) for parameter in own["parameters"]),
            )
            for own in self._current().kernels()
        }

    @property
    def instructions(self) -> tuple[Instruction, ...]:
        """The instructions of every section of an ELF file. Later calls on the object see any edit to them."""
        if self._listing is None:
            if self._native.format() != "elf":
                raise ValueError(f"only the format `elf` has instructions to change, not `{self._native.format()}`")
            with reported():
                text, self._losses = _native.disassemble(self._native.file(), Target())
            self._listing = Listing(text)
        return self._listing.instructions

    def listing(self) -> str:
        """A source that assembles to the same object."""
        with reported():
            return self._current().listing()

    def report(self) -> dict[str, Any]:
        """Each kernel's registers, occupancy and loops, as `gpuas --report=json` gives them."""
        with reported():
            report: dict[str, Any] = json.loads(self._current().report("json"))
        return report

    def run(
        self,
        kernel: str | None = None,
        *,
        grid: _run.Size | None = None,
        threadgroup: _run.Size | None = None,
        args: Sequence[_run.Argument] = (),
        shared_bytes: int = 0,
        checks: bool = True,
        step_limit: int | None = None,
    ) -> None:
        """Runs a kernel in the emulator, and changes the arrays among `args` in place. A fault leaves them unchanged.

        `grid` and `threadgroup` count threads. `checks` looks for races, unwritten values and missing waits.
        """
        native = self._current()
        with reported():
            signature = native.signature(kernel)
            arguments = [_run.packed(index, value, signature) for index, value in enumerate(args)]
            sizes = _run.sides(grid), _run.sides(threadgroup)
            results = native.run(_run.Launch(kernel, *sizes, shared_bytes, checks, step_limit, arguments))
        _run.store(args, results)
