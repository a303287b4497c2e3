"""Takes the same command line as `ros2 launch`: a package and a file in it, or a path."""

import argparse
import asyncio
import signal
import sys
from pathlib import Path

from workspace.launcher.description import Description, parse
from workspace.launcher.substitutions import LaunchError, find_share
from workspace.launcher.supervisor import log, supervise


def _locate(names: list[str]) -> Path:
    if len(names) == 1:
        return Path(names[0])
    found = list(Path(find_share(names[0])).rglob(names[1])) if len(names) == 2 else []
    if not found:
        raise LaunchError(f"no launch file matches '{' '.join(names)}'")
    return found[0]


def _show_arguments(file: Path) -> None:
    for argument in parse(file).findall("arg"):
        choices = "|".join(choice.attrib["value"] for choice in argument)
        print(f"{argument.get('name')}:={choices or '...'} (default '{argument.get('default')}')")
        print(f"    {argument.get('description', '')}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="launch", description=__doc__)
    parser.add_argument("words", nargs="+", metavar="[PACKAGE] FILE [name:=value]")
    parser.add_argument("-s", "--show-args", action="store_true", help="list the arguments")
    options = parser.parse_intermixed_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        file = _locate([word for word in options.words if ":=" not in word])
        if options.show_args:
            _show_arguments(file)
            return 0
        arguments = dict(word.split(":=", 1) for word in options.words if ":=" in word)
        description = Description(file, arguments)
        for line in description.log:
            log(f"[INFO] [launch.user]: {line}")
        if skipped := sorted({program.label for program in description.skipped}):
            log(f"[INFO] [launch]: skipping {' and '.join(skipped)}: not installed")
        return 0 if asyncio.run(supervise(description.programs)) else 1
    except LaunchError as error:
        print(f"[ERROR] [launch]: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
