"""The expressions of `--where`, `--derive` and formulas. They are parsed, never run as Python."""

import ast
import keyword
import operator
import re
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.tables import cells
from ideomotor.tables.schema import public

Lookup = Callable[[str], pd.Series]

_ARITHMETIC = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
_ORDERINGS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_MATHS = {"abs": np.abs, "log": np.log, "exp": np.exp, "sqrt": np.sqrt, "sign": np.sign}
_MATHS |= {"floor": np.floor, "round": np.rint}
_VARIADIC = ("coalesce", "cut")
_FUNCTIONS = ("missing", "lower", *_VARIADIC, *_MATHS)
_SYNTAX = {"and", "or", "not", "in", "if", "else", "is", "True", "False", "None"}
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`|(?<![\w.])([^\W\d]\w*(?:\.\w+)*)""")
_LONGEST = 10_000


def cut(values: pd.Series, *edges: float) -> pd.Series:
    """Ordered bands, each closed on the right: edges 5, 19 give 'up to 5', '5 to 19', 'over 19'."""
    names = [f"{edge:.12g}" for edge in edges]
    bounds = [-np.inf, *map(float, names), np.inf]
    if not edges or not all(low < high for low, high in pairwise(bounds)):
        raise InputError("cut takes a column and finite, rising edges, as in cut(bdi, 5, 19, 28).")
    middle = [f"{low} to {high}" for low, high in pairwise(names)]
    labels = [f"up to {names[0]}", *middle, f"over {names[-1]}"]
    return pd.cut(values, [-np.inf, *edges, np.inf], labels=labels)


def columns_of(frame: pd.DataFrame) -> Lookup:
    """Names as the columns of `frame`."""

    def lookup(name: str) -> pd.Series:
        if name not in frame:
            raise unknown("column", name, public(frame))
        return frame[name]

    return lookup


def evaluate(text: str, frame: pd.DataFrame) -> pd.Series:
    """The value of an expression on each row of `frame`."""
    return Expression(text).values(columns_of(frame), frame.index)


class Expression:
    """Arithmetic, comparisons, logic and a few functions, over columns.

    Names may hold dots; any other name goes in backticks. Text compares without regard to case.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._columns: dict[str, str] = {}
        if len(text) > _LONGEST:
            raise InputError(f"An expression may have at most {_LONGEST:,} characters.")
        plain = text.strip().translate(str.maketrans("‘’“”", "''\"\""))
        try:
            self._tree = ast.parse(_TOKEN.sub(self._placeholder, plain), mode="eval").body
        except SyntaxError, ValueError, RecursionError, MemoryError:
            raise self._error(
                "it is not an expression. Compare with ==, join with 'and' or 'or', put text in "
                "quotes, and put names that hold spaces in `backticks`"
            ) from None

    def _placeholder(self, match: re.Match[str]) -> str:
        quoted, bare = match.groups()
        is_call = match.string[match.end() :].lstrip().startswith("(")
        if bare and bare.lower() in ("and", "or", "not", "in"):
            return bare.lower()
        if not quoted and (
            not bare or bare in _SYNTAX or (is_call and not keyword.iskeyword(bare))
        ):
            return match.group()
        name = f"_{len(self._columns)}"
        self._columns[name] = quoted or bare
        return name

    def _error(self, why: str) -> InputError:
        return InputError(f"Cannot use {self.text[:200]!r}: {why}.")

    @property
    def names(self) -> list[str]:
        """The columns that it uses."""
        return list(dict.fromkeys(self._columns.values()))

    def thresholds(self) -> Iterator[tuple[str, float]]:
        """Each column that is compared directly with a number, and that number."""
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Compare):
                for pair in pairwise([node.left, *node.comparators]):
                    for name, number in (pair, pair[::-1]):
                        value = getattr(number, "value", None)
                        if isinstance(name, ast.Name) and isinstance(value, int | float):
                            yield self._columns.get(name.id, name.id), value

    def values(self, lookup: Lookup, index: pd.Index) -> pd.Series:
        """A value per row. Truth is 1 or 0, and missing where what was compared is missing."""
        result = self._run(lookup, index, propagate=True)
        return cells.as_number(result) if result.dtype.kind == "b" else result

    def holds(self, lookup: Lookup, index: pd.Index) -> np.ndarray:
        """Whether it is true on each row. A missing value equals nothing and exceeds nothing."""
        return self._truth(self._run(lookup, index, propagate=False)).fillna(False).to_numpy(bool)

    def _run(self, lookup: Lookup, index: pd.Index, propagate: bool) -> pd.Series:
        self._lookup, self._index, self._propagate = lookup, index, propagate
        try:
            with np.errstate(all="ignore"):
                return self._visit(self._tree)
        except RecursionError, OverflowError:
            raise self._error("it is too deeply nested, or a number in it is too large") from None

    def _visit(self, node: ast.expr) -> pd.Series:
        match node:
            case ast.Constant(value=str(text)):
                return pd.Series([text], dtype="str").repeat(len(self._index)).set_axis(self._index)
            case ast.Constant(value=int() | float() | None as number):
                return pd.Series(np.nan if number is None else float(number), index=self._index)
            case ast.Name(id=name):
                name = self._columns.get(name, name)
                try:
                    return self._lookup(name)
                except InputError as error:
                    if name.lower() in ("true", "false"):
                        return pd.Series(float(name.lower() == "true"), index=self._index)
                    raise InputError(f"In {self.text!r}: {error.message}") from None
            case ast.UnaryOp(op=ast.Not() | ast.Invert(), operand=operand):
                return ~self._truth(self._visit(operand))
            case ast.UnaryOp(op=sign, operand=operand):
                return self._number(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                raise self._error("write 'and' for &, and 'or' for |")
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self._number(left), self._number(right))
            case ast.BoolOp(op=op, values=parts):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, (self._truth(self._visit(part)) for part in parts))
            case ast.Compare(left=left, ops=ops, comparators=others):
                links = zip(ops, pairwise([left, *others]), strict=True)
                return reduce(operator.and_, (self._compare(op, *sides) for op, sides in links))
            case ast.IfExp(test=test, body=body, orelse=orelse):
                truth = self._truth(self._visit(test))
                yes, no = _alike(self._visit(body), self._visit(orelse))
                return yes.where(truth.fillna(False).astype(bool), no).mask(truth.isna())
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._call(name, arguments)
        raise self._error(
            f"only arithmetic, comparisons, and, or, not, in, if and {', '.join(_FUNCTIONS)} "
            "are understood"
        )

    def _call(self, name: str, arguments: list[ast.expr]) -> pd.Series:
        if name not in _FUNCTIONS:
            raise unknown("function", name, _FUNCTIONS)
        several = name in _VARIADIC
        if not arguments or (len(arguments) > 1) != several:
            raise self._error(f"{name} takes {'two or more' if several else 'one argument'}")
        if name == "missing":
            return _alike(self._visit(arguments[0]))[0].isna()
        if name == "lower":
            return cells.as_text(self._visit(arguments[0])).str.lower()
        if name == "coalesce":
            return reduce(pd.Series.fillna, _alike(*map(self._visit, arguments)))
        if name == "cut":
            try:
                edges = [float(ast.literal_eval(edge)) for edge in arguments[1:]]
            except ValueError, TypeError:
                raise self._error("the edges of cut must be plain numbers") from None
            return cut(self._number(arguments[0]), *edges)
        return _MATHS[name](self._number(arguments[0]))

    def _number(self, node: ast.expr) -> pd.Series:
        values = self._visit(node)
        numbers = cells.as_number(values)
        if not cells.is_numeric(values) and numbers.isna().all() and values.notna().any():
            raise self._error(f"{values.dropna().iloc[0]!r} is text, not a number")
        return numbers

    def _truth(self, values: pd.Series) -> pd.Series:
        if values.dtype.kind == "b":
            return values.astype("boolean")
        flags = cells.as_flag(values)
        if cells.unreadable(values, flags).any():
            raise self._error("it is not true or false. Compare with ==, < or >")
        return flags.astype("boolean")

    def _compare(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> pd.Series:
        if type(op) in _ORDERINGS:
            first, second = self._number(left), self._number(right)
            result, known = _ORDERINGS[type(op)](first, second), first.notna() & second.notna()
        elif isinstance(right, ast.Constant) and right.value is None:
            result, known = self._call("missing", [left]), True
        else:
            is_list = isinstance(right, ast.List | ast.Tuple | ast.Set)
            if isinstance(op, ast.In | ast.NotIn) != is_list:
                raise self._error("'in' goes with a list, as in block in [1, 2]")
            first = self._visit(left)
            others = [self._visit(item) for item in getattr(right, "elts", [right])]
            matches = (_equal(first, other) for other in others)
            result = reduce(operator.or_, matches, first.isna() & False)
            known = reduce(operator.and_, (other.notna() for other in others), first.notna())
        if isinstance(op, ast.NotEq | ast.NotIn | ast.IsNot):
            result = ~result
        result = result.astype("boolean")
        return result.where(known) if self._propagate and known is not True else result


def _alike(*columns: pd.Series) -> list[pd.Series]:
    """All as numbers if all are, otherwise all as text."""
    numeric = all(map(cells.is_numeric, columns))
    return [cells.as_number(column) if numeric else cells.as_text(column) for column in columns]


def _equal(first: pd.Series, second: pd.Series) -> pd.Series:
    if cells.is_numeric(first) or cells.is_numeric(second):
        other, numbers = (second, first) if cells.is_numeric(first) else (first, second)
        if not cells.is_numeric(other):
            other = cells.by_value(other, cells.number_or_truth)
        return cells.as_number(other) == cells.as_number(numbers)
    first, second = (cells.as_text(side, keep=cells.MISSING) for side in (first, second))
    labels = pd.Series(first.dropna().unique(), dtype="str")
    if len(labels) > 1 and labels.str.lower().nunique() == 1:
        return first == second  # Case is all that tells these labels apart.
    return first.str.lower() == second.str.lower()
