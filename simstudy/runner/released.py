"""The keys of format 1, which hashed every setting of version 0.1.0 and the record's layout.

Such a result is still good for a cell whose identity names only those settings, with equal values.
Any other name is a later setting that acts, or marks a change in the cell's numbers.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from simstudy.cube import is_of_first_release
from simstudy.runner.records import Fields, fields_of
from simstudy.runner.work import Work, key_of
from simstudy.scenario.settings import SECTIONS
from simstudy.settings import plain

# Only those of a simulation matter as defaults: real data had them too.
_SETTINGS: dict[str, Any] = {
    "resample": "genes",
    "samples_per_class": [10, 10],
    "total_genes": 200,
    "true_genes": 20,
    "snr": [0.5, 1.0],
    "direction": "up",
    "shared_variance": 0.5,
    "outliers": 0.0,
    "mislabelled": 0.0,
    **dict.fromkeys(("label_column", "classes", "orientation", "ignore", "transform")),
    **dict.fromkeys(("standardize_samples", "selector", "f", "C", "c_grid", "size_rule")),
    **dict.fromkeys(("prefilter", "classifier", "protocol", "folds", "inner_folds")),
    **dict.fromkeys(("estimators", "test_fraction", "bootstraps")),
}
_VARIABLES = {
    *("seconds", "error", "balanced_error", "genes", "ngenes", "te", "fdr", "ngenes90", "te90"),
    *("fdr90", "list_fdr", "recall", "true_error", "stability", "selection_count", "is_true"),
}


def matches(work: Work, cells: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, str, Fields]]:
    """Of a journal's old (key, identity), those that the work can use: new key, old key, fields."""
    stored = list(_intact(cells))
    if not stored:
        return
    wanted: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for key, text in zip(work.keys, work.identities, strict=True):
        if key and text:
            wanted[tuple(json.loads(text)["settings"])].add(key)
    for old, identity in stored:
        fields, settings = fields_of(identity.pop("fields")), identity["settings"]
        for names, keys in wanted.items():
            then = {name: settings[name] for name in names if name in settings}
            if (key := key_of(identity | {"settings": then})) in keys:
                yield key, old, fields


def old_key(work: Work, index: int, provenance: Mapping[str, Any]) -> str | None:
    """The key that a cell would have in the cube of this provenance, if 0.1.0 made that."""
    if not (is_of_first_release(provenance) and (text := work.identities[index])):
        return None
    identity, recipe = json.loads(text), work.recipes[index]
    if not identity["settings"].keys() <= _SETTINGS.keys():
        return None
    cell, scenario = recipe.cell, provenance["scenario"]
    # The settings that had no effect are the cube's, or if it swept them, the cell's.
    own = vars(cell.data) | vars(cell.selection) | vars(cell.protocol)
    fixed = {name: value for table in SECTIONS for name, value in scenario.get(table, {}).items()}
    ignored = () if cell.data.simulated else ("samples_per_class", *cell.data.foreign)
    known = {name: plain(value) for name, value in own.items() if name not in ignored} | fixed
    settings = {name: known.get(name, default) for name, default in _SETTINGS.items()}
    fields = [field for field in recipe.fields if field[0] in _VARIABLES]
    return key_of(identity | {"settings": settings | identity["settings"], "fields": fields})


def _intact(cells: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, text in cells:
        with suppress(TypeError, ValueError):
            if key_of(identity := json.loads(text)) == key:
                yield key, identity
