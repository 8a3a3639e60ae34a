"""What a task gives the runner: a schedule, practice, words, and one trial at a time."""

import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ideomotor.lab.files import Row
from ideomotor.lab.gaze import MouseGaze, Tracker
from ideomotor.lab.settings import Settings
from ideomotor.lab.stage import Stage
from ideomotor.tables import EXCLUDED, public

Columns = dict[str, tuple[str, str]]
"""Each column's meaning and unit."""


@dataclass
class Outcome:
    """A trial's values, and those of its samples. `onset` is its time 0 on the task's clock."""

    onset: float
    values: Row
    samples: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Practice:
    """A block that is repeated until the share of right answers reaches `criterion`."""

    trials: int
    criterion: float = 0.0
    coherence: float = math.nan


def rows(columns: Mapping[str, Any] | pd.DataFrame) -> list[Row]:
    """A design's columns as a plain dictionary per trial."""
    return public(pd.DataFrame(columns)).drop(columns=EXCLUDED, errors="ignore").to_dict("records")


class Task:
    """A task with its settings. Only `open` and what follows it need a window."""

    name: ClassVar[str]
    analysis: ClassVar[str]
    """The command that reads its output, with {} for the folder."""
    columns: ClassVar[Columns]
    roles: ClassVar[tuple[str, ...]]
    """The columns that tell a reader which paradigm the file is for."""
    stage: Stage

    def __init__(self, settings: Settings) -> None:
        self.own = SimpleNamespace(**settings[self.name])
        self.devices, self.distance = settings["devices"], settings["screen"]["distance"]

    def schedule(self, rng: np.random.Generator) -> list[Row]:
        """Every trial in order, with its `block` and `trial`."""
        raise NotImplementedError

    def extent(self) -> tuple[float, float]:
        """The width and height of screen that it needs, in cm."""
        raise NotImplementedError

    def open(self, stage: Stage, cleanup: ExitStack) -> dict[str, Any]:
        """Make the stimuli and calibrate the devices, and describe those for the sidecar."""
        raise NotImplementedError

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        raise NotImplementedError

    def instructions(self, first: Row) -> str:
        return self.stage.words(self.name.replace("-", "_"))

    def practice(self) -> list[Practice]:
        return [Practice(self.own.practice_trials)] if self.own.practice_trials else []

    def practice_schedule(
        self, block: Practice, main: list[Row], rng: np.random.Generator
    ) -> list[Row]:
        """The trials of one attempt. The runner numbers them."""
        return [main[each] for each in rng.integers(len(main), size=block.trials)]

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
    """A task that follows the eyes."""

    def open(self, stage: Stage, cleanup: ExitStack) -> dict[str, Any]:
        self.stage, name = stage, self.devices["gaze"]
        self.gaze = MouseGaze(stage) if name == "mouse" else Tracker(stage, self.devices, cleanup)
        if name == "mouse":
            stage.page("mouse_gaze", stage.words("mouse_gaze"))
        return {"Gaze": name}

    def prepare_block(self, first: Row) -> str:
        self.gaze.calibrate()
        return ""


def graded_practice(own: SimpleNamespace) -> list[Practice]:
    """The practice blocks of a task with moving dots."""
    blocks = zip(own.practice_trials, own.practice_criteria, own.practice_coherences, strict=False)
    return [Practice(*block) for block in blocks if block[0]]
