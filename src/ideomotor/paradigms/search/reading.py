"""Search files to targets and choices among one set of locations."""

import dataclasses
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ideomotor.choice import check_errors_are_not_dropped
from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.sections import count
from ideomotor.tables import (
    CORRECT_ROLE,
    EXCLUDED,
    FILE,
    RT_ROLE,
    RUN,
    TRIAL_ROLE,
    Data,
    Reading,
    Role,
    Table,
    cells,
    place,
    read_table,
)

MOST_LOCATIONS = 20

ROLES = (
    Role(
        "target",
        "where the target turned out to be",
        "label",
        aliases=("outcome", "target_location", "target_position", "target_loc", "target_pos"),
        fallbacks=("stimulus",),
    ),
    Role(
        "choice",
        "the location chosen, or fixated, first",
        "label",
        aliases=("first_choice", "first_fixation", "prediction", "guess"),
        fallbacks=("response",),
    ),
    Role("second_choice", "the next one", "label", required=False, aliases=("second_fixation",)),
    dataclasses.replace(CORRECT_ROLE, meaning="whether the final answer was right"),
    dataclasses.replace(
        RT_ROLE,
        meaning="the search time",
        required=False,
        aliases=(*RT_ROLE.aliases, "search_time"),
    ),
    TRIAL_ROLE,
)


def codes(table: pd.DataFrame, column: str) -> np.ndarray:
    """Each row's location as a number from 0, or −1 for none. `target`'s categories list them."""
    return table["target"].cat.categories.get_indexer(table[column].astype(object))


def one_hot(table: pd.DataFrame, column: str) -> np.ndarray:
    """Each row's location as a row of (trials, K), all zero where it has none."""
    return 1.0 * (codes(table, column)[:, None] == np.arange(len(table["target"].cat.categories)))


def tally(group: np.ndarray, location: np.ndarray, locations: int) -> np.ndarray:
    """How often each location comes in each group, (groups, K). A location of −1 is not counted."""
    counts = np.zeros((group.max() + 1, locations + 1))
    np.add.at(counts, (group, location), 1)
    return counts[:, :-1]


def read(data: Data, instructions: Reading) -> Table:
    """A study whose locations are the targets. Other choices are not scored."""
    table = read_table(data, ROLES, instructions)
    frame = table.frame
    locations = _locations(table)
    if "target" not in map(str.lower, instructions.columns):
        _check_not_reward(table, locations)
    frame["target"] = frame["target"].where(frame["target"].isin(locations))
    changes = (frame["target"] != frame["target"].shift()).groupby(frame[RUN]).agg(["sum", "size"])
    clumped = (changes["sum"] <= len(locations)) & (changes["size"] >= 40)
    if "trial" not in frame and clumped.all():
        raise InputError(
            f"{frame[FILE].iloc[0]}: the rows look sorted by target. Learning needs the order in "
            "which trials were run: add --column trial=NAME."
        )
    spelling = {name.casefold(): name for name in locations}
    if len(spelling) == len(locations):
        for column in {"choice", "second_choice"} & set(frame):
            frame[column] = cells.by_value(
                frame[column], lambda names: names.str.casefold().map(spelling).fillna(names)
            )
    frame["target"] = pd.Categorical(frame["target"], locations)
    table.notes.append(f"The targets show {len(locations)} locations: {cells.listed(locations)}.")

    kept = included(frame)
    absent = kept & (frame["choice"].isna() | frame["choice"].str.lower().isin(cells.NO_ANSWER))
    stray = kept & (codes(frame, "choice") < 0)
    absent, stray = absent & stray, stray & ~absent
    if stray.any():
        strangers = cells.listed(frame["choice"][stray].unique())
        # Numbering from 0 in one column and from 1 in the other leaves one location unchosen.
        unchosen = set(locations) - set(frame["choice"].dropna())
        if stray.sum() > 0.25 * kept.sum() or (unchosen and stray.sum() > 0.05 * kept.sum()):
            shift = _shift(locations, frame["choice"][kept & ~absent].unique())
            how = f'--derive "choice=choice {"+" if shift > 0 else "-"} 1"' if shift else "--derive"
            raise InputError(
                f"{place(frame, stray)}: column {table.columns['choice']!r} has {strangers} on "
                f"{stray.sum():,} trials, but the targets are {cells.listed(locations)}. Give both "
                f"the same labels with {how}, or drop those trials with --where."
            )
        table.notes.append(
            f"{count(stray.sum(), 'choice')} of no location ({strangers}) are not scored; "
            f"the first is in {place(frame, stray)}."
        )
    frame[EXCLUDED] = frame[EXCLUDED].mask(absent, "no choice").mask(stray, "choice is no location")
    _check_chosen(table, locations)
    _check_shared(table, locations)
    if "rt" in frame:
        frame["rt"] = frame["rt"].where(frame["rt"] > 0)
    return table


def check_misses_are_kept(frame: pd.DataFrame) -> None:
    """Refuse a `--where` that selects the hits, as is usual for search times."""
    choice = codes(frame, "choice")
    missed = pd.Series(1.0 * (choice != codes(frame, "target")), frame.index).where(choice >= 0)
    why = "The models explain every choice, and hits alone look like foresight."
    check_errors_are_not_dropped(frame, missed, "misses", why)


