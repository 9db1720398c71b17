"""How each array framework lends memory, names its stream and takes a result.

The extension calls these for every array, so microseconds count here. PyTorch and CuPy are imported
only once one of their arrays arrives.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy, PyTorch or CuPy array."""


class NumPy:
    """Also takes lists, Pillow's images, and whatever else NumPy can read on the CPU."""

    def lend(self, array: Any) -> object:
        """Something that gives the array's memory by DLPack or as a buffer, without waiting."""
        if type(array) is not np.ndarray:
            if hasattr(array, "__cuda_array_interface__"):
                raise TypeError("on a GPU, pass it through torch.from_dlpack or cupy.from_dlpack")
            array = np.asarray(array)
        if array.flags.aligned and array.dtype.isnative:
            return array
        return array.astype(array.dtype.newbyteorder("="))

    def pack(self, array: Any, dtype: str) -> Array:
        """A row-major copy, made on the current stream."""
        return np.ascontiguousarray(array, dtype)

    def empty(self, beside: Any, shape: tuple[int, ...], dtype: str) -> Array:
        """A new array on the device of another."""
        return np.empty(shape, dtype)

    def adopt(self, result: Any) -> Array:
        """A result of the extension as an array that shares its memory."""
        return np.asarray(result)


class PyTorch:
    def __init__(self) -> None:
        import torch.utils.dlpack

        self._torch = torch
        # Unlike Tensor.__dlpack__, these two leave streams alone and take a microsecond.
        self._to_capsule = torch.utils.dlpack.to_dlpack
        self._from_capsule = torch.utils.dlpack.from_dlpack

    def lend(self, array: Any) -> object:
        return self._to_capsule(array.resolve_neg())

    def pack(self, array: Any, dtype: str) -> Array:
        return array.detach().to(getattr(self._torch, dtype)).contiguous()

    def empty(self, beside: Any, shape: tuple[int, ...], dtype: str) -> Array:
        return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=beside.device)

    def adopt(self, result: Any) -> Array:
        return self._from_capsule(result.__dlpack__())

    def current_stream(self, device: int) -> tuple[int, object]:
        """The cudaStream_t, and what keeps it alive. PyTorch never destroys its own."""
        # As Triton does: torch.cuda.current_stream takes many times longer.
        return self._torch._C._cuda_getCurrentRawStream(device), None


class CuPy:
    def __init__(self) -> None:
        import cupy

        self._cupy = cupy

    def lend(self, array: Any) -> object:
        return array.__dlpack__(stream=-1)

    def pack(self, array: Any, dtype: str) -> Array:
        with array.device:
            return self._cupy.ascontiguousarray(array, dtype)

    def empty(self, beside: Any, shape: tuple[int, ...], dtype: str) -> Array:
        with beside.device:
            return self._cupy.empty(shape, dtype)

    def wrap(
        self, address: int, size: int, owner: object, device: int, shape: list[int], dtype: str
    ) -> Array:
        """In place of `adopt`: CuPy's side of DLPack takes several times as long."""
        cuda = self._cupy.cuda
        memory = cuda.MemoryPointer(cuda.UnownedMemory(address, size, owner, device), 0)
        return self._cupy.ndarray(shape, dtype, memory)

    def current_stream(self, device: int) -> tuple[int, object]:
        stream = self._cupy.cuda.get_current_stream(device)
        return stream.ptr, stream


_FRAMEWORKS: dict[str, Callable[[], PyTorch | CuPy]] = {
    "torch": functools.cache(PyTorch),
    "cupy": functools.cache(CuPy),
}


@functools.cache
def framework_of(array_type: type) -> NumPy | PyTorch | CuPy:
    for base in array_type.__mro__:
        if make := _FRAMEWORKS.get(base.__module__.partition(".")[0]):
            return make()
    return NumPy()


def describe(array: Array) -> str:
    """For a repr: the framework and the device, and never the values, which may be on a GPU."""
    framework = type(array).__module__.partition(".")[0]
    device: Any = getattr(array, "device", "cpu")
    return f"{framework} on " + (f"cuda:{device.id}" if framework == "cupy" else str(device))
