"""Motion estimation and compensation. stages/motion is its twin, and finds the very same vectors."""

import torch
from torch import Tensor
from torch.nn import functional

BLOCK = 8
WINDOW = 16
RADIUS = 2  # Of the search on each level.
STEPS = 16  # Vectors are in sixteenths of a pixel.
DAMPING = 256


def pyramid_of(pictures: Tensor) -> list[Tensor]:
    """Brightness in whole numbers, smoothed, and then halved until a window covers the shorter side."""

    def filtered(level: Tensor, taps: list[int], stride: int) -> Tensor:
        kernel = torch.outer(torch.tensor(taps), torch.tensor(taps)).float()
        padded = functional.pad(level, [1, stride, 1, stride], "replicate")
        return (functional.conv2d(padded, kernel[None, None], stride=stride) / kernel.sum() + 0.5).floor()

    red, green, blue = pictures.float().split(1, 1)
    levels = [filtered(((red + green + blue) * 255).round().clamp(0, 1023), [1, 2, 1], 1)]
    while min(levels[-1].shape[2:]) > WINDOW:
        levels.append(filtered(levels[-1], [1, 3, 3, 1], 2))
    return [level[:, 0].int() for level in levels]


def windows(level: Tensor, vectors: Tensor, margin: int = 0) -> Tensor:
    """N x rows x columns x side x side. `vectors` is N x rows x columns x 2, as x and y."""
    count, rows, columns, _ = vectors.shape
    span = torch.arange(WINDOW + 2 * margin) - (WINDOW - BLOCK) // 2 - margin
    x = (torch.arange(columns)[:, None] * BLOCK + vectors[..., :1] + span).clamp(0, level.shape[2] - 1)
    y = (torch.arange(rows)[:, None, None] * BLOCK + vectors[..., 1:] + span).clamp(0, level.shape[1] - 1)
    return level[torch.arange(count).view(-1, 1, 1, 1, 1), y[..., None], x[..., None, :]]


def cost_of(own: Tensor, other: Tensor) -> Tensor:
    """The sum of squared differences, less their mean, so that a change of light is not taken for motion."""
    difference = (other - own).flatten(-2)
    total = difference.sum(-1, dtype=torch.int32).long()
    return difference.square_().sum(-1, dtype=torch.int32) - total * total // WINDOW**2


def chosen(options: Tensor, index: Tensor) -> Tensor:
    return options.gather(0, index[None, ..., None].expand(1, *options.shape[1:]))[0]


