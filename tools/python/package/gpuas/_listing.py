"""An object's instructions, as lines of its listing that can be changed."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import Literal

from . import _native
from ._messages import reported
from ._settings import Settings

# A register or a symbol is a string, as the syntax spells it.
Operand = str | int | float


class Listing:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.is_changed = False
        with reported():
            self.original = _native.assemble("the listing", text.encode(), Settings(warnings=["no-all"]))
            self.instructions = tuple(Instruction(self, row) for row in self.original.rows())


class Instruction:
    """One instruction of an object.

    `text`, `operands` and `control` can be set. The other attributes describe the original instruction.
    """

    def __init__(self, listing: Listing, row: _native.Row) -> None:
        self._listing, self._row = listing, row

    def __repr__(self) -> str:
        return f"<{self.section}+{self.offset:#x}: {self.text}>"

    @property
    def section(self) -> str:
        return self._row["section"]

    @property
    def offset(self) -> int:
        return self._row["offset"]

    @property
    def encoding(self) -> bytes:
        return self._row["encoding"]

    @property
    def mnemonic(self) -> str:
        """The mnemonic, without dotted modifiers."""
        return self._row["mnemonic"]

    @property
    def reads(self) -> tuple[str, ...]:
        """The registers and register ranges that the instruction reads, including implicit ones."""
        return tuple(self._row["reads"])

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(self._row["writes"])

    @property
    def flow(self) -> Literal["next", "branch", "call", "return", "end"]:
        return self._row["flow"]

    @property
    def is_conditional(self) -> bool:
        """Whether the next instruction may run instead."""
        return self._row["is_conditional"]

    @property
    def target(self) -> int | None:
        """The offset in its section that it branches to."""
        return self._row["target"]

    @property
    def text(self) -> str:
        """The instruction's line in the listing. It can be set to any number of lines, which moves the later code."""
        return self._listing.lines[self._row["line"]].strip()

    @text.setter
    def text(self, text: str) -> None:
        if text != self.text:
            self._listing.lines[self._row["line"]] = "    " + text
            self._listing.is_changed = True

    @property
    def operands(self) -> tuple[Operand, ...]:
        """Its registers, numbers and symbols, from left to right. An int in a float operand is a pattern of bits."""
        return tuple(text if number is None else number for _, text, _, number in self._split()["operands"])

    @operands.setter
    def operands(self, operands: Iterable[Operand]) -> None:
        split, given = self._split(), list(operands)
        if len(given) != len(split["operands"]):
            raise ValueError(f"`{self.text}` has {len(split['operands'])} operands, not {len(given)}")
        pieces = []
        for (before, text, sign, number), new in zip(split["operands"], given, strict=True):
            is_kept = number is not None and spelled(new) == spelled(number)
            pieces += [before, text if is_kept else sign + spelled(new)]
        self.text = "".join(pieces) + split["rest"]

    @property
    def control(self) -> str | None:
        """Its control code in SASS, such as `01:-:2:Y:6`: the wait mask, two barriers, the yield flag and the stall."""
        return self._split()["control"]

    @control.setter
    def control(self, control: str) -> None:
        old = self.control
        if old is None:
            raise ValueError(f"`{self.text}` has no control code")
        self.text = self.text.replace(old, control, 1)

    def _split(self) -> _native.Split:
        with reported():
            split = self._listing.original.split(self.text)
        if split is None:
            raise ValueError(f"`{self.text}` is not one valid instruction")
        return split


def spelled(operand: Operand) -> str:
    if isinstance(operand, str):
        return operand
    if isinstance(operand, numbers.Integral):
        return hex(operand)
    if not math.isfinite(operand):
        raise ValueError(f"give {operand} as its bits, in an int")
    return repr(float(operand))
