"""When a mixed model's answers should not be believed, or only in part."""

from operator import attrgetter

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.sections import count, listed
from ideomotor.stats.mixed.analysis import Analysis
from ideomotor.stats.mixed.effects import Grouping
from ideomotor.stats.mixed.model import MixedModel, varies_within
from ideomotor.stats.mixed.robust import FEW_LEVELS
from ideomotor.tables import cells
from ideomotor.tables.formulas.variables import written

_OUTLYING = 5.0
_FEW_FREEDOM = 4


def _by_person(model: MixedModel) -> list[Grouping]:
    """The groupings whose every level belongs to one person, the person's own first."""
    if model.people is None:  # Ids under a name of the user's own are most likely the largest.
        return model.effects.groupings[:1]
    people = pd.factorize(model.people)[0]
    personal = [g for g in model.effects.groupings if not varies_within(people, g.codes).any()]
    return sorted(personal, key=attrgetter("levels"))


def refuse_repeats(model: MixedModel) -> None:
    """Several people's repeated rows are not independent, and the formula has to say so."""
    if model.people is None or model.people.dropna().is_unique or model.people.nunique() < 2:
        return
    if _by_person(model):
        _refuse_reused_ids(model)
        return
    rows = model.people.value_counts()
    fixed = [n for n in model.design.levels if model.formula.variables[n].columns == ["subject"]]
    remedy = f"Put (1 | subject) in place of {fixed[0]}" if fixed else "Add + (1 | subject) to it"
    raise InputError(
        f"People repeat ({rows.index[0]!r} has {rows.iloc[0]:,} rows), but the formula treats "
        "every row as a different person, which would make p values too small. "
        f"{remedy}, or keep one row per person with --where."
    )


def _refuse_reused_ids(model: MixedModel) -> None:
    """Where each group numbers its people from 1, strangers would be taken for one person."""
    assert model.people is not None
    person = _by_person(model)[0]
    for name in model.formula.predictors:
        if not model.is_trait(name):
            continue
        mixed = varies_within(pd.factorize(model.values[name])[0], person.codes)
        if mixed.any() and not any(term.startswith(name) for term in person.names):
            raise InputError(
                f"{model.people[mixed].iloc[0]!r} has rows in more than one {name}. If those are "
                "different people, give them different ids. If people really change "
                f"{name}, give that column another name."
            )


def missing(model: MixedModel, frame: pd.DataFrame) -> list[str]:
    """What was left out for want of a value."""
    if not (lost := len(frame) - len(model.values)):
        return []
    names = listed(model.missing.columns[model.missing.any()])
    said = f"Left out {count(lost, 'row')} of {len(frame):,} for a missing value of {names}."
    if model.people is not None:
        gone = frame["subject"][~frame["subject"].isin(model.people)].dropna().unique()
        said += f" That leaves nothing of {cells.listed(gone, 20)}." * bool(len(gone))
    return [said]


def cautions(analysis: Analysis) -> list[str]:
    """What to bear in mind, in sentences."""
    model, said = analysis.model, []
    fit, groupings = model.best, model.effects.groupings
    tests = analysis.tables["tests"]
    if len(thin := tests["term"][tests["df_error_robust"] < _FEW_FREEDOM]):
        said.append(
            f"The test of {listed(thin)} has under {_FEW_FREEDOM} degrees of freedom, since few "
            "people or items bear on it. It can find only a large effect, and its p is rough."
        )
    said += [
        f"{grouping.name} has only {grouping.levels} levels, too few to estimate a variance well."
        + " Consider making it a fixed term, with factor()."
        * (grouping.name not in analysis.robust.clusters)
        for grouping in groupings
        if grouping.levels < FEW_LEVELS
    ]
    if model.people is None and not groupings:
        said.append(
            "No column is named as people's ids are, so each row is taken to be a different "
            "person. If people repeat, name their column 'subject' and add + (1 | subject)."
        )
    if fit.singular:
        said.append(
            "The fit is singular: a random effect has no variance, or two are perfectly "
            "correlated. The fixed effects stand, but fewer random terms would fit as well."
        )
    for name in model.design.means:
        values = model.values[name].unique()
        counted = (values % 1 == 0).all() and np.ptp(values) == len(values) - 1
        if 2 < len(values) <= 6 and counted and not model.formula.variables[name].function:
            said.append(
                f"{name} is taken as a quantity, with a straight line through its {len(values)} "
                f"values. If they are labels, write factor({written(name)})."
            )
    if model.event is None:
        far = np.abs(model.outcome - fit.fitted) > _OUTLYING * fit.sigma
        if far.sum() > 1e-5 * len(far):
            said.append(
                f"{count(far.sum(), 'row lies', 'rows lie')} over {_OUTLYING:g} residual SDs from "
                "the fit. Look for stray values, or for skew that a transformation would remove."
            )
    if analysis.skipped:
        said.append(f"There are too many contrasts of {listed(analysis.skipped)} to list them.")
    return said
