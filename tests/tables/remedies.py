"""Following a message's advice to the letter."""

import re
import shlex

import pytest

import ideomotor
from ideomotor import InputError

_OPTION = r"""--(?:column|where|derive) (?:"[^"]*"|'[^']*'|\w+=@?\w+)"""


def followed(paradigm, data, remedy=0):
    """`check`, with the options that its refusal offers first, or else in place `remedy`."""
    with pytest.raises(InputError) as refusal:
        ideomotor.check(paradigm, data)
    offered = re.findall(rf"{_OPTION}(?: {_OPTION})*", refusal.value.message)
    words = shlex.split(offered[remedy])
    given = {"--column": [], "--where": [], "--derive": []}
    for option, value in zip(words[::2], words[1::2], strict=True):
        given[option].append(value)
    columns, derive = (dict(v.split("=", 1) for v in given[o]) for o in ("--column", "--derive"))
    return ideomotor.check(paradigm, data, columns=columns, where=given["--where"], derive=derive)
