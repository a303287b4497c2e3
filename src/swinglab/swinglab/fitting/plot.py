"""A fit's prediction of the data that it was not given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from swinglab.files import FilePath
from swinglab.fitting.result import Fit
from swinglab.pictures import finished, new_figure

_MOST_SEGMENTS = 12


def plot_prediction(fit: Fit, path: FilePath | None = None) -> Figure:
    """Draw each channel's held-out readings, with the stated and the fitted values' predictions."""
    count = len(fit.errors)
    axes = new_figure(10, 1 + 1.6 * count).subplots(count, sharex=True, squeeze=False)[:, 0]
    draw_prediction(fit, list(axes))
    return finished(axes[0], path)


def draw_prediction(fit: Fit, axes: Sequence[Any]) -> None:
    """Draw into one of `axes` for each channel. The segments are laid end to end."""
    shown = fit.held_out[:: -(-len(fit.held_out) // _MOST_SEGMENTS)]
    errors = fit.errors
    columns = [c for c, channel in enumerate(fit.channels) if channel.name in errors]
    for panel, column in zip(axes, columns, strict=True):
        channel, start = fit.channels[column], 0.0
        for each in shown:
            times = start + each.segment.times - each.segment.times[0]
            measured = each.segment.measured[:, column]
            present = np.isfinite(measured)
            lines = [
                *panel.plot(times[present], measured[present], color="0.65", linewidth=3),
                *panel.plot(times[present], each.fitted[present, column], "C0", linewidth=1.2),
                *panel.plot(times[present], each.stated[present, column], "C1--", linewidth=1),
            ]
            panel.axvline(start, color="0.85", linewidth=0.8, zorder=0)
            start = times[-1]
        # A prediction that runs away must not flatten the readings.
        readings = np.concatenate([each.segment.measured[:, column] for each in shown])
        if np.isfinite(readings).any():
            low, high = np.nanmin(readings), np.nanmax(readings)
            margin = max(0.3 * (high - low), channel.resolution)
            panel.set_ylim(low - margin, high + margin)
        stated, fitted = errors[channel.name]
        panel.set_ylabel(channel.unit)
        panel.set_title(
            f"{channel.name}: RMS error {fitted:.2g} fitted, {stated:.2g} stated",
            loc="left",
            fontsize="medium",
        )
    axes[0].legend(lines, ["measured", "fitted", "stated"], ncols=3, loc="upper right")
    axes[-1].set_xlabel("Held-out segments, end to end (s)")
