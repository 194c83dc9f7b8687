"""Turns checkpoints into one weights file for `denoise: {weights: FILE}`."""

import argparse
import json
import zlib
from collections import defaultdict
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from training.network import UNet, untrained


def write(path: Path, tensors: dict[str, Tensor]) -> None:
    """As safetensors. The header is written here, since the library orders its metadata at random."""
    header: dict[str, object] = {}
    data = bytearray()
    for name, tensor in sorted(tensors.items()):
        halves = tensor.detach().cpu().half().contiguous()
        if not halves.isfinite().all():
            raise SystemExit(f"{name} is not finite in fp16: the training diverged")
        offsets = [len(data), len(data) + 2 * halves.numel()]
        header[name] = {"dtype": "F16", "shape": list(halves.shape), "data_offsets": offsets}
        data += halves.numpy().tobytes()
    header["__metadata__"] = {"format": "pipeline-denoise", "version": "1", "crc32": str(zlib.crc32(data))}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def read(path: Path) -> dict[str, Tensor]:
    """A weights file or a checkpoint. Each name starts with its profile."""
    if not path.is_file():
        raise SystemExit(f"{path}: no such file")
    if path.suffix == ".safetensors":
        return safetensors.torch.load_file(path)
    return torch.load(path, map_location="cpu", weights_only=True)


def load_network(path: Path, profile: str) -> UNet:
    prefix = f"{profile}."
    weights = {
        name.removeprefix(prefix): each for name, each in read(path).items() if name.startswith(prefix)
    }
    if not weights:
        raise SystemExit(f"{path} holds no `{profile}` network")
    network = untrained(profile)
    network.load_state_dict(weights)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", type=Path, nargs="+", help="those of one profile are averaged")
    parser.add_argument("--output", type=Path, required=True, help="a .safetensors file")
    options = parser.parse_args()
    versions = defaultdict(list)
    for path in options.checkpoints:
        for name, tensor in read(path).items():
            versions[name].append(tensor.float())
    write(options.output, {name: torch.stack(each).mean(0) for name, each in versions.items()})


if __name__ == "__main__":
    main()
