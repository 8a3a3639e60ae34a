"""Simulated studies with known effects."""

import numpy as np
import pandas as pd


def crossed(people=12, items=8, seed=0, share=1.0):
    """Everyone meets every item; `y` is continuous and `hit` is 0 or 1."""
    rng = np.random.default_rng(seed)
    who, item = np.repeat(range(people), items), np.tile(range(items), people)
    hard, x = (who + item) % 2, rng.normal(size=people * items)
    mean = 0.4 * hard + 0.3 * x + rng.normal(size=people)[who] + rng.normal(0, 0.7, items)[item]
    mean += rng.normal(0, 0.6, people)[who] * hard
    frame = pd.DataFrame(
        {
            "subject": [f"s{each:02}" for each in who],
            "item": item,
            "group": np.where(who < people // 2, "control", "anxious"),
            "task": np.where(hard, "hard", "easy"),
            "x": x,
            "y": mean + rng.normal(size=len(x)),
            "hit": (rng.logistic(size=len(x)) < mean).astype(int),
        }
    )
    return frame.sample(frac=share, random_state=seed).sort_index().reset_index(drop=True)
