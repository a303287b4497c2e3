"""The parameters of `picaxe_bridge`."""

from dataclasses import dataclass

from swinglab.links.picaxe import BAUD
from swinglab.parameters import parameter
from swinglab.snakeboard.handheld.potentiometers import Calibration
from swinglab.snakeboard.settings import JointParameters

VIRTUAL_PORT = "/tmp/swinglab-handheld"


@dataclass(frozen=True)
class PicaxeBridgeParameters(JointParameters):
    port: str = parameter(VIRTUAL_PORT, "", "Serial port; the default is the virtual controller's")
    baud: int = parameter(BAUD, "1/s", "Baud rate", at_least=300, at_most=1_000_000)
    record: str = parameter("", "", "CSV file that the ride is saved to; empty for none")
    smoothing: float = parameter(
        0.05, "s", "Time constant of each of two low-pass stages", at_least=0.02, at_most=1
    )
    calibration: Calibration = Calibration()
