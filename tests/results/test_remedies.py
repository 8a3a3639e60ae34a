"""Python's callers read keyword arguments where the command line prints options."""

import ast
import inspect
import pickle
import re
from annotationlib import Format
from pathlib import Path

import pytest

import ideomotor
from ideomotor import InputError, Result
from ideomotor.remedies import KEYWORDS, in_python
from ideomotor.sections import Section
from tests.support import command

SOURCES = [
    path
    for path in Path(ideomotor.__file__).parent.rglob("*.py")
    if not {"cli", "lab", "remedies.py", "engine.py"} & set(path.parts[-3:])
]


@pytest.mark.parametrize(
    ("shell", "python"),
    [
        ('Add --where "rt > 0.2".', 'Add where="rt > 0.2".'),
        ("Add --column block=@none.", 'Add columns={"block": "@none"}.'),
        ("or add --overwrite to replace it", "or add overwrite=True to replace it"),
        ("Hold it with --set, or --set w=0.5.", 'Hold it with `held`, or held={"w": "0.5"}.'),
        ('add --column "x=y p" --column y=x', 'add columns={"x": "y p", "y": "x"}'),
        ("--derive \"a=b == 'c'\" --by a.", 'derive={"a": "b == \'c\'"}, by="a".'),
        ("add --vary drift=kind; if", 'add vary={"drift": "kind"}; if'),
        ('add --vary "drift ~ a * b"', 'add vary="drift ~ a * b"'),
        ("Add --model a --model b, which", 'Add models=["a", "b"], which'),
        ("--where dropped 3 rows.", "`where` dropped 3 rows."),
        ("at each --by level. The --from result", "at each `by` level. The `from_result` result"),
        (
            "A person's --align-column x=NAME isn't",
            'A person\'s align_columns={"x": "NAME"} isn\'t',
        ),
        ("Use `ideomotor groups` on it.", "Use `ideomotor.groups()` on it."),
        ("--where 'a == \"--set\"' keeps none", "where='a == \"--set\"' keeps none"),
    ],
)
def test_options_become_keyword_arguments(shell, python):
    assert in_python(shell) == python
    assert in_python(python) == python


@pytest.mark.parametrize("text", ["a --set b=1", "it's --where", 'say " --by x.', "\\' --pool \""])
def test_a_users_text_is_not_altered(text):
    message = f"No column {text!r} in /data/--set/a--out.csv, --out.csv or --odd."
    assert in_python(message) == message


def texts(tree):
    """Each string but the docstrings, with a word in place of whatever is filled in."""
    skipped = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            skipped |= set(node.values)
            yield "".join(p.value if isinstance(p, ast.Constant) else "X" for p in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_every_option_in_the_source_is_reworded():
    messages = [text for path in SOURCES for text in texts(ast.parse(path.read_bytes()))]
    with_options = [text for text in messages if re.search(r"--[a-z-]*[a-z]\b(?!-X)", text)]
    assert len(with_options) > 100
    assert [text for text in with_options if re.search("--[a-z]", in_python(text))] == []


def arguments(function):
    return inspect.signature(function, annotation_format=Format.STRING).parameters


def test_every_keyword_is_taken_by_a_public_function():
    public = [getattr(ideomotor, name) for name in ideomotor.__all__]
    functions = [*filter(inspect.isfunction, public), Result.save]
    taken = {name for function in functions for name in arguments(function)}
    assert set(KEYWORDS.values()) - taken == set()


def test_an_error_is_quoted_as_it_was_written():
    """`f"{error}"` inside another message would show Python's terms on the command line."""
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ExceptHandler) and getattr(node.type, "id", "") == "InputError":
                assert not re.search(rf"\{{{node.name}\}}|str\({node.name}\)", ast.unparse(node)), (
                    path
                )


def test_each_caller_reads_its_own_terms(tmp_path):
    error = pickle.loads(pickle.dumps(InputError("Add --overwrite.")))
    assert (str(error), error.message) == ("Add overwrite=True.", "Add --overwrite.")
    part = Section("Part", findings=["Try --pool."], warnings=["Add --model ddm."])
    Result("fit", {}, {}, [part]).save(tmp_path / "out")
    result = ideomotor.load(tmp_path / "out")
    assert (result.findings, result.warnings) == (["Try pool=True."], ['Add models="ddm".'])
    assert "pool=True" in repr(result) and "pool=True" in result._repr_html_()
    assert "Try --pool." in result.summary(shell=True)
    refused = command("simulate", "--model", "ddm", "--out", tmp_path / "out" / "run.json")
    assert "--out must be" in refused.stderr
