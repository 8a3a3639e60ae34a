"""Running independent tasks on this machine's cores or on a Dask cluster, with a progress bar."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any, TypeVar

import loky
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from threadpoolctl import threadpool_limits

from ideomotor.errors import InputError

Task = TypeVar("Task")
Answer = TypeVar("Answer")


class Runner:
    """Where tasks run: on `workers` local cores (None is all), or on a Dask `scheduler`.

    `scheduler` is an address or a `distributed.Client`. A task must be a pure function of its
    argument, so that the answers do not depend on where or in what order it runs.
    """

    def __init__(
        self, workers: int | None = None, scheduler: Any = None, progress: bool = True
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}.")
        self.workers, self.scheduler, self.progress = workers, scheduler, progress
        self._place: _Cluster | _Cores | None = None

    @contextmanager
    def held(self) -> Iterator[_Cluster | _Cores]:
        """Keep the same workers, and what they have compiled, for every pass made inside."""
        if self._place is not None:
            yield self._place
            return
        with ExitStack() as stack:
            stack.enter_context(threadpool_limits(1))
            stack.callback(setattr, self, "_place", None)
            self._place = (
                _Cluster(stack, self.scheduler)
                if self.scheduler is not None
                else _Cores(stack, self.workers or loky.cpu_count())
            )
            yield self._place

    def each(
        self, function: Callable[[Task], Answer], tasks: Iterable[Task], total: int, doing: str
    ) -> Iterator[tuple[int, Answer]]:
        """Each task's position and answer, as it finishes. `tasks` is drawn on only as needed."""
        waiting = enumerate(tasks)
        running: dict[Future[Answer], int] = {}
        with ExitStack() as stack:
            advance = stack.enter_context(_bar(doing, total, self.progress))
            place = stack.enter_context(self.held())
            if isinstance(place, _Cores):
                place.expect(total)
            stack.callback(lambda: [future.cancel() for future in running])
            while True:
                for position, task in itertools.islice(waiting, max(place.room - len(running), 0)):
                    running[place.submit(function, task)] = position
                if not running:
                    return
                # The timeout notices a cluster that has grown, and lets Ctrl-C in on Windows.
                for future in wait(running, timeout=2, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
                    advance()

    def map(
        self, function: Callable[[Task], Answer], tasks: Iterable[Task], total: int, doing: str
    ) -> list[Answer]:
        """The answers in the tasks' order."""
        answers = dict(self.each(function, tasks, total, doing))
        return [answers[position] for position in range(len(answers))]


class _Cores:
    """Threads, then processes once a job proves long.

    Threads start at once and share compiled programs, but take turns at Python. Processes do not,
    but each takes seconds to start and memory to keep, so this one stays among the workers.
    """

    _LONG = 25.0
    """Seconds of work a core that repay starting processes."""

    def __init__(self, stack: ExitStack, count: int) -> None:
        self.room = 2 * count
        self._stack, self._count, self._left, self._earlier = stack, count, 0, 0.0
        self._threads = self._started(ThreadPoolExecutor(count))
        self._processes: Executor | None = None
        self._durations: list[float] = []
        self._here: list[Future[Any]] = []

    def expect(self, total: int) -> None:
        """Begin a pass. A job whose earlier passes were long is likely to have more to come."""
        self._left, self._earlier = total, self._earlier + sum(self._durations)
        self._durations = []

    def submit(self, function: Callable[[Task], Answer], task: Task) -> Future[Answer]:
        self._left -= 1
        self._here = [future for future in self._here if not future.done()]
        if self._processes is None and self._is_long():
            single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
            processes = loky.ProcessPoolExecutor(self._count - 1, timeout=20, env=single)
            self._stack.callback(processes.shutdown, kill_workers=True)
            self._processes, self._threads = processes, self._started(ThreadPoolExecutor(1))
        if self._processes is not None and len(self._here) >= 2:
            return self._processes.submit(function, task)

        def timed() -> Answer:
            start = time.perf_counter()
            answer = function(task)
            self._durations.append(time.perf_counter() - start)
            return answer

        self._here.append(future := self._threads.submit(timed))
        return future

    def _started(self, threads: Executor) -> Executor:
        self._stack.callback(threads.shutdown, cancel_futures=True)
        return threads

    def _is_long(self) -> bool:
        if self._count == 1 or len(self._durations) < 4:
            return False
        # The lower quartile, since the first tasks of each kind also compile.
        typical = sorted(self._durations[-200:])[min(len(self._durations), 200) // 4]
        return self._earlier + typical * self._left > self._LONG * self._count


class _Cluster:
    """An existing Dask cluster, which runs a lost worker's tasks again by itself."""

    def __init__(self, stack: ExitStack, scheduler: Any) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--scheduler needs Dask: install the extra "cluster".') from None
        if isinstance(scheduler, str):
            try:
                scheduler = stack.enter_context(Client(scheduler, timeout=10, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"No Dask scheduler answers at {scheduler} ({error}). Check the address, as in "
                    "tcp://HOST:8786."
                ) from None
        self._client, self._room, self._counted = scheduler, 0, -math.inf
        self.submit = scheduler.get_executor(pure=False).submit

    @property
    def room(self) -> int:
        """Twice the cluster's threads, and enough waiting tasks for an adaptive one to grow."""
        if time.monotonic() > self._counted + 2:
            self._room = max(32, 2 * sum(self._client.nthreads().values()))
            self._counted = time.monotonic()
        return self._room


@contextmanager
def _bar(doing: str, total: int, wanted: bool) -> Iterator[Callable[[], None]]:
    """A progress bar in a terminal or notebook, and the function that advances it."""
    console = Console(stderr=True)
    if wanted and console.is_jupyter:
        with _notebook_bar(doing, total) as advance:
            yield advance
        return
    columns = (doing, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    shown = wanted and console.is_terminal
    with Progress(*columns, console=console, disable=not shown, transient=True) as bar:
        line = bar.add_task(doing, total=total)
        yield lambda: bar.advance(line)


@contextmanager
def _notebook_bar(doing: str, total: int) -> Iterator[Callable[[], None]]:
    """The browser's own bar, since Rich's needs ipywidgets."""
    display = import_module("IPython.display").display
    handle, done = display({"text/plain": ""}, raw=True, display_id=True), 0

    def advance() -> None:
        nonlocal done
        done += 1
        if done % math.ceil(total / 100) == 0:
            bar = f'{doing} <progress value="{done}" max="{total}"></progress> {done}/{total}'
            handle.update({"text/html": bar}, raw=True)

    try:
        yield advance
    finally:
        handle.update({"text/plain": ""}, raw=True)
