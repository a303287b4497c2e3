"""`tail emulate`."""

from swinglab.cli.emulating import Port, serve
from swinglab.cli.options import Config
from swinglab.tail.config import CONFIG
from swinglab.tail.settings import SimulatorParameters


def emulate(port: Port, config: Config = None) -> None:
    """Put the simulated tail behind a Dynamixel bus on a pseudo-terminal, until Ctrl-C.

    The parameter file must name a Dynamixel in tail.servo.
    """
    from swinglab.tail.simulation.driven_joints import DrivenTail  # Numba is slow to load

    serve(DrivenTail(CONFIG.load(SimulatorParameters, config)), port)
