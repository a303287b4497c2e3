"""Text, tables and plots for the control panel."""

import html
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import viser

from swinglab.dashboard.typed import typed_number

INK, BLUE, GREEN, RED = "#343a40", "#1c7ed6", "#2b8a3e", "#c92a2a"


def move_slider(slider: Any, value: float) -> None:
    """As near to `value` as its range allows."""
    slider.value = min(max(value, slider.min), slider.max)


class NumberField:
    """A number that a press reads. viser's own would keep its last value when it is emptied.

    `bounds` are those of `checked`.
    """

    def __init__(
        self,
        gui: viser.GuiApi,
        label: str,
        value: float | None,
        hint: str | None = None,
        **bounds: Any,
    ) -> None:
        self.control: Any = gui.add_text(label, "", hint=hint)
        self._bounds = bounds
        self.fill(value)

    def read(self) -> float:
        """Raises an InputError unless the field holds a number within its bounds."""
        return typed_number(self.control.label, self.control.value, **self._bounds)

    def fill(self, value: float | None) -> None:
        self.control.value = "" if value is None else f"{value:g}"


class Text:
    """A line of the panel. Its words come from other nodes, so they are escaped.

    With `lines` it keeps that height, and scrolls, so that it never moves the controls below it.
    """

    def __init__(self, gui: viser.GuiApi, text: str = "", lines: int = 0) -> None:
        self._handle, self._stale = gui.add_html(""), False
        self._size = f"height:{1.4 * lines + 0.6:g}em;overflow-y:auto;" if lines else ""
        self.show(text)

    @property
    def stale(self) -> bool:
        """Whether it is greyed out, as its source has fallen silent."""
        return self._stale

    @stale.setter
    def stale(self, stale: bool) -> None:
        if stale != self._stale:
            self._stale = stale
            self._set(*self._shown)

    def show(self, text: str, colour: str = INK) -> None:
        self._set(html.escape(text), f"color:{colour};white-space:pre-line")

    def show_table(self, head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        def line(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        body = line("th", head) + "".join(line("td", row) for row in rows)
        self._set(f'<table style="width:100%;text-align:right">{body}</table>', f"color:{INK}")

    def _set(self, content: str, style: str) -> None:
        self._shown = content, style
        style += ";opacity:0.35;filter:grayscale(1)" * self._stale
        look = f"padding:0 0.75em 0.6em;font-size:0.85em;line-height:1.4;{self._size}{style}"
        self._handle.content = f'<div style="{look}">{content}</div>'


class Plot:
    """One curve, of at most the last `points` points. It is hidden until it has two."""

    def __init__(
        self,
        gui: viser.GuiApi,
        x_label: str,
        y_label: str,
        points: int,
        log: bool = False,
        dots: bool = False,
    ) -> None:
        self._points: deque[tuple[float, float]] = deque(maxlen=points)
        self._changed = False
        whole: Any = {"incrs": [1, 2, 5, 10]} if dots else {}  # dots are counted
        self._handle = gui.add_uplot(
            (np.arange(2.0), np.ones(2)),  # given no points, viser loses the x axis for good
            ({}, {"stroke": BLUE, "width": 2, "points": {"show": dots, "size": 7}}),
            scales={"x": {"time": False}, "y": {"distr": 3 if log else 1}},
            axes=({"label": x_label, "size": 28, "labelSize": 18} | whole, {"label": y_label}),
            legend={"show": False},
            height=170,
            padding=(12, 16, 0, 0),
            visible=False,
        )

    def add(self, x: float, y: float) -> None:
        if np.isfinite([x, y]).all() and (not self._points or x > self._points[-1][0]):
            self._points.append((x, y))
            self._changed = True

    def clear(self) -> None:
        self._points.clear()
        self._changed = True

    def draw(self) -> None:
        self._handle.visible = len(self._points) >= 2
        if self._changed and self._handle.visible:
            self._handle.data = tuple(np.array(self._points).T.copy())
            self._changed = False
