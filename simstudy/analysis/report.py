"""One self-contained HTML page: aims, data, methods, measures and results."""

import base64
import io
import os
import shlex
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr

from simstudy.analysis import design
from simstudy.analysis.caveats import caveat_texts
from simstudy.analysis.contrasts import Versus
from simstudy.analysis.figures import plot, write_figure
from simstudy.analysis.formats import Table
from simstudy.analysis.gene_list import top_genes
from simstudy.analysis.rerun import scenario_toml
from simstudy.analysis.summary import Measures, measure_names
from simstudy.analysis.tables import build_table
from simstudy.analysis.verdict import verdict_of
from simstudy.cube import by_traceback, failures
from simstudy.errors import InputError
from simstudy.files import check_writable, replacing
from simstudy.wording import replay_command, value_text

# More than this would make a page that nobody reads and that a browser is slow to open.
MOST_BLOCKS, MOST_LISTED, MOST_GENES = 40, 20, 50


@dataclass(frozen=True)
class Image:
    address: str  # the picture itself, as a data URL
    inches: float


@dataclass(frozen=True)
class Exhibit:
    """One heading of the results, with what stands under it."""

    heading: str
    image: Image | None = None
    table: Table | None = None


def write_report(
    cube: xr.Dataset,
    path: str | os.PathLike[str],
    measures: Measures = None,
    versus: Versus | None = None,
    cube_path: str | None = None,
) -> None:
    """Write the page. `cube_path` is what the commands that it shows call the cube's file."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} is no name for a web page. End it in .html.")
    check_writable(path)
    record, verdict = design.record(cube), verdict_of(cube)
    if verdict and measures is None:  # without the seconds, a second run writes the same page
        measures = [name for name in measure_names(cube) if name != "seconds"]
    template = jinja2.Environment(
        loader=jinja2.PackageLoader("simstudy.analysis", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("selection.html" if verdict else "report.html")
    page = template.render(
        title=design.title(cube),
        record=record,
        verdict=verdict,
        caveats=[] if verdict else caveat_texts(cube),
        factors=_factors(cube),
        data=record.get("prose", {}).get("data", ""),
        methods=record.get("prose", {}).get("methods", ""),
        measures={
            name: cube[name].attrs.get("long_name", "") for name in measure_names(cube, measures)
        },
        opening=_opening(cube) if verdict and "gene" in cube.dims else [],
        exhibits=_exhibits(cube, measures, versus),
        failures=_failures(cube, cube_path or f"{record['name']}.nc"),
        missed=(record["target_mcse"] or {}).get("missed", []),
        scenario=scenario_toml(cube),
        rerun=shlex.join(["simstudy", "sweep", f"{record['name']}-again.toml"]),
        place_text=design.place_text,
        most=MOST_LISTED,
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _opening(cube: xr.Dataset) -> list[Exhibit]:
    """What follows the verdict of a cube that `select` made."""
    return [
        Exhibit("The selected genes", table=top_genes(cube, MOST_GENES)),
        Exhibit("How well they predict", _image(cube)),
    ]


def _exhibits(cube: xr.Dataset, measures: Measures, versus: Versus | None) -> list[Exhibit]:
    if verdict_of(cube) and "gene" in cube.dims:
        return [Exhibit("The cross-validation", table=_table(cube, measures, versus))]
    # The panels of a figure share their axes, which `seconds` lacks in error curves.
    drawn = None if design.is_curves(cube) else measures
    exhibits = [Exhibit("Means", _image(cube, measures=drawn), _table(cube, measures))]
    if versus is not None:
        table = _table(cube, measures, versus)
        exhibits.append(Exhibit("Contrasts", _image(cube, measures=drawn, versus=versus), table))
    if "true_error" in cube and "error" in cube:
        exhibits.append(Exhibit("Estimated against true error", _image(cube, kind="calibration")))
    if "selection_count" in cube:
        exhibits.append(Exhibit("How often genes were selected", _image(cube, kind="frequency")))
    return exhibits


def _image(cube: xr.Dataset, **options: Any) -> Image:
    figure, svg = plot(cube, **options), io.BytesIO()
    write_figure(figure, svg, "svg")
    encoded = base64.b64encode(svg.getvalue()).decode()
    return Image(f"data:image/svg+xml;base64,{encoded}", figure.get_figwidth())


def _table(cube: xr.Dataset, measures: Measures, versus: Versus | None = None) -> Table:
    table = build_table(cube, measures, versus)
    if len(table.blocks) <= MOST_BLOCKS:
        return table
    note = (
        f"These are the first {MOST_BLOCKS} of {len(table.blocks):,} tables. The command "
        "simstudy summary prints them all, and --where chooses among them."
    )
    return replace(table, blocks=table.blocks[:MOST_BLOCKS], notes=[note, *table.notes])


def _factors(cube: xr.Dataset) -> dict[str, list[str]]:
    """Each swept setting's levels, with the value behind a level that has a name."""
    factors = defaultdict(list)
    for setting in design.record(cube)["levels"]:
        for level in design.level_values(cube, setting).items():
            name, value = map(value_text, level)
            obvious = value in (name, "none", f"[{name}, {name}]")
            factors[setting].append(name if obvious else f"{name} = {value}")
    return dict(factors)


def _failures(cube: xr.Dataset, cube_path: str) -> list[dict[str, Any]]:
    """Each distinct traceback, how many results it ended, and the command that repeats one."""
    return [
        {"traceback": text, "count": len(places), "replay": replay_command(cube_path, places[0])}
        for text, places in by_traceback(failures(cube)).items()
    ]
