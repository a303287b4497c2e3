"""The Bode plot of an identification."""

import numpy as np
from matplotlib.figure import Figure

from swinglab.batter.estimation.identification import Identification
from swinglab.batter.model.rig import JOINTS
from swinglab.files import FilePath
from swinglab.pictures import Panels, finished, new_figure, panels


def plot_bode(
    identification: Identification, path: FilePath | None = None, *, axes: Panels = None
) -> Figure:
    """Plot each joint's measured response as red circles, and its fitted model as a blue line.

    Args:
        identification: What `identify` gave.
        path: A file to save it to, ending in .png, .svg or .pdf.
        axes: Your own axes for the shoulder's and the elbow's gain and, if there are four, phase.

    Returns:
        The figure.

    Raises:
        InputError: If the file cannot be written.
    """
    own = new_figure(9, 5.5).subplots(2, 2, sharex=True, sharey="row", squeeze=False)
    charts = panels(axes, list(own.flat))
    columns = charts[::2], charts[1::2]
    for name, fit, (gain, phase) in zip(JOINTS, identification.joints, columns, strict=True):
        frequencies = np.geomspace(0.15, 10, 300)
        curves = (
            (frequencies, fit.model(frequencies), "-", "tab:blue", "second-order model"),
            (fit.frequencies, fit.response, "o", "tab:red", "measured"),
        )
        for hertz, response, style, colour, label in curves:
            look = {"color": colour, "markerfacecolor": "none", "label": label}
            gain.semilogx(hertz, 20 * np.log10(np.abs(response)), style, **look)
            phase.semilogx(hertz, np.degrees(np.angle(1j * response)) - 90, style, **look)
        gain.set_title(f"{name}: {fit.torque_per_amp:.3f} N m/A, delay {fit.delay * 1e3:.1f} ms")
        phase.set(xlabel="frequency (Hz)", yticks=range(-225, 1, 45))
        phase.set_xticks([0.2, 0.5, 1, 2, 5, 10], ["0.2", "0.5", "1", "2", "5", "10"])
        for chart in (gain, phase):
            chart.grid(which="both", alpha=0.3)
    columns[0][0].set_ylabel("angle over current (dB of rad/A)")
    columns[0][1].set_ylabel("phase (°)")
    columns[0][0].legend(loc="lower left")
    return finished(charts[0], path)
