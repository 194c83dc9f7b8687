"""What bundle.py does to a wheel's libraries. check-wheel tries a whole wheel."""

import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from support.program import BINARY, ROOT


@pytest.mark.skipif(not shutil.which("readelf"), reason="needs readelf")
def test_unique_symbols_become_weak_and_nothing_else_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    bundle = runpy.run_path(ROOT / "packaging/bundle.py")
    library = Path(shutil.copy(bundle["needed_libraries"](BINARY)["libstdc++.so.6"], tmp_path))

    def symbols():
        return subprocess.check_output(["readelf", "--dyn-syms", "--wide", library], text=True).split()

    before = symbols()
    bundle["weaken_unique_symbols"](library)
    assert "UNIQUE" in before
    assert symbols() == ["WEAK" if word == "UNIQUE" else word for word in before]
