"""A quick reach, rewarded on the hand's or the eye's end point (Huang 2014, section 4.3)."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ideomotor_lab.designs import numbered
from ideomotor_lab.files import Row
from ideomotor_lab.tasks.base import Columns, GazeTask, Outcome, rows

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
        trials = numbered(self.design.blocks * self.design.block_length, self.design.block_length)
        condition = rng.permutation(CONDITIONS)[(trials["block"] - 1) % 2]
        return rows(trials | {"condition": condition, "wait": rng.uniform(*_WAITS, len(condition))})

    def practice_schedule(
        self, block: object, main: list[Row], rng: np.random.Generator
    ) -> list[Row]:
        """In the first block's condition, since that is the one explained."""
        waits = rng.uniform(*_WAITS, self.design.practice_trials)
        return [main[0] | {"wait": float(wait)} for wait in waits]

    def preview(self, main: list[Row]) -> list[Row]:
        return [plan for plan in main if plan["block"] <= 2 and plan["trial"] <= 2]

    @property
    def side(self) -> float:
        """The start lies this far left of the centre, in cm, and the target as far right."""
        return self.centimetres(self.design.amplitude / 2)

    def extent(self) -> tuple[float, float]:
        return 2 * self.side + 1, 4

    def prepare_block(self, first: Row) -> str:
        super().prepare_block(first)
        return self.stage.words("with_hand" if first["condition"] == "eye-hand" else "with_eyes")

    def _degrees(self, centimetres: ArrayLike) -> np.ndarray:
        return np.degrees(np.arctan(np.asarray(centimetres) / self.distance))

    def _error(self, place: ArrayLike, side: float) -> float:
        return math.dist(self._degrees(place), self._degrees((side, 0)))

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        stage, design, pointer = self.stage, self.design, self.stage.pointer
        by_hand = plan["condition"] == "eye-hand"

        def ready() -> bool:
            places = [self.gaze.position, *[(pointer.x, pointer.y)] * by_hand]
            return all(self._error(place, -self.side) <= design.tolerance for place in places)

        def draw(target: bool = False) -> None:
            if target:
                stage.disc(self.side, 0, 0.4)
            else:
                stage.ring(-self.side, 0, 0.4)
            stage.cursor() if by_hand else self.gaze.draw()

        self.await_steady(ready, plan["wait"], draw)
        stage.phase, onset = "stimulus", math.inf
        gaze, hand = [], []
        while stage.shown < onset + design.window + _LAG:
            draw(target=True)
            onset = min(onset, shown := stage.flip())
            gaze += self.gaze.fresh
            hand.append((shown, pointer.x, pointer.y))
        stage.clear()

        eye = np.reshape(gaze, (-1, 3))
        eye = eye[(eye[:, 0] >= onset) & (eye[:, 0] <= onset + design.window + 1e-3)]
        eye = eye if len(eye) else np.array([[onset, np.nan, np.nan]])
        frames, *path = np.transpose(hand)
        reached = [np.interp(onset + design.window, frames, axis) for axis in path]
        error = self._error(reached if by_hand else eye[-1, 1:], self.side)
        across = np.interp(eye[:, 0], frames, path[0] if by_hand else frames * np.nan)
        x, y, hand_x = self._degrees([eye[:, 1], eye[:, 2], across]).tolist()
        values = {"target": design.amplitude / 2, "gaze_source": self.gaze.name, "end_error": error}
        values["points"] = design.reward * (error <= design.tolerance)
        samples = {"time": (eye[:, 0] - onset).tolist(), "x": x, "y": y, "hand": hand_x}
        return Outcome(onset, values, samples)

    def mark(self, row: Row) -> None:
        self.stage.disc(self.side, 0, 0.4, "limegreen" if row["points"] else "red")
