"""The MEX file, called from Octave. Arrays come and go as .mat files, and are judged here."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from scipy import ndimage

from support.arrays import assert_same, load_array, numbers, save_array
from support.program import BINARY, DEVICE, ROOT

BUILD = BINARY.parents[1]
VOLUME = numbers((6, 7, 8), "float64")

pytestmark = pytest.mark.skipif(
    not (BUILD / "mex/pipeline_run.mex").exists() or not shutil.which("octave-cli"),
    reason="needs Octave, and a build with PIPELINE_MEX=octave",
)


def environment():
    """A conda build needs its own libraries ahead of those that the system's Octave would load."""
    [compiler] = re.findall(
        r'CMAKE_CXX_COMPILER "(.*)"', next(BUILD.glob("CMakeFiles/*/CMakeCXXCompiler.cmake")).read_text()
    )
    prefix = Path(compiler).parents[1]
    return (
        {**os.environ, "LD_LIBRARY_PATH": str(prefix / "lib")} if (prefix / "conda-meta").exists() else None
    )


@pytest.fixture
def octave(tmp_path):
    """Runs code with these variables, and returns all that it leaves. filt() adds the device."""

    def run(code, **variables):
        scipy.io.savemat(tmp_path / "before.mat", {"root": str(ROOT), "device": DEVICE, **variables})
        (tmp_path / "calls.m").write_text(
            f"load before.mat\nfilt = @(varargin) pipeline_run(varargin{{:}}, 'device', device);\n{code}\n"
            "clear filt\nsave -v7 after.mat\n"
        )
        command = ["octave-cli", "--norc", "--no-history", "--path", BUILD / "mex", "calls.m"]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=300
        )
        assert result.returncode == 0, result.stderr
        return scipy.io.loadmat(tmp_path / "after.mat", mat_dtype=True, spmatrix=False)

    return run


def test_a_config_gives_both_outputs_as_the_program_does(octave, pipeline, tmp_path):
    volume = load_array(ROOT / "examples/mri/phantom.nii.gz")[10:30, 8:32, 10:26].astype("float64")
    stage = "{noise: '${noise}', search: 5, neighbors: 12, noise_map: noise.mat}"
    (tmp_path / "nlml.yaml").write_text(f"vars: {{noise: auto}}\nstages: [nlml: {stage}]")
    got = octave(
        "[clean, noise] = filt(v, 'nlml.yaml', 'noise', 'local');"
        "alone = filt(v, 'nlml.yaml', 'noise', 'local');",
        v=volume,
    )
    assert not (tmp_path / "noise.mat").exists()
    pipeline(
        "run",
        "nlml.yaml",
        "-i",
        save_array(tmp_path / "v.mat", volume),
        "-o",
        "clean.mat",
        "--set",
        "noise=local",
    )
    assert_same(got["clean"], load_array(tmp_path / "clean.mat"))
    assert_same(got["alone"], got["clean"])
    assert_same(got["noise"], load_array(tmp_path / "noise.mat"))
    assert got["noise"].std() > 0


def test_the_example_with_the_shipped_config(octave):
    got = octave(
        "randn('state', 1); source(fullfile(root, 'examples/matlab/denoise_phantom.m')); clear rms_error"
    )
    assert np.linalg.norm(got["clean"] - got["truth"]) < np.linalg.norm(got["volume"] - got["truth"]) / 2
    assert got["noise"].shape == (32, 40, 24)
    assert np.median(got["noise"]) == pytest.approx(15, rel=0.35)


