"""The package as the build lays it out."""

import sys

import pytest

from conftest import BUILD

sys.path.insert(0, str(BUILD / "python"))
ipusim = pytest.importorskip("ipusim")
