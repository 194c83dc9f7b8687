"""The order of the layers, which scripts/layers.py checks."""

import re
import subprocess
import sys

import pytest

from support.program import ROOT


def check(root):
    return subprocess.run([sys.executable, ROOT / "scripts/layers.py", root], capture_output=True, text=True)


def test_the_checkout_keeps_the_order():
    result = check(ROOT)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "header", "is_allowed"),
    [
        ("runner/batch/a.cpp", '"runner/engine/engine.h"', True),
        ("runner/engine/a.cpp", '"runner/formats/image_io.h"', False),
        ("runner/engine/a.h", "<runner/batch/context.h>", False),
        ("runner/chain/a.cpp", '"../engine/engine.h"', False),
        ("runner/formats/png/a.cpp", '"runner/chain/plan.h"', False),
        ("stages/blur/a.cu", '"runner/frame/picture.h"', False),
        ("mex/a.cpp", "<pipeline/pipeline.h>", True),
        ("mex/a.cpp", '"runner/base/text.h"', False),
        ("runner/new/a.cpp", "<vector>", False),
    ],
)
def test_an_include_against_the_order_is_named(tmp_path, file, header, is_allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    result = check(tmp_path)
    assert (result.returncode == 0) == is_allowed
    assert is_allowed or result.stderr.startswith(file)


def test_the_chain_and_the_engine_know_no_format():
    words = re.compile(r"video|png|jpe?g|tiff|nifti|bmp|yuv|ffmpeg|(?<!const)exr", re.IGNORECASE)
    files = [*ROOT.glob("runner/chain/*"), *ROOT.glob("runner/engine/*")]
    assert files
    assert [file.name for file in files if words.search(file.read_text())] == []
