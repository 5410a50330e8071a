#!/usr/bin/env python3
"""Measures the hazard check and automatic mode on cubins from ptxas.

    control_codes.py [--rounds N] [--show N] CUBIN...

In each round the waits of one instruction are taken out of every function, and the check must report it. Then automatic mode
replaces all control codes; it must draw no warning, and its stall counts are compared with ptxas's.
"""

import argparse
import bisect
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONTROL = re.compile(r"([-0-9a-f]{2}):[-1-6]:[-1-6]:[-Y]:([0-9a-f]) ")
WARNING = re.compile(r":(\d+):\d+: warning.*\[W093[01]\]")
# gpuas shows only so many warnings.
MOST_FUNCTIONS = 20
# Some of ptxas's waits guard nothing, and no check could miss them.
LEAST_FOUND = 0.9
MOST_STALLS = 1.15


def call(*command: object, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([str(word) for word in command], input=data, capture_output=True, check=True)


def assemble(listing: str) -> subprocess.CompletedProcess[bytes]:
    return call("gpuas", "--error-format", "short", "-o", "-", data=listing.encode())


def stalls(listing: str) -> int:
    return sum(int(stall, 16) for _, stall in CONTROL.findall(listing))


def remove_waits(listing: str, rounds: int) -> tuple[int, list[str]]:
    """How many waits were taken out, and the lines of those that went unnoticed."""
    lines, rng = listing.splitlines(), random.Random(1)
    starts = [number for number, line in enumerate(lines) if ".section" in line]
    waits = defaultdict(list)
    for number, line in enumerate(lines):
        if (found := CONTROL.search(line)) and found[1] != "--":
            waits[bisect.bisect(starts, number)].append(number)
    chosen = {section: rng.sample(own, min(rounds, len(own))) for section, own in list(waits.items())[:MOST_FUNCTIONS]}
    missed = []
    for turn in range(rounds):
        edited, taken = lines.copy(), {section: own[turn] for section, own in chosen.items() if turn < len(own)}
        for number in taken.values():
            edited[number] = CONTROL.sub(lambda found: "--" + found[0][2:], lines[number])
        warned = WARNING.findall(assemble("\n".join(edited)).stderr.decode())
        noticed = {bisect.bisect(starts, int(number) - 1) for number in warned}
        missed += [f"{n + 1}: {lines[n].strip()}" for section, n in taken.items() if section not in noticed]
    return sum(map(len, chosen.values())), missed


def measure(path: Path, rounds: int) -> tuple[str, Counter[str], list[str]]:
    listing = call("gpudis", "--no-check", path).stdout.decode()
    removed, missed = remove_waits(listing, rounds)
    automatic = assemble(".hazards auto\n" + CONTROL.sub("", listing).replace(".reuse", ""))
    ours = stalls(call("gpudis", "--no-check", "-", data=automatic.stdout).stdout.decode())
    warnings = automatic.stderr.decode().splitlines()[:1]
    counts = Counter(removed=removed, missed=len(missed), ptxas=stalls(listing), ours=ours, warned=len(warnings))
    return listing.split()[1], counts, [f"{path}:{line}" for line in warnings + missed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cubins", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--show", type=int, default=0, help="lines of what went unnoticed, for each chip")
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    examples: dict[str, list[str]] = defaultdict(list)
    with ThreadPoolExecutor() as pool:
        for chip, counts, lines in pool.map(lambda path: measure(path, options.rounds), options.cubins):
            totals[chip].update(counts)
            examples[chip] += lines
    holds = True
    for chip, counts in sorted(totals.items()):
        found, ratio = 1 - counts["missed"] / max(counts["removed"], 1), counts["ours"] / max(counts["ptxas"], 1)
        print(
            f"{chip}: {found:.1%} of {counts['removed']} waits found; automatic mode stalls {ratio:.2f} times as long,"
            f" and draws a warning in {counts['warned']} files",
            *random.Random(1).sample(examples[chip], min(options.show, len(examples[chip]))),
            sep="\n  ",
        )
        holds &= found >= LEAST_FOUND and ratio <= MOST_STALLS and not counts["warned"]
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
