"""One video to a row per frame. Only one picture is held at a time, and none is kept."""

from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.paradigms.faces.decoding import Video
from ideomotor.paradigms.faces.evidence import EMOTIONS
from ideomotor.paradigms.faces.following import follow
from ideomotor.paradigms.faces.model_files import ModelFiles, extra
from ideomotor.paradigms.faces.networks import SIDE, Classifier, Detector
from ideomotor.tables import EXCLUDED

BOX = ("face_x", "face_y", "face_width")
COLUMNS = ("frame", "time", "face_found", *EMOTIONS, "n_faces", *BOX)
"""What `score` gives for each frame."""


def score(task: tuple[Path, ModelFiles]) -> tuple[pd.DataFrame, str]:
    """A video's `COLUMNS`, with time 0 at its first frame, and what was wrong with the file."""
    path, files = task
    detect, classify, pillow = Detector(files), Classifier(files), extra("PIL.Image")
    times, spoiled, faces = [], [], []
    with Video(path) as video:
        for number, (time, frame, damaged) in enumerate(video.frames()):
            times.append(time)
            spoiled.append(damaged)
            boxes = detect(video.picture(frame, "bgr24", SIDE))
            if not len(boxes):
                continue
            whole = video.picture(frame, "gray" if files.colour == "grey" else "rgb24")
            picture = pillow.fromarray(whole)
            # Whose face is the participant's is known only at the end, so all are scored.
            for x, y, width, height in boxes * (max(picture.size) / SIDE):
                half = (width + height) / 4
                face = picture.crop((x - half, y - half, x + half, y + half))
                face = face.resize((files.size, files.size), pillow.Resampling.BILINEAR)
                faces.append(np.append((number, x, y, width), classify(np.asarray(face))))
    scored = np.array(faces).reshape(-1, 1 + len(BOX) + len(EMOTIONS))
    numbers = scored[:, 0].astype(int)
    chosen = follow(numbers, scored[:, 1:4])
    table = pd.DataFrame(scored[chosen, 1:], numbers[chosen], [*BOX, *EMOTIONS])
    table = table.reindex(range(len(times)))
    # AVI stamps frames in the order that they are coded, and a decoder gives them as shown.
    stamps = np.sort(times) if path.suffix.lower() == ".avi" else np.array(times)
    table = table.assign(
        frame=table.index,
        time=(stamps - stamps[0]).round(6),
        face_found=table["face_x"].notna().astype(int),
        n_faces=np.bincount(numbers, minlength=len(times)),
    ).round(dict.fromkeys(BOX, 1))
    reasons = pd.array(np.where(spoiled, "damaged picture", ""), "str")
    return table[list(COLUMNS)].assign(**{EXCLUDED: reasons}), video.problem
