"""Videos made for a test from the public samples."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import ideomotor
from tests.support import shared

av = pytest.importorskip("av")


@cache
def pictures(name, width=320, height=180):
    with av.open(shared(f"faces/{name}.mp4")) as video:
        return [
            f.to_ndarray(format="rgb24", width=width, height=height) for f in video.decode(video=0)
        ]


def write(path, frames, stamps=None, codec="mpeg4", rotation=0, **options):
    """`stamps` are milliseconds; by default, 25 frames a second."""
    with av.open(path, "w", options=options) as video:
        stream = video.add_stream(codec, rate=25)
        coder = stream.codec_context
        coder.height, coder.width = frames[0].shape[:2]
        coder.bit_rate = 1_500_000
        if stamps is not None:
            coder.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            if stamps is not None:
                frame.pts, frame.time_base = int(stamps[number]), Fraction(1, 1000)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def measure(data, paradigm="faces", **arguments):
    return ideomotor.measure(paradigm, data, **({"models": shared("faces/models")} | arguments))
