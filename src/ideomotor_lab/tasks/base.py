"""What a task gives the runner: a schedule, practice, words, and one trial at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ideomotor_lab.files import Row
from ideomotor_lab.gaze import MouseGaze, Tracker
from ideomotor_lab.stage import Stage

Columns = dict[str, tuple[str, str]]
"""Each column's meaning and unit."""


@dataclass
class Outcome:
    """A trial's values, and those of its samples. `onset` is its time 0 on the task's clock."""

    onset: float
    values: Row
    samples: Mapping[str, Sequence[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Practice:
    """A block that is repeated until the share of right answers reaches `criterion`."""

    trials: int
    criterion: float = 0.0
    coherence: float = math.nan


def rows(columns: Mapping[str, ArrayLike]) -> list[Row]:
    """A design's columns as a plain dictionary per trial. A single value holds for all."""
    cells = [column.tolist() for column in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def series(samples: Sequence[Sequence[float]], *names: str) -> dict[str, Sequence[float]]:
    """A trial's samples as named columns."""
    return dict(zip(names, zip(*samples, strict=True), strict=True))


class Task:
    """A task with its settings. Only `open` and what follows it need the `stage`."""

    name: ClassVar[str]
    analysis: ClassVar[str]
    """The command that reads its output, with {} for the folder."""
    columns: ClassVar[Columns]
    roles: ClassVar[tuple[str, ...]]
    """The columns that tell a reader which paradigm the file is for."""
    edition = 2
    """Of the designs. A study that version 0.2.0 began has 1, and keeps its car and speeds."""
    stage: Stage

    def __init__(self, settings: dict[str, Row]) -> None:
        self.design = SimpleNamespace(**settings[self.name])
        self.distance = settings["screen"]["distance"]

    def schedule(self, rng: np.random.Generator) -> list[Row]:
        """Every trial in order, with its `block` and `trial`."""
        raise NotImplementedError

    def extent(self) -> tuple[float, float]:
        """The width and height of screen that it needs, in cm."""
        raise NotImplementedError

    def open(self) -> Row:
        """Make the stimuli and calibrate the devices, and describe those for the sidecar."""
        raise NotImplementedError

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        raise NotImplementedError

    def instructions(self, first: Row) -> str:
        return self.stage.words(self.name.replace("-", "_"))

    def practice(self) -> list[Practice]:
        """One block; or in a task with moving dots, one for each coherence."""
        design = self.design
        if isinstance(design.practice_trials, int):
            return [Practice(design.practice_trials)] if design.practice_trials else []
        columns = design.practice_trials, design.practice_criteria, design.practice_coherences
        return [Practice(*block) for block in zip(*columns, strict=False) if block[0]]

    def practice_schedule(
        self, block: Practice, main: list[Row], rng: np.random.Generator
    ) -> list[Row]:
        """The trials of one attempt. The runner numbers them."""
        return [main[index] for index in rng.integers(len(main), size=block.trials)]

    def preview(self, main: list[Row]) -> list[Row]:
        """A few trials that show what the task is like."""
        return main[:3]

    def prepare_block(self, first: Row) -> str:
        """Get ready for a block, and give what the participant should be told about it."""
        return ""

    def feedback(self, row: Row, total: float) -> None:
        """What follows a trial once it is saved. `total` is the points so far."""

    def centimetres(self, degrees: float) -> float:
        """How far from the screen's centre an angle lies."""
        return self.distance * math.tan(math.radians(degrees))

    def await_steady(
        self, holds: Callable[[], bool], seconds: float, draw: Callable[[], None]
    ) -> None:
        """Show a picture until a condition has held for so long."""
        self.stage.phase, since = "start", math.inf
        while since == math.inf or self.stage.before(since + seconds):
            draw()
            shown = self.stage.flip()
            since = min(since, shown) if holds() else math.inf


class GazeTask(Task):
    """A task that follows the eyes, and gives points."""

    def open(self) -> Row:
        name = self.stage.devices["gaze"]
        self.gaze = (MouseGaze if name == "mouse" else Tracker)(self.stage)
        if name == "mouse":
            self.stage.page("mouse_gaze")
        return {"Gaze": name}

    def prepare_block(self, first: Row) -> str:
        self.gaze.calibrate()
        return ""

    def mark(self, row: Row) -> None:
        """Draw where the target was."""
        raise NotImplementedError

    def feedback(self, row: Row, total: float) -> None:
        stage, name = self.stage, f"{self.name.replace('-', '_')}_feedback"
        text = stage.words(name, points=round(row["points"]), total=round(total))
        end = stage.now() + self.design.feedback
        stage.hold(end, lambda: self.mark(row), lambda: stage.text(text))
