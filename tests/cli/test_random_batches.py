"""Whatever a batch is asked, every original survives, or was replaced once, in place, on request.

PIPELINE_TEST_BATCHES sets how many batches are tried.
"""

import os
import random
import shutil
import time

import numpy as np
import pytest

from support.program import Program, contents, load, save_all
from support.video import write_y4m

BLUR = {"gaussian": 1}
PICTURES = [
    "a1.png",
    "a11.png",
    "a_2.png",
    "a2.bmp",
    "a2.png",
    "cam3.png",
    "cam_02.png",
    "sub/a1.png",
    "sub/12.png",
]
VIDEOS = ["cam.mp4", "cam1.mp4", "sub/cam.mp4"]
SAME_NAMES = [None, "in", "alias/", "in/{dir}/{stem}.{ext}"]
OTHER_NAMES = [
    "out/",
    "in/sub/",
    "in/{stem}.png",
    "in/{stem}{frame}.png",
    "alias/{stem}_{frame:02}.png",
    "in/{dir}/{stem}1.{ext}",
    "in/sub/{stem}{frame}.png",
    "in/{stem}.mp4",
]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Every original, and each as it is when filtered once."""
    program = Program(tmp_path_factory.mktemp("library"))
    save_all(program.folder / "in", *PICTURES)
    for seed, name in enumerate(VIDEOS):
        program(
            "run", program.config(), "-i", write_y4m(program.folder / "raw.y4m", 12, seed), "-o", f"in/{name}"
        )
    program("run", program.config([BLUR]), "-r")
    return program.folder


def make_inputs(chance, library, folder):
    names = chance.sample(PICTURES, chance.randint(2, 7)) + chance.sample(VIDEOS, chance.randint(0, 2))
    (folder / "in/sub").mkdir(parents=True)
    (folder / "alias").symlink_to("in")
    for name in names:
        shutil.copy(library / "in" / name, folder / "in" / name)
    origins = {name: name for name in names}
    if chance.random() < 0.3:
        link = "link7" + names[0][-4:]
        chance.choice([os.link, os.symlink])(folder / "in" / names[0], folder / "in" / link)
        origins[link] = names[0]
    return origins


def start(chance, pipeline, flags):
    extra = chance.choice([[], [], [], ["--frames", "1-3"], ["--shard", f"{chance.randrange(2)}/2"]])
    return pipeline.start(*flags, *extra, "--threads", chance.randint(1, 3))


@pytest.mark.parametrize("seed", range(int(os.environ.get("PIPELINE_TEST_BATCHES", "24"))))
def test_every_original_survives_or_is_replaced_once(pipeline, tmp_path, library, seed):
    chance = random.Random(seed)
    origins = make_inputs(chance, library, tmp_path)
    in_place = chance.random() < 0.6
    output = chance.choice(SAME_NAMES if chance.random() < (0.8 if in_place else 0.1) else OTHER_NAMES)
    saves = chance.choice(
        [[], [{"save": "bak/"}], [{"save": "bak/"}], [{"save": chance.choice(OTHER_NAMES)}]]
    )
    stages = [*saves, BLUR] if saves == [{"save": "bak/"}] else [BLUR, *saves]
    source = chance.choice(["in", "in", "in/**/*.png", "in/*"])
    flags = ["run", pipeline.config(stages, input=source, output=output), "-r", *["--in-place"] * in_place]
    # It would be a request to replace those pictures that are not inputs.
    if output in SAME_NAMES and stages[-1] == BLUR and chance.random() < 0.3:
        flags.append("--force")

    for is_last in [False, True]:
        processes = [start(chance, pipeline, flags) for _ in range(chance.randint(1, 2))]
        if not is_last and chance.random() < 0.7:
            processes[0].stderr.readline()
            time.sleep(chance.uniform(0, 0.02))
            processes[0].kill()
        for process in processes:
            process.communicate()
            assert process.returncode in [0, 1, 2, -9]

        now = contents(tmp_path / "in")
        for name, origin in origins.items():
            if now[name] == (library / "in" / origin).read_bytes():
                continue
            assert in_place and now[name] == (library / "out" / origin).read_bytes(), name
            if stages[0] != BLUR and origin in PICTURES and len(set(origins.values())) == len(origins):
                assert np.array_equal(load(tmp_path / "bak" / name), load(library / "in" / origin)), name
