"""Runs a folder of files at once, and reads their tags with ExifTool."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from PIL import Image, ImageCms

from support.program import Program

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
Files = dict[str, dict[str, Any]]


def entries(pipeline: Program, config: str, *arguments: str) -> Files:
    pipeline("run", config, *arguments, "--report", "report.json", status=None)
    report = json.loads((pipeline.folder / "report.json").read_text())
    return {Path(file["input"]).name: file for file in report["files"]}


def convert_all(
    pipeline: Program,
    extension: str = "{ext}",
    stages: Sequence[object] = (),
    source: object = "in",
    **output: object,
) -> Files:
    """From in/ to out/. Returns each input's entry in the report, by its name."""
    config = pipeline.config(stages, input=source, output={"path": f"out/{{stem}}.{extension}", **output})
    return entries(pipeline, config, "--force")


def replace_all(
    pipeline: Program, stages: Sequence[object], source: object = "in", **output: object
) -> Files:
    return entries(
        pipeline, pipeline.config(stages, input=source, output={"path": "in", **output}), "--in-place"
    )


def errors_in(files: Files) -> dict[str, str]:
    return {name: file["error"] for name, file in files.items() if file["status"] == "failed"}


def warnings_in(files: Files) -> dict[str, str]:
    return {name: "\n".join(file["warnings"]) for name, file in files.items() if file.get("warnings")}


def exif_with(tags: dict[int, object]) -> bytes:
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()


def exiftool(*arguments: object) -> str:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if not shutil.which("exiftool", path=path):
        pytest.skip("exiftool is not installed")
    command = ["exiftool", "-q", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, env={**os.environ, "PATH": path}
    ).stdout


def tags_of(*paths: Path) -> list[dict[str, Any]]:
    """By group and name, such as "ExifIFD:ExifImageWidth"."""
    tags: list[dict[str, Any]] = json.loads(exiftool("-json", "-G1", "-n", *paths))
    return tags
