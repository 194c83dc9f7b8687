"""Filters for pictures, footage and volumes, on CUDA devices or the CPU.

Every stage is a function, as in `pipeline.denoise(picture, strength=0.8)`. A `Pipeline` runs a whole config,
on arrays or on files.
"""

from pipeline import _native
from pipeline._calls import clear_cache as clear_cache
from pipeline._errors import DeviceError as DeviceError
from pipeline._errors import Error as Error
from pipeline._errors import OutOfMemoryError as OutOfMemoryError
from pipeline._errors import PipelineWarning as PipelineWarning
from pipeline._errors import UsageError as UsageError
from pipeline._pipeline import FileReport as FileReport
from pipeline._pipeline import Pipeline as Pipeline
from pipeline._pipeline import Report as Report
from pipeline._stages import *  # noqa: F403 (the build writes it from the stages' declarations)

__version__ = _native.version()
