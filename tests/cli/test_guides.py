"""Follows the README and the guides, and checks the manual's links.

A `sh` block runs, a `python` block runs where the module is built, and a `yaml` block whose first line is a
comment with a file's name is saved under that name. A block without a language is only shown.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.program import BINARY, ROOT

GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *GUIDES]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def having(language):
    return [pytest.param(page, id=page.stem) for page in PAGES if blocks(page, language)]


@pytest.fixture
def checkout(tmp_path):
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("build", "out"))
    (tmp_path / "pipeline").symlink_to(BINARY)
    return tmp_path


@pytest.mark.parametrize("page", having("sh"))
def test_the_commands_work(checkout, page):
    for config in blocks(page, "yaml"):
        if name := re.match(r"# (\S+\.yaml)\n", config):
            (checkout / name[1]).write_text(config)
    script = "".join(blocks(page, "sh"))
    result = subprocess.run(["bash", "-exc", script], cwd=checkout, capture_output=True, text=True)
    assert result.returncode == 0 and "warning" not in result.stderr, result.stderr
    assert re.findall(r"exit status (\d+)", result.stdout) == ["1"] * script.count("exit status $?")
    for path in re.findall(r"`((?:out|goldens)/[^`{]+|preview\.html)`", page.read_text()):
        assert (checkout / path).exists()


@pytest.mark.parametrize("page", having("python"))
def test_the_python_works(checkout, page):
    folder = BINARY.parents[1] / "python"
    if not (folder / "pipeline/_stages.py").exists():
        pytest.skip("the Python module was not built; set PIPELINE_PYTHON")
    command = [sys.executable, "-W", "error", "-c", "".join(blocks(page, "python"))]
    subprocess.run(command, cwd=checkout, env={**os.environ, "PYTHONPATH": str(folder)}, check=True)


def test_the_readme_leads_to_every_page_and_every_guide_has_commands():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
    assert GUIDES and all(blocks(page, "sh") for page in GUIDES)


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
