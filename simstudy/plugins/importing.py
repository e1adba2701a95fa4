"""Importing a user's modules from copies of their source.

cloudpickle cannot stand in for this: it leaves behind a module that is imported inside a function,
and any function under `functools.cache`. The tests show both.
"""

import importlib.abc
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from simstudy.plugins.isolation import TURN


@dataclass(frozen=True)
class Module:
    file: str | None  # None for a folder without an __init__.py
    source: bytes
    folders: list[str] | None  # where a package's modules are; None for a plain module


class Importer(importlib.abc.MetaPathFinder):
    """Some modules, which Python knows by their names only inside `active`.

    So an edited file takes effect at the next sweep, and two plug-ins can each have a `utils.py`.
    """

    _current: "Importer | None" = None

    def __init__(self, modules: Mapping[str, Module]) -> None:
        self._modules = {_safe(name): module for name, module in modules.items()}
        self._aside: dict[str, ModuleType] = {}

    def load(self, name: str) -> ModuleType:
        with self.active():
            return importlib.import_module(_safe(name) if _safe(name) in self._modules else name)

    @contextmanager
    def active(self) -> Iterator[None]:
        with TURN:
            outer = Importer._current
            self._switch_to(self)
            try:
                yield
            finally:
                self._switch_to(outer)

    @classmethod
    def _switch_to(cls, new: "Importer | None") -> None:
        if new is (old := cls._current):
            return
        if old is not None:
            sys.meta_path.remove(old)
            old._swap()
        if new is not None:
            new._swap()
            sys.meta_path.insert(0, new)
        cls._current = new

    def _swap(self) -> None:
        """Exchange what Python has under our names for what is set aside."""
        known = {name: sys.modules.pop(name) for name in self._modules if name in sys.modules}
        sys.modules.update(self._aside)
        self._aside = known

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if (module := self._modules.get(fullname)) is None:
            return None
        if module.file and not module.file.endswith(".py"):  # compiled, so it runs from its file
            return importlib.util.spec_from_file_location(fullname, module.file)
        spec = ModuleSpec(fullname, _Loader(module), origin=module.file)
        spec.has_location = module.file is not None
        spec.submodule_search_locations = module.folders
        return spec


def in_snapshot(frame: FrameType) -> bool:
    """Whether a frame of a traceback is in code that an Importer loaded."""
    return isinstance(frame.f_globals.get("__loader__"), _Loader)


def _safe(name: str) -> str:
    """A plug-in's file may be called selectors.py, and must not hide Python's."""
    return f"{name}_" if name in sys.stdlib_module_names else name


@dataclass
class _Loader(importlib.abc.SourceLoader):
    module: Module

    def get_filename(self, fullname: str) -> str:
        return self.module.file or "<folder>"

    def get_data(self, path: str) -> bytes:
        return self.module.source
