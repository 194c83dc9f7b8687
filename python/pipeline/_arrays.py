"""Finds where a caller's array lies, and makes results of the same kind."""

# ruff: noqa: ANN401 (an array may come from any library)

import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from pipeline import _native
from pipeline._errors import UsageError

Units = Literal["picture", "stored"]
Alpha = Literal["none", "straight", "premultiplied"]

ON_HOST = -1
DLPACK_CUDA, DLPACK_CUDA_MANAGED = 2, 13
LEGACY_DEFAULT_STREAM = 1  # As DLPack and CUDA both number it.

TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32", "float64")
# The library lacks these types, so they go through it as another.
STAND_INS = {"bool": "float32", "bfloat16": "float32", "int64": "float64", "uint64": "float64"}
ALPHAS = ("none", "straight", "premultiplied")
AXIS_ALIASES = str.maketrans("BDHW", "NZYX")


def type_name(dtype: Any) -> str:
    """Of a dtype of NumPy, CuPy or PyTorch, a scalar type, or a name."""
    name = str(dtype).removeprefix("torch.") if not isinstance(dtype, np.dtype) else dtype.name
    if name not in TYPES and name not in STAND_INS:
        try:
            name = np.dtype(dtype).name
        except TypeError:
            name = str(dtype)
    if name not in TYPES and name not in STAND_INS:
        raise UsageError(f"the samples must be integers or real numbers, not {name}")
    return name


class Samples:
    """An array, kept alive, in a type that the library has. A subclass for each library fills this in."""

    address: int
    shape: Sequence[int]
    strides: Sequence[int]  # In samples.
    given_type: str
    device = ON_HOST
    stream = 0
    can_allocate = True

    @property
    def type(self) -> str:
        return STAND_INS.get(self.given_type, self.given_type)

    def allocate(self, shape: list[int], dtype: str) -> tuple[Any, int]:
        """A new packed array beside this one, and its address."""
        raise NotImplementedError

    def finish(self, result: Any, dtype: str | None) -> Any:
        """The result as the caller's kind of array, and in `dtype` where a stand-in took its place."""
        if dtype is None:
            return result
        return (result.round() if "int" in dtype else result).astype(dtype)


