"""The window of response times that could have been kept, in each condition.

Deadlines and trimming leave no trace in a file, but the fastest and slowest kept responses lie
inside whatever limits there were. Given those two *edges*, the other times are independent draws
from the distribution between them. That holds exactly, at any number of trials, and whether or not
anything was cut.

The slowest time is simply taken as given. The fastest says too much about the non-decision time to
be given up, so it is scored as either where the person's own times had got to, or a limit that
somebody set. The two accounts are averaged, so that neither has to be detected.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ideomotor.engine import jax, jnp, padded
from ideomotor.model import Arrays, included
from ideomotor.model.priors import Numbers
from ideomotor.tables import EXCLUDED, Reason

FEWEST_TRIALS = 10
"""A smaller condition shares a window, since little would be left between its own edges."""
_MOST_CUT = 0.3
"""About the largest share of a person's responses that anyone would cut off as too fast."""
_LEAST_KEPT = 1e-6
"""Below this, the chance of falling in the window is too inexact to divide by."""


class Window(NamedTuple):
    """Each trial's `cell`, its `earliest` and `latest` time (s), and whether it is an `edge`.

    `fastest` marks the lower edges, and `dropped` counts the times that `--where` cut from below.
    """

    cell: np.ndarray
    earliest: np.ndarray
    latest: np.ndarray
    edge: np.ndarray
    fastest: np.ndarray
    dropped: np.ndarray


def kept_window(table: pd.DataFrame, columns: Sequence[str]) -> Window:
    """The range of the scored times, for each subject at each combination of `columns`."""
    rt, cell = table["rt"].to_numpy(float), _cells(table, ["subject", *columns])
    scored = np.flatnonzero(included(table))
    order = scored[np.lexsort([rt[scored], cell[scored]])]
    present, starts, sizes = np.unique(cell[order], return_index=True, return_counts=True)
    first, last = order[starts], order[starts + sizes - 1]
    # A cell with no scored trial borrows another's window, which nothing then uses.
    cell = np.searchsorted(present, cell).clip(max=len(present) - 1)
    earliest, latest = rt[first][cell], rt[last][cell]
    # Every trial tied at an edge is one: a pile of them is where times were capped or timed out.
    edge = ((rt == earliest) | (rt == latest)) & included(table)
    fastest = np.zeros(len(rt), dtype=bool)
    fastest[first] = True
    reasons = table[EXCLUDED].to_numpy() if EXCLUDED in table else np.full(len(rt), "")
    dropped = reasons == Reason.DROPPED
    below = np.bincount(cell, dropped & (rt < earliest))
    # That count says nothing where trials inside the window were set aside too.
    inside = dropped & (rt > earliest) & (rt < latest)
    below[cell[inside | (reasons == Reason.HELD_OUT)]] = 0
    return Window(cell, earliest, latest, edge, fastest & (earliest < latest), below[cell])


def up_to_slowest(table: pd.DataFrame) -> Window:
    """Any time up to the slowest that was scored, with no edges."""
    zeros, slowest = np.zeros(len(table), dtype=int), table["rt"][included(table)].max()
    return Window(zeros, zeros * 0.0, zeros + slowest, zeros > 0, zeros > 0, zeros)


def window_arrays(
    window: Window, scored: np.ndarray, alike: Sequence[np.ndarray | pd.Series]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The window as `Prepared` arrays: those with an entry per trial, and those that are shared.

    `edges` lists the trials that are edges, and `edge` is a trial's place in that list, or −1.
    Trials are of one `kind` if they share a cell and each of `alike`. `examples` has one of each.
    """
    arrays = {"limits": np.column_stack([window.earliest, window.latest])}
    lists = {}
    if window.edge.any():
        place = np.where(window.edge, np.cumsum(window.edge) - 1, -1)
        arrays |= {"edge": place, "cell": window.cell, "fastest": window.fastest}
        between = np.bincount(window.cell, scored & ~window.edge)[window.cell]
        ways = -special.betaln(between + 2, window.dropped + 1)
        arrays |= {
            "dropped": window.dropped,
            "log_ways": ways - np.log(between + window.dropped + 2),
        }
        lists["edges"] = np.flatnonzero(window.edge)
    codes = np.column_stack([window.cell, *map(_codes, alike)])
    _, lists["examples"], arrays["kind"] = np.unique(
        codes, axis=0, return_index=True, return_inverse=True
    )
    return arrays, padded(lists)


def given_window(
    terms: jax.Array, by_limits: jax.Array, log_any: Callable[[Numbers], jax.Array], data: Arrays
) -> jax.Array:
    """Each trial's log density in `terms`, made conditional on the window.

    `by_limits` (2, trials) is the chance of a response by its earliest and latest time. `log_any`
    gives the log density of any response at the times of some trials. An edge scores its response
    given its time. Let the fastest time be L, with n trials between the edges, a chance c that one
    of them would have come before L, and k faster ones dropped. L adds the mean of two densities:

        C(n + 1 + k, k) cᵏ (1 − c)ⁿ f(L)/F(U)             no others were faster
        (1 − (1 − c)ⁿ) exp(−(c/0.3)⁴) / 2L(n + 1)         an unseen limit lay just below L

    The second takes a limit to be evenly spread in its logarithm, and unlikely to cut very many.
    """
    log_ended = jnp.log(jnp.maximum(by_limits[1], _LEAST_KEPT))
    log_kept = jnp.log(jnp.maximum(by_limits[1] - by_limits[0], _LEAST_KEPT))
    if "edges" not in data:
        return terms - log_kept
    edges = data["edges"]
    between = (data["edge"] < 0) & data["scored"]

    def over_cell(array: Numbers) -> jax.Array:
        sums = jax.ops.segment_sum(jnp.where(between, array, 0.0), data["cell"], len(edges))
        return sums[data["cell"][edges]]

    count, dropped = over_cell(1.0), data["dropped"][edges]
    log_none = jnp.minimum(over_cell(log_kept - log_ended), -1e-12)
    share = -jnp.expm1(log_none / jnp.maximum(count, 1))
    density = log_any(edges)
    whole = density - log_ended[edges] + log_none + dropped * jnp.log(share)
    whole += data["log_ways"][edges]
    limit = jnp.log(-jnp.expm1(log_none) / (2 * data["limits"][edges, 0] * (count + 1)))
    limit -= (share / _MOST_CUT) ** 4
    time = jnp.where(data["fastest"][edges], jnp.logaddexp(whole, limit) - np.log(2), 0.0)
    # Without the barrier, XLA works out an edge's term again for every trial.
    at_edges = jax.lax.optimization_barrier(time - density)[data["edge"]]
    return terms + jnp.where(data["edge"] < 0, -log_kept, at_edges)


def _codes(values: np.ndarray | pd.Series) -> np.ndarray:
    return pd.factorize(values, use_na_sentinel=False)[0]


def _cells(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Each trial's cell. Each column in turn splits off its levels that have trials enough."""
    cell, scored = np.zeros(len(table), dtype=int), included(table)
    for column in columns:
        if column in table:
            finer = np.unique(cell * len(table) + _codes(table[column]), return_inverse=True)[1]
            enough = np.bincount(finer, scored)[finer] >= FEWEST_TRIALS
            cell = np.where(enough, cell.max() + 1 + finer, cell)
    return cell
