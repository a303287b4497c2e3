"""`swinglab tail`."""

import typer

from swinglab.cli.tail.compare import compare
from swinglab.cli.tail.emulate import emulate
from swinglab.cli.tail.identify import identify
from swinglab.cli.tail.replay import replay
from swinglab.cli.tail.search import search
from swinglab.cli.tail.simulate import simulate
from swinglab.cli.tail.survey import survey
from swinglab.cli.tail.trial import trial

app = typer.Typer(no_args_is_help=True, help="Simulate the tail and search for its controllers.")
for command in (simulate, search, replay, survey, trial, compare, identify, emulate):
    app.command()(command)
