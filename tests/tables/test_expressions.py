import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ideomotor import InputError
from ideomotor.tables import Expression, cut, evaluate

nan = np.nan
FRAME = pd.DataFrame(
    {
        "a": [1.0, 2.0, nan],
        "key.rt": [nan, 5.0, 6.0],
        "my column": [1, 0, 1],
        "class": ["x", "Y", None],
    }
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a * 2 + 1e1", [8, 6, nan]),
        ("a ** 2 % 3 // 1", [1, 1, nan]),
        ("coalesce(key.rt, a)", [1, 5, 6]),
        ("missing(key.rt)", [1, 0, 0]),
        ("`my column` and a > 0", [1, 0, nan]),
        ("1 < a <= 2", [0, 1, nan]),
        ("class == 'y'", [0, 1, nan]),
        ("class not in ['x', 'a.b `c`']", [0, 1, nan]),
        ("a in (2, -3)", [0, 1, nan]),
        ("10 if `my column` else abs(-a)", [10, 2, 10]),
        ("(a == 1) == `my column`", [1, 1, nan]),
    ],
)
def test_values(text, expected):
    np.testing.assert_array_equal(evaluate(text, FRAME), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a > 1", [0, 1, 0]), ("class != 'x'", [0, 1, 1]), ("not a < 2", [0, 1, 1])],
)
def test_a_filter_decides_on_missing_values_too(text, expected):
    assert list(Expression(text).holds(FRAME.__getitem__, FRAME.index)) == expected


def test_cut_gives_ordered_bands_closed_on_the_right():
    bands = cut(pd.Series([5, 5.5, 19, 28, 29, nan]), 5, 19, 28)
    assert list(bands.cat.codes) == [0, 1, 1, 2, 3, -1]
    assert list(bands.cat.categories) == ["up to 5", "5 to 19", "19 to 28", "over 28"]
    assert bands.cat.ordered
    assert list(evaluate("cut(a, -1, 1.5)", FRAME).cat.codes) == [1, 2, -1]


@pytest.mark.parametrize(
    "text",
    [
        *("print(a)", "a.real", "a[0]", "(lambda: 1)()", "[a for a in a]", "'a'.upper()"),
        *("a = 1", "", "class * 2", "cut(a, 2, 1)", "a > 1 & a < 3", "a in 3", "missing()"),
        "-" * 5000 + "a",
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        evaluate(text, FRAME)


@given(st.lists(st.sampled_from([*"a1()+-*<,[]` '", "class", " in ", " not ", "==", "cut("])))
def test_any_text_gives_a_value_per_row_or_a_message(tokens):
    try:
        values = evaluate("".join(tokens), FRAME)
    except InputError as error:
        assert str(error)
    else:
        assert len(values) == len(FRAME)
