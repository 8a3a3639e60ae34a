"""Model-free measures, against a plain loop."""

import statistics

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.paradigms.two_choice import findings, measures
from tests.support import command, shared


@pytest.fixture
def frame():
    """Three people, with blocks, gaps, unknown stimuli, timeouts and excluded trials."""
    rng, n = np.random.default_rng(3), 900
    side = np.where(rng.random(n) < 0.02, np.nan, rng.integers(2, size=n))
    timeout = rng.random(n) < 0.05
    return pd.DataFrame(
        {
            "subject": np.repeat(["9", "10", "007"], n // 3),
            "condition": rng.choice(["a", "b"], n),
            "correct": np.where(timeout, np.nan, rng.random(n) < 0.8),
            "rt": np.where(timeout, np.nan, rng.uniform(0.3, 0.9, n)),
            "_file": "study.csv",
            "_row": np.arange(n) + 2,
            "_side": side,
            "_run": np.arange(n) // 70,
            "_unseen": (rng.random(n) < 0.03).astype(int),
            "excluded": np.where(rng.random(n) < 0.1, "left out", ""),
        }
    )


def patterns_by_loop(frame):
    letters, last, found = "", None, []
    for row in frame.to_dict("records"):
        joined = (
            last is not None
            and (last["subject"], last["_run"]) == (row["subject"], row["_run"])
            and row["_unseen"] == 0
            and not np.isnan([last["_side"], row["_side"]]).any()
        )
        letters = letters + ("R" if last["_side"] == row["_side"] else "A") if joined else ""
        found.append(letters[-4:])
        last = row
    return found


def test_patterns_are_in_the_chapters_order():
    assert " ".join(measures.PATTERNS) == (
        "RRRR ARRR RARR AARR RRAR ARAR RAAR AAAR RRRA ARRA RARA AARA RRAA ARAA RAAA AAAA"
    )


def test_tables_match_a_loop(frame):
    tables = measures.measure(frame)
    frame["letters"] = patterns_by_loop(frame)
    trials = tables["measures"]
    assert list(trials["pattern"].astype("str").fillna("")) == [
        each if len(each) == 4 else "" for each in frame["letters"]
    ]
    np.testing.assert_equal(
        trials["repetition"].to_numpy(), frame["letters"].str[-1].map({"R": 1, "A": 0}).to_numpy()
    )
    kept = frame[(frame["excluded"] == "") & frame["rt"].notna()]
    assert list(trials.index[trials["excluded"] == ""]) == list(kept.index)
    assert len(tables["patterns"]) == 48 and len(tables["subjects"]) == 6
    for row in tables["patterns"].itertuples():
        own = kept[(kept["subject"] == row.subject) & (kept["letters"] == row.pattern)]
        expected = len(own), statistics.median(own["rt"]), 1 - statistics.mean(own["correct"])
        assert (row.n_trials, row.median_rt, row.error_rate) == pytest.approx(expected)
    for row in tables["subjects"].itertuples():
        theirs = (frame["subject"] == row.subject) & (frame["condition"] == row.condition)
        own = kept[theirs[kept.index]]
        slow, fast = (own[own["letters"].str.endswith(letter)]["rt"] for letter in "AR")
        assert (row.n_trials, row.n_excluded) == (len(own), theirs.sum() - len(own))
        assert row.repetition_benefit_rt == pytest.approx(slow.median() - fast.median())


def test_curves_are_means_of_peoples_medians(frame):
    each = measures.measure(frame)["patterns"].query("pattern == 'RRRA'")["median_rt"]
    point = measures.pattern_curves(measures.scored_trials(frame)).loc[8]
    assert point["median_rt"] == pytest.approx(statistics.mean(each))
    assert point["median_rt_se"] == pytest.approx(statistics.stdev(each) / 3**0.5)


def test_predictions_meet_the_same_trials_with_their_true_history(frame):
    by_level = frame.sort_values("condition", kind="stable")
    twice = pd.concat(by_level.assign(_replicate=n, rt=by_level["rt"] + n) for n in (0, 1))
    predicted = {"whole": twice, "one failed": twice[twice["subject"] != "10"]}
    data, simulated = measures.paired(measures.scored_trials(frame), predicted)
    assert set(data["subject"]) == {"9", "007"}
    expected = measures.pattern_curves(measures.scored_trials(frame[frame["subject"] != "10"]))
    for trials in simulated.values():
        curves = measures.pattern_curves(trials)
        np.testing.assert_allclose(curves["median_rt"], expected["median_rt"] + 0.5)


def test_a_planted_effect_is_put_in_the_right_words(frame):
    repetition, _ = measures.history(frame)
    frame["rt"] = 0.5 + repetition * frame["subject"].map({"9": 0.04, "10": 0.05, "007": 0.06})
    sentence = findings.behaviour(findings.effects(measures.scored_trials(frame)))[0]
    assert "Alternations were faster than repetitions by 50 ms (95% CI 25 to 75)" in sentence


def test_the_command_on_one_short_file(tmp_path):
    rows = ["stimulus,response,rt", "a,a,0.5", "a,a,0.4", "b,b,0.6", "b,,", "a,a,0.7"]
    (tmp_path / "007.csv").write_text("\n".join(rows))
    done = command("measure", "two-choice", "007.csv", "--out", "out", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    (person,) = ideomotor.load(tmp_path / "out").subjects.itertuples()
    assert (person.subject, person.n_trials, person.n_excluded) == ("007", 4, 1)
    assert person.repetition_benefit_rt == pytest.approx(0.25)


def test_urai_repetitions_agree_with_the_authors_column():
    path = shared("two-choice/urai2019/visual_motion_2afc_rt.csv")
    raw = pd.read_csv(path, dtype={"subj_idx": str}).rename(columns={"subj_idx": "subject"})
    raw["expected"] = raw["stimulus"] == raw["prevstim"]
    keys = ["subject", "session", "trial"]
    ours = ideomotor.measure("two-choice", path).measures.dropna(subset="repetition")
    both = ours.astype({"session": float}).merge(raw[[*keys, "expected"]], on=keys)
    assert len(both) > 12_000
    assert (both["repetition"] == both["expected"]).all()
