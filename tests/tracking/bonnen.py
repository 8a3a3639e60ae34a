"""Bonnen et al.'s (2015) recording as a table, made as the manual says."""

import numpy as np
import pandas as pd
from scipy.io import loadmat

MODEL = "tracking:delay=0.2,skip=3,target_step=1"


def table(path):
    mat = loadmat(path)
    trial, frame = np.indices(mat["target"].shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "trial": trial + 1,
            "condition": mat["sigma"].ravel()[trial],
            "time": frame / 60,
            "target": mat["target"].ravel(),
            "cursor": mat["response"].ravel(),
        }
    )
