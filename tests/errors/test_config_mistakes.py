"""A mistake in a config is reported before any work, with its place and the way out."""

import pytest

from support.program import contents, save_all

HEAD = "input: in\noutput: out\nstages:\n"


def refusal(pipeline, text, *flags):
    save_all(pipeline.folder / "in", "a.png")
    (pipeline.folder / "c.yaml").write_text(text, encoding="utf-8")
    result = pipeline("run", "c.yaml", *flags, status=2)
    assert result.stdout == ""
    assert sorted(path.name for path in pipeline.folder.iterdir()) == ["c.yaml", "in"]
    return result.stderr


def test_message_shows_the_line_with_a_mark(pipeline):
    assert refusal(pipeline, HEAD + "  - gaussian: {sigam: 2}\n") == (
        "c.yaml:4:16: error: unknown key 'sigam' in gaussian; did you mean 'sigma'?\n"
        "    4 |   - gaussian: {sigam: 2}\n"
        "      |                ^\n"
    )


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        (HEAD + "  - gausian: 2", "4:5", "unknown stage 'gausian'; did you mean 'gaussian'?"),
        (HEAD + "  - gaussian:2", "4:5", "put a colon and a space after 'gaussian'"),
        (HEAD + "  - gaussian: {sigma: 1, sigma: 2}", "4:26", "duplicate key 'sigma'"),
        (HEAD + "  - box: 3\nOutput: b", "5:1", "duplicate key 'Output'; it is first given on line 2"),
        (HEAD + "  - gaussian: wide", "4:15", "sigma takes a number"),
        (HEAD + "  - gaussian: .nan", "4:15", "sigma takes a number"),
        (HEAD + "  - gaussian: -1", "4:15", "-1 is out of range"),
        (HEAD + "  - gaussian: 1,5", "4:15", "'1,5' has a decimal comma; write 1.5"),
        (HEAD + "  - gaussian: {sigma: 1,5}", "4:23", "'1,5' has a decimal comma; write 1.5"),
        (HEAD + "  - gaussian: {sigma: }", "4:16", "sigma has no value"),
        (HEAD + "  - box: 2.5", "4:10", "size takes a whole number"),
        (HEAD + "  - box: [1, 2, 3, 4]", "4:10", "size takes at most"),
        (HEAD + "  - box: {size: 3, border: reflekt}", "4:28", "did you mean 'reflect'?"),
        (HEAD + "  - nlm: {patch: 4}", "4:18", "odd"),
        (HEAD + "  - gaussian:\n    sigma: 2", "5:5", "indent a parameter further"),
        (HEAD + "  gaussian: 2", "4:3", "start each stage with '- '"),
        (HEAD + "\t- gaussian: 2", "4:1", "indented with a tab"),
        (HEAD + "  - exposure: [1, 2]", "4:15", "give one value, or three"),
        (HEAD + "  - box:\u00a03", "4:9", "no-break space"),
        ("```yaml\n" + HEAD + "```", "1:1", "backticks"),
        (HEAD + "  - lut: gone.cube", "4:10", "cannot open 'gone.cube'"),
        (HEAD + "  - save", "4:5", "save needs a path"),
        (HEAD + "  - gaussian: ${sigm}\nvars: {sigma: 1}", "4:15", "did you mean 'sigma'?"),
        (HEAD + "  - box: 3\n---\nstages: []", "6:1", "one YAML document"),
        (HEAD + "  - &a [*a]", "4:9", "alias stands inside"),
        (HEAD + "run: {threads: 0}", "4:16", "from 1 to 1024"),
        (HEAD + "run: {memory: lots}", "4:15", "'lots' is not a size"),
        (HEAD + "run: {device: gpu, stream: 2}", "4:20", "did you mean 'streams'?"),
        (HEAD + "check: {max_fraction: 5}", "4:23", "from 0 to 1"),
        ("imput: in\nstages: []", "1:1", "did you mean 'input'?"),
        ("input: *.png\nstages: []", "1:8", "needs quotes"),
        ("input: in\noutput: ####.png\nstages: []", "2:1", "# starts a comment"),
        ("input: nowhere\noutput: out\nstages: []", "1:8", "cannot read 'nowhere'"),
        ("input: {path: in, frames: 1,5}\nstages: []", "1:27", "put the value in quotes"),
        ("input: {path: in, frames: 1..5}\nstages: []", "1:27", "not a frame range"),
        ("input: in\noutput: out/{stme}.png\nstages: []", "2:9", "did you mean 'stem'?"),
        ("input: in\noutput: out/{stem}\nstages: []", "2:9", "no extension"),
        ("input: in\noutput: out.pgn\nstages: []", "2:9", "cannot write '.pgn'"),
        ("input: in\noutput: {path: a.jpg, type: uint16}\nstages: []", "2:29", "cannot hold uint16"),
    ],
)
def test_mistake_is_placed_and_explained(pipeline, text, place, words):
    first, excerpt, _ = refusal(pipeline, text + "\n").splitlines()
    assert first.startswith(f"c.yaml:{place}: error: ")
    assert words in first
    assert text.splitlines()[int(place.split(":")[0]) - 1].strip() in excerpt


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("", [], "the config is empty"),
        (",", [], "not valid YAML"),
        ("input: in\noutput: out", [], "write 'stages: []'"),
        ("input: in\nstages: []", [], "no output"),
        ("output: out\nstages: []", [], "no input"),
        (HEAD, ["--threads", "many"], "--threads: threads takes a whole number"),
        (HEAD, ["--device", "gpu"], "'gpu' is not a device"),
        (HEAD, ["--device", "cuda:99"], "usable"),
        (HEAD, ["--froce"], "did you mean '--force'?"),
        (HEAD, ["--set", "width"], "NAME=VALUE"),
        (HEAD + "vars: {width: 1}", ["--set", "widht=2"], "did you mean 'width'?"),
        (HEAD, ["--report", "c.yaml"], "no report is written"),
        (HEAD, ["--trace", "in/a.png"], "no report is written"),
    ],
)
def test_bad_usage(pipeline, text, flags, words):
    assert words in refusal(pipeline, text, *flags)


