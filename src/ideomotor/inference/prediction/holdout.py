"""`--holdout`: which trials a fit may see, but not score."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.people import divide
from ideomotor.inference.prediction import usual
from ideomotor.inference.request import Request
from ideomotor.inference.simulation import simulate_person
from ideomotor.model import included, level_names
from ideomotor.tables import EXCLUDED, TRIAL, Expression, Reason, cells, place
from ideomotor.tables.expressions import columns_of


def hold_out(
    study: pd.DataFrame, text: str, request: Request, by: Sequence[str], derive: Mapping[str, str]
) -> pd.DataFrame:
    """`study` with the trials where the expression holds excluded, as held out."""
    expression, counted = Expression(text), included(study)
    used = set(expression.names)
    for name in reversed(list(derive)):
        used |= set(Expression(derive[name]).names if name in used else ())
    if responses := used & set(_responses(study, request)):
        raise InputError(
            f"The model explains {min(responses)!r}, so trials held out by that column are no fair "
            'test. Choose them by something else, as in --holdout "trial % 2 == 0".'
        )
    if recipes := [label for label, model in request.models.items() if model.bare]:
        raise InputError(f"{recipes[0]} is a recipe with no posterior, so it takes no --holdout.")
    held = expression.holds(columns_of(study), study.index) & counted
    if not held.any() or held.sum() == counted.sum():
        raise InputError(
            f"--holdout {text!r} holds on {'every' if held.any() else 'no'} trial. It must leave "
            "some trials to fit and some to score."
        )
    trial, fitted = study[TRIAL], counted & ~held
    if (divided := trial.isin(trial[held].unique()).to_numpy() & fitted).any():
        raise InputError(
            f"{place(study, divided)}: --holdout {text!r} holds on only part of this trial. Hold "
            "out whole trials."
        )
    always = [
        column for model in request.models.values() for column in model.varies(study).values()
    ]
    by_level = [*by, *request.levels.values(), *always]
    for column in study.columns.intersection([*by_level, *request.columns]):
        names = pd.Series(level_names(study[column]))
        unknown = ~names.isin(names[fitted].unique())
        if column not in by_level and cells.is_numeric(study[column][fitted]):
            unknown = names == ""
        if (unknown := unknown.to_numpy() & held).any():
            raise InputError(
                f"{place(study, unknown)}: this held-out trial's {column} is "
                f"{names[unknown].iloc[0] or 'empty'}, as no fitted trial's is, so nothing "
                "predicts it. Hold out only some of the trials at each level."
            )
    return study.assign(**{EXCLUDED: study[EXCLUDED].mask(held, Reason.HELD_OUT)})


def _responses(study: pd.DataFrame, request: Request) -> Sequence[str]:
    """The columns that the models explain. If they are not declared, a simulation shows them."""
    if not request.paradigm.responses:
        space, table = request.spaces()[0], divide(study)[0].table(study)
        defaults = space.named(space.constrain(space.point({})))
        with suppress(InputError):  # It cannot simulate.
            run = simulate_person(space, defaults, table, np.random.default_rng(0))
            return usual.responses(request.paradigm, table, [run])
    return request.paradigm.responses
