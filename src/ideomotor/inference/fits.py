"""The tables and draws of a fit's result, from every person's outcome."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor.inference import comparison
from ideomotor.inference.people import Person
from ideomotor.inference.person.fit import DRAWS, SUMMARIES
from ideomotor.inference.person.task import Outcome
from ideomotor.inference.prediction.scores import Pointwise, differences, totals, with_scores
from ideomotor.inference.space import Space
from ideomotor.model import included
from ideomotor.report.fit.misfit import statistic_names
from ideomotor.runner import Runner
from ideomotor.sections import count, listed
from ideomotor.status import Status
from ideomotor.tables import EXCLUDED, make_room

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Fits:
    """`outcomes[label]` has an entry for each of `people`."""

    people: Sequence[Person]
    spaces: Sequence[Space]
    outcomes: Mapping[str, Sequence[Outcome]]

    @property
    def keys(self) -> list[str]:
        """The columns that tell people apart."""
        return list(self.people[0].key)

    def _each(self) -> list[tuple[dict[str, str], Outcome]]:
        return [
            ({**person.key, "model": label}, outcomes[index])
            for index, person in enumerate(self.people)
            for label, outcomes in self.outcomes.items()
        ]

    def rescored(self, runner: Runner) -> Fits:
        """With out-of-sample scores from the draws as they are now, after pooling."""
        outcomes = {
            label: runner.map(_rescored, row, len(row), "Scoring")
            for label, row in self.outcomes.items()
        }
        return replace(self, outcomes=outcomes)

    def estimates(self) -> pd.DataFrame:
        """A row per person, model, parameter and level. With slopes, `scale` gives the units."""
        rows = [
            (*key.values(), *name, *summary)
            for key, outcome in self._each()
            for name, summary in zip(outcome.fit.names, outcome.fit.summaries, strict=True)
        ]
        kinds = dict.fromkeys([*self.keys, "model", "parameter", "level"], "str")
        kinds |= dict.fromkeys(SUMMARIES, "float64")
        return with_scales(pd.DataFrame(rows, columns=list(kinds)).astype(kinds), self.spaces)

    def notes(self) -> pd.DataFrame:
        """A row per note on a fit."""
        rows = [
            (*key.values(), str(note.topic), note.text)
            for key, outcome in self._each()
            for note in outcome.notes
        ]
        return pd.DataFrame(rows, columns=[*self.keys, "model", "topic", "note"], dtype="str")

    def fits(self) -> pd.DataFrame:
        """A row per person and model."""
        rows = []
        for key, outcome in self._each():
            fit, scored = outcome.fit, included(outcome.trials)
            rows.append(
                key
                | {"n_trials": scored.sum(), "n_excluded": (~scored).sum()}
                | {name: getattr(fit, name) for name in ("log_likelihood", "log_evidence", "bic")}
                | {"status": str(fit.status), "note": outcome.note}
                | {name: getattr(fit, name) for name in ("evidence_error", "ess", "pareto_k")}
                | {"misfit": np.any(fit.checks["misfit"]) if fit.checks else None}
                | totals(fit.pointwise)
                | fit.scores
            )
        table = pd.DataFrame(rows).astype({"misfit": "boolean"})
        counts = table.columns.intersection(["n_held_out", "n_loo_doubtful"])
        return table.fillna(dict.fromkeys(counts, 0)).astype(dict.fromkeys(counts, int))

    def checks(self) -> pd.DataFrame:
        """A row per person, model, statistic and level, with the parts of each statistic's name."""
        checked = [(key, o.fit.checks) for key, o in self._each() if o.fit.checks]
        if not checked:
            return pd.DataFrame()
        keys, checks = zip(*checked, strict=True)
        front = pd.DataFrame(keys).take(np.repeat(range(len(keys)), [len(c["p"]) for c in checks]))
        columns = {name: np.concatenate([part[name] for part in checks]) for name in checks[0]}
        table = front.reset_index(drop=True).assign(**columns)
        return table.assign(statistic=statistic_names(table))

    def trials(self) -> pd.DataFrame:
        """A row per trial and model."""
        fitted = self._each()
        table = pd.concat([outcome.trials for _, outcome in fitted], ignore_index=True)
        lengths = [len(outcome.trials) for _, outcome in fitted]
        front = pd.DataFrame([key for key, _ in fitted]).take(
            np.repeat(range(len(fitted)), lengths)
        )
        front = front.reset_index(drop=True)
        if "subject" in table:
            # A pooled fit's trials still say whose they are.
            front["subject"] = table["subject"]
        table = make_room(table, ["model"])
        rest = [name for name in table if name not in front and name != EXCLUDED]
        return pd.concat([front, table[[*rest, EXCLUDED]]], axis=1)

    def added(self) -> dict[str, pd.DataFrame]:
        """The tables that the models add, with each row's person and model in front."""
        parts: dict[str, list[pd.DataFrame]] = {}
        for key, outcome in self._each():
            for name, table in outcome.tables.items():
                own = [column for column in table if column not in key]
                parts.setdefault(name, []).append(table.assign(**key)[[*key, *own]])
        return {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}

    def predicted(self) -> dict[str, pd.DataFrame]:
        """Each model's simulation of the whole study."""
        frames = {
            label: [o.predicted for o in outcomes if o.predicted is not None]
            for label, outcomes in self.outcomes.items()
        }
        return {label: pd.concat(own, ignore_index=True) for label, own in frames.items() if own}

    def comparisons(self) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """The `comparison` and `bayes_factors` tables, and warnings of what they leave out."""
        labels, others = rivals(self.spaces)
        warnings = []
        if others:
            warnings.append(
                f"Evidence for {listed(others)} is not comparable with that for {listed(labels)}: "
                "they score different observations. Nor are their scores on unseen trials."
            )
        if len(labels) < 2:
            return {}, warnings
        outcomes = [self.outcomes[label] for label in labels]
        evidence = np.array(
            [
                [o.fit.log_evidence if o.fit.status == Status.OK else np.nan for o in row]
                for row in outcomes
            ]
        ).T
        scored = np.array([[o.scored for o in row] for row in outcomes]).T
        usable = np.isfinite(evidence).all(axis=1)
        if (unlike := usable & (scored != scored[:, :1]).any(axis=1)).any():
            usable &= ~unlike
            warnings.append(
                f"The models scored different trials of {count(unlike.sum(), 'person', 'people')}, "
                "who are left out of the comparison."
            )
        people = pd.DataFrame([person.key for person in self.people])
        pointwise = [[row[at].fit.pointwise for row in outcomes] for at in np.flatnonzero(usable)]
        tables = {
            "comparison": _comparison(people[usable], evidence[usable], pointwise, labels),
            "bayes_factors": _bayes_factors(people, evidence, scored, labels),
        }
        return {name: table for name, table in tables.items() if len(table)}, warnings

    def posterior(self, chains: int = 1, length: int = DRAWS) -> dict[str, xr.Dataset] | None:
        """Draws with dimensions chain, draw, subject, any `--by` columns, and model if several."""
        import xarray as xr

        coordinates = {k: list(dict.fromkeys(p.key[k] for p in self.people)) for k in self.keys}
        coordinates["model"] = list(self.outcomes)
        places = {k: {value: i for i, value in enumerate(v)} for k, v in coordinates.items()}
        shape = tuple(map(len, coordinates.values()))
        arrays: dict[str, np.ndarray] = {}
        levels = {n: varied.levels for space in self.spaces for n, varied in space.varied.items()}
        spaces = {space.label: space for space in self.spaces}
        for key, outcome in self._each():
            if not outcome.fit.draws.size:
                continue
            place = tuple(places[name][value] for name, value in key.items())
            space = spaces[key["model"]]
            naturals = space.constrain(outcome.fit.draws).T
            for coordinate, draws in zip(space.coordinates, naturals, strict=True):
                name, level = coordinate.key
                if coordinate.slope:
                    name, level = f"{name}[{level}]", ""
                if name not in arrays:
                    # Rounding to single precision is far below the Monte Carlo error.
                    size = (*shape, len(levels.get(name, [""])), chains * length)
                    arrays[name] = np.full(size, np.nan, dtype=np.float32)
                if list(coordinate.key) in outcome.fit.names:
                    arrays[name][(*place, levels.get(name, [""]).index(level))] = draws
        variables = {}
        for name, array in arrays.items():
            dimensions = ("chain", "draw", *coordinates, f"{name}_level")
            by_chain = np.moveaxis(array, -1, 0).reshape(chains, length, *array.shape[:-1])
            variable = xr.DataArray(by_chain, dims=dimensions)
            variables[name] = variable if name in levels else variable.squeeze(dimensions[-1])
        if not variables:
            return None
        labels = {f"{name}_level": list(names) for name, names in levels.items() if name in arrays}
        steps = {"chain": range(chains), "draw": range(length)}
        draws = xr.Dataset(variables, {**steps, **coordinates, **labels})
        return {"posterior": draws if len(spaces) > 1 else draws.squeeze("model", drop=True)}


