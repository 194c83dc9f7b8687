"""The installed tree, the archive and the .deb, all made from the build under test."""

import json
import re
import shutil
import subprocess

import jsonschema
import numpy as np
import pytest
import yaml
from scipy import ndimage

from support.program import BINARY, DEVICE, ROOT, load, noise, save

BUILD = BINARY.parents[1]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


@pytest.fixture(scope="module")
def cache():
    """The build's CMake variables."""
    if not (BUILD / "CMakeCache.txt").exists():
        pytest.skip("the program is not in a build folder")
    variables = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
    if variables["CMAKE_BUILD_TYPE"] == "Sanitize":
        pytest.skip("a build with sanitizers is not for installing")
    return variables


@pytest.fixture(scope="module")
def prefix(cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(cache["CMAKE_COMMAND"], "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def build_example(cache, prefix, name, folder):
    source = prefix / "share/pipeline/examples" / name
    run(cache["CMAKE_COMMAND"], "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run(cache["CMAKE_COMMAND"], "--build", folder)


def denoise_with(prefix, home):
    """Runs the shipped job in a bare environment, and holds it to the checkout's goldens."""
    program, bare = prefix / "bin/pipeline", {"HOME": str(home)}
    run(program, "run", prefix / "share/pipeline/configs/denoise.yaml", cwd="/", env=bare)
    goldens = ROOT / "tests/golden/sets/denoise"
    assert "3 passed" in run(program, "compare", goldens, home / "pipeline-out/denoised", env=bare)


def test_the_denoise_job_runs(prefix, tmp_path):
    denoise_with(prefix, tmp_path)


def test_each_config_fits_the_schema_and_its_goldens_and_writes_elsewhere(prefix, tmp_path):
    schema = json.loads((prefix / "share/pipeline/pipeline.schema.json").read_text())
    configs = sorted((prefix / "share/pipeline/configs").iterdir())
    assert [config.name for config in configs] == sorted(path.name for path in ROOT.glob("configs/*.yaml"))
    for config in configs:
        jsonschema.validate(yaml.safe_load(config.read_text()), schema)
        plan = run(prefix / "bin/pipeline", "plan", config, "--device", DEVICE, env={"HOME": str(tmp_path)})
        outputs = re.findall(r" -> (.*)", plan)
        assert outputs and all(output.startswith(str(tmp_path)) for output in outputs)
    run(prefix / "bin/pipeline", "check", *configs, "--device", DEVICE)


def test_the_headers_need_only_the_standard_library(prefix):
    headers = {f"pipeline/{path.name}": path.read_text() for path in (prefix / "include/pipeline").iterdir()}
    included = set(re.findall(r'#include [<"](.*)[>"]', "".join(headers.values())))
    assert "pipeline/plugin.h" in headers
    assert {name for name in included if "." in name or "/" in name} <= headers.keys()


def test_the_embed_example(cache, prefix, tmp_path):
    build_example(cache, prefix, "embed", tmp_path / "build")
    save(tmp_path / "in/a.png", noise())
    (tmp_path / "invert.yaml").write_text("stages: [invert]")
    printed = run(tmp_path / "build/embed", "invert.yaml", "in", "out", cwd=tmp_path)
    assert "a dot of 90 spreads to 10\n1 done" in printed
    assert np.array_equal(load(tmp_path / "out/a.png"), 255 - noise())


def test_the_custom_stage_example(cache, prefix, tmp_path):
    build_example(cache, prefix, "custom-stage", tmp_path / "build")
    pixels = noise(1, (70, 50, 3))
    save(tmp_path / "in/a.png", pixels)
    (tmp_path / "own.yaml").write_text(
        "{input: in, output: out, stages: [despeckle: {margin: 3/255, radius: 2}]}"
    )
    flags = ["--plugin", tmp_path / "build/despeckle.so", "--device", DEVICE]
    run(prefix / "bin/pipeline", "run", tmp_path / "own.yaml", *flags)

    others = np.ones((5, 5, 1), bool)
    others[2, 2] = False
    lowest = ndimage.minimum_filter(pixels.astype(int), footprint=others, mode="nearest")
    highest = ndimage.maximum_filter(pixels.astype(int), footprint=others, mode="nearest")
    expected = np.clip(pixels, lowest - 3, highest + 3)
    assert not np.array_equal(expected, pixels)
    assert np.array_equal(load(tmp_path / "out/a.png"), expected)

    shipped = prefix / "share/pipeline/examples/custom-stage/despeckle.yaml"
    assert "3 passed" in run(prefix / "bin/pipeline", "check", shipped, *flags, "--against", "cpu")


def test_the_man_page_has_every_command_and_flag(prefix):
    need("groff")
    page = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/pipeline.1"],
        capture_output=True,
        text=True,
    )
    assert page.stderr == ""
    for command in ["run", "plan", "submit", "check", "compare", "stages"]:
        assert f"pipeline {command} " in page.stdout
        flags = set(re.findall(r"--[a-z][a-z-]+", run(BINARY, command, "--help"))) - {"--help"}
        assert flags <= set(re.findall(r"--[a-z][a-z-]+", page.stdout))


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["s"], "submit stages schema"),
        (["run", "a.yaml", "--sh"], "--shard"),
        (["run", "--device", "c"], "cpu cuda"),
        (["run", "--device", "=", "a"], "auto"),
        (["stages", "gau"], "gaussian"),
        (["run", "conf"], "files"),
        (["stages", "--plugin", ""], "files"),
        (["run", "--threads", ""], ""),
        (["stages", "$(touch ran)"], ""),
    ],
)
def test_bash_completion(prefix, tmp_path, words, offered):
    script = """source "$0"; compopt() { echo files; }
        COMP_WORDS=(pipeline "$@") COMP_CWORD=$#; _pipeline; echo "${COMPREPLY[@]}" """
    completion = prefix / "share/bash-completion/completions/pipeline"
    assert run("bash", "-c", script, completion, *words, cwd=tmp_path).strip() == offered
    assert not any(tmp_path.iterdir())


