"""The excitation on a simulated board, without ROS."""

from swinglab.snakeboard.identification.excitation import Excitation
from swinglab.snakeboard.identification.logs import BoardLog
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop


def excite(loop: ClosedLoop, clear_space: float = 0.0) -> BoardLog:
    """Play the excitation on the loop's board, and give what its sensors said.

    Raises:
        InfeasibleError: If there is too little room. A `GaveUpError` if the board had to be braked.
    """
    excitation = Excitation(loop.pilot, clear_space)
    try:
        loop.complete(excitation)
    finally:
        excitation.stop_listening()
    return excitation.log
