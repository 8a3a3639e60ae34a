import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import InputError
from ideomotor.paradigms.faces import model_files, networks
from ideomotor.paradigms.faces.evidence import EMOTIONS
from tests.faces.films import measure, pictures, write
from tests.support import command, shared


@pytest.fixture(scope="module")
def samples():
    return measure(shared("faces"))


@pytest.fixture
def models(tmp_path):
    """A copy of the test models, and a function that edits its models.toml."""
    folder = tmp_path / "models"
    folder.mkdir()
    for file in shared("faces/models").iterdir():
        shutil.copyfile(file, folder / file.name)

    def edited(old="", new=""):
        path = folder / "models.toml"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return folder

    return edited


def smile_rises(frames):
    """The sample is neutral to frame 16, and smiles from 22 to 68."""
    return frames["joy"][:16].max() < min(frames["joy"][22:68].min(), 0) < frames["joy"].max()


def test_the_public_samples(samples):
    videos = {name: rows.reset_index() for name, rows in samples.measures.groupby("subject")}
    lengths = {"no_face": 95, "single_face": 72, "WolfgangLanger_Pexels": 472}
    assert {name: len(rows) for name, rows in videos.items()} == lengths
    assert not videos["no_face"]["face_found"].any()
    assert videos["no_face"][list(EMOTIONS)].isna().all(axis=None)
    assert videos["single_face"]["face_found"].mean() >= 0.98
    assert videos["WolfgangLanger_Pexels"]["face_found"].mean() >= 0.98
    assert smile_rises(videos["single_face"])
    np.testing.assert_allclose(videos["single_face"]["time"], np.arange(72) / 30, atol=1e-6)
    assert samples.measures["contempt"].isna().all()
    assert (samples.recordings["problem"] == "").all()


def test_the_report_holds_no_picture_and_names_the_models(samples):
    assert not re.search(r"image/(png|jpe?g|webp|gif)|<image|<video", samples.report)
    assert "mini_xception.onnx" in samples.report
    assert "not what the person feels" in samples.summary()
    assert sum(name.endswith(".onnx") for name in samples.run["inputs"]) == 2


def test_the_default_models():
    try:
        model_files.find_models(None)
    except InputError as error:
        pytest.skip(str(error).partition(". ")[0])
    frames = measure(shared("faces/single_face.mp4"), models=None).measures
    assert frames[list(EMOTIONS)].notna().all(axis=None)
    assert smile_rises(frames)


def test_models_come_from_the_hub_by_name(monkeypatch):
    """The small models stand in for the defaults, so their shapes are found not to fit."""
    asked = []

    def download(repository, file):
        asked.append(repository)
        small = "yunet_n_640_640.onnx" if "yunet" in file else "mini_xception.onnx"
        return shared(f"faces/models/{small}")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(InputError, match="gives 7 scores"):
        measure(shared("faces/single_face.mp4"), models=None)
    assert asked == ["opencv/face_detection_yunet", "onnxmodelzoo/emotion-ferplus-8"]


