"""Plans, outcomes and shots as ROS messages."""

from typing import TYPE_CHECKING

from swinglab.batter.outcome import Outcome
from swinglab.errors import InputError
from swinglab_msgs import msg

if TYPE_CHECKING:  # these load Numba
    from swinglab.batter.shots import Shot
    from swinglab.batter.table import Plan


def plan_message(plan: "Plan") -> msg.BattingPlan:
    values = plan.values().items()
    return msg.BattingPlan(
        **{k: int(v) if k.endswith("direction") else float(v) for k, v in values}
    )


def outcome_message(outcome: Outcome) -> msg.ShotOutcome:
    if outcome.height is not None:
        return msg.ShotOutcome(result=msg.ShotOutcome.ARRIVED, height=float(outcome.height))
    result = msg.ShotOutcome.FELL_SHORT if outcome.contact else msg.ShotOutcome.NO_CONTACT
    return msg.ShotOutcome(result=result)


def outcome_from(message: msg.ShotOutcome) -> Outcome:
    if message.result == message.ARRIVED:
        return Outcome(height=message.height)
    if message.result not in (message.FELL_SHORT, message.NO_CONTACT):
        raise InputError(
            f"result is {message.result}, but must be 0 (arrived), 1 (fell short) or 2 (no contact)"
        )
    return Outcome(contact=message.result == message.FELL_SHORT)


def shot_message(shot: "Shot") -> msg.Shot:
    message = msg.Shot(number=shot.number, plan=plan_message(shot.plan))
    if shot.outcome is not None:
        message.reported, message.outcome = True, outcome_message(shot.outcome)
    return message
