"""The chapter's five situations, and a user's own path of the target, as tasks to plan."""

import numpy as np

from ideomotor.errors import InputError
from ideomotor.paradigms.eye.infomax import EyeTask, Objective
from ideomotor.paradigms.eye.plant import LETTING_GO, STEP, steps, usual_duration
from ideomotor.paradigms.eye.reading import ROLES
from ideomotor.tables import Role, place, read_table

HOLD = 100
"""Steps for which the position is scored after a saccade."""
WINDOW = 600
"""Steps in the other scenarios."""
LONGEST_PATH = 15.0
_PURSUIT_DELAY = 0.04

# Where the target appears, how fast it moves, and the objective.
_SCENARIOS: dict[str, tuple[float, float, Objective]] = {
    "saccade": (10.0, 0.0, "position"),
    "pursuit": (0.0, 20.0, "information"),
    "catch-up": (5.0, 10.0, "information"),
    "eye-hand": (25.0, 0.0, "hand"),
    "eyes-only": (25.0, 0.0, "position"),
}


def allowed_steps(amplitude: float, duration: float | None) -> int:
    """The given duration in steps, or else the usual one for this amplitude, rounded down."""
    return int(usual_duration(amplitude) / STEP + 1e-6) if duration is None else steps(duration)


def steps_to_follow(distance: float, duration: float | None = None) -> int:
    """The steps before a moving target is scored: time for a saccade of `distance`, at least."""
    return allowed_steps(distance, duration or max(_PURSUIT_DELAY, usual_duration(distance)))


def saccade(amplitude: float, duration: int) -> EyeTask:
    """A saccade to a still target, in so many steps."""
    return EyeTask(np.full(duration + HOLD + 1, amplitude), duration)


def named(
    name: str,
    wait: int,
    duration: float | None,
    objective: Objective | None,
    amplitude: float | None,
    speed: float | None,
) -> tuple[np.ndarray, EyeTask]:
    """The target's path as it is written, and the task that begins after `wait` steps of it."""
    usual = _SCENARIOS[name]
    amplitude = usual[0] if amplitude is None else amplitude
    speed = usual[1] if speed is None else speed
    if usual[1] and duration is None:
        duration = _PURSUIT_DELAY
    allowed = allowed_steps(amplitude, duration)
    horizon = max(allowed + HOLD, WINDOW * (name != "saccade"))
    target = amplitude + speed * STEP * np.arange(wait + horizon + 1)
    return target[:-LETTING_GO], EyeTask(target[wait:], allowed, objective or usual[2])


def following(
    file: str, wait: int, duration: float | None, objective: Objective | None
) -> tuple[np.ndarray, EyeTask]:
    """The same for a table of `time` and `target`, whose rows are joined by straight lines."""
    meaning = "the target's position in degrees"
    role = Role("target", meaning, aliases=("target_x", "x", "position"), series=True)
    frame = read_table(file, (ROLES[0], role)).frame
    if (empty := frame[["time", "target"]].isna().any(axis=1)).any():
        raise InputError(f"{place(frame, empty)}: a cell is empty. Fill it in, or remove the row.")
    time, target = frame["time"].to_numpy(), frame["target"].to_numpy()
    if (back := np.diff(time, prepend=-np.inf) <= 0).any():
        raise InputError(f"{place(frame, back)}: time does not advance. Give one path, in order.")
    if (far := ~(np.abs(target) < 90)).any():
        raise InputError(f"{place(frame, far)}: the target must be in degrees, within ±90.")
    length, first = time[-1] - time[0], float(np.interp(wait * STEP, time - time[0], target))
    allowed = steps_to_follow(first, duration)
    if not (shortest := STEP * (wait + allowed + 1)) <= length <= LONGEST_PATH:
        raise InputError(
            f"{file} lasts {length:g} s, and this path must last from {shortest:g} to "
            f"{LONGEST_PATH:g} s. Its unit of time can go in the heading: time_s or time_ms."
        )
    path = np.interp(STEP * np.arange(steps(length) + 1), time - time[0], target)
    # The target goes on past the end, so that the eye does not let go of it too soon.
    onward = path[-1] + np.median(np.diff(path)[-5:]) * np.arange(1, LETTING_GO + 1)
    return path, EyeTask(np.r_[path, onward][wait:], allowed, objective or "information")
