"""An interrupted `measure` goes on where it stopped."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.paradigms import find_model, model_names
from ideomotor.paradigms.eye import measures
from ideomotor.results import Folder
from ideomotor.runner import Runner
from ideomotor.theory.minimum_jerk import minimum_jerk
from ideomotor.workflows.resuming import resuming


def test_only_the_people_who_are_left_are_measured(tmp_path, monkeypatch):
    time = np.arange(300) / 500
    gaze = pd.concat(
        pd.DataFrame({"subject": n, "time": time, "x": n * minimum_jerk((time - 0.2) / 0.05)})
        for n in range(5, 11)
    )
    whole, measure_person, seen = ideomotor.measure("eye", gaze), measures.measure_person, []

    def watched(rows, **options):
        seen.append(rows["subject"].iloc[0])
        if "10" in seen and "again" not in seen:
            raise KeyboardInterrupt
        return measure_person(rows, **options)

    monkeypatch.setattr(measures, "measure_person", watched)
    with pytest.raises(KeyboardInterrupt):
        ideomotor.measure("eye", gaze, out=tmp_path, workers=1)
    seen[:] = ["again"]
    resumed = ideomotor.measure("eye", gaze, out=tmp_path, workers=1)
    assert seen[1:] in (["10"], ["9", "10"])  # The last to finish may not have been collected.
    for name, table in whole.tables.items():
        pd.testing.assert_frame_equal(resumed.tables[name], table)


def test_answers_come_back_as_they_were(tmp_path):
    table = pd.DataFrame({"a": pd.Categorical(["x", None]), "b": ["", "y"], "c": [1.5, np.nan]})
    answers = [(table, "truncated", np.arange(3.0)), {3, 4}]
    folder = Folder(tmp_path, {"command": "measure"})
    resuming(Runner(1), folder)(answers.__getitem__, [0, 1])
    (frame, text, array), redone = resuming(Runner(1), folder)(str, [0, 1])
    pd.testing.assert_frame_equal(frame, table)
    assert (text, list(array), redone) == ("truncated", [0, 1, 2], "1")


@pytest.mark.parametrize("paradigm", ["driving", "move-and-go", "tracking", "eye"])
def test_every_persons_measures_can_be_kept(paradigm, tmp_path, monkeypatch):
    model = next(name for name in model_names() if find_model(name).paradigm.name == paradigm)
    kept = []
    monkeypatch.setattr(Folder, "keep", lambda self, key, record: kept.append(key))
    study = ideomotor.simulate(model, subjects=2, trials=4)
    ideomotor.measure(paradigm, study, out=tmp_path, workers=1)
    assert len(kept) == 2
