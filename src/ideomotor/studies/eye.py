"""Chapter 4: saccades, pursuit and eye-hand coordination, as ways of gathering information."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.paradigms.eye import held_out
from ideomotor.paradigms.eye.infomax import acuity
from ideomotor.paradigms.eye.plant import STEP
from ideomotor.paradigms.eye.profiles import POINTS
from ideomotor.paradigms.eye.saccades import EDGE_SPEED
from ideomotor.sections import Block, Panels, Plot, Section
from ideomotor.studies.claims import Claim, Reproduction, predicted, untested
from ideomotor.workflows.fit import fit
from ideomotor.workflows.measure import measure
from ideomotor.workflows.simulate import simulate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLE = "Chapter 4: infomax models of oculomotor control"

AMPLITUDES = (5, 10, 20, 30, 40, 50)
SHARP_FOVEA = {"acuity_falloff": 0.7, "sensory_noise": 0.002, "motion_blur": 0.001}
"""Constants under which the eye catches its target up, and still undershoots for the hand."""

_MODELS = ("infomax", "internal-feedback", "min-variance:variant=van-beers")
_EDGES = "edges=3/7.5/15/25/35/45/56"


class Shape(NamedTuple):
    """A saccade's peak velocity, its time above 20 deg/s, and the share of that before the peak."""

    peak: float
    duration: float
    skew: float


def shape(velocity: np.ndarray) -> Shape:
    """The shape of a model's own, unfiltered velocity."""
    moving = np.flatnonzero(velocity > EDGE_SPEED)
    skew = (velocity.argmax() - moving[0] + 0.5) / len(moving) if len(moving) else np.nan
    return Shape(velocity.max(), STEP * len(moving), skew)


def _trace(model: str, options: str, held: Mapping[str, float] | None = None) -> pd.DataFrame:
    return simulate(f"{model}{',' if ':' in model else ':'}{options}", held=held).set_index("time")


def _saccades(model: str) -> dict[int, pd.DataFrame]:
    return {size: _trace(model, f"scenario=saccade,amplitude={size}") for size in AMPLITUDES}


def _lag(trace: pd.DataFrame, time: float) -> float:
    return float(trace.at[time, "target"] - trace.at[time, "x"])


def run(seed: int, workers: int | None) -> Reproduction:
    """The chapter gives no constants, so these are the defaults, tuned to its results."""
    saccades = {model: _saccades(model) for model in _MODELS}
    traces = {
        name: _trace("infomax", f"scenario={name}")
        for name in ("pursuit", "catch-up", "eye-hand", "eyes-only")
    }
    sharp = {name: _trace("infomax", f"scenario={name}", SHARP_FOVEA) for name in traces}
    noisy = partial(simulate, trials=20, seed=seed)
    session = pd.concat(
        noisy(f"infomax:scenario=saccade,amplitude={size},noise=true,latency=0.05").assign(
            block=size
        )
        for size in AMPLITUDES
    )
    labels = [f"{model}{',' if ':' in model else ':'}{_EDGES}" for model in _MODELS]
    profiles = fit(session, labels, seed=seed, workers=workers).tables["profiles"]
    errors = {
        model.partition(":")[0]: held_out.profile_error(
            *(rows[name].to_numpy().reshape(-1, POINTS) for name in ("held_out", "observed"))
        )
        for model, rows in profiles.groupby("model", sort=False)
    }
    reaching = pd.concat(
        noisy(f"infomax:scenario={name},noise=true").assign(block=name)
        for name in ("eye-hand", "eyes-only")
    )
    ends = measure("eye", reaching, workers=workers).tables["targets"]
    claims = [*_saccade_claims(saccades["infomax"], errors), *_other_claims(traces, sharp, ends)]
    return Reproduction(claims, _figures(saccades, errors, traces, sharp, ends))