def doubling(first, template):
    return (
        "vars:\n  v0: &v0 " + first + "\n" + "".join(template.format(n=n + 1, p=n) for n in range(28)) + HEAD
    )


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        (HEAD + "#" * 5_000_000, "--limit config_bytes="),
        (HEAD + "vars: {a: " + "[" * 10_000 + "]" * 10_000 + "}", "nest"),
        (HEAD + "vars: {a: " + "[" * 40 + "]" * 40 + "}", "--limit nesting="),
        (doubling("x", "  v{n}: &v{n} [*v{p}, *v{p}]\n"), "--limit nodes="),
        (doubling("x", "  v{n}: [${{v{p}}}, ${{v{p}}}]\n"), "--limit nodes="),
        (doubling("x", "  v{n}: ${{v{p}}}${{v{p}}}\n"), "--limit config_bytes="),
        ("input: {path: in, frames: 1-99999999999}\nstages: []", "limits.frames"),
    ],
    ids=["size", "very deep", "deep", "aliases", "list variables", "text variables", "frames"],
)
def test_limit_is_refused_by_name(pipeline, text, setting):
    assert setting in refusal(pipeline, text)


def test_limits_can_be_raised(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    nested = "vars: {a: " + "[" * 40 + "]" * 40 + "}\n"
    (tmp_path / "c.yaml").write_text(HEAD + nested + "limits: {pixels: 100}\n" + "#" * 5_000_000)
    flags = ["--limit", "nesting=50", "--limit", "config_bytes=6e6"]
    assert "limits.pixels" in pipeline("run", "c.yaml", *flags, status=1).stderr
    pipeline("run", "c.yaml", *flags, "--limit", "pixels=192")


CLEAN = HEAD + "  - gaussian: {sigma: 1.5, border: wrap}\n  - add_noise: 0.1\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", " \t \n\n").encode(),
        CLEAN.replace(": ", ":\t").encode(),
        CLEAN.rstrip().encode(),
        ("# A title\n---\n" + CLEAN + "...\n").encode(),
        CLEAN.replace("gaussian", "Gaussian").replace("sigma", "SIGMA").replace("wrap", "Wrap").encode(),
        CLEAN.replace("stages", "Stages").replace("add_noise", "add-noise").encode(),
        CLEAN.replace("0.1", "10%").replace("1.5", '"+15e-1"').encode(),
        CLEAN.replace("0.1", "25.5 / 255").encode(),
        (CLEAN.replace("1.5", "${s}") + "vars: {whole: 1, s: '${whole}.5'}").encode(),
        ("vars: {a: &a {sigma: 9, border: wrap}}\n" + CLEAN.replace("border: wrap", "<<: *a")).encode(),
        CLEAN.replace("output: out", "output: {path: out/{dir}/{stem}.png}").encode(),
    ],
    ids=range(15),
)
def test_config_as_people_save_it_gives_the_clean_result(pipeline, tmp_path, saved):
    save_all(tmp_path / "in", "a.png")
    (tmp_path / "clean.yaml").write_text(CLEAN)
    (tmp_path / "saved.yaml").write_bytes(saved)
    pipeline("run", "clean.yaml", "-o", "clean")
    pipeline("run", "saved.yaml")
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")
