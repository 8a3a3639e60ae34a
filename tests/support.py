"""Helpers that tests share."""

import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"


def shared(relative):
    """A path in the public data sets, which are not ours to ship; skips where they are absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs the public data set ../shared/data/{relative}")
    return path


def command(*arguments, cwd=None):
    """Run the real command line."""
    return subprocess.run(
        [sys.executable, "-m", "ideomotor", *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        check=False,
    )
