"""In CI a skip is a failure, so that a missing tool or data set cannot leave it green."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SKIPS = """
import pytest
def test_in_the_body(): pytest.skip("needs data")
@pytest.mark.skip(reason="needs a browser")
def test_by_a_mark(): pass
def test_the_default_models(): pytest.skip("refused")
@pytest.mark.xfail
def test_known_fault(): assert False
"""


@pytest.mark.parametrize(
    ("ci", "summary"),
    [("true", "1 failed, 1 skipped, 1 xfailed, 2 errors in"), ("", "4 skipped, 1 xfailed in")],
)
def test_skips_fail_only_in_ci(tmp_path, ci, summary):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_some.py").write_text(SKIPS)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('absent')")
    line = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    variables = os.environ | {"CI": ci}
    done = subprocess.run(line, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert summary in done.stdout
