"""Which detector and classifier to run: the defaults from the hub, or those of a `models.toml`."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ideomotor.errors import InputError
from ideomotor.paradigms.faces.evidence import EMOTIONS, SYNONYMS

_DETECTOR = ("opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx")
_CLASSIFIER = ("onnxmodelzoo/emotion-ferplus-8", "emotion-ferplus-8.onnx")
FERPLUS = {
    "size": 64,
    "colour": "grey",
    "range": [0, 255],
    "output": "logits",
    "labels": [
        *("neutral", "happiness", "surprise", "sadness"),
        *("anger", "disgust", "fear", "contempt"),
    ],
}


@dataclass(frozen=True)
class ModelFiles:
    """Two ONNX files, and what the classifier takes and gives.

    It takes a face `size` pixels square, with black at `range[0]` and white at `range[1]`.
    `inputs` are the files that decide the scores.
    """

    detector: Path
    classifier: Path
    size: int
    colour: str
    range: tuple[float, float]
    output: str
    labels: tuple[str, ...]
    inputs: tuple[Path, ...]

    @property
    def places(self) -> dict[str, int]:
        """The position among the labels of each emotion that the classifier has."""
        return {
            emotion: place
            for emotion in EMOTIONS
            for place, label in enumerate(self.labels)
            if label.lower() in (emotion, *SYNONYMS[emotion])
        }


def extra(module: str) -> ModuleType:
    """A module of the extra `faces`."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"Reading videos needs the extra \"faces\" ({error}): pip install 'ideomotor[faces]'."
        ) from None


def find_models(folder: Path | None) -> ModelFiles:
    """The models that `folder` describes; without one, the defaults, fetched on first use."""
    if folder is None:
        return _described(_fetch(*_DETECTOR), _fetch(*_CLASSIFIER), FERPLUS, None)
    path = folder if folder.is_file() else folder / "models.toml"
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError:
        raise InputError(
            f"There is no {path}. Give --models a folder with a detector, a classifier and the "
            "models.toml that describes them; the manual's page on faces has an example."
        ) from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML ({error}). Mend it.") from None
    files = []
    for name in ("detector", "classifier"):
        table = tables.get(name)
        file = table.get("file") if isinstance(table, dict) else None
        if not isinstance(file, str):
            raise InputError(f'{path} needs a table [{name}] with file = "NAME.onnx".')
        if not (path.parent / file).is_file():
            raise InputError(f"{path} names the {name} {file!r}, which is not in that folder.")
        files.append(path.parent / file)
    return _described(files[0], files[1], tables["classifier"], path)


def _fetch(repository: str, file: str) -> Path:
    hub = extra("huggingface_hub")
    try:
        return Path(hub.hf_hub_download(repository, file))
    except Exception as error:  # The hub's client passes on its transports' own errors.
        raise InputError(
            f"The model {repository} could not be fetched from Hugging Face "
            f"({type(error).__name__}). Try again where huggingface.co can be reached; it is kept "
            "for later runs. Or put a detector and a classifier in a folder with a models.toml, "
            "and add --models DIR; the manual's page on faces shows how."
        ) from None


def _described(
    detector: Path, classifier: Path, table: Mapping[str, Any], path: Path | None
) -> ModelFiles:
    def list_of(key: str, *kinds: type) -> tuple:
        value = table.get(key)
        fits = isinstance(value, list) and all(type(item) in kinds for item in value)
        return tuple(table[key]) if fits else ()

    size, colour, output = table.get("size", 0), table.get("colour", ""), table.get("output", "")
    span, labels = list_of("range", int, float), list_of("labels", str)
    rules = {
        "size = 64, the side of its input in pixels (at most 1024)": (
            type(size) is int and 0 < size <= 1024
        ),
        'colour = "grey", "rgb" or "bgr"': colour in ("grey", "gray", "rgb", "bgr"),
        "range = [0, 255], the values of black and of white": (
            len(span) == 2 and -math.inf < span[0] < span[1] < math.inf
        ),
        'output = "logits" or "probabilities"': output in ("logits", "probabilities"),
        'labels = ["neutral", "joy", ...], distinct and in the order of its outputs': (
            0 < len(labels) == len(set(labels))
        ),
    }
    for wanted, met in rules.items():
        if not met:
            raise InputError(f"{path}: [classifier] needs {wanted}.")
    if stray := set(table) - {"file", *FERPLUS}:
        raise InputError(f"{path}: [classifier] has no setting {min(stray)!r}. Remove it.")
    colour, inputs = colour.replace("gray", "grey"), (detector, classifier, *filter(None, [path]))
    files = ModelFiles(detector, classifier, size, colour, span, output, labels, inputs)
    if not files.places:
        raise InputError(
            f"{path}: no label is one of {', '.join(EMOTIONS)}. Rename those that are."
        )
    return files
