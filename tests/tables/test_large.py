"""A file that is read in pieces gives what it gives when read whole."""

import numpy as np
import pandas as pd
import pytest

from ideomotor import InputError
from ideomotor.tables.formats import large
from tests.tables.forms import FORMS
from tests.tables.studies import SERIES, read, samples

STUDY = samples(people=("1", "2", "007", "1.10"), length=30).assign(
    gain=2.0, late=lambda frame: np.where(frame.index < 300, "5", "five\nlines")
)
STUDY.loc[[7, 200], "x"] = np.nan


@pytest.mark.parametrize("form", FORMS)
def test_pieces_make_the_whole(form, tmp_path, monkeypatch):
    data = FORMS[form](STUDY if form != "stray_spaces" else STUDY[:300], SERIES, tmp_path)
    whole = read(data, SERIES)
    monkeypatch.setattr(large, "PIECE", 800)
    pieces = read(data, SERIES)
    pd.testing.assert_frame_equal(pieces.frame, whole.frame)
    assert (pieces.notes, pieces.inputs) == (whole.notes, whole.inputs)


def test_a_large_file_is_held_as_numbers_and_its_faults_keep_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(large, "PIECE", 800)
    STUDY[:150].to_csv(file := tmp_path / "a.csv", index=False)
    assert list(map(str, large.read(file)[0].schema.types[:3])) == ["int64", "int64", "double"]
    file.write_text(STUDY[:300].to_csv(index=False) + "1,2,3,4,5,6,7\n")
    with pytest.raises(InputError, match="row 302: 7 cells"):
        read(file, SERIES)
