"""From frames to tables per recording, person, group, trial and distance, and their tests.

A test's unit is the person. Frames follow each other too closely to count as observations.
"""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.paradigms.faces import reactions
from ideomotor.paradigms.faces.alignment import Drives
from ideomotor.paradigms.faces.events import Events
from ideomotor.paradigms.faces.evidence import EMOTIONS, RECORDING, SCORED_BY, scores
from ideomotor.stats import classical
from ideomotor.stats.classical import Test, holm
from ideomotor.tables import EXCLUDED, FILE, TRIAL, public
from ideomotor.tables.participants import key_text

WIDTH = 0.25
"""Of a histogram's bins, in evidence."""
FAMILIES = {
    "mean": "groups",
    "distribution": "groups",
    "approach": "distance",
    "approach by group": "distance",
    "onset": "events",
    "condition": "events",
    "condition by group": "events",
    "goal": "goal",
    "goal within groups": "goal",
}
"""Each test, and the question whose tests are adjusted together: the emotions' apart from the
action units'."""
PERMUTATIONS = 9999
_TEST_COLUMNS = ("estimate", "lower", "upper", "statistic", "df", "p")


def _means(frames: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    groups = frames.groupby(by, sort=False, dropna=False, observed=True)
    counts = groups["face_found"].agg(n_frames="size", face_found="mean")
    return counts.join(groups[scores(frames)].mean())


def tabulate(
    frames: pd.DataFrame,
    groups: pd.Series | None,
    task: Drives | Events | None,
    goals: pd.Series | None,
    problems: list[str],
) -> dict[str, pd.DataFrame]:
    """Every table of the result.

    `groups` is each person's group, and `goals` their fitted goal, by an id without `sub-`.
    `problems` has a word for each recording, if they were videos.
    """
    kept, names = frames[included(frames)], scores(frames)
    named = [name for name in ("subject", "session", "run", "condition") if name in frames]
    first = [*named, "frame", "time", "face_found", *names]
    rest = [name for name in public(frames) if name not in (*first, EXCLUDED)]
    recordings = frames.groupby(RECORDING).agg(
        subject=("subject", "first"),
        file=(FILE, "first"),
        scored_by=(SCORED_BY, "first"),
        n_frames=("face_found", "size"),
        last_time=("time", "max"),
        face_found=("face_found", "mean"),
    )
    faces = frames["n_faces"] if "n_faces" in frames else frames["face_found"]
    recordings["other_faces"] = (faces > frames["face_found"]).groupby(frames[RECORDING]).sum()
    recordings["problem"] = problems or ""
    people = _means(kept, ["subject"])
    tables = {
        "measures": frames[[*first, *rest, EXCLUDED]],
        "subjects": _means(kept, [name for name in named if name != "run"]).reset_index(),
        "recordings": recordings.reset_index(drop=True),
        "histograms": _histograms(kept),
    }
    if groups is not None:
        people.insert(0, "group", groups)
        long = people.melt("group", names, "emotion").dropna()
        cells = long.groupby(["emotion", "group"], observed=True)["value"]
        summary = cells.agg(n_people="size", mean="mean", sd="std", se="sem")
        tables["groups"] = summary.reset_index()
    if isinstance(task, Drives):
        driving = kept[kept[TRIAL] >= 0]
        tables["trials"] = _trials(driving, task)
        tables["distance"] = _by_distance(driving)
        people = people.join(_means(driving, ["subject"])[names].add_suffix("_in_trials"))
        people = people.join(_approach(tables["distance"]).add_suffix("_approach"))
    elif task is not None:
        about_events, changes = reactions.tabulate(frames, task)
        tables |= about_events
        people = people.join(changes)
    if task is not None:
        tables["trials"] = _with_traits(tables["trials"], kept[["subject", *rest]], groups)
    if goals is not None:
        people["goal"] = key_text(people.index.to_series(), "subject").map(goals)
    tables["people"] = people.reset_index()
    if frames[SCORED_BY].nunique() == 1 and len(
        tests := _tests(people, kept, tables.get("conditions"))
    ):
        tables["tests"] = tests
    return tables


def _histograms(frames: pd.DataFrame) -> pd.DataFrame:
    """The share of each person's frames with a face in each bin that holds any."""
    parts = {
        name: (np.floor(frames[name] / WIDTH) * WIDTH + WIDTH / 2)
        .groupby(frames["subject"], sort=False)
        .value_counts(normalize=True, sort=False)
        .rename_axis(["subject", "evidence"])
        .sort_index()
        for name in scores(frames)
    }
    table = pd.concat(parts, names=["emotion"]).rename("share").reset_index()
    return table[["subject", "emotion", "evidence", "share"]]


def _trials(frames: pd.DataFrame, drives: Drives) -> pd.DataFrame:
    trials = drives.trials.sort_index().join(_means(frames, [TRIAL]))
    return trials.assign(n_frames=trials["n_frames"].fillna(0).astype(int)).reset_index(drop=True)


def _with_traits(
    trials: pd.DataFrame, frames: pd.DataFrame, groups: pd.Series | None
) -> pd.DataFrame:
    """`trials` with the columns that have one value for each person, such as their group.

    Without them, a formula that names one would be fitted to frames, as if they were independent.
    """
    people = frames.drop(columns=trials.columns.drop("subject"), errors="ignore").groupby("subject")
    traits = people.first().loc[:, people.nunique().max() <= 1]
    if groups is not None and "group" not in trials:
        traits = traits.assign(group=groups)
    traits.index = pd.Index(key_text(traits.index.to_series(), "subject"))
    rows = traits[~traits.index.duplicated()].reindex(key_text(trials["subject"], "subject"))
    return trials.join(rows.set_axis(trials.index))


def _by_distance(frames: pd.DataFrame) -> pd.DataFrame:
    """Each person's means in bins of 1 cm, named by their middles; the line is an edge."""
    binned = frames.assign(position=np.floor(frames["position"]) + 0.5)
    return _means(binned, ["subject", "position"]).sort_index().reset_index()


def _approach(distance: pd.DataFrame) -> pd.DataFrame:
    """Each person's slope of evidence on position, per cm, over 3 or more bins before the line.

    Bins count equally: most frames show the car waiting, and would otherwise set the slope alone.
    """

    def slope(values: pd.Series) -> float:
        values = values.dropna()
        if len(values) < 3:
            return np.nan
        return np.polyfit(distance["position"][values.index], values, 1)[0]

    return distance[distance["position"] < 0].groupby("subject")[scores(distance)].agg(slope)


def _tests(
    people: pd.DataFrame, frames: pd.DataFrame, conditions: pd.DataFrame | None
) -> pd.DataFrame:
    rows = [
        {"test": name, "emotion": emotion, "n_people": n, **asdict(test)}
        for emotion in scores(frames)
        for name, n, test in _each_test(people, frames, conditions, emotion)
        if test is not None
    ]
    table = pd.DataFrame(rows, columns=["test", "emotion", "n_people", *_TEST_COLUMNS])
    family = [table["test"].map(FAMILIES), table["emotion"].isin(EMOTIONS)]
    table["p_holm"] = table["p"].groupby(family).transform(lambda p: holm(p.to_numpy()))
    order = table["test"].map(list(FAMILIES).index)
    return table.iloc[np.argsort(order.to_numpy(), kind="stable")].reset_index(drop=True)


def _each_test(
    people: pd.DataFrame, frames: pd.DataFrame, conditions: pd.DataFrame | None, emotion: str
) -> Iterator[tuple[str, int, Test | None]]:
    if "group" in people:
        people = people.assign(group=people["group"].cat.codes.where(people["group"].notna()))

    def complete(*names: str) -> tuple[int, list[np.ndarray]]:
        rows = people.reindex(columns=list(names)).dropna()
        return len(rows), list(rows.to_numpy(float).T)

    n, (values, group) = complete(emotion, "group")
    if n:
        yield "mean", n, classical.means(values, group)
        by_person = frames[emotion].dropna().groupby(frames["subject"])
        ids = people[[emotion, "group"]].dropna().index
        samples = [by_person.get_group(subject).to_numpy() for subject in ids]
        yield "distribution", n, distributions(samples, group)
    n, (values,) = complete(f"{emotion}_approach")
    yield "approach", n, classical.nonzero(values)
    n, (values, group) = complete(f"{emotion}_approach", "group")
    yield "approach by group", n, classical.means(values, group)
    if conditions is not None:
        n, (values,) = complete(f"{emotion}_change")
        yield "onset", n, classical.nonzero(values)
        yield from _between_conditions(people, conditions, emotion)
    shown = in_task(people, emotion)
    n, (values, goal) = complete(shown, "goal")
    if n:
        yield "goal", n, classical.correlation(values, goal, np.zeros(n))
    n, (values, goal, group) = complete(shown, "goal", "group")
    if len(np.unique(group)) > 1:
        yield "goal within groups", n, classical.correlation(values, goal, group)


def _between_conditions(
    people: pd.DataFrame, conditions: pd.DataFrame, emotion: str
) -> Iterator[tuple[str, int, Test | None]]:
    """A paired t test of the second condition less the first; for more, a corrected F."""
    cells = conditions.pivot(index="subject", columns="trial_condition", values=emotion).dropna()
    if cells.shape[1] == 2:
        difference = cells.iloc[:, 1] - cells.iloc[:, 0]
        yield "condition", len(cells), classical.nonzero(difference.to_numpy())
        both = people.reindex(columns=["group"]).assign(difference=difference).dropna()
        group, values = both.to_numpy(float).T
        yield "condition by group", len(both), classical.means(values, group)
        return
    for row in classical.repeated_measures(conditions, emotion, ["trial_condition"]).itertuples():
        yield "condition", len(cells), Test(row.F, row.p_corrected, row.df)


def distributions(frames: list[np.ndarray], group: np.ndarray) -> Test | None:
    """Whether groups differ in the distribution of evidence, by permuting people.

    At each of 99 values x, spread as everyone's evidence is, a person has arcsin √F(x), where F
    is their distribution function. The statistic is the largest share, over x, of the variance
    between people that the groups explain. A difference in a tail thus counts like any other.
    """
    _, group, n = np.unique(group, return_inverse=True, return_counts=True)
    if len(n) < 2 or n.min() < 2:
        return None
    levels = np.arange(1, 100) / 100
    finer = np.arange(0.0005, 1, 0.001)
    grid = np.quantile([np.quantile(person, finer) for person in frames], levels)
    curves = np.array([np.searchsorted(np.sort(x), grid, "right") / len(x) for x in frames])
    curves = np.arcsin(np.sqrt(curves[:, np.ptp(curves, axis=0) > 0]))
    if not curves.size:
        return None
    curves -= curves.mean(axis=0)
    shuffled = np.random.default_rng(0).permuted(np.tile(group, (PERMUTATIONS, 1)), axis=1)
    labels = np.vstack([group, shuffled])
    between = sum(((labels == g) @ curves) ** 2 / size for g, size in enumerate(n))
    explained = np.asarray((between / (curves**2).sum(axis=0)).max(axis=1))
    return Test(explained[0], np.mean(explained >= explained[0] * (1 - 1e-9)))


def in_task(people: pd.DataFrame, emotion: str) -> str:
    """The column that is set against the goal: the mean in trials, if frames were aligned."""
    return f"{emotion}_in_trials" if f"{emotion}_in_trials" in people else emotion
