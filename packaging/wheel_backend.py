"""scikit-build-core's build backend, with the compiler and libraries set up first as ./pipeline does it."""

import os
import subprocess
from pathlib import Path
from typing import Any

from scikit_build_core import build

ROOT = Path(__file__).resolve().parents[1]
SET_UP = 'root=$1; source "$root/scripts/setup.sh"; { lock_setup; use_build_tools; } >&2; env -0'

build_sdist = build.build_sdist
get_requires_for_build_sdist = build.get_requires_for_build_sdist
prepare_metadata_for_build_wheel = build.prepare_metadata_for_build_wheel


def use_build_tools() -> None:
    listing = subprocess.check_output(["bash", "-euo", "pipefail", "-c", SET_UP, "bash", ROOT])
    for entry in filter(None, listing.split(b"\0")):
        name, _, value = entry.partition(b"=")
        # conda's would hide the interpreter that the wheel is for.
        if name != b"CMAKE_ARGS":
            os.environb[name] = value


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    use_build_tools()
    return build.get_requires_for_build_wheel(config_settings)


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    use_build_tools()
    return build.build_wheel(wheel_directory, config_settings, metadata_directory)
