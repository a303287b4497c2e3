"""Telling the Uno's two formats apart."""

from swinglab.links.uno_checked import CheckedDecoder, CheckedFrame
from swinglab.links.uno_legacy import LegacyDecoder, LegacyFormat, LegacyFrame

UnoFrame = CheckedFrame | LegacyFrame

FRAMES_TO_RECOGNISE = 3


class UnoDecoder:
    """Gives no frame until one format has shown several, and from then on only that format's."""

    def __init__(self, assumed: LegacyFormat = LegacyFormat()) -> None:
        self.rejected = 0
        self._counts: dict[CheckedDecoder | LegacyDecoder, int] = {
            CheckedDecoder(): 0,
            LegacyDecoder(assumed): 0,
        }

    def feed(self, data: bytes) -> list[UnoFrame]:
        for decoder in self._counts:
            frames: list[UnoFrame] = [*decoder.feed(data)]
            unproven = max(0, FRAMES_TO_RECOGNISE - 1 - self._counts[decoder])
            self._counts[decoder] += len(frames)
            if self._counts[decoder] >= FRAMES_TO_RECOGNISE:
                self._counts = {decoder: FRAMES_TO_RECOGNISE}
                self.rejected = decoder.rejected
                return frames[unproven:]
        self.rejected = max(decoder.rejected for decoder in self._counts)
        return []
