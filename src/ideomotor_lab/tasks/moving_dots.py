"""Random-dot motion (Britten, Shadlen, Newsome & Movshon 1992)."""

import math
from types import SimpleNamespace

import numpy as np

from ideomotor_lab.stage import Stage

_STEP = 0.05
"""Seconds until a set of dots is shown again: three frames at 60 Hz."""


class MovingDots:
    """Interleaved sets of dots, in degrees from the centre of a round patch.

    Each frame shows the next set. Since it was last shown, each of its dots has moved with
    probability `coherence`, and has otherwise been placed anew. Sets fill the square around the
    patch and wrap at its sides, so density stays even. The number of sets and of dots goes by the
    frame rate, so that density per second and the size of a step do not.
    """

    def __init__(self, design: SimpleNamespace, period: float, rng: np.random.Generator) -> None:
        self._diameter, self._speed, self._rng = design.diameter, design.speed, rng
        sets = max(1, round(_STEP / period))
        expected = design.density * design.diameter**2 * period
        counts = np.diff(np.floor(expected * np.arange(sets + 1) + rng.random())).astype(int)
        self._dots = [self._scattered(count) for count in counts]
        self._times, self._frame = np.full(sets, np.nan), 0

    def _scattered(self, count: int) -> np.ndarray:
        return (self._rng.random((count, 2)) - 0.5) * self._diameter

    def advance(self, time: float, coherence: float, direction: int) -> np.ndarray:
        """The dots (n, 2) of the frame due at `time`. `direction` is 1 (right) or −1 (left)."""
        turn, half = self._frame % len(self._dots), self._diameter / 2
        dots, self._frame = self._dots[turn], self._frame + 1
        step = direction * self._speed * np.nan_to_num(time - self._times[turn])
        self._times[turn] = time
        dots[:, 0] = (dots[:, 0] + step + half) % self._diameter - half
        noise = self._rng.random(len(dots)) >= coherence
        dots[noise] = self._scattered(int(noise.sum()))
        return dots[np.hypot(*dots.T) <= half]


class Patch:
    """Draws moving dots anywhere on a stage."""

    def __init__(self, stage: Stage, design: SimpleNamespace, per_degree: float) -> None:
        self._stage, self._design, self._per_degree = stage, design, per_degree
        self._field = stage.field(math.ceil(design.density * design.diameter**2 * stage.period))

    def restart(self, rng: np.random.Generator) -> None:
        self._dots = MovingDots(self._design, self._stage.period, rng)

    def draw(self, coherence: float, direction: int, centre: tuple[float, float] = (0, 0)) -> None:
        dots = self._dots.advance(self._stage.upcoming, coherence, direction)
        self._field(dots * self._per_degree + centre, self._design.dot_pixels / self._stage.scale)