def test_patch_search_gives_both_outputs_in_column_major_order(octave):
    got = octave("[ssd, values] = filt(v, 'patch_search', 'search', 5, 'patch', 3);", v=VOLUME)
    assert got["ssd"].shape == got["values"].shape == (6, 7, 8, 125)
    padded = np.pad(VOLUME, 3, "edge")
    for k, (z, y, x) in enumerate(np.ndindex(5, 5, 5)):
        shifted = padded[y : y + 8, x : x + 9, z : z + 10]
        squares = (shifted - padded[2:-2, 2:-2, 2:-2]) ** 2
        expected = np.lib.stride_tricks.sliding_window_view(squares, (3, 3, 3)).sum((3, 4, 5))
        np.testing.assert_allclose(got["ssd"][..., k], expected, rtol=1e-4)
        assert_same(got["values"][..., k], shifted[1:-1, 1:-1, 1:-1].astype("float32"))


def test_the_indices_are_y_x_z_and_time(octave):
    series = numbers((6, 7, 8, 2), "float64")
    kernel = np.array([[1.0, 2, 3], [-4, 5, 0], [7, 0, 9]])
    got = octave(
        """blurred = filt(s, 'gaussian', [2 1 0.5]);
        colour = filt(s, 'gaussian', 1, 'volume', false);
        trimmed = filt(s(:, :, :, 1), 'box', 'size', [3 5 1], 'border', 'valid');
        convolved = filt(s(:, :, 1), 'convolve', kernel);
        down = filt(s(:, :, 1), 'convolve', 'kernel', kernel(:, 1));
        [~, matches] = filt(s, 'patch_search', 'search', 3, 'keep', 2);
        [~, flat] = filt(s(:, :, 1), 'patch_search', 'search', 3);""",
        s=series,
        kernel=kernel,
    )
    expected = {
        "blurred": ndimage.gaussian_filter(series, (1, 2, 0.5, 0), mode="nearest"),
        "colour": ndimage.gaussian_filter(series, (1, 1, 0, 0), mode="nearest"),
        "trimmed": ndimage.uniform_filter(series[..., 0], (5, 3, 1))[2:-2, 1:-1],
        "convolved": ndimage.convolve(series[:, :, 0, 0], kernel, mode="nearest"),
        "down": ndimage.convolve(series[:, :, 0, 0], kernel[:, :1], mode="nearest"),
    }
    for name, array in expected.items():
        np.testing.assert_allclose(got[name], array, atol=1e-3, strict=True, err_msg=name)
    assert got["matches"].shape == (6, 7, 8, 2, 2) and got["flat"].shape == (6, 7, 9)
    assert_same(got["matches"][..., 0], series.astype("float32"))


def test_each_class_comes_back_in_its_own_units(octave):
    types = ["float64", "float32", *(f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64])]
    arrays = {f"in_{name}": numbers((3, 4, 5), name) for name in types}
    code = "".join(f"out_{name} = filt(in_{name}, 'clamp', 'min', 10, 'max', 80);\n" for name in types)
    got = octave(
        code
        + """mask = filt(in_uint8 > 50, 'box', 3);
        halves = filt(in_uint8, 'exposure', -1, 'type', 'single');
        large = filt(int64(2).^[40 62], 'exposure', 1);
        range = filt(1:5, 'exposure', 1);
        clipped = filt(uint8(200), 'exposure', 1); [message, id] = lastwarn();""",
        **arrays,
    )
    for name in types:
        assert_same(got[f"out_{name}"], arrays[f"in_{name}"].astype("float32").clip(10, 80).astype(name))
    mask = (arrays["in_uint8"] > 50).astype("float32")
    np.testing.assert_allclose(
        got["mask"], ndimage.uniform_filter(mask, 3, mode="nearest"), atol=1e-6, strict=True
    )
    assert_same(got["halves"], arrays["in_uint8"] / np.float32(2))
    assert got["large"].tolist() == [[2**41, 2**63 - 1]]
    assert got["range"].tolist() == [[2, 4, 6, 8, 10]]
    assert (got["clipped"].item(), got["id"].item()) == (255, "pipeline:values")


