"""All that is done for one person and one model, on whichever worker gets it."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.loading import explain
from ideomotor.inference.people import result_column
from ideomotor.inference.person.fit import PersonFit, fit_person, generator
from ideomotor.inference.prediction.checks import check, misfit_words
from ideomotor.inference.prediction.priors import far_outside
from ideomotor.inference.prediction.runs import simulate_draws
from ideomotor.inference.prediction.scores import held_out_likelihood, with_scores
from ideomotor.inference.prediction.splits import Splits
from ideomotor.inference.prediction.usual import observables
from ideomotor.inference.space import Space
from ideomotor.model import REPLICATE, Prepared, Values, included
from ideomotor.status import Note, Status, Topic
from ideomotor.tables import EXCLUDED, Reason, make_room, public


@dataclass(frozen=True)
class FitTask:
    """Fit `table`, unless an interrupted run `kept` the fit.

    `inherited` is the status of the fit whose estimates `space` carries, under `--from`. A task
    that is `pooled` afterwards hands back its likelihood, so that nobody is prepared twice. With
    `splits`, the fit is also checked against the data and scored out of sample, and `replicates`
    of its simulations are handed back.
    """

    space: Space
    key: Mapping[str, str]
    table: pd.DataFrame
    seed: int
    replicates: int = 0
    kept: PersonFit | None = None
    pooled: bool = False
    inherited: Status = Status.OK
    inherited_notes: Sequence[Note] = ()
    splits: Splits | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise InputError(f"seed must be a whole number, 0 or more, not {self.seed!r}.")


@dataclass(frozen=True)
class Outcome:
    """A fit, the person's trials with their latent values, and the model's predictions of them.

    `responses` name what the predictions simulate, given the `integrated` unknowns.
    Fits may be compared only if they have the same `scored`, a fingerprint of their terms.
    """

    fit: PersonFit
    trials: pd.DataFrame
    notes: list[Note]
    predicted: pd.DataFrame | None = None
    scored: int = 0
    tables: Mapping[str, pd.DataFrame] = dataclasses.field(default_factory=dict)
    responses: Sequence[str] = ()
    integrated: Mapping[str, float] = dataclasses.field(default_factory=dict)
    likelihood: Likelihood | None = None
    held_out: Likelihood | None = None

    @property
    def note(self) -> str:
        """All the notes, for reading in one cell."""
        return "; ".join(note.text for note in self.notes)


def run_fit(task: FitTask) -> Outcome:
    """The task's outcome. Whatever goes wrong is this person's failure, and nobody else's."""
    model, trials = task.space.model, task.table
    if any(role.series for role in model.paradigm.roles):
        trials = trials.iloc[:0]  # Until it is prepared, a time series has no row per trial.
    try:
        if task.inherited == Status.FAILED:
            raise InputError("the fit that --from takes this person's values from had failed")
        if not included(task.table).any():
            raise InputError("no trial can be scored")
        if not isinstance(prepared := model.prepare(task.table), Prepared):
            raise InputError("prepare must return Prepared(trials, arrays)")
        trials = prepared.trials
        if not prepared.scored.any():
            raise InputError("no trial can be scored")
        return _outcome(task, prepared)
    except MemoryError:
        raise
    except Exception as error:
        note = Note(Topic.FAILURE, explain(error, type(model).__module__))
        return Outcome(PersonFit(Status.FAILED), _own(trials), [note])


