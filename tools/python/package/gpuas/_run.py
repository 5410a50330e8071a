"""Converts NumPy arrays and scalars to kernel arguments, and stores the results back."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Shared:
    """An argument that allocates some bytes of shared memory and passes their address, like OpenCL's `__local`."""

    size: int


Argument = NDArray[Any] | np.generic | int | float | bytes | Shared
Size = SupportsIndex | Sequence[SupportsIndex]
# The type of a parameter, if it is known, and its size.
Parameter = tuple[str | None, int]


@dataclass
class Launch:
    kernel: str | None
    grid: list[int] | None
    threadgroup: list[int] | None
    shared_bytes: int
    checks: bool
    step_limit: int | None
    arguments: list[tuple[bool, bytes] | int]


def sides(size: Size | None) -> list[int] | None:
    if size is None:
        return None
    given = [operator.index(side) for side in (size if isinstance(size, Sequence) else [size])]
    if not 1 <= len(given) <= 3 or not all(0 <= side < 2**32 for side in given):
        raise ValueError(f"a grid or a threadgroup is one to three counts of threads, not {size!r}")
    return given + [1] * (3 - len(given))


def plain_bytes(index: int, value: NDArray[Any] | np.generic) -> bytes:
    if value.dtype.hasobject or not value.dtype.isnative:
        raise TypeError(f"argument {index} has the type {value.dtype}, which a kernel cannot read")
    return value.tobytes()


def scalar(index: int, value: np.generic | float, parameter: Parameter) -> bytes:
    kind, size = parameter
    is_float = isinstance(value, float | np.floating)
    wants_float = is_float if kind is None else kind.startswith("f")
    if kind == "ptr" or (wants_float != is_float and (is_float or isinstance(value, np.integer))):
        raise TypeError(f"argument {index} is a `{kind}`, and cannot be {value!r}")
    if isinstance(value, np.generic):
        return plain_bytes(index, value)
    if wants_float and size in (2, 4, 8):
        with np.errstate(over="raise"):
            return np.array(value, dtype=f"<f{size}").tobytes()
    if isinstance(value, float) or not -(256**size // 2) <= value < 256**size:
        raise ValueError(f"argument {index} has {size} bytes, which cannot hold {value!r}")
    return value.to_bytes(size, "little", signed=value < 0)


def packed(index: int, value: Argument, signature: Sequence[Parameter]) -> tuple[bool, bytes] | int:
    parameter = signature[index] if index < len(signature) else (None, 4)
    if isinstance(value, Shared):
        return value.size
    if isinstance(value, np.ndarray):
        if parameter[0] not in (None, "ptr"):
            raise TypeError(f"argument {index} is a `{parameter[0]}`, and cannot be an array")
        return True, plain_bytes(index, value)
    if isinstance(value, np.generic | int | float):
        return False, scalar(index, value, parameter)
    if isinstance(value, bytes):
        return False, value
    raise TypeError(f"argument {index} is a {type(value).__name__}, and must be a NumPy array or a number")


def store(arguments: Sequence[Argument], results: Sequence[bytes | None]) -> None:
    """Updates every array that the kernel wrote. If one cannot be updated, none is."""
    arrays = {index: array for index, array in enumerate(arguments) if isinstance(array, np.ndarray)}
    written = {index: result for index, result in enumerate(results) if result is not None}
    for index in written:
        if not arrays[index].flags.writeable:
            raise ValueError(f"the kernel writes argument {index}, which is read-only")
        for other, array in arrays.items():
            if other != index and np.shares_memory(array, arrays[index]):
                raise ValueError(f"the kernel writes argument {index}, which overlaps argument {other}; pass a copy")
    for index, result in written.items():
        arrays[index][...] = np.frombuffer(result, arrays[index].dtype).reshape(arrays[index].shape)
