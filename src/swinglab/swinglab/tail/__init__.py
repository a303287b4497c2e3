"""A planar prehensile tail: its dynamics, and a search for controllers."""

from typing import TYPE_CHECKING

from swinglab.exports import lazy_exports

if TYPE_CHECKING:
    from swinglab.tail.controller import Controller
    from swinglab.tail.drive import Drive
    from swinglab.tail.equations import accelerations
    from swinglab.tail.model import Tail
    from swinglab.tail.motion import Motion
    from swinglab.tail.playback import replay
    from swinglab.tail.rollout import simulate
    from swinglab.tail.searching import SearchResult, search
    from swinglab.tail.tasks import Custom, Pose, Reach, Strike, Wrap

__all__ = [
    "Controller",
    "Custom",
    "Drive",
    "Motion",
    "Pose",
    "Reach",
    "SearchResult",
    "Strike",
    "Tail",
    "Wrap",
    "accelerations",
    "replay",
    "search",
    "simulate",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "controller": ["Controller"],
        "drive": ["Drive"],
        "equations": ["accelerations"],
        "model": ["Tail"],
        "motion": ["Motion"],
        "playback": ["replay"],
        "rollout": ["simulate"],
        "searching": ["SearchResult", "search"],
        "tasks": ["Custom", "Pose", "Reach", "Strike", "Wrap"],
    },
)
