import os
from pathlib import Path

import pytest

from support.program import Program


@pytest.fixture
def pipeline(tmp_path: Path) -> Program:
    """The program, with tmp_path as its working folder."""
    return Program(tmp_path)


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of public test pictures."""
    folder = os.environ.get("PIPELINE_TEST_DATA")
    if not folder:
        pytest.skip("PIPELINE_TEST_DATA is not set")
    return Path(folder).resolve()
