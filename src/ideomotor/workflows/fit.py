"""`fit`: from a study's files to each person's estimates, a comparison of models and a report."""

import os
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from ideomotor.inference import comparison
from ideomotor.inference.inherit import Source
from ideomotor.inference.loading import ModelNames
from ideomotor.inference.participants import read_joined
from ideomotor.inference.people import as_list, instructions
from ideomotor.inference.person import posterior
from ideomotor.inference.population import sampling as population
from ideomotor.inference.population.pooling import pool_people
from ideomotor.inference.prediction.holdout import hold_out
from ideomotor.inference.prediction.replay import keep_study
from ideomotor.inference.request import Held, Priors, Request, Vary
from ideomotor.inference.specification import Specification
from ideomotor.model import Fitted, Paradigm
from ideomotor.report.fit import describe_fit
from ideomotor.results import Folder, Result, provenance
from ideomotor.runner import Runner
from ideomotor.sections import Section
from ideomotor.status import Status
from ideomotor.tables import Data

_CHECKS = ["model", "statistic", "level", "observed", "predicted", "lower", "upper"]
_CHECKS += ["matters", "misfit"]
_CHAINS = "Markov chains of the population"
_RESAMPLED = (
    "importance resampling: some draws repeat and their order is random, so take ess and pareto_k "
    "from fits.csv in place of a chain's diagnostics"
)


def fit(
    data: Data,
    models: ModelNames,
    *,
    paradigm: str | Paradigm | None = None,
    columns: Mapping[str, str] | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
    by: str | Sequence[str] = (),
    pool: bool = False,
    held: Held | None = None,
    vary: Vary | None = None,
    priors: Priors | None = None,
    from_result: Source | None = None,
    participants: Data | None = None,
    hierarchical: bool = False,
    effects: str | Sequence[str] = (),
    holdout: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Fit each of `models` to each person in `data`: files, folders or DataFrames.

    Args:
        data: One path or DataFrame, or several.
        models: Names such as "dbm-ddm:bias=drift", "FILE.py:NAME", or `Model` objects.
        paradigm: The kind of experiment with its options for reading, such as a screen's size in
            "eye:pixels_per_degree=35". By default, the models' own.
        columns: The column that plays each role, where its name does not say.
        where: Expressions that a row must satisfy.
        derive: Columns to compute, by name.
        by: Columns whose levels are fitted separately.
        pool: Fit everyone as one person, called "all".
        held: Parameters to hold at a value, in each model that has them.
        vary: What a parameter depends on within each person. `{"drift": "condition"}` gives a value
            per level, and `"boundary ~ theta * conflict"` a regression.
        priors: Replacements for default priors. A prior frees a parameter that is held by default.
        from_result: An earlier fit, whose posteriors become each person's priors where shared.
        participants: A file or DataFrame with a row per person, or per person and session, whose
            columns `where`, `by`, `vary` and `effects` may then use.
        hierarchical: Also fit the population, and shrink each person's estimates toward it.
        effects: Regressions in a population, such as "drift ~ group + age". A column that changes
            within a person gets a slope per person. Any effect makes the fit hierarchical.
        holdout: An expression, such as "block == 4". Those trials are seen by a learner, but are
            scored only afterwards, over the posterior from the rest.
        seed: Fixes the result, whatever the workers.
        workers: How many cores to use; all by default.
        scheduler: A Dask scheduler's address, or a `Client`, to run on instead.
        progress: Show a progress bar in a terminal or notebook.
        out: A folder for the result. Each fit is kept there as it finishes, so the same call
            resumes after an interruption.
        overwrite: Replace other results that `out` holds.

    Raises:
        InputError: For bad input. One person's failure raises nothing: see `result.fits`.

    Example:
        >>> study = ideomotor.simulate("ddm", subjects=2)
        >>> ideomotor.fit(study, "ddm", vary="boundary ~ trial").estimates
    """
    runner = Runner(workers, scheduler, progress)
    request = Request(models, held, priors, vary, effects, paradigm)
    reading, paradigm, by = instructions(columns, where, derive), request.paradigm, as_list(by)
    table, known = read_joined(paradigm, data, reading, participants, [*by, *request.columns])
    frame = (
        table.frame
        if holdout is None
        else hold_out(table.frame, holdout, request, by, reading.derive)
    )
    specification = Specification(
        request,
        frame,
        by=by,
        pool=pool,
        from_result=from_result,
        hierarchical=hierarchical,
        participants=known,
    )
    settings = specification.settings() | vars(reading) | {"by": by, "pool": pool}
    if holdout is not None:
        settings["holdout"] = holdout
    run = provenance("fit", settings | _method(specification, pool), table, seed)
    folder = None if out is None else Folder(out, run, overwrite)
    with runner.held():
        fits = separate = specification.fit(seed, runner, folder, predict=True)
        pooled = None
        if specification.hierarchical:
            pooled = pool_people(separate, specification.effects, seed, runner, folder)
            fits = pooled.fits.rescored(runner)

    compared, warnings = fits.comparisons()
    tables = {"estimates": fits.estimates(), "fits": fits.fits(), **compared}
    if pooled:
        tables |= pooled.tables
    if len(notes := fits.notes()):
        tables["notes"] = notes
    if len(checks := fits.checks()):
        tables["checks"] = checks[[*fits.keys, *_CHECKS]]
    tables["trials"] = fits.trials()
    tables |= (added := fits.added())
    fitted = Fitted(
        frame,
        fits.predicted(),
        tables["trials"],
        # A paradigm's sections treat people as independent, which shrunken estimates are not.
        separate.estimates(),
        tables["fits"],
        request.models,
        fits.keys,
        added | ({"population": pooled.table} if pooled else {}),
    )
    own = [*paradigm.describe(fitted)] if (tables["fits"]["status"] != Status.FAILED).any() else []
    if warnings:
        own.append(Section("What is compared", warnings, warnings=warnings))
    shown = pooled.report if pooled else None
    described = tables | {"checks": checks}
    sections = describe_fit(described, request.models, fits.keys, run, own, shown)
    title = f"Fit of {paradigm.name} data"
    draws = {
        name: group.assign_attrs(sampling_method=_CHAINS if pooled else _RESAMPLED)
        for name, group in ((pooled or fits).posterior() or {}).items()
    }
    asked = {"held": request.held, "priors": request.priors, "vary": vary, "effects": effects}
    if type(request.paradigm).__module__.startswith("ideomotor.paradigms."):
        asked["paradigm"] = request.paradigm.label  # Its options are not in the models' labels.
    study = keep_study(specification, fits, asked)
    result = Result("fit", tables, run, sections, draws, title, study)
    return folder.finish(result) if folder else result


def _method(specification: Specification, pool: bool) -> dict[str, Any]:
    """The sentences and citations that describe the inference."""
    spaces = [space for space in specification.spaces if not space.model.bare]
    parts: list[ModuleType] = [posterior] if any(space.size for space in spaces) else []
    if len(spaces) > 1:
        parts.append(comparison)
    if specification.hierarchical:
        parts.append(population)
    unit = "All people were fitted as one." if pool else "Each person was fitted separately."
    return {
        "method": " ".join([unit, *(part.METHOD for part in parts)]),
        "references": [work for part in parts for work in part.REFERENCES],
    }
