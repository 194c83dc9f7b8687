"""layers.py [ROOT] checks that each folder includes only itself and the layers before it."""

import re
import sys
from pathlib import Path

# A file belongs to the layer with the longest matching prefix.
LAYERS = [
    "include",
    "runner/base",
    "stages/core",
    "stages/profiles",
    "stages/cpu",
    "cuda/runtime",
    "cuda/kernels",
    "stages",
    "runner/frame",
    "runner/chain",
    "runner/engine",
    "runner/formats",
    "cuda/codecs",
    "cuda/backend",
    "runner/batch",
    "runner/app",
    "mex",
    "python",
]

# Layers that may use only some of those before them.
ONLY = {
    "stages/core": set[str](),
    "runner/formats": {"runner/base", "stages/core", "stages/profiles", "runner/frame"},
    "mex": {"include"},
    "python": {"include"},
}

INCLUDE = re.compile(
    r'^\s*#\s*include\s*(?:"([^"]+)"|<((?:pipeline|runner|stages|cuda/(?:backend|codecs))/[^>]+)>)'
)


def layer_of(path: str) -> str | None:
    path = f"include/{path}" if path.startswith("pipeline/") else path
    if ".." in path.split("/"):
        return None
    return max((layer for layer in LAYERS if path.startswith(f"{layer}/")), key=len, default=None)


def may_include(user: str, used: str | None) -> bool:
    return used == user or used in ONLY.get(user, LAYERS[: LAYERS.index(user)])


def violations(root: Path) -> list[str]:
    found = []
    folders = sorted({layer.split("/")[0] for layer in LAYERS})
    for file in (file for folder in folders for file in sorted((root / folder).rglob("*"))):
        if file.suffix not in (".h", ".cuh", ".cpp", ".cu"):
            continue
        name = file.relative_to(root).as_posix()
        user = layer_of(name)
        if user is None:
            found.append(f"{name}: it is in no layer")
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            header = (match[1] or match[2]) if (match := INCLUDE.match(line)) else ""
            # A name without a folder is a generated header, or a library's.
            if "/" in header and not may_include(user, layer_of(header)):
                found.append(f"{name}:{number}: {user} may not include {header}")
    return found


if __name__ == "__main__":
    problems = violations(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1])
    sys.exit("\n".join(problems) or 0)
