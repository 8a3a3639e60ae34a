"""Left or right? (Huang 2014, section 3.2)"""

from typing import ClassVar

import numpy as np

from ideomotor_lab.designs.two_choice import graded_schedule
from ideomotor_lab.devices import Tones
from ideomotor_lab.files import Row
from ideomotor_lab.tasks.base import Columns, Outcome, Practice, Task, rows
from ideomotor_lab.tasks.moving_dots import Patch


class Motion(Task):
    name = "motion"
    analysis = "fit {} --model dbm-ddm"
    roles = ("stimulus", "response", "rt", "strength")
    columns: ClassVar[Columns] = {
        "condition": ("The block's coherence", ""),
        "strength": ("The share of dots that move together", ""),
        "stimulus": ("Their direction", ""),
        "response": ("The arrow key pressed", ""),
        "correct": ("1 if they agree", ""),
        "rt": ("From the first frame of dots to the key", "s"),
        "premature": ("1 if the response earned the penalty", ""),
        "interval": ("From the block's previous response to the first frame of dots", "s"),
    }

    def schedule(self, rng: np.random.Generator) -> list[Row]:
        strengths = self.design.coherences * self.design.blocks_per_coherence
        return rows(graded_schedule(rng, strengths, self.design.block_length))

    def practice_schedule(
        self, block: Practice, main: list[Row], rng: np.random.Generator
    ) -> list[Row]:
        return rows(graded_schedule(rng, [block.coherence], block.trials))

    def preview(self, main: list[Row]) -> list[Row]:
        levels = sorted(self.design.coherences, reverse=True)
        return [plan | {"strength": level} for plan, level in zip(main, levels, strict=False)]

    def extent(self) -> tuple[float, float]:
        return (2 * self.centimetres(self.design.diameter / 2),) * 2

    def open(self) -> Row:
        self._patch = Patch(self.stage, self.design, self.extent()[0] / self.design.diameter)
        self._tones = Tones() if self.stage.devices["sound"] else None
        return {"Feedback": "tones" if self._tones else "words"}

    def prepare_block(self, first: Row) -> str:
        self._answered: float | None = None
        self._free, self._word = -np.inf, ""
        return ""

    def _between(self) -> None:
        if self._word:
            self.stage.text(self._word)
        else:
            self.stage.cross()

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        stage, design = self.stage, self.design
        self._patch.restart(rng)
        stage.phase = "interval"
        # Counted from the response, so the time taken to save is part of the interval.
        start = stage.now() if self._answered is None else self._free
        stage.hold(start + design.interval, self._between)

        stage.phase, onset, key = "stimulus", np.inf, None
        while key is None:
            self._patch.draw(plan["strength"], 1 if plan["stimulus"] == "right" else -1)
            onset = min(onset, stage.flip())
            key = stage.pressed("left", "right", since=onset)
        response, time = key
        correct, premature = response == plan["stimulus"], time - onset < design.premature
        interval = None if self._answered is None else onset - self._answered
        self._answered, self._free = time, time + design.penalty * premature
        verdict = stage.words("right" if correct else "wrong")
        self._word = "" if self._tones or premature else verdict
        stage.phase = "penalty" if premature else "interval"
        if not premature:
            if self._tones:
                self._tones.play(correct)
            self._between()
        stage.flip()
        values = {"response": response, "correct": correct, "rt": time - onset}
        values |= {"condition": plan["strength"], "premature": premature, "interval": interval}
        return Outcome(onset, values)

    def feedback(self, row: Row, total: float) -> None:
        self.stage.hold(self._free)
