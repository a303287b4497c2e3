"""The serial formats. A decoder is fed bytes, split anywhere, and returns the frames they end."""

from swinglab.links.picaxe import PicaxeDecoder, PicaxeFrame
from swinglab.links.uno_checked import CheckedDecoder, CheckedFrame
from swinglab.links.uno_legacy import LegacyDecoder, LegacyFormat, LegacyFrame

__all__ = [
    "CheckedDecoder",
    "CheckedFrame",
    "LegacyDecoder",
    "LegacyFormat",
    "LegacyFrame",
    "PicaxeDecoder",
    "PicaxeFrame",
]
