"""Plans, outcomes and shots as ROS messages."""

from typing import TYPE_CHECKING

from geometry_msgs.msg import Point
from std_msgs.msg import Header

from swinglab.batter.model.outcome import Outcome
from swinglab.errors import InputError
from swinglab_msgs import msg

if TYPE_CHECKING:  # these load Numba and OpenCV
    from swinglab.batter.logs.shots import Shot
    from swinglab.batter.planning.plan import Plan
    from swinglab.batter.vision.ball.scoring import Verdict


def plan_message(plan: "Plan") -> msg.BattingPlan:
    values = plan.values().items()
    return msg.BattingPlan(
        **{k: int(v) if k.endswith("direction") else float(v) for k, v in values}
    )


def outcome_message(outcome: Outcome, shot: int) -> msg.ShotOutcome:
    if outcome.height is not None:
        return msg.ShotOutcome(
            result=msg.ShotOutcome.ARRIVED,
            height=float(outcome.height),
            shot=shot,
            uncertainty=float(outcome.uncertainty),
        )
    result = msg.ShotOutcome.FELL_SHORT if outcome.contact else msg.ShotOutcome.NO_CONTACT
    return msg.ShotOutcome(result=result, shot=shot)


def outcome_from(message: msg.ShotOutcome) -> Outcome:
    if message.result == message.ARRIVED:
        return Outcome(height=message.height, uncertainty=message.uncertainty)
    if message.result not in (message.FELL_SHORT, message.NO_CONTACT):
        raise InputError(
            f"result is {message.result}, but must be 0 (arrived), 1 (fell short) or 2 (no contact)"
        )
    return Outcome(contact=message.result == message.FELL_SHORT)


def shot_message(shot: "Shot") -> msg.Shot:
    message = msg.Shot(number=shot.number, plan=plan_message(shot.plan), tracked=shot.tracked)
    if shot.outcome is not None:
        message.reported, message.outcome = True, outcome_message(shot.outcome, shot.number)
    return message


def state_summary(state: msg.BatterState) -> str:
    reach = f"reaches {state.lowest_height:.2f} to {state.highest_height:.2f} m"
    return f"{state.state}, {'armed' if state.armed else 'disarmed'}, {reach}"


def flight_message(verdict: "Verdict", shot: int, header: Header) -> msg.Flight:
    outcome = verdict.outcome
    return msg.Flight(
        header=header,
        sure=outcome is not None,
        outcome=outcome_message(outcome, shot) if outcome else msg.ShotOutcome(shot=shot),
        message=verdict.message,
        sightings=[Point(x=x, z=z) for x, z in verdict.places.tolist()],
        path=[Point(x=x, z=z) for x, z in verdict.path.tolist()],
    )
