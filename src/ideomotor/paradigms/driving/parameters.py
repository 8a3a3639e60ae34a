"""The parameters that the driving models share, by name and so under `--from`."""

import numpy as np

from ideomotor.model import Parameter
from ideomotor.model.priors import Normal, Uniform

HUANG = (
    "Huang, H. (2014). Doctoral dissertation, chapter 6: Inverse optimal model of depressive "
    "behavior in a simulated driving task. University of California, San Diego."
)

SENSORY_SPEED = Parameter(
    "sensory_speed", "How fast perceived position follows the car", 3.0, symbol="γ", unit="1/s"
)
MOTOR_SPEED = Parameter(
    "motor_speed", "How fast the joystick follows the command", 12.0, symbol="β", unit="1/s"
)
GOAL = Parameter(
    "goal", "Where the person means to stop; negative is short", -0.21, Normal(0, 2), "G", "cm"
)
MOTOR_NOISE = Parameter(
    "motor_noise", "Noise in the joystick", 1.0, symbol="σ_m", unit="joystick/√s"
)
NOISE_CORRELATION = Parameter(
    "noise_correlation", "Correlation of motor noise between frames", 0.0, Uniform(-1, 1), "ρ"
)


def draw_speeds(rng: np.random.Generator) -> dict[str, float]:
    """Drawn first, so that with one seed a simulated person has the same speeds in both tasks."""
    return {"motor_speed": rng.uniform(9, 15), "sensory_speed": rng.uniform(2, 6)}
