"""A U-Net of residual blocks on three levels, from half resolution down. stages/denoise runs the same."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

CELL_CHANNELS = 16  # Twelve of a 2x2 cell of RGB, two flags, and padding for the tensor cores.
FLAG = 0.25
OUTPUT_GAIN = 1 / 8
GATE_GAIN = 4
NEIGHBOURS = 4  # Two frames before and two after, in order.


@dataclass(frozen=True)
class Size:
    widths: tuple[int, int, int]
    blocks: tuple[int, int, int]  # On the way down; the two upper levels have as many on the way up.


SIZES = {
    "fast": Size((32, 64, 128), (2, 2, 3)),
    "quality": Size((64, 128, 192), (2, 2, 4)),
    "frames": Size((64, 128, 128), (2, 2, 2)),
}


def cell_basis() -> Tensor:
    """Opponent colours times the 2x2 Haar transform. It parts faint noise from brightness before fp16."""
    opponent = functional.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]))
    haar = torch.tensor([[1.0, 1], [1, -1]]) / math.sqrt(2)
    return torch.kron(opponent, torch.kron(haar, haar))


def convolution(inputs: int, outputs: int, gain: float = 1) -> nn.Conv2d:
    """Without a bias, so that a picture at half the contrast is treated much the same."""
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    nn.init.normal_(layer.weight, std=gain / math.sqrt(9 * inputs))
    return layer


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = convolution(width, width), convolution(width, width, 0.2)

    def forward(self, features: Tensor) -> Tensor:
        return self.second(self.first(features).relu_()).add_(features)


class UNet(nn.Module):
    def __init__(self, size: Size, inputs: int) -> None:
        super().__init__()
        levels = list(zip(size.widths, size.blocks, strict=True))
        steps = list(zip(size.widths, size.widths[1:], strict=False))

        def blocks(width: int, count: int) -> nn.Sequential:
            return nn.Sequential(*(Block(width) for _ in range(count)))

        self.head = convolution(inputs, size.widths[0])
        self.encoder = nn.ModuleList(blocks(*level) for level in levels)
        self.down = nn.ModuleList(nn.Conv2d(upper, lower, 2, 2, bias=False) for upper, lower in steps)
        self.up = nn.ModuleList(nn.ConvTranspose2d(lower, upper, 2, 2, bias=False) for upper, lower in steps)
        self.decoder = nn.ModuleList(blocks(*level) for level in levels[:2])
        self.tail = convolution(size.widths[0], CELL_CHANNELS, 0.02)
        gains = torch.tensor([0.5, 8, 8, 8, 2, 8, 8, 8, 2, 8, 8, 8])
        self.register_buffer("into_cells", cell_basis().T * gains, persistent=False)
        self.register_buffer("out_of_cells", cell_basis() * OUTPUT_GAIN, persistent=False)

    def cells_of(self, pictures: Tensor, is_curved: Tensor) -> Tensor:
        """Cells are N x H/2 x W/2 x channels."""
        # Sums, not a matrix product, which on a GPU would round the brightness into the detail.
        cells = functional.pixel_unshuffle(pictures, 2).permute(0, 2, 3, 1)
        cells = (cells[..., None] * self.into_cells).sum(-2)
        flags = functional.pad(is_curved * FLAG, [1, 0], value=FLAG).expand(*cells.shape[:3], 2)
        return functional.pad(torch.cat([cells, flags], 3), [0, 2])

    def through_layers(self, cells: Tensor) -> Tensor:
        with torch.autocast("cuda", torch.float16, enabled=cells.is_cuda, cache_enabled=False):
            top = self.encoder[0](self.head(cells.permute(0, 3, 1, 2)))
            middle = self.encoder[1](self.down[0](top))
            bottom = self.encoder[2](self.down[1](middle))
            middle = self.decoder[1](self.up[1](bottom).add_(middle))
            result = self.tail(self.decoder[0](self.up[0](middle).add_(top)))
        return result.permute(0, 2, 3, 1).to(cells.dtype)

    def pixels_of(self, cells: Tensor) -> Tensor:
        return functional.pixel_shuffle((cells[..., :12] @ self.out_of_cells).permute(0, 3, 1, 2), 2)


class Network(UNet):
    def __init__(self, size: Size) -> None:
        super().__init__(size, CELL_CHANNELS)

    def forward(self, pictures: Tensor, is_curved: Tensor) -> Tensor:
        """N x 3 x H x W, with sides that are multiples of 8. `is_curved` is N x 1 x 1 x 1."""
        return pictures + self.pixels_of(self.through_layers(self.cells_of(pictures, is_curved)))


class FramesNetwork(UNet):
    """Corrects the guide, which is what a Network made of one frame, from that frame's neighbours."""

    def __init__(self, size: Size) -> None:
        super().__init__(size, (2 + NEIGHBOURS) * CELL_CHANNELS)

    def forward(self, inputs: Tensor, is_curved: Tensor) -> Tensor:
        """The channels are the noisy frame, the guide, and each neighbour as motion.aligned() gives it."""
        frame, guide, neighbours = inputs.split([3, 3, 4 * NEIGHBOURS], 1)
        moved, speed = neighbours.unflatten(1, (NEIGHBOURS, 4)).split([3, 1], 2)
        # A neighbour that is missing equals the frame, and so adds nothing.
        differences = torch.cat([(frame - guide)[:, None], moved - frame[:, None]], 1)
        cells = functional.pixel_unshuffle(differences, 2).permute(0, 3, 4, 1, 2) @ self.out_of_cells.T
        speed = functional.pad(speed[..., ::2, ::2].permute(0, 3, 4, 1, 2), [0, 3, 1, 0])
        cells = torch.cat([cells / OUTPUT_GAIN**2, speed * FLAG], 4).flatten(3)
        result = self.through_layers(torch.cat([self.cells_of(guide, is_curved), cells], 3))
        # The gate lets it leave the guide quite alone where the neighbours show something else.
        return guide + self.pixels_of(result * (GATE_GAIN * result[..., 12:13]).sigmoid())


def untrained(profile: str) -> UNet:
    return (FramesNetwork if profile == "frames" else Network)(SIZES[profile])
