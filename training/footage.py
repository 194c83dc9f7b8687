"""The mix of noisy clips that the network for neighbouring frames learns from."""

import random
from collections.abc import Callable

import torch
from torch import Tensor

from training import motion
from training.camera import photographed
from training.clips import filmed
from training.curve import Curve, Levels
from training.draw import Draw
from training.filters import blur, to_rgb, to_ycbcr
from training.h264 import Encoding
from training.network import NEIGHBOURS, UNet
from training.samples import Samples, Synthetic, microscoped, with_photon_noise, with_white_noise

FRAMES = NEIGHBOURS + 1
ENCODED_FRAMES = 9  # So that a window may lie anywhere among the frames that refer to each other.

Pair = tuple[Tensor, Tensor]


def noisy_clips(clean: Tensor, add_noise: Callable[[Tensor], Pair], takes: int = 1) -> Pair:
    """All frames of a clip are taken by the same camera, and so are `takes` clips in a row."""
    with Draw.alike(takes * clean.shape[1]):
        noisy, target = add_noise(clean.flatten(0, 1))
    return noisy.view_as(clean), target.view_as(clean)


def with_fixed_pattern(pair: Pair) -> Pair:
    """Part of some cameras' noise is the same in every frame."""
    noisy, clean = pair
    draw = Draw(len(noisy))
    noise = noisy - clean
    pattern = noise[:, 0].flip(2, 3) * draw.either(0.1, draw.uniform(0.1, 0.8), 0.0)
    return noisy + pattern[:, None], clean


