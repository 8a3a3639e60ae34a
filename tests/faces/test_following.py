import numpy as np
import pytest

from ideomotor.paradigms.faces.following import follow


def face(frames, x, width=100):
    frames = np.asarray(frames)
    return np.column_stack(np.broadcast_arrays(frames, x, 200, width)).astype(float)


SEATED = face(range(300), 300)
SCENES = {
    "a larger face comes and stays": (SEATED, face(range(20, 300), 520, 180)),
    "the experimenter is there first": (face(range(40, 300), 300), face(range(60), 500, 160)),
    "someone sits behind throughout": (SEATED[2:], face(range(300), 100, 60)),
    "a portrait hangs on the wall": (SEATED[60:], face(range(300), 50, 30)),
    "someone walks behind": (SEATED, face(range(100, 160), np.linspace(0, 600, 60), 80)),
    "someone else is alone for a while": (
        np.r_[SEATED[:100], SEATED[200:]],
        face(range(300), 90)[90:210],
    ),
    "leaves to the left and returns from the right": (
        np.r_[
            SEATED[:100],
            face(range(100, 120), np.linspace(300, 0, 20)),
            face(range(160, 180), np.linspace(600, 300, 20)),
            SEATED[180:],
        ],
        face([], 0),
    ),
    "leans in": (face(range(300), 300, np.linspace(80, 240, 300)), face(range(50, 300), 20, 90)),
}


@pytest.mark.parametrize("scene", SCENES)
def test_only_the_participant_is_followed(scene):
    own, other = SCENES[scene]
    rows = np.r_[other, own]
    order = np.argsort(rows[:, 0], kind="stable")
    chosen = follow(rows[order, 0].astype(int), rows[order, 1:])
    np.testing.assert_array_equal(chosen, order >= len(other))


def test_no_faces():
    assert follow(np.zeros(0, int), np.zeros((0, 3))).shape == (0,)
