"""The board together with what a larger robot's model has mounted on it."""

from collections.abc import Sequence

import numpy as np

from swinglab.errors import InputError
from swinglab.export.assembly import Assembly
from swinglab.snakeboard.model.board import Board

MAX_IMBALANCE = 0.1
"""How far the centre of mass may lie from the board's centre, in half lengths. The equations of
motion have it at the centre."""


def laden(board: Board, joints: Sequence[str], model: Assembly) -> Board:
    """Give a board the mass, the inertias and the reach of a whole model.

    Args:
        board: The board alone, from which the model has taken its own parts' sizes.
        joints: The names of its front, back and rotor joints.
        model: A model that has the board's macro in it.

    Returns:
        The board with each part added to the crossbar, the rotor or the platforms, whichever it
        turns with.

    Raises:
        InputError: If the model has no board, or is too far out of balance.
    """
    named = {joint.name: joint for joint in model.joints.values()}
    if missing := [name for name in joints if name not in named]:
        raise InputError(f"the model has no joint '{missing[0]}': use swinglab_snakeboard in it")
    links, crossbar = [named[name].child for name in joints], named[joints[2]].parent
    whole = model.weight(list(model.links), crossbar)
    front, back, rotor = (model.weight(model.carried_by(link), link).inertia for link in links)
    offset, most = np.hypot(*whole.centre[:2]), MAX_IMBALANCE * board.half_length
    if offset > most:
        raise InputError(
            f"the model's centre of mass is {offset:.3f} m from the board's centre, but may be at "
            f"most {most:.3f} m: move the load, or add a counterweight"
        )
    reach = max(np.hypot(*model.pose(link, crossbar)[:2, 3]) for link in model.links)
    return board.updated(
        {
            "mass": whole.mass,
            "body_inertia": whole.inertia - rotor - front - back,
            "rotor_inertia": rotor,
            "platform_inertia": (front + back) / 2,
            "radius": reach if reach > board.footprint else board.radius,
        }
    )
