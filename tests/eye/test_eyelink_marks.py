"""However a script orders its messages, each recording keeps its samples and its variables."""

import pytest

import ideomotor

ID, RESULT = "MSG\t5 TRIALID 1\n", "MSG\t5 TRIAL_RESULT 0\n"
SIDE = "MSG\t5 !V TRIAL_VAR side {side}\n"


def recording(start):
    samples = "".join(f"{start + 2 * step}\t500.0\t400.0\t900.0\t...\n" for step in range(20))
    head = f"START\t{start}\tLEFT\tSAMPLES\nSAMPLES\tGAZE\tLEFT\tRATE\t500.00\n"
    return f"{head}{samples}END\t{start + 40}\tSAMPLES\tRES\t35.0\t35.0\n"


@pytest.mark.parametrize(
    ("once", "before", "after"),
    [
        (ID, "", SIDE + RESULT),
        (ID, "", SIDE),
        ("", "", ID + SIDE + RESULT),
        ("", "", ID + SIDE),
        (SIDE, ID, SIDE + RESULT),
        (SIDE, ID, SIDE),
        ("", SIDE + ID, RESULT),
    ],
)
def test_orders(tmp_path, once, before, after):
    text = "MSG\t1 GAZE_COORDS 0 0 1023 767\n" + once.format(side="unset")
    for number, side in enumerate("abc", start=1):
        text += (before + recording(1000 * number) + after).format(side=side)
    (tmp_path / "a.asc").write_text(text)
    frame = ideomotor.check("eye", tmp_path).data
    assert frame.groupby(["trial", "side"]).size().to_dict() == {
        (1, "a"): 20,
        (2, "b"): 20,
        (3, "c"): 20,
    }
