"""The stage's drawing, in a real window."""

import os
import subprocess
import sys

FEW_DOTS = """
from ideomotor.lab import settings, stage
shown = stage.Stage(settings.load({"screen": {"width": 32, "vsync": False}}))
for _ in range(200):
    shown.field(1)
shown.close()
"""


def test_a_field_of_few_dots_always_opens(display, tmp_path):
    variables = os.environ | {"DISPLAY": display, "HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", FEW_DOTS], env=variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
