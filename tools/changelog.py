"""Which released names the changelog lets go or change."""

import re

from workspace.layout import ROOT

CHANGELOG = ROOT / "CHANGELOG.md"

_SPELLINGS = (
    (r"(\w+) \w+ (?:publisher|subscriber|service|client) /own/(\S+?)(?:/_action/\w+)?", r"/\1/\2"),
    (r"\w+ \w+ (?:publisher|subscriber|service|client) (/\S+)", r"\1"),
    (r"(\w+\.\w+)\[\d\](.*)", r"\1\2"),
    (r"([\w.]+) (\w+=)", r"\1(\2)"),
    (r"(\S+) -> return(.*)", r"\1()\2"),
    (r"(\S+) -> (.*)", r"\1.\2"),
    (r"(?:parameter of|executable|ros2 run swinglab_nodes) (.*)", r"\1"),
)


def spelling(promise: str) -> str:
    """How the changelog writes the name of a promise, such as `/tail/push` or `tail.replay`."""
    name = promise.removeprefix("swinglab.")
    for pattern, written in _SPELLINGS:
        if match := re.fullmatch(pattern, name):
            return match.expand(written)
    return name


def announced(release: str = "") -> set[str]:
    """The names in the first column of each row that has an upgrade step in its third.

    The rows under the heading of `release`, and those below, were history by then.
    """
    text = CHANGELOG.read_text(encoding="utf-8")
    if release:
        text = text.partition(f"\n## {release}")[0]
    cells = re.findall(r"^\|([^|\n]*)\|[^|\n]*\| *[^|\s]", text, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`([^`]+)`", cell)}
