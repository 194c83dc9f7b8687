"""Trains a network on synthetic noise, or fine-tunes one on your own pairs."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from training.draw import start, turned
from training.export import load_network
from training.footage import Footage
from training.muon import Muon
from training.network import SIZES, UNet, untrained
from training.samples import Samples, Synthetic, UserPairs

RELEASED = Path("stages/denoise/weights/v1.safetensors")
# A round has about as many steps as take the time that making its samples does.
STEPS_PER_ROUND = {"fast": 64, "quality": 64, "frames": 128}
USES_PER_SAMPLE = {"fast": 5, "quality": 5, "frames": 20}
LOSS_SCALE = 64  # Keeps small gradients inside fp16.


class Pool:
    """The latest samples. Batches come from here, so a step has fixed shapes and fits in a CUDA graph."""

    def __init__(self, source: Callable[[int], Samples], per_round: int, rounds: int) -> None:
        self.source, self.per_round, self.next = source, per_round, 0
        first = source(per_round)
        self.pairs, self.is_curved = (each.new_empty(per_round * rounds, *each.shape[1:]) for each in first)
        self.add(first)
        while self.next < len(self.pairs):
            self.refresh()

    def refresh(self) -> None:
        self.add(self.source(self.per_round))

    def add(self, samples: Samples) -> None:
        pairs, is_curved = samples
        places = torch.arange(self.next, self.next + len(pairs)) % len(self.pairs)
        self.pairs[places], self.is_curved[places] = pairs.nan_to_num(0, 0, 0), is_curved
        self.next += len(pairs)

    def batch(self, count: int) -> Samples:
        chosen = torch.randint(len(self.pairs), (count,))
        return turned(self.pairs[chosen]), self.is_curved[chosen]


def loss_of(result: Tensor, clean: Tensor, is_curved: Tensor, penalty: Tensor | float = 0) -> Tensor:
    """Mean PSNR, up to a scale: a decibel counts the same on faint noise as on strong."""
    with torch.no_grad():
        # Behind the curve, the error is that of linear light, or brightness would sink. It counts relatively.
        level = result.clamp(min=0.05)
        slope = ((level**2 + level * clean + clean**2) / (3 * level**2)).clamp(max=3)
        weight = 1 / (level + 0.15)
        weight = torch.where(is_curved, weight / weight.mean((1, 2, 3), keepdim=True), 1)
        target = torch.where(is_curved, result.lerp(clean, slope), clean)
    error = (((result - target) * weight).square() + penalty).mean((1, 2, 3), keepdim=True)
    return (error + torch.where(is_curved, 4e-6, 2e-5)).log().mean()


def loss_on_pictures(network: UNet, pool: Pool, count: int) -> Tensor:
    pairs, is_curved = pool.batch(count)
    noisy, clean = pairs.split(3, 1)
    return loss_of(network(noisy, is_curved), clean, is_curved)


def loss_on_clips(network: UNet, pool: Pool, count: int) -> Tensor:
    """The least error alone would spend the neighbours on detail, and leave a still scene flickering."""
    samples, is_curved = pool.batch(max(count // 2, 1))
    inputs, clean, weight = samples.unflatten(1, (2, -1)).flatten(0, 1).tensor_split([-4, -1], 1)
    is_curved = is_curved.expand(-1, 2, -1, -1).reshape(-1, 1, 1, 1)
    result = network(inputs, is_curved)
    variance = (result - result.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)).square() / 2
    return loss_of(result, clean, is_curved, weight * variance)


def captured(step: Callable[[], None]) -> Callable[[], None]:
    if not torch.cuda.is_available():
        return step
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()  # Lets cuDNN time its kernels first.
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def train(network: UNet, pool: Pool, options: argparse.Namespace) -> None:
    optimiser = Muon(network.parameters())
    recent_loss = torch.zeros(())
    loss_on = loss_on_clips if options.profile == "frames" else loss_on_pictures

    def learn() -> None:
        network.zero_grad()
        loss = loss_on(network, pool, options.batch)
        (loss * LOSS_SCALE).backward()
        optimiser.step()
        recent_loss.add_(loss.detach())

    step = captured(learn)
    recent_loss.zero_()
    began, steps, reported_steps, reports = time.monotonic(), 0, 0, 0
    while True:
        elapsed = time.monotonic() - began
        done = max(steps / options.steps, elapsed / options.seconds)
        if done * 10 >= reports + 1:
            psnr = -4.343 * recent_loss.item() / (steps - reported_steps)
            print(f"{options.profile}: step {steps}, {elapsed:.0f} s, {psnr:.3f} dB", flush=True)
            recent_loss.zero_()
            reported_steps, reports = steps, int(done * 10)
        if done >= 1:
            return
        warm_up = min((steps + 1) / min(300, options.steps / 10), 1)
        optimiser.rate.fill_(warm_up * (options.rate + done * (options.final_rate - options.rate)))
        step()
        steps += 1
        if steps % STEPS_PER_ROUND[options.profile] == 0:
            pool.refresh()


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("output", type=Path, help="the checkpoint to write")
    parser.add_argument("--profile", choices=SIZES, default="fast", help="which network")
    data = parser.add_mutually_exclusive_group()
    data.add_argument("--photos", type=Path, nargs="+", default=[], help="folders of clean photographs")
    data.add_argument("--pairs", type=Path, help="learn from its folders `noisy` and `clean` alone")
    parser.add_argument("--start-from", type=Path, help="a checkpoint or a weights file")
    parser.add_argument("--guide", type=Path, default=RELEASED, help="the weights that `frames` corrects")
    parser.add_argument("--flicker", type=float, default=3, help="its weight for each still neighbour")
    parser.add_argument("--steps", type=int, default=100_000, help="the length of the run")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="fit the run into this time")
    parser.add_argument("--rate", type=float, default=0.004, help="the learning rate at the start")
    parser.add_argument("--final-rate", type=float, default=0, help="and at the end")
    parser.add_argument("--batch", type=int, default=32, help="samples in a step")
    parser.add_argument("--tiles", type=int, default=16_000, help="clean tiles to prepare")
    parser.add_argument("--seed", type=int, default=0, help="of every random choice")
    return parser


def source_for(options: argparse.Namespace) -> Callable[[int], Samples]:
    if options.pairs and options.profile == "frames":
        raise SystemExit("--pairs trains `fast` or `quality`; `frames` learns from generated clips alone")
    if options.pairs:
        return UserPairs(options.pairs)
    stills = Synthetic(options.photos, options.tiles, options.seed)
    if options.profile != "frames":
        return stills
    guides = [load_network(options.guide, each) for each in ("fast", "quality")]
    return Footage(stills, guides, options.flicker, options.seed)


def main() -> None:
    options = arguments().parse_args()
    start(options.seed)
    torch.backends.cudnn.benchmark = True
    profile = options.profile
    network = load_network(options.start_from, profile) if options.start_from else untrained(profile)
    options.output.parent.mkdir(parents=True, exist_ok=True)
    source = source_for(options)
    per_round = options.batch * STEPS_PER_ROUND[profile] // USES_PER_SAMPLE[profile]
    train(network, Pool(source, per_round, min(options.steps // STEPS_PER_ROUND[profile] + 1, 12)), options)
    torch.save(network.state_dict(prefix=f"{profile}."), options.output)


if __name__ == "__main__":
    main()
