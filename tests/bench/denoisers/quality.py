"""Mean PSNR of each denoiser with no settings, on real noise and on white noise of 25/255.

From tests/: python -m bench.denoisers.quality DATA_FOLDER. PIPELINE_TEST_DEVICE picks the device.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

from support.program import Program
from support.real_noise import real_noise_psnr, white_noise_psnr

STAGES = {
    "The noisy pictures": {"denoise": 0},
    "`nlm`": "nlm",
    "`bm3d`": "bm3d",
    "`denoise`": "denoise",
    "`denoise`, quality": {"denoise": {"profile": "quality"}},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds real-noise/*/, set12/ and kodak/")
    data = parser.parse_args().data.resolve()
    real = sorted(folder for folder in (data / "real-noise").iterdir() if folder.is_dir())
    white = [data / "set12", data / "kodak"]
    print("| Denoiser |", *(f"{folder.name} |" for folder in real + white), "Clean Kodak, the lowest |")
    with tempfile.TemporaryDirectory() as name:
        pipeline = Program(Path(name))
        for label, stage in STAGES.items():
            scores = [fmean(real_noise_psnr(pipeline, stage, folder)) for folder in real]
            scores += [fmean(white_noise_psnr(pipeline, stage, folder, 25)) for folder in white]
            scores.append(min(white_noise_psnr(pipeline, stage, data / "kodak", 0)))
            print(f"| {label} |", *(f"{score:.2f} |" for score in scores), flush=True)


if __name__ == "__main__":
    main()
