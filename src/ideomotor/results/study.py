"""What a fit keeps so that it can predict later: the checked table, and how it was modelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from ideomotor.results.record import plain
from ideomotor.sections import storable

if TYPE_CHECKING:
    from ideomotor.model import Model

type Models = str | Model | type[Model] | Sequence[str | Model | type[Model]]


class Predictions(Protocol):
    """What a result asks of `inference.prediction.replay`, which says what each gives."""

    def predict(self, count: int) -> pd.DataFrame: ...
    def log_likelihood(self, label: str) -> np.ndarray: ...
    def responses(self, label: str, count: int) -> Mapping[str, np.ndarray]: ...


@dataclass(frozen=True)
class Study:
    """`recipe` is JSON, which `inference.prediction.replay` writes and reads.

    `spaces` hold the models' code, so they are never stored.
    """

    frame: pd.DataFrame
    recipe: Mapping[str, Any]
    spaces: Sequence[Any] = ()

    def write(self, path: Path) -> None:
        """Write one Parquet file, which keeps each column's type."""
        frame = storable(self.frame)
        frame.attrs = plain(self.recipe)
        frame.to_parquet(path, compression="zstd")

    @classmethod
    def read(cls, path: Path) -> Study:
        """What `write` wrote."""
        frame = pd.read_parquet(path)
        recipe, frame.attrs = frame.attrs, {}
        return cls(frame, recipe)
