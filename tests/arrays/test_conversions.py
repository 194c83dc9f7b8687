"""Types, indices and units, from each format to each other."""

import numpy as np
import pytest
from scipy import ndimage

from support.arrays import (
    INDEXED_FORMATS,
    assert_same,
    load_array,
    numbers,
    refusal,
    result_of,
    run_on,
    save_array,
)
from support.program import load, noise, save

TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float32", "float64"]
SAME = {"exposure": 0}


def any_bits(shape, dtype, seed):
    random = np.random.default_rng(seed)
    return np.frombuffer(random.bytes(np.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(shape)


@pytest.mark.parametrize("target", INDEXED_FORMATS)
@pytest.mark.parametrize("source", INDEXED_FORMATS)
def test_a_conversion_keeps_every_bit_at_its_index(pipeline, source, target):
    random = np.random.default_rng(len(source + target))
    arrays = {t: any_bits(random.permutation([2, 3, 5, 7, 4])[: random.integers(2, 6)], t, 1) for t in TYPES}
    for name, array in arrays.items():
        save_array(pipeline.folder / f"in/{name}.{source}", array)
    assert "warning" not in run_on(pipeline, "in", f"out/{{stem}}.{target}").stderr
    for name, array in arrays.items():
        result = load_array(pipeline.folder / f"out/{name}.{target}")
        assert_same(result, array)
        assert result.tobytes() == array.tobytes()


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(numbers((3, 4, 5))),
        numbers((3, 4, 5), ">f8"),
        numbers((9,), "f2"),
        numbers((1, 3000, 2)),
        numbers((4, 3)) > 50,
    ],
)
def test_each_kind_of_npy_file(pipeline, tmp_path, array):
    assert_same(result_of(pipeline, save_array(tmp_path / "a.npy", array), "b.npy"), array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version_of_npy(pipeline, tmp_path, version):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, numbers((3, 4)), version)
    assert_same(result_of(pipeline, "a.npy", "b.npy"), numbers((3, 4)))


@pytest.mark.parametrize(
    ("extension", "x_index", "y_index"), [("npy", 1, 0), ("mat", 1, 0), ("csv", 1, 0), ("nii", 0, 1)]
)
def test_which_index_of_a_matrix_is_x(pipeline, tmp_path, extension, x_index, y_index):
    matrix = numbers((9, 12), "float64") - 50
    sigma = {x_index: 2, y_index: 0.7}
    result = result_of(
        pipeline, save_array(tmp_path / f"a.{extension}", matrix), "b.npy", {"gaussian": [2, 0.7]}
    )
    assert result.dtype == np.float64
    np.testing.assert_allclose(
        result, ndimage.gaussian_filter(matrix, [sigma[0], sigma[1]], mode="nearest"), atol=1e-4
    )


@pytest.mark.parametrize(("extension", "indices"), [("npy", "zyxt"), ("mat", "yxzt"), ("nii", "xyzt")])
def test_which_index_of_a_series_is_x_y_and_z(pipeline, tmp_path, extension, indices):
    series = numbers((7, 9, 8, 3), "float32")
    source = save_array(tmp_path / f"a.{extension}", series)
    sigma = [{"x": 2, "y": 0.7, "z": 1.2, "t": 0}[axis] for axis in indices]
    result = result_of(pipeline, source, "b.npy", {"gaussian": [2, 0.7, 1.2]})
    np.testing.assert_allclose(result, ndimage.gaussian_filter(series, sigma, mode="nearest"), atol=1e-4)


@pytest.mark.parametrize("dtype", TYPES)
def test_intensities_are_in_the_files_own_units(pipeline, tmp_path, dtype):
    volume = numbers((3, 4, 5), dtype)
    result = result_of(
        pipeline, save_array(tmp_path / "a.npy", volume), "b.npy", {"clamp": {"min": 20, "max": 70}}
    )
    assert_same(result, volume.astype("float32").clip(20, 70).astype(dtype))


