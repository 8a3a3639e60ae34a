"""Each command's help and options. It calls the function of its name in `ideomotor`."""

from collections.abc import Callable, Sized
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import ideomotor
from ideomotor.cli import options as shared
from ideomotor.cli.options import REPEATED, REQUIRED, argument, option, switch

if TYPE_CHECKING:
    from ideomotor.results import Result

_STUDIES = "search, two-choice, eye, approach-avoidance, driving, faces or reach.  [default: all]"
_BETWEEN = "The column of occasions, or 'halves'.  [default: session if there are several]"


def _finish(result: Result, given: dict[str, Any]) -> None:
    """Write any figures, print the summary, and exit with 3 if a fit failed or is unreliable."""
    if given["figures"]:
        result.save(given["out"], given["overwrite"], given["figures"])
    print(result.summary(shell=True))
    raise typer.Exit(0 if result.ok else 3)


def _print(answer: Any, given: dict[str, Any]) -> None:
    print(answer.summary(shell=True))


def _wrote(study: Sized, given: dict[str, Any]) -> None:
    rows = f"Wrote {len(study):,} rows to {given['out']}."
    print(rows, "The true_ columns hold each person's parameters.")


def _command(
    name: str, summary: str, *options: Parameter, then: Callable[..., None] = _finish
) -> Callable[..., None]:
    """A function whose signature tells Typer of these `options`."""

    def command(**given: Any) -> None:
        keywords = shared.keywords(given)
        keywords.pop("figures", None)
        then(getattr(ideomotor, name)(**keywords), given)

    command.__name__, command.__doc__ = name, summary
    command.__annotations__ = {declared.name: declared.annotation for declared in options}
    command.__signature__ = Signature(options)  # type: ignore[attr-defined]
    return command


COMMANDS = [
    _command(
        "demo",
        "Simulate a study, fit it and write the report.",
        shared.OUT.replace(default=Path("demo")),
        shared.SEED,
        shared.FIGURES,
        shared.OVERWRITE,
    ),
    _command(
        "models",
        "List the models, or one's parameters, options and columns.",
        argument("name", str, "[NAME]"),
        then=_print,
    ),
    _command(
        "check",
        "Show how files would be read, and what is odd in them, without fitting.",
        shared.PARADIGM,
        shared.DATA,
        *shared.READING,
        then=_print,
    ),
    _command(
        "fit",
        "Fit models to each person, compare them and write a report.",
        shared.DATA,
        shared.MODELS,
        option("paradigm", str, "NAME:OPTIONS", "How to read, as in eye:pixels_per_degree=35."),
        *shared.READING,
        option("by", REPEATED, "COLUMN", "Fit each level of this column separately."),
        switch("pool", "Fit everyone as one."),
        *shared.MODELLING,
        shared.FROM,
        shared.PARTICIPANTS,
        switch("hierarchical", "Fit the population, and shrink people toward it."),
        option("effect", REPEATED, "'PARAMETER ~ TERMS'", "Regress a parameter in the population."),
        option("holdout", str, "EXPR", "Fit without the trials where this holds, and score them."),
        *shared.RUNNING,
        *shared.WRITING,
    ),
    _command(
        "simulate",
        "Simulate people, in the columns that fit reads.\n\nPeople differ plausibly. --set gives "
        "everyone one value, and --prior draws theirs from it.",
        shared.MODEL,
        option("out", Path, "FILE", "The CSV or TSV file to write.", REQUIRED),
        option("subjects", int, "N", "How many people.", 1),
        shared.TRIALS,
        shared.SET,
        shared.PRIOR,
        shared.SEED,
        switch("overwrite", "Replace the file."),
        then=_wrote,
    ),
    _command(
        "measure",
        "Model-free measures, per trial and per person.",
        shared.PARADIGM,
        shared.DATA,
        *shared.READING,
        shared.PARTICIPANTS,
        option("models", Path, "DIR", "Faces: a folder of networks, with models.toml."),
        option("align", list[Path], "DATA", "Faces: a task's events or trials, or driving files."),
        option("align-column", REPEATED, "ROLE=NAME", "--column, for --align's files."),
        option("align-where", REPEATED, "EXPR", "--where, for --align's files."),
        option("align-derive", REPEATED, "NAME=EXPR", "--derive, for --align's files."),
        option("from", Path, "RESULT", "Faces: a driving fit, for each person's goal."),
        shared.WORKERS,
        shared.SCHEDULER,
        *shared.WRITING,
    ),
    _command(
        "groups",
        "Do groups differ? A mixed model, with tests, contrasts and plots.",
        argument("tables", list[Path], "TABLE...", "Tables or result folders, joined by person."),
        option(
            "formula", str, "F", "As in lme4: 'goal ~ group * block + (1 | subject)'.", REQUIRED
        ),
        shared.PARTICIPANTS,
        shared.WHERE,
        shared.DERIVE,
        *shared.WRITING,
    ),
    _command(
        "recover",
        "Simulate people and refit them: can parameters and models be told apart?",
        argument("data", list[Path], "[DATA...]", "Your files, to use their trials and people."),
        shared.MODELS,
        option("subjects", int, "N", "People per model.  [default: 40, or DATA's]"),
        shared.TRIALS,
        shared.POPULATION,
        option("from", Path, "RESULT", "A fit of DATA, to save fitting it again."),
        *shared.READING,
        *shared.MODELLING,
        *shared.RUNNING,
        *shared.WRITING,
    ),
    _command(
        "power",
        "The chance of detecting a group difference or a correlation.",
        shared.MODEL,
        option("parameter", str, "NAME", "What the effect is on.", REQUIRED),
        option("difference", float, None, "Between two groups' means, in the parameter's units."),
        option("effect-size", float, None, "That difference in SDs of the true values."),
        option("correlation", float, None, "Between a score and the true values."),
        option("subjects", REPEATED, "N,...", "People per group.  [default: 10,20,40,80,160]"),
        option("trials", REPEATED, "N,...", "Trials each.  [default: the usual design]"),
        option("alpha", float, None, "The two-sided significance level.", 0.05),
        option("simulations", int, "N", "People simulated per group and number of trials.", 100),
        shared.POPULATION,
        shared.SET,
        shared.PRIOR,
        *shared.RUNNING,
        *shared.WRITING,
    ),
    _command(
        "reliability",
        "Test-retest or split-half agreement of each parameter.",
        shared.DATA,
        shared.MODELS,
        option("between", str, "COLUMN", _BETWEEN),
        *shared.READING,
        *shared.MODELLING,
        shared.FROM,
        *shared.RUNNING,
        *shared.WRITING,
    ),
    _command(
        "reproduce",
        "Simulate the published studies, and set each claim beside our result.",
        argument("studies", REPEATED, "[STUDY...]", _STUDIES),
        shared.SEED,
        shared.WORKERS,
        *shared.WRITING,
    ),
]
