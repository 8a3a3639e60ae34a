from typing import Annotated, Any

import typer

import ideomotor
from ideomotor.cli import common
from ideomotor.cli.common import pairs, repeated
from ideomotor.errors import InputError


def _counts(flag: str, texts: list[str] | None) -> dict[str, Any]:
    """Repeated or comma-separated whole numbers, as a keyword argument if any were given."""
    try:
        return {flag: [int(each) for text in texts for each in text.split(",")]} if texts else {}
    except ValueError:
        raise InputError(f"--{flag} takes whole numbers, as in 20,40,80.") from None


def power(
    model: Annotated[str, typer.Option(metavar="NAME[:option=value,...]", help="The model.")],
    parameter: Annotated[str, typer.Option(metavar="NAME", help="What the effect is on.")],
    out: common.Out,
    difference: Annotated[
        float | None, typer.Option(help="Between two groups' means, in the parameter's units.")
    ] = None,
    effect_size: Annotated[
        float | None, typer.Option(help="That difference in SDs of the true values.")
    ] = None,
    correlation: Annotated[
        float | None, typer.Option(help="Between a score and the true values.")
    ] = None,
    subjects: Annotated[
        list[str] | None,
        repeated("--subjects", "N,...", "People per group.  [default: 10,20,40,80,160]"),
    ] = None,
    trials: Annotated[
        list[str] | None, repeated("--trials", "N,...", "Trials each.  [default: the usual design]")
    ] = None,
    alpha: Annotated[float, typer.Option(help="The two-sided significance level.")] = 0.05,
    simulations: Annotated[
        int, typer.Option(metavar="N", help="People simulated per group and number of trials.")
    ] = 100,
    population: common.Population = None,
    held: common.Held = None,
    priors: common.Priors = None,
    seed: common.Seed = 0,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    overwrite: common.Overwrite = False,
) -> None:
    """The chance of detecting a group difference or a correlation."""
    result = ideomotor.power(
        model,
        parameter,
        difference=difference,
        effect_size=effect_size,
        correlation=correlation,
        **_counts("subjects", subjects),
        **_counts("trials", trials),
        alpha=alpha,
        simulations=simulations,
        population=pairs("--population", population),
        held=pairs("--set", held),
        priors=pairs("--prior", priors),
        **common.running(seed, workers, scheduler, out, overwrite),
    )
    common.finish(result)