def test_rounding_and_clipping(pipeline, tmp_path):
    save_array(
        tmp_path / "a.npy",
        np.array([-200, -2.5, -1.9, 0.49999999999999994, 1.5, 2.9999999, 127.4, 1e30, np.nan]),
    )
    messages = run_on(pipeline, "a.npy", "b.npy", type="int8").stderr
    assert "2 values clipped to the range of int8" in messages and "1 NaN taken as 0" in messages
    assert np.load(tmp_path / "b.npy").tolist() == [-128, -3, -2, 0, 2, 3, 127, 127, 0]
    truncated = result_of(pipeline, "a.npy", "c.npy", type="int8", rounding="truncate")
    assert truncated.tolist() == [-128, -2, -1, 0, 1, 2, 127, 127, 0]


@pytest.mark.parametrize(("low", "high"), [(0, 10), (0, 65536), (-1000, 1000)])
def test_a_truncated_mean_is_integer_division(pipeline, tmp_path, low, high):
    mean = {"box": {"size": 3, "border": "valid"}}
    matrix = np.random.default_rng(high).integers(low, high, (100, 120))
    sums = np.lib.stride_tricks.sliding_window_view(matrix, (3, 3)).sum((2, 3))
    result = result_of(pipeline, save_array(tmp_path / "a.npy", matrix), "b.npy", mean, rounding="truncate")
    assert_same(result, np.sign(sums) * (np.abs(sums) // 9))


def test_what_float_cannot_hold_is_reported(pipeline, tmp_path):
    save_array(tmp_path / "in/wide.npy", np.array([2**24 + 1, 2**25, 3]))
    save_array(tmp_path / "in/odd.npy", np.array([np.nan, -np.inf, 1e300, 3]))
    messages = run_on(pipeline, "in", "out", SAME).stderr
    for message in ["1 integer beyond 2^24", "1 NaN", "1 infinite value", "1 value clipped"]:
        assert message in messages
    assert np.load(tmp_path / "out/odd.npy").tolist() == [0, -65504, np.finfo("float32").max, 3]


def test_a_mask_stays_logical_until_it_is_filtered(pipeline, tmp_path):
    mask = numbers((6, 7)) > 50
    save_array(tmp_path / "a.npy", mask)
    assert_same(result_of(pipeline, "a.npy", "b.mat"), mask)
    assert_same(result_of(pipeline, "b.mat", "b.npy"), mask)
    assert_same(result_of(pipeline, "a.npy", "b.nii"), mask.astype("uint8"))
    np.testing.assert_allclose(
        result_of(pipeline, "a.npy", "c.npy", {"box": 3}),
        ndimage.uniform_filter(mask * 1.0, 3, mode="nearest"),
        atol=1e-6,
    )


def test_a_save_before_the_stages_is_exact(pipeline, tmp_path):
    matrix = numbers((4, 5), "float64")
    result = result_of(
        pipeline, save_array(tmp_path / "a.npy", matrix), "b.npy", {"save": "first.mat"}, {"exposure": 1}
    )
    assert_same(load_array(tmp_path / "first.mat"), matrix)
    assert_same(result, 2 * matrix.astype("float32").astype("float64"))


def test_a_picture_as_an_array_and_back(pipeline, tmp_path):
    for name, pixels in {"grey": noise(shape=(5, 7)), "rgb": noise(), "rgba": noise(shape=(5, 7, 4))}.items():
        save(tmp_path / f"{name}.png", pixels)
        for extension in ["npy", "mat"]:
            assert_same(result_of(pipeline, f"{name}.png", f"{name}.{extension}"), pixels)
            run_on(pipeline, f"{name}.{extension}", f"{name}-{extension}.png")
            assert_same(load(tmp_path / f"{name}-{extension}.png"), pixels)
    assert_same(result_of(pipeline, "grey.png", "grey.nii"), noise(shape=(5, 7)).T)
    np.testing.assert_array_equal(result_of(pipeline, "grey.png", "grey.csv"), noise(shape=(5, 7)))
    np.testing.assert_allclose(
        result_of(pipeline, "rgb.png", "float.npy", type="float"), noise() / 255, atol=1e-6
    )


def test_a_matrix_as_a_picture(pipeline, tmp_path):
    save_array(tmp_path / "in/levels.txt", np.array([[0, 100, 255, 300]]))
    save_array(tmp_path / "in/floats.npy", np.array([[0, 0.2, 1, 1.5]]))
    save_array(tmp_path / "in/deep.npy", np.array([[0, 100, 255, 300]], "uint16"))
    save_array(tmp_path / "in/mask.npy", np.array([[True, False]]))
    messages = pipeline("run", pipeline.config(input=["in", "in/levels.txt"], output="{stem}.png")).stderr
    assert messages.count("1 value clipped") == 2
    assert load(tmp_path / "levels.png").tolist() == [[0, 100, 255, 255]]
    assert load(tmp_path / "floats.png").tolist() == [[0, 13107, 65535, 65535]]
    assert load(tmp_path / "deep.png").tolist() == [[0, 100, 255, 300]]
    assert load(tmp_path / "mask.png").tolist() == [[255, 0]]


def test_volume_false_makes_the_third_index_channels(pipeline, tmp_path):
    picture = numbers((6, 8, 5), "float32")
    save_array(tmp_path / "a.npy", picture)
    result = result_of(pipeline, {"path": "a.npy", "volume": False}, "b.npy", {"gaussian": 1})
    np.testing.assert_allclose(result, ndimage.gaussian_filter(picture, (1, 1, 0), mode="nearest"), atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "target", "cause"),
    [
        ((6, 7, 8), "b.png", "this is a volume"),
        ((2, 3, 4), "b.csv", "cannot hold"),
        ((16, 16), "b.mp4", "video"),
    ],
)
def test_a_format_that_cannot_hold_the_array(pipeline, tmp_path, shape, target, cause):
    assert cause in refusal(pipeline, save_array(tmp_path / "a.npy", numbers(shape)), target=target)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones((2, 2), complex), "complex"),
        (np.array(["ab"]), "'<U2'"),
        (np.array([{}]), "'|O'"),
        (np.zeros(2, [("shape", "i4")]), "records"),
        (np.zeros((0, 3)), "empty"),
        (np.array(1), "one number"),
    ],
)
def test_npy_files_that_are_refused(pipeline, tmp_path, array, cause):
    assert cause in refusal(pipeline, save_array(tmp_path / "a.npy", array))


