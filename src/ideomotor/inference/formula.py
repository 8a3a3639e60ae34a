"""Formulas in lme4's notation. They are parsed, never run as Python.

    formula = parse("goal ~ cut(bdi, 5, 19) * block + (1 | subject)")
    values = formula.values(frame).dropna()
    fixed = design(formula.fixed, values, people=frame["subject"])

`design` and `Design` are in `ideomotor.inference.design`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.tables import FILE, Expression, cells, place

Term: TypeAlias = tuple[str, ...]
"""The names of the variables that a term multiplies. The intercept multiplies none."""

INTERCEPT = "(Intercept)"

_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_TOKEN = re.compile(rf"""\s*({_NAME}|'[^']*'|"[^"]*"|\d+\.?\d*|\|\||\*\*|\S)""")
_ARITHMETIC = ("log", "exp", "sqrt", "abs")
_FUNCTIONS = ("factor", "cut", "scale", "center", "I", *_ARITHMETIC)
_LONGEST, _MOST_TERMS, _DEEPEST = 2_000, 128, 20


def term_name(term: Term) -> str:
    """'group:block', or '(Intercept)'."""
    return ":".join(term) or INTERCEPT


@dataclass(frozen=True)
class Variable:
    """A column, or a function of columns: `function` applied to the value of `expression`."""

    name: str
    expression: str
    function: str = ""
    reference: str | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that it is computed from."""
        return Expression(self.expression).names

    def labels(self, frame: pd.DataFrame) -> pd.Series:
        """The values exactly as typed, for grouping: ids that differ in case are not merged."""
        for name in self.columns:
            if name not in frame:
                raise unknown("column", name, [each for each in frame if str(each)[:1] != "_"])
        return Expression(self.expression).values(frame.__getitem__, frame.index)

    def values(self, frame: pd.DataFrame) -> pd.Series:
        """Floats, or a categorical whose first category is the reference, if one was chosen."""
        values = self.labels(frame)
        for name in self.columns if self.function != "factor" else ():
            _refuse_stray_text(frame, name)
        if self.function != "factor" and cells.is_numeric(values):
            values = cells.as_number(values)
        elif self.function in ("scale", "center"):
            raise InputError(f"{self.name} needs numbers, but the column holds text.")
        else:
            values = _factor(values, self.name, self.reference)
        computed = self.function in ("I", *_ARITHMETIC)
        if computed and (lost := frame[self.columns].notna().all(axis=1) & values.isna()).any():
            raise InputError(
                f"{_where(frame, lost)}{self.name} has no finite value. Leave such rows out "
                "with --where, or choose another function."
            )
        if self.function in ("scale", "center"):
            spread = values.std() if self.function == "scale" else 1.0
            values = (values - values.mean()) / (spread if spread > 0 else 1.0)
        return values


def _where(frame: pd.DataFrame, mask: np.ndarray | pd.Series) -> str:
    return f"{place(frame, mask)}: " if FILE in frame else ""


def _refuse_stray_text(frame: pd.DataFrame, name: str) -> None:
    """One slip of the pen must not turn a score into a factor."""
    column = frame[name]
    if cells.is_numeric(column):
        return
    numbers = cells.as_number(column)
    stray = numbers.isna() & column.notna()
    if stray.any() and numbers.nunique() > 2 * column[stray].nunique():
        raise InputError(
            f"{_where(frame, stray)}column {name!r} holds numbers, but also "
            f"{column[stray].iloc[0]!r}. Mend or empty that cell; if they are all labels, write "
            f"factor({name})."
        )


_CONTROL = re.compile(
    r"(healthy)?(controls?|ctrls?|ctl)|healthy|hc|placebo|sham|baseline|neutral|pre(test)?|before"
    r"|none|nondep(ressed)?"
)


def _natural_order(label: str) -> tuple[float, list[str | int], str]:
    """Numbers and cut's bands by size; words by the alphabet, with block2 before block10."""
    parts = re.split(r"(\d+)", label.casefold())
    band = re.fullmatch(r"(up to |over )?(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)(?: to \S+)?", label)
    size = np.inf if not band else -np.inf if band[1] == "up to " else float(band[2])
    return size, [int(part) if at % 2 else part for at, part in enumerate(parts)], label


