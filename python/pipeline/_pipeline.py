"""A config, loaded and ready to run."""

# ruff: noqa: ANN401 (an array may come from any library)

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypedDict, TypeVar, Unpack

from pipeline import _arrays, _native
from pipeline._arrays import Alpha, Units
from pipeline._errors import PipelineWarning, UsageError

Array = TypeVar("Array")
AnyPath = str | os.PathLike[str]
Loader = Callable[[_native.LoadOptions, Mapping[str, str]], _native.Pipeline]


class LoadOptions(TypedDict, total=False):
    """The program's flags of the same names. Each beats the config."""

    device: str
    threads: int
    memory: int  # In bytes.
    variables: Mapping[str, object]  # --set
    limits: Mapping[str, int]
    plugins: Sequence[AnyPath]
    images: Mapping[
        str, Any
    ]  # Adds to the config's `images`: paths or arrays, or None for one that calls give.


class ArrayOptions(TypedDict, total=False):
    """How to read an array, and what to make of it."""

    axes: str | None
    units: Units | None
    alpha: Alpha | None
    dtype: Any


@dataclass(frozen=True)
class FileReport:
    input: str
    outputs: list[str]
    status: str  # "done", "up_to_date", "failed" or "left".
    error: str
    warnings: list[str]


@dataclass(frozen=True)
class Report:
    files: list[FileReport]
    missing: list[str]  # A message for each input that lacks frames of the range.
    notes: list[str]

    @property
    def failed(self) -> list[FileReport]:
        return [file for file in self.files if file.status == "failed"]

    @property
    def is_complete(self) -> bool:
        """True where the program would exit with 0."""
        return not self.missing and all(file.status in ("done", "up_to_date") for file in self.files)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def as_text(value: Any) -> str:
    """As --set takes a value."""
    return os.fspath(value) if is_path(value) else json.dumps(value, default=lambda each: each.tolist())


def reject_unknown(options: Mapping[str, object], known: type) -> None:
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(
            f"unexpected keyword argument {name!r}; the options are {', '.join(known.__annotations__)}"
        )


def native_options(options: LoadOptions) -> _native.LoadOptions:
    reject_unknown(options, LoadOptions)
    return _native.LoadOptions(
        str(options.get("device", "")),
        options.get("threads", 0),
        options.get("memory", 0),
        {name: as_text(value) for name, value in options.get("variables", {}).items()},
        {name: as_text(value) for name, value in options.get("limits", {}).items()},
        [os.fspath(path) for path in options.get("plugins", ())],
    )


def filter_array(
    chain: _native.Pipeline,
    array: Any,
    images: Mapping[str, Any],
    side_outputs: Sequence[str],
    wants_image: bool,
    options: ArrayOptions,
    stacklevel: int,
) -> list[Any]:
    """Returns the image, if it is wanted, and then the side outputs."""
    reject_unknown(options, ArrayOptions)
    samples = _arrays.samples_of(array)
    axes = _arrays.axes_of(samples.shape, options.get("axes"))
    own_units = _arrays.has_own_units(samples, axes, options.get("units"))

    others = {name: _arrays.samples_of(image) for name, image in images.items()}
    named = {}
    for name, other in others.items():
        if other.device == samples.device != _arrays.ON_HOST and other.stream != samples.stream:
            raise UsageError(f"the image {name!r} and the input must be arrays of the same library")
        named[name] = _arrays.for_library(other, _arrays.axes_beside(other.shape, axes), own_units, None)

    wanted = None if options.get("dtype") is None else _arrays.type_name(options["dtype"])
    if wanted == "bool":
        raise UsageError("a result cannot be bool; ask for float32, and compare that with a level")
    # A filtered mask has values in between.
    if wanted is None and samples.given_type in _arrays.STAND_INS and samples.given_type != "bool":
        wanted = samples.given_type

    allocated = []

    def allocate(shape: list[int], dtype: str) -> int:
        result, address = samples.allocate(shape, dtype)
        allocated.append(result)
        return address

    notes, exported = chain.run(
        _arrays.for_library(samples, axes, own_units, options.get("alpha")),
        named,
        wants_image,
        side_outputs,
        wanted and _arrays.STAND_INS.get(wanted, wanted),
        samples.stream,
        allocate if samples.can_allocate else None,
    )
    for note in notes:
        warnings.warn(note, PipelineWarning, stacklevel + 1)
    results = allocated or exported
    image = (
        [samples.finish(results.pop(), wanted if wanted in _arrays.STAND_INS else None)]
        if wants_image
        else []
    )
    return image + [samples.finish(result, None) for result in results]


