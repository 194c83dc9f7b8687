"""Y4M on standard input and output."""

import os
import pty
import subprocess

import numpy as np
import pytest

from support.program import contents, save, save_all
from support.video import convert, ffmpeg, make_clip, needs_ffmpeg, samples, write_y4m

PIPES = ["-i", "-", "-o", "-"]


def run(pipeline, *flags, stages=(), status=0, **streams):
    command = pipeline.command("run", pipeline.config(stages), *flags)
    streams = {"stdout": subprocess.PIPE, **streams}
    result = subprocess.run(command, cwd=pipeline.folder, stderr=subprocess.PIPE, timeout=60, **streams)
    assert result.returncode == status, result.stderr
    return result.stdout, result.stderr.decode()


def after_header(y4m):
    return y4m[y4m.index(b"\n") :]


@needs_ffmpeg
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "yuv444p"])
def test_between_two_ffmpegs_it_gives_the_frames_of_a_run_on_files(pipeline, tmp_path, pixel_format):
    source = make_clip(tmp_path / "in.mp4", "-pix_fmt", pixel_format, rate="30000/1001")
    stages = [{"gaussian": 1}, {"temporal_median": 1}, {"resize": {"width": 45, "even": True}}]
    on_files, _ = convert(pipeline, source, "files.mkv", stages, codec="ffv1")
    quiet = ["ffmpeg", "-v", "error"]
    commands = [
        [*quiet, "-i", source, "-strict", "-1", "-f", "yuv4mpegpipe", "-"],
        pipeline.command("run", "config.yaml", *PIPES, "-v"),
        [*quiet, "-i", "-", "-c:v", "ffv1", "piped.mkv"],
    ]
    processes = []
    for command in commands:
        before = processes[-1].stdout if processes else subprocess.DEVNULL
        processes.append(subprocess.Popen(command, cwd=tmp_path, stdin=before, stdout=subprocess.PIPE))
    assert [process.wait(60) for process in processes] == [0, 0, 0]
    for process in processes:
        process.stdout.close()
    np.testing.assert_array_equal(
        samples(tmp_path / "piped.mkv", pixel_format), samples(on_files, pixel_format)
    )


@needs_ffmpeg
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv411p", "yuv444p16le", "gray"])
def test_with_no_stages_the_stream_comes_out_as_it_went_in(pipeline, pixel_format):
    picture = f"testsrc2=s=36x20:r=24000/1001:d=0.2,format={pixel_format},setsar=4/3,setfield=bff"
    y4m = ffmpeg("-f", "lavfi", "-i", picture, "-strict", -1, "-f", "yuv4mpegpipe", "-")
    output, errors = run(pipeline, *PIPES, input=y4m)
    assert output == y4m
    assert "1 done" in errors and "warning" not in errors
    assert list(contents(pipeline.folder)) == ["config.yaml"]


def test_one_end_may_be_files_and_a_pipe_is_never_up_to_date(pipeline, tmp_path):
    for seed in range(2):
        y4m = write_y4m(tmp_path / "a.y4m", 3, seed).read_bytes()
        run(pipeline, "-i", "-", "-o", "out.y4m", input=y4m)
        assert after_header((tmp_path / "out.y4m").read_bytes()) == after_header(y4m)
        run(pipeline, "-i", "-", "-o", "frames/{frame}.png", "--frames", "2-", input=y4m)
        run(pipeline, "-i", "a.y4m", "-o", "direct/{frame}.png", "--frames", "2-3")
        assert contents(tmp_path / "frames") == contents(tmp_path / "direct")
        assert after_header(run(pipeline, "-i", "out.y4m", "-o", "-")[0]) == after_header(y4m)


@needs_ffmpeg
def test_pictures_go_into_a_pipe_in_the_colours_that_its_reader_assumes(pipeline, tmp_path):
    for number in range(2):
        save(tmp_path / f"in/{number}.png", np.full((16, 16, 3), [200, 40, 90], np.uint8))
    (tmp_path / "out.y4m").write_bytes(output := run(pipeline, "-o", "-", "--fps", 23.976)[0])
    assert output.startswith(b"YUV4MPEG2 W16 H16 F24000:1001 ")
    assert np.abs(samples(tmp_path / "out.y4m", "rgb24").reshape(2, -1, 3) - [200, 40, 90]).max() <= 3


@pytest.mark.parametrize(
    ("length", "cause"),
    [(0, "empty, or not a Y4M stream"), (20, "not a Y4M stream"), (100, "no frames"), (-1, "cut off")],
)
def test_a_cut_stream_fails_and_leaves_no_file(pipeline, tmp_path, length, cause):
    y4m = write_y4m(tmp_path / "a.y4m", 3).read_bytes()
    assert cause in run(pipeline, "-i", "-", "-o", "out/a.mp4", input=y4m[:length], status=1)[1]
    assert contents(tmp_path / "out") == {}


def test_a_reader_that_goes_away_ends_the_run(pipeline, tmp_path):
    write_y4m(tmp_path / "a.y4m", 2000)
    with subprocess.Popen(["head", "-c", "1000"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as head:
        _, errors = run(pipeline, "-i", "a.y4m", "-o", "-", stdout=head.stdin, status=1)
    assert "cannot write standard output: the program that reads it has stopped reading" in errors


def test_a_terminal_is_refused(pipeline, tmp_path):
    save_all(tmp_path / "in", "1.png")
    ours, terminal = pty.openpty()
    assert "standard input is a terminal" in run(pipeline, "-i", "-", stdin=terminal, status=2)[1]
    assert "standard output is a terminal" in run(pipeline, "-o", "-", stdout=terminal, status=2)[1]
    os.close(ours)
    os.close(terminal)


def test_a_redirected_file_is_guarded_as_an_input_is(pipeline, tmp_path):
    path = write_y4m(tmp_path / "a.y4m", 3)
    before = path.read_bytes()
    with path.open("rb") as reading, path.open("ab") as appending:
        assert "on standard input" in run(pipeline, "-i", "-", "-o", "a.y4m", stdin=reading, status=2)[1]
        assert "is the input" in run(pipeline, "-i", "a.y4m", "-o", "-", stdout=appending, status=2)[1]
    assert path.read_bytes() == before


def test_nothing_shares_the_pipe_with_a_video(pipeline, tmp_path):
    for name in "ab":
        write_y4m(tmp_path / f"in/{name}.y4m", 1)
    for flags in [[], ["-i", "in/a.y4m", "--report", "/dev/stdout"]]:
        assert run(pipeline, "-o", "-", *flags, status=2)[0] == b""
    assert (
        "cannot use this pipe"
        in pipeline("submit", "config.yaml", "--jobs", 1, "--dry-run", *PIPES, input="", status=2).stderr
    )
