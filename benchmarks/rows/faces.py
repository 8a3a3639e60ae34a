"""Facial expression in a 20-minute video.

One cold `ideomotor measure faces`, with its report, on 36,000 frames of H.264 at 640×480: the
public sample `single_face.mp4`, scaled, cropped and repeated. Every frame is decoded, searched for
faces and classified. The models are the small ones of the tests, YuNet and mini-Xception; the
default classifier is far larger (34 MB against 0.2), and has not been timed. The row needs the
public samples in `../shared/data/faces`.
"""

from benchmarks.harness import HERE, Bench, Limit, require

ORDER = 190
SAMPLES = HERE.parents[1] / "shared" / "data" / "faces"
FRAMES = 36_000


def film() -> None:
    """The sample is coded once, and its packets repeated under later time stamps."""
    import av

    with av.open(SAMPLES / "single_face.mp4") as source, av.open("once.mp4", "w") as once:
        stream = once.add_stream("libx264", rate=30)
        stream.codec_context.width, stream.codec_context.height = 640, 480
        for frame in source.decode(video=0):
            pixels = frame.to_ndarray(format="rgb24", width=854, height=480)[:, 107:747].copy()
            once.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        once.mux(stream.encode())
    with av.open("long.mp4", "w") as long:
        for turn in range(FRAMES // 72):
            with av.open("once.mp4") as once:
                clip = once.streams.video[0]
                copy = long.streams[0] if turn else long.add_stream_from_template(clip)
                for packet in once.demux(clip):
                    if packet.size:
                        packet.pts += turn * clip.duration
                        packet.dts += turn * clip.duration
                        packet.stream = copy
                        long.mux(packet)


def run(bench: Bench) -> list[Limit]:
    import pandas as pd

    require(SAMPLES.is_dir(), "This row needs the public samples in ../shared/data/faces.")
    bench.call(film)
    (bench.folder / "models").symlink_to(SAMPLES / "models")
    cost = bench.ideomotor("measure faces long.mp4 --models models --out faces")
    frames = pd.read_csv(bench.folder / "faces" / "measures.csv")
    require(len(frames) == FRAMES and frames["time"].max() > 1199.9, "Frames are missing.")
    require(frames["face_found"].mean() >= 0.98, "The face was lost.")
    return [
        Limit("Faces at 640×480", FRAMES / cost.cpu, "frames per CPU s", 150, cost, at_least=True),
        Limit("Peak memory, a 20-minute video", cost.memory / 1e9, "GB", 1, cost),
    ]
