"""Do groups differ? Mixed models of any table or result."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ideomotor.report.groups import Comparison, describe_groups
from ideomotor.report.reading import describe_reading
from ideomotor.results import Folder, Result, provenance
from ideomotor.results.record import fingerprint
from ideomotor.stats.joining import gather
from ideomotor.stats.mixed import cautions
from ideomotor.stats.mixed.analysis import Analysis
from ideomotor.stats.mixed.model import MixedModel
from ideomotor.stats.sources import Tables, read_sources
from ideomotor.tables import Data, make_room
from ideomotor.tables.formulas.parsing import parse, term_name
from ideomotor.tables.participants import read_participants


def groups(
    tables: Tables,
    formula: str,
    *,
    participants: Data | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Fit a linear or logistic mixed model by maximum likelihood, and test each of its terms.

    Args:
        tables: Files, result folders, DataFrames or Results, joined by person. A fit gives a
            column per parameter.
        formula: In lme4's notation: `"goal ~ cut(bdi, 5, 19, 28) * block + (1 | subject)"`.
        participants: A row per person, or per person and session, with groups and scores.
        where: Keep the rows where each of these holds.
        derive: Columns to compute, by name.
        out: A folder for the result.
        overwrite: Replace other results that `out` holds.

    Returns:
        `tests`, `coefficients`, `contrasts`, `means`, `variances`, `fits` and `data`.

    Raises:
        InputError: For bad input, or a design that cannot answer the question.
    """
    parsed = parse(formula)
    where, derive = [where] if isinstance(where, str) else list(where or ()), dict(derive or {})
    pieces, record = read_sources(tables)
    people = None if participants is None else read_participants(participants)
    gathered = gather(pieces, parsed, people, where, derive)
    record.notes = list(dict.fromkeys(record.notes + gathered.notes))
    if people:
        record.notes += people.notes
        record.inputs |= people.inputs or {"participants": fingerprint([people.frame])}
    run = provenance("groups", {"formula": formula, "where": where, "derive": derive}, record)

    frame = gathered.frame
    model = MixedModel(parsed, frame, frame.get("subject"))
    cautions.refuse_repeats(model)
    folder = None if out is None else Folder(out, run, overwrite)
    # The matrices are mostly too small for threads to help.
    with threadpool_limits(1 if model.effects.matrix.shape[1] < 2_000 else None):
        analysis = Analysis(model)
        means = analysis.means()
        results = {
            "tests": analysis.tests(),
            "coefficients": analysis.coefficients(),
            "contrasts": analysis.contrasts(),
            "means": _means_table(means),
            "variances": analysis.variances(),
        }
    doubt = cautions.unreliable(analysis)
    results |= {"fits": _fits(model, doubt), "data": _data(model)}
    warnings = [doubt] * bool(doubt) + gathered.warnings + cautions.missing(model, frame)
    comparison = Comparison(
        parsed.text,
        parsed.response,
        model.event,
        analysis.values,
        model.people,
        model.outcome,
        model.best.fitted,
        analysis.levels,
        model.design.notes,
        analysis.terms,
        means,
        results,
    )
    sections = describe_groups(comparison, warnings + cautions.cautions(analysis))
    result = Result("groups", results, run, sections + describe_reading(run), title=parsed.text)
    return folder.finish(result) if folder else result


def _fits(model: MixedModel, doubt: str) -> pd.DataFrame:
    fit, rows = model.best, len(model.outcome)
    count = len(fit.coefficients) + len(fit.point) + (model.event is None)
    row = {
        "formula": model.formula.text,
        "family": "linear" if model.event is None else "logistic",
        "n_rows": rows,
        "n_people": np.nan if model.people is None else model.people.nunique(),
        "n_parameters": count,
        "log_likelihood": fit.log_likelihood,
        "aic": 2 * count - 2 * fit.log_likelihood,
        "bic": np.log(rows) * count - 2 * fit.log_likelihood,
        "sigma": fit.sigma,
        "singular": fit.singular,
        "status": "unreliable" if doubt else "ok",
        "note": doubt,
    }
    return pd.DataFrame([row])


def _means_table(
    means: Mapping[tuple[str, ...], tuple[pd.DataFrame, pd.DataFrame]],
) -> pd.DataFrame:
    """The marginal means of the terms that are made of factors alone."""
    tables = [
        pd.DataFrame({"term": term_name(term), "level": map(":".join, grid.to_numpy())}).join(
            values
        )
        for term, (grid, values) in means.items()
        if grid.select_dtypes("number").empty
    ]
    columns = ["term", "level", "estimate", "se", "df", "lower", "upper"]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def _data(model: MixedModel) -> pd.DataFrame:
    """The rows analysed. A column called `status` would be taken for a fit's."""
    data = model.values
    if model.people is not None and "subject" not in data:
        data = pd.concat([model.people, data], axis=1)
    data = make_room(data, ["status", "fitted"])
    return data.assign(fitted=model.best.fitted).reset_index(drop=True)
