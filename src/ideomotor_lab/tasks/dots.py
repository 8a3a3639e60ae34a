"""Reach to the side with more dots (Alonso-Diaz, Cantlon & Piantadosi 2015)."""

import math
from typing import ClassVar

import numpy as np

from ideomotor_lab.designs import dots
from ideomotor_lab.files import Row
from ideomotor_lab.tasks.base import Columns, Outcome, Task, rows, series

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
    return [DOT * math.sqrt(max(counts) / n) if plan["equal_area"] else DOT for n in counts]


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
        return rows(dots.schedule(rng, self.design.trials))

    def preview(self, main: list[Row]) -> list[Row]:
        return main[:5]

    def extent(self) -> tuple[float, float]:
        return 2 * (self.design.target_offset + _TARGET), self.design.reach + 2 * _TARGET

    def open(self) -> Row:
        self._field = self.stage.field(2 * dots.MOST_DOTS, "circle")
        offset, height = self.design.target_offset, self.design.reach / 2
        self.start = (0.0, -height)
        self.targets = {side: (sign * offset, height) for side, sign in _SIDES.items()}
        return {}

    def _at(self, centre: tuple[float, float], radius: float) -> bool:
        return math.dist((self.stage.pointer.x, self.stage.pointer.y), centre) <= radius

    def _draw(self) -> None:
        for centre in self.targets.values():
            self.stage.ring(*centre, _TARGET, "gray")
        self.stage.ring(*self.start, _START)
        self.stage.cursor()

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        stage, design, pointer = self.stage, self.design, self.stage.pointer
        counts, sizes = (plan["n_left"], plan["n_right"]), radii(plan)
        middles = [(sign * (CLOUD + 1.2), design.reach / 2 - CLOUD) for sign in _SIDES.values()]
        clouds = zip(counts, sizes, middles, strict=True)
        centres = np.vstack([cloud(count, size, rng) + middle for count, size, middle in clouds])
        widths = 2 * np.repeat(sizes, counts)
        self.await_steady(lambda: self._at(self.start, _START), design.hold, self._draw)

        samples = []
        onset = offset = moved = math.inf
        place, response, lifted = None, None, False
        while response is None and stage.before(onset + design.timeout):
            visible = stage.before(onset + design.exposure)
            stage.phase = "stimulus" if visible else "reach"
            clicks = pointer.presses, pointer.releases
            self._draw()
            if visible:
                self._field(centres, widths)
            onset = min(onset, shown := stage.flip())
            offset = offset if visible else min(offset, shown)
            if place != (pointer.x, pointer.y):
                place, moved = (pointer.x, pointer.y), shown
            samples.append((shown - onset, 10 * pointer.x, 10 * (pointer.y - self.start[1])))
            side = next((s for s, at in self.targets.items() if self._at(at, _TARGET)), None)
            if clicks != (pointer.presses, pointer.releases) or shown - moved >= _SETTLE:
                response = side
            lifted |= side is None and pointer.releases > clicks[1]
        offset = min(offset, stage.clear())
        more = "right" if plan["n_right"] > plan["n_left"] else "left"
        values: Row = {"response": response, "correct": response and response == more}
        values |= {"exposure": offset - onset, "lifted": lifted}
        return Outcome(onset, values, series(samples, "time", "x", "y"))
