"""The `swinglab batter` commands."""

import typer

from swinglab.cli.batter import camera, detect, hardware, identify, plan, track, trial

app = typer.Typer(no_args_is_help=True, help="See a target, plan a swing and bat a ball at it.")
app.command("plan")(plan.plan)
app.command("trial")(trial.trial)
app.command("identify")(identify.identify)
app.command("detect")(detect.detect)
app.command("fit-heights")(detect.fit_heights)
app.command("board")(camera.board)
app.command("locate")(camera.locate)
app.command("track")(track.track)
app.command("commission")(hardware.commission)
app.command("emulate")(hardware.emulate)
