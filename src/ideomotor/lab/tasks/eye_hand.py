"""A quick reach, rewarded on the hand's or the eye's end point (Huang 2014, section 4.3)."""

import math
from typing import ClassVar

import numpy as np

from ideomotor.lab.files import Row
from ideomotor.lab.tasks.base import Columns, GazeTask, Outcome, rows

CONDITIONS = ("eye-hand", "eyes-only")
_WAITS = (0.5, 1.0)
_LAG = 0.05
"""Seconds after the window, in which a tracker's last samples arrive."""


class EyeHand(GazeTask):
    name = "eye-hand"
    analysis = "measure eye {}"
    roles = ("time", "x", "target", "hand")
    columns: ClassVar[Columns] = {
        "condition": ("eye-hand (the hand is rewarded) or eyes-only", ""),
        "end_error": ("From the rewarded end point to the target", "deg"),
        "points": ("The trial's score", ""),
        "gaze_source": ("tracker or mouse", ""),
        "time": ("From the target's first frame", "s"),
        "x": ("Gaze, rightward of the screen's centre", "deg"),
        "y": ("Gaze, above the screen's centre", "deg"),
        "target": ("The target, rightward of the screen's centre", "deg"),
        "hand": ("The pointer likewise, interpolated between frames", "deg"),
    }

    def schedule(self, rng: np.random.Generator) -> list[Row]:
        block, trial = np.divmod(
            np.arange(self.own.blocks * self.own.block_length), self.own.block_length
        )
        condition = rng.permutation(CONDITIONS)[block % 2]
        wait = rng.uniform(*_WAITS, len(trial))
        return rows({"block": block + 1, "trial": trial + 1, "condition": condition, "wait": wait})

    def practice_schedule(
        self, block: object, main: list[Row], rng: np.random.Generator
    ) -> list[Row]:
        """In the first block's condition, since that is the one explained."""
        waits = rng.uniform(*_WAITS, self.own.practice_trials)
        return [main[0] | {"wait": float(wait)} for wait in waits]

    def preview(self, main: list[Row]) -> list[Row]:
        return [plan for plan in main if plan["block"] <= 2 and plan["trial"] <= 2]

    @property
    def side(self) -> float:
        """The start lies this far left of the centre, in cm, and the target as far right."""
        return self.centimetres(self.own.amplitude / 2)

    def extent(self) -> tuple[float, float]:
        return 2 * self.side + 1, 4

    def prepare_block(self, first: Row) -> str:
        super().prepare_block(first)
        return self.stage.words("with_hand" if first["condition"] == "eye-hand" else "with_eyes")

    def _degrees(self, centimetres: np.ndarray | tuple[float, ...]) -> np.ndarray:
        return np.degrees(np.arctan(np.asarray(centimetres) / self.distance))

    def _error(self, place: tuple[float, float], side: float) -> float:
        return math.dist(self._degrees(place), self._degrees((side, 0)))

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        stage, own, pointer = self.stage, self.own, self.stage.pointer
        by_hand = plan["condition"] == "eye-hand"

        def ready() -> bool:
            places = [self.gaze.position, *[(pointer.x, pointer.y)] * by_hand]
            return all(self._error(place, -self.side) <= own.tolerance for place in places)

        def draw(target: bool = False) -> None:
            if target:
                stage.disc(self.side, 0, 0.4)
            else:
                stage.ring(-self.side, 0, 0.4)
            stage.cursor() if by_hand else self.gaze.draw()

        self.await_steady(ready, plan["wait"], draw)
        stage.phase, onset = "stimulus", math.inf
        gaze, hand = [], []
        while stage.shown < onset + own.window + _LAG:
            draw(target=True)
            onset = min(onset, shown := stage.flip())
            gaze += self.gaze.fresh
            hand.append((shown, pointer.x, pointer.y))
        stage.phase = "feedback"
        stage.flip()

        eye = np.reshape(gaze, (-1, 3))
        eye = eye[(eye[:, 0] >= onset) & (eye[:, 0] <= onset + own.window + 1e-3)]
        eye = eye if len(eye) else np.array([[onset, np.nan, np.nan]])
        frames, *path = np.transpose(hand)
        reached = [float(np.interp(onset + own.window, frames, each)) for each in path]
        error = self._error(tuple(reached if by_hand else eye[-1, 1:]), self.side)  # type: ignore[arg-type]
        series = {
            "time": eye[:, 0] - onset,
            "x": self._degrees(eye[:, 1]),
            "y": self._degrees(eye[:, 2]),
            "hand": self._degrees(
                np.interp(eye[:, 0], frames, path[0] if by_hand else frames * np.nan)
            ),
        }
        values = {"target": own.amplitude / 2, "gaze_source": self.gaze.name, "end_error": error}
        values["points"] = own.reward * (error <= own.tolerance)
        return Outcome(onset, values, {name: each.tolist() for name, each in series.items()})

    def feedback(self, row: Row, total: float) -> None:
        stage = self.stage
        text = stage.words("eye_hand_feedback", points=row["points"], total=round(total))

        def draw() -> None:
            stage.disc(self.side, 0, 0.4, "limegreen" if row["points"] else "red")
            stage.text(text)

        stage.hold(stage.now() + self.own.feedback, draw)
