"""The contracts: what a model and a kind of experiment give, so that the rest comes free."""

from ideomotor.model.checks import Statistic
from ideomotor.model.model import Model
from ideomotor.model.paradigm import REPLICATE, Fitted, Measured, Paradigm, Spread
from ideomotor.model.parts import Arrays, Parameter, Prepared, Values, included, level_names

__all__ = [
    "REPLICATE",
    "Arrays",
    "Fitted",
    "Measured",
    "Model",
    "Paradigm",
    "Parameter",
    "Prepared",
    "Spread",
    "Statistic",
    "Values",
    "included",
    "level_names",
]
