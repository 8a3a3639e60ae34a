"""The report: what was found, what to bear in mind, and how it was done."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

import pandas as pd

from ideomotor.paradigms.faces import figures
from ideomotor.paradigms.faces.events import BASELINE
from ideomotor.paradigms.faces.evidence import EMOTIONS, LIMIT, scale_of, spoken
from ideomotor.paradigms.faces.measures import FAMILIES, PERMUTATIONS
from ideomotor.paradigms.faces.model_files import ModelFiles
from ideomotor.sections import Items, Listing, Panels, Plot, Section, count, listed, number

Tables = Mapping[str, pd.DataFrame]

_CAUTION = "These scores describe how a face looks to a classifier, not what the person feels."
_REFERENCES = (
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics, 6, 65–70.",
    "Huang, H. (2014). Doctoral dissertation, University of California, San Diego, chapter 7.",
    "Welch, B. L. (1951). On the comparison of several mean values: an alternative approach. "
    "Biometrika, 38, 330–336.",
)
_YUNET = (
    "Wu, W., Peng, H., & Yu, S. (2023). YuNet: a tiny millisecond-level face detector. Machine "
    "Intelligence Research, 20, 656–665."
)
_SENTENCES = {
    "approach": "{Scale} of {emotion} changes by {estimate} per cm towards the line",
    "approach by group": "Groups differ in how {emotion} changes towards the line",
    "goal": "{Scale} of {emotion} goes with the fitted goal, r = {estimate}",
    "goal within groups": "Within groups, {emotion} goes with the fitted goal, r = {estimate}",
    "onset": "{Scale} of {emotion} changes by {estimate} from just before an event",
    "condition": "Conditions differ in {emotion}",
    "condition by group": "Groups differ in how {emotion} depends on the condition",
    "distribution": "Groups differ in the distribution of {emotion}",
    "mean": "Groups differ in mean {emotion}",
}
_SCALES = {
    "evidence": "evidence in log10 odds",
    "intensity": "action units' intensity from 0 to 5",
    "presence": "action units' presence",
}
_NOTHING = {
    "groups": "No expression differs reliably between the groups",
    "distance": "No expression changes reliably as the car nears the line",
    "events": "No expression changes reliably with the events or their conditions",
    "goal": "No expression goes reliably with the fitted goal",
}


def describe(tables: Tables, networks: ModelFiles | None, warnings: Sequence[str]) -> list[Section]:
    """The report's sections."""
    people, recordings, frames = tables["people"], tables["recordings"], tables["measures"]
    finding = (
        f"A face was found in {frames['face_found'].sum():,} of {count(len(frames), 'frame')}, "
        f"in {count(len(recordings), 'recording')}."
    )
    names = figures.scored(people)
    shown = people[["subject", *people.columns.intersection(["group"]), "face_found", *_few(names)]]
    few = len(people) <= 10
    listing = Listing(shown, "Mean scores.", "people.csv", printed=few, folded=not few)
    plots: list[Plot | Panels] = []
    if names:
        plots = [*figures.means(people), figures.histograms(people, tables["histograms"])]
    cautions = [*_troubles(tables), *warnings, _CAUTION]
    sections = [Section("Expression", [*plots, listing], [finding], cautions)]
    if names:
        if "group" in people:
            sections.append(_answer("Groups", "groups", tables, []))
        if "distance" in tables:
            plot = figures.distance(people, tables["distance"])
            sections.append(_answer("Nearing the line", "distance", tables, [plot]))
        if len(tables.get("time_course", ())):
            sections.append(_events(tables))
        if "goal" in people:
            sections.append(_answer("The fitted goal", "goal", tables, [figures.goals(people)]))
    files = recordings.assign(file=recordings["file"].map(lambda name: PurePath(name).name))
    listing = Listing(files, "Each recording.", "recordings.csv", folded=bool(names))
    traces = [figures.traces(people, frames)] if names else []
    return [*sections, Section("Recordings", [*traces, listing]), _methods(tables, networks)]


