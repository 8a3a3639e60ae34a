"""A virtual screen, and the scripted participant in front of it."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[2]


def lacking():
    """Why no task can be played here, or an empty text."""
    if not find_spec("psychopy"):
        return "needs PsychoPy: the extra `lab`, on Python 3.12 or earlier"
    return "" if shutil.which("Xvfb") else "needs Xvfb, a virtual screen"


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
    variables = {"DISPLAY": display, "HOME": str(home), "PYTHONPATH": str(ROOT)}
    variables |= {"SDL_AUDIODRIVER": "dummy", "LP_NUM_THREADS": "0", "OPENBLAS_NUM_THREADS": "1"}
    participant = ["-m", "tests.lab.participant", json.dumps(script | {"log": str(log)})]
    done = subprocess.run(
        [*prefix, sys.executable, *participant, "run", *words],
        cwd=folder,
        env=os.environ | variables,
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