class Pipeline:
    """A validated chain of stages. Make one with from_file(), from_text() or from_stages(), and keep it.

    Several threads may run it at once.
    """

    def __init__(self, load: Loader, options: LoadOptions) -> None:
        images = options.get("images", {})
        paths = {name: os.fspath(image) if is_path(image) else "" for name, image in images.items()}
        self._arrays = {
            name: image for name, image in images.items() if not paths[name] and image is not None
        }
        self._chain = load(native_options(options), paths)

    @classmethod
    def from_file(cls, path: AnyPath, **options: Unpack[LoadOptions]) -> Self:
        """Loads a YAML config."""
        return cls(lambda *rest: _native.Pipeline.from_file(os.fspath(path), *rest), options)

    @classmethod
    def from_text(cls, yaml: str, **options: Unpack[LoadOptions]) -> Self:
        """Loads a config's text. Its paths start from the working folder."""
        return cls(lambda *rest: _native.Pipeline.from_text(yaml, *rest), options)

    @classmethod
    def from_stages(cls, stages: Iterable[str | Mapping[str, Any]], **options: Unpack[LoadOptions]) -> Self:
        """Takes the list that a config has under `stages`, as in ["denoise", {"resize": {"width": 1920}}]."""

        def plain(value: Any) -> object:
            return os.fspath(value) if is_path(value) else value.tolist()

        return cls.from_text(
            json.dumps({"stages": list(stages)}, default=plain, ensure_ascii=False), **options
        )

    @property
    def device(self) -> str:
        """What filters files and host arrays, such as "cpu (AVX2)"."""
        return self._chain.device()

    @property
    def side_outputs(self) -> list[str]:
        """The stages' other results, which run() can give."""
        return self._chain.side_outputs()

    def __call__(
        self, array: Array, /, *, images: Mapping[str, Any] | None = None, **options: Unpack[ArrayOptions]
    ) -> Array:
        """Filters an array, and returns a new one of the same kind on the same device.

        axes: A letter for each index: Y and X, and any of Z, C, T (time) and N (unrelated images).
        units: "picture", where an integer type's largest value is 1, or "stored".
        alpha: "none", "straight" or "premultiplied".
        dtype: Of the result. Default: the config's, else the array's.
        images: Arrays for the `images` that the pipeline was loaded with.
        """
        return filter_array(self._chain, array, {**self._arrays, **(images or {})}, [], True, options, 2)[0]

    def run(
        self,
        array: Array,
        /,
        *,
        side_outputs: Sequence[str] | None = None,
        images: Mapping[str, Any] | None = None,
        **options: Unpack[ArrayOptions],
    ) -> dict[str, Array]:
        """Like a call, but returns "image" and side outputs by name: those asked for, or else all."""
        names = list(dict.fromkeys(self.side_outputs if side_outputs is None else side_outputs))
        results = filter_array(
            self._chain, array, {**self._arrays, **(images or {})}, names, True, options, 2
        )
        return dict(zip(["image", *names], results, strict=True))

    def run_files(
        self,
        inputs: AnyPath | Iterable[AnyPath] | None = None,
        output: AnyPath | None = None,
        *,
        frames: str = "",
        recursive: bool = False,
        force: bool = False,
        in_place: bool = False,
        fail_fast: bool = False,
        shard: tuple[int, int] = (0, 1),
        progress: Callable[[int, int], object] | None = None,
    ) -> Report:
        """As `pipeline run`. A file that fails is in the report, and raises nothing.

        `progress` gets the number finished and the total, ten times a second.
        """
        given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs or ())
        if inputs is not None and not given:  # The config's own inputs would run.
            raise UsageError("inputs is empty")
        paths = [os.fspath(path) for path in given]
        options = _native.BatchOptions(
            paths, os.fspath(output or ""), frames, recursive, force, in_place, fail_fast, *shard
        )
        files, missing, notes = self._chain.run_files(options, progress)
        return Report([FileReport(*fields) for fields in files], missing, notes)
