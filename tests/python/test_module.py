"""The module on host arrays, against the program and against SciPy."""

import inspect
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from support.program import DEVICE

pl = pytest.importorskip("pipeline", reason="the Python module was not built; set PIPELINE_PYTHON")


def noise(shape, dtype=np.uint8, seed=0):
    values = np.random.default_rng(seed).random(shape)
    return (values * 200).astype(dtype) if np.issubdtype(dtype, np.integer) else values.astype(dtype)


def chain(*stages, **options):
    return pl.Pipeline.from_stages(stages, device=DEVICE, **options)


@pytest.mark.parametrize("shape", [(24, 32), (24, 32, 3), (24, 32, 4)])
@pytest.mark.parametrize(
    "stage, values",
    [
        ("denoise", {"strength": 0.8}),
        ("nlm", {"noise": "20/255"}),
        ("gaussian", {"sigma": [1, 2], "border": "wrap"}),
        ("resize", {"width": 20}),
        ("grayscale", {}),
        ("transfer", {"to": "linear", "from": "srgb"}),
    ],
)
def test_a_function_gives_the_programs_pixels(pipeline, tmp_path, shape, stage, values):
    picture = noise(shape)
    Image.fromarray(picture).save(tmp_path / "a.png")
    pipeline("run", pipeline.config([{stage: values}], input="a.png"))
    named = {name + "_" * (name == "from"): value for name, value in values.items()}
    result = getattr(pl, stage)(picture, device=DEVICE, **named)
    np.testing.assert_array_equal(result, np.asarray(Image.open(tmp_path / "out/a.png")), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "int64", "float32", "float64"])
def test_a_volume_gives_the_programs_numbers(pipeline, tmp_path, dtype):
    volume = noise((6, 10, 12), dtype)
    np.save(tmp_path / "a.npy", volume)
    config = pipeline.config([{"gaussian": 1}, {"add": 0.25}], input="a.npy")
    pipeline("run", config)
    result = pl.Pipeline.from_file(tmp_path / config, device=DEVICE)(volume)
    np.testing.assert_array_equal(result, np.load(tmp_path / "out/a.npy"), strict=True)


@pytest.mark.parametrize("seed", range(30))
def test_any_order_of_axes_and_any_strides(seed):
    random = np.random.default_rng(seed)
    axes = "".join(
        random.permutation([*"YX", *random.choice(list("NTZC"), random.integers(5), replace=False)])
    )
    shape = [random.integers(5, 9) if axis in "ZYX" else random.integers(1, 4) for axis in axes]
    order = random.permutation(len(axes))
    dtype = random.choice(["uint8", "int16", "float16", "float32", ">f4", ">u2"])
    array = noise([2 * shape[i] for i in order], dtype, seed).transpose(np.argsort(order))
    array = array[tuple(slice(None, None, random.choice([2, -2])) for _ in axes)]
    array.flags.writeable = False
    result = pl.dilate(array, 3, axes=axes, border="clamp", device=DEVICE)
    sizes = [3 if axis in "ZYX" else 1 for axis in axes]
    np.testing.assert_array_equal(result, ndimage.maximum_filter(array.astype(float), sizes, mode="nearest"))
    assert result.flags.c_contiguous and result.dtype.name == array.dtype.name


def test_strides_of_zero_and_of_no_whole_sample():
    row = np.arange(8, dtype=np.float32)
    np.testing.assert_array_equal(pl.flip(np.broadcast_to(row, (5, 8)), "horizontal"), [row[::-1]] * 5)
    records = np.zeros((5, 8), [("flag", "u1"), ("value", "f4")])
    records["value"] = row
    np.testing.assert_array_equal(pl.flip(records["value"], "horizontal"), [row[::-1]] * 5)


def test_time_gives_neighbours_and_a_batch_does_not():
    clips = noise((2, 6, 8, 9), np.float32)
    result = chain({"temporal_mean": 1}, "invert")(clips, axes="NTYX")
    np.testing.assert_allclose(
        result[:, 1:-1], 1 - (clips[:, :-2] + clips[:, 1:-1] + clips[:, 2:]) / 3, atol=1e-6
    )
    np.testing.assert_array_equal(result[1], chain({"temporal_mean": 1}, "invert")(clips[1], axes="TYX"))
    np.testing.assert_allclose(pl.temporal_mean(clips[0], 1, axes="NYX"), clips[0], atol=1e-6)


def test_mppca_takes_the_volumes_along_time(pipeline, tmp_path):
    scan = noise((6, 7, 8, 9), np.float32)
    np.save(tmp_path / "a.npy", scan)
    pipeline("run", "-s", "mppca: {noise_map: map.npy}", "-i", "a.npy", "-o", "b.npy")
    clean, noise_map = pl.mppca(scan, noise_map=True, axes="ZYXT", device=DEVICE)
    np.testing.assert_array_equal(clean, np.load(tmp_path / "b.npy"), strict=True)
    np.testing.assert_array_equal(noise_map, np.load(tmp_path / "map.npy").squeeze(), strict=True)


