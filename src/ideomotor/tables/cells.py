"""Cells as people type them, to labels, numbers and flags.

Each function takes a column of text or numbers and gives NaN for what it cannot read.
"""

import re
from collections.abc import Callable, Collection
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ideomotor import sections

MISSING = frozenset(
    {"", "NA", "na", "n/a", "N/A", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL", "Null"}
    | {"None", "undefined", "[]"}
)
"""What stands for no value in any column."""

NO_ANSWER = frozenset(
    {"none", "timeout", "time out", "timed out", "miss", "missed", "missing", "no response"}
    | {"noresponse", "no_response", "too slow", "too late", "-", "--", "–", "—", ".", "?"}
)
"""What also stands for no value, in any case, where a number or a response belongs."""

_NOT_NUMBERS = pa.array(sorted({word.lower() for word in MISSING} | NO_ANSWER))
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$"
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "correct", "wahr", "vrai", "waar"), 1.0) | (
    dict.fromkeys(("false", "f", "no", "n", "incorrect", "error", "wrong"), 0.0)
    | dict.fromkeys(("falsch", "faux", "onwaar"), 0.0)
)


def is_numeric(column: pd.Series) -> bool:
    """Whether the column holds numbers, not text."""
    return bool(pd.api.types.is_numeric_dtype(column))


def no_answer(label: str) -> bool:
    """Whether a label is a word such as "timeout". Punctuation can be a key, so it is not."""
    return len(label) > 2 and label.lower() in NO_ANSWER


