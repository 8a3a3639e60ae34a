"""A virtual screen, and the scripted participant in front of it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ideomotor import InputError
from ideomotor.lab.environment import interpreter

ROOT = Path(__file__).parents[2]
# The launcher checks a Python with -c, and then gives it the folder that holds the package.
_STAND_IN = """#!/bin/sh
[ "$1" = -c ] && exec {python} "$@"
PYTHONPATH="$1" exec {python} {participant} "$@"
"""


@cache
def python():
    """PsychoPy's Python: the one that LAB_PYTHON names, or the one that `ideomotor run` makes."""
    return interpreter(os.environ.get("LAB_PYTHON"))


def lacking():
    """Why no task can be played here, or an empty text."""
    if not shutil.which("Xvfb"):
        return "needs Xvfb, a virtual screen"
    try:
        python()
    except InputError as error:
        return f"needs PsychoPy: {error}"
    return ""


def variables(display, home):
    """The environment of a quiet process on this screen, which leaves the user's home alone."""
    quiet = {"SDL_AUDIODRIVER": "dummy", "LP_NUM_THREADS": "0", "OPENBLAS_NUM_THREADS": "1"}
    return os.environ | quiet | {"DISPLAY": display, "HOME": str(home)}


@contextmanager
def virtual_screen(size="640x400"):
    """Yields the DISPLAY of a new X server, which listens on no network."""
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x24", "-nolisten", "tcp", "-noreset"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    try:
        yield f":{int(server.stdout.readline())}"
    finally:
        server.terminate()
        server.communicate()


@dataclass
class Played:
    status: int
    output: str
    log: dict


def play(display, folder, line, settings="", prefix=(), patience=300, **script):
    """Run `ideomotor run LINE` in `folder`, with these lines of TOML and this participant."""
    words, log = line.split(), folder / "seen.log"
    if settings:
        (folder / "lab.toml").write_text(settings)
        words += ["--settings", "lab.toml"]
    log.unlink(missing_ok=True)
    (home := folder / ".home").mkdir(exist_ok=True)
    participant = [ROOT / "tests/lab/participant.py", json.dumps(script | {"log": str(log)})]
    (stand_in := home / "python").write_text(
        _STAND_IN.format(
            python=shlex.quote(str(python())), participant=shlex.join(map(str, participant))
        )
    )
    stand_in.chmod(0o755)
    done = subprocess.run(
        [*prefix, sys.executable, "-m", "ideomotor", "run", *words, "--python", stand_in],
        cwd=folder,
        env=variables(display, home),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=patience,
        check=False,
    )
    return Played(done.returncode, done.stdout, json.loads(log.read_text()) if log.exists() else {})


def settings(text="", devices=""):
    """A settings file for the virtual screen, which is taken to be 32 by 20 cm."""
    return f"[screen]\nwidth = 32\nvsync = false\n[devices]\n{devices}\n{text}"


def table(folder, task, ending="beh.tsv"):
    """A recorded table: the data, "desc-practice_beh.tsv" or "frames.tsv"."""
    import pandas as pd

    (path,) = folder.rglob(f"*_task-{task}_{ending}")
    return pd.read_csv(path, sep="\t")


def sidecar(folder, task):
    (path,) = folder.rglob(f"*_task-{task}_beh.json")
    return json.loads(path.read_text())
