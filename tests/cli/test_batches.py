"""Which files a run takes, what it names their outputs, and what one bad file does to the rest."""

import os
import resource
import struct
import subprocess
import zlib

import numpy as np
import pytest

from support.program import contents, load, noise, save, save_all


def inputs_of(report):
    return [file["input"] for file in report["files"]]


def png_claiming(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))) + chunk(b"IEND", b"")


def test_bad_files_fail_alone_and_by_name(pipeline, tmp_path):
    folder = tmp_path / "in"
    save_all(folder, "a.png", "z.jpg")
    whole = save(folder / "half.jpg", noise(0, (200, 200, 3))).read_bytes()
    (folder / "half.jpg").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.png").touch()
    (folder / "text.png").write_text("hello")
    (folder / "huge.png").write_bytes(png_claiming(100_000, 100_000))
    (folder / "dangling.png").symlink_to("gone.png")
    os.mkfifo(folder / "pipe.png")
    result = pipeline("run", pipeline.config([{"box": 3}]), status=1)
    for name in ["half.jpg", "empty.png", "text.png", "huge.png", "dangling.png", "pipe.png"]:
        assert f"error: in/{name}: " in result.stderr
    assert list(contents(tmp_path / "out")) == ["a.png", "z.jpg"]


def test_fail_fast_leaves_the_rest(pipeline, tmp_path):
    save_all(tmp_path / "in", *(f"{index}.png" for index in range(1, 40)))
    (tmp_path / "in/0.png").touch()
    counts = pipeline.report(pipeline.config(), "--fail-fast", "--threads", 1, status=1)["counts"]
    assert counts["failed"] == 1
    assert counts["left"] == 39 - counts["done"] > 0


def test_content_decides_the_format_and_letter_case_does_not_matter(pipeline, tmp_path):
    save(tmp_path / "in/png.jpg", noise(), "PNG")
    save_all(tmp_path / "in", "b.JPG", "c.Jpeg")
    pipeline("run", pipeline.config(output="out/{stem}.png"))
    assert list(contents(tmp_path / "out")) == ["b.png", "c.png", "png.png"]
    assert np.array_equal(load(tmp_path / "out/png.png"), noise())