def _rescored(outcome: Outcome) -> Outcome:
    if outcome.likelihood is None or not outcome.fit.draws.size:
        return outcome
    fit = with_scores(outcome.fit, outcome.likelihood, outcome.held_out)
    return replace(outcome, fit=fit, likelihood=None, held_out=None)


def with_scales(estimates: pd.DataFrame, spaces: Sequence[Space]) -> pd.DataFrame:
    """If any row is a slope, a column `scale`: its link's name, and empty for other rows."""
    scales = {
        (space.label, *coordinate.key): space.priors[coordinate.parameter].scale
        for space in spaces
        for coordinate in space.coordinates
        if coordinate.slope
    }
    names = estimates[["model", "parameter", "level"]].itertuples(index=False, name=None)
    return estimates.assign(scale=[scales.get(n, "") for n in names]) if scales else estimates


def rivals(spaces: Sequence[Space]) -> tuple[list[str], list[str]]:
    """The largest set of models whose evidence is comparable, and the others that have evidence."""
    sets: dict[str, list[str]] = {}
    for space in spaces:
        if not space.model.bare:
            sets.setdefault(space.model.observations, []).append(space.label)
    labels = max(sets.values(), key=len, default=[])
    return labels, [label for group in sets.values() for label in group if label not in labels]


