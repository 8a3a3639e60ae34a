"""Which of the faces in a recording is the participant's.

Faces are told apart by where they are and how large, never by whose they are. Detections in
successive frames make a track. Tracks in the same place, at different times, make a sitter.
"""

import math

import numpy as np

_PATIENCE = 15
"""Frames for which a track outlives its face."""
_TOGETHER = 5
"""Frames within which two faces count as arriving together."""
_STEP, _SEAT = 0.6, 1.0
"""In face widths: how far a face may move between frames, and a sitter between tracks."""
_GROWTH = math.log(1.5)

Box = tuple[float, float, float]


def follow(frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Whether each detection is the participant; at most one is in any frame.

    `frames` numbers each detection's frame, in rising order, and `boxes` (detections, 3) holds
    its centre and width. Sitters seen for less than half as long as the longest are passers-by,
    and those far smaller than the rest are background. Of the others, the first to arrive is
    the participant; or the largest, of those who arrive together.
    """
    chosen = np.zeros(len(frames), dtype=bool)
    if not len(frames):
        return chosen
    sitters = _sitters(_tracks(frames, boxes), frames, boxes)
    longest = max(map(len, sitters))
    staying = [sitter for sitter in sitters if 2 * len(sitter) >= longest]
    width = np.array([np.median(boxes[sitter, 2]) for sitter in staying])
    arrival = np.array([frames[sitter].min() for sitter in staying], dtype=float)
    arrival[width < 0.4 * width.max()] = np.inf
    chosen[staying[np.argmax(width * (arrival <= arrival.min() + _TOGETHER))]] = True
    return chosen


def _distance(one: Box, other: Box) -> float:
    """Between centres, in widths of the smaller face; infinite between faces of unlike size."""
    growth = abs(math.log(one[2] / other[2]))
    if growth > _GROWTH:
        return math.inf
    return math.hypot(one[0] - other[0], one[1] - other[1]) / min(one[2], other[2]) + growth / 2


def _tracks(frames: np.ndarray, boxes: np.ndarray) -> list[list[int]]:
    places = boxes.tolist()
    tracks: list[list[int]] = []
    live: list[list[int]] = []
    starts = np.flatnonzero(np.diff(frames, prepend=frames[0] - 1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(frames)], strict=True):
        live = [track for track in live if frames[start] - frames[track[-1]] <= _PATIENCE]
        waiting = set(range(start, end))
        pairs = [
            (_distance(places[track[-1]], places[face]), number, face)
            for number, track in enumerate(live)
            for face in waiting
        ]
        for distance, number, face in sorted(pairs):
            if distance <= _STEP and face in waiting and live[number][-1] < start:
                live[number].append(face)
                waiting.remove(face)
        new = [[face] for face in sorted(waiting)]
        live += new
        tracks += new
    return tracks


def _sitters(tracks: list[list[int]], frames: np.ndarray, boxes: np.ndarray) -> list[list[int]]:
    seats: list[tuple[Box, set[int], list[int]]] = []
    for track in sorted(tracks, key=len, reverse=True):
        place, when = np.median(boxes[track], axis=0).tolist(), set(frames[track].tolist())
        for seat, present, sitter in seats:
            if _distance(seat, place) <= _SEAT and present.isdisjoint(when):
                present |= when
                sitter += track
                break
        else:
            seats.append((place, when, list(track)))
    return [sitter for _, _, sitter in seats]
