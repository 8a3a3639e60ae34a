"""Public recordings: the Lund data's human labels, and the EyeLink tracker's own saccades."""

import gzip
import re

import numpy as np
import pytest

import ideomotor
from ideomotor.paradigms.eye import saccades
from tests.eye import direct, lund
from tests.support import shared


def test_the_saccades_that_a_coder_labelled_are_found():
    files = lund.recordings()
    found = ideomotor.measure("eye", files).measures
    labelled, hits, large, false = lund.agreement(ideomotor.check("eye", files).data, found)
    print(f"Found {hits} of {labelled}; {false} of {large} are false.")
    assert hits >= 0.97 * labelled
    assert false <= 0.1 * large


def test_every_eyelink_file_agrees_with_the_tracker():
    files, rows = sorted(shared("eye/eyelink").glob("*.asc.gz")), []
    assert len(files) == 11
    for file in files:
        text = gzip.decompress(file.read_bytes()).decode("latin-1")
        paradigm, other = ("eye:eye=left", "R") if file.name.startswith("bino") else ("eye", "-")
        checked = ideomotor.check(paradigm, file)
        found, _ = saccades.detect(checked.table.frame, 5)
        starts = np.array(re.findall(r"(?m)^START\s+(\d+)", text), dtype=float)
        onsets = (1000 * found["onset"] + starts[found["trial"] - 1]).to_numpy()
        clock = 1000 * checked.data["time"] + starts[checked.data["trial"] - 1]
        # The tracker also calls a blink a saccade, but then marks the blink within it.
        events = "\n".join(re.findall(rf"(?m)^(?:.SACC|.BLINK) (?!{other}).*", text))
        for line in re.findall(r"(?m)^SSACC.*\n(ESACC.*)", events):
            onset, end, amplitude = (float(line.split()[each]) for each in (2, 3, 9))
            if amplitude >= 2:
                nearest = np.abs(onsets - onset).argmin()
                x, y = (np.diff(np.interp([onset, end], clock, checked.data[n]))[0] for n in "xy")
                sizes = np.array([np.hypot(x, y), found["amplitude"].iloc[nearest]])
                rows.append((abs(onsets[nearest] - onset) <= 15, *sizes / amplitude))
    matched, same_times, own_times = np.array(rows).T
    print(len(rows), matched.sum(), np.nanquantile(same_times, [0.05, 0.5, 0.95]))
    print(np.median(own_times))
    assert matched.mean() >= 0.97
    assert np.nanmedian(same_times) == pytest.approx(1, abs=0.02)
    assert np.median(own_times) == pytest.approx(1, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["infomax", "internal-feedback"])
@pytest.mark.parametrize("name", ["lund", "monoRemote500", "simulated"])
def test_the_posterior_is_that_of_direct_solutions(name, model):
    data = {
        "lund": lund.recordings,
        "monoRemote500": lambda: shared("eye/eyelink/monoRemote500.asc.gz"),
        "simulated": lambda: ideomotor.simulate(model),
    }[name]()
    shifts, ratios, evidence = direct.compare(data, model, {})
    print(name, model, shifts.round(2), ratios.round(2), round(evidence, 2))
    assert np.abs(shifts).max() < 0.5
    assert abs(evidence) < 0.5


@pytest.mark.slow
def test_held_out_peaks_of_the_pooled_lund_data():
    models = ["infomax", "min-variance", "min-variance:variant=van-beers", "internal-feedback"]
    result = ideomotor.fit(lund.recordings(), models, pool=True, workers=1)
    fits = result.fits.set_index("model")
    peaks = result.profiles.groupby(["amplitude_bin", "model"])[["observed", "held_out"]].max()
    print(fits.T.to_string(), (peaks["held_out"] / peaks["observed"]).unstack().to_string())
    assert (fits["status"] == "ok").all()
    assert fits["held_out_peak_error"].max() < 0.15
