"""PsychoPy's Python: making it or checking the lab's own, and calling a function in it."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

import ideomotor_lab
from ideomotor.errors import InputError

# PsychoPy omits esprima, which its eye trackers need; pip is for installing their plugins.
PACKAGES = ("psychopy-lib==2026.2.5", "esprima==4.0.1", "av>=17", "pygame-ce>=2.5", "pip")
_OR_NAME = "or name a Python that has PsychoPy with --python"
_PROBE = """import importlib.util, sys
print(sys.version_info >= (3, 10) and bool(importlib.util.find_spec("psychopy")))"""


def interpreter(python: str | os.PathLike[str] | None = None) -> Path:
    """The Python that was named, once it is seen to have PsychoPy; or ours, made on first use."""
    if python is None:
        return _made()
    path = shutil.which(Path(python).expanduser())
    probe = path and subprocess.run([path, "-c", _PROBE], capture_output=True, check=False)
    if not (path and probe and probe.stdout.strip() == b"True"):
        raise InputError(
            f"--python {python} is not a Python 3.10 to 3.12 that has PsychoPy. Name the program "
            "itself, which PsychoPy's shell shows as sys.executable, or drop --python."
        )
    return Path(path)


def _made() -> Path:
    home = user_data_path("ideomotor", appauthor=False, ensure_exists=True) / "psychopy"
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    # Written last, so that an installation that was cut short is finished the next time.
    receipt, wanted = home / "installed.txt", "\n".join(PACKAGES)
    with FileLock(home.with_suffix(".lock")):
        if not (python.exists() and receipt.exists() and receipt.read_text() == wanted):
            if not python.exists():
                _uv("venv", "--clear", "--no-project", "--python", ">=3.10,<3.13", home)
            print(f"Installing PsychoPy (about 1 GB, this once) in {home}", file=sys.stderr)
            _uv("pip", "install", "--compile-bytecode", "--python", python, *PACKAGES)
            receipt.write_text(wanted)
    return python


def _uv(*arguments: str | Path) -> None:
    try:
        from uv import find_uv_bin
    except ImportError:
        raise InputError(f'Install the extra "lab" (pip install ".[lab]"), {_OR_NAME}.') from None
    if subprocess.run([find_uv_bin(), *arguments], check=False).returncode:
        raise InputError(
            "PsychoPy could not be installed, for the reason above. The first run needs the "
            f"internet: connect and give the command again, {_OR_NAME}."
        )


def call[T](python: Path, function: Callable[[], T]) -> T | None:
    """The value of a function of `ideomotor_lab` under `python`, or None if that process dies.

    The process gets a copy of the package, since the libraries beside it are for another Python.
    It gets no signals from the terminal, so that it hears of Ctrl-C exactly once, from here.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        package = shutil.copytree(ideomotor_lab.__path__[0], folder / "ideomotor_lab")
        shutil.copy(package / "__main__.py", folder)
        (folder / "call").write_bytes(pickle.dumps(function))
        process = subprocess.Popen(
            [python, folder, str(os.getpid())],
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            process.wait()
        except KeyboardInterrupt:
            (folder / "interrupt").touch()
            process.wait()
        finally:
            process.kill()
        if not (folder / "reply").exists():
            return None
        reply = pickle.loads((folder / "reply").read_bytes())
    if isinstance(reply, ModuleNotFoundError):
        raise InputError(f"{python} lacks the module {reply.name}. Add it, or drop --python.")
    if isinstance(reply, BaseException):
        raise reply
    return reply
