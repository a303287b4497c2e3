"""Print the path of a robot's saved rviz view, or of a copy whose frames have a prefix."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from ament_index_python.packages import get_package_share_directory

from swinglab.cli.console import run_app
from swinglab.errors import InputError
from swinglab.files import read_text, write_text
from swinglab.robots import ROBOT_CHOICES

app = typer.Typer(add_completion=False)


def _prefixed(setting: Any, prefix: str, key: str = "") -> Any:
    if isinstance(setting, dict):
        return {name: _prefixed(value, prefix, name) for name, value in setting.items()}
    if isinstance(setting, list):
        return [_prefixed(item, prefix) for item in setting]
    if key == "TF Prefix":
        return (prefix + setting).removesuffix("/")
    return prefix + setting if key.endswith(" Frame") and setting != "<Fixed Frame>" else setting


@app.command(help=__doc__)
def rviz_view(
    robot: Annotated[str, typer.Argument(help=f"all, nav2, {ROBOT_CHOICES}")],
    frame_prefix: Annotated[
        str,
        typer.Option(help="Such as left/", envvar="SWINGLAB_VIEW_FRAME_PREFIX", show_envvar=False),
    ] = "",
) -> None:
    path = Path(get_package_share_directory("swinglab_bringup"), "config", "rviz", f"{robot}.rviz")
    view = yaml.safe_load(read_text(path))
    if frame_prefix:
        if not frame_prefix.endswith("/"):
            raise InputError(f"frame_prefix is '{frame_prefix}', but rviz needs it to end in /")
        home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
        path = home / "swinglab" / f"{frame_prefix.replace('/', '_')}{robot}.rviz"
        write_text(path, yaml.safe_dump(_prefixed(view, frame_prefix), sort_keys=False))
    print(path, end="")


def main() -> None:
    run_app(lambda: app, "rviz_view")
