import subprocess
import sys

import numpy as np

from support.program import BINARY, ROOT, load

STALE = "the docs are stale: run scripts/stage_reference.py"


def test_the_stage_reference_is_current(tmp_path):
    subprocess.run(
        [sys.executable, ROOT / "scripts/stage_reference.py", "--program", BINARY, "--docs", tmp_path],
        check=True,
    )
    docs = ROOT / "docs"
    assert (tmp_path / "stages.md").read_bytes() == (docs / "stages.md").read_bytes(), STALE
    assert {path.name for path in (tmp_path / "images/stages").iterdir()} == {
        path.name for path in (docs / "images/stages").iterdir()
    }, STALE
    for path in tmp_path.rglob("*.png"):
        fresh, kept = load(path), load(docs / path.relative_to(tmp_path))
        assert fresh.shape == kept.shape and np.abs(fresh.astype(int) - kept).max() <= 1, (
            f"{path.name}: {STALE}"
        )
