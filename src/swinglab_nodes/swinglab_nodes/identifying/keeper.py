"""Puts a fit into a node's settings, and keeps it for the next launch."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic

from swinglab.config import RobotConfig
from swinglab.errors import SwinglabError
from swinglab.fitting.fit_file import FitFile, FittedValues
from swinglab.parameters import P
from swinglab_nodes.base.node import RobotNode


class FitKeeper(Generic[P]):
    """Make it before anything reads the node's `settings`, since it applies the kept fit to them.

    `model` and `hidden` are as in `FitFile`. `stated` are the settings without a fit, from which
    each new fit starts. Each of `listeners` is called once a new fit is in the settings.
    """

    def __init__(
        self,
        node: RobotNode[P],
        config: RobotConfig,
        model: tuple[str, ...],
        hidden: tuple[str, ...] = (),
    ) -> None:
        self._node, self.stated = node, node.settings
        self.listeners: list[Callable[[], object]] = []
        launch, namespace = node.launch_settings, node.get_namespace()
        kind, *details = launch.hardware.split() or ["external"]
        if kind != "ros2_control":  # The launch gives the plugin whether or not it is in use.
            details = []
        if kind != "sim" and node.sim_time:
            kind += "-sim"
        hardware = " ".join([kind, *details])
        self._file = FitFile(
            config, self.stated, model, hidden, launch.params_file, namespace, hardware
        )
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / "swinglab"
        name = namespace.strip("/").replace("/", "-") or config.robot
        self.path = folder / f"{name}-{kind}-fit.yaml"
        self.reload()

    def reload(self) -> None:
        """Use the kept fit, if there is one and it was made for this robot."""
        log, source = self._node.get_logger(), self._node.launch_settings.params_file
        if not os.path.isfile(self.path):  # noqa: PTH113 - Path's raises in a closed folder.
            return
        if source and self.path.samefile(Path(source).expanduser()):
            return
        try:
            self.use(self._file.load(self.path))
        except SwinglabError as error:
            log.warning(f"the kept fit is not used: {error}; restore that, or run identify again")
        else:
            log.info(f"using the fit in {self.path}; delete that file to use the stated values")

    def use(self, fit: FittedValues) -> None:
        """Nothing of an earlier fit stays, but the live parameters keep their present values."""
        specs, present = self.stated.specs(), self._node.settings.flat()
        live = {name: value for name, value in present.items() if specs[name].live}
        self._node.settings = fit.applied_to(self.stated.updated(live))
        for listener in self.listeners:
            listener()

    def keep(self, fit: FittedValues) -> Path | None:
        """Write the fit to `path`. An earlier one is set aside, under the name that is returned."""
        return self._file.save(self.path, fit)
