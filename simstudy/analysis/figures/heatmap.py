"""The mean of a measure over two settings."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from simstudy.analysis import design
from simstudy.analysis.figures import levels, panels
from simstudy.analysis.figures.canvas import Canvas, text_width, wrap
from simstudy.analysis.figures.panels import View
from simstudy.analysis.rounding import rounder
from simstudy.errors import InputError

MOST_LEVELS = 30
MOST_WRITTEN = 150  # tiles in a figure beyond which none has its value written on it
TILE_FONT = 7.0


def draw(canvas: Canvas, view: View) -> None:
    cube, found = view.cube, view.estimates(default_count=1)
    free = panels.by_level_count(found, taken=(view.x, view.y))
    x, y = (given or (free.pop(0) if free else "") for given in (view.x, view.y))
    if not (x and y) or x == y:
        raise InputError(
            "a heat map needs two different dimensions, and the cube has "
            f"{', '.join(panels.dimensions(found)) or 'none'}. Name two, or draw another kind."
        )
    canvas.notes.append(view.key(found))
    if (found["n"].values == 0).any():
        canvas.notes.append("Hatched tiles have no value.")
    found = panels.thinned(canvas, panels.thinned(canvas, found, x, MOST_LEVELS), y, MOST_LEVELS)
    measures = design.labels(found, "measure")
    others = [dim for dim in panels.dimensions(found) if dim not in (x, y)]
    facets = panels.facets(canvas, found, others, max(1, 12 // len(measures)))

    across, up = found.sizes[x], found.sizes[y]
    written = across * up * len(facets) * len(measures) <= MOST_WRITTEN
    if written and (found["n"].values > 1).any():
        canvas.notes.append("± is the Monte Carlo standard error.")
    tile = (0.55, 0.36) if written else (levels.LEVEL_WIDTH, 0.16)
    size = (max(2.2, across * tile[0]), max(1.3, up * tile[1]))
    columns = max(1, min(3, int(8 / (size[0] + 1))))
    colours = colormaps["PuOr_r" if view.baseline else "cividis"]
    for i, measure in enumerate(measures):
        means = found["mean"].sel(measure=measure).values
        scale = _scale(means[np.isfinite(means)], centred=bool(view.baseline))
        for j, facet in enumerate(facets):
            new_row = (j if len(facets) > 1 else i) % columns == 0
            axes = canvas.panel(size, panels.facet_title(cube, facet), new_row)
            shown = found.sel({**facet, "measure": measure}).transpose(y, x)
            axes.patch.set(hatch="////", edgecolor="#bbbbbb")
            edges = np.arange(across + 1) - 0.5, np.arange(up + 1) - 0.5
            mesh = axes.pcolormesh(*edges, shown["mean"].values, cmap=colours, norm=scale)
            levels.category_axis(axes, cube, x, design.labels(found, x))
            axes.set_yticks(range(up), levels.level_labels(cube, y, design.labels(found, y)))
            levels.label_y(axes, design.dimension_label(y, cube))
            bar = axes.inset_axes((1 + 0.08 / size[0], 0, 0.1 / size[0], 1))
            label = wrap(view.measure_label(measure), size[1])
            canvas.figure.colorbar(mesh, cax=bar, label=label)
            for (row, column), mean in np.ndenumerate(shown["mean"].values):
                if written and np.isfinite(mean):
                    dark = np.dot(colours(scale(mean))[:3], (0.3, 0.59, 0.11)) < 0.5
                    mcse = float(shown["mcse"].values[row, column])
                    _write_on_tile(axes, (column, row), mean, mcse, size[0] / across, dark)


def _scale(means: np.ndarray, centred: bool) -> Normalize:
    low, high = (means.min(), means.max()) if means.size else (0, 1)
    if centred:
        high = max(-low, high) or 1
        return Normalize(-high, high)
    return Normalize(low, high if high > low else low + 1)


def _write_on_tile(
    axes: Axes, at: tuple[int, int], mean: float, mcse: float, width: float, dark: bool
) -> None:
    write = rounder(mean, mcse)
    lines = [write(mean), f"±{write(mcse)}"] if np.isfinite(mcse) else [write(mean)]
    size = TILE_FONT * min(1, 0.95 * width / max(text_width(line, TILE_FONT) for line in lines))
    colour = "white" if dark else "black"
    axes.text(*at, "\n".join(lines), size=size, ha="center", va="center", color=colour)
