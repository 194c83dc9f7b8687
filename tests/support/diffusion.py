"""A diffusion scan of known tensors, and the fit that finds their anisotropy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def phantom(shape: tuple[int, int, int], volumes: int) -> tuple[Array, Array, Array]:
    """Clean and Rician scans of a ring of fibres in tissue, and the directions. The first of those is 0."""
    random = np.random.default_rng(0)
    directions = random.normal(size=(volumes, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    directions[0] = 0
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    radius = np.hypot(x, y)
    fibres = np.stack([-y, x, 0.5 * z], -1)
    fibres /= np.linalg.norm(fibres, axis=-1, keepdims=True) + 1e-9
    in_ring = ((radius > 0.35) & (radius < 0.75))[..., None]
    decay = np.where(in_ring, 0.3 + 1.4 * (fibres @ directions.T) ** 2, 0.8) * directions.any(1)
    clean = 1000 * (radius < 1)[..., None] * np.exp(-decay)
    real, imaginary = (random.standard_normal(clean.shape, np.float32) * 40 for _ in range(2))
    return clean, np.hypot(clean + real, imaginary).astype(np.float32), directions


def anisotropy(voxels: Array, directions: Array) -> Array:
    """Fractional anisotropy, from a least-squares fit to the logarithms."""
    design = np.column_stack(
        [np.einsum("vi,vj->vij", directions, directions).reshape(-1, 9), np.ones(len(directions))]
    )
    fit = np.linalg.lstsq(design, -np.log(voxels.clip(1)).T, rcond=None)[0]
    values = np.linalg.eigvalsh(fit[:9].T.reshape(-1, 3, 3))
    result: Array = np.sqrt(1.5 * values.var(1) / (values**2).mean(1))
    return result
