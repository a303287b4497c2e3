"""The listening half of the bridge: the port, its baud rate, and which format is spoken there."""

from swinglab.batter.hardware.dialects import Checked, Legacy, Sample
from swinglab.batter.hardware.settings import BridgeSettings
from swinglab.errors import InputError
from swinglab.links.port import SerialLink
from swinglab.links.uno import UnoDecoder, UnoFrame
from swinglab.links.uno_checked import CheckedFrame

SILENCE, START_UP = 0.5, 3.0
_LOCKSTEP_SILENCE = 30.0


class Listener:
    """`uno` is None until valid frames come, and a new object after each gap or reconnection."""

    def __init__(self, settings: BridgeSettings) -> None:
        if not settings.port:
            raise InputError("no port is given: name the Uno's (`ls /dev/serial/by-id` lists them)")
        named, other = settings.baud, settings.legacy.baud
        self._bauds = (
            (other, named, other) if settings.format == "legacy" else (named, other, named)
        )
        self.link: SerialLink[UnoFrame] = SerialLink(
            settings.port,
            self._bauds[0],
            lambda: UnoDecoder(settings.legacy),
            timeout=_LOCKSTEP_SILENCE if settings.lockstep else SILENCE,
            startup=_LOCKSTEP_SILENCE if settings.lockstep else START_UP,
        )
        self.uno: Checked | Legacy | None = None
        self._settings = settings
        self._tried = self._heard_on = 0

    @property
    def may_write(self) -> bool:
        """Whether valid frames have come since the port was last opened."""
        return self._heard_on == self.link.connections

    def poll(self, wait: float) -> list[Sample | None]:
        """A sample for each frame that has come, or None for one that cannot be true."""
        frames = self.link.poll(wait)
        if self.link.state != "receiving" or not self.may_write:
            self.uno = None
        if frames:
            self._heard_on = self.link.connections
        elif self.link.state == "closed":
            self._tried, self.link.baud = 0, self._bauds[0]
        elif self.link.state == "garbled" and not self.may_write:
            self._try_next_baud()
        return [self._take(frame) for frame in frames]

    def _try_next_baud(self) -> None:
        """Try the other format's rate once, and then stay at the named one's."""
        if self._tried + 1 < len(self._bauds):
            self._tried += 1
            self.link.baud = self._bauds[self._tried]
            self.link.close()

    def _take(self, frame: UnoFrame) -> Sample | None:
        if isinstance(frame, CheckedFrame):
            if not isinstance(self.uno, Checked):
                self.uno = Checked(self._settings)
            return self.uno.take(frame)
        if not isinstance(self.uno, Legacy):
            self.uno = Legacy(self._settings)
        return self.uno.take(frame)
