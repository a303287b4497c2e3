"""The Bode plot of an identification, and its prediction of held-out motion."""

import numpy as np
from matplotlib.figure import Figure

from swinglab.batter.estimation.frequency_response import measured_response, modelled_response
from swinglab.batter.estimation.identification import Identification
from swinglab.batter.model.rig import JOINTS
from swinglab.files import FilePath
from swinglab.fitting.plot import draw_prediction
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
    for joint, (name, (gain, phase)) in enumerate(zip(JOINTS, columns, strict=True)):
        fit, frequencies = identification.joints[joint], np.geomspace(0.15, 10, 300)
        modelled = modelled_response(identification, joint, frequencies)
        measured = [measured_response(identification, joint, log) for log in identification.logs]
        bands, responses = map(np.concatenate, zip(*measured, strict=True))
        curves = (
            (frequencies, modelled, "-", "tab:blue", "second-order model"),
            (bands, responses, "o", "tab:red", "measured"),
        )
        for hertz, response, style, colour, label in curves:
            look = {"color": colour, "markerfacecolor": "none", "label": label}
            gain.semilogx(hertz, 20 * np.log10(np.abs(response)), style, **look)
            phase.semilogx(hertz, np.degrees(np.angle(1j * response)) - 90, style, **look)
        delay = f"{fit.delay * 1e3:.1f} ± {fit.sigmas['delay'] * 1e3:.1f} ms"
        gain.set_title(f"{name}: {fit.torque_per_amp:.3f} N m/A, delay {delay}")
        phase.set(xlabel="frequency (Hz)", yticks=range(-225, 1, 45))
        phase.set_xticks([0.2, 0.5, 1, 2, 5, 10], ["0.2", "0.5", "1", "2", "5", "10"])
        for chart in (gain, phase):
            chart.grid(which="both", alpha=0.3)
    columns[0][0].set_ylabel("angle over current (dB of rad/A)")
    columns[0][1].set_ylabel("phase (°)")
    columns[0][0].legend(loc="lower left")
    return finished(charts[0], path)


def plot_identification(identification: Identification, path: FilePath | None = None) -> Figure:
    """The Bode plot, above the prediction of the motion that was held out."""
    parts = new_figure(10, 9.5).subfigures(2, 1, squeeze=False, height_ratios=(5.5, 4))
    above, below = parts[:, 0]
    charts = above.subplots(2, 2, sharex=True, sharey="row", squeeze=False)
    plot_bode(identification, axes=charts)
    draw_prediction(identification.fit, list(below.subplots(2, sharex=True)))
    return finished(charts[0, 0], path)
