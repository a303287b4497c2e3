"""Sections 5 and 6: the rotation and parking gaits."""

from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.studies.sweep.engine import steps
from swinglab.snakeboard.studies.sweep.scenario import Scenario
from swinglab.snakeboard.studies.thesis import readings
from swinglab.snakeboard.studies.thesis.experiments import Grid, Rides, directions
from swinglab.snakeboard.studies.thesis.study import Finding, Study

_ROTATION, _PARKING = Gait.named("rotation"), Gait.named("parking")
_ROLLING = State(v=0.5)


def _rate(figure: int, gait: Gait, parameter: str, measure: str, printed: str) -> Grid:
    """How fast a gait turns or parks, over 25 s, as one parameter grows."""
    values = steps(0, 2, 0.1) if parameter == "tempo" else steps(0, 0.7, 0.01)
    label = f"Figure {figure}: {measure} against {parameter}"
    finding = Finding(parameter.partition(".")[0], label, readings.linearity(measure), printed)
    return Grid(label, Scenario(gait, 25), {parameter: values}, measure, [finding])


def _radii(rides: list[Ride]) -> list[float]:
    return [readings.radius(ride) for ride in rides]


def _faster_circle(rides: list[Ride]) -> str:
    slower, faster = _radii(rides)
    return "smaller" if faster < slower else "larger"


ROTATION = Study(
    "rotation",
    "5",
    "The rotation gait",
    [
        directions(
            "Figures 33 to 36",
            "Table 14",
            Scenario(_ROTATION, 25),
            "theta",
            ("anticlockwise", "clockwise"),
            "-++-",
        ),
        _rate(37, Gait((0.3, -0.3, -0.3), _ROTATION.frequency), "tempo", "theta", "linear"),
        _rate(38, _ROTATION, "rotor.amplitude", "theta", "linear"),
        _rate(39, _ROTATION, "platforms.amplitude", "theta", "non-linear"),
        Rides(
            "Figures 40 and 41: from 0.5 m/s",
            {
                "1, 1, 2 rad/s": Scenario(_ROTATION, 60, initial=_ROLLING),
                "1.5, 1.5, 3 rad/s": Scenario(Gait(frequency=(1.5, 1.5, 3)), 60, initial=_ROLLING),
            },
            [
                Finding("radii", "Figures 40 and 41: radii of the paths (m)", _radii),
                Finding("faster_circle", "The faster gait's circle is", _faster_circle, "smaller"),
            ],
        ),
    ],
    [
        "Section 5.2.3 names the parking gait, but Tables 18 and 19 give the rotation gait, which "
        "was run."
    ],
)

PARKING = Study(
    "parking",
    "6",
    "The parking gait",
    [
        directions(
            "Figures 44 to 47",
            "Table 22",
            Scenario(_PARKING, 15),
            "y",
            ("positive", "negative"),
            "++--",
        ),
        _rate(48, Gait((0.3, -0.3, -0.7), (1, 1, 1.5)), "tempo", "y", "linear"),
        _rate(49, _PARKING, "rotor.amplitude", "y", "non-linear"),
        _rate(50, _PARKING, "platforms.amplitude", "y", "non-linear"),
        Rides("Figure 51: from 0.5 m/s", {"": Scenario(_PARKING, 100, initial=_ROLLING)}),
        Rides(
            "Figure 52: from 0.5 m/s",
            {"": Scenario(_PARKING, 100, initial=_ROLLING)},
            [
                Finding(
                    "mean_speeds",
                    "Figure 52: mean speed in the first and last 25 s (m/s)",
                    readings.mean_speeds,
                )
            ],
            show="speed",
        ),
    ],
    [
        "Section 6.2.1 inverts the parking gait's ratio. Figure 48 was run at 2:2:3, with the "
        "platforms from 0 to 2 rad/s.",
        "Tables 24 and 25 give 1:1:2, which is the rotation gait. Figures 49 and 50 were run at "
        "2, 2 and 3 rad/s, as in Table 20.",
    ],
)
