"""The few calls of NVIDIA's driver that run a cubin. They need no toolkit."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass

COMPUTE_CAPABILITY = (75, 76)


class DriverError(Exception):
    pass


@dataclass
class Argument:
    data: bytes
    is_buffer: bool


class Gpu:
    """The first that the driver knows."""

    def __init__(self) -> None:
        try:
            self.library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise DriverError("its driver is not installed") from error
        device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
        self.call("cuInit", 0)
        self.call("cuDeviceGet", ctypes.byref(device), 0)
        self.call("cuDeviceGetName", name, len(name), device)
        digits = [ctypes.c_int(), ctypes.c_int()]
        for digit, attribute in zip(digits, COMPUTE_CAPABILITY):
            self.call("cuDeviceGetAttribute", ctypes.byref(digit), attribute, device)
        self.device, self.name, self.sm = device, name.value.decode(), 10 * digits[0].value + digits[1].value

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.library, function)(*arguments):
            name = ctypes.c_char_p(b"an unknown error")
            self.library.cuGetErrorName(status, ctypes.byref(name))
            raise DriverError(f"{function} gives {(name.value or b'').decode()}")

    def run(
        self, cubin: bytes, kernel: str, blocks: Sequence[int], threads: Sequence[int], arguments: list[Argument]
    ) -> list[bytes]:
        """The arguments as the kernel leaves them. A fault spoils the process for any later run."""
        context, module, function = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), self.device)
        self.call("cuCtxSetCurrent", context)
        self.call("cuModuleLoadData", ctypes.byref(module), cubin)
        self.call("cuModuleGetFunction", ctypes.byref(function), module, kernel.encode())
        copies = [ctypes.create_string_buffer(argument.data, len(argument.data)) for argument in arguments]
        addresses = {place: ctypes.c_uint64() for place, argument in enumerate(arguments) if argument.is_buffer}
        for place, address in addresses.items():
            self.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(len(copies[place])))
            self.call("cuMemcpyHtoD_v2", address, copies[place], ctypes.c_size_t(len(copies[place])))
        values = [ctypes.addressof(addresses.get(place, copy)) for place, copy in enumerate(copies)]
        parameters = (ctypes.c_void_p * len(values))(*values)
        self.call("cuLaunchKernel", function, *blocks, *threads, 0, None, parameters, None)
        self.call("cuCtxSynchronize")
        for place, address in addresses.items():
            self.call("cuMemcpyDtoH_v2", copies[place], address, ctypes.c_size_t(len(copies[place])))
        return [copy.raw for copy in copies]
