import jax.numpy as jnp

from ideomotor import LqgModel, Normal, Parameter, System


class LeakyCar(LqgModel):
    """A driver of the car ṗ = −0.35(p + 3.4167) + 1.402c, whose joystick c lags the command."""

    name = "leaky-car"
    recorded = {"position": 0}  # noqa: RUF012
    duration: float = 10.0
    parameters = (
        Parameter("goal", "Where the driver means to stop", -0.2, Normal(0, 2), unit="cm"),
        Parameter("motivation", "The cost of distance, beside effort", 2.0),
        Parameter("latency", "Before the push", 0.1, Normal(0.1, 0.2), unit="s"),
        Parameter("vigour_spread", "SD of log vigour across trials", 0.3),
        Parameter("motor_noise", "Noise in the joystick", 0.4),
        Parameter("visual_noise", "Noise in the seen position", 0.01),
    )

    def system(self, values, step):
        # The state is the position and the joystick, less their values at rest at the goal.
        holding = 0.35 * (values["goal"] + 3.4167) / 1.402
        lag = jnp.exp(-12 * step)
        return System(
            dynamics=[[1 - 0.35 * step, 1.402 * step], [0, lag]],
            control=[[0], [1 - lag]],
            state_noise=[0, values["motor_noise"] * step**0.5],
            senses=[[1, 0]],
            sensory_noise=[values["visual_noise"] / step**0.5],
            state_cost=[[values["motivation"], 0], [0, 0]],
            effort_cost=[1],
            origin=[values["goal"], holding],
            holding=[holding],
            limit=10,
            vigour_spread=values["vigour_spread"],
        )

    def start(self, values):
        return [-10.62, 0]

    def latency(self, values):
        return values["latency"]
