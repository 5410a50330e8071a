"""Errors and warnings."""

import inspect
import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from . import _native

# A message as the command line prints it, and as JSON.
RawMessage = tuple[str, str]


@dataclass(frozen=True)
class Message:
    """One error or warning. `str` gives it with its source lines. With no place in a source, `line` is None."""

    severity: str
    code: str
    text: str
    file: str | None
    line: int | None
    column: int | None
    end_column: int | None
    label: str
    notes: tuple[str, ...]
    rendered: str

    def __str__(self) -> str:
        return self.rendered.rstrip()


def read(raw: RawMessage) -> Message:
    rendered, data = raw[0], json.loads(raw[1])
    span = data["spans"][0] if data["spans"] else {}
    return Message(
        severity=data["severity"],
        code=data["code"],
        text=data["message"],
        file=span.get("file"),
        line=span.get("line"),
        column=span.get("column"),
        end_column=span.get("end_column"),
        label=span.get("label") or "",
        notes=tuple(data["notes"]),
        rendered=rendered,
    )


class Error(Exception):
    """A mistake in a source or a file, or a fault in a run. It prints as on the command line."""

    def __init__(self, messages: Iterable[Message]) -> None:
        self.messages = tuple(messages)
        super().__init__(self.messages)

    def __str__(self) -> str:
        return "".join(message.rendered for message in self.messages).rstrip()


class Warning(UserWarning):
    """Something that is legal, but probably wrong."""

    def __init__(self, message: Message) -> None:
        self.message = message
        super().__init__(message)


Error.__module__ = Warning.__module__ = "gpuas"


@contextmanager
def reported() -> Iterator[None]:
    """Wraps a call to the native module, and raises its failure as `Error`."""
    try:
        yield
    except _native.Failure as failure:
        raise Error(map(read, failure.args[0])) from None


def warn(messages: Iterable[RawMessage]) -> None:
    """Issues Python warnings, attributed to the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for raw in messages:
        warnings.warn(Warning(read(raw)), stacklevel=level)
