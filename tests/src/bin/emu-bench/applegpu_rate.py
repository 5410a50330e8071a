"""Prints how many instructions a second applegpu's emulator runs. Arguments: its folder, and code as hex."""

import importlib
import sys
import time


def main(folder: str, code: bytes) -> None:
    sys.path.insert(0, folder)
    applegpu = importlib.import_module("applegpu")
    block = []
    while code:
        word = applegpu.opcode_to_number(code)
        descriptor = applegpu.get_instruction_descriptor(word)
        block.append((descriptor, word))
        code = code[descriptor.decode_size(word) :]

    state = applegpu.CoreState(num_registers=16)
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < 3:
        for descriptor, word in block:
            descriptor.exec(word, state)
        steps += len(block)
    print(steps / (time.perf_counter() - start))


if __name__ == "__main__":
    main(sys.argv[1], bytes.fromhex(sys.argv[2]))
