"""The snakeboard: its dynamics, gaits, planners and controllers."""

from typing import TYPE_CHECKING

from swinglab.exports import lazy_exports

if TYPE_CHECKING:
    from swinglab.snakeboard.board import Board, Ground, Limits, Noise, State
    from swinglab.snakeboard.controls import read_controls
    from swinglab.snakeboard.gait import Gait
    from swinglab.snakeboard.pictures.films import film_ride
    from swinglab.snakeboard.pictures.plots import plot_overlay, plot_ride
    from swinglab.snakeboard.ride import Ride
    from swinglab.snakeboard.simulation import simulate

__all__ = [
    "Board",
    "Gait",
    "Ground",
    "Limits",
    "Noise",
    "Ride",
    "State",
    "film_ride",
    "plot_overlay",
    "plot_ride",
    "read_controls",
    "simulate",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "board": ("Board", "Ground", "Limits", "Noise", "State"),
        "controls": ("read_controls",),
        "gait": ("Gait",),
        "pictures.films": ("film_ride",),
        "pictures.plots": ("plot_overlay", "plot_ride"),
        "ride": ("Ride",),
        "simulation": ("simulate",),
    },
)
