"""Running independent tasks on this machine's cores or on a Dask cluster, with a progress bar."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

from ideomotor.errors import InputError

Task = TypeVar("Task")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Runner:
    """Where tasks run: on `workers` local cores (None is all), or on a Dask `scheduler`.

    `scheduler` is an address or a `distributed.Client`. A task must be a pure function of its
    argument, so that the answers do not depend on where or in what order it runs.
    """

    workers: int | None = None
    scheduler: Any = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers must be at least 1, not {self.workers}.")

    def each(
        self, function: Callable[[Task], Answer], tasks: Iterable[Task], total: int, doing: str
    ) -> Iterator[tuple[int, Answer]]:
        """Each task's position and answer, as it finishes. `tasks` is drawn on only as needed."""
        console = Console(stderr=True)
        shown = self.progress and (sys.stderr.isatty() or console.is_jupyter)
        columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
        columns += Progress.get_default_columns()[3:]
        with (
            self._executor() as (executor, width),
            Progress(*columns, console=console, disable=not shown, transient=True) as bar,
        ):
            line = bar.add_task(doing, total=total)
            waiting = enumerate(tasks)
            running: dict[Future[Answer], int] = {}
            try:
                while True:
                    for position, task in itertools.islice(waiting, width - len(running)):
                        running[executor.submit(function, task)] = position
                    if not running:
                        return
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield running.pop(future), future.result()
                        bar.advance(line)
            finally:
                for future in running:
                    future.cancel()

    def map(
        self, function: Callable[[Task], Answer], tasks: Iterable[Task], total: int, doing: str
    ) -> list[Answer]:
        """The answers in the tasks' order."""
        answers = dict(self.each(function, tasks, total, doing))
        return [answers[position] for position in range(len(answers))]

    @contextmanager
    def _executor(self) -> Iterator[tuple[Executor, int]]:
        """An executor, and how many tasks to keep in its hands."""
        with ExitStack() as stack:
            count = self.workers or _cores()
            stack.enter_context(threadpool_limits(1))
            yield stack.enter_context(ThreadPoolExecutor(count)), 2 * count


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
