"""Arrays on a CUDA device, against the same arrays in host memory."""

import numpy as np
import pytest

pl = pytest.importorskip("pipeline", reason="the Python module was not built; set PIPELINE_PYTHON")
torch = pytest.importorskip("torch")
pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no CUDA device"),
    pytest.mark.filterwarnings("ignore::pipeline.PipelineWarning"),
]


def noise(shape, dtype="float32", seed=0):
    values = np.random.default_rng(seed).random(shape)
    return (values * 120).astype(dtype) if "int" in dtype else values.astype(dtype)


def assert_same(result, expected):
    assert result.is_cuda and result.is_contiguous()
    np.testing.assert_array_equal(result.cpu().numpy(), expected, strict=True)


@pytest.mark.parametrize(
    "dtype", ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
)
@pytest.mark.parametrize("axes", ["YXC", "NCYX", "ZYX", "XTY"])
@pytest.mark.parametrize("rounding", ["nearest", "truncate"])
def test_types_and_axes(dtype, axes, rounding):
    array = noise([{"N": 2, "C": 3, "T": 4, "Z": 5, "Y": 19, "X": 600}[axis] for axis in axes], dtype)
    chain = pl.Pipeline.from_text(
        f"{{stages: [gaussian: 1, multiply: 2.5], output: {{rounding: {rounding}}}}}"
    )
    assert_same(chain(torch.from_numpy(array).cuda(), axes=axes), chain(array, axes=axes))


@pytest.mark.parametrize(
    "stages",
    [
        [],
        ["denoise"],
        ["nlm"],
        [{"resize": 50}, "grayscale"],
        ["invert", {"temporal_median": 1}, {"gaussian": 1}],
        [{"denoise": {"frames": 1}}],
    ],
)
def test_chains_on_a_strided_clip(stages):
    array = noise((4, 3, 64, 160))
    array[1, 0, 2, 4], array[2, 1, 3, 6] = np.nan, -np.inf
    chain = pl.Pipeline.from_stages(stages)
    assert_same(
        chain(torch.from_numpy(array).cuda()[..., ::2], axes="TCYX"), chain(array[..., ::2], axes="TCYX")
    )


def test_named_images_and_side_outputs():
    frames, dark, flat = noise((3, 20, 30)), noise((20, 30), seed=1), noise((20, 30), seed=2) + 1
    stages = [{"subtract": "dark"}, {"divide": {"image": "flat", "normalize": True}}]
    chain = pl.Pipeline.from_stages(stages, images={"dark": dark, "flat": flat})
    tensor = torch.from_numpy(frames).cuda()
    result = chain(tensor, axes="NYX", images={"flat": torch.from_numpy(flat).cuda()})
    assert_same(result, chain(frames, axes="NYX"))
    for found, expected in zip(
        pl.patch_search(tensor, search=3), pl.patch_search(frames, search=3), strict=True
    ):
        assert_same(found, expected)
    with pytest.raises(pl.UsageError, match="is on cuda:0, and the input is not"):
        pl.subtract(frames, tensor)
    with pytest.raises(pl.UsageError, match="not this pipeline's device"):
        pl.invert(tensor, device="cpu")


@pytest.mark.parametrize("is_default", [True, False])
def test_work_is_in_order_with_the_callers_stream(is_default):
    tensor = torch.zeros(512, 512, device="cuda")
    pl.add(tensor, 1)
    torch.cuda.synchronize()
    with torch.cuda.stream(None if is_default else torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # So that work which does not wait would read zeros.
        tensor.fill_(2)
        result = pl.add(tensor, 1) * 2
        tensor.fill_(-1)
        assert (result == 6).all()


def test_cupy_with_negative_strides_in_its_own_stream():
    cupy = pytest.importorskip("cupy")
    array = noise((40, 50, 3), "uint16")
    with cupy.cuda.Stream(non_blocking=True):
        result = pl.median(cupy.asarray(array)[::-1, :, ::-1], 3)
        assert isinstance(result, cupy.ndarray)
        np.testing.assert_array_equal(result.get(), pl.median(array[::-1, :, ::-1], 3), strict=True)


def test_any_other_dlpack_array():
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

        def __array_namespace__(self):
            return torch

    array = noise((40, 50))
    assert_same(pl.gaussian(Foreign(torch.from_numpy(array).cuda().T), 1), pl.gaussian(array.T, 1))
