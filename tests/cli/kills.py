"""Kills runs at random moments. Once finished, each batch must have the bytes of an undisturbed run.

PYTHONPATH=tests python tests/cli/kills.py [--kills N] [--seed N] [--folder FOLDER]
"""

import argparse
import random
import shutil
import signal
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from support.program import Program, contents, save_all
from support.video import write_y4m

KILLS_IN_A_ROW = 6


class Batch(NamedTuple):
    stages: list[object]
    source: str
    output: str
    flags: tuple[str, ...] = ()


BATCHES = [
    Batch([{"add_noise": 0.1}, {"save": "noisy/"}, {"temporal_mean": 1}], "in/*.png", "out/"),
    Batch([{"save": "bak/"}, {"gaussian": 1}], "in", "in", ("--in-place",)),
    Batch([{"gaussian": 1}, {"save": "out/{frame}/{stem}.png"}], "in/*.mp4", "out/{stem}.mkv"),
]


class Trial:
    def __init__(self, folder: Path, inputs: Path, batch: Batch) -> None:
        self.program = Program(folder)
        self.batch = batch
        self.arguments = ["run", "config.yaml", "--threads", "3", *batch.flags]
        self.inputs = inputs
        self.reset()
        self.start_seconds, self.work_seconds = self.finish()
        self.expected = contents(folder)

    def reset(self) -> None:
        folder = self.program.folder
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.inputs, folder / "in")
        self.program.config(self.batch.stages, input=self.batch.source, output=self.batch.output)

    def finish(self) -> tuple[float, float]:
        """Returns the seconds until the work began, and those from then on."""
        start = time.perf_counter()
        with self.program.start(*self.arguments) as process:
            assert process.stderr is not None
            process.stderr.readline()
            begun = time.perf_counter()
            errors = process.communicate()[1]
        if process.returncode != 0:
            raise AssertionError(f"{self.batch} failed: {errors}")
        return begun - start, time.perf_counter() - begun

    def kill(self, chance: random.Random) -> bool:
        """Returns whether the run was still going."""
        with self.program.start(*self.arguments) as process:
            assert process.stderr is not None
            # Most of a small run's time goes into loading the program, where a kill proves little.
            if chance.random() < 0.1:
                time.sleep(chance.uniform(0.5, 1) * self.start_seconds)
            elif process.stderr.readline():
                time.sleep(chance.uniform(0, 0.4) * self.work_seconds)
            else:
                return False
            process.kill()
        return process.returncode == -signal.SIGKILL

    def disturb(self, chance: random.Random, most_kills: int) -> int:
        """Returns how many kills it took."""
        self.reset()
        kills = 0
        while kills < most_kills and self.kill(chance):
            kills += 1
        self.finish()
        found = contents(self.program.folder)
        if wrong := sorted({name for name, _ in found.items() ^ self.expected.items()}):
            raise AssertionError(f"after {kills} kills of {self.batch}, these differ: {wrong}")
        return kills


def make_inputs(folder: Path) -> Path:
    save_all(folder / "inputs", *(f"{frame}.png" for frame in range(40)))
    for seed, name in enumerate("ab"):
        write_y4m(folder / f"raw/{name}.y4m", 16, seed)
    program = Program(folder)
    program("run", program.config(input="raw", output="inputs/{stem}.mp4"))
    (folder / "inputs/.pipeline-journal").unlink()
    return folder / "inputs"


def survive(folder: Path, kills: int, seed: int) -> int:
    """Returns how many batches were finished and compared."""
    chance = random.Random(seed)
    inputs = make_inputs(folder)
    trials = [Trial(folder / str(index), inputs, batch) for index, batch in enumerate(BATCHES)]
    rounds = 0
    while kills > 0:
        kills -= trials[rounds % len(trials)].disturb(chance, min(kills, chance.randint(1, KILLS_IN_A_ROW)))
        rounds += 1
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", help="where the files go; by default, the temporary folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        rounds = survive(Path(folder), arguments.kills, arguments.seed)
    print(f"{arguments.kills} kills in {rounds} batches, each with the bytes of an undisturbed run")


if __name__ == "__main__":
    main()