def through_curve(pair: Pair) -> Pair:
    curve = Curve.of(Levels.of(pair[0][:, FRAMES // 2]))
    return tuple(curve(each.transpose(0, 1)).transpose(0, 1) for each in pair)


def aligned_neighbours(clips: Tensor) -> Tensor:
    """N x 16 x H x W: each neighbour of the middle frame, as motion.aligned() gives it."""
    middle = FRAMES // 2
    frames = clips[:, middle].repeat_interleave(NEIGHBOURS, 0)
    others = torch.cat([clips[:, :middle], clips[:, middle + 1 :]], 1).flatten(0, 1)
    return (
        motion.aligned(frames, others, motion.estimate(frames, others))
        .unflatten(0, (-1, NEIGHBOURS))
        .flatten(1, 2)
    )


def with_some_missing(frame: Tensor, neighbours: Tensor) -> Tensor:
    """At the ends of a clip, in its gaps, and with `frames: 1`."""
    draw = Draw(len(frame) // 2)
    slot = torch.arange(NEIGHBOURS).view(1, -1, 1, 1)
    is_missing = (slot < draw.either(0.16, draw.uniform(0, 2), 0.0)) | (draw.uniform(0, 1, NEIGHBOURS) < 0.01)
    is_missing = draw.either(0.5, is_missing.flip(1), is_missing) | (draw.chance(0.12) & (slot % 3 == 0))
    is_missing = is_missing.repeat_interleave(2, 0)
    missing = torch.cat([frame, torch.zeros_like(frame[:, :1])], 1).repeat(1, NEIGHBOURS, 1, 1)
    return torch.where(is_missing.repeat_interleave(4, 1), missing, neighbours)


def still_neighbours(clean: Tensor, neighbours: Tensor) -> Tensor:
    """For each pixel, how many of the neighbours are there and show the same."""
    is_same = (clean - clean[:, FRAMES // 2, None]).abs().amax(2) < 0.04
    is_same = torch.cat([is_same[:, : FRAMES // 2], is_same[:, FRAMES // 2 + 1 :]], 1)
    return (is_same & (neighbours[:, 3::4] > 0)).sum(1, keepdim=True)


class Footage:
    """A sample has two halves. Some are two takes of a still scene, whose results should not differ.

    A half is the noisy frame, what a guide makes of it alone, its neighbours, the clean frame, and the weight
    of that difference.
    """

    def __init__(self, stills: Synthetic, guides: list[UNet], flicker_weight: float, seed: int) -> None:
        self.flicker_weight = flicker_weight
        self.stills, self.guides, self.chooser = stills, guides, random.Random(seed)
        self.encoding: tuple[Encoding, Tensor] | None = None

    def clips(self, count: int, still_share: float, frames: int = FRAMES) -> Tensor:
        draw = Draw(count)
        dimmed = draw.either(0.15, draw.log_uniform(0.3, 1), 1.0)
        return filmed(self.stills.scene, frames, draw.chance(still_share)) * dimmed[:, None]

    def start_encoding(self, count: int) -> tuple[Encoding, Tensor]:
        def camera(is_finished: bool) -> Callable[[Tensor], Pair]:
            return lambda clean: photographed(clean, is_finished, may_compress=False)

        clips = self.clips(max(count, 4), 0.3, ENCODED_FRAMES).tensor_split(3)
        kinds = (camera(True), camera(False), with_white_noise)
        noisy, clean = (torch.cat(each) for each in zip(*map(noisy_clips, clips, kinds), strict=True))
        lightness, colour = to_ycbcr(clean.flatten(0, 1)).split([1, 2], 1)
        clean = to_rgb(torch.cat([lightness, blur(colour, 0.8)], 1)).clamp(0, 1).view_as(clean)
        return Encoding(noisy.clamp(0, 1), self.chooser), clean

    def encoded(self, count: int) -> Pair:
        """Those of the call before, which the processor has encoded meanwhile."""
        encoding, clean = self.encoding or self.start_encoding(count)
        self.encoding = self.start_encoding(count)
        clip = torch.arange(len(clean))[:, None]
        window = torch.randint(ENCODED_FRAMES - FRAMES + 1, clip.shape) + torch.arange(FRAMES)
        return encoding.decoded()[clip, window], clean[clip, window]

    @torch.no_grad()
    def __call__(self, count: int) -> Samples:
        def shares(*percents: int) -> list[int]:
            return [max(round(count * percent / 100), 1) for percent in percents]

        def finished(clean: Tensor) -> Pair:
            return photographed(clean, is_finished=True)

        def raw(clean: Tensor) -> Pair:
            return photographed(clean, is_finished=False)

        def in_linear_light(clean: Tensor) -> Pair:
            return with_photon_noise(clean**2.2 + 0.003, 10, 6000, rendered=0.4)

        still_shares, moving_shares = shares(3, 3, 14), [2 * share for share in shares(9, 7, 31, 3, 4)]
        still = [
            each.repeat_interleave(2, 0) for each in self.clips(sum(still_shares), 1).split(still_shares)
        ]
        moving = self.clips(sum(moving_shares), 0.03).split(moving_shares)
        pairs = [
            noisy_clips(still[0], finished, takes=2),
            noisy_clips(still[1], raw, takes=2),
            noisy_clips(still[2], with_white_noise, takes=2),
            self.encoded(2 * shares(26)[0]),
            with_fixed_pattern(noisy_clips(moving[0], finished)),
            with_fixed_pattern(noisy_clips(moving[1], raw)),
            noisy_clips(moving[2], with_white_noise),
            noisy_clips(moving[3] ** 2, microscoped),
            through_curve(noisy_clips(moving[4], in_linear_light)),
        ]
        noisy, clean = (torch.cat(each) for each in zip(*pairs, strict=True))
        place = torch.arange(len(noisy)).view(-1, 1, 1, 1)
        is_curved = place >= len(noisy) - moving_shares[-1]
        frame = noisy[:, FRAMES // 2]
        guide = self.chooser.choice(self.guides)(frame, is_curved)
        neighbours = with_some_missing(frame, aligned_neighbours(noisy))
        weight = self.flicker_weight * still_neighbours(clean, neighbours) * (place < 2 * sum(still_shares))
        halves = torch.cat([frame, guide, neighbours, clean[:, FRAMES // 2], weight], 1)
        return halves.unflatten(0, (-1, 2)).flatten(1, 2), is_curved[::2]
