"""The report: what was found, what to bear in mind, and how it was done."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

import pandas as pd

from ideomotor.paradigms.faces import figures
from ideomotor.paradigms.faces.evidence import EMOTIONS, LIMIT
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
    "approach": "Evidence of {emotion} changes by {estimate} per cm towards the line",
    "approach by group": "Groups differ in how {emotion} changes towards the line",
    "goal": "Evidence of {emotion} goes with the fitted goal, r = {estimate}",
    "goal within groups": "Within groups, {emotion} goes with the fitted goal, r = {estimate}",
    "distribution": "Groups differ in the distribution of {emotion}",
    "mean": "Groups differ in mean {emotion}",
}
_NOTHING = {
    "groups": "No expression differs reliably between the groups",
    "distance": "No expression changes reliably as the car nears the line",
    "goal": "No expression goes reliably with the fitted goal",
}


def describe(tables: Tables, networks: ModelFiles | None, warnings: Sequence[str]) -> list[Section]:
    """The report's sections."""
    people, recordings, frames = tables["people"], tables["recordings"], tables["measures"]
    finding = (
        f"A face was found in {frames['face_found'].sum():,} of {count(len(frames), 'frame')}, "
        f"in {count(len(recordings), 'recording')}."
    )
    names = figures.emotions(people)
    shown = people[["subject", *people.columns.intersection(["group"]), "face_found", *names]]
    few = len(people) <= 10
    listing = Listing(shown, "Mean evidence.", "people.csv", printed=few, folded=not few)
    plots: list[Plot | Panels] = []
    if names:
        plots = [figures.means(people), figures.histograms(people, tables["histograms"])]
    cautions = [*_troubles(tables), *warnings, _CAUTION]
    sections = [Section("Expression", [*plots, listing], [finding], cautions)]
    if names:
        if "group" in people:
            sections.append(_answer("Groups", "groups", tables, []))
        if "distance" in tables:
            plot = figures.distance(people, tables["distance"])
            sections.append(_answer("Nearing the line", "distance", tables, [plot]))
        if "goal" in people:
            sections.append(_answer("The fitted goal", "goal", tables, [figures.goals(people)]))
    files = recordings.assign(file=recordings["file"].map(lambda name: PurePath(name).name))
    listing = Listing(files, "Each recording.", "recordings.csv", folded=bool(names))
    traces = [figures.traces(people, frames)] if names else []
    return [*sections, Section("Recordings", [*traces, listing]), _methods(tables, networks)]


def _answer(title: str, family: str, tables: Tables, plots: Sequence[Panels]) -> Section:
    tests = tables.get("tests", pd.DataFrame(columns=["test"]))
    tests = tests[tests["test"].map(FAMILIES) == family]
    if tests.empty:
        few = f"{title}: no test was made. It takes several people, and two in each group."
        alike = tables["recordings"]["scored_by"].nunique() == 1
        return Section(title, plots or [few], warnings=[few] * alike)
    people = tables["people"]
    findings = [
        f"{_sentence(row, people)} (Holm's p = {number(row.p_holm)}, {row.n_people} people)."
        for row in tests[tests["p_holm"] < 0.05].itertuples()
    ] or [f"{_NOTHING[family]} (least Holm's p = {number(tests['p_holm'].min())})."]
    caption = f"People are the unit. Holm's p allows for all {len(tests)} tests in this table."
    levels = people["group"].cat.categories if "group" in people else []
    if family != "goal" and len(levels) == 2:
        caption += f" A difference is group {levels[1]} less group {levels[0]}."
    listing = Listing(tests.drop(columns=["statistic", "df"]), caption, "tests.csv")
    return Section(title, [*plots, listing], findings)


def _sentence(row: pd.Series, people: pd.DataFrame) -> str:
    if row.test != "mean" or pd.isna(row.estimate):
        return _SENTENCES[row.test].format(emotion=row.emotion, estimate=number(row.estimate))
    first, second = people.dropna(subset=row.emotion)["group"].dropna().sort_values().unique()
    low, high = sorted(map(abs, (row.lower, row.upper)))
    return (
        f"Group {second} shows {'more' if row.estimate > 0 else 'less'} {row.emotion} than "
        f"{first}, by {number(abs(row.estimate))} [{number(low)}, {number(high)}] in mean evidence"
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
    if scored := figures.emotions(people):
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
        text = f"Evidence of each expression, in log10 odds, was read from {makers}."
    text += " It was averaged over each person's frames with a face (Huang, 2014)."
    steps = {
        "groups": "Groups' means were compared by Welch's (1951) test, and their distributions by "
        f"{PERMUTATIONS:,} permutations of people.",
        "distance": "Frames were placed in trials by the recorded start times. Each person's slope "
        "of evidence on position, over 1 cm bins before the line, entered a t test.",
        "goal": f"Mean evidence{' during trials' * ('trials' in tables)} was correlated with the "
        "fitted goal.",
    }
    tested = set(tables["tests"]["test"].map(FAMILIES)) if "tests" in tables else set()
    text = " ".join([text, *(step for family, step in steps.items() if family in tested)])
    if tested:
        text += " P values were adjusted by Holm's (1979) method within each of these questions."
    cited = [work for work in (*_REFERENCES, _YUNET) if work.partition(",")[0] in text]
    return Section("Methods", [text, Items(cited)])