@pytest.mark.parametrize("extension", [*INDEXED_FORMATS, "tif"])
def test_a_file_that_is_cut_off_anywhere_fails(pipeline, tmp_path, extension):
    save_array(tmp_path / "a.npy", numbers((3, 4, 5)))
    run_on(pipeline, "a.npy", f"whole.{extension}")
    whole = (tmp_path / f"whole.{extension}").read_bytes()
    (tmp_path / "in").mkdir()
    for length in range(len(whole)):
        (tmp_path / f"in/{length}.{extension}").write_bytes(whole[:length])
    report = pipeline.report(pipeline.config(output="out/{stem}.npy"), "--volume", status=1)
    assert [file["status"] for file in report["files"]] == ["failed"] * len(whole)


@pytest.mark.parametrize("extension", ["nii.gz", "mat"])
def test_a_changed_byte_in_compressed_data_fails(pipeline, tmp_path, extension):
    run_on(
        pipeline,
        save_array(tmp_path / "a.npy", numbers((20, 30, 10), "float32")),
        f"a.{extension}",
        compression="small",
    )
    damaged = bytearray((tmp_path / f"a.{extension}").read_bytes())
    damaged[-100] ^= 1
    (tmp_path / f"a.{extension}").write_bytes(damaged)
    assert "damaged" in refusal(pipeline, f"a.{extension}")
