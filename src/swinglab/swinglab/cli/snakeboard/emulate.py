"""`snakeboard emulate`."""

from swinglab.cli.emulating import Port, serve
from swinglab.cli.options import Config
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.settings import SimulatorParameters


def emulate(port: Port, config: Config = None) -> None:
    """Put the simulated board behind a Dynamixel bus on a pseudo-terminal, until Ctrl-C.

    The parameter file must name a Dynamixel in servo.model.
    """
    from swinglab.snakeboard.simulation.driven_joints import DrivenBoard  # Numba is slow to load

    serve(DrivenBoard(CONFIG.load(SimulatorParameters, config)), port)
