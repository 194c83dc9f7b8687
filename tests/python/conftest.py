"""Lets the tests import the module from the build folder. They skip where it was not built."""

import sys

from support.program import BINARY

sys.path.insert(0, str(BINARY.parents[1] / "python"))