def by_value(column: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """`convert` applied to each distinct value once."""
    codes, values = pd.factorize(column)
    if values.dtype != "str":  # Such as categories, which would stay so.
        values = np.asarray(values)
    distinct = pd.Series(values, dtype=None if len(values) else "str")
    converted = convert(distinct)
    if column.dtype == "str" and converted.equals(distinct):
        return column.rename(None)  # Without a copy, which a long time series cannot afford.
    return pd.Series(converted.array.take(codes, allow_fill=True), index=column.index)


def as_text(column: pd.Series, keep: Collection[str] = ()) -> pd.Series:
    """Labels as typed, but with 1.0 as 1 and ['left'] as left. Words to `keep` are not missing."""

    def convert(values: pd.Series) -> pd.Series:
        text = values.astype("str").str.strip().str.normalize("NFC")
        text = text.str.replace(r"""^\[u?['"]([^'"]*)['"]\]$""", r"\1", regex=True)
        if is_numeric(values) or not text.str.fullmatch(r"-?\d*\.\d*[1-9]\d*").any():
            text = text.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
        return text.mask(text.isin(MISSING.difference(keep)))

    return by_value(column, convert)


def one_spelling(labels: pd.Series) -> pd.Series:
    """Left, LEFT and left as the commonest of them, unless case is all that labels differ in."""
    spellings: dict[str, str] = {}
    counts = labels.value_counts()
    for label in counts.index:
        spellings.setdefault(label.lower(), label)
    if len(spellings) in (1, len(counts)):
        return labels
    return by_value(labels, lambda values: values.str.lower().map(spellings).astype("str"))


def without_thousands_points(text: pa.Array) -> pa.Array:
    """1.275 as 1275, where values such as 778,6 or 1.300,5 show that the point is no decimal."""
    like = partial(pc.match_substring_regex, text)
    if not pc.any(like(r"^[-+]?(\d{3}|\d{1,3}(\.\d{3})+),\d+$")).as_py():
        return text
    grouped = like(r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$")
    if pc.any(pc.and_not(like(r"^[-+]?\d*\.\d+$"), grouped)).as_py():
        return text
    return pc.if_else(grouped, pc.replace_substring(text, ".", ""), text)


def _decimal_points(text: pa.Array) -> pa.Array:
    """Numbers without thousands separators, and with a point where they had a decimal comma."""

    def like(pattern: str) -> pa.Array:
        return pc.match_substring_regex(text, pattern)

    commas = like(r"^[-+]?[\d.,]*,[\d.]+(e[-+]?\d+)?$")
    if not pc.any(commas).as_py():
        return text
    text = without_thousands_points(text)
    grouped = like(r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
    if pc.any(pc.and_not(commas, grouped)).as_py():
        mended = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    elif pc.any(like(r"^[-+]?(\d{3}|[\d,]*\.\d*|.*,.*,.*)$")).as_py():
        mended = pc.replace_substring(text, ",", "")
    else:
        return text  # Nothing says whether 1,234 is about one or about a thousand.
    return pc.if_else(commas, mended, text)


def parse_numbers(text: pa.Array) -> np.ndarray:
    """Arrow text to floats."""
    try:
        numbers = pc.cast(text, pa.float64())
    except pa.ArrowInvalid:
        text = pc.utf8_lower(pc.utf8_trim(text, " \t\u00a0[]'"))
        if not pc.all(pc.string_is_ascii(text)).as_py():
            text = pc.replace_substring(text, "−", "-")
            text = pc.replace_substring_regex(text, "(\\d)[\u00a0\u202f’](\\d{3})", r"\1\2")
        text = _decimal_points(text)
        numbers = pc.cast(pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None), "f8")
    return numbers.to_numpy(zero_copy_only=False)


def as_number(column: pd.Series) -> pd.Series:
    """Finite floats."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return by_value(column, as_number)
    if column.dtype == float and not np.isinf(column).any():
        return column.rename(None)
    if is_numeric(column):
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        numbers = parse_numbers(pa.array(column.astype("str")))
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan), index=column.index)


def as_moment(column: pd.Series) -> pd.Series:
    """Seconds, from ISO date-times (since 1970), or from times such as 14:03:59.250."""
    text = column.astype("str").str.replace(",", ".")
    of_day = text.where(text.str.fullmatch(r"\d+:\d\d:\d\d(\.\d+)?"))
    dated = text.where(text.str.match(r"\d{4}-\d\d-\d\d[T ]\d"))
    moments = pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")
    since = (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return since.fillna(pd.to_timedelta(of_day, errors="coerce").dt.total_seconds())


def as_flag(column: pd.Series) -> pd.Series:
    """1 and 0, from those numbers, from 1 and -1, or from words such as True and False."""

    def convert(values: pd.Series) -> pd.Series:
        numbers = as_number(values)
        if set(numbers.dropna()) == {-1, 1}:
            numbers = numbers.clip(lower=0)
        words = values.astype("str").str.lower().map(_FLAGS).astype(float)
        return numbers.where(numbers.isin((0, 1)), words)

    return by_value(column, convert)


def number_or_truth(column: pd.Series) -> pd.Series:
    """Floats, with True as 1 and False as 0."""
    numbers = as_number(column)
    words = column[numbers.isna()].astype("str").str.lower()
    return numbers.fillna(words.map({"true": 1.0, "false": 0.0}).astype(float))


def unreadable(column: pd.Series, converted: pd.Series) -> np.ndarray:
    """Where a cell says something, but did not convert."""
    failed = (converted.isna() & column.notna()).to_numpy(copy=True)
    if failed.any():
        text = pc.utf8_lower(pa.array(column[failed].astype("str")))
        failed[failed] = ~np.asarray(pc.is_in(text, _NOT_NUMBERS))
    return failed


def natural(column: pd.Series) -> pd.Series:
    """Numbers if every cell is one, or True or False; otherwise text. Ids such as 007 stay text."""
    if is_numeric(column):
        return column

    def convert(values: pd.Series) -> pd.Series:
        text = values.astype("str")
        numbers = number_or_truth(text)
        coded = text.str.fullmatch(r"0\d+|\d{16,}").any()
        if coded or unreadable(text, numbers).any() or (numbers.isna() & ~text.isin(MISSING)).all():
            return as_text(text, keep=("None",))
        return numbers

    result = by_value(column, convert) if column.notna().any() else as_number(column)
    return whole(result)


def whole(column: pd.Series) -> pd.Series:
    """Floats as integers, if all are."""
    if column.dtype.kind == "f":
        values = column.to_numpy()
        if (np.abs(values) < 2**53).all() and (values == np.rint(values)).all():
            return column.astype(np.int64)
    return column


def in_order(values: pd.Series) -> list[str]:
    """The distinct labels: in numerical order if numbers, otherwise alphabetical."""
    labels = pd.Series(values.dropna().unique())
    numbers = as_number(labels)
    return list(labels[(numbers if numbers.notna().all() else labels.str.lower()).argsort()])


def simplified(name: object) -> str:
    """A column's name without its case and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold()) or str(name)


def listed(values: Collection[object], most: int = 8) -> str:
    """Some values, quoted, for a message."""
    short = (
        text if len(text) <= 90 else f"{text[:30]}...{text[-57:]}" for text in map(str, values)
    )
    return sections.listed(map(repr, short), most)
