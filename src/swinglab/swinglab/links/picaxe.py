"""The hand controller's wire format: a line of three decimal counts, as `548 557 420\\r\\n`."""

import re
from typing import NamedTuple

BAUD = 4800
MAX_COUNT = 1023
MAX_LINE = 32

_TERMINATOR = re.compile(rb"[\r\n]")
_COUNT, _GAP = rb"(\d{1,4})", rb"(?: *, *| +)"
_LINE = re.compile(rb" *" + _GAP.join([_COUNT] * 3) + rb" *,? *")


class PicaxeFrame(NamedTuple):
    """One reading of the hand controller's three knobs.

    Args:
        front: The front platform's knob (counts, 0 to 1023).
        back: The back platform's, likewise.
        rotor: The rotor's, likewise.
    """

    front: int
    back: int
    rotor: int


def encode_picaxe(frame: PicaxeFrame) -> bytes:
    return b"%d %d %d\r\n" % frame


class PicaxeDecoder:
    """A decoder of the hand controller's lines of text.

    A cut line such as `8 557 4` looks valid, so a line counts only between two terminators: what
    precedes the first one is dropped, and is not counted as rejected.

    Attributes:
        rejected: How many lines were malformed.
    """

    def __init__(self) -> None:
        self.rejected = 0
        self._line = b""
        self._in_step = False

    def feed(self, data: bytes) -> list[PicaxeFrame]:
        """Decode the next piece of the stream.

        Args:
            data: Bytes as they arrived, split anywhere.

        Returns:
            The frames that these bytes complete, oldest first.
        """
        *lines, rest = _TERMINATOR.split(self._line + data)
        self._line = rest[: MAX_LINE + 1]  # too long to be valid, however it goes on
        if lines and not self._in_step:
            self._in_step = True
            del lines[0]
        parsed = [_parse(line) for line in lines if line]
        self.rejected += parsed.count(None)
        return [frame for frame in parsed if frame is not None]


def _parse(line: bytes) -> PicaxeFrame | None:
    match = _LINE.fullmatch(line) if len(line) <= MAX_LINE else None
    if match is None:
        return None
    frame = PicaxeFrame(*map(int, match.groups()))
    return frame if max(frame) <= MAX_COUNT else None
