"""The `swinglab snakeboard` commands."""

import typer

from swinglab.cli import handheld
from swinglab.cli.snakeboard import drive, emulate, identify, plan, simulate, study, sweep, trial

app = typer.Typer(
    no_args_is_help=True, help="Ride a snakeboard, plan its moves and study its gaits."
)
app.command("simulate")(simulate.simulate)
app.command("plan")(plan.plan)
app.command("drive")(drive.drive)
app.command("identify")(identify.identify)
app.command("trial")(trial.trial)
app.command("sweep")(sweep.sweep)
app.command("study")(study.study)
app.command("emulate")(emulate.emulate)
app.add_typer(handheld.app, name="handheld")
