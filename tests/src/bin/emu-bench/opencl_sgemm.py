"""Multiplies two matrices with an OpenCL kernel, and prints the seconds. The arguments are PLATFORM KERNEL SIDE A B C."""

import importlib
import sys
import time
from pathlib import Path

# Neither has to be there for the type checker.
cl, np = importlib.import_module("pyopencl"), importlib.import_module("numpy")

name, kernel, side, *files = sys.argv[1:]
(platform,) = (platform for platform in cl.get_platforms() if name in platform.name)
context = cl.Context(platform.get_devices())
queue, program = cl.CommandQueue(context), cl.Program(context, Path(kernel).read_text()).build()
arrays = [np.fromfile(file, np.float32) for file in files]
buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in arrays]
# The first run, of one threadgroup, compiles the kernel.
for size in (16, int(side)):
    start = time.perf_counter()
    program.sgemm(queue, (size, size), (16, 16), *buffers, *[np.int32(size)] * 3).wait()
print(time.perf_counter() - start)
cl.enqueue_copy(queue, arrays[2], buffers[2])
arrays[2].tofile(files[2])
