"""write_stages.py PROGRAM FILE writes a typed and documented function for each stage of PROGRAM."""

import json
import keyword
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

Declaration = dict[str, Any]

# These mean something only within a chain, or in a run on files.
WITHOUT_FUNCTION = ("save", "keep", "use", "measure")

TYPES = {
    "flag": "bool",
    "integer": "int",
    "number": "float",
    "intensity": "float | str",
    "integers": "int | Sequence[int]",
    "numbers": "float | Sequence[float]",
    "intensities": "float | str | Sequence[float]",
    "matrix": "ArrayLike",
    "text": "str",
    "file": "AnyPath",
    "path": "bool",
    "image": "Any",
}

HEADER = '''"""A function for each stage. The build writes this file from the stages' declarations."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from pipeline._arrays import Alpha, Units
from pipeline._calls import call
from pipeline._pipeline import AnyPath, Array
'''

# Type, default and help.
OPTIONS = {
    "axes": ("str | None", None, 'A letter for each index, as in "NCYX". Default: "YX", "YXC" or "ZYX".'),
    "units": ("Units | None", None, "Whether integers count from 0 to 1, as in a picture, or as stored."),
    "alpha": (
        "Alpha | None",
        None,
        "Default: straight where the last axis has four channels and there is no Z.",
    ),
    "dtype": ("Any", None, "Of the result. Default: the array's."),
    "device": ("str", "auto", "For an array in host memory. A CUDA array is filtered where it lies."),
}


def kind_of(parameter: Declaration) -> str:
    return "image" if parameter["name"] in ("image", "mask") else parameter["kind"]


def name_of(parameter: Declaration) -> str:
    return parameter["name"] + "_" * keyword.iskeyword(parameter["name"])


def default_of(parameter: Declaration) -> object:
    if parameter["kind"] == "path":
        return False
    default = parameter["default"]
    if isinstance(default, list):
        return default[0] if len(default) == 1 and not isinstance(default[0], list) else None
    return None if default == "" else default


def signature_of(parameter: Declaration) -> str:
    kind, default = kind_of(parameter), default_of(parameter)
    types = [] if kind == "choice" else [TYPES[kind]]
    if kind == "text" and parameter["max_items"]:
        types.append("Sequence[str]")
    if parameter["words"] and kind not in ("text", "file"):
        types.append(f"Literal{parameter['words']}")
    if default is None and not parameter["required"]:
        types.append("None")
    return f"{name_of(parameter)}: {' | '.join(types)}" + ("" if parameter["required"] else f" = {default!r}")


def help_of(parameter: Declaration) -> str:
    text = parameter["help"]
    if kind_of(parameter) == "image":
        return f"{text} Here, give the array itself or a file's path."
    if parameter["kind"] == "path":
        return f"{text} Here, True makes the call return it."
    low, high = parameter["minimum"], parameter["maximum"]
    if low is not None and high is not None:
        text += f" From {low:g} to {high:g}."
    return text


def docstring_of(stage: Declaration) -> str:
    entries = [
        ("array", "A NumPy array or any DLPack array. It is not changed."),
        *((name_of(parameter), help_of(parameter)) for parameter in stage["parameters"]),
        *((name, text) for name, (_, _, text) in OPTIONS.items()),
    ]
    lines = [
        textwrap.fill(f"{name}: {text}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, text in entries
    ]
    parts = [stage["summary"], stage["details"].strip(), "\n".join(["Args:", *lines])]
    text = "\n\n".join(filter(None, parts)).replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return textwrap.indent(f'"""{text}\n"""', " " * 4)


def function_of(stage: Declaration) -> str:
    parameters = stage["parameters"]
    signatures = [signature_of(parameter) for parameter in parameters]
    # As a lone value does in a config, one without a name sets the first parameter.
    positional = 1 if parameters and parameters[0]["name"] != "mask" else 0
    options = [f"{name}: {kind} = {default!r}" for name, (kind, default, _) in OPTIONS.items()]
    signature = ["array: Array", "/", *signatures[:positional], "*", *signatures[positional:], *options]
    arguments = [f"({p['name']!r}, {kind_of(p)!r}, {default_of(p)!r}, {name_of(p)})" for p in parameters]
    passed_on = ", ".join(f"{name!r}: {name}" for name in OPTIONS if name != "device")
    result = "Any" if any(parameter["kind"] == "path" for parameter in parameters) else "Array"
    return "\n".join(
        [
            f"def {stage['name']}(",
            *(f"    {part}," for part in signature),
            f") -> {result}:",
            docstring_of(stage),
            f"    return call({stage['name']!r}, array, [{', '.join(arguments)}], device, {{{passed_on}}})\n",
        ]
    )


def main(program: str, file: str) -> None:
    declared = json.loads(subprocess.check_output([program, "stages", "--json"]))["stages"]
    stages = [stage for stage in declared if stage["name"] not in WITHOUT_FUNCTION]
    exported = f"__all__ = {[stage['name'] for stage in stages]}\n"
    Path(file).write_text("\n\n".join([HEADER, exported, *map(function_of, stages)]), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
