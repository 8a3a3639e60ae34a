"""The chapter's figures 2.1 to 2.4: data, with each model's predictions beside them."""

import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted
from ideomotor.paradigms.search import measures
from ideomotor.paradigms.search.reading import codes
from ideomotor.report.common import data_key, mean_points, name_places
from ideomotor.sections import Listing, Panels, Section, count, listed
from ideomotor.status import Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RANKS = (
    "Locations are ranked by how often the block's target was there: 1 is the commonest. Points "
    "are means over people, with standard errors."
)
_STRETCH = 40


class Choices:
    """The observed trials and each model's simulated ones, summarised in the same ways."""

    def __init__(self, observed: pd.DataFrame, predicted: Mapping[str, pd.DataFrame]) -> None:
        self.locations = len(observed["target"].cat.categories)
        self.trials = {"data": measures.annotate(observed)}
        self.trials |= {label: measures.annotate(frame) for label, frame in predicted.items()}
        self.key = data_key(plotting.colours(predicted))
        self.ranked = bool(self.trials["data"]["choice_rank"].notna().any())

    def _by_rank(self, axes: Axes, shares: Mapping[str, pd.DataFrame], label: str) -> None:
        ranks = np.arange(1, self.locations + 1)
        offsets = np.linspace(-0.3, 0.3, len(shares)) if len(shares) > 1 else [0.0]
        for offset, (name, people) in zip(offsets, shares.items(), strict=True):
            if name == "data":
                mean_points(axes, 100 * people, ranks + offset)
            width = 0.6 / max(len(shares) - 1, 1) * 0.9
            colour = plotting.FAINT if name == "data" else self.key[name]
            axes.bar(ranks + offset, 100 * people.mean(), width, color=colour)
        axes.set(xticks=ranks[:: 1 + len(ranks) // 8], xlabel="Rank of the location", ylabel=label)

    def allocation(self) -> Panels:
        """Figures 2.1d and 2.3c."""

        kinds = {
            "first-choices": ("First choices (%)", measures.shares),
            "choice-change": ("Late less early (points)", measures.changes),
        }
        text = "First choices; and their change from a block's first ten trials to its last ten"
        if self.locations > 2 and self.trials["data"]["second_choice_rank"].notna().any():
            kinds["second-choices"] = "Second choices (%)", measures.second_shares
            text += "; and second choices after missing at the commonest location"
        plots = []
        size = plotting.THIRD if len(kinds) == 3 else plotting.HALF
        for name, (label, kind) in kinds.items():
            shares = {n: kind(t, ["subject"], self.locations) for n, t in self.trials.items()}
            draw = partial(self._by_rank, shares=shares, label=label)
            plots.append(plotting.panel(draw, label, size, name))
        return Panels(plots, f"{text}. {_RANKS}", self.key)

    def learning(self) -> Panels:
        """Figure 2.3a and b."""
        width = math.ceil(self.trials["data"]["trial_in_block"].quantile(0.999) / 10)
        curves = {}
        for name, trials in self.trials.items():
            place = trials["trial_in_block"]
            middle = place.groupby((place - 1) // width).transform("mean")
            binned = trials.assign(middle=middle)
            shares = measures.shares(binned, ["subject", "middle"], self.locations)
            curves[name] = (100 * shares).groupby(level=1)

        def draw(rank: int, axes: Axes) -> None:
            for name, curve in curves.items():
                if name == "data":
                    mean_points(axes, curve[rank])
                else:
                    axes.plot(curve[rank].mean(), color=self.key[name])
            axes.set(xlabel="Trial in the block", ylabel=f"Choices of rank {rank} (%)")

        plots = [
            plotting.panel(partial(draw, rank), f"Choices of rank {rank}", name=f"learning-{rank}")
            for rank in range(1, min(self.locations, 3))
        ]
        caption = f"Learning within a block, in bins of {count(width, 'trial')}."
        return Panels(plots, caption, self.key)

    def history(self) -> tuple[Panels, dict[str, float]]:
        """Figure 2.4, and each model's divergence from the data."""
        after = {n: measures.after_target(t, self.locations) for n, t in self.trials.items()}

        def draw(rank: int, axes: Axes) -> None:
            shares = {n: a[a.index.get_level_values(1) == rank] for n, a in after.items()}
            self._by_rank(axes, shares, "First choices (%)")
            axes.set(title=f"After a target at rank {rank}", ylim=(0, 100))

        ranks = range(1, min(self.locations, 3) + 1)
        size = plotting.THIRD if len(ranks) == 3 else plotting.HALF
        plots = [
            plotting.panel(partial(draw, r), f"After rank {r}", size, f"after-{r}") for r in ranks
        ]
        caption = "Choices given the previous target, which would barely move a fixed belief."
        data = after["data"]
        divergences = {n: measures.divergence(data, a) for n, a in after.items() if n != "data"}
        return Panels(plots, caption, self.key), divergences

    def finding(self) -> str:
        """How the choices of the commonest location compare with how often it held the target."""
        trials = self.trials["data"]
        chosen, target = (
            measures.shares(trials, ["subject"], self.locations, column)[1].mean()
            for column in ("choice_rank", "target_rank")
        )
        return (
            f"The commonest location held {target:.0%} of targets, and drew {chosen:.0%} of first "
            "choices. Matching would make these equal; maximising would approach 100%."
        )


def describe_measures(frame: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    """The report of `measure search`."""
    choices, subjects = Choices(frame, {}), tables["subjects"]
    people = subjects.drop_duplicates("subject")
    findings = [
        "Choosing the commonest of the last few targets predicts best with a memory of "
        f"{people['best_memory'].median():g} (the median over people)."
    ]
    warnings = []
    if len(flagged := people[people["flag"] != ""]):
        names = [f"subject {row.subject} ({row.flag})" for row in flagged.itertuples()]
        warnings.append(
            f"The rules of Huang (2014) would exclude {listed(names)}. Nobody was dropped."
        )
    content: list[Panels | Listing | str] = [_performance(subjects)]
    if choices.ranked:
        findings.insert(0, choices.finding())
        content += [choices.allocation(), choices.learning(), choices.history()[0]]
    else:
        content.append("No block's targets were clearly uneven, so locations have no ranks.")
    content.append(Listing(subjects, "Each person's measures.", source="subjects.csv", folded=True))
    return [Section("Choices", content, findings, warnings)]


def _performance(subjects: pd.DataFrame) -> Panels | Listing:
    """Figure 2.1b and c; a table, where there are no conditions to compare."""
    labels = {
        "hit_rate": "First choice right",
        "accuracy": "Accuracy",
        "search_time": "Search time (s)",
    }
    labels = {column: label for column, label in labels.items() if column in subjects}
    if "condition" not in subjects:
        means = subjects[list(labels)].rename(columns=labels).agg(["mean", "sem"]).T
        means = means.set_axis(["Mean", "SE"], axis=1).dropna(axis=1, how="all")
        return Listing(means.reset_index(names="Measure"), "Performance, over people.")
    groups = subjects.groupby("condition")

    def draw(column: str, label: str, axes: Axes) -> None:
        mean = groups[column].mean()
        axes.bar(range(len(mean)), mean, 0.6, color=plotting.FAINT)
        mean_points(axes, groups[column], range(len(mean)))
        name_places(axes, mean.index, margin=0.7)
        axes.set_ylabel(label)

    plots = [
        plotting.panel(
            partial(draw, column, label), label, plotting.THIRD, column.replace("_", "-")
        )
        for column, label in labels.items()
    ]
    return Panels(plots, "Performance by condition: means over people, with standard errors.")


def describe_fit(fitted: Fitted) -> list[Section]:
    """The data beside each model, the chapter's score, and one person's beliefs."""
    choices = Choices(fitted.observed, fitted.predicted)
    content: list[Panels | Listing | str] = [
        "Each model was run again on the targets that each person saw, from their posterior."
    ]
    scores = fitted.fits.groupby("model", sort=False)[["predictive_accuracy", "cv_accuracy"]].mean()
    scores.columns = ["Predictive accuracy", "Cross-validated"]
    ranks = fitted.trials.groupby("model")["choice_belief_rank"].value_counts(normalize=True)
    for rank, word in [(2, "second"), (3, "third")][: choices.locations - 1]:
        scores[f"Chose {word} (%)"] = [100 * ranks.get((m, rank), 0.0) for m in scores.index]
    findings = []
    if choices.ranked:
        findings = [choices.finding()]
        history, divergences = choices.history()
        content += [choices.allocation(), choices.learning(), history]
        scores["Divergence"] = pd.Series(divergences, dtype=float)
    caption = (
        "Predictive accuracy is the mean probability that a model's policy gave to the choice. It "
        "favours maximising even in people who match, so rank models by their evidence. Then how "
        "often people chose the location that the model held second or third most probable, and "
        "the divergence in nats of the data from the model, in choices given the previous target."
    )
    content.append(Listing(scores.dropna(axis=1, how="all").reset_index(names="Model"), caption))
    return [
        Section("Data and predictions", content, findings),
        Section("Beliefs", [_stretch(fitted)]),
    ]


def _stretch(fitted: Fitted) -> Panels:
    """Figure 2.2b: the best model's beliefs, for the person whom it fits as well as most."""
    fits = fitted.fits[fitted.fits["status"] != Status.FAILED]
    label = fits.groupby("model")["log_evidence"].mean().idxmax()
    fits = fits[fits["model"] == label]
    ranked = (fits["log_likelihood"] / fits["n_trials"]).sort_values()
    person = fits.loc[ranked.index[len(fits) // 2]]
    keys = ["model", *(key for key in fitted.person if person[key] != "all" or key != "subject")]
    trials = fitted.trials[(fitted.trials[keys] == person[keys]).all(axis=1)].head(_STRETCH)
    names = list(fitted.observed["target"].cat.categories)
    trials = trials.assign(target=pd.Categorical(trials["target"], names))
    key, steps = plotting.colours(names), np.arange(1, len(trials) + 1)

    def events(axes: Axes) -> None:
        for column, style in [("target", "+"), ("choice", "o")]:
            places = np.where(codes(trials, column) < 0, np.nan, codes(trials, column))
            axes.plot(steps, places, style, color=plotting.INK, fillstyle="none", markersize=5)
        axes.set_yticks(range(len(names)), [plotting.shorten(name, 10) for name in names])
        axes.set(xlabel="Trial", ylabel="Location", ylim=(-0.5, len(names) - 0.5))

    def beliefs(axes: Axes) -> None:
        for name, colour in key.items():
            axes.plot(steps, trials[f"belief_{name}"], color=colour)
        axes.set(xlabel="Trial", ylabel="Belief", ylim=(0, 1))

    return Panels(
        [
            plotting.panel(events, "Targets and choices", name="targets-and-choices"),
            plotting.panel(beliefs, "Beliefs", name="beliefs"),
        ],
        f"The first trials of subject {trials['subject'].iloc[0]}: targets (crosses) and first "
        f"choices (circles), and the belief in each location before each trial, under {label}.",
        key,
    )
