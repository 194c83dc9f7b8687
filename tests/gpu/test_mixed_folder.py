"""Who decodes a file, and with which others, depends on timing. The results must not."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from support.program import DEVICE, contents, load, noise

pytestmark = pytest.mark.skipif(DEVICE == "cpu", reason="PIPELINE_TEST_DEVICE names no GPU")

KINDS = [
    ("jpg", "RGB", (200, 300), {}),
    ("jpg", "RGB", (520, 610), {"subsampling": 0, "optimize": True}),
    ("jpg", "L", (333, 257), {}),
    ("jpg", "RGB", (250, 250), {"progressive": True}),
    ("jpg", "RGB", (40, 50), {}),
    ("png", "RGB", (400, 500), {}),
    ("tif", "RGB", (400, 500), {"compression": "tiff_adobe_deflate"}),
]


@pytest.mark.parametrize("stage", [{"gaussian": 1}, {"resize": {"scale": 0.9}}])
def test_files_come_out_as_they_do_one_at_a_time_and_a_damaged_one_fails_alone(pipeline, tmp_path, stage):
    (tmp_path / "in").mkdir()
    for kind, (extension, mode, (height, width), options) in enumerate(KINDS):
        smooth = ndimage.zoom(noise(kind, (70, 70, 3)), (10, 10, 1), order=1)
        for shift in range(40):
            picture = Image.fromarray(smooth[shift : shift + height, :width]).convert(mode)
            picture.save(tmp_path / f"in/{shift:02}-{kind}-x.{extension}", **options)
    damaged = tmp_path / "in/35-1-x.jpg"
    damaged.write_bytes(damaged.read_bytes()[:9000])

    config = pipeline.config([stage])
    runs = {"together": [], "alone": ["--memory", "1K"], "cpu": ["--device", "cpu"]}
    for name, flags in runs.items():
        report = pipeline.report(config, "-o", name, *flags, status=1)
        assert [file["input"] for file in report["files"] if file["status"] != "done"] == ["in/35-1-x.jpg"]
    assert contents(tmp_path / "together") == contents(tmp_path / "alone")
    for path in (tmp_path / "cpu").glob("3*"):
        assert np.abs(load(tmp_path / "together" / path.name).astype(int) - load(path)).mean() < 0.1