def test_projections_and_a_config_in_stored_units():
    stack = noise((2, 5, 6, 7))
    np.testing.assert_array_equal(pl.project(stack, axes="TZYX"), stack.max(1), strict=True)
    np.testing.assert_array_equal(pl.project(stack[0], "sum"), stack[0].sum(0, dtype="f4"), strict=True)
    counting = pl.Pipeline.from_text("{input: {units: stored}, stages: [add: 5]}")
    np.testing.assert_array_equal(counting(stack[0, 0]), stack[0, 0] + 5, strict=True)


def test_results_keep_the_order_of_the_axes():
    batch = noise((2, 3, 8, 10), np.float32)
    assert pl.resize(batch, 5, axes="NCHW").shape == (2, 3, 4, 5)
    assert pl.grayscale(batch, axes="NCYX").shape == (2, 1, 8, 10)
    noisy = pl.add_noise(np.zeros((2, 8, 8), np.float32), 0.1, axes="NYX")
    assert not np.array_equal(noisy[0], noisy[1])


def test_units_and_types():
    picture = np.full((6, 6), 100, np.uint8)
    assert pl.add(picture, 0.2)[0, 0] == 151
    assert pl.add(picture, 5, units="stored")[0, 0] == 105
    assert pl.add(picture.astype(np.int16), 5)[0, 0] == 105
    assert pl.invert(picture, dtype=np.float32)[0, 0] == pytest.approx(155 / 255)
    assert pl.box(picture > 0, 3).dtype == np.float32
    with pytest.warns(pl.PipelineWarning, match="36 values clipped") as caught:
        assert pl.add(picture, 200, units="stored")[0, 0] == 255
    assert caught[0].filename == __file__
    with pytest.warns(pl.PipelineWarning, match="not finite"):
        assert pl.invert(np.full((6, 6), np.nan))[0, 0] == 1


def test_named_images_as_arrays_and_as_files(tmp_path):
    frames, dark, flat = noise((3, 8, 9), "f4"), noise((8, 9), "f4", 1), noise((8, 9), "f4", 2) + 1
    np.save(tmp_path / "flat.npy", flat)
    stages = {"subtract": "dark"}, {"divide": {"image": "flat", "normalize": True}}
    expected = (frames - dark) / (flat / flat.mean())
    for given in (flat, tmp_path / "flat.npy"):
        calibrate = chain(*stages, images={"dark": dark, "flat": given})
        np.testing.assert_allclose(calibrate(frames, axes="NYX"), expected, atol=1e-5)
    assert not calibrate(frames, axes="NYX", images={"dark": frames}).any()
    np.testing.assert_allclose(pl.multiply(dark, tmp_path / "flat.npy"), dark * flat, atol=1e-6)
    colour = noise((8, 9, 3), "f4")
    np.testing.assert_allclose(
        pl.invert(colour, mask=dark > 0.5), np.where((dark > 0.5)[..., None], 1 - colour, colour), atol=1e-6
    )
    with pytest.warns(pl.PipelineWarning, match="a mask is full at 255"):
        pl.invert(colour, mask=(dark > 0.5).astype(np.uint8))
    with pytest.raises(pl.UsageError, match="has 2 along N, and the input has 3"):
        calibrate(frames, axes="NYX", images={"dark": frames[:2]})
    with pytest.raises(pl.UsageError, match="needs a path for the image 'dark'"):
        calibrate.run_files(tmp_path / "flat.npy", tmp_path / "out")


def test_kernels_lists_and_side_outputs():
    volume, kernel = noise((6, 7, 8), np.float32), np.ones((3, 3, 3))
    result = pl.convolve(volume, kernel, scale=1, border="clamp")
    np.testing.assert_allclose(result, ndimage.correlate(volume, kernel, mode="nearest"), rtol=1e-5)
    colour = noise((6, 7, 3))
    np.testing.assert_array_equal(pl.channels(colour, ["B", "G", "R"]), colour[..., ::-1])
    distances, values = pl.patch_search(volume, 3, search=3)
    assert distances.shape == values.shape == (6, 7, 8, 27)
    np.testing.assert_array_equal(values[distances == 0], volume.ravel())
    clean, noise_map = pl.nlml(volume, search=5, neighbors=20, noise_map=True)
    both = pl.Pipeline.from_stages([{"nlml": {"search": 5, "neighbors": 20}}]).run(volume)
    np.testing.assert_array_equal([both["image"], both["noise_map"]], [clean, noise_map])


def test_a_function_sees_that_its_file_has_changed(tmp_path):
    for top in ("1", "0.5"):
        (tmp_path / "look.cube").write_text(f"LUT_1D_SIZE 2\n0 0 0\n{top} {top} {top}\n")
        assert pl.lut(np.ones((4, 4, 3), np.float32), tmp_path / "look.cube").max() == float(top)


def test_other_libraries_get_their_own_kind_back():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

        def __array_namespace__(self):
            return type("Namespace", (), {"from_dlpack": Foreign})

    picture = noise((6, 8))
    result = pl.invert(Foreign(picture[:, ::2]))
    assert isinstance(result, Foreign)
    np.testing.assert_array_equal(np.from_dlpack(result), 255 - picture[:, ::2])
    np.testing.assert_array_equal(pl.invert(Image.fromarray(picture)), 255 - picture)


