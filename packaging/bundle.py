"""Makes an installed tree independent of the machine that built it, and adds the third-party notices."""

import argparse
import configparser
import re
import shutil
import struct
import subprocess
from pathlib import Path

from notices import write_notices

# These belong to the host: glibc must match its loader, and libcuda its kernel module.
HOST_LIBRARIES = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|mvec|anl|cuda))\.so.*")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def needed_libraries(program: Path) -> dict[str, Path]:
    """By the name that the loader asks for."""
    found = dict(re.findall(r"^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", output_of("ldd", program), re.MULTILINE))
    if missing := [name for name, path in found.items() if path == "not found"]:
        raise SystemExit(f"{program} needs {', '.join(missing)}, which this machine lacks")
    return {name: Path(path) for name, path in found.items() if not HOST_LIBRARIES.fullmatch(name)}


def search_only(binary: Path, folder: str) -> None:
    # An RPATH, unlike a RUNPATH, beats the LD_LIBRARY_PATH that a render node's other programs have set.
    output_of("patchelf", "--force-rpath", "--set-rpath", folder, binary)


def copy_libraries(libraries: dict[str, Path], prefix: Path) -> None:
    folder = prefix / "lib/pipeline"
    folder.mkdir(exist_ok=True)
    for name, source in libraries.items():
        (folder / name).unlink(missing_ok=True)  # A running program keeps the old one.
        shutil.copyfile(source, folder / name)
        search_only(folder / name, "$ORIGIN")
    search_only(prefix / "bin/pipeline", "$ORIGIN/../lib/pipeline")
    search_only((prefix / "lib/libpipeline_filters.so").resolve(), "$ORIGIN/pipeline")
    for mex_file in folder.glob("mex/*.mex*"):
        search_only(mex_file, "$ORIGIN/../..:$ORIGIN/..")


def weaken_unique_symbols(binary: Path) -> None:
    """The loader shares a "unique" symbol across the process. Two libstdc++ would then mix their locales,
    and streams would fail to read numbers."""
    dynamic_symbols, unique, weak, symbol_bytes = 11, 10, 2, 24
    data = bytearray(binary.read_bytes())
    table, entry_bytes, sections = struct.unpack_from("<Q10xHH", data, 0x28)
    for section in range(sections):
        kind, start, size = struct.unpack_from("<4xI16xQQ", data, table + section * entry_bytes)
        for info in range(start + 4, start + size, symbol_bytes) if kind == dynamic_symbols else ():
            if data[info] >> 4 == unique:
                data[info] = weak << 4 | data[info] & 0xF
    binary.write_bytes(data)


def rename_libraries(names: list[str], prefix: Path) -> None:
    """Python loads one library of each name, and NumPy or PyTorch may have loaded an older one already."""
    folder = prefix / "lib/pipeline"
    renamed = {name: name.replace(".so", "-pipeline.so", 1) for name in names}
    for name, new_name in renamed.items():
        output_of("patchelf", "--set-soname", new_name, (folder / name).rename(folder / new_name))
    module = next(prefix.glob("_native.*so"))
    search_only(module, "$ORIGIN/lib:$ORIGIN/lib/pipeline")
    for binary in [*folder.iterdir(), prefix / "bin/pipeline", prefix / "lib/libpipeline_filters.so", module]:
        needed = renamed.keys() & output_of("patchelf", "--print-needed", binary).split()
        if flags := [word for name in sorted(needed) for word in ("--replace-needed", name, renamed[name])]:
            output_of("patchelf", *flags, binary)
        weaken_unique_symbols(binary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that it was installed from")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--notices-only", action="store_true", help="leave the libraries to the system")
    parser.add_argument("--wheel", action="store_true", help="PREFIX is the Python package")
    arguments = parser.parse_args()
    settings = configparser.ConfigParser(interpolation=None)
    settings.read_string((arguments.build / "bundle.ini").read_text())

    def paths(key: str) -> list[Path]:
        return [Path(path) for path in settings["bundle"][key].split(";") if path]

    libraries: dict[str, Path] = {}
    if not arguments.notices_only:
        if not shutil.which("patchelf"):
            raise SystemExit("bundling the libraries needs patchelf")
        libraries = needed_libraries(paths("program")[0])
        copy_libraries(libraries, arguments.prefix)
        if arguments.wheel:
            rename_libraries(list(libraries), arguments.prefix)
    write_notices(
        [*libraries.values(), *paths("compiled_in")], arguments.prefix / "share/doc/pipeline/third-party"
    )


if __name__ == "__main__":
    main()
