"""The report's figures. They are drawn from the tables alone, so no face can appear in one."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.paradigms.faces.measures import SCORES, WIDTH, while_driving
from ideomotor.plotting import FAINT, GREY, INK, PALETTE, THIRD, colours, panel, shorten
from ideomotor.report import common
from ideomotor.sections import Panels, Plot, count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EVIDENCE = "Evidence (log10 odds)"
_MOST_TRACES = 6
_POINTS = 400


def emotions(people: pd.DataFrame) -> list[str]:
    """Those that were scored."""
    return [name for name in SCORES if people[name].notna().any()]


def _groups(people: pd.DataFrame) -> list[tuple[str, str, pd.DataFrame]]:
    """Each group's name, colour and people."""
    if "group" not in people:
        return [("Everyone", PALETTE[0], people)]
    key = colours(people["group"].cat.categories)
    return [(name, colour, people[people["group"] == name]) for name, colour in key.items()]


def _per_emotion(
    people: pd.DataFrame, draw: Callable[[str, Axes], None], about: str, caption: str
) -> Panels:
    def titled(name: str, axes: Axes) -> None:
        axes.set_title(name.capitalize())
        draw(name, axes)

    slug = about.lower().replace(" ", "-")
    plots = [
        panel(partial(titled, name), f"{about}: {name}", THIRD, f"{slug}-{name}")
        for name in emotions(people)
    ]
    key = {name: colour for name, colour, _ in _groups(people)} if "group" in people else {}
    return Panels(plots, caption, key)


def means(people: pd.DataFrame) -> Plot:
    """Huang's figure 7.2, with the people behind each mean."""
    names, groups = emotions(people), _groups(people)

    def draw(axes: Axes) -> None:
        step = 0.7 / len(groups)
        for place, (label, colour, members) in enumerate(groups):
            x = np.arange(len(names)) + (place - (len(groups) - 1) / 2) * step
            for middle, name in zip(x, names, strict=True):
                common.strip(axes, middle, members[name], colour, step / 2)
            axes.scatter([], [], 12, colour, label=f"{shorten(label)} ({len(members)})")
        axes.set_xticks(range(len(names)), [name.capitalize() for name in names])
        axes.set_ylabel(_EVIDENCE)
        if "group" in people:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False)

    caption = "Each person's mean evidence, and the mean over people with its standard error."
    return panel(draw, caption, (7.5, 3.4), "mean-evidence")


def histograms(people: pd.DataFrame, table: pd.DataFrame) -> Panels:
    """Huang's figure 7.4, with every person weighing the same."""

    def draw(name: str, axes: Axes) -> None:
        rows = table[table["emotion"] == name]
        shares = rows.pivot(index="subject", columns="evidence", values="share")
        bins = np.arange(shares.columns.min(), shares.columns.max() + WIDTH / 2, WIDTH)
        shares = shares.reindex(columns=bins).fillna(0)
        edges = np.append(bins - WIDTH / 2, bins[-1] + WIDTH / 2)
        for _, colour, members in _groups(people):
            mean = shares.reindex(members["subject"]).mean().fillna(0)
            axes.stairs(mean, edges, color=colour, fill=True, alpha=0.15)
            axes.stairs(mean, edges, color=colour)
        axes.set(xlabel=_EVIDENCE, ylabel="Share of frames")

    caption = "The distribution of evidence over frames: the mean of each person's histogram."
    return _per_emotion(people, draw, "Histogram", caption)


def traces(people: pd.DataFrame, frames: pd.DataFrame) -> Panels:
    """Huang's figure 7.3: the first recording of a few people, taken from each group in turn."""
    seen = people[people["face_found"] > 0]
    turn = seen.groupby("group", observed=True).cumcount() if "group" in seen else seen.index
    chosen = seen.iloc[np.argsort(np.asarray(turn), kind="stable")[:_MOST_TRACES]]
    key = {name: colours(SCORES)[name] for name in emotions(people)}

    def draw(person: pd.Series, axes: Axes) -> None:
        recording = frames[frames["subject"] == person["subject"]]
        clock = "time" if recording["time"].notna().any() else "frame"
        recording = recording[(recording[clock].diff() < 0).cumsum() == 0]
        values = recording[list(key)].where(pd.Series(included(recording), recording.index), axis=0)
        part = np.arange(len(recording)) // -(-len(recording) // _POINTS)
        x, values = recording[clock].groupby(part).mean(), values.groupby(part).mean()
        for name, colour in key.items():
            axes.plot(x, values[name], color=colour, linewidth=0.9)
        group = f" ({shorten(person['group'])})" if pd.notna(person.get("group")) else ""
        axes.set_title(shorten(person["subject"]) + group)
        axes.set(xlabel="Time (s)" if clock == "time" else "Frame", ylabel=_EVIDENCE)

    plots = [
        panel(partial(draw, row), f"Evidence of {row['subject']}", name=f"trace-{number}")
        for number, (_, row) in enumerate(chosen.iterrows(), start=1)
    ]
    everyone = count(len(people), "person", "people")
    caption = (
        f"Evidence through a recording, for {len(chosen)} of {everyone}. Long recordings "
        f"are averaged to {_POINTS} points, and a gap is where no face was scored."
    )
    return Panels(plots, caption, key)


def distance(people: pd.DataFrame, table: pd.DataFrame) -> Panels:
    """Evidence against the car's position."""

    def draw(name: str, axes: Axes) -> None:
        axes.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
        for _, colour, members in _groups(people):
            rows = table[table["subject"].isin(members["subject"])]
            bins = rows.pivot(index="subject", columns="position", values=name)
            common.mean_band(axes, bins.loc[:, 2 * bins.count() >= len(bins)], colour)
        axes.set(xlabel="Position (cm from the line)", ylabel=_EVIDENCE)

    caption = (
        "Evidence as the car nears the line: the mean over people and its standard error, in the "
        "1 cm bins that at least half of them reached."
    )
    return _per_emotion(people, draw, "By position", caption)


def goals(people: pd.DataFrame) -> Panels:
    """Evidence against the fitted goal."""

    def draw(name: str, axes: Axes) -> None:
        column = while_driving(people, name)
        axes.scatter(people["goal"], people[column], s=14, color=FAINT, linewidths=0)
        for _, colour, members in _groups(people):
            axes.scatter(members["goal"], members[column], s=14, color=colour, linewidths=0)
        both = people[["goal", column]].dropna()
        if len(both) > 3 and np.ptp(both["goal"]) > 0:
            ends = [both["goal"].min(), both["goal"].max()]
            line = np.polyval(np.polyfit(both["goal"], both[column], 1), ends)
            axes.plot(ends, line, color=INK, linewidth=0.9)
        axes.set(xlabel="Fitted goal (cm from the line)", ylabel=_EVIDENCE)

    caption = "Each person's mean evidence against their fitted goal, which is negative if short."
    return _per_emotion(people, draw, "By goal", caption)
