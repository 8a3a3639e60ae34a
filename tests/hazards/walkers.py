"""Simulated people who do what real ones do. Nothing here comes from the product.

Decisions are small Gaussian steps. The chance of a crossing between two steps is that of a
Brownian bridge, so the step's size leaves no bias to speak of.
"""

import numpy as np
import pandas as pd

STEP = 0.001
USUAL = {"drift": 2.0, "boundary": 1.4, "nondecision": 0.3}


def walk(rng, drift, boundary, start):
    """The time at which each walk ends, and whether it ends at the upper bound."""
    position, time = start * boundary, np.zeros(len(drift))
    upper, running = np.zeros(len(drift), dtype=bool), np.arange(len(drift))
    steps = 0
    while len(running):
        steps += 1
        old, top = position[running], boundary[running]
        new = old + drift[running] * STEP + STEP**0.5 * rng.standard_normal(len(running))
        limit = STEP / 2 * rng.exponential(size=len(running))
        up, down = (top - old) * (top - new) < limit, old * new < limit
        position[running], upper[running], time[running] = new, up, (steps - 0.5) * STEP
        running = running[~(up | down)]
    return time, upper


def expectation(right, memory):
    """The log odds of "right" on each trial, for people who expect recent repeats to go on."""
    odds, rate = np.zeros(right.shape), np.full(len(right), 0.5)
    for trial in range(1, right.shape[1]):
        chance = 0.5 + 0.7 * (rate - 0.5)
        odds[:, trial] = np.where(right[:, trial - 1], 1, -1) * np.log(chance / (1 - chance))
        rate += (1 - memory) * ((right[:, trial] == right[:, trial - 1]) - rate)
    return odds


def people(
    count,
    trials=240,
    *,
    seed=0,
    drift=2.0,
    boundary=1.4,
    nondecision=0.3,
    start=0.5,
    share_right=0.5,
    spread=0.0,
    lapses=0.0,
    guesses=0.0,
    misses=0.0,
    post_error=0.0,
    wander=0.0,
    memory=None,
):
    """A study. `drift` and `boundary` may have a value per trial; `start` is toward "right".

    Lapses come evenly up to 2 s, and guesses from 0.1 to 0.3 s. Errors slow the next response by
    `post_error` seconds, and all times `wander` slowly by as many. With a `memory`, people learn.
    """
    rng, shape = np.random.default_rng(seed), (count, trials)
    right = rng.random(shape) < share_right
    drift, boundary, start = (np.broadcast_to(x, shape) for x in (drift, boundary, start))
    if memory:
        start = start + expectation(right, memory) / (2 * drift * boundary)
    walks = np.where(right, drift, -drift), boundary, start
    rt, chosen = (x.reshape(shape) for x in walk(rng, *(x.ravel() for x in walks)))
    rt = rt + nondecision + spread * rng.uniform(-0.5, 0.5, shape)
    rt[:, 1:] += post_error * (chosen != right)[:, :-1]
    rt += wander * np.sin(np.arange(trials) / 15 + rng.uniform(0, 7, (count, 1)))
    kind = rng.random(shape)
    rt = np.where(kind < lapses, rng.uniform(0, 2, shape), rt)
    rt = np.where(kind > 1 - guesses, rng.uniform(0.1, 0.3, shape), rt)
    chosen = np.where((kind < lapses) | (kind > 1 - guesses), rng.random(shape) < 0.5, chosen)
    rt[rng.random(shape) < misses] = np.nan
    return pd.DataFrame(
        {
            "subject": np.repeat(np.arange(count) + 1, trials),
            "trial": np.tile(np.arange(trials) + 1, count),
            "stimulus": np.where(right, "right", "left").ravel(),
            "response": np.where(chosen, "right", "left").ravel(),
            "rt": rt.ravel().round(4),
        }
    )
