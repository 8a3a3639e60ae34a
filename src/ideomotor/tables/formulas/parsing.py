"""Formulas in lme4's notation. They are parsed, never run as Python.

    formula = parse("goal ~ cut(bdi, 5, 19) * block + (1 | subject)")
    values = formula.values(frame).dropna()
    fixed = design(formula.fixed, values, people=frame["subject"])

`design` and `Design` are in `ideomotor.tables.formulas.design`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from ideomotor.errors import InputError
from ideomotor.tables import Expression
from ideomotor.tables.formulas.variables import ARITHMETIC, Variable

type Term = tuple[str, ...]
"""The names of the variables that a term multiplies. The intercept multiplies none."""

INTERCEPT = "(Intercept)"

_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_TOKEN = re.compile(rf"""\s*({_NAME}|'[^']*'|"[^"]*"|\d+\.?\d*|\|\||\*\*|\S)""")
_FUNCTIONS = ("factor", "cut", "scale", "center", "I", *ARITHMETIC)
_INSTEAD = {
    "Error": "Write a random term, as in + (1 | subject)",
    "cbind": "Give a row per trial, with an outcome of 0 or 1",
    "poly": "Write x + I(x^2)",
}
_LONGEST, _MOST_TERMS, _DEEPEST = 2_000, 128, 20


def term_name(term: Term) -> str:
    """'group:block', or '(Intercept)'."""
    return ":".join(term) or INTERCEPT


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
            f"found {found} where {wanted} belongs. Join terms with +, * or :, put arithmetic "
            "in I(...), and put a name that holds spaces or signs in `backticks`"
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
        function = "factor" if function in ("as.factor", "C", "relevel") else function
        if function not in _FUNCTIONS:
            known = ", ".join(_FUNCTIONS)
            instead = _INSTEAD.get(function, "Use --derive")
            raise self.error(f"{function!r} is not among the functions {known}. {instead}")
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
        expression = f"{function}({inside})" if function in ("cut", *ARITHMETIC) else inside
        if not Expression(expression).names:
            raise self.error(f"{name} uses no column")
        return Variable(name, expression, function, reference)
