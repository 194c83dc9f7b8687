"""Writes docs/stages.md and the pictures of the docs from the program's own registry."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
CLEAN = ROOT / "examples/lake.png"
NOISY = sorted((ROOT / "examples/noisy").glob("*.png"))
HEAD = ROOT / "examples/mri/phantom.nii.gz"
FOR_SCANS = {"nlml", "patch_search"}
DENOISERS = {"denoise", "nlm", "bm3d", "median", "bilateral", "temporal_mean", "temporal_median"}
UNSEEN = {"keep", "measure", "project", "mppca", "premultiply", "unpremultiply"}
DETAIL = (48, 8, 240, 128)
GAP = 8
CROP = (36, 14, 132, 110)
CROPS = {
    "nlm": "- nlm",
    "bm3d": "- bm3d",
    "denoise-fast": "- denoise",
    "denoise-quality": "- denoise: {profile: quality}",
}

INTRODUCTION = """\
# Stages

<!-- Written by scripts/stage_reference.py. Change the stage, not this page. -->

{index}

Every stage runs on CUDA and on the CPU, at every depth and, but for `nlml` and `patch_search`, every channel
count. Each picture shows the input on the left and the example's result on the right.

## What all stages share

- A lone value sets the first parameter: `- gaussian: 2`.
- Lengths are in pixels, in the order x, y, z; [some take units](volumes.md#lengths).
  An intensity runs from 0 to 1 in integer pictures of any depth
  and is as stored in float ones, volumes and matrices; it may be written `25/255` or `10%`.
- Stages compute in 32-bit floats, for doubles and 32-bit integers too. Rounding and clipping happen once,
  on output. `rounding: truncate` forgives 1/1024 of an 8-bit level and 1/32 of a 16-bit one, so that float
  error cannot turn 100 into 99. A float result that overflows is stored as the largest finite value, and
  one that is undefined as 0.
- A stage that keeps the image's size takes [`mask` and `channels`](images.md), which limit what it changes.
  Depth, normals and IDs are left alone.
- Per-pixel stages take premultiplied colours as stored. Values given as `[r, g, b]` make a grey image RGB.
- Stages that average neighbours weigh them by alpha, so a transparent pixel lends no colour.
- Stages with `frames` read [neighbouring frames](video.md#across-frames).
- [Some stages](volumes.md#stages) also work on volumes.
- A window with an even side has its extra pixel on the left or top, as in SciPy.
- `median` and `bilateral` refuse a window of more than 2048x2048 pixels if it is also 16 times
  the image's area.

| `border` | Outside the image |
|---|---|
| `clamp` | `a a a \\| a b c d` |
| `reflect` | `c b a \\| a b c d` |
| `mirror` | `d c b \\| a b c d` |
| `wrap` | `b c d \\| a b c d` |
| `zero` | 0, and transparent where there is alpha |
| `shrink` | Nothing: the window is cut at the edge and its weights are normalised again. |
| `valid` | Nothing: only pixels whose whole window is inside are produced, so the image gets smaller. |
"""


def code(value: object) -> str:
    if isinstance(value, list) and len(value) == 1:
        return code(value[0])
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def accepted(parameter: dict[str, Any]) -> str:
    words = ", ".join(map(code, parameter["words"]))
    if parameter["kind"] == "choice":
        return words
    low, high = parameter["minimum"], parameter["maximum"]
    # Bounds far beyond any use would only clutter the table.
    bounds = "" if low is None or low < -1e6 else f" from {low:g}" + (f" to {high:g}" if high < 1e5 else "")
    return f"{parameter['kind']}{bounds}" + (f", or {words}" if words else "")


def section(stage: dict[str, Any]) -> str:
    rows = ["| Parameter | Takes | Default | Meaning |", "|---|---|---|---|"]
    for parameter in stage["parameters"]:
        if parameter["name"] in ("mask", "channels") and not parameter["required"]:
            continue  # The introduction has these.
        default = (
            "required"
            if parameter["required"]
            else ""
            if parameter["default"] is None
            else code(parameter["default"])
        )
        rows.append(f"| `{parameter['name']}` | {accepted(parameter)} | {default} | {parameter['help']} |")
    name = stage["name"]
    parts = [
        f"## {name}",
        stage["summary"],
        f"```yaml\n{stage['example']}\n```",
        "" if name in UNSEEN else f"![Before and after {name}](images/stages/{name}.png)",
        "\n".join(rows) if len(rows) > 2 else "",
        stage["details"],
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def run_in(folder: Path, program: Path, files: str, stage: str) -> None:
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "config.yaml").write_text(f"{files}\nstages:\n{stage}\n")
    command = [program, "run", folder / "config.yaml", "--device", "cpu", "-q"]
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)


def filtered(program: Path, frames: list[Image.Image], stage: str) -> Image.Image:
    """The first frame; the others are there for temporal stages."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, frame in enumerate(frames):
            frame.save(folder / f"{number}.png")
        ramp = Image.linear_gradient("L").rotate(90).resize(frames[0].size)
        ramp.point(lambda level: 64 + level // 2).save(folder / "other.png")
        disc = Image.radial_gradient("L").point(lambda level: 255 * (level < 170)).resize((40, 40))
        Image.merge("LA", [disc, disc]).save(folder / "logo.png")
        images = "images: {other: other.png, logo: logo.png}"
        run_in(folder, program, f"{images}\ninput: {{path: '#.png', frames: '0'}}\noutput: after.png", stage)
        return Image.open(folder / "after.png").convert("RGB")


def enlarged(picture: Image.Image, times: int) -> Image.Image:
    return picture.resize((picture.width * times, picture.height * times), Image.Resampling.NEAREST)


def side_by_side(before: Image.Image, after: Image.Image) -> Image.Image:
    pair = Image.new("RGB", (before.width + GAP + after.width, max(before.height, after.height)), "white")
    pair.paste(before)
    pair.paste(after, (before.width + GAP, 0))
    return pair


def scan_before_and_after(program: Path, stage: str) -> Image.Image:
    """The middle slice. For a search, the second half is the distance to the farthest patch that it keeps."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_in(folder, program, "input: examples/mri\noutput: after.npy", stage)
        distances = folder / "ssd/phantom.npy"
        after = np.sqrt(np.load(distances)[..., -1]) if distances.exists() else np.load(folder / "after.npy")
    volumes = nibabel.load(HEAD).get_fdata().T, after.T
    slices = (np.uint8(np.clip(volume[len(volume) // 2] / 3.5, 0, 255)) for volume in volumes)
    return side_by_side(*(enlarged(Image.fromarray(np.asarray(each)), 3) for each in slices))


def before_and_after(program: Path, name: str, stage: str) -> Image.Image:
    if name in FOR_SCANS:
        return scan_before_and_after(program, stage)
    frames = [Image.open(path).crop(DETAIL) for path in (NOISY if name in DENOISERS else [CLEAN])]
    return side_by_side(frames[0], filtered(program, frames, stage))


def write_denoised(program: Path, images: Path) -> None:
    noisy = Image.open(NOISY[0])
    results = {name: filtered(program, [noisy], stage) for name, stage in CROPS.items()}
    side_by_side(noisy, results["denoise-fast"]).save(images / "denoised.png", optimize=True)
    (images / "denoisers").mkdir(exist_ok=True)
    for name, picture in {"clean": Image.open(CLEAN), "noisy": noisy, **results}.items():
        enlarged(picture.crop(CROP), 3).save(images / f"denoisers/{name}.png", optimize=True)


def write_reference(program: Path, docs: Path) -> None:
    stages = json.loads(subprocess.check_output([program, "stages", "--json"]))["stages"]
    (docs / "images/stages").mkdir(parents=True, exist_ok=True)
    index = " ·\n".join(f"[{stage['name']}](#{stage['name']})" for stage in stages)
    (docs / "stages.md").write_text(
        "\n".join([INTRODUCTION.format(index=index), *map(section, stages)]), encoding="utf-8"
    )
    for stage in (each for each in stages if each["name"] not in UNSEEN):
        picture = before_and_after(program, stage["name"], stage["example"])
        picture.save(docs / f"images/stages/{stage['name']}.png", optimize=True)
    write_denoised(program, docs / "images")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/pipeline")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    options = parser.parse_args()
    write_reference(options.program, options.docs)
