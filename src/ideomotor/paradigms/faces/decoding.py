"""A video's frames, one at a time, with their own time stamps."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ideomotor.errors import InputError
from ideomotor.paradigms.faces.model_files import extra

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream

# Containers only: a playlist under a video's name must not make FFmpeg open anything else.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,asf,mpeg,mpegts,flv,ogg",
    "protocol_whitelist": "file",
}
_SLACK = 0.25
"""Seconds by which a sound video may fall short of the length that it states."""
_LARGEST = 8192 * 4352


class Video:
    """An open video. Once `frames` is spent, `problem` says what was wrong with it, if anything."""

    def __init__(self, path: Path) -> None:
        self.path, self.problem = path, ""
        self._av = extra("av")
        self._pixel_aspect, self._matrix = 1.0, np.eye(2)
        self._scalers: defaultdict = defaultdict(self._av.video.reformatter.VideoReformatter)
        try:
            self._container = self._av.open(f"file:{path.absolute()}", options=_OPTIONS)
        except self._av.FFmpegError:
            raise self.unreadable() from None

    def __enter__(self) -> Video:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def unreadable(self) -> InputError:
        """The error for a file with no frame to read."""
        return InputError(
            f"{self.path} is not a video that can be read. Give videos (MP4, MOV, MKV, WebM, AVI, "
            "WMV) or tables of evidence. An MP4 that was cut short before its index was written "
            "cannot be opened at all: copy it again, repair it, or leave it out."
        )

    def frames(self) -> Iterator[tuple[float, VideoFrame, bool]]:
        """Each frame's time stamp in seconds, the frame, and whether damage may have reached it."""
        stream = self._container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise self.unreadable()
        if stream.disposition & self._av.stream.Disposition.attached_pic:
            raise self.unreadable()
        decoder = stream.codec_context
        if decoder.width * decoder.height > _LARGEST:
            raise InputError(f"{self.path} is larger than 8K. Scale it down.")
        decoder.thread_count = 1
        self._pixel_aspect = float(np.clip(float(stream.sample_aspect_ratio or 1), 0.25, 4))
        first = True
        packets, reached, spoiled, damaged = 0, 0.0, np.inf, False
        for packet in self._packets():
            stamp = None if packet is None else _seconds(packet)
            if packet is not None and stamp is not None:
                reached = max(reached, stamp + float((packet.duration or 0) * packet.time_base))
            if packet is not None and packet.stream_index != stream.index:
                continue
            packets += packet is not None
            try:
                frames, failed = stream.decode(packet), packet is not None and packet.is_corrupt
            except self._av.FFmpegError:
                frames, failed = [], True
            if failed and stamp is not None:
                spoiled, damaged = min(spoiled, stamp), True
            for frame in frames:
                if first:
                    self._matrix, first = _display_matrix(frame), False
                ticks = frame.dts if frame.pts is None else frame.pts
                if ticks is None:
                    raise InputError(
                        f"{self.path} has frames without time stamps. Export it again."
                    )
                time = float(ticks * stream.time_base)
                # Each frame is coded from others, so damage lasts until the next key frame.
                if frame.is_corrupt:
                    spoiled, damaged = min(spoiled, time), True
                elif frame.key_frame and time > spoiled:
                    spoiled = np.inf
                yield time, frame, time >= spoiled
        if self._is_short(stream, packets, reached):
            self.problem = "truncated"
        elif damaged:
            self.problem = self.problem or "damaged"

    def _packets(self) -> Iterator[Packet | None]:
        """Every stream's packets, then None, which draws the last frames from a decoder."""
        try:
            yield from (packet for packet in self._container.demux() if packet.size)
        except self._av.FFmpegError:
            self.problem = "truncated"
        yield None

    def _is_short(self, stream: VideoStream, packets: int, reached: float) -> bool:
        """Whether the file ends before its header says."""
        kind = self._container.format.name
        if "mp4" in kind and packets < stream.frames:
            return True
        stated = (self._container.duration or 0) / self._av.time_base
        if kind == "avi":
            stated = float(stream.frames * stream.time_base)
        return bool(reached < stated - _SLACK)

    def picture(self, frame: VideoFrame, colours: str, side: int | None = None) -> np.ndarray:
        """A frame as a player shows it, in FFmpeg's `colours`; `side` is its longer side."""
        shown = frame.width * self._pixel_aspect, frame.height
        scale = 1 if side is None else side / max(shown)
        width, height = (max(round(scale * n), 1) for n in shown)
        scaled = self._scalers[colours].reformat(
            frame, width, height, colours, interpolation="AREA", threads=1
        )
        picture = scaled.to_ndarray()
        (a, b), (c, d) = self._matrix
        if abs(b) > abs(a):
            picture, a, d = picture.swapaxes(0, 1), c, b
        return picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _display_matrix(frame: VideoFrame) -> np.ndarray:
    """The 2 × 2 matrix that takes a stored (x, y) to where it is shown, turned or mirrored."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return np.eye(2)
    return np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _seconds(packet: Packet) -> float | None:
    ticks = packet.dts if packet.pts is None else packet.pts
    return None if ticks is None else float(ticks * packet.time_base)


def probe(path: Path) -> None:
    """Refuse a file without a first frame, before any long work starts."""
    with Video(path) as video:
        if next(video.frames(), None) is None:
            raise video.unreadable()
