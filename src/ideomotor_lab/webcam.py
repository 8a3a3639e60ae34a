"""A webcam's frames, each stamped with the task's clock, in a file that survives a crash."""

import sys
import threading
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av

from ideomotor_lab.errors import Refused, Stopped
from ideomotor_lab.files import write_json
from ideomotor_lab.stage import Stage

_SYSTEMS = {"darwin": ("avfoundation", "0"), "win32": ("dshow", "")}
_TICK = Fraction(1, 1000)
_PATIENCE = 10.0
"""Seconds without a frame, after which the camera has gone."""


class Webcam:
    """Records from now until the stage closes. A JSON file beside it gives its `StartTime`."""

    def __init__(self, path: Path, stage: Stage) -> None:
        devices, now = stage.devices, stage.now
        kind, name = _SYSTEMS.get(sys.platform, ("v4l2", "/dev/video0"))
        kind = kind if devices["camera_format"] == "system" else devices["camera_format"]
        name = devices["camera"] or name
        remedy = "Check camera and camera_options under [devices] in the settings."
        options = {key: str(value) for key, value in devices["camera_options"].items()}
        try:
            self._camera = av.open(name, format=kind, options=options)
        except (av.FFmpegError, OSError, ValueError) as error:
            raise Refused(f"The camera {name!r} did not open ({error}). {remedy}") from None
        self._path, self._now, self._delay = path, now, devices["camera_delay"]
        self._failure: BaseException | None = None
        self._heard = now()
        self._started, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        if not self._started.wait(_PATIENCE) or self._failure:
            self._stop.set()
            raise Refused(f"The camera {name!r} gave no picture ({self._failure}). {remedy}")
        stage.cleanup.callback(self._close)
        stage.watchers.append(self._check)

    def _check(self) -> None:
        """Stop the run rather than go on unrecorded."""
        if self._failure or self._now() - self._heard > _PATIENCE:
            raise Stopped(f"The camera stopped ({self._failure or 'no frames'})")

    def _close(self) -> None:
        self._stop.set()
        self._thread.join(_PATIENCE)

    def _run(self) -> None:
        try:
            with self._camera:
                self._record()
        except Exception as error:  # Reported by the frame loop.
            self._failure = error
        self._started.set()

    def _frames(self) -> Iterator[tuple[av.VideoFrame, float]]:
        """Each frame with the time of its arrival, once those queued while opening are gone."""
        opened = self._now()
        while True:
            try:
                for frame in self._camera.decode(video=0):
                    self._heard = self._now()
                    if self._stop.is_set():
                        return
                    if self._heard - opened > 0.25:
                        yield frame, self._heard - self._delay
                raise EOFError("its pictures ended")
            except BlockingIOError:  # macOS has no frame yet.
                self._stop.wait(0.001)

    def _record(self) -> None:
        frames = self._frames()
        first, start = next(frames)
        write_json(self._path.with_suffix(".json"), {"StartTime": round(start, 6)})
        # Matroska needs no index, so short clusters written at once leave a playable file.
        options = {"cluster_time_limit": "250", "flush_packets": "1"}
        with av.open(str(self._path), "w", format="matroska", options=options) as video:
            encoding = {"preset": "ultrafast", "tune": "zerolatency", "crf": "20", "threads": "1"}
            stream = video.add_stream("libx264", rate=30, options=encoding)
            stream.width, stream.height = first.width // 2 * 2, first.height // 2 * 2
            stream.codec_context.time_base = _TICK
            self._started.set()
            tick = -1
            for frame, time in chain([(first, start)], frames):
                tick = max(tick + 1, round((time - start) / _TICK))
                picture = frame.reformat(stream.width, stream.height, "yuv420p")
                picture.pts, picture.time_base = tick, _TICK
                picture.pict_type = av.video.frame.PictureType.NONE
                video.mux(stream.encode(picture))
            video.mux(stream.encode())