def starts(own: Tensor, other: Tensor, parents: Tensor) -> Tensor:
    """The best of no motion and the vectors of the four nearest blocks on the level above."""

    def nearest(blocks: int, parent_blocks: int) -> list[Tensor]:
        at = torch.arange(blocks)
        return [at // 2, (at // 2 + at % 2 * 2 - 1).clamp(0, parent_blocks - 1)]

    rows, columns = (nearest(own.shape[axis], parents.shape[axis]) for axis in (1, 2))
    options = [2 * parents[:, row[:, None], column] for row in rows for column in columns]
    options.insert(0, torch.zeros_like(options[0]))
    costs = torch.stack([cost_of(own, windows(other, option)) for option in options])
    costs[2:] += costs[2:] >> 3
    return chosen(torch.stack(options), costs.argmin(0))


def searched(own: Tensor, other: Tensor, start: Tensor, reach: int) -> tuple[Tensor, Tensor]:
    """The best vectors within `reach` of `start`, and the costs of the 3x3 vectors around each."""
    side = 2 * RADIUS + 1
    area = windows(other, start, RADIUS)
    costs = torch.stack(
        [cost_of(own, area[..., y : y + WINDOW, x : x + WINDOW]) for y in range(side) for x in range(side)],
        -1,
    )
    at = torch.arange(side * side)
    moves = torch.stack([at % side, at // side], 1) - RADIUS
    distance = moves.abs().sum(1)
    # Noise alone makes some vector look best, so each step must earn its place.
    scores = costs + ((costs >> 3) + 1) * distance
    best = torch.where(moves.abs().amax(1) <= reach, scores, 2**40).argmin(-1)
    around = (torch.arange(-1, 2)[:, None] * side + torch.arange(-1, 2)).flatten()
    return start + moves[best], costs.gather(-1, (best[..., None] + around).clamp(0, side * side - 1))


def refined(vectors: Tensor, costs: Tensor) -> Tensor:
    """Fits a paraboloid to each block's costs, and finds the lowest point of its sum with its neighbours'."""
    c = costs.unbind(-1)
    terms = [c[5] - c[3], c[7] - c[1], 2 * (c[3] + c[5] - 2 * c[4]), 2 * (c[1] + c[7] - 2 * c[4])]
    terms.append((c[0] + c[8] - c[2] - c[6]).div(2, rounding_mode="trunc"))
    # Relative to the cost, so that a block that matches badly counts for little.
    scale = c[4] + ((terms[2] + terms[3]).clamp(min=0) >> 6) + 256
    fits = (torch.stack(terms, -1) * 128).div(scale[..., None], rounding_mode="trunc").clamp(-(2**19), 2**19)
    fits[..., :2] *= c[4][..., None] > 0  # Nothing improves on an exact match.

    rows, columns = vectors.shape[1:3]
    sums = torch.zeros_like(fits)
    for down in (-1, 0, 1):
        for across in (-1, 0, 1):
            row = (torch.arange(rows)[:, None] + down).clamp(0, rows - 1)
            column = (torch.arange(columns) + across).clamp(0, columns - 1)
            apart = vectors - vectors[:, row, column]
            (dx, dy), (gx, gy, xx, yy, xy) = apart.unbind(-1), fits[:, row, column].unbind(-1)
            moved = torch.stack([gx + xx * dx + xy * dy, gy + xy * dx + yy * dy, xx, yy, xy], -1)
            sums += moved * (apart.abs().amax(-1, keepdim=True) <= 1) * (2 - abs(down)) * (2 - abs(across))

    gx, gy, xx, yy, xy = sums.unbind(-1)
    damping = DAMPING + ((xx + yy).clamp(min=0) >> 6)
    xx, yy = xx + damping, yy + damping
    determinant = (xx * yy - xy * xy)[..., None]
    step = torch.stack([xy * gy - yy * gx, xy * gx - xx * gy], -1) * STEPS
    step = (2 * step + step.sign() * determinant).div(2 * determinant.clamp(min=1), rounding_mode="trunc")
    return vectors * STEPS + step.clamp(-STEPS, STEPS) * ((determinant > 0) & (xx[..., None] > 0))


def estimate(frames: Tensor, others: Tensor) -> Tensor:
    """N x 2 x rows x columns: where each block of `frames` lies in `others`, as x and y in pixels."""
    vectors = None
    for index, (own, other) in reversed(
        list(enumerate(zip(pyramid_of(frames), pyramid_of(others), strict=True)))
    ):
        start = torch.zeros(
            len(own), -(-own.shape[1] // BLOCK), -(-own.shape[2] // BLOCK), 2, dtype=torch.long
        )
        own = windows(own, start)
        start = start if vectors is None else starts(own, other, vectors)
        vectors, costs = searched(own, other, start, RADIUS if index > 0 else RADIUS - 1)
    assert vectors is not None
    return refined(vectors, costs).permute(0, 3, 1, 2) / STEPS


def aligned(frames: Tensor, others: Tensor, vectors: Tensor) -> Tensor:
    """`others` moved onto `frames`, and a fourth channel: 1 where nothing moves, rising to 3 with the speed.

    Where a pixel comes from outside the picture, it is the frame's own, and the fourth channel is 0.
    """
    height, width = frames.shape[2:]
    flow = functional.interpolate(vectors.to(frames.dtype), scale_factor=BLOCK, mode="bilinear")
    flow = flow[:, :, :height, :width]
    x, y = flow[:, 0] + torch.arange(width), flow[:, 1] + torch.arange(height)[:, None]
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1)
    moved = functional.grid_sample(others, grid, "bicubic", "border", align_corners=False)
    is_inside = ((x >= -0.5) & (x <= width - 0.5) & (y >= -0.5) & (y <= height - 0.5))[:, None]
    speed = 1 + flow.abs().sum(1, keepdim=True).clamp(max=2)
    return torch.cat([torch.where(is_inside, moved, frames), speed * is_inside], 1)
