"""Model-free descriptions of search choices, for data and for simulations alike.

A location's rank is its place among its block's targets: 1 is the commonest, the chapter's "9".
Ranks are given only in blocks whose targets are clearly uneven.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc, rel_entr

from ideomotor.model import included
from ideomotor.paradigms.search import learners
from ideomotor.paradigms.search.reading import codes, tally
from ideomotor.tables import EXCLUDED, block_starts, make_room, previous, public
from ideomotor.theory.belief import positions

_UNEVEN = 0.001
"""The chi-squared p value under which a block's targets count as uneven."""
EDGE = 10
"""Trials at each end of a block, for the change from first to last."""


def _uneven(counts: np.ndarray) -> np.ndarray:
    expected = np.maximum(counts.mean(axis=1, keepdims=True), 1e-9)
    return chdtrc(counts.shape[1] - 1, ((counts - expected) ** 2 / expected).sum(axis=1)) < _UNEVEN


def annotate(frame: pd.DataFrame) -> pd.DataFrame:
    """Per trial: the subject, place in the block, and the ranks of the targets and choices."""
    restart = block_starts(frame)
    block, position = np.cumsum(restart) - 1, positions(restart)
    target, locations = codes(frame, "target"), len(frame["target"].cat.categories)
    counts = tally(block, target, locations)
    uneven = _uneven(counts)
    ranks = np.full((len(counts), locations + 1), np.nan)
    ranks[uneven, :-1] = 1 + np.argsort(np.argsort(-counts[uneven], kind="stable"))

    choice = np.where(included(frame), codes(frame, "choice"), -1)
    second = codes(frame, "second_choice") if "second_choice" in frame else np.full(len(frame), -1)
    last = previous(target, frame, -1)
    return pd.DataFrame(
        {
            "subject": frame["subject"],
            "trial_in_block": position + 1,
            "trials_left": np.bincount(block)[block] - position - 1,
            "target_rank": ranks[block, target],
            "previous_target_rank": ranks[block, last],
            "choice_rank": ranks[block, choice],
            "second_choice_rank": ranks[block, np.where(choice < 0, -1, second)],
            "hit": np.where((choice < 0) | (target < 0), np.nan, choice == target),
            "chose_last_target": np.where((choice < 0) | (last < 0), np.nan, choice == last),
        }
    )


def shares(
    trials: pd.DataFrame, by: Sequence[str], locations: int, column: str = "choice_rank"
) -> pd.DataFrame:
    """The share of each rank in `column`, a column per rank and a row per group of `by`."""
    counts = trials.groupby([*by, column], sort=False, observed=True).size().unstack(fill_value=0)
    counts = counts.reindex(columns=np.arange(1.0, locations + 1), fill_value=0)
    return counts.div(counts.sum(axis=1), axis=0)


def second_shares(trials: pd.DataFrame, by: Sequence[str], locations: int) -> pd.DataFrame:
    """Where people went next, after choosing the commonest location and missing."""
    missed = trials[(trials["choice_rank"] == 1) & (trials["hit"] == 0)]
    return shares(missed, by, locations, "second_choice_rank")


def changes(trials: pd.DataFrame, by: Sequence[str], locations: int) -> pd.DataFrame:
    """The shares in the last ten trials of blocks, less those in the first ten."""
    late, early = trials["trials_left"] < EDGE, trials["trial_in_block"] <= EDGE
    after, before = (shares(trials[end], by, locations) for end in (late, early))
    return after - before


def after_target(trials: pd.DataFrame, locations: int) -> pd.DataFrame:
    """Each person's choice shares, given the rank of the previous target."""
    return shares(trials, ["subject", "previous_target_rank"], locations)


def divergence(observed: pd.DataFrame, predicted: pd.DataFrame) -> float:
    """KL(data ‖ model) of the group's `after_target` shares in nats, averaged over targets."""
    data, model = (table.groupby(level=1).mean() for table in (observed, predicted))
    model = model.reindex(data.index).clip(lower=1e-3)
    return float(rel_entr(data, model.div(model.sum(axis=1), axis=0)).sum(axis=1).mean())


def measure(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`measures`, a row per trial, and `subjects`, a row per person and condition."""
    locations = len(frame["target"].cat.categories)
    ranks = annotate(frame).drop(columns="subject")
    trials = pd.concat([make_room(public(frame), ranks), ranks], axis=1)
    by = ["subject", *(["condition"] if "condition" in frame else [])]
    usable = trials[included(trials)].fillna({"condition": ""})
    means = {"accuracy": "correct", "search_time": "rt", "hit_rate": "hit"}
    means |= {"chose_last_target": "chose_last_target"}
    subjects = usable.groupby(by, sort=False).agg(
        n_trials=(EXCLUDED, "size"), **{n: (c, "mean") for n, c in means.items() if c in usable}
    )
    parts = {
        "share_rank": shares(usable, by, locations),
        "change_rank": changes(usable, by, locations),
    }
    if "second_choice" in frame:
        parts["second_share_rank"] = second_shares(usable, by, locations).iloc[:, 1:]
    for name, part in parts.items():
        subjects = subjects.join(part.rename(columns=lambda rank, name=name: f"{name}_{rank:.0f}"))
    people = _people(frame, ranks["choice_rank"].notna().to_numpy())
    return {"measures": trials, "subjects": subjects.reset_index().join(people, on="subject")}


def _people(frame: pd.DataFrame, ranked: np.ndarray) -> pd.DataFrame:
    """Per person, over all conditions: the best memory, and why the chapter would exclude them."""
    scored, choice = included(frame), codes(frame, "choice")
    memories = {}
    for subject, rows in frame.groupby("subject", sort=False).indices.items():
        policy = learners.maximise(learners.recent_counts(frame.take(rows)))
        right = policy[np.arange(len(rows)), :, choice[rows]][scored[rows]]
        memories[subject] = 1 + right.sum(axis=0).argmax() if len(right) else np.nan
    people = pd.DataFrame({"best_memory": memories})

    counted = ranked if ranked.any() else scored
    person, locations = pd.factorize(frame["subject"])[0], len(frame["target"].cat.categories)
    targets, choices = (
        tally(person, np.where(counted, places, -1), locations)
        for places in (codes(frame, "target"), choice)
    )
    # Where a person's targets favour one place throughout, to favour it too is no bias.
    judged = ~_uneven(targets) & choices.any(axis=1)
    places = pd.DataFrame(choices, people.index)[judged]
    places = places.div(places.sum(axis=1), axis=0)
    bias = rel_entr(places, places.mean().to_numpy()).sum(axis=1).reindex(people.index)
    reasons = {"spatial bias": bias > bias.mean() + 2 * bias.std()}
    if "correct" in frame:
        accuracy = frame["correct"][scored].groupby(frame["subject"]).mean()
        reasons["accuracy under 50%"] = accuracy.reindex(people.index) < 0.5
    flags = ["; ".join(n for n, hit in reasons.items() if hit[who]) for who in people.index]
    return people.assign(spatial_bias=bias, flag=flags)
