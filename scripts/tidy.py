"""tidy.py BUILD_FOLDER FILE... runs clang-tidy on the sources among the files, in parallel.

Headers are checked through the sources that include them.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PREPROCESSOR_FLAGS = ("-D", "-U", "-I", "-std=", "-m")


def library_folders(compiler: str) -> list[str]:
    """Where the build's compiler finds the standard libraries; clang would not find conda's."""
    search = subprocess.run(
        [compiler, "-xc++", "-E", "-v", os.devnull], capture_output=True, text=True
    ).stderr
    listed = search.split("#include <...> search starts here:\n")[1].split("End of search list.")[0]
    folders = [os.path.realpath(line.strip()) for line in listed.splitlines()]
    flags = ["-nostdlibinc"]
    for folder in folders:
        if "/c++" in folder:
            flags += ["-isystem", folder]
        elif "/lib/gcc/" not in folder:  # GCC's own intrinsics are not clang's.
            flags += ["-idirafter", folder]
    return flags


def clang_flags(command: list[str]) -> list[str]:
    flags = []
    for word, following in zip(command, [*command[1:], ""], strict=True):
        if word == "-isystem":
            flags += [word, following]
        elif word.startswith(PREPROCESSOR_FLAGS):
            flags.append(word)
    return flags


def cuda_flags(build: Path) -> list[str]:
    compiler = next(build.glob("CMakeFiles/*/CMakeCUDACompiler.cmake")).read_text()
    toolkit = compiler.split('CMAKE_CUDA_COMPILER_TOOLKIT_ROOT "')[1].split('"')[0]
    # Clang's CUDA wrapper includes a header of cuRAND, which this project does not install.
    stand_ins = build / "tidy"
    stand_ins.mkdir(exist_ok=True)
    (stand_ins / "curand_mtgp32_kernel.h").touch()
    return [
        *["-xcuda", "--cuda-host-only", f"--cuda-path={toolkit}", "-nocudalib", "-Wno-unknown-cuda-version"],
        *["-isystem", f"{toolkit}/include/cccl", "-idirafter", str(stand_ins)],
    ]


def main(build: Path, files: list[Path]) -> int:
    # A source that is compiled once for each instruction set is checked in its last form.
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}
    standard = library_folders(
        next(command[0] for file, command in commands.items() if file.suffix == ".cpp")
    )

    def tidy(file: Path) -> bool:
        if file.resolve() not in commands:
            print(f"skipped {file}: it is not part of this build")
            return True
        flags = (
            clang_flags(commands[file.resolve()])
            + standard
            + (cuda_flags(build) if file.suffix == ".cu" else [])
        )
        result = subprocess.run(["clang-tidy", "--quiet", file, "--", *flags], capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(tidy, [file for file in files if file.suffix in (".cpp", ".cu")]))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]]))