def pack(cache, generator, folder):
    need("patchelf", "python3")
    run(cache["CMAKE_CPACK_COMMAND"], "--config", BUILD / "CPackConfig.cmake", "-B", folder, "-G", generator)
    shutil.rmtree(folder / "_CPack_Packages")
    (package,) = folder.iterdir()
    return package


def test_the_archive_carries_its_libraries_and_their_notices(cache, tmp_path):
    node = tmp_path / "render node"
    node.mkdir()
    run("tar", "-xf", pack(cache, "TGZ", tmp_path / "made"), "-C", node, "--strip-components=1")
    denoise_with(node, tmp_path)

    for binary in ["bin/pipeline", "lib/libpipeline_filters.so"]:
        loaded = re.findall(r"(\S+)\.so\S* => (.*) \(", run("ldd", node / binary))
        from_host = {name for name, path in loaded if not path.startswith(str(node))}
        assert (
            "libc"
            in from_host
            <= {"libc", "libm", "libmvec", "libdl", "libpthread", "librt", "libresolv", "libutil"}
        )

    notices = node / "share/doc/pipeline/third-party"
    index = (notices / "INDEX").read_text()
    for library in (node / "lib/pipeline").glob("*.so*"):
        assert library.name.split(".so")[0] in index
    (ffmpeg,) = re.findall(r"^(\S+) .*libavcodec\.so", index, re.MULTILINE)
    assert any("GENERAL PUBLIC LICENSE" in text.read_text() for text in (notices / ffmpeg).iterdir())


def test_the_deb(cache, tmp_path):
    need("dpkg-deb", "dpkg-shlibdeps", "file")
    package = pack(cache, "DEB", tmp_path / "made")
    assert "libc6" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    denoise_with(tmp_path / "root/usr", tmp_path)