def test_other_files_are_passed_over_and_counted(pipeline, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ["Thumbs.db", ".DS_Store", "._a.png", "notes.txt"]:
        (tmp_path / "in" / name).write_text("x")
    assert "no images in 'in'; passed over 4" in pipeline("run", pipeline.config(), status=2).stderr
    save_all(tmp_path / "in", "a.png")
    assert "1 done, 4 passed over" in pipeline("run", "config.yaml").stdout


@pytest.mark.parametrize(
    "name",
    [
        "a b ",
        "снимок 写真",
        "a[1]",
        "*?",
        "f.####",
        "f%04d",
        "{stem}",
        "${x}",
        "-o",
        "a\nb",
        "\x1b[2J",
        "\udcff",
    ],
    ids=range(12),
)
def test_names_are_kept_as_they_are(pipeline, tmp_path, name):
    save_all(tmp_path / "in", f"{name}.png", "a1.png", "f.0001.png", "f0001.png")
    report = pipeline.report(pipeline.config(output="out/{stem}.bmp"), f"--input=in/{name}.png")
    assert len(report["files"]) == 1
    assert list(contents(tmp_path / "out")) == [f"{name}.bmp"]
    result = pipeline("run", "config.yaml", "-v")
    assert "3 done, 1 up to date" in result.stdout
    assert "\x1b" not in pipeline("run", "config.yaml", "-v", "--force").stderr


def test_two_inputs_with_one_output_are_refused_before_any_work(pipeline, tmp_path):
    save_all(tmp_path / "in", "0.png", "a.jpg", "a.png")
    message = pipeline("run", pipeline.config(output="out/{stem}.png"), status=2).stderr
    assert "'in/a.jpg' and 'in/a.png' would both be written to 'out/a.png'" in message
    assert "name a folder" in pipeline("run", "config.yaml", "-o", "one.png", status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("source", ["in", "in/**/*"])
@pytest.mark.parametrize(
    "output",
    ["in/out", "in/{dir}/{stem}_small.png", "in/{dir}/small/{name}", "in/{dir}/{stem}.bmp", "in/%04d.png"],
)
def test_outputs_never_become_inputs(pipeline, tmp_path, source, output):
    save_all(tmp_path / "in", "a.png", "sub/b.png")
    config = pipeline.config([{"box": 3}], input={"path": source, "recursive": True}, output=output)
    assert inputs_of(pipeline.report(config)) == ["in/a.png", "in/sub/b.png"]
    assert inputs_of(pipeline.report(config, "--force")) == ["in/a.png", "in/sub/b.png"]
    (tmp_path / "in/sub/b.png").unlink()
    assert inputs_of(pipeline.report(config)) == ["in/a.png"]


def test_one_runs_outputs_are_anothers_inputs(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    pipeline("run", pipeline.config())
    assert "1 done" in pipeline("run", "config.yaml", "-i", "out", "-o", "next").stdout
    assert "1 done" in pipeline("run", "config.yaml", "-i", "out", "--in-place").stdout


@pytest.mark.parametrize("source", ["in", "in/*.bmp", "in/%d.bmp", "in/####.bmp", "in/@.bmp"])
def test_numeric_order_whatever_the_padding(pipeline, tmp_path, source):
    save_all(tmp_path / "in", "10.bmp", "1.bmp", "009.bmp", "2.bmp")
    report = pipeline.report(pipeline.config(input=source, output="out/f{frame:03}.png"))
    assert inputs_of(report) == ["in/1.bmp", "in/2.bmp", "in/009.bmp", "in/10.bmp"]
    assert list(contents(tmp_path / "out")) == ["f001.png", "f002.png", "f009.png", "f010.png"]


@pytest.mark.parametrize("source", ["in", "in/s.####.png"])
def test_missing_frame_is_reported_and_the_others_keep_their_numbers(pipeline, tmp_path, source):
    save_all(tmp_path / "in", "s.0001.png", "s.0002.png", "s.0004.png", "s.0005.png")
    config = pipeline.config(input=source, output="out/%02d.png")
    result = pipeline("run", config, "--frames", "1-4", "--report", "r.json", status=1)
    assert "frame 3 is missing" in result.stderr
    assert list(contents(tmp_path / "out")) == ["01.png", "02.png", "04.png"]
    assert np.array_equal(load(tmp_path / "out/04.png"), noise(2))


def test_one_frame_under_two_names_is_refused(pipeline, tmp_path):
    save_all(tmp_path / "in", "1.png", "01.png")
    assert "are the same frame" in pipeline("run", pipeline.config(input="in/#.png"), status=2).stderr


def test_sub_folders_are_kept_and_link_loops_end(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png", "x/y/a.png", ".thumbnails/a.png")
    (tmp_path / "in/x/loop").symlink_to("..")
    assert "1 sub-folder of 'in' not searched" in pipeline("run", pipeline.config()).stderr
    pipeline("run", "config.yaml", "--recursive")
    assert list(contents(tmp_path / "out")) == ["a.png", "x/y/a.png"]


def test_a_file_named_twice_is_done_once(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png", "b.png")
    assert inputs_of(pipeline.report(pipeline.config(input=["in/../in/b.png", "in"]))) == [
        "in/b.png",
        "in/a.png",
    ]


@pytest.mark.parametrize("extension", ["png", "jpg", "bmp", "tif", "exr", "dpx"])
def test_file_size_limit_fails_the_file_and_keeps_the_old_output(pipeline, tmp_path, extension):
    save_all(tmp_path / "in", "big.png", "small.png")
    pipeline("run", pipeline.config(output=f"out/{{stem}}.{extension}"))
    before = contents(tmp_path / "out")
    save(tmp_path / "in/big.png", noise(0, (400, 400, 3)))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    result = pipeline("run", "config.yaml", "--force", status=1, preexec_fn=limit)
    assert f"in/big.png: cannot write 'out/big.{extension}': File too large" in result.stderr
    assert "1 done, 1 failed" in result.stdout
    assert contents(tmp_path / "out") == before


def in_private_mounts(pipeline, setup, config):
    """Runs after a shell command that may mount on out/, and copies what is there at the end to kept/."""
    (pipeline.folder / "out").mkdir()
    script = f'{setup} || exit 77; "$@"; status=$?; cp -r out kept; exit $status'
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        "sh",
        *pipeline.command("run", config),
    ]
    result = subprocess.run(command, cwd=pipeline.folder, capture_output=True, text=True)
    if not (pipeline.folder / "kept").exists():
        pytest.skip("cannot mount a file system here")
    return result


def test_full_disk(pipeline, tmp_path):
    save(tmp_path / "in/big.bmp", noise(0, (400, 400, 3)))
    result = in_private_mounts(pipeline, "mount -t tmpfs -o size=64k none out", pipeline.config())
    assert result.returncode == 1
    assert "cannot write 'out/big.bmp': No space left" in result.stderr
    assert contents(tmp_path / "kept") == {}


def test_unwritable_folder(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    result = in_private_mounts(pipeline, "mount -t tmpfs -o ro none out", pipeline.config())
    assert result.returncode == 1
    assert "cannot write 'out/a.png': Read-only file system" in result.stderr


def test_folder_under_an_outputs_name(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png", "b.png")
    (tmp_path / "out/a.png").mkdir(parents=True)
    assert "cannot write 'out/a.png'" in pipeline("run", pipeline.config(), status=1).stderr
    assert list(contents(tmp_path / "out")) == ["b.png"]


def test_a_repeated_warning_is_printed_once_and_counted(pipeline, tmp_path):
    for index in range(5):
        save(tmp_path / f"in/{index}.png", noise(index, (8, 8, 4)))
    warnings = pipeline("run", pipeline.config(output="out/{stem}.jpg"), "-q").stderr.splitlines()
    assert len(warnings) == 2
    assert warnings[1].startswith("warning: 4 other files too: ")


def test_out_of_memory_fails_only_the_file_that_cannot_fit(pipeline, tmp_path):
    mebibyte = 1 << 20

    def run_with(limit, *arguments):
        def lower():
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))

        command = pipeline.command("run", "config.yaml", "--device", "cpu", "--threads", 4, *arguments)
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=lower)

    def black_pgm(name, side):
        with open(tmp_path / name, "wb") as file:
            file.truncate(file.write(b"P5 %d %d 255\n" % (side, side)) + side * side)

    # A picture and its result take 128 MiB, so there is room for one at a time but not for four.
    pipeline.config([{"invert": None}], output="out/{stem}.png")
    save_all(tmp_path / "in", "small.png")
    if run_with(200 * mebibyte).returncode != 0:
        pytest.skip("this build cannot start under a memory limit")
    for index in range(4):
        black_pgm(f"in/{index}.pgm", 8192)
    black_pgm("in/huge.pgm", 24000)
    result = run_with(400 * mebibyte)
    assert "in/huge.pgm: out of memory" in result.stderr
    assert "4 done, 1 up to date, 1 failed" in result.stdout
