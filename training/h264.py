"""Real H.264, through the x264 program. It carries noise from frame to frame, which no model of one does."""

import random
import subprocess
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.filters import to_8_bits, to_rgb, to_ycbcr

CLIPS_PER_RUN = 8
WORKERS = ThreadPoolExecutor()


def through_x264(planes: np.ndarray, width: int, height: int, options: list[str]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        decoded = Path(folder, "decoded.yuv")
        command = [
            "x264",
            "--demuxer=raw",
            f"--input-res={width}x{height}",
            "--threads=1",
            "--quiet",
            *options,
        ]
        command += [f"--dump-yuv={decoded}", f"--output={folder}/clip.264", "-"]
        subprocess.run(command, input=planes.tobytes(), capture_output=True, check=True)
        return np.fromfile(decoded, np.uint8).reshape(planes.shape)


class Encoding:
    """Starts to encode N x T x 3 x H x W clips, a few at a time as one tall video."""

    def __init__(self, clips: Tensor, chooser: random.Random) -> None:
        self.side = clips.shape[4]
        self.runs: list[Future[np.ndarray]] = []
        for some in clips.split(CLIPS_PER_RUN):
            tall = to_ycbcr(some.permute(1, 2, 0, 3, 4).flatten(2, 3))
            luma, chroma = tall[:, 0] * 219 + 16, functional.avg_pool2d(tall[:, 1:], 2) * 224 + 128
            planes = torch.cat([luma.flatten(1), chroma.flatten(1)], 1).round().clamp(0, 255).byte()
            options = [
                f"--crf={chooser.uniform(14, 29):.1f}",
                f"--preset={chooser.choice(['medium', 'medium', 'veryfast', 'superfast'])}",
                f"--bframes={chooser.choice([0, 2, 3, 3])}",
            ]
            self.runs.append(
                WORKERS.submit(through_x264, planes.cpu().numpy(), self.side, tall.shape[2], options)
            )

    def decoded(self) -> Tensor:
        clips = []
        for run in self.runs:
            planes = torch.as_tensor(run.result()).float()
            luma, chroma = planes.tensor_split([planes.shape[1] * 2 // 3], 1)
            luma = luma.view(len(planes), 1, -1, self.side)
            chroma = chroma.view(len(planes), 2, -1, self.side // 2)
            chroma = functional.interpolate(chroma, scale_factor=2, mode="bilinear")
            tall = to_8_bits(to_rgb(torch.cat([(luma - 16) / 219, (chroma - 128) / 224], 1)))
            clips.append(tall.unflatten(2, (-1, self.side)).permute(2, 0, 1, 3, 4))
        return torch.cat(clips)
