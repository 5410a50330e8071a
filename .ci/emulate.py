#!/usr/bin/env python3
"""Edits the kernels of the reference material, and runs them in gpuemu.

    emulate.py SHARED CHIP...

With every wait and control code taken out and put back by automatic mode, each must give its answer with no report.
With any one barrier taken out, a race or an unwritten value must be reported, unless a threadgroup is one SIMD group.
"""

import json
import math
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

WAIT = re.compile(r"\bs_(wait\w+|delay_alu|nop)\b.*|[-0-9a-f]{2}:[-1-6]:[-1-6]:[-Y]:[0-9a-f]|\.reuse")
PARTIAL_WAIT = re.compile(r"^.*\bDEPBAR\b.*\n", re.MULTILINE)
BARRIER = re.compile(r"\bs_barrier\b|\bs_barrier_wait .*|\bBAR\.SYNC(\.DEFER_BLOCKING)? 0x0")
REPORT = re.compile(r"E0856|E0857")
SECONDS = 60
# Barriers, by number, that order nothing: private_sort shares no memory, and in lane_exchange the first comes before
# any access and the other stands between a store and a load within one wave.
NEEDLESS = {"private_sort": {0}, "lane_exchange": {0, 9}}


def without_barriers(listing: str) -> Iterator[tuple[int, str]]:
    for number, found in enumerate(BARRIER.finditer(listing)):
        nothing = "s_nop 0" if found[0].islower() else "MEMBAR.CTA" if ".cpu sm_5" in listing else "NOP"
        yield number, listing[: found.start()] + nothing + listing[found.end() :]


def main(shared: Path, chips: list[str]) -> int:
    run_case = runpy.run_path(str(shared / "bin/run-kernels"))["run"]
    gpuemu = Path(shutil.which("gpuemu") or "gpuemu")

    def run(listing: str, case: dict[str, Any]) -> str:
        with tempfile.NamedTemporaryFile(suffix=".o") as file:
            subprocess.run(["gpuas", "-w", "-", "-o", file.name], input=listing, text=True, check=True)
            return run_case(gpuemu, Path(file.name), case, SECONDS) or ""

    def check(job: tuple[str, dict[str, Any]]) -> tuple[int, list[str]]:
        name, case = job
        command = ["gpudis", "--no-check", str(shared / "kernels/objects" / name)]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        problem = run(".hazards auto\n" + PARTIAL_WAIT.sub("", WAIT.sub("", listing)), case)
        faults = [f"{name} in automatic mode: {problem}"] if problem else []
        lanes = 64 if re.search(r"\.gfx\w{3}\.", name) else 32
        edits = list(without_barriers(listing)) if math.prod(case["workgroup_size"]) > lanes else []
        for number, edited in edits:
            problem = run(edited, case)
            if not REPORT.search(problem) and (problem or number not in NEEDLESS.get(name.split(".")[0], ())):
                faults.append(f"{name} without barrier {number}: {problem or 'no report'}")
        return len(edits), faults

    cases = map(json.loads, (shared / "kernels/cases.jsonl").read_text().splitlines())
    jobs = [(name, case) for case in cases for name in case["objects"] if name.split(".")[1] in chips]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(check, jobs))
    faults = [fault for _, own in results for fault in own]
    print(
        *faults, f"{len(jobs)} objects, {sum(count for count, _ in results)} barriers, {len(faults)} faults", sep="\n"
    )
    return int(bool(faults) or not jobs)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
