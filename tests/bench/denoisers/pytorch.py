"""The networks of `denoise` in PyTorch with cuDNN: fp16, channels last, on one 1080p RGB frame.

From the project's root: python -m tests.bench.denoisers.pytorch
"""

import statistics
from pathlib import Path

import torch

from training.export import load_network
from training.network import SIZES, Network
from training.train import captured

WEIGHTS = Path(__file__).parents[3] / "stages/denoise/weights/v1.safetensors"


@torch.no_grad()
def milliseconds(network: Network) -> float:
    """As a CUDA graph, so that Python's own time stays out."""
    frame, is_curved = torch.rand(1, 3, 1080, 1920), torch.zeros(1, 1, 1, 1)
    run = captured(lambda: network(frame, is_curved))
    events = [torch.cuda.Event(enable_timing=True) for _ in range(16)]
    for event in events:
        run()
        event.record()
    torch.cuda.synchronize()
    return float(statistics.median(map(torch.cuda.Event.elapsed_time, events, events[1:])))


def main() -> None:
    torch.set_default_device("cuda")
    torch.backends.cudnn.benchmark = True
    for profile in SIZES:
        network = load_network(WEIGHTS, profile)
        for layers in network.children():
            layers.to(dtype=torch.float16, memory_format=torch.channels_last)
        print(f"| {profile} | {milliseconds(network):.2f} ms |")


if __name__ == "__main__":
    main()
