"""What ./pipeline asks CMake to build. Stand-ins for cmake and nvidia-smi keep a log."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.program import ROOT

LOCAL = ["-DBUILD_TESTING=OFF", "-DPIPELINE_LOCAL_BUILD=ON"]
CMAKE = """#!/bin/sh
if [ "$1" = --build ]; then exit; fi
echo "$@" >>log
mkdir -p build/bin
touch build/CMakeCache.txt build/build.ninja
printf '#!/bin/sh\\n' >build/bin/pipeline
chmod +x build/bin/pipeline
"""


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        (folder / "scripts").mkdir()
        for name in ["pipeline", "scripts/setup.sh"]:
            shutil.copy(ROOT / name, folder / name)
        self.add_tool("cmake", CMAKE)

    def add_tool(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)

    def __call__(self, cards, *command):
        """Runs on a new machine with these cards. Returns the options if it configured, else None."""
        self.add_tool("nvidia-smi", "#!/bin/sh\n" + "".join(f"echo {card}\n" for card in cards))
        (self.folder / "build/machine").unlink(missing_ok=True)
        (self.folder / "log").write_text("")
        environment = {"PATH": f"{self.folder}:/usr/bin:/bin", "PIPELINE_SETUP": "none"}
        subprocess.run(command or ["./pipeline"], cwd=self.folder, env=environment, check=True)
        words = (self.folder / "log").read_text().split()
        return [word for word in words if word.startswith("-D")] if words else None


@pytest.fixture
def checkout(tmp_path):
    if any(Path("/dev").glob("nvidia[0-9]*")):
        pytest.skip("this machine's own cards would be found")
    return Checkout(tmp_path)


def test_a_build_gains_cards_and_never_loses_them(checkout):
    assert checkout([]) == [*LOCAL, "-DPIPELINE_CUDA=OFF"]
    assert checkout([]) is None
    assert checkout(["9.0", "8.6", "9.0"]) == [
        *LOCAL,
        "-DCMAKE_CUDA_ARCHITECTURES=86-real;90-real",
    ]
    assert checkout([]) is None
    assert checkout(["7.5"]) == []
    assert checkout(["9.0"]) is None


def test_a_card_that_nvcc_may_not_know_gets_the_full_build(checkout):
    assert checkout(["12.0"]) == []


@pytest.mark.parametrize(
    "command",
    [
        ["./pipeline", "submit"],
        ["env", "PIPELINE_CARDS=all", "./pipeline"],
        ["bash", "-c", "root=$PWD; source scripts/setup.sh; build"],
    ],
    ids=["a cluster", "on request", "tests and packages"],
)
def test_these_build_for_every_card(checkout, command):
    checkout([])
    assert checkout([], *command) == []
    assert checkout([]) is None
