"""A work's results in a journal: which are there to be reused, and adding new ones."""

import logging
from collections import defaultdict
from collections.abc import Mapping

from simstudy.cube import DONE
from simstudy.runner import released
from simstudy.runner.journal import Journal
from simstudy.runner.records import Fields, record_type
from simstudy.runner.results import Results
from simstudy.runner.schedule import Costs
from simstudy.runner.work import Work

log = logging.getLogger("simstudy")

_READ_BYTES = 2**20


class Stored:
    def __init__(self, work: Work, journal: Journal) -> None:
        self._work, self.journal = work, journal
        # For each cell's key: the keys that its records lie under, and their fields.
        self._layouts: dict[str, dict[str, Fields]] = defaultdict(dict)
        found = [*journal.layouts(), *released.matches(work, journal.cells_of_format_1())]
        for cell, key, fields in found:
            self._layouts[cell][key] = fields

    def forget(self) -> None:
        """Drop every result of the work's cells, so that none can be mixed with fresh ones."""
        cells = self._layouts.keys() & self._work.keys
        self.journal.remove([key for cell in cells for key in self._layouts[cell]])

    def restore(self, results: Results, replicates: range, costs: Costs) -> None:
        """Take these replicates of every cell, as far as the journal has them."""
        damaged = self.journal.damaged_results
        for index, cell in enumerate(self._work.keys):
            layouts = self._layouts.get(cell or "", {}).items()
            for key, fields in sorted(layouts, key=lambda layout: -len(layout[1])):  # fullest first
                if not self._will_do(index, fields):
                    continue
                batch = max(1, _READ_BYTES // record_type(fields).itemsize)
                for found in self.journal.read(key, replicates, batch):
                    status = results.status[index]
                    records = {n: record for n, record in found.items() if status[n] != DONE}
                    results.store(index, records, fields, reused=True)
                    costs.observe(index, results.values["seconds"][index, list(records)])
        if damaged := self.journal.damaged_results - damaged:
            log.warning(
                "%d of the journal's results are damaged, and will be computed again.", damaged
            )

    def add(self, index: int, records: Mapping[int, bytes]) -> None:
        cell, fields = self._work.keys[index], self._work.recipes[index].fields
        if not (cell and (identity := self._work.identities[index]) and records):
            return
        layouts = self._layouts[cell]
        key = next((key for key, known in layouts.items() if known == fields), None)
        if key is None:
            key = self.journal.describe(cell, fields, identity)
            layouts[key] = fields
        self.journal.add(key, records)

    def _will_do(self, index: int, fields: Fields) -> bool:
        """Older records may lack a variable, if it can be NaN and no target waits for it."""
        wanted = self._work.recipes[index].fields
        needed = {name for name, _, _ in fields}.union(self._work.scenario.target_mcse)
        return all(kind == "<f8" and name not in needed for name, kind, _ in {*wanted} - {*fields})
