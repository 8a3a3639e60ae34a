from ideomotor import LqgModel, Normal, Parameter, System


class PointToPoint(LqgModel):
    """A hand of unit mass reaches for a goal, and should be there and at rest when time is up."""

    name = "point-to-point"
    recorded = {"x": 0}  # noqa: RUF012
    duration: float = 0.6
    parameters = (
        Parameter("goal", "Where the hand means to stop", 15.0, Normal(15, 5), unit="cm"),
        Parameter("effort_cost", "The price of force, beside a miss", 1e-5),
        Parameter("motor_noise", "Noise in the hand's velocity", 4.0, unit="cm/s/√s"),
        Parameter("visual_noise", "Noise in the hand's seen position", 0.03, unit="cm·√s"),
        Parameter("tracker_noise", "The recording's error", 0.02, unit="cm"),
    )

    def system(self, values, step):
        # The state is the position less the goal, and the velocity. The command is a force.
        return System(
            dynamics=[[1, step], [0, 1]],
            control=[[step**2 / 2], [step]],
            state_noise=[0, values["motor_noise"] * step**0.5],
            senses=[[1, 0]],
            sensory_noise=[values["visual_noise"] / step**0.5],
            state_cost=[[0, 0], [0, 0]],
            effort_cost=[values["effort_cost"] * step],
            final_cost=[[1, 0], [0, 0.01]],
            origin=[values["goal"], 0],
        )

    def recording_noise(self, values):
        return values["tracker_noise"]
