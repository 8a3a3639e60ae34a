"""The tests of a mixed model in plain words."""

import math
from itertools import combinations
from typing import Any

import pandas as pd

from ideomotor.report.groups.comparison import Comparison
from ideomotor.sections import listed, number

LEVEL = 0.05
_MOST_NAMED = 3


def p_text(p: float) -> str:
    """'0.012' or '< 0.001'."""
    return "" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def _p(p: float) -> str:
    return f"p {'= ' * (p >= 0.001)}{p_text(p)}"


def _size(estimate: float, lower: float, upper: float, unit: str = "") -> str:
    return f"{number(estimate)}{unit} (95% interval {number(lower)} to {number(upper)})"


def findings(comparison: Comparison) -> list[str]:
    """A sentence or two on each term. An effect is claimed only if every test of it agrees."""
    tests = comparison.tables["tests"]
    if tests.empty:
        mean = comparison.tables["means"].iloc[0]
        size = _size(mean["estimate"], mean["lower"], mean["upper"])
        return [f"On average, {comparison.explained} is {size}."]
    clear = tests[["p", "p_f"]].max(axis=1) < LEVEL
    found = [term for term, is_clear in zip(comparison.terms, clear, strict=True) if is_clear]
    return [
        _finding(comparison, term, test, found)
        for term, test in zip(comparison.terms, tests.itertuples(), strict=True)
    ]


def _finding(
    comparison: Comparison, term: tuple[str, ...], test: Any, found: list[tuple[str, ...]]
) -> str:
    outcome, name = comparison.explained, term[0]
    figures = f"χ²({test.df}) = {test.chisq:.2f}, {_p(test.p)}"
    if not math.isnan(test.p_f):
        figures += f"; F({test.df}, {round(test.df_error, 1):g}) = {test.f:.2f}, {_p(test.p_f)}"
    margins = combinations(term, len(term) - 1) if len(term) > 1 else ()
    absent = [":".join(each) for each in margins if each not in comparison.terms]
    if absent:
        claim = f"{':'.join(term)} helps to predict {outcome}"
        figures += (
            f"; the formula lacks {listed(absent)}, so write {' * '.join(term)} to test the "
            "interaction alone"
        )
    elif len(term) > 1:
        claim = f"the effect of {name} on {outcome} depends on {listed(term[1:])}"
    else:
        claim = f"{outcome} {'differs by' if name in comparison.levels else 'changes with'} {name}"
    if term not in found:
        split = " The two tests disagree." * (min(test.p, test.p_f) < LEVEL)
        return f"There is no clear evidence that {claim} ({figures}).{split}"
    said = f"There is evidence that {claim} ({figures})."
    contrasts = comparison.tables["contrasts"]
    if len(term) == 1:
        said += _details(
            comparison, contrasts[(contrasts["term"] == name) & (contrasts["within"] == "")]
        )
        others = [each for other in found if name in other for each in other if each != name]
        said += f" This is an average over {listed(dict.fromkeys(others))}." * bool(others)
    elif len(term) == 2 and set(term) & set(comparison.levels):
        # Within a factor; of two, within the one that the other is nested in.
        name, factor = sorted(
            term, key=lambda n: (n in comparison.levels, (n,) in comparison.terms)
        )
        within = [f"{factor} = {level}" for level in comparison.levels[factor]]
        own = (contrasts["term"] == name) & contrasts["within"].isin(within)
        said += _details(comparison, contrasts[own])
    return said


def _details(comparison: Comparison, contrasts: pd.DataFrame) -> str:
    """The clearest contrasts, with their sizes."""
    if contrasts.empty:
        return ""
    clear = contrasts[(contrasts["p_adjusted"] < LEVEL) | (len(contrasts) == 1)]
    if clear.empty:
        return " No single contrast stands out, once their number is allowed for."
    shown = clear.nsmallest(_MOST_NAMED, "p").sort_index()
    more = len(clear) - len(shown)
    unit = " in log odds" * (comparison.event is not None)
    sentences = []
    for row in shown.itertuples():
        ends = sorted(math.copysign(1, row.estimate) * end for end in (row.lower, row.upper))
        size = _size(abs(row.estimate), ends[0], ends[1], unit)
        opening = f"At {row.within}, it" if row.within else "It"
        if row.level:
            way = "higher" if row.estimate > 0 else "lower"
            sentences.append(
                f" {opening} is {way} for {row.level!r} than {row.against!r} by {size}."
            )
        else:
            way = "rises" if row.estimate > 0 else "falls"
            sentences.append(f" {opening} {way} by {size} per unit of {row.term}.")
    return "".join(sentences) + f" The contrasts table has {more} more." * bool(more)