class NumpySamples(Samples):
    def __init__(self, array: Any) -> None:
        if isinstance(array, np.ma.MaskedArray):
            raise UsageError("a masked array's hidden values would be filtered too; pass array.filled(VALUE)")
        array = np.asarray(array)
        self.given_type = type_name(array.dtype)
        self.array = np.require(array, self.type, ["ALIGNED"])  # Also in this machine's byte order.
        self.address = self.array.ctypes.data
        self.shape = self.array.shape
        self.strides = [stride // self.array.itemsize for stride in self.array.strides]

    def allocate(self, shape: list[int], dtype: str) -> tuple[Any, int]:
        result = np.empty(shape, dtype)
        return result, result.ctypes.data


class TorchSamples(Samples):
    def __init__(self, tensor: Any) -> None:
        self.torch = sys.modules["torch"]
        if tensor.device.type not in ("cpu", "cuda"):
            raise UsageError(f"the tensor is on {tensor.device}; move it to the CPU or a CUDA device")
        self.given_type = type_name(tensor.dtype)
        self.tensor = tensor.detach().resolve_neg().to(getattr(self.torch, self.type))
        self.address, self.shape, self.strides = (
            self.tensor.data_ptr(),
            tuple(tensor.shape),
            self.tensor.stride(),
        )
        if tensor.is_cuda:
            self.device = tensor.device.index
            self.stream = self.torch.cuda.current_stream(self.device).cuda_stream

    def allocate(self, shape: list[int], dtype: str) -> tuple[Any, int]:
        result = self.torch.empty(shape, dtype=getattr(self.torch, dtype), device=self.tensor.device)
        return result, result.data_ptr()

    def finish(self, result: Any, dtype: str | None) -> Any:
        if dtype is None:
            return result
        return (result.round() if "int" in dtype else result).to(getattr(self.torch, dtype))


class CupySamples(Samples):
    def __init__(self, array: Any) -> None:
        self.cupy = sys.modules["cupy"]
        self.given_type = type_name(array.dtype)
        with array.device:
            self.array = array.astype(self.type, copy=False)
            self.stream = self.cupy.cuda.get_current_stream().ptr
        self.address, self.shape, self.device = self.array.data.ptr, array.shape, array.device.id
        self.strides = [stride // self.array.itemsize for stride in self.array.strides]

    def allocate(self, shape: list[int], dtype: str) -> tuple[Any, int]:
        with self.array.device:
            result = self.cupy.empty(shape, dtype)
        return result, result.data.ptr

    def finish(self, result: Any, dtype: str | None) -> Any:
        with self.array.device:
            return super().finish(result, dtype)


def like(original: Any, result: Any) -> Any:
    """`result` as an array of the library that made `original`, if that can be told."""
    if hasattr(original, "__array_namespace__"):
        return original.__array_namespace__().from_dlpack(result)
    library = sys.modules.get(type(original).__module__.partition(".")[0])
    return library.from_dlpack(result) if library and hasattr(library, "from_dlpack") else result


class HostDlpackSamples(NumpySamples):
    def __init__(self, array: Any) -> None:
        super().__init__(np.from_dlpack(array))
        self.original = array

    def finish(self, result: Any, dtype: str | None) -> Any:
        return like(self.original, super().finish(result, dtype))


class DeviceDlpackSamples(Samples):
    """Of any other library, such as JAX. Its stream is unknown, so the call waits for the result."""

    can_allocate = False

    def __init__(self, array: Any) -> None:
        self.original = array
        self.device = int(array.__dlpack_device__()[1])
        self.stream = LEGACY_DEFAULT_STREAM
        capsule = array.__dlpack__(stream=self.stream)
        self.address, self.shape, self.strides, self.given_type, self.owner = _native.describe_dlpack(capsule)
        if not self.given_type:
            raise UsageError(f"convert the array to one of {', '.join(TYPES)}")

    def finish(self, result: Any, dtype: str | None) -> Any:
        return super().finish(like(self.original, result), dtype)


def is_array(value: object) -> bool:
    return hasattr(value, "__dlpack__") or (hasattr(value, "__array_interface__") and not np.isscalar(value))


def samples_of(array: Any) -> Samples:
    # A library that has not been imported cannot have made the array.
    if isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ())):
        return TorchSamples(array)
    if isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return CupySamples(array)
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        return NumpySamples(array)
    is_on_device = array.__dlpack_device__()[0] in (DLPACK_CUDA, DLPACK_CUDA_MANAGED)
    return DeviceDlpackSamples(array) if is_on_device else HostDlpackSamples(array)


def axes_of(shape: Sequence[int], axes: str | None) -> str:
    if axes is not None:
        return axes.upper().translate(AXIS_ALIASES)
    if len(shape) == 2:
        return "YX"
    if len(shape) == 3:
        return "YXC" if shape[2] <= 4 else "ZYX"
    advice = (
        "; name them, as in axes='NCYX' or axes='TYXC'" if len(shape) > 3 else ", and an image has at least 2"
    )
    raise UsageError(f"the array has {len(shape)} {'axis' if len(shape) == 1 else 'axes'}{advice}")


def axes_beside(shape: Sequence[int], input_axes: str) -> str:
    """A second image has the input's axes. With fewer, it lacks N and T first, and then C and Z."""
    axes = input_axes
    for letter in "NTCZ":
        if len(axes) > len(shape):
            axes = axes.replace(letter, "")
    return axes + "C" if len(axes) < len(shape) and "C" not in axes else axes


def has_own_units(samples: Samples, axes: str, units: Units | None) -> bool:
    if units is None:
        return "Z" in axes or ("int" in samples.type and samples.type not in ("uint8", "uint16"))
    if units not in ("picture", "stored"):
        raise UsageError(f"units takes 'picture' or 'stored', not {units!r}")
    return units == "stored"


def for_library(samples: Samples, axes: str, own_units: bool, alpha: Alpha | None) -> _native.InputArray:
    if alpha is None:
        is_rgba = axes.endswith("C") and "Z" not in axes and list(samples.shape[-1:]) == [4]
        alpha = "straight" if is_rgba else "none"
    if alpha not in ALPHAS:
        raise UsageError(f"alpha takes 'none', 'straight' or 'premultiplied', not {alpha!r}")
    return _native.InputArray(
        samples.address,
        axes,
        samples.shape,
        samples.strides,
        samples.type,
        own_units,
        ALPHAS.index(alpha),
        samples.device,
    )
