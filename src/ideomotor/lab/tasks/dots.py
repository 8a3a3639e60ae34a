"""Reach to the side with more dots (Alonso-Diaz, Cantlon & Piantadosi 2015)."""

import math
from contextlib import ExitStack
from typing import Any, ClassVar

import numpy as np

from ideomotor.lab.files import Row
from ideomotor.lab.stage import Stage
from ideomotor.lab.tasks.base import Columns, Outcome, Task, rows
from ideomotor_lab.designs import dots

CLOUD, DOT, _GAP = 3.0, 0.22, 0.1
"""In cm: a cloud's radius, the radius of the more numerous dots, and the least gap."""
_TARGET, _START = 2.0, 0.6
_SETTLE = 0.15
"""Seconds of stillness on a target that end a reach, as a click or a lifted finger also does."""
_SIDES = {"left": -1, "right": 1}


def cloud(count: int, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Centres (count, 2) of dots that lie within the cloud and do not touch."""
    centres = np.empty((0, 2))
    while len(centres) < count:
        place = rng.uniform(radius - CLOUD, CLOUD - radius, 2)
        apart = np.hypot(*(centres - place).T) >= 2 * radius + _GAP
        if np.hypot(*place) <= CLOUD - radius and apart.all():
            centres = np.vstack([centres, place])
    return centres


def radii(plan: Row) -> list[float]:
    """The left and right dots' radii: alike, or such that both sides cover the same area."""
    counts = plan["n_left"], plan["n_right"]
    return [DOT * math.sqrt(max(counts) / each) if plan["equal_area"] else DOT for each in counts]


class Dots(Task):
    name = "dots"
    analysis = "fit {} --model reach"
    roles = ("time", "x", "n_left", "n_right")
    columns: ClassVar[Columns] = {
        "condition": ("The smaller number of dots over the larger", ""),
        "n_left": ("Dots on the left", ""),
        "n_right": ("Dots on the right", ""),
        "equal_area": ("1 if both sides' dots covered the same area", ""),
        "response": ("The target reached, if any", ""),
        "correct": ("1 if it had more dots", ""),
        "exposure": ("How long the dots were in fact shown", "s"),
        "lifted": ("1 if the finger or button was raised before the target", ""),
        "time": ("From the first frame of dots", "s"),
        "x": ("The pointer, rightward of the midline", "mm"),
        "y": ("The pointer, above the start", "mm"),
    }

    def schedule(self, rng: np.random.Generator) -> list[Row]:
        return rows(dots.schedule(rng, self.own.trials))

    def preview(self, main: list[Row]) -> list[Row]:
        return main[:5]

    def extent(self) -> tuple[float, float]:
        return 2 * (self.own.target_offset + _TARGET), self.own.reach + 2 * _TARGET

    def open(self, stage: Stage, cleanup: ExitStack) -> dict[str, Any]:
        self.stage, self._field = stage, stage.field(2 * dots.MOST_DOTS, "circle")
        self.start = (0.0, -self.own.reach / 2)
        self.targets = {
            side: (sign * self.own.target_offset, self.own.reach / 2)
            for side, sign in _SIDES.items()
        }
        return {}

    def _at(self, centre: tuple[float, float], radius: float) -> bool:
        return math.dist((self.stage.pointer.x, self.stage.pointer.y), centre) <= radius

    def _draw(self) -> None:
        for centre in self.targets.values():
            self.stage.ring(*centre, _TARGET, "gray")
        self.stage.ring(*self.start, _START)
        self.stage.cursor()

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        stage, own, pointer = self.stage, self.own, self.stage.pointer
        counts, sizes = (plan["n_left"], plan["n_right"]), radii(plan)
        middles = [(sign * (CLOUD + 1.2), own.reach / 2 - CLOUD) for sign in _SIDES.values()]
        clouds = zip(counts, sizes, middles, strict=True)
        centres = np.vstack([cloud(count, size, rng) + middle for count, size, middle in clouds])
        widths = 2 * np.repeat(sizes, counts)
        self.await_steady(lambda: self._at(self.start, _START), own.hold, self._draw)

        samples: dict[str, list[float]] = {"time": [], "x": [], "y": []}
        onset = offset = moved = math.inf
        place, response, lifted = None, None, False
        while response is None and stage.before(onset + own.timeout):
            visible = stage.before(onset + own.exposure)
            stage.phase, clicks = (
                "stimulus" if visible else "reach",
                (pointer.presses, pointer.releases),
            )
            self._draw()
            if visible:
                self._field(centres, widths)
            onset = min(onset, shown := stage.flip())
            offset = offset if visible else min(offset, shown)
            if place != (pointer.x, pointer.y):
                place, moved = (pointer.x, pointer.y), shown
            sample = (shown - onset, 10 * pointer.x, 10 * (pointer.y - self.start[1]))
            for column, value in zip(samples.values(), sample, strict=True):
                column.append(value)
            side = next((s for s, at in self.targets.items() if self._at(at, _TARGET)), None)
            if clicks != (pointer.presses, pointer.releases) or shown - moved >= _SETTLE:
                response = side
            lifted |= side is None and pointer.releases > clicks[1]
        stage.phase = "feedback"
        offset = min(offset, stage.flip())
        more = "right" if plan["n_right"] > plan["n_left"] else "left"
        values = {"response": response, "correct": response and response == more}
        return Outcome(onset, values | {"exposure": offset - onset, "lifted": lifted}, samples)
