"""Muon (Jordan and others, 2024): momentum, with each layer's step made orthogonal."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor


def orthogonalised(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps take every singular value close to 1."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


class Muon:
    """Layers of one shape lie in one tensor and step together. A step can be captured in a CUDA graph."""

    MOMENTUM = 0.95
    WEIGHT_DECAY = 0.03

    def __init__(self, weights: Iterable[Tensor]) -> None:
        self.rate = torch.zeros(())
        by_shape = defaultdict(list)
        for weight in weights:
            by_shape[weight.shape].append(weight)
        self.groups = []
        for group in by_shape.values():
            stacked = torch.stack([weight.detach().permute(0, 2, 3, 1) for weight in group])
            for weight, place in zip(group, stacked, strict=True):
                weight.data = place.permute(0, 3, 1, 2)
            self.groups.append((group, stacked.flatten(2), torch.zeros_like(stacked.flatten(2))))

    @torch.no_grad()
    def step(self) -> None:
        for group, weights, momentum in self.groups:
            gradients = torch.stack([weight.grad.permute(0, 2, 3, 1) for weight in group]).flatten(2)
            # One wild batch must not fill the momentum, nor an overflow of fp16 spoil it.
            gradients = gradients.nan_to_num_(0, 0, 0)
            gradients /= gradients.norm(dim=(1, 2), keepdim=True) + 1e-12
            momentum.lerp_(gradients, 1 - self.MOMENTUM)
            direction = orthogonalised(gradients.lerp_(momentum, self.MOMENTUM))
            weights.addcmul_(direction.add_(weights, alpha=self.WEIGHT_DECAY), self.rate, value=-1)
