"""Makes and inspects videos with FFmpeg's own programs."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

needs_ffmpeg = pytest.mark.skipif(shutil.which("ffmpeg") is None, reason="ffmpeg is not installed")


def ffmpeg(*arguments: object, stdin: bytes = b"") -> bytes:
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def make_clip(
    path: Path, *arguments: object, size: str = "64x48", rate: str = "25", seconds: float = 1
) -> Path:
    """A moving test picture and a tone."""
    picture = f"testsrc2=s={size}:r={rate}:d={seconds},format=yuv420p"
    ffmpeg("-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", f"sine=d={seconds}:r=48000", *arguments, path)
    return path


def probe(path: Path, *arguments: str) -> Any:  # noqa: ANN401
    return json.loads(subprocess.check_output(["ffprobe", "-v", "error", "-of", "json", *arguments, path]))


def stream(path: Path, which: str = "v") -> dict[str, Any]:
    found: dict[str, Any] = probe(path, "-show_streams", "-select_streams", which)["streams"][0]
    return found


def frame_times(path: Path) -> list[float]:
    return [
        float(frame["pts_time"]) for frame in probe(path, "-show_frames", "-select_streams", "v")["frames"]
    ]


def audio_packets(path: Path) -> list[tuple[float, str]]:
    packets = probe(path, "-show_packets", "-show_data_hash", "md5", "-select_streams", "a")["packets"]
    return [(float(packet["pts_time"]), packet["data_hash"]) for packet in packets]


def samples(path: Path, pixel_format: str) -> NDArray[Any]:
    """All frames, as they are displayed."""
    data = ffmpeg("-i", path, "-vsync", "passthrough", "-pix_fmt", pixel_format, "-f", "rawvideo", "-")
    return np.frombuffer(data, np.uint16 if pixel_format.endswith("le") else np.uint8).astype(int)
