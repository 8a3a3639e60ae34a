from functools import partial

import pytest

from tests.lab import screen


@pytest.fixture(scope="module")
def display():
    if reason := screen.lacking():
        pytest.skip(reason)
    with screen.virtual_screen() as name:
        yield name


@pytest.fixture
def play(display, tmp_path):
    return partial(screen.play, display, tmp_path)
