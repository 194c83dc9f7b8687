"""Makes and inspects videos with FFmpeg's own programs."""

import json
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from support.program import Program

needs_ffmpeg = pytest.mark.skipif(shutil.which("ffmpeg") is None, reason="ffmpeg is not installed")


def ffmpeg(*arguments: object, stdin: bytes = b"") -> bytes:
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def convert(
    pipeline: Program,
    source: object,
    name: str,
    stages: Sequence[object] = (),
    *flags: object,
    status: int = 0,
    **output: object,
) -> tuple[Path, str]:
    """Runs the stages from `source` to `name`. Returns that file and the messages."""
    config = pipeline.config(stages, input=str(source), output={"path": name, **output})
    return pipeline.folder / name, pipeline("run", config, *flags, status=status).stderr


def make_clip(
    path: Path, *arguments: object, size: str = "64x48", rate: str = "25", seconds: float = 1
) -> Path:
    """A moving test picture and a tone."""
    picture = f"testsrc2=s={size}:r={rate}:d={seconds},format=yuv420p"
    ffmpeg("-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", f"sine=d={seconds}:r=48000", *arguments, path)
    return path


def write_y4m(path: Path, frames: int, seed: int = 0) -> Path:
    """Noise of 16x16. It needs no FFmpeg."""
    planes = np.random.default_rng(seed).integers(64, 192, (frames, 16 * 16 * 3 // 2), dtype=np.uint8)
    header = b"YUV4MPEG2 W16 H16 F25:1 Ip A1:1 C420jpeg\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header + b"".join(b"FRAME\n" + frame.tobytes() for frame in planes))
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


def sound(path: Path) -> NDArray[np.float32]:
    """Samples by channels, at 48 kHz."""
    data = np.frombuffer(ffmpeg("-i", path, "-ar", 48000, "-f", "f32le", "-"), np.float32)
    return data.reshape(-1, stream(path, "a")["channels"])


def duration(path: Path) -> float:
    return float(probe(path, "-show_format")["format"]["duration"])


def samples(path: Path, pixel_format: str) -> NDArray[Any]:
    """All frames, as they are displayed."""
    data = ffmpeg("-i", path, "-vsync", "passthrough", "-pix_fmt", pixel_format, "-f", "rawvideo", "-")
    return np.frombuffer(data, np.uint16 if pixel_format.endswith("le") else np.uint8).astype(int)
