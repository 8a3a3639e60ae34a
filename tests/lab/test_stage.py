"""The stage's drawing, in a real window."""

import subprocess

from ideomotor.lab import settings
from tests.lab import screen

FEW_DOTS = f"""
from contextlib import ExitStack
from ideomotor_lab.stage import Stage
shown = Stage({settings.load({"screen": {"width": 32, "vsync": False}})!r}, ExitStack())
for _ in range(200):
    shown.field(1)
shown.cleanup.close()
"""


def test_a_field_of_few_dots_always_opens(display, tmp_path):
    variables = screen.variables(display, tmp_path) | {"PYTHONPATH": str(screen.ROOT / "src")}
    line = [screen.python(), "-c", FEW_DOTS]
    done = subprocess.run(line, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
