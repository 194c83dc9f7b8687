"""Finds the conda or Debian package that each file came from, and copies its licence notices."""

import functools
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HEADING = """\
Third-party code in this installation. Each package's notices are in the folder of its name.
Before you pass it on to others, read "Licences" in ../docs/installing.md.
"""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    texts: tuple[tuple[str, Path], ...]  # Each with the name that its copy gets.


def conda_texts(prefix: Path, record: dict[str, Any]) -> list[tuple[str, Path]]:
    licences = Path(record["extracted_package_dir"], "info/licenses")
    texts = [(str(path.relative_to(licences)), path) for path in licences.rglob("*") if path.is_file()]
    return texts + [
        (Path(name).name, prefix / name) for name in record["files"] if name.startswith("share/licenses/")
    ]


@functools.cache
def conda_packages(prefix: Path) -> dict[Path, Package]:
    """By each file that they installed."""
    parsed = (json.loads(path.read_text(encoding="utf-8")) for path in (prefix / "conda-meta").glob("*.json"))
    records = {record["name"]: record for record in parsed}
    owners: dict[Path, Package] = {}
    for name, record in records.items():
        # A part that was split off may have left its notices behind, as libfreetype6 has with freetype.
        whole = records.get(name.removeprefix("lib").rstrip("0123456789"), record)
        texts = conda_texts(prefix, record) or conda_texts(prefix, whole)
        package = Package(name, record["version"], record.get("license", "not stated"), tuple(texts))
        owners.update((prefix / file, package) for file in record["files"])
    return owners


def ask_dpkg(*arguments: str) -> str:
    if not shutil.which("dpkg-query"):
        return ""
    return subprocess.run(["dpkg-query", *arguments], capture_output=True, text=True).stdout


@functools.cache
def debian_owners() -> dict[str, str]:
    """By path, without the /usr that a package may or may not have listed."""
    lines = (
        line.partition(": ")
        for line in ask_dpkg("--search", "*/lib/*", "*/cmake/*", "*/nvtx3/*").splitlines()
    )
    return {path.removeprefix("/usr"): owners.split(", ")[0] for owners, _, path in lines}


def debian_package(file: Path) -> Package | None:
    owner = debian_owners().get(str(file).removeprefix("/usr"))
    if owner is None:
        return None
    name = owner.split(":")[0]
    notice = Path("/usr/share/doc", name, "copyright")
    texts = [notice] if notice.exists() else []
    # Debian's notices point to these in place of quoting them.
    cited = re.findall(
        r"/usr/share/common-licenses/[\w.+-]*\w", notice.read_text(errors="replace") if texts else ""
    )
    texts += filter(Path.is_file, map(Path, sorted(set(cited))))
    version = ask_dpkg("--show", "--showformat=${Version}", owner)
    return Package(name, version, "as its copyright file says", tuple((path.name, path) for path in texts))


def package_of(file: Path) -> Package:
    prefix = next((folder for folder in file.parents if (folder / "conda-meta").is_dir()), None)
    package = conda_packages(prefix).get(file) if prefix else debian_package(file)
    return package or Package(file.name, "from no package", "unknown", ())


def write_notices(files: list[Path], folder: Path) -> None:
    contents: dict[Package, list[str]] = {}
    for file in files:
        contents.setdefault(package_of(file.resolve()), []).append(
            file.name if ".so" in file.name else "compiled in"
        )
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    index = HEADING
    for package in sorted(contents, key=lambda each: each.name):
        index += f"\n{package.name} {package.version}: {', '.join(contents[package])}\n"
        index += f"  Licence: {package.licence}\n"
        for name, source in package.texts:
            (folder / package.name / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / package.name / name)
        if not package.texts:
            index += "  No text of it was found on the machine that built this.\n"
            print(f"warning: found no licence text for {package.name} ({package.licence})", file=sys.stderr)
    (folder / "INDEX").write_text(index, encoding="utf-8")