def test_a_model_that_cannot_be_fetched(monkeypatch, tmp_path):
    def refuse(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(
        InputError, match=r'face_detection_yunet could not be fetched.*models="DIR"'
    ):
        measure(shared("faces/single_face.mp4"), models=None, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_logits_become_evidence_under_the_right_names(monkeypatch):
    """FER+'s description, on a network that gives known logits."""
    seen = []

    class Network:
        def get_inputs(self):
            return [type("Input", (), {"name": "x", "shape": [1, 1, 64, 64]})]

        def run(self, _, feed):
            seen.append(feed["x"])
            return [np.log([[1, 2, 3, 4, 5, 6, 7, 8]]) + 5]

    monkeypatch.setattr(model_files, "_fetch", lambda *_: None)
    monkeypatch.setattr(networks, "_session", lambda _: Network())
    evidence = networks.Classifier(model_files.find_models(None))(np.full((64, 64), 255, np.uint8))
    weights = np.array([5, 8, 6, 7, 2, 4, 3])
    np.testing.assert_allclose(evidence, np.log10(weights / (36 - weights)))
    assert seen[-1].shape == (1, 1, 64, 64) and (seen[-1] == 255).all()


def test_a_detector_of_fixed_size_finds_the_same_face(samples, models, tmp_path):
    clip = write(tmp_path / "a.mkv", pictures("single_face")[::6])
    fixed = measure(clip, models=models("n_dynamic", "n_640_640")).measures
    free = measure(clip).measures
    assert fixed["face_found"].all()
    np.testing.assert_allclose(fixed[["face_x", "face_y"]], free[["face_x", "face_y"]], atol=3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("size = 64", "size = 48", "Mend size and colour"),
        ('"grey"', '"rgb"', "Mend size and colour"),
        ("size = 64", "", "needs size"),
        ("[-1, 1]", "[1]", "needs range"),
        ('"probabilities"', '"logits"', 'Write output = "probabilities"'),
        (', "neutral"', "", "7 scores.*6 labels"),
        ("size = 64", "size = 64\nmean = 1", "no setting 'mean'"),
        ("yunet_n_dynamic.onnx", "mini_xception.onnx", "is not a YuNet"),
        ("mini_xception.onnx", "LICENSE.yunet", "cannot be loaded"),
        ("mini_xception.onnx", "absent.onnx", "not in that folder"),
        ("[detector]", "[detector", "is not TOML"),
    ],
)
def test_unfit_models_are_refused(models, old, new, message):
    with pytest.raises(InputError, match=message):
        measure(shared("faces/single_face.mp4"), models=models(old, new))


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_time_is_the_videos_own(tmp_path, ending):
    stamps = np.array([200, 233, 300, 333, 900, 1000, 1017])
    clip = write(tmp_path / f"a.{ending}", pictures("single_face")[:7], stamps)
    np.testing.assert_allclose(measure(clip).measures["time"], (stamps - 200) / 1000, atol=1e-6)


@pytest.mark.parametrize(
    ("ending", "codec"),
    [("avi", "libx264"), ("avi", "mpeg4"), ("webm", "libvpx"), ("wmv", "wmv2"), ("mts", "libx264")],
)
def test_other_containers(tmp_path, ending, codec):
    result = measure(write(tmp_path / f"a.{ending}", pictures("single_face")[:20], codec=codec))
    np.testing.assert_allclose(result.measures["time"], np.arange(20) / 25, atol=1e-6)
    assert result.measures["face_found"].all()
    assert result.recordings["problem"].tolist() == [""]


def test_a_title_that_is_not_utf8(tmp_path):
    clip = write(tmp_path / "é 1%2.avi", pictures("single_face")[:3])
    clip.write_bytes(clip.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert measure(clip).measures["subject"].tolist() == ["é 1%2"] * 3


def test_a_phone_video_is_turned_upright(tmp_path):
    upright = pictures("single_face")[:5]
    turned = write(tmp_path / "a.mp4", [np.rot90(each, -1) for each in upright], rotation=90)
    ours, theirs = measure(turned).measures, measure(write(tmp_path / "b.mp4", upright)).measures
    np.testing.assert_allclose(ours[["face_x", "face_y"]], theirs[["face_x", "face_y"]], atol=3)


def test_the_participant_is_followed_when_a_larger_face_appears(tmp_path):
    participant, other = pictures("single_face"), pictures("WolfgangLanger_Pexels")
    blank = np.zeros_like(other[0])
    away = range(40, 50)
    frames = [
        np.hstack([other[n] if n >= 10 else blank, blank if n in away else participant[n]])
        for n in range(72)
    ]
    result = measure(write(tmp_path / "a.mkv", frames))
    found = result.measures
    assert found["n_faces"].max() == 2
    assert found.index[found["face_found"] == 0].tolist() == list(away)
    assert (found["face_x"].dropna() > 320).all()
    assert any("Other faces appear" in each for each in result.warnings)


@pytest.mark.parametrize(
    ("ending", "options"), [("mp4", {"movflags": "faststart"}), ("mkv", {}), ("avi", {})]
)
def test_a_truncated_video_keeps_its_frames(tmp_path, ending, options):
    clip = write(tmp_path / f"a.{ending}", pictures("single_face"), **options)
    whole = measure(clip).measures
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    result = measure(clip)
    kept = result.measures[result.measures["excluded"] == ""]
    assert 15 < len(kept) < 60
    pd.testing.assert_frame_equal(kept, whole[: len(kept)])
    assert f"a.{ending} is truncated" in result.warnings[0]


def test_damaged_frames_are_not_counted(tmp_path):
    clip = write(tmp_path / "a.mp4", pictures("single_face"), codec="libx264")
    content = bytearray(clip.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 3000] = np.random.default_rng(0).bytes(3000)
    clip.write_bytes(content)
    result = measure(clip)
    assert result.recordings["problem"].tolist() == ["damaged"]
    assert 0 < result.subjects["n_frames"][0] < len(result.measures)


@pytest.mark.parametrize("kind", ["text", "empty", "picture", "playlist", "no index"])
def test_what_is_not_a_video(tmp_path, kind):
    video = shared("faces/single_face.mp4")
    shutil.copyfile(video, tmp_path / "real.mp4")
    content = {
        "text": b"time,joy\n" * 500,
        "empty": b"",
        "picture": shared("faces/astronaut.png").read_bytes(),
        "playlist": b"ffconcat version 1.0\nfile real.mp4\n",
        "no index": video.read_bytes()[:100_000],
    }
    (tmp_path / "a.mp4").write_bytes(content[kind])
    with pytest.raises(InputError, match=r"a\.mp4 is not a video.*Give videos"):
        measure(tmp_path / "a.mp4")


@pytest.fixture
def study(tmp_path):
    """Two people in BIDS layout, the second with two runs."""
    names = ["sub-01_ses-1_run-1", "sub-02_ses-1_run-1", "sub-02_ses-1_run-2"]
    for number, name in enumerate(names):
        folder = tmp_path / "study" / name[:6] / "beh"
        folder.mkdir(parents=True, exist_ok=True)
        clip = write(folder / f"{name}_video.mkv", pictures("single_face")[number * 20 :][:10])
        clip.with_suffix(".json").write_text(json.dumps({"StartTime": number + 0.5}))
    return tmp_path / "study"


def test_names_sidecars_participants_and_instructions(study):
    people = pd.DataFrame({"subject": ["01", "02"], "status": ["a", "b"], "fear": [11, 12]})
    result = measure(
        study, participants=people, derive={"late": "time > 0.1"}, where="late and run == '1'"
    )
    names = result.measures[["subject", "session", "run"]].drop_duplicates().agg(" ".join, axis=1)
    assert names.tolist() == ["sub-01 1 1", "sub-02 1 1", "sub-02 1 2"]
    assert result.subjects["n_frames"].tolist() == [7, 7]
    assert result.subjects["fear_in_file"].tolist() == [11, 12]
    assert result.measures["video_start"].unique().tolist() == [0.5, 1.5, 2.5]
    assert result.ok
    assert len(ideomotor.check("faces", study, where="subject == 'sub-02'").data) == 2
    assert "people 2" in ideomotor.check("faces", study).summary()


def test_mistakes_are_refused_before_decoding(study, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'time'"):
        ideomotor.check("faces", study, where="tim > 3")
    with pytest.raises(InputError, match="a video has no columns"):
        ideomotor.check("faces", study, columns={"joy": "smile"})
    with pytest.raises(InputError, match="separately"):
        ideomotor.check("faces", [study, shared("faces/exports/001.csv")])
    first = next(study.rglob("*.mkv"))
    first.with_suffix(".json").write_text('{"StartTime": "12:00"}')
    with pytest.raises(InputError, match="StartTime must be a number"):
        ideomotor.check("faces", study)
    first.with_suffix(".json").unlink()
    shutil.copyfile(first, study / "again.mkv")
    with pytest.raises(InputError, match="exact copy"):
        ideomotor.check("faces", study)


def test_the_command(study, tmp_path):
    out = tmp_path / "out"
    done = command("measure", "faces", study, "--models", shared("faces/models"), "--out", out)
    assert done.returncode == 0, done.stderr
    assert len(ideomotor.load(out).measures) == 30
    assert {file.suffix for file in out.glob("[!.]*")} == {".csv", ".gz", ".html", ".json"}


def test_the_runtimes_telemetry_is_off_before_it_loads():
    script = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
from ideomotor.paradigms.faces import networks, paradigm
assert "onnxruntime" not in sys.modules
networks.extra = lambda name: sys.exit(os.environ.get("ORT_DISABLE_TELEMETRY") != "1")
networks._session(None)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
