"""Makes clean clips out of still pictures. A clip is N x T x 3 x SIDE x SIDE."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from training.draw import Draw
from training.filters import blur, fractal_field, smooth_field

SIDE = 128
SOURCE_SIDE = 208


def moving(scene: Tensor, frames: int, is_still: Tensor, fastest: float) -> Tensor:
    """A view that pans, zooms, turns, shakes and bends."""
    count = len(scene)
    draw = Draw(count)
    at = torch.arange(SIDE) - (SIDE - 1) / 2
    x, y = at.expand(count, 1, SIDE, SIDE), at[:, None].expand(count, 1, SIDE, SIDE)
    place = torch.cat([x, y], 1)
    speed = draw.log_uniform(0.1, fastest)
    velocity = draw.normal(1, 2) * speed + place * draw.either(0.35, draw.normal(0.012), 0.0)
    velocity = velocity + torch.cat([y, -x], 1) * draw.either(0.25, draw.normal(0.008), 0.0)
    velocity = velocity + smooth_field(count, 2, SIDE, 3) * draw.either(0.35, draw.log_uniform(0.05, 1), 0.0)
    velocity = velocity + smooth_field(count, 2, SIDE, 10) * draw.either(0.1, draw.log_uniform(0.05, 1), 0.0)
    shake = speed * draw.uniform(0, 0.4)
    # A scale above 1 aliases, as a video camera does.
    scale = draw.either(0.7, draw.uniform(1, 1.5), draw.uniform(0.6, 1))
    views = []
    for frame in range(frames):
        moved = place + (velocity * (frame - frames // 2) + draw.normal(1, 2) * shake) * ~is_still
        grid = (moved * scale * 2 / scene.shape[3]).permute(0, 2, 3, 1)
        views.append(functional.grid_sample(scene, grid, "bicubic", "reflection", align_corners=False))
    return torch.stack(views, 1)


def with_object(clip: Tensor, scene: Tensor, is_wanted: Tensor) -> Tensor:
    """Shapes of any size that move on their own, and hide what is behind them."""
    count, frames = clip.shape[:2]
    draw = Draw(count)
    field = fractal_field(draw.uniform(1.6, 3), scene.shape[3])
    cover = ((field - draw.uniform(0.3, 2)) * draw.log_uniform(15, 150)).sigmoid()
    layer = torch.cat([scene * cover, cover], 1)
    smear = draw.either(0.4, draw.log_uniform(0.5, 4), 0.1)
    layer = blur(layer, draw.either(0.5, smear, 0.1), draw.either(0.5, smear, 0.1))
    colour, cover = (moving(layer, frames, draw.chance(0.05), 14) * is_wanted[:, None]).split([3, 1], 2)
    return clip * (1 - cover) + colour


def filmed(scenes: Callable[[int, int], Tensor], frames: int, is_still: Tensor) -> Tensor:
    """`scenes(count, side)` gives pictures. `is_still` says for each clip whether the camera is."""
    count = len(is_still)
    draw = Draw(count)

    def for_each_frame(values: Tensor) -> Tensor:
        return values.view(count, frames, -1, 1, 1)

    clip = moving(scenes(count, SOURCE_SIDE), frames, is_still, 7)
    for share in (0.5, 0.2):
        clip = with_object(clip, scenes(count, SOURCE_SIDE), draw.chance(share))

    time = torch.arange(frames).view(1, -1, 1, 1, 1)
    other = moving(scenes(count, SOURCE_SIDE), frames, draw.chance(0.3), 5)
    # The hardest cuts are those between scenes of the same colours.
    other = other + (clip - other).mean((1, 3, 4), keepdim=True) * draw.chance(0.5)[:, None]
    when = torch.randint(frames, (count, 1, 1, 1, 1))
    is_other = draw.either(0.6, (time < when)[..., 0], (time == when)[..., 0])[..., None]
    fade = (time * draw.either(0.03, draw.uniform(0, 1 / frames), 0.0)[:, None]).expand_as(clip)
    clip = torch.where(is_other & draw.chance(0.2)[:, None], other, clip.lerp(other, fade))

    flicker = (
        for_each_frame(torch.randn(count, frames))
        * draw.either(0.3, draw.log_uniform(0.002, 0.04), 0.0)[:, None]
    )
    flash = (time == when) * draw.either(0.08, draw.log_uniform(0.03, 1.5), 0.0)[:, None]
    clip = clip * (1 + flicker + flash)
    # Water, leaves and a change of focus: detail that no motion explains.
    each = Draw(count * frames)
    flat = clip.flatten(0, 1)
    detail = flat - blur(flat, each.log_uniform(0.3, 1.2))
    clip = clip - detail.view_as(clip) * draw.either(0.2, draw.uniform(0, 1), 0.0)[:, None]
    ripple = fractal_field(each.uniform(0, 1), SIDE).view_as(clip[:, :, :1])
    return (clip + ripple * draw.either(0.35, draw.log_uniform(0.002, 0.016), 0.0)[:, None]).clamp(0, 1)