def _saccade_claims(
    saccades: Mapping[int, pd.DataFrame], errors: Mapping[str, np.ndarray]
) -> list[Claim]:
    shapes = [shape(trace["velocity"].to_numpy()) for trace in saccades.values()]
    peaks, _, skews = np.array(shapes).T
    closed = [
        shape(trace["velocity"].to_numpy()).skew
        for trace in _saccades("infomax:pricing=closed-loop").values()
    ]
    misses = [abs(trace["x"].iloc[-1] - size) for size, trace in saccades.items()]
    gains = np.diff(peaks) / np.diff(AMPLITUDES)

    def skewing(claim: str, skews: np.ndarray) -> Claim:
        obtained = f"Time to peak over duration is {skews[0]:.2f} at 5° and {skews[-1]:.2f} at 50°"
        holds = abs(skews[0] - 0.5) < 0.08 and skews[-1] < 0.35
        return predicted(claim, "Figure 4.3", obtained, holds)

    return [
        skewing("Small saccades are symmetric, and large ones peak early", skews),
        skewing("The same, with noise priced by the chapter's closed-loop iLQG", np.array(closed)),
        predicted(
            "Peak velocity grows with amplitude, and levels off",
            "Figure 4.3",
            f"{', '.join(f'{peak:.0f}' for peak in peaks)} deg/s, with durations imposed",
            gains.min() > 0 and gains[-1] < gains[0] / 3,
        ),
        predicted(
            "Saccades land on the target",
            "Figure 4.3c",
            f"Within {max(misses):.2f}°",
            max(misses) < 0.25,
        ),
        untested(
            "The three models fit human profiles equally well",
            "p > 0.1",
            "On simulated infomax saccades, held-out errors are "
            + ", ".join(f"{error.mean():.1f} deg/s for {name}" for name, error in errors.items()),
        ),
    ]


def _other_claims(
    traces: Mapping[str, pd.DataFrame], sharp: Mapping[str, pd.DataFrame], ends: pd.DataFrame
) -> list[Claim]:
    pursuit, late = traces["pursuit"], traces["catch-up"]
    reached = (pursuit["velocity"] >= 18).idxmax()
    undershoot = ends.groupby("condition")["undershoot"].mean()
    over = late.index[late["velocity"] > EDGE_SPEED][-1]
    return [
        predicted(
            "The eye pursues a target that leaves the fovea at 20 deg/s, without a saccade",
            "At speed by about 40 ms",
            f"90% of its speed at {1000 * reached:.0f} ms, never above "
            f"{pursuit['velocity'].max():.1f} deg/s; lag {_lag(pursuit, 0.3):.2f}°",
            reached <= 0.05 and pursuit["velocity"].max() < 25 and _lag(pursuit, 0.3) < 0.5,
        ),
        predicted(
            "A target that starts 5° away draws a catch-up saccade, then pursuit",
            "Figure 4.5c",
            f"Peak {late['velocity'].max():.0f} deg/s, then {late.at[0.3, 'velocity']:.1f} deg/s",
            late["velocity"].max() > 100 and abs(late.at[0.3, "velocity"] - 10) < 1,
        ),
        predicted(
            "The catch-up saccade comes about 150 ms after the target appears",
            "About 150 ms",
            f"Over by {1000 * over:.0f} ms; a latency has to be added",
            0.1 < over < 0.2,
        ),
        predicted(
            "The catch-up saccade reaches the target",
            "Figure 4.5d",
            f"{_lag(late, 0.15):.2f}° behind at 150 ms",
            abs(_lag(late, 0.15)) < 0.5,
        ),
        predicted(
            "With a sharp fovea it reaches the target, and the undershoot remains",
            "Figures 4.5d and 4.6",
            f"{_lag(sharp['catch-up'], 0.15):.2f}° behind, and an undershoot of "
            f"{_lag(sharp['eye-hand'], 0.3):.2f}° (tuned)",
            abs(_lag(sharp["catch-up"], 0.15)) < 0.5 and 2 < _lag(sharp["eye-hand"], 0.3) < 3,
        ),
        predicted(
            "The eye undershoots when it guides the hand",
            "2.5°",
            f"{undershoot['eye-hand']:.2f}° (tuned)",
            2 < undershoot["eye-hand"] < 3,
        ),
        predicted(
            "It does not when the eye itself is scored",
            "None",
            f"{undershoot['eyes-only']:.2f}°",
            abs(undershoot["eyes-only"]) < 0.5,
        ),
    ]