def test_a_configs_rounding_holds(octave, tmp_path):
    (tmp_path / "mean.yaml").write_text(
        "output: {rounding: truncate}\nstages: [box: {size: 3, border: valid}]"
    )
    matrix = numbers((16, 16), "int64")
    sums = np.lib.stride_tricks.sliding_window_view(matrix, (3, 3)).sum((2, 3))
    assert_same(octave("result = filt(m, 'mean.yaml');", m=matrix)["result"], sums // 9)


BAD_CALLS = {
    "pipeline_run()": "give an array",
    "pipeline_run(v)": "give an array",
    "pipeline_run('text', 'box', 3)": "not char",
    "pipeline_run({v}, 'box', 3)": "not cell",
    "pipeline_run(@sin, 'box', 3)": "not function_handle",
    "pipeline_run(struct(), 'box', 3)": "not struct",
    "pipeline_run([], 'box', 3)": "empty",
    "pipeline_run(v * 1i, 'box', 3)": "complex",
    "pipeline_run(speye(3), 'box', 3)": "sparse",
    "pipeline_run(v, 5)": "second argument",
    "pipeline_run(v, '')": "second argument",
    "pipeline_run(v, ['box'; 'box'])": "second argument",
    "pipeline_run(v, 'gausian', 1)": "did you mean 'gaussian'",
    "pipeline_run(v, '%s%n')": "'%s%n'",
    "pipeline_run(v, 'missing.yaml')": "missing.yaml",
    "pipeline_run(v, 'nlml', 'serch', 5)": "did you mean 'search'",
    "pipeline_run(v, 'nlml', 'patch', 3, 'search')": "needs a value",
    "pipeline_run(v, 'nlml', 3, 5)": "argument 3 must be a name",
    "pipeline_run(v, 'nlml', 'patch', -1)": "out of range",
    "pipeline_run(v, 'nlml', 'patch', NaN)": "whole number",
    "pipeline_run(v, 'nlml', 'patch', {3})": "the value of 'patch'",
    "pipeline_run(v, 'nlml', 'patch', [])": "the value of 'patch'",
    "pipeline_run(v, 'box', 3, 'type', 'cell')": "numeric class",
    "pipeline_run(v, 'box', 3, 'threads', 1e99)": "whole number",
    "pipeline_run(v, 'box', 3, 'device', 'abacus')": "not a device",
    "pipeline_run(v, 'box', 'size', 9, 'border', 'valid')": "pipeline:failed",
    "[a, b] = pipeline_run(v, 'box', 3)": "too many outputs",
    "[a, b, c] = pipeline_run(v, 'patch_search')": "distances, values",
    "[a, b] = pipeline_run(zeros(200, 200, 200, 'uint8'), 'patch_search', 'search', 51)": "pipeline:memory",
}


def test_a_bad_call_is_an_error_and_octave_goes_on(octave):
    code = "".join(
        f"try, {call}; m{i} = 'no error'; catch e, m{i} = [e.identifier ' ' e.message]; end\n"
        for i, call in enumerate(BAD_CALLS)
    )
    got = octave(code + "clear e pipeline_run\nafter = filt(v, 'exposure', 0);", v=VOLUME)
    for i, (call, cause) in enumerate(BAD_CALLS.items()):
        message = got[f"m{i}"].item()
        assert message.startswith("pipeline:") and cause in message, f"{call}: {message}"
    np.testing.assert_allclose(got["after"], VOLUME, rtol=1e-6)


def test_the_kept_pipeline_follows_edits_and_arguments(octave):
    got = octave(
        "for n = 1:2, f = fopen('a.yaml', 'w'); fprintf(f, 'stages: [add: %d]', 10 ^ n); fclose(f);"
        "  r(n) = filt(1, 'a.yaml'); r(n + 2) = filt(2, 'a.yaml'); end;"
        "r(5) = filt(1, 'add', 3); r(6) = filt(1, 'add', 4); clear pipeline_run; r(7) = filt(1, 'add', 4);"
    )
    assert got["r"].tolist() == [[11, 101, 12, 102, 4, 5, 5]]
