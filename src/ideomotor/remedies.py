"""Messages name options as the command line does. This rewords them for Python's callers."""

import json
import re
from itertools import groupby

_SAME = (
    "align align-derive align-where between blocks by correlation derive difference effect-size "
    "figures formula hierarchical holdout models out overwrite paradigm participants pool "
    "population preview python resume scheduler seed session settings subject subjects trials vary "
    "webcam where workers"
)
KEYWORDS = {option: option.replace("-", "_") for option in _SAME.split()} | {
    "align-column": "align_columns",
    "column": "columns",
    "effect": "effects",
    "from": "from_result",
    "model": "models",
    "prior": "priors",
    "set": "held",
}
"""The keyword argument that each option becomes."""
MAPPINGS = {"align-column", "align-derive", "column", "derive", "population", "prior", "set"}
"""The options that take NAME=VALUE, and so become dictionaries."""
_SWITCHES = {"hierarchical", "overwrite", "pool", "preview", "resume", "webcam"}

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_WORD = r"""[^\s"',;]*[^\s"',;.:)]"""
_CLAUSE_ENDS = r"(?=[.,;]?$|[.,;] | --)"
# A plain word after an option is mostly prose ("--where dropped 3 rows", "each --by level").
_OPTION = re.compile(
    rf"(?<!each )--(?P<naming>by|model|between|figures) (?P<name>\w(?:{_WORD})?){_CLAUSE_ENDS}"
    rf"|--(?P<option>{'|'.join(KEYWORDS)})(?![\w/\\-]|\.\w)"
    rf"(?: (?P<value>{_QUOTED}|\w[\w.]*={_WORD}|(?:[A-Z]{{2,}}|\d+){_CLAUSE_ENDS}|[A-Z]{{2,}}\b))?"
)
_ONE = re.sub(r"\?P<\w+>", "?:", _OPTION.pattern)
_PART = re.compile(
    rf"`ideomotor (?P<command>[a-z]+)(?: (?P<argument>\w+))?`|(?<!\w){_QUOTED}|`[^`]*`"
    rf"|(?<![^\s(])(?P<options>(?:{_ONE})(?: (?:{_ONE}))*)"
)


def in_python(message: str) -> str:
    """`message` with keyword arguments in place of options. Text in quotes stays as it is.

    >>> print(in_python('Add --where "rt > 0.2", or --column block=@none --overwrite.'))
    Add where="rt > 0.2", or columns={"block": "@none"}, overwrite=True.
    """
    return _PART.sub(_reword, message)


def _reword(part: re.Match[str]) -> str:
    if part["command"]:
        return f"`ideomotor.{part['command']}({part['argument'] or ''})`"
    if not part["options"]:
        return part[0]
    # Searched in place, since what surrounds an option decides whether a word is its value.
    options = [m for m in _OPTION.finditer(part.string, part.start()) if m.end() <= part.end()]
    return ", ".join(
        _argument(option, [value for m in repeats if (value := m["value"] or m["name"])])
        for option, repeats in groupby(options, lambda m: m["option"] or m["naming"])
    )


def _argument(option: str, values: list[str]) -> str:
    """One keyword argument, from every value that the option was given."""
    keyword = KEYWORDS[option]
    if option in _SWITCHES:
        return " ".join([f"{keyword}=True", *values])
    if not values:
        return f"`{keyword}`"
    texts = [
        value if value[0] in "\"'" else json.dumps(value, ensure_ascii=False) for value in values
    ]
    if option in {*MAPPINGS, "vary"} and all(re.match("[^~]+=", text) for text in texts):
        pairs = (text.replace("=", f"{text[0]}: {text[0]}", 1) for text in texts)
        return f"{keyword}={{{', '.join(pairs)}}}"
    if len(values) > 1:
        return f"{keyword}=[{', '.join(texts)}]"
    return f"{keyword}={values[0] if values[0].isdigit() else texts[0]}"
