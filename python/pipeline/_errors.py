"""The exceptions. Their messages are those that the program prints."""


class Error(Exception):
    """The image does not suit a stage, or the system refused something. It is also the base of the others."""


class UsageError(Error, ValueError):
    """A mistake in the config or the call. Nothing was written."""


class OutOfMemoryError(Error, MemoryError):
    """The request is larger than the budget, or an allocation failed."""


class DeviceError(Error):
    """A CUDA fault. The process cannot use that card again."""


class PipelineWarning(UserWarning):
    """Values were clipped or replaced, or a stage doubts that it suits the image."""