def _factor(values: pd.Series, name: str, reference: str | None) -> pd.Series:
    """Levels in order, with the reference first.

    The reference is the one asked for; or else the lowest band; or a level named as controls
    are; or the first by number or alphabet. So it never depends on the order of the rows.
    """
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        levels = [str(each) for each in values.cat.categories]
        labels = values.cat.rename_categories(levels).astype(object)
    else:
        labels = cells.one_spelling(cells.as_text(values, keep=("None",)))
        levels = sorted(labels.dropna().unique(), key=_natural_order)
        levels.sort(key=lambda level: not _CONTROL.fullmatch(cells.simplified(level)))
    if reference is not None:
        present = set(labels.dropna().unique())
        like = [each for each in levels if each in present and each.lower() == reference.lower()]
        if not like:
            raise unknown(f"level of {name}", reference, [at for at in levels if at in present])
        chosen = reference if reference in like else like[0]
        levels.sort(key=lambda level: level != chosen)
    return pd.Series(pd.Categorical(labels, categories=levels), index=values.index)


@dataclass(frozen=True)
class Random:
    """`(terms | group)`: coefficients that vary between the levels of `group`."""

    terms: tuple[Term, ...]
    group: Term
    correlated: bool = True


@dataclass(frozen=True)
class Formula:
    """A parsed formula. `response` and the names in terms are keys of `variables`."""

    text: str
    response: str
    fixed: tuple[Term, ...]
    random: tuple[Random, ...]
    variables: dict[str, Variable]

    @property
    def predictors(self) -> list[str]:
        """The variables of the fixed and random terms, without those that only group."""
        terms = [*self.fixed, *(term for part in self.random for term in part.terms)]
        return list(dict.fromkeys(name for term in terms for name in term))

    @property
    def groupings(self) -> list[str]:
        """The variables that follow a bar."""
        return list(dict.fromkeys(name for part in self.random for name in part.group))

    @property
    def columns(self) -> list[str]:
        """The columns that the right-hand side uses."""
        names = self.predictors + self.groupings
        return list(dict.fromkeys(each for name in names for each in self.variables[name].columns))

    def values(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A column per predictor, indexed as `frame` is. Missing values stay missing."""
        columns = {name: self.variables[name].values(frame) for name in self.predictors}
        return pd.DataFrame(columns, index=frame.index)


def parse(text: str) -> Formula:
    """Read `response ~ terms`, with `+ - * : / ^`, brackets, `0`, `1`, `(x | g)` and `(x || g)`."""
    if len(text) > _LONGEST:
        raise InputError(f"A formula may have at most {_LONGEST:,} characters.")
    return _Parser(text.translate(str.maketrans("‘’“”˜∼−", "''\"\"~~-")).strip()).formula()


class _Parser:
    """Recursive descent. Each rule gives a list of terms, and a term is a set of variables."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.at = self.depth = 0
        self.variables: dict[str, Variable] = {}
        self.random: list[tuple[list[frozenset[str]], frozenset[str], bool]] = []

    def formula(self) -> Formula:
        if "~" not in [token[1] for token in self.tokens] or self.peek() == "~":
            raise self.error("write it as outcome ~ terms, as in rt ~ group + (1 | subject)")
        response = self.variable()
        self.expect("~")
        fixed = self.ordered(self.sum(intercept=True))
        if self.peek() == "|":
            raise self.error("put a random term in brackets, as in (1 | subject)")
        self.expect("")
        random = [
            Random(self.ordered(terms), self.ordered([group])[0], correlated)
            for terms, group, correlated in self.random
        ]
        if any(not part.terms for part in random):
            raise self.error("a random term has nothing before its bar")
        formula = Formula(self.text, response, fixed, tuple(dict.fromkeys(random)), self.variables)
        if response in formula.predictors + formula.groupings:
            raise self.error(f"{response} is on both sides of the ~")
        return formula

    def ordered(self, terms: list[frozenset[str]]) -> tuple[Term, ...]:
        """Main effects before interactions, and otherwise as written."""
        ranked = sorted(terms, key=len)
        return tuple(tuple(name for name in self.variables if name in term) for term in ranked)

    def error(self, why: str) -> InputError:
        return InputError(f"Cannot use the formula {self.text[:200]!r}: {why}.")

    def peek(self) -> str:
        return self.tokens[self.at][1] if self.at < len(self.tokens) else ""

    def take(self, *wanted: str) -> str:
        token = self.peek()
        if token not in wanted:
            return ""
        self.at += 1
        return token

    def unexpected(self, wanted: str) -> InputError:
        found = repr(self.peek()) if self.peek() else "the end"
        return self.error(
            f"found {found} where {wanted} belongs. Join terms with +, * or :, and put a name "
            "that holds spaces or signs in `backticks`"
        )

    def expect(self, token: str) -> None:
        if self.peek() != token:
            raise self.unexpected(repr(token) if token else "the end")
        self.at += 1

    def unique(self, terms: Iterable[frozenset[str]]) -> list[frozenset[str]]:
        distinct = list(dict.fromkeys(terms))
        if len(distinct) > _MOST_TERMS:
            raise self.error(f"it has more than {_MOST_TERMS} terms")
        return distinct

    def cross(self, *sides: list[frozenset[str]]) -> list[frozenset[str]]:
        if not all(sides):
            raise self.error("a random term is added with +, as in x + (1 | subject)")
        return self.unique(left | right for left in sides[0] for right in sides[1])

    def sum(self, intercept: bool) -> list[frozenset[str]]:
        one: frozenset[str] = frozenset()
        terms = [one] * intercept
        sign = self.take("+", "-") or "+"
        while sign:
            if self.take("0"):
                part, sign = [one], "-" if sign == "+" else "+"
            else:
                part = self.product()
            if sign == "-" and not part:
                raise self.error("a random term cannot be subtracted")
            kept = [term for term in terms if term not in part]
            terms = self.unique(terms + part) if sign == "+" else kept
            sign = self.take("+", "-")
        return terms

    def product(self) -> list[frozenset[str]]:
        terms = self.interaction()
        while operator := self.take("*", "/"):
            right = self.interaction()
            if operator == "*":
                terms = self.unique(terms + right + self.cross(terms, right))
            else:
                terms = self.unique(terms + self.cross([frozenset().union(*terms)], right))
        return terms

    def interaction(self) -> list[frozenset[str]]:
        terms = self.power()
        while self.take(":"):
            terms = self.cross(terms, self.power())
        return terms

    def power(self) -> list[frozenset[str]]:
        base = terms = self.atom()
        if self.take("^", "**"):
            order = self.take(*"123456")
            if not order or len(base) < 2:
                raise self.error("^ crosses terms, as in (a + b + c)^2. For a square write I(x^2)")
            for _ in range(int(order) - 1):
                terms = self.unique(terms + self.cross(terms, base))
        return terms

    def closing(self) -> tuple[int, bool]:
        """Where the bracket just opened closes, and whether it holds a bar of its own."""
        depth, barred = 1, False
        for at in range(self.at, len(self.tokens)):
            token = self.tokens[at][1]
            depth += (token == "(") - (token == ")")
            barred |= depth == 1 and token in ("|", "||")
            if depth == 0:
                return at, barred
        raise self.error("a bracket is never closed")

    def atom(self) -> list[frozenset[str]]:
        if self.take("1"):
            return [frozenset()]
        if not self.take("("):
            return [frozenset([self.variable()])]
        self.depth += 1
        if self.depth > _DEEPEST:
            raise self.error("its brackets are too deeply nested")
        _, barred = self.closing()
        count = len(self.random)
        terms = self.sum(intercept=barred)
        if barred:
            bar = self.take("|", "||")
            groups = self.product()
            if not groups or not all(groups) or len(self.random) > count:
                raise self.error("a column's name follows the bar, as in (1 | subject)")
            self.random += [(terms, group, bar == "|") for group in groups]
        self.expect(")")
        self.depth -= 1
        return [] if barred else terms

    def variable(self) -> str:
        word = self.peek()
        if not re.fullmatch(_NAME, word):
            raise self.unexpected("a column's name")
        self.at += 1
        name = word.strip("`")
        new = self.call(word) if self.take("(") else Variable(name, f"`{name}`")
        old = self.variables.setdefault(new.name, new)
        if new.reference is not None:
            if old.reference not in (None, new.reference):
                raise self.error(f"{new.name} is given two reference levels")
            self.variables[new.name] = new
        return new.name

    def call(self, function: str) -> Variable:
        function = "factor" if function in ("as.factor", "C") else function
        if function not in _FUNCTIONS:
            known = ", ".join(_FUNCTIONS)
            raise self.error(f"{function!r} is not among the functions {known}. Use --derive")
        end, _ = self.closing()
        inside = self.text[self.tokens[self.at - 1].end() : self.tokens[end].start(1)].strip()
        self.at = end + 1
        reference = None
        chosen = r"""(.+?),\s*(?:ref(?:erence)?\s*=\s*)?('[^']*'|"[^"]*"|[-\w.]+)"""
        if function == "factor" and (match := re.fullmatch(chosen, inside)):
            inside, reference = match[1].strip(), match[2].strip("'\"")
        name = f"{function}({', '.join(part.strip() for part in inside.split(','))})"
        if reference is not None and not re.fullmatch(r"-?[\d.]+", reference):
            name = inside.strip("`")  # Text is a factor anyway, wherever else the column appears.
        inside = re.sub(r"`[^`]*`|\^", lambda found: "**" if found[0] == "^" else found[0], inside)
        expression = f"{function}({inside})" if function in ("cut", *_ARITHMETIC) else inside
        if not Expression(expression).names:
            raise self.error(f"{name} uses no column")
        return Variable(name, expression, function, reference)
