"""The search likelihoods, trial by trial, as the manual states them."""

import itertools

import numpy as np

from tests.conformance.cases import Case
from tests.theory import slow_belief


def expectations(model, values, targets, locations):
    """Before each of one block's targets (None: unseen), a weight per location."""
    if model.name == "melioration":
        memory = int(values["memory"])
        recent = [targets[max(0, trial - memory) : trial] for trial in range(len(targets))]
        return np.array([[each.count(place) for place in range(locations)] for each in recent])
    prior = [[model.concentration] * locations], [1.0]
    if locations == 3 and model.prior == "chapter":
        biased = [
            np.array(each) / 13 * model.concentration for each in itertools.permutations([1, 3, 9])
        ]
        prior = [[np.inf] * 3, *biased], [1 / 4] + [1 / 8] * 6
    return slow_belief.predictions(targets, values.get("stability", 1), *prior)


def policies(model, values, table):
    """For each block, the policy's chance of every choice that was made."""
    names = sorted(table["target"].dropna().unique())
    for _, block in table.groupby("block"):
        shown = {
            row.trial: names.index(row.target) for row in block.dropna(subset="target").itertuples()
        }
        numbers = range(1, block["trial"].max() + 1)
        weights = expectations(model, values, [shown.get(n) for n in numbers], len(names))
        if model.name.endswith(("-max", "melioration")):
            weights = 1.0 * np.isclose(
                weights, weights.max(axis=1, keepdims=True), atol=1e-11, rtol=0
            )
        weights = weights ** values.get("exponent", 1)
        weights /= weights.sum(axis=1, keepdims=True)
        chosen = block[block["choice"].isin(names)]
        yield weights[chosen["trial"] - 1, [names.index(each) for each in chosen["choice"]]]


def log_likelihood(model, values, table):
    chances, lapse = np.concatenate(list(policies(model, values, table))), values["lapse"]
    return np.log((1 - lapse) * chances + lapse / table["target"].nunique()).sum()


CASES = [
    Case(name, log_likelihood, trials=180, fits=2)
    for name in (
        *("dbm-max", "dbm-match", "dbm-softmax", "fbm-max", "fbm-match", "fbm-softmax"),
        *("melioration", "dbm-softmax:locations=2", "dbm-softmax:locations=4,concentration=0.5"),
    )
]