def _comparison(
    people: pd.DataFrame,
    evidence: np.ndarray,
    pointwise: Sequence[Sequence[Pointwise]],
    labels: list[str],
) -> pd.DataFrame:
    """Within each level of the `--by` columns, since one person's levels are not independent."""
    by = list(people.columns[1:])
    groups: dict[tuple, list[int]] = {}
    for index, level in enumerate(map(tuple, people[by].to_numpy())):
        groups.setdefault(level, []).append(index)
    tables = []
    for level, rows in groups.items():
        own = evidence[rows]
        selection = comparison.select_models(own)
        columns = {
            "model": labels,
            "log_evidence": own.sum(axis=0),
            "n_best": np.bincount(own.argmax(axis=1), minlength=len(labels)),
            "frequency": selection.frequency,
            "protected_exceedance": selection.protected,
            "n_people": len(own),
            **differences([pointwise[row] for row in rows]),
        }
        table = pd.DataFrame(dict(zip(by, level, strict=True)) | columns)
        tables.append(table.sort_values("log_evidence", ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _bayes_factors(
    people: pd.DataFrame, evidence: np.ndarray, scored: np.ndarray, labels: list[str]
) -> pd.DataFrame:
    tables = []
    for first, second in itertools.combinations(range(len(labels)), 2):
        factors = evidence[:, first] - evidence[:, second]
        usable = np.isfinite(factors) & (scored[:, first] == scored[:, second])
        tables.append(
            people[usable].assign(
                model=labels[first],
                against=labels[second],
                log_bayes_factor=factors[usable],
                strength=comparison.strength(factors[usable]),
            )
        )
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
