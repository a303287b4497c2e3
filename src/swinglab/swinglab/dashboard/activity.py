"""What a robot is doing and how its last job ended, as its arbiters tell it."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from swinglab.arbitration.arbiter import State
from swinglab.arbitration.results import Code

NO_FAULT = (Code.SUCCESS, Code.CANCELLED, Code.REPLACED)


class Sign(Protocol):
    """The fields of `Alive.msg` that tell of a node's arbiter."""

    node: str
    process: str
    state: str
    recovering: bool
    commander: str
    starts: int
    ended: str
    verdict_code: int
    verdict: str


class Ending(NamedTuple):
    """How a commander ended."""

    commander: str
    code: int
    message: str


class Activity:
    """Follows the signs of the nodes that command a robot. No press on the page changes it.

    Args:
        nodes: Those nodes. One that passes on another's commands comes after that one.
        doings: What to call the work of a commander, by its name. Any other keeps its name.

    Attributes:
        starts: Changes whenever another commander is put in charge.
        silent: The nodes that are not heard at present, which the caller sets.
    """

    def __init__(self, nodes: Sequence[str], doings: Mapping[str, str]) -> None:
        self._nodes, self._doings = nodes, doings
        self._signs: dict[str, Sign] = {}
        self._endings: dict[str, Ending] = {}
        """Each node's last, with the newest at the end."""
        self._progress: dict[str, str] = {}
        self._started_last = ""
        """The node whose job is the newest."""
        self.starts = 0
        self.silent: Collection[str] = ()

    def hear(self, sign: Sign) -> None:
        """Take any node's sign of life."""
        if sign.node not in self._nodes:
            return
        before, self._signs[sign.node] = self._signs.get(sign.node), sign
        ending = Ending(sign.ended, sign.verdict_code, sign.verdict)
        is_known = before is not None and before.process == sign.process
        has_started = sign.starts != before.starts if before and is_known else sign.commander
        if has_started and not self._is_relayed(sign):
            self.starts, self._started_last = self.starts + 1, sign.node
        if before is None:
            if sign.ended and not sign.commander:
                # Old endings come in any order. The last node is the one that moved the robot last.
                known = self._endings | {sign.node: ending}
                self._endings = {node: known[node] for node in self._nodes if node in known}
        elif not is_known:
            if before.commander:
                lost = Ending(before.commander, Code.UNAVAILABLE, f"{sign.node} was started again")
                self._end(sign.node, lost)
        elif (before.starts, before.commander) != (sign.starts, sign.commander):
            if not sign.commander:
                self._end(sign.node, ending)
            elif before.commander != sign.commander:
                self._progress.pop(before.commander, None)

    def hear_progress(self, commander: str, words: str) -> None:
        """Take an action's feedback, which is shown for as long as that action is in charge."""
        self._progress[commander] = words

    def commander_of(self, node: str) -> str:
        """What a node that is heard has in charge, or empty text."""
        return next((sign.commander for sign in self._heard if sign.node == node), "")

    @property
    def commander(self) -> str:
        """What is in charge of the robot, or empty text."""
        return sign.commander if (sign := self._in_charge) else ""

    @property
    def state(self) -> str:
        """The arbiter's state, "stalled" while it refuses motion after a stall, or "unknown"."""
        if sign := self._in_charge:
            return sign.state
        if not self._heard or self._lost:
            return "unknown"
        return "stalled" if self._stalled else self._heard[0].state

    @property
    def ending(self) -> Ending | None:
        """How the last job ended, according to the first node that ran it. None while one runs."""
        if self._in_charge or self._lost or not self._endings:
            return None
        *_, newest = self._endings.values()
        accounts = filter(None, map(self._endings.get, self._nodes))
        return next(each for each in accounts if each.commander == newest.commander)

    @property
    def good(self) -> bool:
        """Whether `words` tell of no fault."""
        failed = self.ending is not None and self.ending.code not in NO_FAULT
        return not (failed or self._lost or self._stalled)

    @property
    def words(self) -> str:
        """The same in sentences, for the bar."""
        said = [f"{node} was stalled, and refuses motion for a moment." for node in self._stalled]
        if lost := self._lost:
            said.append(f"{lost.node} fell silent while it ran {lost.commander}.")
        elif (sign := self._in_charge) and sign.state != State.RUNNING.value:
            said.append("Braking.")
        elif sign:
            doing = self._doings.get(sign.commander, f"Running {sign.commander}")
            progress = self._progress.get(sign.commander)
            said.append(f"{doing}: {progress}." if progress else f"{doing}.")
        elif ending := self.ending:
            outcome = "ended" if ending.code in NO_FAULT else "failed"
            said.append(f"Last job ({ending.commander}) {outcome}: {ending.message}.")
        return " ".join(said)

    @property
    def _heard(self) -> list[Sign]:
        nodes = (node for node in self._nodes if node not in self.silent)
        return [self._signs[node] for node in nodes if node in self._signs]

    @property
    def _in_charge(self) -> Sign | None:
        return next((sign for sign in self._heard if sign.commander), None)

    @property
    def _stalled(self) -> list[str]:
        return [sign.node for sign in self._heard if sign.recovering]

    @property
    def _lost(self) -> Sign | None:
        """The last sign of a node that fell silent in a job, unless another job has begun since."""
        newest = self._signs.get(self._started_last)
        return newest if newest and newest.commander and newest.node in self.silent else None

    def _is_relayed(self, sign: Sign) -> bool:
        """Whether a node's latest commander only passes on that of a node before it."""
        earlier = map(self._signs.get, self._nodes[: self._nodes.index(sign.node)])
        name = sign.commander or sign.ended
        return any(name == (each.commander or each.ended) for each in earlier if each)

    def _end(self, node: str, ending: Ending) -> None:
        self._endings.pop(node, None)
        self._endings[node] = ending
        self._progress.pop(ending.commander, None)