def _locations(table: Table) -> list[str]:
    """The targets, less any never chosen that is a word for none, or is only on dropped trials."""
    frame, column = table.frame, table.columns["target"]
    kept = included(frame)
    chosen = set(frame["choice"][kept].dropna().str.casefold().unique())
    shown = {name for name in frame["target"][kept].dropna().unique() if not cells.no_answer(name)}
    every = cells.in_order(frame["target"])
    locations = [name for name in every if name in shown or name.casefold() in chosen]
    if not 2 <= len(locations) <= MOST_LOCATIONS:
        raise InputError(
            f"{place(frame, frame['target'].notna())}: column {column!r} has "
            f"{count(len(locations), 'value')} ({cells.listed(locations)}), but the target "
            f"must have 2 to {MOST_LOCATIONS} locations. Name another with --column target=NAME."
        )
    # One mistyped target would add a location, and so change every belief.
    rare = max(0.01 * len(frame), 2 if len(frame) >= 50 else 0)
    for name in locations:
        rows = frame["target"] == name
        if rows.sum() < rare and (frame["choice"][~rows] != name).all():
            raise InputError(
                f"{place(frame, rows)}: the target {name!r} in column {column!r} is rare and never "
                "chosen on another trial, so it looks like a slip. Correct it, or empty the cell."
            )
    return locations


def _check_not_reward(table: Table, locations: list[str]) -> None:
    """An `outcome` is as often what the choice won as where the target was."""
    frame, column, outcomes = table.frame, table.columns["target"], pd.Series(locations)
    tally = frame["choice"][included(frame)].value_counts()
    options = cells.in_order(pd.Series(tally.index[tally > 0.02 * tally.sum()]))
    worth, flags = cells.as_number(outcomes), cells.as_flag(outcomes)
    is_payoff = worth.notna().all() and worth.min() <= 0 and not _shift(locations, options)
    are_places = set(options) <= set(locations)
    if cells.simplified(column) != "outcome" or not (
        flags.notna().all() or (is_payoff and not are_places)
    ):
        return
    remedies = f" If it is where the target was, add --column target={column}." * are_places
    if len(options) == len(locations) == 2:
        win, (first, second) = locations[int(flags.fillna(worth).argmax())], options
        remedies += (
            " If just one of the two options wins on each trial, so that a loss shows which, add "
            f'--derive "target=choice if {column} == {win!r} else {second!r} if choice == '
            f'{first!r} else {first!r} if choice == {second!r} else None".'
        )
    raise InputError(
        f"{frame[FILE].iloc[0]}, column {column!r}: {cells.listed(locations)} may be what the "
        f"choice won, as in a bandit task.{remedies} No model here explains options that pay "
        "independently."
    )


def _shift(locations: list[str], choices: Iterable[str]) -> int:
    """What to add to numbered choices to number them as the locations; 0 if nothing would."""
    targets, chosen = (np.sort(cells.as_number(pd.Series([*n]))) for n in (locations, choices))
    gaps = set(targets - chosen) if len(targets) == len(chosen) else set()
    return int(gaps.pop()) if gaps in ({1}, {-1}) else 0


def _check_chosen(table: Table, locations: list[str]) -> None:
    """A target that nobody ever chooses may mark a catch trial, and would change every belief."""
    frame = table.frame
    for name in pd.Index(locations).difference(frame["choice"].dropna().unique(), sort=False):
        what = f"the target {name!r} in column {table.columns['target']!r} is never chosen"
        remedy = f'If it marks trials without a target, add --where "target != {name!r}".'
        # Each block begins with a guess, so only a small study can miss a real location.
        if frame[RUN].nunique() >= 4 * len(locations):
            raise InputError(f"{place(frame, frame['target'] == name)}: {what}. {remedy}")
        table.notes.append(f"{what[0].upper()}{what[1:]}. {remedy}")


def _check_shared(table: Table, locations: list[str]) -> None:
    """A location that some people never had would count in their priors and their lapses."""
    frame = table.frame
    person, people = pd.factorize(frame["subject"])
    shown, chosen = (tally(person, codes(frame, c), len(locations)) for c in ("target", "choice"))
    had, trials = shown + chosen > 0, shown.sum(axis=1, keepdims=True)
    # Even at the lowest rate that anyone else met, it would have come 15 times.
    rarest = np.where(shown > 0, shown / np.maximum(trials, 1), 1).min(axis=0)
    lacking = ~had & (trials * rarest >= 15) & (had.sum(axis=1, keepdims=True) >= 2)
    if lacking.any():
        who, location = np.argwhere(lacking)[0]
        raise InputError(
            f"{place(frame, person == who)}: subject {people[who]!r} never sees or chooses "
            f"{locations[location]!r}, a target of others in column {table.columns['target']!r}. "
            "Everyone in one analysis has the same locations: give them the same labels with "
            "--derive, or analyse each design apart with --where."
        )
