"""Runs gpuas's code on an NVIDIA GPU, with nothing but its driver.

    python3 tests/hardware [--programs FOLDER] [--shared FOLDER]

It runs the examples, and the kernels of the reference material twice: as ptxas wrote them, and after automatic mode has
replaced all their control codes. The exit status is 0 if all results are right, 1 if not, and 77 with no GPU to run on.
"""

import argparse
import json
import multiprocessing
import os
import re
import runpy
import struct
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from driver import Argument, DriverError, Gpu

ROOT = Path(__file__).resolve().parents[2]
CONTROL = re.compile(r"[-0-9a-f]{2}:[-1-6]:[-1-6]:[-Y]:[0-9a-f] |\.reuse")
# The reference material's objects that each chip can run.
COMPILED_FOR = {75: "sm_75", 86: "sm_86", 87: "sm_86", 89: "sm_86", 90: "sm_90"}
SECONDS = 60
SKIPPED = 77


@dataclass
class Job:
    name: str
    cubin: bytes
    kernel: str
    blocks: Sequence[int]
    threads: Sequence[int]
    arguments: list[Argument]
    # For some of the arguments, a function that says what is wrong with their bytes.
    checks: dict[int, Any]


def call(*command: object, data: bytes = b"") -> bytes:
    return subprocess.run([str(word) for word in command], input=data, stdout=subprocess.PIPE, check=True).stdout


def buffer(kind: str, values: Sequence[float]) -> Argument:
    return Argument(struct.pack(f"<{len(values)}{kind}", *values), is_buffer=True)


def scalar(kind: str, value: float) -> Argument:
    return Argument(struct.pack(f"<{kind}", value), is_buffer=False)


def equals(wanted: Argument, got: bytes) -> str | None:
    wrong = [at for at, (a, b) in enumerate(zip(wanted.data, got)) if a != b]
    return f"{len(wrong)} bytes differ, the first at {wrong[0]}" if wrong else None


def examples(programs: Path, sm: int) -> Iterator[Job]:
    """From sm_80 on they differ only in the place of the descriptor."""

    def job(name: str, kernel: str, blocks: int, threads: int, given: list[Argument], at: int, wanted: Argument) -> Job:
        source = re.sub(r"\.cpu \w+", f".cpu sm_{sm}", (ROOT / f"examples/{name}.s").read_text())
        source = re.sub(r"DESCRIPTOR, \w+", f"DESCRIPTOR, {0x208 if sm == 90 else 0x118}", source)
        cubin = call(programs / "gpuas", "-o", "-", data=source.encode())
        return Job(name, cubin, kernel, (blocks, 1, 1), (threads, 1, 1), given, {at: partial(equals, wanted)})

    given = [scalar("I", 100), scalar("f", 2), buffer("f", range(128)), buffer("f", [5] * 128)]
    yield job("hopper/saxpy", "saxpy", 2, 64, given, 3, buffer("f", [2 * i * (i < 100) + 5 for i in range(128)]))
    given = [buffer("I", range(500)), buffer("I", [0]), scalar("I", 500)]
    yield job("hopper/reduce", "reduce", 4, 128, given, 1, buffer("I", [sum(range(500))]))
    depth = 48
    a, b = [i * 7 % 11 - 5 for i in range(16 * depth)], [i * 5 % 7 - 3 for i in range(8 * depth)]
    product = [sum(a[at // 8 * depth + k] * b[at % 8 * depth + k] for k in range(depth)) for at in range(128)]
    given = [buffer("e", a), buffer("e", b), buffer("f", [0] * 128), scalar("I", depth)]
    yield job("ampere/hmma", "tile", 1, 32, given, 2, buffer("f", product))


def kernels(programs: Path, shared: Path, chip: str) -> Iterator[Job]:
    tool = runpy.run_path(str(shared / "bin/run-kernels"))

    def argument(given: dict[str, Any]) -> Argument:
        if "value" not in given:
            return Argument(tool["contents"](given, given["type"]), is_buffer=True)
        number = float if given["type"].startswith("f") else int
        return scalar(tool["FORMATS"][given["type"]], number(given["value"]))

    for case in map(json.loads, (shared / "kernels/cases.jsonl").read_text().splitlines()):
        checks = {own["arg"]: partial(tool["compare"], case["args"][own["arg"]], own) for own in case["expected"]}
        launch = case["kernel"], case["workgroups"], case["workgroup_size"], list(map(argument, case["args"]))
        for name in (name for name in case["objects"] if name.split(".")[1] == chip):
            path = shared / "kernels/objects" / name
            source = ".hazards auto\n" + CONTROL.sub("", call(programs / "gpudis", path).decode())
            yield Job(f"{name} from ptxas", path.read_bytes(), *launch, checks)
            yield Job(
                f"{name} in automatic mode", call(programs / "gpuas", "-o", "-", data=source.encode()), *launch, checks
            )


def launch(*arguments: Any) -> list[bytes]:
    return Gpu().run(*arguments)


def identify() -> tuple[str, int]:
    gpu = Gpu()
    return gpu.name, gpu.sm


def run_all(jobs: list[Job]) -> Iterator[str]:
    """Gives the faults. The driver lives in a process of its own, which is replaced after a fault or a hang."""
    while jobs:
        with multiprocessing.Pool(1) as pool:
            while jobs:
                job = jobs.pop(0)
                try:
                    arguments = job.cubin, job.kernel, job.blocks, job.threads, job.arguments
                    results = pool.apply_async(launch, arguments).get(SECONDS)
                except (DriverError, multiprocessing.TimeoutError) as error:
                    yield f"{job.name}: {str(error) or f'no result in {SECONDS} seconds'}"
                    break
                problems = filter(None, (check(results[at]) for at, check in job.checks.items()))
                yield from (f"{job.name}: {problem}" for problem in problems)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=Path, default=ROOT / "target/release", help="has gpuas and gpudis")
    parser.add_argument("--shared", type=Path, default=os.environ.get("GPUAS_SHARED", ROOT.parent / "shared"))
    options = parser.parse_args()
    try:
        with multiprocessing.Pool(1) as pool:
            name, sm = pool.apply(identify)
    except DriverError as error:
        print(f"There is no NVIDIA GPU to run on: {error}. Nothing was checked.")
        return SKIPPED
    if not (options.programs / "gpuas").exists():
        parser.error(f"there is no {options.programs / 'gpuas'}; run `cargo build --release` first")
    jobs = list(examples(options.programs, sm)) if 80 <= sm <= 90 else []
    if sm in COMPILED_FOR and (options.shared / "kernels").is_dir():
        jobs += kernels(options.programs, options.shared, COMPILED_FOR[sm])
    else:
        print(f"{options.shared} has no kernels for sm_{sm}.")
    if not jobs:
        print(f"There is no code for the {name}. Nothing was checked.")
        return SKIPPED
    faults = list(run_all(jobs.copy()))
    print(*faults, f"{name} (sm_{sm}): {len(jobs)} runs, {len(faults)} faults", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
