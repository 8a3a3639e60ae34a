"""Which of three patches moves the target's way? (Huang 2014, section 2.3)"""

import math
from typing import ClassVar

import numpy as np

from ideomotor_lab.designs import search
from ideomotor_lab.files import Row
from ideomotor_lab.tasks.base import Columns, GazeTask, Outcome, Practice, rows
from ideomotor_lab.tasks.moving_dots import Patch

ANGLES = (45, 165, 285)
"""Of locations 1, 2 and 3, in degrees anticlockwise from the right."""
_CENTRE = 0.35
"""Gaze within this share of the eccentricity is on the cross; beyond, on the nearest patch."""
_BAR_SECONDS, _BAR_LENGTH = 8.0, 6.0


class Search(GazeTask):
    name = "search"
    analysis = "fit {} --model dbm-max --model dbm-match"
    roles = ("target", "choice", "second_choice")
    columns: ClassVar[Columns] = {
        "condition": ("biased (1:3:9) or uniform (1:1:1)", ""),
        "coherence": ("The share of dots that move together", ""),
        "direction": ("The target's direction of motion", ""),
        "target": ("The target's location: 1 upper right, 2 left, 3 below", ""),
        "choice": ("The location fixated first", ""),
        "second_choice": ("The location fixated next", ""),
        "final_choice": ("The location last fixated when space was pressed", ""),
        "correct": ("1 if that was the target", ""),
        "rt": ("From the first fixation to the space bar", "s"),
        "first_fixation_at": ("From the onset to the first fixation", "s"),
        "fixations": ("Every location fixated, in order", ""),
        "switches": ("Moves from one patch to another", ""),
        "points": ("The trial's score", ""),
        "gaze_source": ("tracker or mouse", ""),
    }

    def schedule(self, rng: np.random.Generator) -> list[Row]:
        trials, direction = search.schedule(rng, self.design.trials), self.design.direction
        if direction == "either":
            direction = str(rng.choice(["left", "right"]))
        return rows(trials | {"coherence": self.design.coherence, "direction": direction})

    def practice_schedule(
        self, block: Practice, main: list[Row], rng: np.random.Generator
    ) -> list[Row]:
        rates = np.tile(rng.choice(search.block_rates()), (block.trials, 1))
        motion = {"coherence": block.coherence, "direction": main[0]["direction"]}
        return rows(search.targets(rates, rng) | motion)

    def preview(self, main: list[Row]) -> list[Row]:
        levels = (1.0, 0.5, 0.3, self.design.coherence)
        return [plan | {"coherence": level} for plan, level in zip(main, levels, strict=False)]

    def extent(self) -> tuple[float, float]:
        reach = self.centimetres(self.design.eccentricity + self.design.diameter / 2)
        return 2 * reach + 4, 2 * reach

    def open(self) -> Row:
        design = self.design
        self._radius = self.centimetres(design.eccentricity)
        turns = np.radians(ANGLES)
        self.centres = [(self._radius * math.cos(a), self._radius * math.sin(a)) for a in turns]
        self._size = self.centimetres(design.diameter / 2)
        self._patch = Patch(self.stage, design, 2 * self._size / design.diameter)
        return super().open()

    def instructions(self, first: Row) -> str:
        return self.stage.words("search", direction=self.stage.words(f"{first['direction']}_word"))

    def _looked_at(self) -> int | None:
        """A location from 1; 0 for the cross; None if the eye is lost or far from all of them."""
        away = math.hypot(*self.gaze.position)
        if away < _CENTRE * self._radius:
            return 0
        if not away < self._radius + 2 * self._size:
            return None
        return 1 + int(np.argmin([math.dist(self.gaze.position, at) for at in self.centres]))

    def _draw_cross(self) -> None:
        self.stage.cross()
        self.gaze.draw()

    def _draw(self, plan: Row, fixated: int, seconds: float) -> None:
        for location, centre in enumerate(self.centres, start=1):
            if location == fixated:
                rightward = (location == int(plan["target"])) == (plan["direction"] == "right")
                self._patch.draw(plan["coherence"], 1 if rightward else -1, centre)
            else:
                self.stage.disc(*centre, 0.12)
        length = _BAR_LENGTH * (1 - seconds / _BAR_SECONDS)
        colour = "limegreen" if length > 0 else "red"
        self.stage.box(1 - self.stage.width / 2, length / 2, 0.5, abs(length), colour)
        self.gaze.draw()

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        stage = self.stage
        self.await_steady(lambda: self._looked_at() == 0, self.design.fixation, self._draw_cross)
        stage.phase, onset, began, key = "stimulus", math.inf, math.inf, None
        visits: list[int] = []
        candidate: int | None = 0
        fixated, since = 0, stage.shown
        while key is None:
            self._draw(plan, fixated, max(stage.upcoming - began, 0))
            onset = min(onset, shown := stage.flip())
            if fixated:  # Its dots are now on the screen.
                began = min(began, shown)
                visits += [fixated] * (visits[-1:] != [fixated])
            key = stage.pressed("space", since=began)
            # A blink or a passing saccade is too short to count.
            if (place := self._looked_at()) != candidate:
                candidate, since = place, shown
            dwelt = shown - since >= self.design.dwell - 1e-3
            if dwelt and candidate is not None and candidate != fixated:
                fixated = candidate
                self._patch.restart(rng)
        stage.clear()
        rt, correct = key[1] - began, visits[-1] == int(plan["target"])
        values = {
            "choice": visits[0],
            "second_choice": visits[1] if len(visits) > 1 else None,
            "final_choice": visits[-1],
            "correct": correct,
            "rt": rt,
            "first_fixation_at": began - onset,
            "fixations": ">".join(map(str, visits)),
            "switches": len(visits) - 1,
            "points": search.points(rt, len(visits) - 1, correct),
            "gaze_source": self.gaze.name,
        }
        return Outcome(onset, values)

    def mark(self, row: Row) -> None:
        self.stage.ring(*self.centres[int(row["target"]) - 1], self._size, "limegreen")
