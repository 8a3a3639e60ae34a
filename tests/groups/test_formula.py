import numpy as np
import pandas as pd
import pytest

from ideomotor import InputError
from ideomotor.tables.formulas.design import design
from ideomotor.tables.formulas.parsing import parse
from tests.groups.studies import crossed

DATA = crossed().assign(**{"my score": lambda d: d["item"] * 3.0})


def built(text, frame=DATA):
    formula = parse(text)
    return design(formula.fixed, formula.values(frame), frame["subject"])


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("1", ["(Intercept)"]),
        ("group * x", ["(Intercept)", "groupanxious", "x", "groupanxious:x"]),
        ("x:group + group + x", ["(Intercept)", "groupanxious", "x", "x:groupanxious"]),
        ("0 + group", ["groupcontrol", "groupanxious"]),
        ("task + x - 1", ["taskeasy", "taskhard", "x"]),
        ("task / x", ["(Intercept)", "taskhard", "taskeasy:x", "taskhard:x"]),
        ("(task + x)^2 - task:x", ["(Intercept)", "taskhard", "x"]),
        ("factor(group, ref='anxious')", ["(Intercept)", "groupcontrol"]),
        ("relevel(group, ref='anxious')", ["(Intercept)", "groupcontrol"]),
        ("`my score` + I(x^2)", ["(Intercept)", "my score", "I(x^2)"]),
        ("cut(item,1,5)", ["(Intercept)", "cut(item, 1, 5)1 to 5", "cut(item, 1, 5)over 5"]),
    ],
)
def test_columns_are_named_as_in_lme4(terms, names):
    assert built(f"y ~ {terms}").names == names


def test_columns_hold_products_of_indicators_and_numbers():
    hard, x = DATA["task"] == "hard", DATA["x"]
    expected = np.column_stack([np.ones(len(x)), hard, x, hard * x])
    np.testing.assert_array_equal(built("y ~ task * x").matrix, expected)


def test_an_interaction_alone_spans_every_cell_once():
    matrix = built("y ~ group:task").matrix
    assert matrix.shape[1] == np.linalg.matrix_rank(matrix) == 4


def test_reference_levels_ignore_the_order_of_rows():
    frame = pd.DataFrame({"subject": range(12), "a": ["b10", "b2", "B3"] * 4, "n": [10, 9, -1] * 4})
    for rows in (frame, frame[::-1]):
        assert built("y ~ a", rows).levels == {"a": ["b2", "B3", "b10"]}
        assert built("y ~ factor(n)", rows).levels == {"factor(n)": ["-1", "9", "10"]}
    assert built("y ~ factor(n, 9)", frame).levels == {"factor(n)": ["9", "-1", "10"]}


def test_bands_keep_their_order_as_text():
    bands = ["up to -3", "-3 to 5", "5 to 19", "over 19"]
    frame = pd.DataFrame({"subject": range(8), "band": sorted(bands) * 2})
    assert built("y ~ band", frame).levels == {"band": bands}


def test_new_rows_average_over_what_is_not_given():
    rows = built("y ~ group * task + x").rows({"task": ["easy", "hard"]})
    mean = DATA["x"].mean()
    np.testing.assert_allclose(rows, [[1, 0.5, 0, mean, 0], [1, 0.5, 1, mean, 0.5]])


def test_random_terms():
    slopes, outer, inner = parse("y ~ (x || subject) + (1 | site/item)").random
    assert (slopes.terms, slopes.group, slopes.correlated) == (((), ("x",)), ("subject",), False)
    assert (outer.group, inner.group) == (("site",), ("site", "item"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ grup", "Unknown column 'grup'. Did you mean 'group'"),
        ("y = group", "outcome ~ terms"),
        ("y ~ my score", "backticks"),
        ("y ~ x + 1 | subject", "in brackets"),
        ("y ~ x * (1 | subject)", "added with +"),
        ("y ~ (x", "never closed"),
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ y", "both sides"),
        ("y ~ log(x)", "no finite value"),
        ("y ~ factor(group, ref='sad')", "Unknown level of group 'sad'"),
        ("y ~ item + `my score`", "rank-deficient: 'my score' follows from 'item'"),
        ("y ~ group * subject", "Each level of subject is one person"),
        ("1 / y ~ x", r"arithmetic in I\("),
        ("y ~ x + Error(subject / x)", r"\(1 \| subject\)"),
        ("y ~ " + "*".join("abcdefghij"), "more than 128 terms"),
        ("y ~ " + "(" * 50 + "x" + ")" * 50, "too deeply"),
    ],
)
def test_bad_formulas_are_named(text, message):
    with pytest.raises(InputError, match=message):
        built(text)


@pytest.mark.parametrize(
    "call", ["open('{}', 'w')", "I(open('{}', 'w'))", "cut(x, open('{}', 'w'))"]
)
def test_python_is_never_run(call, tmp_path):
    with pytest.raises(InputError):
        built("y ~ " + call.format(tmp_path / "made"))
    assert not list(tmp_path.iterdir())


def test_an_empty_cell_is_named():
    frame = DATA[(DATA["group"] == "control") | (DATA["task"] == "easy")]
    with pytest.raises(InputError, match="no row has group = 'anxious' and task = 'hard'"):
        built("y ~ group * task", frame)


def test_a_group_of_one_is_named():
    frame = DATA.assign(group=DATA["group"].mask(DATA["subject"] == "s03", "contorl"))
    with pytest.raises(InputError, match="'contorl' holds only 's03'"):
        built("y ~ group", frame)


def test_a_slip_does_not_turn_a_score_into_a_factor():
    frame = DATA.assign(x=DATA["x"].astype(str).mask(DATA.index == 3, "1o"))
    with pytest.raises(InputError, match="'x' holds numbers, but also '1o'"):
        built("y ~ x", frame)


def test_three_numbered_groups_are_not_put_on_a_line_unasked():
    frame = DATA.assign(Group=DATA["item"] % 3 * 10)
    with pytest.raises(InputError, match=r"0, 10 and 20.*factor\(Group\).*I\(Group\)"):
        built("y ~ Group", frame)
    assert [len(built(f"y ~ {f}(Group)", frame).names) for f in ("factor", "I")] == [3, 2]


@pytest.mark.parametrize("code", [-99, 99, 999])
@pytest.mark.parametrize("term", ["bdi", "scale(bdi)", "cut(bdi, 5, 19)"])
def test_a_code_for_no_value_is_not_a_score(term, code):
    frame = pd.DataFrame({"subject": range(9), "bdi": [0, 3, 8, 9, code, 21, 30, 41, 2]})
    with pytest.raises(InputError, match=f"'bdi' holds {code}, where .* from 0 to 41"):
        built(f"y ~ {term}", frame)
    assert built("y ~ I(bdi)", frame).matrix[4, 1] == code
    assert built("y ~ bdi", frame.assign(bdi=[*range(100, 108), 99])).matrix[8, 1] == 99
