"""The assembler settings that are passed to the native module."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple


class Target(NamedTuple):
    cpu: str | None = None
    syntax: str | None = None
    stage: str | None = None
    triple: str | None = None


@dataclass
class Settings:
    target: Target = field(default_factory=Target)
    format: str | None = None
    defines: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    include: list[str | os.PathLike[str]] = field(default_factory=list)
