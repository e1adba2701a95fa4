"""The frame that all figures share: a title, a legend, panels and notes.

Panels have fixed sizes, and the figure grows around their measured labels. So no label can be
clipped or run into a neighbour, however long it is.
"""

import io
import itertools
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from simstudy.analysis.figures.fonts import USUAL, without_font_warnings

# Type sizes are in points, lengths in inches.
FONT, NOTE_FONT, TITLE_FONT = 8.0, 7.5, 10.5
MARGIN, LEAST_WIDTH = 0.14, 4.6
GREY = "#444444"

_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.formatter.limits": (-5, 7),
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": FONT,
    "axes.titley": 1.0,  # saves measuring the panel at every drawing
    "font.size": FONT,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 200,
    "svg.hashsalt": "simstudy",  # the same figure gives the same file
    "text.parse_math": False,  # a $ in a name is a dollar sign
}

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers do so in grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9")
MARKERS = "os^Dv<P>Xp*h"


@contextmanager
def house_style(families: Sequence[str] = ()) -> Iterator[None]:
    """Our style for the length of a block, whatever the user's is, with fonts to fall back on."""
    style = _STYLE | {"font.family": [USUAL, *families]}
    with matplotlib.style.context(style, after_reset=True), without_font_warnings():
        yield


def series_style(index: int, **more: Any) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)], **more}


class StudyFigure(Figure):
    """A figure that notebooks can show although pyplot does not know of it."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with without_font_warnings():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


@dataclass(frozen=True)
class _Panel:
    axes: Axes
    size: tuple[float, float]


class Canvas:
    """Add panels, draw on them, then call `finish`. Use it within `house_style`."""

    def __init__(self, title: str, caveats: Sequence[str]) -> None:
        self.figure = StudyFigure(figsize=(1, 1))  # one inch, so that fractions of it are inches
        self.title = title
        self.notes: list[str] = []  # how to read the figure
        self.caveats = caveats
        self.legend_title = ""
        self.legend: dict[Artist, str] = {}
        self._rows: list[list[_Panel]] = []
        self._renderer = FigureCanvasAgg(self.figure).get_renderer()  # type: ignore[no-untyped-call]

    def panel(self, size: tuple[float, float], title: str = "", new_row: bool = False) -> Axes:
        axes = self.figure.add_axes((0, 0, *size))
        axes.set_title("\n".join(wrap(line, size[0] + 0.2) for line in title.splitlines()))
        if new_row or not self._rows:
            self._rows.append([])
        self._rows[-1].append(_Panel(axes, size))
        return axes

    def finish(self) -> Figure:
        self._align_y_labels()
        boxes, (width, body) = self._arranged()
        width = max(width, LEAST_WIDTH)
        title = self.figure.suptitle(
            wrap(self.title, width, TITLE_FONT, "bold"),
            size=TITLE_FONT,
            weight="bold",
            ha="left",
            va="bottom",
        )
        paragraphs = [" ".join(self.notes), *self.caveats]
        words = "\n".join(wrap(paragraph, width, NOTE_FONT) for paragraph in paragraphs)
        notes = self.figure.text(0, 0, words, size=NOTE_FONT, color=GREY, va="bottom")
        legend = self._add_legend(width)
        width = max(width, self._measure(legend).width if legend else 0)

        body_bottom = 2 * MARGIN + self._measure(notes).height
        legend_bottom = body_bottom + body + MARGIN / 2
        title_bottom = legend_bottom + (self._measure(legend).height if legend else 0) + MARGIN / 2
        size = np.array([width + 2 * MARGIN, title_bottom + self._measure(title).height + MARGIN])
        self.figure.set_size_inches(*size)
        notes.set_position(tuple(MARGIN / size))
        title.set_position(tuple((MARGIN, title_bottom) / size))
        if legend:
            legend.set_bbox_to_anchor(tuple((MARGIN, legend_bottom) / size))
        for axes, box in boxes.items():
            axes.set_position(Bbox(box.translated(MARGIN, body_bottom).get_points() / size))
        return self.figure

    def _measure(self, artist: Artist) -> Bbox:
        pixels = artist.get_tightbbox(self._renderer) or Bbox.unit()
        return Bbox(pixels.get_points() / self.figure.dpi)

    def _arranged(self) -> tuple[dict[Axes, Bbox], tuple[float, float]]:
        """Each panel's place, in aligned rows and columns, and the size of the whole."""
        # For each place in the grid: how far it reaches left, down, right and up from its corner.
        reach = np.zeros((len(self._rows), max(map(len, self._rows)), 4))
        for i, row in enumerate(self._rows):
            for j, panel in enumerate(row):
                reach[i, j] = np.abs(self._measure(panel.axes).extents)
        left, _, right, _ = reach.max(axis=0).T
        _, down, _, up = reach.max(axis=1)[::-1].T
        x = np.cumsum(left + right + MARGIN) - right - MARGIN
        y = np.cumsum(down + up + MARGIN) - up - MARGIN
        boxes = {
            panel.axes: Bbox.from_bounds(x[j], y[i], *panel.size)
            for i, row in enumerate(reversed(self._rows))
            for j, panel in enumerate(row)
        }
        return boxes, (x[-1] + right[-1], y[-1] + up[-1])

    def _align_y_labels(self) -> None:
        for column in itertools.zip_longest(*self._rows):
            labelled = [panel for panel in column if panel and panel.axes.get_ylabel()]
            for panel in labelled:
                self._measure(panel.axes.yaxis)  # moves the label clear of the ticks
            edges = [self._measure(panel.axes.yaxis.label).x1 for panel in labelled]
            for panel in labelled:
                panel.axes.yaxis.set_label_coords(min(edges) / panel.size[0], 0.5)

    def _add_legend(self, width: float) -> Any:
        if not self.legend:
            return None
        entry = max(map(text_width, self.legend.values())) + 0.55
        rows = -(-len(self.legend) // max(1, int(width / entry)))
        legend = self.figure.legend(
            list(self.legend),
            [""] * len(self.legend),
            title=self.legend_title,
            alignment="left",
            loc="lower left",
            ncols=-(-len(self.legend) // rows),
            borderaxespad=0,
            columnspacing=1.4,
        )
        # Set afterwards, since matplotlib leaves out a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), self.legend.values(), strict=True):
            text.set_text(label)
        return legend


def text_width(text: str, size: float = FONT, weight: str = "normal") -> float:
    return _text_width(text, size, weight, tuple(matplotlib.rcParams["font.family"]))


@lru_cache(maxsize=1024)
def _text_width(text: str, size: float, weight: str, families: tuple[str, ...]) -> float:
    font = FontProperties(family=list(families), size=size, weight=weight)
    # The allowance is for hinting, which widens small type on a grid of pixels.
    return 1.04 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def wrap(text: str, width: float, size: float = FONT, weight: str = "normal") -> str:
    """The text in lines no wider than `width`."""
    lines, letters = [text], len(text)
    while (widest := max(text_width(line, size, weight) for line in lines)) > width and letters > 1:
        letters = max(1, min(letters - 1, int(max(map(len, lines)) * width / widest)))
        lines = textwrap.wrap(text, letters, break_on_hyphens=False) or [""]
    return "\n".join(lines)
