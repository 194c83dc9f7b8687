"""Times one stage through the program's own report, and a peer by the clock."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tifffile
from numpy.typing import NDArray

Array = NDArray[Any]
Timed = tuple[Array, float]


def ours(program: str, device: str, stage: object, array: Array, is_volume: bool = False) -> Timed:
    """The result, and the median milliseconds of filtering alone, one file at a time."""
    copies = 9 if device == "cuda" else 1
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder = Path(name)
        (folder / "in").mkdir()
        tifffile.imwrite(
            folder / "in/0.tif", array, photometric="minisblack" if is_volume else "rgb", metadata=None
        )
        for copy in range(1, copies):
            (folder / f"in/{copy}.tif").hardlink_to(folder / "in/0.tif")
        config = {
            "input": {"path": "in", "volume": is_volume},
            "output": {"path": "out", "compression": "none"},
            "stages": [stage],
        }
        (folder / "config.yaml").write_text(json.dumps(config))
        flags = ["-q", "--device", device, "--streams", "1", "--report", f"{folder}/report.json"]
        subprocess.run(
            [program, "run", f"{folder}/config.yaml", *flags], check=True, stdout=subprocess.DEVNULL
        )
        files = json.loads((folder / "report.json").read_text())["files"]
        return tifffile.imread(folder / "out/0.tif"), 1000 * statistics.median(
            file["time"]["filter"] for file in files
        )


def peer(call: Callable[[], Any], runs: int = 1) -> tuple[Any, float]:
    """The result, and the least milliseconds. `call` must wait for its device."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, 1000 * min(times)
