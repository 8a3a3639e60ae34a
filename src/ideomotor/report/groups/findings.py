"""The tests of a mixed model in plain words."""

import math
from itertools import combinations, compress
from typing import NamedTuple

import pandas as pd

from ideomotor.report.common import p_text
from ideomotor.sections import listed, number
from ideomotor.stats.mixed.analysis import Analysis
from ideomotor.tables.formulas.parsing import Term

LEVEL = 0.05
_MOST_NAMED = 3


class FromFits(NamedTuple):
    """The estimates that were corrected, by role, and whether each row's model is a `misfit`."""

    outcome: list[str]
    predictors: list[str]
    misfit: pd.Series


def _size(estimate: float, lower: float, upper: float, unit: str = "") -> str:
    return f"{number(estimate)}{unit} (95% interval {number(lower)} to {number(upper)})"


def findings(analysis: Analysis, misfit: pd.Series) -> list[str]:
    """A sentence or two on each term. Claims go by the robust test."""
    tests = analysis.tables["tests"]
    if tests.empty:
        mean = analysis.tables["means"].iloc[0]
        size = _size(mean["estimate"], mean["lower"], mean["upper"])
        return [
            f"On average, {analysis.model.explained} is {size}.{_misfits(analysis, (), misfit)}"
        ]
    clear_terms = list(compress(analysis.terms, tests["p_robust"] < LEVEL))
    return [
        _finding(analysis, term, clear_terms) + _misfits(analysis, term, misfit)
        for term in analysis.terms
    ]


def _misfits(analysis: Analysis, term: Term, misfit: pd.Series) -> str:
    """How many people the fitted model misfits, in each group of people that the term compares."""
    people = analysis.model.people
    if people is None or not misfit.any():
        return ""
    factors = analysis.values[[name for name in term if name in analysis.levels]]
    between = factors.loc[:, factors.groupby(people).nunique().max() == 1]
    cells = [", ".join(map(repr, cell)) for cell in between.to_numpy()]
    marked = misfit.groupby([pd.Series(cells, misfit.index), people]).any()
    counts = [
        f"{group.sum()} of {len(group)} people" + f" in {cell}" * bool(cell)
        for cell, group in marked.groupby(level=0)
    ]
    return f" The model behind these estimates misfits {listed(counts, 8)}."


def _finding(analysis: Analysis, term: Term, clear_terms: list[Term]) -> str:
    test = analysis.tables["tests"].iloc[analysis.terms.index(term)]
    outcome, name = analysis.model.explained, term[0]
    freedoms = f"{round(test.df_robust, 1):g}, {round(test.df_error_robust, 1):g}"
    figures = f"robust F({freedoms}) = {test.f_robust:.2f}, {p_text(test.p_robust)}"
    margins = combinations(term, len(term) - 1) if len(term) > 1 else ()
    absent = [":".join(margin) for margin in margins if margin not in analysis.terms]
    if absent:
        claim = f"{':'.join(term)} helps to predict {outcome}"
        figures += (
            f"; the formula lacks {listed(absent)}, so write {' * '.join(term)} to test the "
            "interaction alone"
        )
    elif len(term) > 1:
        claim = f"the effect of {name} on {outcome} depends on {listed(term[1:])}"
    else:
        claim = f"{outcome} {'differs by' if name in analysis.levels else 'changes with'} {name}"
    if term not in clear_terms:
        return f"There is no clear evidence that {claim} ({figures})."
    said = f"There is evidence that {claim} ({figures})."
    if len(term) == 1:
        said += _details(analysis, name, [""])
        others = [n for other in clear_terms if name in other for n in other if n != name]
        said += f" This is an average over {listed(dict.fromkeys(others))}." * bool(others)
    elif len(term) == 2 and set(term) & set(analysis.levels):
        # Within a factor; of two, within the one that the other is nested in.
        name, factor = sorted(term, key=lambda n: (n in analysis.levels, (n,) in analysis.terms))
        within = [f"{factor} = {level}" for level in analysis.levels[factor]]
        said += _details(analysis, name, within)
    return said


def _details(analysis: Analysis, name: str, within: list[str]) -> str:
    """The clearest contrasts of a variable `within` these cells, with their sizes."""
    contrasts = analysis.tables["contrasts"]
    contrasts = contrasts[(contrasts["term"] == name) & contrasts["within"].isin(within)]
    if contrasts.empty:
        return ""
    clear = contrasts[(contrasts["p_adjusted"] < LEVEL) | (len(contrasts) == 1)]
    if clear.empty:
        return " No single contrast stands out, once their number is allowed for."
    shown = clear.nsmallest(_MOST_NAMED, "p").sort_index()
    more = len(clear) - len(shown)
    unit = " in log odds" * (analysis.model.event is not None)
    sentences = []
    for row in shown.itertuples():
        ends = sorted(math.copysign(1, row.estimate) * end for end in (row.lower, row.upper))
        size = _size(abs(row.estimate), ends[0], ends[1], unit)
        if row.level:
            way = "higher" if row.estimate > 0 else "lower"
            change = f"is {way} for {row.level!r} than {row.against!r} by {size}"
        else:
            change = f"{'rises' if row.estimate > 0 else 'falls'} by {size} per unit of {name}"
        sentences.append(f" At {row.within}, it {change}." if row.within else f" It {change}.")
    return "".join(sentences) + f" The contrasts table has {more} more." * bool(more)
