"""Finding PsychoPy's Python, and the process that runs under it. No participant takes part."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from importlib import import_module

import psutil
import pytest
from platformdirs import user_data_dir

import ideomotor
from ideomotor import InputError
from ideomotor.lab import environment
from tests.lab import screen

RUN = [sys.executable, "-m", "ideomotor", "run", "dots"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's folders and screens")


@contextmanager
def waiting(display, folder):
    """A run as a user starts it, once it has come to its first page; and the task's process."""
    (folder / "lab.toml").write_text(screen.settings())
    line = [*RUN, "--subject", "1", "--out", "study", "--settings", "lab.toml"]
    if "LAB_PYTHON" in os.environ:
        line += ["--python", screen.python()]
    variables = screen.variables(display, folder) | {"XDG_DATA_HOME": user_data_dir()}
    # Tests that a script runs in the background inherit an order to ignore Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        line,
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=heed,
    ) as launcher:
        try:
            while not any(folder.glob("study/sub-1/*/beh/*.json")):
                assert launcher.poll() is None
                time.sleep(0.1)
            yield launcher, *psutil.Process(launcher.pid).children()
        finally:
            launcher.kill()


def test_ctrl_c_stops_a_run_that_kept_others_out(display, tmp_path):
    with waiting(display, tmp_path) as (launcher, task):
        with pytest.raises(InputError, match="Another run"):
            ideomotor.run("motion", 1, tmp_path / "study")
        os.killpg(launcher.pid, signal.SIGINT)
        output, _ = launcher.communicate(timeout=120)
    assert launcher.returncode == 3
    assert output.startswith("Interrupted.\n0 of 420 trials")
    assert not task.is_running()


def test_the_window_closes_when_the_launcher_is_killed(display, tmp_path):
    with waiting(display, tmp_path) as (launcher, _):
        launcher.kill()
        launcher.wait()
        # The task's process holds the pipe open for as long as it lives.
        assert launcher.communicate(timeout=120)[0] == ""


@linux
def test_without_a_screen_there_is_one_message(display, tmp_path):
    line = [*RUN, "--preview", "--python", screen.python()]
    done = subprocess.run(line, env=screen.variables("", tmp_path), capture_output=True, text=True)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert "Could not open a window" in done.stderr


@linux
def test_offline_the_first_run_says_what_to_do(tmp_path):
    offline = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1", "XDG_DATA_HOME": str(tmp_path)}
    line = [*RUN, "--preview"]
    done = subprocess.run(line, env=os.environ | offline, capture_output=True, text=True)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert "The first run needs the internet" in done.stderr
    assert not list(tmp_path.rglob("installed.txt"))


@pytest.mark.parametrize("python", [sys.executable, "no-such-python", "."])
def test_a_python_without_psychopy_is_refused(python):
    with pytest.raises(InputError, match=r"is not a Python .* that has PsychoPy"):
        ideomotor.run("dots", preview=True, python=python)


def test_the_task_sees_none_of_the_cores_libraries(display):
    with pytest.raises(InputError, match="lacks the module jax"):
        environment.call(screen.python(), partial(import_module, "jax"))
