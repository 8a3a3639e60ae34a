"""Draw the manual's pictures of the tasks: python -m tests.lab.screenshots"""

import tempfile
from pathlib import Path

from PIL import Image

from tests.lab import screen

MOMENTS = {
    "motion": ("stimulus", 5),
    "search": ("stimulus", 22),
    "move-and-go": ("countdown", 9),
    "speed-and-stop": ("driving", 90),
    "dots": ("stimulus", 4),
    "eye-hand": ("stimulus", 13),
}

if __name__ == "__main__":
    with screen.virtual_screen() as display, tempfile.TemporaryDirectory() as folder:
        for task, moment in MOMENTS.items():
            path = screen.ROOT / "docs" / "images" / f"lab-{task}.png"
            script = {"clock": "virtual", "stick": True, "shot": [*moment, str(path)]}
            done = screen.play(
                display, Path(folder), f"{task} --preview", screen.settings(), **script
            )
            assert done.status == 0, done.output
            Image.open(path).quantize(64).save(path, optimize=True)
