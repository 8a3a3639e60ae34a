"""The face detector and the expression classifier, run by ONNX Runtime on one core."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from ideomotor.errors import InputError
from ideomotor.paradigms.faces.evidence import EMOTIONS, from_probability
from ideomotor.paradigms.faces.model_files import ModelFiles, extra

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SIDE = 320
"""Pixels on the longer side of the picture that the detector sees. YuNet knows faces to 300."""
_STRIDES = (8, 16, 32)
_CONFIDENCE = 0.7
_OVERLAP = 0.3
_MOST = 8


def _session(path: Path) -> InferenceSession:
    # Read once, at import. Without it the official builds report their use to their maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = extra("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # The runtime's errors share no base class.
        raise InputError(
            f"{path} cannot be loaded as an ONNX model ({type(error).__name__}). Download it "
            "again: a file of a few lines is a Git LFS pointer, not the model."
        ) from None


class Detector:
    """YuNet (Wu, Peng & Yu 2023), exported for one size of picture or for any."""

    def __init__(self, files: ModelFiles) -> None:
        self._session = _session(files.detector)
        self._input = self._session.get_inputs()[0]
        self._outputs = [f"{kind}_{n}" for n in _STRIDES for kind in ("cls", "obj", "bbox")]
        fits = set(self._outputs) <= {output.name for output in self._session.get_outputs()}
        if not fits or any(isinstance(n, int) and n < SIDE for n in self._input.shape[2:]):
            raise InputError(
                f"{files.detector} is not a YuNet of 2023 or later, with an input of at least "
                f"{SIDE} pixels a side. Use face_detection_yunet_2023mar.onnx as the detector."
            )
        self._canvas, self._drawn = np.zeros((1, 3, 0, 0), np.float32), (0, 0)

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        """Each face's centre, width and height, shape (faces, 4), from (rows, columns, BGR)."""
        rows, columns = picture.shape[:2]
        if self._drawn != (rows, columns):
            self._drawn = (rows, columns)
            sides = zip(self._input.shape[2:], self._drawn, strict=True)
            padded = [fixed if isinstance(fixed, int) else -(-n // 32) * 32 for fixed, n in sides]
            self._canvas = np.zeros((1, 3, *padded), np.float32)
        self._canvas[0, :, :rows, :columns] = picture.transpose(2, 0, 1)
        outputs = self._session.run(self._outputs, {self._input.name: self._canvas})
        boxes = []
        for level, stride in enumerate(_STRIDES):
            # A grid of cells, each with two scores and a box relative to the cell, in strides.
            kind, thing, box = (output[0] for output in outputs[3 * level : 3 * level + 3])
            score = (kind * thing)[:, 0]
            for cell in np.flatnonzero(score >= _CONFIDENCE**2):
                row, column = divmod(cell, self._canvas.shape[3] // stride)
                place = np.append(box[cell, :2] + (column, row), np.exp(box[cell, 2:]))
                boxes.append((score[cell], *(stride * place)))
        return _distinct(np.array(sorted(boxes, reverse=True)).reshape(-1, 5)[:, 1:])


def _distinct(boxes: np.ndarray) -> np.ndarray:
    """Boxes, surest first, less those that overlap a surer one; then the largest few."""
    kept = []
    while len(boxes):
        kept.append(boxes[0])
        low, high = boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2
        shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(axis=1)
        area = boxes[:, 2] * boxes[:, 3]
        boxes = boxes[shared < _OVERLAP * (area + area[0] - shared)]
    return np.array(sorted(kept, key=lambda box: -box[2])[:_MOST]).reshape(-1, 4)


class Classifier:
    """Any network from a square picture of a face to a score per label."""

    def __init__(self, files: ModelFiles) -> None:
        self._files, self._session = files, _session(files.classifier)
        self._input = self._session.get_inputs()[0]
        self._channels_last = self._input.shape[-1:] in ([1], [3])
        self._columns = [EMOTIONS.index(emotion) for emotion in files.places]
        self._places = list(files.places.values())
        self._check()

    def _check(self) -> None:
        files = self._files
        shape = (files.size, files.size, 1 if files.colour == "grey" else 3)
        try:
            scores = self._scores(np.indices(shape).sum(axis=0) % 256)
        except Exception:  # As in `_session`.
            raise InputError(
                f"{files.classifier} takes {self._input.type} of shape {self._input.shape}, not "
                f"one {files.colour} picture of {files.size} pixels. Mend size and colour in "
                "models.toml."
            ) from None
        if len(scores) != len(files.labels):
            raise InputError(
                f"{files.classifier} gives {len(scores)} scores, and models.toml has "
                f"{len(files.labels)} labels. List every label, in the model's order."
            )
        bounded = bool(((scores >= 0) & (scores <= 1)).all())
        normalised = bounded and abs(scores.sum() - 1) < 1e-4
        if normalised if files.output == "logits" else not bounded:
            right = "probabilities" if normalised else "logits"
            raise InputError(
                f'{files.classifier} gives {right}. Write output = "{right}" in models.toml.'
            )

    def _scores(self, face: np.ndarray) -> np.ndarray:
        black, white = self._files.range
        pixels = face.astype(np.float32) * ((white - black) / 255) + black
        pixels = pixels if self._channels_last else pixels.transpose(2, 0, 1)
        return self._session.run(None, {self._input.name: pixels[None]})[0].ravel().astype(float)

    def __call__(self, face: np.ndarray) -> np.ndarray:
        """Evidence for each of `EMOTIONS`, NaN for any that it lacks, from grey or RGB pixels."""
        face = np.atleast_3d(face)
        scores = self._scores(face[..., ::-1] if self._files.colour == "bgr" else face)
        if self._files.output == "logits":
            scores = softmax(scores)
        evidence = np.full(len(EMOTIONS), np.nan)
        evidence[self._columns] = from_probability(scores[self._places].clip(0, 1))
        return evidence
