"""Running a snapshot of a user's modules, under a private package of its own.

So an edited file takes effect at the next sweep, two plug-ins can each have a `utils.py`, and a
worker needs none of the files.
"""

import builtins
import importlib.abc
import importlib.util
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

_PREFIX = "_simstudy_plugin_"


@dataclass(frozen=True)
class Module:
    file: str | None  # None for a folder without an __init__.py
    source: bytes
    folders: list[str] | None  # where a package's modules are; None for a plain module


def import_copy(name: str, modules: dict[str, Module], key: str) -> ModuleType:
    """Import one of the modules. `key` tells their snapshot from any other."""
    package = _PREFIX + key
    root = importlib.util.module_from_spec(ModuleSpec(package, None, is_package=True))
    _FINDER.snapshots[package] = modules
    sys.modules.setdefault(package, root)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    return importlib.import_module(f"{package}.{name}")


def in_snapshot(frame: FrameType) -> bool:
    """Whether a frame of a traceback is in the code of some snapshot."""
    return str(frame.f_globals.get("__name__")).startswith(_PREFIX)


class _Loader(importlib.abc.SourceLoader):
    """Runs one module of a snapshot, with its local imports turned to the same snapshot."""

    def __init__(self, package: str, modules: dict[str, Module], module: Module) -> None:
        self.package, self.modules, self.module = package, modules, module

    def get_filename(self, fullname: str) -> str:
        return self.module.file or "<folder>"

    def get_data(self, path: str) -> bytes:
        return self.module.source

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        super().exec_module(module)

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top in sys.stdlib_module_names or top not in self.modules:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.snapshots: dict[str, dict[str, Module]] = {}

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        snapshot = self.snapshots.get(package)
        if snapshot is None and package.startswith(_PREFIX):
            raise ImportError(
                "a cache on disk was made by an older version of this plug-in or of its imports. "
                "Remove cache=True from its numba functions, or delete that cache."
            )
        if snapshot is None or (module := snapshot.get(name)) is None:
            return None
        if module.file and not module.file.endswith(".py"):  # compiled, so it runs from its file
            return importlib.util.spec_from_file_location(fullname, module.file)
        spec = ModuleSpec(fullname, _Loader(package, snapshot, module), origin=module.file)
        spec.has_location = module.file is not None
        spec.submodule_search_locations = module.folders
        return spec


_FINDER = _Finder()