def _few(names: list[str]) -> list[str]:
    """The scores that a printed table has room for. Its file has them all."""
    return names if len(names) <= 10 else [name for name in names if name in EMOTIONS] or names[:10]


def _events(tables: Tables) -> Section:
    people, trials = tables["people"], tables["trials"]
    section = _answer(
        "Events", "events", tables, [figures.time_course(people, tables["time_course"])]
    )
    means = tables["conditions"].groupby("trial_condition", observed=True)
    table = means[_few(figures.scored(people))].mean()
    table.insert(0, "n_trials", means["n_trials"].sum())
    caption = "Mean scores during the events of each condition, averaged over people."
    listing = Listing(table.reset_index(), caption, "conditions.csv", printed=len(table) <= 10)
    seen = f"Frames fall in {(trials['n_frames'] > 0).sum():,} of {count(len(trials), 'event')}."
    return replace(section, content=[*section.content, listing], findings=[seen, *section.findings])


def _answer(title: str, family: str, tables: Tables, plots: Sequence[Panels]) -> Section:
    tests = tables.get("tests", pd.DataFrame(columns=["test"]))
    tests = tests[tests["test"].map(FAMILIES) == family]
    if tests.empty:
        few = f"{title}: no test was made. It takes several people"
        few += ", and two in each group." if "group" in tables["people"] else "."
        alike = tables["recordings"]["scored_by"].nunique() == 1
        return Section(title, plots or [few], warnings=[few] * alike)
    people = tables["people"]
    findings = [
        f"{_sentence(row, tables)} (Holm's p = {number(row.p_holm)}, {row.n_people} people)."
        for row in tests[tests["p_holm"] < 0.05].itertuples()
    ] or [f"{_NOTHING[family]} (least Holm's p = {number(tests['p_holm'].min())})."]
    caption = f"People are the unit. Holm's p allows for all {len(tests)} tests in this table."
    if tests["emotion"].isin(EMOTIONS).nunique() > 1:
        caption = caption.removesuffix(".") + ", taking emotions and action units apart."
    levels = people["group"].cat.categories if "group" in people else []
    if family != "goal" and len(levels) == 2:
        caption += f" A difference is group {levels[1]} less group {levels[0]}."
    if family == "events" and len(pair := _conditions(tables)) == 2:
        caption += f" The effect of condition is {pair[1]} less {pair[0]}."
    listing = Listing(tests.drop(columns=["statistic", "df"]), caption, "tests.csv")
    return Section(title, [*plots, listing], findings)


def _conditions(tables: Tables) -> list[str]:
    """Those that have frames, in order."""
    return list(tables["conditions"]["trial_condition"].sort_values().unique())


def _sentence(row: pd.Series, tables: Tables) -> str:
    name, scale = spoken(row.emotion), scale_of(row.emotion)
    if row.test not in ("mean", "condition") or pd.isna(row.estimate):
        words = {"emotion": name, "Scale": scale.capitalize(), "estimate": number(row.estimate)}
        return _SENTENCES[row.test].format(**words)
    if row.test == "mean":
        groups = tables["people"].dropna(subset=row.emotion)["group"]
        noun, (first, second) = "Group", groups.dropna().sort_values().unique()
    else:
        noun, (first, second) = "Condition", _conditions(tables)
    low, high = sorted(map(abs, (row.lower, row.upper)))
    return (
        f"{noun} {second} shows {'more' if row.estimate > 0 else 'less'} {name} than "
        f"{first}, by {number(abs(row.estimate))} [{number(low)}, {number(high)}] in mean {scale}"
    )


