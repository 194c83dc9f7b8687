"""What the function of each stage does."""

# ruff: noqa: ANN401 (an array may come from any library)

import functools
import json
import os
import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from pipeline import _arrays, _native
from pipeline._errors import UsageError
from pipeline._pipeline import ArrayOptions, filter_array, is_path, native_options

RATIO = re.compile(r"[-+0-9.eE]+ *(%|/ *[-+0-9.eE]+)?")


def for_library(name: str, value: Any) -> Hashable:
    """A flag, a number, text, or tuples of numbers."""
    if is_path(value):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()  # As text, since the cache would take True for 1.
    if isinstance(value, int | float):
        return float(value)
    if isinstance(value, Sequence) and value and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    try:
        numbers = np.asarray(value, float)
    except (TypeError, ValueError):
        raise UsageError(
            f"{name} takes text, a number, or rows of numbers of one length, not {value!r}"
        ) from None
    if numbers.ndim > 2:
        return json.dumps(numbers.tolist())
    return tuple(map(tuple, numbers.tolist())) if numbers.ndim == 2 else tuple(numbers.ravel().tolist())


@functools.lru_cache(maxsize=32)
def load(
    stage: str, values: tuple[tuple[str, Hashable], ...], paths: tuple[tuple[str, str], ...], device: str
) -> _native.Pipeline:
    return _native.Pipeline.from_stage(stage, values, native_options({"device": device}), dict(paths))


def clear_cache() -> None:
    """Frees the stages, and with them the host and device memory, that the functions keep between calls."""
    load.cache_clear()


def call(
    stage: str, array: Any, arguments: Sequence[tuple[str, str, Any, Any]], device: str, options: ArrayOptions
) -> Any:
    """Each argument is a parameter's name, kind and default, and the caller's value."""
    values, paths, images, side_outputs = [], [], {}, []
    for name, kind, default, value in arguments:
        if value is None or (type(value) is type(default) and value == default):
            continue
        if kind == "path":
            if value is not True:
                raise UsageError(f"{name} takes True, and then the call returns it")
            side_outputs.append(name)
        elif kind == "image" and _arrays.is_array(value) and getattr(value, "ndim", 2) > 0:
            images[name] = value
            paths.append((name, ""))
            values.append((name, for_library(name, name)))
        elif kind == "image" and is_path(value) and not RATIO.fullmatch(os.fspath(value)):
            paths.append((name, os.fspath(value)))
            values.append((name, name))
        else:
            values.append((name, for_library(name, value)))

    key = (stage, tuple(values), tuple(paths), str(device))
    chain = load(*key)
    if chain.files_have_changed():
        clear_cache()
        chain = load(*key)
    wants_image = not (chain.only_observes() and chain.side_outputs())
    if not wants_image:
        side_outputs = side_outputs or chain.side_outputs()
    results = filter_array(chain, array, images, side_outputs, wants_image, options, 3)
    return results[0] if len(results) == 1 else tuple(results)
