"""Runs the program under test, and makes the small pictures that tests feed it."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PIPELINE_BIN", ROOT / "build/bin/pipeline")).resolve()
DEVICE = os.environ.get("PIPELINE_TEST_DEVICE", "cpu")

Result = subprocess.CompletedProcess[str]


class Program:
    """The command line, run in one folder, on the device under test unless a call names another."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def command(self, *arguments: object) -> list[str]:
        words = [str(argument) for argument in arguments]
        if words[:1] in (["run"], ["plan"], ["check"]) and "--device" not in words:
            words += ["--device", DEVICE]
        return [str(BINARY), *words]

    def __call__(self, *arguments: object, status: int | None = 0, **options: Any) -> Result:  # noqa: ANN401
        """Fails the test unless the exit status is `status`. `options` go to subprocess.run."""
        result = subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
            **options,
        )
        assert "Sanitizer" not in result.stderr and "runtime error:" not in result.stderr, result.stderr
        if status is not None:
            assert result.returncode == status, f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
        return result

    def start(self, *arguments: object) -> subprocess.Popen[str]:
        return subprocess.Popen(
            self.command(*arguments),
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def config(self, stages: Sequence[object] = (), name: str = "config.yaml", **sections: object) -> str:
        """Writes a config that reads in/ and writes out/ unless told otherwise, and returns its name."""
        content = {"input": "in", "output": "out", "stages": list(stages), **sections}
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")
        return name

    def report(self, *arguments: object, status: int = 0) -> dict[str, Any]:
        """Does `run` and returns its JSON report."""
        self("run", *arguments, "--report", "report.json", status=status)
        report: dict[str, Any] = json.loads((self.folder / "report.json").read_text(encoding="utf-8"))
        return report


def noise(seed: int = 0, shape: tuple[int, ...] = (12, 16, 3)) -> NDArray[np.uint8]:
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def save(path: Path, pixels: NDArray[Any], image_format: str | None = None) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, format=image_format)
    return path


def load(path: Path) -> NDArray[Any]:
    with Image.open(path) as image:
        return np.array(image)


def save_all(folder: Path, *names: str) -> None:
    """Each file gets noise seeded with its position."""
    for seed, name in enumerate(names):
        save(folder / name, noise(seed))


def contents(folder: Path) -> dict[str, bytes]:
    """Every file below the folder but the journals, by relative name."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in files if path.name != ".pipeline-journal"
    }