def _troubles(tables: Tables) -> list[str]:
    recordings, people = tables["recordings"], tables["people"]
    name = recordings["file"].map(lambda path: PurePath(path).name)
    troubles = [
        f"{name[row.Index]} is truncated. Its first {count(row.n_frames, 'frame')}, to "
        f"{row.last_time:.1f} s, are kept."
        for row in recordings[recordings["problem"] == "truncated"].itertuples()
    ]
    share = recordings["face_found"]
    crowded = "Other faces appear in {}. The one that came first and stayed was followed."
    untimed = "There are no time stamps in {}. For py-feat, add the frame rate, as in faces:fps=30."
    kinds = [
        (name[recordings["problem"] == "damaged"], "Damaged frames are lost or not counted in {}."),
        (name[share == 0], "No face was found in {}."),
        (name[share.between(0, 0.8, "neither")], "The face is in under 80% of the frames of {}."),
        (name[recordings["other_faces"] > 0], crowded),
        (name[recordings["last_time"].isna()], untimed),
    ]
    if scored := set(figures.scored(people)) & set(EMOTIONS):
        lacking = [emotion for emotion in EMOTIONS if emotion not in scored]
        kinds.append((lacking, "Not scored, and so left empty: {}."))
    if len(makers := recordings["scored_by"].unique()) > 1:
        kinds.append((makers, "Scores from {} are not on one scale, so no test was made."))
    left_out = {
        "group": "Without a group, so not in the tests of groups: {}.",
        "goal": "Without a fitted goal, so not in its tests: {}.",
    }
    kinds += [(people["subject"][people[k].isna()], left_out[k]) for k in left_out if k in people]
    if "trials" in tables:
        trials = tables["trials"]
        unseen = people.filter(like="_in_trials").isna().all(axis=1)
        kinds.append((people["subject"][unseen], "No frame with a face falls in a trial for {}."))
        if missed := (trials["n_frames"] == 0).sum():
            whose = trials["subject"][trials["n_frames"] == 0].unique()
            kinds.append((whose, f"{missed:,} of {len(trials):,} trials have no frames: of {{}}."))
    return troubles + [text.format(listed(which)) for which, text in kinds if len(which)]


def _methods(tables: Tables, networks: ModelFiles | None) -> Section:
    if networks:
        text = (
            f"Faces were found in each frame by YuNet ({networks.detector.name}; Wu et al., 2023), "
            f"and the participant's was scored by {networks.classifier.name}. Evidence is the "
            f"log10 odds of the classifier's probability, within ±{LIMIT:g}."
        )
    else:
        makers = listed(tables["recordings"]["scored_by"].unique())
        scales = {scale_of(name) for name in figures.scored(tables["people"])} or {"evidence"}
        text = f"Each frame's scores were read from {makers}, as "
        text += f"{listed(words for scale, words in _SCALES.items() if scale in scales)}."
    text += " Scores were averaged over each person's frames with a face (Huang, 2014)."
    steps = {
        "groups": "Groups' means were compared by Welch's (1951) test, and their distributions by "
        f"{PERMUTATIONS:,} permutations of people.",
        "distance": "Frames were placed in trials by the recorded start times. Each person's slope "
        "of evidence on position, over 1 cm bins before the line, entered a t test.",
        "events": "Frames were placed in events by the recorded start times. Each person's mean "
        f"change from the {BASELINE:g} s before an onset entered a t test. Two conditions were "
        "compared by a paired t test, and more by a repeated-measures F test with the "
        "Greenhouse–Geisser correction.",
        "goal": f"Mean evidence{' during trials' * ('trials' in tables)} was correlated with the "
        "fitted goal.",
    }
    tested = set(tables["tests"]["test"].map(FAMILIES)) if "tests" in tables else set()
    text = " ".join([text, *(step for family, step in steps.items() if family in tested)])
    if tested:
        text += " P values were adjusted by Holm's (1979) method within each of these questions"
        apart = tables["tests"]["emotion"].isin(EMOTIONS).nunique() > 1
        text += ", for emotions and action units apart." if apart else "."
    cited = [work for work in (*_REFERENCES, _YUNET) if work.partition(",")[0] in text]
    return Section("Methods", [text, Items(cited)])
