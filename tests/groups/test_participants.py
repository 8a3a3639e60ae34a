import pandas as pd
import pytest

from ideomotor import InputError
from ideomotor.tables.participants import read_participants

DATA = pd.DataFrame({"subject": ["007", "007", "12"], "session": [1, 2, 1]}, index=[5, 6, 9])


@pytest.fixture
def listing(tmp_path):
    def read(text, name="people.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return read_participants(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("text", "name", "encoding"),
    [
        ("subject,bdi\n12,3\n007,20.5\n", "p.csv", "utf-8"),
        ("Participant ID;bdi\r\n 12 ;3\r\n007;20,5\r\n;\r\n", "p.csv", "utf-8-sig"),
        ("ID\tbdi\n12\t3\n007\t20.5\n", "p.txt", "utf-16"),
        (
            "participant_id\tbdi\nsub-12\t3\nsub-007\t20.5\nsub-9\tn/a\n",
            "participants.tsv",
            "utf-8",
        ),
    ],
)
def test_every_form_joins_alike(listing, text, name, encoding):
    joined = listing(text, name, encoding).join(DATA)
    pd.testing.assert_frame_equal(joined, DATA.assign(bdi=[20.5, 20.5, 3]))


def test_rows_per_session(listing):
    people = listing("subject,visit,dose\n007,2,5\n007,1,0\n12,1,7\n")
    assert list(people.join(DATA)["dose"]) == [0, 5, 7]
    with pytest.raises(InputError, match="data have no session column"):
        people.join(DATA[["subject"]])


def test_unmatched_ids_are_named_both_ways_and_never_guessed(listing):
    people = listing("subject,bdi\n7,1\n12,2\n")
    with pytest.raises(InputError, match=r"no row for '007'.*lists '7'.*If '007' is '7'"):
        people.join(DATA)
    assert people.join(DATA, strict=False)["bdi"].isna().tolist() == [True, True, False]
    assert "also lists '7'" in people.check(DATA[2:])[0]


def test_a_column_in_both_must_agree(listing):
    people = listing("subject,age\n007,30\n12,41\n")
    assert list(people.join(DATA.assign(age=["30", None, "41.0"]))["age"]) == [30, 30, 41]
    with pytest.raises(InputError, match=r"row 3: column 'age' is '41' for '12'.*is '14'"):
        people.join(DATA.assign(age=[30, 30, 14]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,bdi\n1,3\n2,4\nsub-1,5\n", "row 4: '1' already has row 2"),
        ("subject,bdi\n1,3\n,4\n", "row 3: column 'subject' is empty"),
        ("name,bdi\na,3\nb,4\n", "which column holds people's ids"),
    ],
)
def test_bad_files_are_named(listing, text, message):
    with pytest.raises(InputError, match=message):
        listing(text)
