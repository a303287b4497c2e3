"""Which of a bag's topics has a camera's pictures."""

import re

from swinglab.bags.reading import Bag

_DEPTH = re.compile(r"(16|32|64)[USF]C1|compressedDepth")
_COMPRESSED = "/compressed"


def image_topic(bag: Bag) -> str:
    """The one topic of raw or compressed images that are not depths. Of both, the raw is taken."""
    pictures = [t for t in bag.topics("CompressedImage") + bag.topics("Image") if _shows(bag, t)]
    streams = {topic.removesuffix(_COMPRESSED): topic for topic in pictures}
    return streams[bag.only(sorted(streams), "colour or grey images", "image_raw")]


def _shows(bag: Bag, topic: str) -> bool:
    _, first = next(bag.messages(topic))
    encoding = first.encoding if hasattr(first, "encoding") else first.format
    return not (_DEPTH.search(encoding) or (encoding.startswith("mono16") and "depth" in topic))
