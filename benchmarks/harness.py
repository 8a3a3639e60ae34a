"""What a row uses: timed processes, peers' environments and the figures that it reports.

Peers' interpreters import this module too, so its top level needs only the standard library.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# Copied now, since importing ideomotor sets XLA's options, which a peer must not inherit.
_VARIABLES = dict(os.environ)
# Idle threads spin, which would add to a peer's CPU time.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC"], "1"
)
_CALL = """
import importlib, json, pathlib, sys
module, name, arguments, answer = sys.argv[1:]
value = getattr(importlib.import_module(module), name)(**json.loads(arguments))
pathlib.Path(answer).write_text(json.dumps(value, default=lambda array: array.tolist()))
"""


class BenchmarkError(Exception):
    """A row could not run, or its two sides disagree."""


def require(condition: object, message: str) -> None:
    """Fail the row unless `condition` holds: a fast wrong answer earns no figure."""
    if not condition:
        raise BenchmarkError(message)


@dataclass(frozen=True)
class Cost:
    """CPU seconds, wall seconds and peak bytes, over all threads and child processes."""

    cpu: float
    wall: float
    memory: float = 0.0

    def __mul__(self, factor: float) -> Cost:
        return Cost(self.cpu * factor, self.wall * factor, self.memory)

    def __truediv__(self, count: float) -> Cost:
        return self * (1 / count)


def timed[T](work: Callable[[], T], seconds: float = 0.0) -> tuple[T, tuple[float, float]]:
    """The value of `work()` and its mean (CPU, wall) time, repeating it for `seconds` of CPU."""
    cpu, wall, calls = time.process_time(), time.perf_counter(), 0
    while not calls or time.process_time() - cpu < seconds:
        value, calls = work(), calls + 1
    return value, ((time.process_time() - cpu) / calls, (time.perf_counter() - wall) / calls)


@dataclass(frozen=True)
class Comparison:
    """Both sides' cost of the same work. The target is for the peer's CPU time over ours."""

    work: str
    ours: Cost
    peer_name: str
    peer: Cost
    target: float | None
    note: str = ""


@dataclass(frozen=True)
class Limit:
    """A figure of ours alone, which should be at most `target`, or at least that."""

    work: str
    value: float
    unit: str
    target: float | None
    cost: Cost | None = None
    at_least: bool = False
    note: str = ""


@dataclass(frozen=True)
class Timings:
    """What one piece of our work costs, by the way in which it was run. It has no target."""

    work: str
    costs: Mapping[str, Cost]


@dataclass(frozen=True)
class Peer:
    """An environment with the packages of peers/NAME.txt, on this Python."""

    name: str

    def interpreter(self) -> Path:
        """Its Python, installed on first use and again when the pins change."""
        pins = HERE / "peers" / f"{self.name}.txt"
        home = HERE / ".environments" / f"{self.name}-{sysconfig.get_python_version()}"
        python, installed = home / "bin" / "python", home / "installed.txt"
        if not installed.exists() or installed.read_text() != pins.read_text():
            from uv import find_uv_bin

            print(f"Installing {self.name} in {home}", file=sys.stderr)
            for step in (
                ["venv", "--clear", "--no-project", "--python", sys.executable, home],
                ["pip", "install", "--compile-bytecode", "--python", python, "-r", pins],
            ):
                done = subprocess.run([find_uv_bin(), "--quiet", *step])
                require(not done.returncode, f"Could not install {pins}.")
            installed.write_text(pins.read_text())
        return python


def _watch_memory(pid: int, sizes: list[int], done: threading.Event) -> None:
    """Note the summed resident size of a process and its descendants, ten times a second."""
    import psutil

    while not done.wait(0.1):
        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            family = [parent, *parent.children(recursive=True)]
            sizes.append(sum(member.memory_info().rss for member in family))


@dataclass(frozen=True)
class Bench:
    """Runs each side in a process of its own, in the scratch `folder`, where they share files.

    Each process starts cold, with an empty JAX cache, unless it names a `cache` used before.
    `full` asks that a slow peer do all of the work, and not a sample of it.
    """

    folder: Path
    full: bool = False

    def command(
        self,
        arguments: Sequence[object],
        cache: str | None = None,
        variables: Mapping[str, str] | None = None,
        statuses: Collection[int] = (0,),
    ) -> Cost:
        """Run any program, and measure the whole process. A `cache` of "" sets none."""
        words = [str(argument) for argument in arguments]
        environment = _VARIABLES | dict(variables or {})
        if cache != "":
            path = self.folder / f"cache-{cache}" if cache else tempfile.mkdtemp(dir=self.folder)
            # As ideomotor sets up its own cache, but elsewhere.
            environment["JAX_COMPILATION_CACHE_DIR"] = str(path)
            environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        with tempfile.TemporaryFile("w+") as log:
            began = time.perf_counter()
            process = subprocess.Popen(
                words, cwd=self.folder, env=environment, stdout=log, stderr=log
            )
            sizes, done = [0], threading.Event()
            watched = (process.pid, sizes, done)
            threading.Thread(target=_watch_memory, args=watched, daemon=True).start()
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - began
            done.set()
            process.returncode = os.waitstatus_to_exitcode(status)
            log.seek(0)
            failure = f"{words[0]} exited with {process.returncode}:\n{log.read()[-4000:]}"
        require(process.returncode in statuses, failure)
        memory = max(*sizes, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
        return Cost(usage.ru_utime + usage.ru_stime, wall, memory)

    def forget(self, cache: str) -> None:
        """Empty a named cache, so that its next process starts cold."""
        shutil.rmtree(self.folder / f"cache-{cache}", ignore_errors=True)

    def ideomotor(self, line: str | Sequence[str], cache: str | None = None) -> Cost:
        """Run one of our commands, given as words or a line of them. Unreliable fits may exit 3."""
        words = line.split() if isinstance(line, str) else line
        return self.command([sys.executable, "-m", "ideomotor", *words], cache, statuses=(0, 3))

    def call(
        self,
        function: Callable[..., Any],
        peer: Peer | None = None,
        cache: str | None = None,
        **arguments: Any,
    ) -> Any:
        """A row's top-level `function`, run on one thread in a peer's environment or in ours.

        Arguments and the answer travel as JSON, with arrays as lists.
        """
        python, answer = peer.interpreter() if peer else sys.executable, self.folder / "answer.json"
        where = [function.__module__, function.__name__]
        self.command(
            [python, "-c", _CALL, *where, json.dumps(arguments), answer],
            "" if peer else cache,
            _ONE_THREAD | {"PYTHONPATH": str(HERE.parent)},
        )
        return json.loads(answer.read_text())
