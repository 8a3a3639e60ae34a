"""Videos as a player shows them, and the exports of current iMotions."""

from fractions import Fraction

import numpy as np
import pytest

import ideomotor
from ideomotor.paradigms.faces.decoding import Video

av = pytest.importorskip("av")


def shown(path, aspect=1, **display):
    """The first frame of a 96 × 48 video whose top left corner is stored as white."""
    pixels = np.zeros((48, 96), np.uint8)
    pixels[:16, :16] = 255
    with av.open(path, "w") as file:
        stream = file.add_stream("mpeg4", rate=25, width=96, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        if display:
            stream.set_display_rotation(**display)
        file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        file.mux(stream.encode())
    with Video(path) as video:
        return video.picture(next(video.frames())[1], "gray"), pixels


def test_pixels_that_are_not_square(tmp_path):
    assert shown(tmp_path / "a.mp4", aspect="4/3")[0].shape == (48, 128)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_turns_and_mirrors(tmp_path, degrees, mirrored):
    picture, stored = shown(tmp_path / "a.mp4", degrees=degrees, hflip=mirrored)
    expected = np.rot90(stored, degrees // 90)
    np.testing.assert_array_equal(
        picture > 128, (expected[:, ::-1] if mirrored else expected) > 128
    )


@pytest.mark.parametrize("combined", [False, True])
def test_imotions_with_affdex(tmp_path, combined):
    lines = ["#INFO,,", "#Respondent Name,007,", "#METADATA", "#Category,a,b,c,d,e,f,g", "#DATA,,"]
    sources = "Combined Event Source,Note" if combined else "EventSource,EventSource"
    lines.append(f"Row,Timestamp,SourceStimuliName,{sources},Conductance,Anger,Joy")
    face, skin = ("Affectiva AFFDEX,", "Shimmer,") if combined else (",1", "1,")
    for n in range(6):
        lines.append(f"{2 * n},{33 * n},clip,{face},,{',' if n == 2 else '50,90'}")
        lines.append(f"{2 * n + 1},{33 * n + 8},clip,{skin},4.5,,")
    (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8-sig")
    data = ideomotor.check("faces", tmp_path).data
    assert list(data["face_found"]) == [1, 1, 0, 1, 1, 1]
    np.testing.assert_allclose(data["time"], 0.033 * np.arange(6))
    assert data.loc[0, ["subject", "condition"]].tolist() == ["007", "clip"]
    assert data.loc[0, ["anger", "joy"]].tolist() == pytest.approx([0, np.log10(9)])
