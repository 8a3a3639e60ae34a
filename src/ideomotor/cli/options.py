"""How to declare an option, and the options that several commands share.

Each becomes the workflow's keyword argument of the same name, or the one that `remedies` gives.
"""

from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ideomotor.errors import InputError
from ideomotor.remedies import KEYWORDS, MAPPINGS

REQUIRED = Parameter.empty
REPEATED = list[str]
NAMED = "NAME[:option=value,...]"


def option(
    name: str,
    kind: Any,
    metavar: str | None,
    meaning: str,
    default: object = None,
    least: int | None = None,
) -> Parameter:
    """The option --`name`. Where it is not given, the workflow's own default applies."""
    declared = typer.Option(f"--{name}", metavar=metavar, help=meaning, min=least)
    keyword = KEYWORDS.get(name, name.replace("-", "_"))
    return Parameter(
        keyword, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared]
    )


def switch(name: str, meaning: str) -> Parameter:
    """An option without a value."""
    return option(name, bool, None, meaning, False)


def argument(keyword: str, kind: Any, metavar: str, meaning: str | None = None) -> Parameter:
    """A positional argument, which is optional if its `metavar` is in brackets."""
    annotation = Annotated[kind, typer.Argument(metavar=metavar, help=meaning)]
    default = None if metavar.startswith("[") else REQUIRED
    return Parameter(keyword, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def keywords(given: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as a workflow takes them."""
    given = {keyword: value for keyword, value in given.items() if value not in (None, [])}
    for name in MAPPINGS:
        if KEYWORDS[name] in given:
            given[KEYWORDS[name]] = _pairs(name, given[KEYWORDS[name]])
    for name in ("subjects", "trials"):
        if isinstance(given.get(name), list):
            try:
                given[name] = [int(part) for text in given[name] for part in text.split(",")]
            except ValueError:
                raise InputError(f"--{name} takes whole numbers, as in 20,40,80.") from None
    return given


def _pairs(name: str, texts: list[str]) -> dict[str, str]:
    """Repeated NAME=VALUE options as a dictionary."""
    pairs: dict[str, str] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals and value):
            raise InputError(f"--{name} takes NAME=VALUE, not {text!r}.")
        if pairs.setdefault(key, value) != value:
            raise InputError(f"--{name} gives {key!r} twice. Keep one.")
    return pairs


DATA = argument("data", list[Path], "DATA...", "Files or folders.")
PARADIGM = argument("paradigm", str, "PARADIGM", f"The kind of experiment: {NAMED}.")
MODEL = option("model", str, NAMED, "The model.", REQUIRED).replace(name="model")
MODELS = option("model", REPEATED, NAMED, "A model, or FILE.py:NAME.", REQUIRED)
PARTICIPANTS = option(
    "participants", Path, "FILE", "A row per person (and session): group, scores."
)
TRIALS = option("trials", int, "N", "Trials each.  [default: the usual design]")

COLUMN = option(
    "column", REPEATED, "ROLE=NAME", "Which column plays a role; subject=@file for file names."
)
WHERE = option("where", REPEATED, "EXPR", "Keep the rows where this holds.")
DERIVE = option("derive", REPEATED, "NAME=EXPR", "Compute or rescale a column.")
READING = COLUMN, WHERE, DERIVE

SET = option("set", REPEATED, "PARAMETER=VALUE", "Hold a parameter at a value.")
PRIOR = option("prior", REPEATED, "PARAMETER=DISTRIBUTION", "Replace a prior: 'lapse=Beta(1, 20)'.")
VARY = option(
    "vary",
    REPEATED,
    "PARAMETER=COLUMN|FORMULA",
    "Within each person: drift=condition for a value per level of a column, or a regression "
    "such as 'boundary ~ theta * conflict'.",
)
MODELLING = SET, VARY, PRIOR
FROM = option("from", Path, "RESULT", "Start from each person's posterior in an earlier fit.")
POPULATION = option(
    "population", REPEATED, "PARAMETER=DISTRIBUTION", "Draw simulated people's values from this."
)

SEED = option("seed", int, "N", "Fixes the result.", 0, least=0)
WORKERS = option("workers", int, "N", "Cores to use.  [default: all]", least=1)
SCHEDULER = option("scheduler", str, "ADDRESS", "Run on this existing Dask cluster.")
RUNNING = SEED, WORKERS, SCHEDULER

OUT = option("out", Path, "DIR", "The folder for the results.", REQUIRED)
FIGURES = option(
    "figures", Literal["svg", "pdf", "png"], "svg|pdf|png", "Also write each figure to figures/."
)
OVERWRITE = switch("overwrite", "Replace other results that --out holds.")
WRITING = OUT, FIGURES, OVERWRITE
