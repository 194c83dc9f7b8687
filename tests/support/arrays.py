"""Volumes and matrices, saved and loaded by the libraries that their users have."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import scipy.io
import tifffile
from numpy.typing import DTypeLike, NDArray

from support.program import Program, Result

INDEXED_FORMATS = ["npy", "nii", "nii.gz", "mat"]
DELIMITERS = {".txt": " ", ".csv": ",", ".tsv": "\t"}


def numbers(shape: tuple[int, ...], dtype: DTypeLike = "int16", seed: int = 0) -> NDArray[Any]:
    """Random values from 0 to 100, with fractions if the type has them."""
    return (np.random.default_rng(seed).random(shape) * 100).astype(dtype)


def save_array(path: Path, array: NDArray[Any]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, array)
    elif path.suffix == ".mat":
        scipy.io.savemat(path, {"volume": array})
    elif path.suffix == ".tif":
        tifffile.imwrite(path, array, photometric="minisblack")
    elif path.suffix in DELIMITERS:
        np.savetxt(path, array, "%d" if array.dtype.kind in "iu" else "%.17g", DELIMITERS[path.suffix])
    else:
        nibabel.Nifti1Image(array, np.diag([2, 3, 4, 1]), dtype=array.dtype).to_filename(path)
    return path


def load_array(path: Path) -> NDArray[Any]:
    if path.suffix == ".npy":
        return np.asarray(np.load(path))
    if path.suffix == ".mat":
        [(name, _, _)] = scipy.io.whosmat(path)
        return np.asarray(scipy.io.loadmat(path, mat_dtype=True)[name])
    if path.suffix == ".tif":
        return np.asarray(tifffile.imread(path))
    if path.suffix in DELIMITERS:
        return np.loadtxt(path, delimiter=DELIMITERS[path.suffix], ndmin=2)
    return np.asarray(nibabel.load(path).dataobj).copy()


def run_on(
    pipeline: Program, source: object, target: str, *stages: object, status: int = 0, **output: object
) -> Result:
    """One input, which is a path or the config's whole section, to one output."""
    section = source if isinstance(source, dict) else str(source)
    return pipeline(
        "run", pipeline.config(stages, input=section, output={"path": target, **output}), status=status
    )


def result_of(pipeline: Program, source: object, target: str, *stages: object, **output: Any) -> NDArray[Any]:  # noqa: ANN401
    run_on(pipeline, source, target, *stages, **output)
    return load_array(pipeline.folder / target)


def refusal(pipeline: Program, source: object, *stages: object, target: str = "refused.npy") -> str:
    """The message for an input that must fail and leave no output."""
    result = run_on(pipeline, source, target, *stages, status=1)
    assert not (pipeline.folder / target).exists()
    return result.stderr


def assert_same(actual: NDArray[Any], expected: NDArray[Any]) -> None:
    """In type, shape and every value."""
    assert actual.dtype.newbyteorder("=") == expected.dtype.newbyteorder("=")
    assert actual.shape == expected.shape
    np.testing.assert_array_equal(actual, expected)