def _lines(traces: Mapping[str, pd.Series], title: str, label: str, legend: bool = True) -> Plot:
    def draw(axes: Axes) -> None:
        for name, values in traces.items():
            dashed = {"color": plotting.GREY, "linestyle": "--"} if name == "target" else {}
            axes.plot(1000 * values.index, values, label=name, **dashed)  # type: ignore[arg-type]
        axes.set(title=title, xlabel="Time (ms)", ylabel=label)
        if legend:
            axes.legend()

    return plotting.panel(draw, f"{title}: {label}.", name=f"{title} {label.split()[0]}".lower())


def _figures(
    saccades: Mapping[str, Mapping[int, pd.DataFrame]],
    errors: Mapping[str, np.ndarray],
    traces: Mapping[str, pd.DataFrame],
    sharp: Mapping[str, pd.DataFrame],
    ends: pd.DataFrame,
) -> list[Section]:
    speed, position = "Velocity (deg/s)", "Position (deg)"

    def family(model: str, column: str, title: str, label: str) -> Plot:
        lines = {f"{size}°": trace[column].loc[:0.2] for size, trace in saccades[model].items()}
        return _lines(lines, title, label, legend=False)

    def falloff(axes: Axes) -> None:
        error = np.linspace(-50, 50, 401)
        for power, name in ((4, "ρ = 4, as in the chapter"), (2, "ρ = 2, the default")):
            g, _ = acuity(error, 0 * error, {"acuity_falloff": 0.06, "motion_blur": 0}, power, np)
            axes.plot(error, g, label=name)
        axes.set(xlabel="Eccentricity (deg)", ylabel="Acuity, g", ylim=(0, 1.35))
        axes.legend(loc="upper left")

    def bars(axes: Axes) -> None:
        table = pd.DataFrame(errors)
        axes.bar(list(table), table.mean(), yerr=table.sem(), color=plotting.FAINT)
        axes.set(title="Held-out amplitudes", ylabel="Root mean squared error (deg/s)")

    def endpoints(axes: Axes) -> None:
        for name, rows in ends.groupby("condition"):
            axes.plot(25 - rows["undershoot"], rows["trial"], "o", markersize=3.5, label=name)
        axes.axvline(25, color=plotting.GREY, linestyle="--")
        axes.set(title="Noisy endpoints", xlabel=position, ylabel="Trial", yticks=[1, 10, 20])

    moving = []
    for name, title in (("pursuit", "Pursuit"), ("catch-up", "Catch-up")):
        both = {"default": traces[name], "sharp fovea": sharp[name]}
        moving.append(_lines({k: v["velocity"] for k, v in both.items()}, title, speed))
        places = {k: v["x"] for k, v in both.items()} | {"target": traces[name]["target"]}
        moving.append(_lines(places, title, position))
    reach = {name: traces[name]["x"] for name in ("eye-hand", "eyes-only")}
    reach |= {"hand": traces["eye-hand"]["hand"], "target": traces["eye-hand"]["target"]}
    sizes = plotting.colours(f"{size}°" for size in AMPLITUDES)
    infomax = [
        family("infomax", "velocity", "Infomax", speed),
        family("infomax", "x", "Infomax", position),
    ]
    others = [
        family(_MODELS[1], "velocity", "Internal feedback", speed),
        family(_MODELS[2], "velocity", "Minimum variance (van Beers)", speed),
        plotting.panel(
            bars, "Each model's error on amplitudes left out of its fit.", name="held-out-error"
        ),
    ]
    content: list[Block] = [
        plotting.panel(falloff, "As in figure 4.1: acuity falls with eccentricity.", name="acuity"),
        Panels(infomax, "As in figure 4.3: optimal saccades.", sizes),
        Panels(
            others,
            "As in figure 4.4: the earlier models at their defaults, and each model's error, "
            "with its SE over amplitudes. The saccades fitted are infomax's own, which favours it.",
            sizes,
        ),
        Panels(
            moving,
            "As in figure 4.5: a target at 20 deg/s from the fovea, and at 10 deg/s from 5°.",
        ),
        Panels(
            [
                _lines(reach, "Reaching for 25°", position),
                plotting.panel(endpoints, "Endpoints.", name="endpoints"),
            ],
            "As in figure 4.6: the eye stops short when it only guides the hand.",
        ),
    ]
    return [Section("Chapter 4's figures", content)]
