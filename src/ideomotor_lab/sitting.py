"""One sitting at a task: instructions, practice to criterion, blocks and breaks.

Nothing is remembered between sittings but the saved trials. The whole course is gone through again,
and those trials are passed over.
"""

import gc
import hashlib
from collections.abc import Sequence
from itertools import count, groupby

import numpy as np

from ideomotor_lab.files import Files, Row, add_trial, saved_trials
from ideomotor_lab.tasks.base import Columns, Task

_FIRST: Columns = {"block": ("The block, from 1", ""), "trial": ("The trial's number", "")}
_LAST: Columns = {
    "onset": ("The trial's time 0 on the session's clock", "s"),
    "dropped_frames": ("Screen refreshes missed from the onset to the trial's end", ""),
    "sitting": ("1, and one more each time that the run was resumed", ""),
}


def columns(task: Task) -> Columns:
    """Every column of a task's table, in order."""
    return _FIRST | task.columns | _LAST


def generator(*parts: object) -> np.random.Generator:
    """Random numbers that depend on these values and on nothing else."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "big"))


class Sitting:
    """Plays what is left of `schedule`. `identity` seeds the practice and each trial's stimulus."""

    def __init__(
        self, task: Task, schedule: list[Row], files: Files, identity: Sequence[object]
    ) -> None:
        self.task, self.schedule, self.files, self.identity = task, schedule, files, identity
        self.columns = list(columns(task))
        self.paths = {"practice": files.practice, "main": files.data}
        self.saved = {part: saved_trials(path, self.columns) for part, path in self.paths.items()}
        self.number = 1
        self.frames = self.dropped = 0

    @property
    def left(self) -> list[Row]:
        """The trials after the last one saved."""
        last = [(row["block"], row["trial"]) for row in self.saved["main"][-1:]] or [(0, 0)]
        return [plan for plan in self.schedule if (plan["block"], plan["trial"]) > last[0]]

    def points(self, part: str = "main") -> float:
        return sum(row.get("points") or 0 for row in self.saved[part])

    def play(self, practise: bool, blocks: int | None) -> None:
        """Everything that is left, or up to so many `blocks` of it."""
        stage = self.task.stage
        stage.page("instructions", self.task.instructions(self.schedule[0]))
        if practise and not self.saved["main"]:
            self._practise()
        numbers = list(dict.fromkeys(plan["block"] for plan in self.schedule))
        left = [list(plans) for _, plans in groupby(self.left, lambda plan: plan["block"])]
        for index, plans in enumerate(left[:blocks]):
            if index:
                stage.page("rest")
            number = numbers.index(plans[0]["block"]) + 1
            self._block("main", plans, stage.words("block", number=number, count=len(numbers)))

    def farewell(self) -> None:
        stage, scored = self.task.stage, "points" in self.columns
        name = "paused" if self.left else "end_points" if scored else "end"
        stage.page("end", stage.words(name, total=round(self.points())))

    def _practise(self) -> None:
        stage, levels, attempts = self.task.stage, self.task.practice(), count(1)
        for level, block in enumerate(levels, start=1):
            heading = stage.words("practice", number=level, count=len(levels))
            for attempt in attempts:
                rng = generator(*self.identity, "practice", attempt)
                drawn = enumerate(self.task.practice_schedule(block, self.schedule, rng), start=1)
                plans = [plan | {"block": attempt, "trial": trial} for trial, plan in drawn]
                if left := plans[len(self._marks(attempt)) :]:
                    self._block("practice", left, heading)
                share = float(np.mean(self._marks(attempt)))
                if share >= block.criterion - 1e-9:
                    break
                percents = {"percent": int(100 * share), "criterion": round(100 * block.criterion)}
                heading = stage.words("practice_again", **percents)

    def _marks(self, attempt: int) -> list[float]:
        saved = self.saved["practice"]
        return [row.get("correct") or 0 for row in saved if row["block"] == attempt]

    def _block(self, part: str, plans: list[Row], heading: str) -> None:
        self.task.stage.page("block", heading, self.task.prepare_block(plans[0]))
        for plan in plans:
            self._trial(part, plan)

    def _trial(self, part: str, plan: Row) -> None:
        stage, labels = self.task.stage, {name: plan[name] for name in _FIRST}
        rng = generator(*self.identity, part, *labels.values())
        stage.start_log()
        outcome = self.task.trial(plan, rng)
        frames = stage.end_log()
        dropped = sum(frame.dropped for frame in frames if frame.time > outcome.onset)
        row = plan | outcome.values
        row |= {"onset": outcome.onset, "dropped_frames": dropped, "sitting": self.number}
        add_trial(self.paths[part], self.columns, row, outcome.samples)
        self.saved[part].append(labels | {name: row.get(name) for name in ("correct", "points")})
        self.files.add_frames({"sitting": self.number, "part": part, **labels}, frames)
        self.frames += len(frames)
        self.dropped += sum(frame.dropped for frame in frames)
        gc.collect()  # Now, and so not during the next trial.
        self.task.feedback(row, self.points(part))
