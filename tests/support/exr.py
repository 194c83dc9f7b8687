"""Uncompressed scan-line OpenEXR files, written and read from the format's description."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Box = tuple[int, int, int, int]  # Left, top, right, bottom, all inclusive.
TYPES = [np.dtype("<u4"), np.dtype("<f2"), np.dtype("<f4")]


@dataclass
class Exr:
    channels: dict[str, NDArray[Any]]
    attributes: dict[str, tuple[str, bytes]]  # The type's name, and the value.

    def box(self, name: str) -> Box:
        return struct.unpack("<4i", self.attributes[name][1])


def write_exr(
    path: Path,
    channels: dict[str, NDArray[Any]],
    origin: tuple[int, int] = (0, 0),
    display: Box | None = None,
    extra: dict[str, tuple[str, bytes]] | None = None,
) -> None:
    names = sorted(channels)
    height, width = channels[names[0]].shape
    data = (*origin, origin[0] + width - 1, origin[1] + height - 1)
    listing = b"".join(
        name.encode() + struct.pack("<x4i", TYPES.index(channels[name].dtype), 0, 1, 1) for name in names
    )
    attributes = {
        "channels": ("chlist", listing + b"\0"),
        "compression": ("compression", b"\0"),
        "dataWindow": ("box2i", struct.pack("<4i", *data)),
        "displayWindow": ("box2i", struct.pack("<4i", *(display or data))),
        "lineOrder": ("lineOrder", b"\0"),
        "pixelAspectRatio": ("float", struct.pack("<f", 1)),
        "screenWindowCenter": ("v2f", bytes(8)),
        "screenWindowWidth": ("float", struct.pack("<f", 1)),
        **(extra or {}),
    }
    head = b"\x76\x2f\x31\x01\x02\0\0\0"
    for name, (kind, value) in attributes.items():
        head += f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value
    head += b"\0"
    rows = [b"".join(channels[name][y].tobytes() for name in names) for y in range(height)]
    rows = [struct.pack("<2i", origin[1] + y, len(row)) + row for y, row in enumerate(rows)]
    offsets = [len(head) + 8 * height + y * len(rows[0]) for y in range(height)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(head + struct.pack(f"<{height}Q", *offsets) + b"".join(rows))


def read_attributes(file: bytes) -> tuple[dict[str, tuple[str, bytes]], bytes]:
    """Of any single-part file, with the bytes that follow them."""
    attributes, rest = {}, file[8:]
    while rest[0] != 0:
        name, kind, rest = rest.split(b"\0", 2)
        (size,) = struct.unpack("<i", rest[:4])
        attributes[name.decode()] = (kind.decode(), rest[4 : 4 + size])
        rest = rest[4 + size :]
    return attributes, rest[1:]


def read_exr(path: Path) -> Exr:
    attributes, rest = read_attributes(path.read_bytes())
    if attributes["compression"][1] != b"\0":
        raise ValueError(f"{path} is compressed")
    left, top, right, bottom = struct.unpack("<4i", attributes["dataWindow"][1])
    fields, listing = [], attributes["channels"][1]
    while listing[0] != 0:
        name, listing = listing.split(b"\0", 1)
        fields.append((name.decode(), TYPES[listing[0]], (right - left + 1,)))
        listing = listing[16:]
    rows = np.frombuffer(rest[8 * (bottom - top + 1) :], np.dtype([("", "<i4", (2,)), *fields]))
    return Exr({name: rows[name] for name, _, _ in fields}, attributes)
