"""A person who pursues by a servo, and owes nothing to the package's models or its measures.

After a latency, smooth velocity approaches gain × the target's along a first-order lag. A saccade
with a raised-cosine velocity follows 120 ms after the eye has fallen too far behind. The screen
moves the target once a frame, by whole pixels, and the tracker adds noise, drift and blinks.
"""

import numpy as np
import pandas as pd


def trial(rng, latency, gain, speed, back=0.2, rate=1000, noise=0.02, lag=0.05, blink=False):
    """One step-ramp's samples, and the amplitudes of its saccades. The ramp starts at 0.5 s."""
    time = np.arange(1701) / 1000
    since = time - 0.5
    target = np.where(since >= 0, speed * (since - back), 0)
    moving = np.maximum(since - latency, 0)
    x = gain * speed * (moving - lag * (1 - np.exp(-moving / lag)))
    sizes, now = [], 600
    while now < 1530:
        expected = target[now] - x[now] + 0.12 * (1 - gain * (moving[now] > 0)) * speed
        if np.sign(speed) * expected > 1.5:
            size = target[now + 120] - x[now + 120]
            phase = np.clip((time - time[now + 120]) / (0.021 + 0.0022 * abs(size)), 0, 1)
            x = x + size * (phase - np.sin(2 * np.pi * phase) / (2 * np.pi))
            sizes.append(abs(size))
            now += 170
        now += 1
    x = x + np.cumsum(rng.normal(0, 0.003, len(time)))
    stamps = np.arange(int(1.7 * rate) + 1) / rate
    frames = np.floor((stamps - 0.5) * 60 + 1e-6) / 60
    shown = np.round(40 * np.where(frames >= 0, speed * (frames - back), 0)) / 40
    errors = rng.normal(0, noise, (2, len(stamps)))
    gaze = np.array([np.interp(stamps, time, x) + errors[0], errors[1]])
    if blink:
        gaze[:, np.abs(stamps - rng.uniform(0.3, 1.5)) < 0.05] = np.nan
    return pd.DataFrame({"time": stamps, "x": gaze[0], "y": gaze[1], "target": shown}), sizes


def session(rng, latency, gain, speed=15.0, trials=20, **settings):
    """Trials to either side, and each one's true latency, gain and number of catch-up saccades."""
    frames, truth = [], []
    for number in range(1, trials + 1):
        drawn = rng.normal((latency, gain), (0.015, 0.04))
        frame, sizes = trial(rng, *drawn, speed * (-1) ** number, **settings)
        frames.append(frame.assign(trial=number))
        truth.append((*drawn, len(sizes)))
    truth = pd.DataFrame(truth, columns=["latency", "gain", "n_catch_up"])
    return pd.concat(frames, ignore_index=True), truth