def test_the_librarys_own_memory_goes_out_through_dlpack(monkeypatch):
    monkeypatch.setattr(pl._arrays.NumpySamples, "can_allocate", False)
    picture = noise((3, 6, 8))
    exported = pl.invert(picture, axes="CYX")
    np.testing.assert_array_equal(np.from_dlpack(exported), 255 - picture)
    assert pl._native.describe_dlpack(exported.__dlpack__())[1:4] == ([3, 6, 8], [48, 8, 1], "uint8")


def test_a_tensor_comes_back_as_a_tensor():
    torch = pytest.importorskip("torch")
    tensor = torch.rand(2, 6, 8, 3, requires_grad=True).permute(0, 3, 1, 2)
    torch.testing.assert_close(pl.invert(tensor, axes="NCYX"), 1 - tensor.detach())
    assert pl.invert(tensor.bfloat16(), axes="NCYX").dtype == torch.bfloat16
    assert pl.invert(tensor, axes="NCYX", dtype=torch.uint8).dtype == torch.uint8


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda a: pl.gaussian(a, -1), "-1 is out of range: sigma must be"),
        (lambda a: pl.gaussian(a, 1, border="mirorr"), "did you mean 'mirror'"),
        (lambda a: pl.convolve(a, [[1, 2], [3]]), "rows of numbers of one length"),
        (lambda a: pl.invert(a, axes="YXC"), "has 3 letters, and the array has 2 dimensions"),
        (lambda a: pl.invert(a, axes="XX"), "each once, not 'XX'"),
        (lambda a: pl.invert(a[None, None]), "name them"),
        (lambda a: pl.invert(a[0]), "has 1 axis"),
        (lambda a: pl.invert(a[:0]), "the image is empty"),
        (lambda a: pl.invert(a * 1j), "not complex128"),
        (lambda a: pl.invert(np.ma.masked_less(a, 9)), "masked array"),
        (lambda a: pl.Pipeline.from_text("stages: [gausian]"), r"<text>:1:10: error: unknown stage"),
        (lambda a: pl.Pipeline.from_file("absent\udcff.yaml"), "absent"),
    ],
)
def test_mistakes_name_their_cause(call, message):
    with pytest.raises(pl.UsageError, match=message):
        call(noise((6, 8)))


def test_a_request_past_the_budget_is_a_memory_error():
    with pytest.raises(MemoryError, match="the budget is"):
        chain({"resize": {"scale": 200}}, memory=1 << 20)(noise((32, 32)))


def test_files_run_with_the_programs_journal(pipeline, tmp_path):
    (tmp_path / "in").mkdir()
    Image.fromarray(noise((6, 8))).save(tmp_path / "in/a.png")
    (tmp_path / "in/b.png").write_text("no picture")
    config = pipeline.config([{"gaussian": "${sigma}"}], vars={"sigma": 1})
    counts = []
    report = pl.Pipeline.from_file(tmp_path / config, variables={"sigma": 2}).run_files(
        progress=lambda *both: counts.append(both)
    )
    assert [file.status for file in report.files] == ["done", "failed"] and not report.is_complete
    assert counts[-1] == (2, 2) and report.failed[0].error
    assert "1 up to date" in pipeline("run", config, "--set", "sigma=2", status=1).stdout


def test_every_stage_has_a_typed_and_documented_function(pipeline):
    for stage in json.loads(pipeline("stages", "--json").stdout)["stages"]:
        if stage["name"] in ("save", "keep", "use", "measure"):
            continue
        function = getattr(pl, stage["name"])
        assert function.__doc__.startswith(stage["summary"])
        parameters = {name.rstrip("_"): each for name, each in inspect.signature(function).parameters.items()}
        for declared in stage["parameters"]:
            assert parameters[declared["name"]].annotation is not inspect.Parameter.empty


def test_threads_share_a_pipeline():
    blur, pictures = chain({"gaussian": 2}), [noise((40, 50, 3), seed=seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(blur, pictures)), [blur(each) for each in pictures])


def invert_on_cpu(picture):
    return pl.invert(picture, device="cpu")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_can_filter():
    picture = noise((300, 400))
    expected = invert_on_cpu(picture)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(invert_on_cpu, [picture]).get(60), expected)


def test_ctrl_c_ends_a_call_that_would_take_hours():
    # The timer's thread can only send the signal if the call has released the GIL.
    frames = np.broadcast_to(noise((64, 64)), (100_000, 64, 64))
    slow = pl.Pipeline.from_stages([{"nlm": {"noise": 0.1, "search": 35}}] * 20, device="cpu")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            slow(frames, axes="NYX")
    finally:
        signal.signal(signal.SIGINT, previous)


def test_the_interpreter_exits_quietly():
    code = "import pipeline; kept = pipeline.Pipeline.from_stages(['invert']); pipeline.invert([[0.5, 1]])"
    result = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, "PYTHONPATH": os.path.dirname(pl.__path__[0])},
        capture_output=True,
    )
    assert (result.returncode, result.stderr) == (0, b"")
