"""freeze.py PROGRAM CHECKOUT FOLDER stores what a release promises, for the tests of later ones.

PROGRAM is the release's build and CHECKOUT its source. FOLDER gets the release's configs and headers, small
inputs under the names that the configs use, and what the program made of them. Needs ffmpeg.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.typing import NDArray
from PIL import Image

COMMANDS = ["run", "plan", "submit", "check", "compare", "stages"]

# Chains whose recipes depend on more than a stage's values.
OTHER_RECIPES = [
    "stages: []",
    "stages: []\noutput: {path: out, type: uint16, rounding: truncate, compression: small, metadata: strip}",
    "stages: [gaussian: 1, invert]\noutput: {path: 'out/{stem}.jpg', quality: 70}",
    "stages: [invert]\noutput: {path: out/a.mkv, codec: ffv1, fps: 30}",
    "stages: [invert]\ninput: {path: examples/lake.png, volume: false}",
]


def picture(seed: int, noise: float = 0) -> NDArray[np.uint8]:
    """A ramp with a bright box on it, and white noise."""
    y, x = np.mgrid[:32, :48]
    pixels = np.stack([60 + 2 * x, 70 + 3 * y, 160 - x - y], axis=-1).astype(float)
    pixels[8:20, 10 + seed : 26 + seed] += 45
    pixels += np.random.default_rng(seed).normal(0, noise, pixels.shape)
    return pixels.round().clip(0, 255).astype(np.uint8)


def make_inputs(examples: Path) -> None:
    for name in ["frames", "noisy", "mri", "looks"]:
        (examples / name).mkdir(parents=True)
    Image.fromarray(picture(0)).save(examples / "lake.png")
    for number in [1, 2]:
        Image.fromarray(picture(number)).save(examples / f"frames/{number}.bmp")
    Image.fromarray(picture(1, noise=12)).save(examples / "noisy/lake.0001.png")
    np.savetxt(examples / "matrix.txt", picture(0, noise=20)[:6, :8, 0], "%d")
    volume = np.stack([picture(seed, noise=8)[8:20, 4:20, 0] for seed in range(8)])
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), examples / "mri/phantom.nii.gz")
    corners = [f"{0.1 + 0.9 * r:g} {g} {0.8 * b:g}\n" for b in (0, 1) for g in (0, 1) for r in (0, 1)]
    (examples / "looks/warm.cube").write_text("LUT_3D_SIZE 2\n" + "".join(corners))
    encode = "ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s 48x32 -i - -pix_fmt yuv444p -crf 0 -bitexact"
    frames = b"".join(picture(seed, noise=12).tobytes() for seed in range(3))
    subprocess.run([*encode.split(), examples / "lake.mp4"], input=frames, check=True)


class Release:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder

    def __call__(self, *arguments: object, cwd: Path | None = None) -> str:
        command = [str(word) for word in [self.program, *arguments]]
        return subprocess.run(command, cwd=cwd or self.folder, capture_output=True, text=True).stdout

    def recipes(self, config: str) -> list[str]:
        """From the journals of a run; none for a config that cannot run."""
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            (scratch / "examples").symlink_to(self.folder / "examples")
            (scratch / "job.yaml").write_text(config)
            self("run", "job.yaml", "--device", "cpu", cwd=scratch)
            journals = "".join(path.read_text() for path in scratch.rglob(".pipeline-journal"))
        return sorted({line.split()[4] for line in journals.splitlines() if line})


def freeze_recipes(release: Release, stages: list[dict[str, Any]]) -> dict[str, list[str]]:
    chains = [f"stages:\n  {entry}" for stage in stages for entry in [stage["example"], f"- {stage['name']}"]]
    recipes = {}
    for config in chains + OTHER_RECIPES:
        config += "" if "\noutput:" in config else "\noutput: out"
        # Some stages take only one channel.
        for source in (
            [""] if "\ninput:" in config else ["\ninput: examples/lake.png", "\ninput: examples/mri"]
        ):
            if found := release.recipes(config + source):
                recipes[config + source] = found
                break
    return recipes


def freeze_runs(release: Release) -> None:
    runs = release.folder / "runs"
    for name in ["in", "in-place"]:
        shutil.copytree(release.folder / "examples/frames", runs / name)
    (runs / "in/3.bmp").write_text("not a picture")
    (runs / "job.yaml").write_text("input: in\noutput: out\nstages: [gaussian: 1, invert]\n")
    release("run", "job.yaml", "--device", "cpu", "--report", "report.json", cwd=runs)
    release("run", "job.yaml", "--device", "cpu", "-i", "in-place", "-o", "in-place", "--in-place", cwd=runs)
    (runs / "check.json").write_text(release("check", "configs/blur.yaml", "--device", "cpu", "--json"))


def main(program: Path, checkout: Path, folder: Path) -> None:
    for name in ["configs", "include"]:
        shutil.copytree(checkout / name, folder / name)
    make_inputs(folder / "examples")
    release = Release(program, folder)
    configs = sorted(path.relative_to(folder) for path in folder.glob("configs/*.yaml"))
    release("check", *configs, "--device", "cpu", "--update")
    freeze_runs(release)

    stages = json.loads(release("stages", "--json"))["stages"]
    promises = {
        "flags": {
            name: sorted(set(re.findall(r"--[a-z][a-z-]+", release(name, "--help")))) for name in COMMANDS
        },
        "parameters": {stage["name"]: [each["name"] for each in stage["parameters"]] for stage in stages},
        "recipes": freeze_recipes(release, stages),
    }
    (folder / "promises.json").write_text(json.dumps(promises, indent=1) + "\n")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