def _outcome(task: FitTask, prepared: Prepared) -> Outcome:
    space, model = task.space, task.space.model
    likelihood = Likelihood(space, prepared)
    names = (*task.key.values(), model.label)
    fit = task.kept or fit_person(likelihood, generator(task.seed, *names))
    if not space.built_in and np.isfinite(fit.log_likelihood):
        likelihood.check_padding(fit.best)
    notes = [Note(Topic.DATA, text) for text in likelihood.prepared.notes]
    notes += [Note(Topic.SAMPLING, text) for text in fit.notes]
    notes += task.inherited_notes
    if task.inherited != Status.OK:
        fit = dataclasses.replace(fit, status=task.inherited)
        text = "the fit that --from takes this person's values from was unreliable"
        notes.append(Note(Topic.SAMPLING, text))
    best = space.values(fit.best)
    latents = likelihood.latents(fit.best)
    if clash := task.key.keys() & latents.keys():
        raise result_column(min(clash))
    trials = _with_latents(prepared, latents)
    notes += [Note(Topic.MODEL, text) for text in model.remarks(best, trials)]
    predicted = held_out = None
    responses: list[str] = []
    integrated: dict[str, float] = {}
    if task.splits is not None:
        notes += [Note(Topic.PRIOR, text) for text in far_outside(space, fit)]
        with _optional("held-out trials were not scored", space, notes):
            held_out = held_out_likelihood(space, task.table, prepared)
        if not (fit.pointwise or fit.checks):
            fit = with_scores(fit, likelihood, held_out)
        with _optional("no predictions", space, notes):
            wanted, integrated = model.paradigm.replicates, _integrated(likelihood, best)
            given = dataclasses.replace(space, held={**space.held, **integrated})
            count, rng = max(wanted, task.replicates), generator(task.seed, *names, "checks")
            points = space.constrain(fit.draws[:count]) if fit.draws.size else [fit.best] * count
            runs = simulate_draws(given, np.array(points), task.table, rng)
            seen = model.statistics(task.table)
            # The runs that a paradigm draws are the first of those that are checked.
            if shown := list(islice(runs, task.replicates)):
                predicted = stacked(shown)
                responses = observables(model.paradigm, task.table, seen, shown)
            if not fit.checks:
                runs = islice(chain(shown, runs), wanted)
                checks = check(model, task.table, seen, prepared, runs, task.splits)
                fit = dataclasses.replace(fit, checks=checks)
    if words := misfit_words(fit.checks):
        notes.append(Note(Topic.MISFIT, words))
    scored = hash(tuple(np.flatnonzero(prepared.scored).tolist()))
    tables = model.tables(best, likelihood.prepared)
    kept = (likelihood, held_out) if task.pooled else (None, None)
    return Outcome(
        fit, _own(trials), notes, predicted, scored, tables, responses, integrated, *kept
    )


@contextmanager
def _optional(lack: str, space: Space, notes: list[Note]) -> Iterator[None]:
    """A step without which the estimates still stand. A model that cannot simulate gets no note."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        if not isinstance(error.__cause__, NotImplementedError):
            cause = explain(error, type(space.model).__module__)
            notes.append(Note(Topic.MODEL, f"{lack}: {cause}"))


def _integrated(likelihood: Likelihood, best: Values) -> dict[str, float]:
    """The median of each unknown that the likelihood integrates out, averaged over its levels."""
    medians: dict[str, list[float]] = {}
    draws = likelihood.space.model.integrated(lambda: [best], likelihood.prepared)
    for (name, _), values in draws.items():
        medians.setdefault(name, []).append(values[0])
    return {name: float(np.mean(values)) for name, values in medians.items()}


def stacked(runs: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One person's simulations as one table, in which `_replicate` numbers them."""
    table = pd.concat(runs, ignore_index=True)
    table[REPLICATE] = np.repeat(range(len(runs)), [len(run) for run in runs])
    return without_other_levels(table)


def _with_latents(prepared: Prepared, latents: Mapping[str, np.ndarray]) -> pd.DataFrame:
    trials = prepared.trials
    if prepared.terms is not None or not latents:
        return trials
    # A user's column of the same name is theirs to keep.
    trials = make_room(trials, latents)
    return pd.concat([trials, pd.DataFrame(latents, index=trials.index)], axis=1)


def without_other_levels(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` without the trials that belong to another `--by` level's fit."""
    others = frame[EXCLUDED] == Reason.OTHER_LEVEL if EXCLUDED in frame else pd.Series(False)
    return frame[~others] if others.any() else frame


def _own(trials: pd.DataFrame) -> pd.DataFrame:
    trials = public(without_other_levels(trials))
    return trials if EXCLUDED in trials else trials.assign(**{EXCLUDED: ""})
