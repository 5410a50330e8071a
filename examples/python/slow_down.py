"""Gives each instruction of a compiled cubin the longest stall, which tells a timing fault from any other.

python slow_down.py kernel.cubin slow.cubin
"""

import sys
from pathlib import Path

import gpuas

if len(sys.argv) != 3:
    sys.exit(__doc__)
try:
    cubin = gpuas.load(Path(sys.argv[1]).read_bytes())
    changed = 0
    for instruction in cubin.instructions:
        if instruction.control is None:
            sys.exit("only code for Maxwell and later has control codes")
        wait, read, write, _, stall = instruction.control.split(":")
        # A stall of 0 marks a pair that issues together, and a reuse flag counts on the warp not yielding.
        if stall not in "0f" and ".reuse" not in instruction.text:
            instruction.control = f"{wait}:{read}:{write}:Y:f"
            changed += 1
    Path(sys.argv[2]).write_bytes(bytes(cubin))
except (gpuas.Error, OSError) as error:
    sys.exit(str(error))
print(f"changed {changed} of {len(cubin.instructions)} control codes")
