import pytest

import ideomotor


def test_an_unknown_study_is_named():
    with pytest.raises(ideomotor.InputError, match="Did you mean 'search'"):
        ideomotor.reproduce("serch")


@pytest.mark.slow
def test_chapters_2_and_3(tmp_path):
    claims = ideomotor.reproduce(["chapter-2", "two-choice"], out=tmp_path).claims
    assert list(claims) == ["study", "claim", "published", "obtained", "basis", "verdict"]
    failing = claims.query("verdict == 'does not hold'")["claim"].tolist()
    assert [claim[:22] for claim in failing] == [
        "Predictive accuracy of",
        "Melioration's best mem",
        "The chapter's recipe m",
    ]
