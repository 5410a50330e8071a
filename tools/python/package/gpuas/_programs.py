"""The entry points of the three programs."""

import signal
import sys
from collections.abc import Callable, Sequence

from . import _native


def run(program: Callable[[Sequence[str]], int]) -> int:
    # Python's own handler would wait until the program has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return program(sys.argv)


def gpuas() -> int:
    return run(_native.gpuas)


def gpudis() -> int:
    return run(_native.gpudis)


def gpuemu() -> int:
    return run(_native.gpuemu)
