"""The chapter's comparison: predict each amplitude's profile from a fit to the others.

Parameters minimise the sum over the other amplitudes of the root mean squared error, each
amplitude at its own best duration. The held-out duration comes from a line through those.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ideomotor.paradigms.eye import lookup
from ideomotor.paradigms.eye.profiles import Bin
from ideomotor.theory.minimum_jerk import minimum_jerk

FEWEST_AMPLITUDES = 3
FINER_DURATIONS = 8
_SHORTEST = 0.008
_PROGRESS = np.linspace(0, 1, 201)


def _durations(bin_: Bin) -> np.ndarray:
    return lookup.durations(bin_.duration, FINER_DURATIONS)


def predictions(
    bins: Sequence[Bin],
    candidates: Callable[[int], np.ndarray],
    predict: Callable[[Bin, int, float], np.ndarray],
) -> np.ndarray:
    """Each bin's profile as the others predict it; NaN where there are too few others.

    `candidates(number)` gives a bin's profiles, (points, fine durations, times), and
    `predict(bin, point, duration)` the profile at one of those points.
    """
    predicted = np.full((len(bins), len(bins[0].times)), np.nan)
    sizes = np.array([bin_.index for bin_ in bins])
    if len(set(sizes)) < FEWEST_AMPLITUDES:
        return predicted
    errors, durations = [], []
    for number, bin_ in enumerate(bins):
        error = profile_error(candidates(number), bin_.observed)
        errors.append(error.min(axis=1))
        durations.append(_durations(bin_)[error.argmin(axis=1)])
    amplitudes = np.array([bin_.amplitude for bin_ in bins])
    for number, bin_ in enumerate(bins):
        others = sizes != bin_.index
        point = int(np.array(errors)[others].sum(axis=0).argmin())
        line = np.polyfit(amplitudes[others], np.array(durations)[others, point], 1)
        predicted[number] = predict(
            bin_, point, max(float(np.polyval(line, bin_.amplitude)), _SHORTEST)
        )
    return predicted


def baseline(bins: Sequence[Bin]) -> np.ndarray:
    """The same predictions by a minimum-jerk curve, which has only durations to fit."""

    def profiles(bin_: Bin, durations: np.ndarray) -> np.ndarray:
        positions = np.tile(minimum_jerk(_PROGRESS), (len(durations), 1))
        return bin_.summarise(positions, durations * _PROGRESS[1])

    return predictions(
        bins,
        lambda number: profiles(bins[number], _durations(bins[number]))[None],
        lambda bin_, _, duration: profiles(bin_, np.array([duration]))[0],
    )


def profile_error(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The root mean squared error over the last axis, in degrees a second."""
    return np.sqrt(np.mean((predicted - observed) ** 2, axis=-1))


def peak_error(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """How far the peak is from the observed one, as a share of that."""
    return np.abs(predicted.max(axis=-1) / observed.max(axis=-1) - 1)
