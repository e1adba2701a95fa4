"""A copy of a module's source and of the local modules that it imports, and running that copy.

The copy is imported under a private package of its own. So an edited file takes effect at the next
sweep, two plug-ins can each have a `helpers.py`, and a worker needs none of the files.
"""

import ast
import builtins
import hashlib
import importlib.abc
import importlib.metadata
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, Self

_PREFIX = "_simstudy_plugin_"


@dataclass(frozen=True)
class _Module:
    file: str | None  # None for a folder without an __init__.py
    source: bytes
    folders: list[str] | None  # where a package's modules are; None for a plain module


@dataclass
class Snapshot:
    """Local modules by name, and the versions of the installed libraries that they import."""

    modules: dict[str, _Module] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_file(cls, name: str, file: Path) -> Self:
        """The snapshot of a file, whose imports are looked for beside it first."""
        return cls._settled(name, file.parent, file)

    @classmethod
    def of_module(cls, name: str, folder: Path) -> Self:
        """The snapshot of a module in `folder` or on Python's path."""
        snapshot = cls._settled(name, folder)
        file = getattr(snapshot.load(name), "__file__", None)
        if file and name not in snapshot.modules:
            # An installed module can be edited too, without a change of version.
            snapshot.libraries[name] = hashlib.sha256(Path(file).read_bytes()).hexdigest()
        return snapshot

    @classmethod
    def _settled(cls, name: str, folder: Path, file: Path | None = None) -> Self:
        """Scan, run, and scan again: a module may add to sys.path to reach its helpers."""
        first, second = cls(), cls()
        first.add(name, folder, file)
        first.load(name)
        second.add(name, folder, file)
        return second

    def add(self, name: str, folder: Path, file: Path | None = None) -> None:
        """Take in a module, from `file` if that is given, and all that it imports."""
        importlib.invalidate_caches()  # the files may be newer than Python's list of them
        waiting = [name]
        if file is not None:
            folders = [str(file.parent)] if file.stem == "__init__" else None
            self.modules[name] = _Module(str(file), file.read_bytes(), folders)
            waiting += _imports(name, self.modules[name])
        while waiting:
            parts = waiting.pop().split(".")
            for depth in range(1, len(parts) + 1):
                if (dotted := ".".join(parts[:depth])) not in self.modules:
                    if (module := self._find(dotted, folder)) is None:
                        break
                    self.modules[dotted] = module
                    waiting += _imports(dotted, module)

    def _find(self, name: str, folder: Path) -> _Module | None:
        """The local module of this name. For an installed one, its version is noted."""
        if parent := name.rpartition(".")[0]:
            # By its last part alone, or Python would want the parent imported under its own name.
            spec = PathFinder.find_spec(name[len(parent) + 1 :], self.modules[parent].folders or [])
        elif not name or name in sys.stdlib_module_names or name in self.libraries:
            return None
        else:
            spec = _top_level_spec(name, folder)
            if spec is not None and not is_local(name, _place(spec)):
                self.libraries[name] = version(name)
                return None
        if spec is None:
            return None
        folders = spec.submodule_search_locations
        source = Path(spec.origin).read_bytes() if spec.origin else b""
        return _Module(spec.origin, source, None if folders is None else list(folders))

    @property
    def digest(self) -> str:
        """A hash of the contents. Moving the files elsewhere does not change it."""
        sources = sorted((name, module.source) for name, module in self.modules.items())
        return hashlib.sha256(repr((sources, sorted(self.libraries.items()))).encode()).hexdigest()

    def load(self, name: str) -> ModuleType:
        """Import a module, from the snapshot if it is there."""
        if name.partition(".")[0] not in self.modules:
            return importlib.import_module(name)
        # The paths count here, since a module may read a file that lies beside it.
        package = _PREFIX + hashlib.sha256(repr(self).encode()).hexdigest()[:16]
        root = importlib.util.module_from_spec(ModuleSpec(package, None, is_package=True))
        _FINDER.snapshots[package] = self
        sys.modules.setdefault(package, root)
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        return importlib.import_module(f"{package}.{name}")

    @staticmethod
    def ran(frame: FrameType) -> bool:
        """Whether a frame of a traceback is in the code of some snapshot."""
        return str(frame.f_globals.get("__name__")).startswith(_PREFIX)


def is_local(module: str, file: str | None) -> bool:
    """Whether a module is the user's own, and no part of Python, a library or simstudy."""
    if file is None or module.partition(".")[0] == "simstudy":
        return False
    return not file.startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    # An environment may borrow the libraries of another.
    folders += [
        folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))
    ]
    return tuple(str(Path(folder) / "_")[:-1] for folder in folders)


@cache
def version(module: str) -> str:
    """The version of the installed library that holds a top-level module; empty if it has none."""
    try:
        return importlib.metadata.version(module)
    except importlib.metadata.PackageNotFoundError:  # as with sklearn, which is in scikit-learn
        return " ".join(map(importlib.metadata.version, sorted(_distributions().get(module, []))))


_distributions = cache(importlib.metadata.packages_distributions)


def _top_level_spec(name: str, folder: Path) -> ModuleSpec | None:
    """Where `import name` would lead a script in `folder`. Nothing is imported."""
    beside = PathFinder.find_spec(name, [str(folder.absolute())])
    if beside is not None and beside.origin:
        return beside
    # As in Python, a mere folder of that name counts only if no module has the name.
    found = (finder.find_spec(name, None) for finder in sys.meta_path)
    elsewhere = next(filter(None, found), None)
    if elsewhere is not None and (elsewhere.origin or not beside):
        return elsewhere
    if beside is not None:
        beside.submodule_search_locations = [str(folder.absolute() / name)]
    return beside


def _place(spec: ModuleSpec) -> str | None:
    if spec.origin:
        return spec.origin if spec.has_location else None
    return next(iter(spec.submodule_search_locations or ()), None)


def _imports(name: str, module: _Module) -> Iterator[str]:
    """Every name that a module's import statements may lead to, inside functions too."""
    if not (module.file or "").endswith(".py"):
        return
    package = name.split(".") if module.folders is not None else name.split(".")[:-1]
    for node in ast.walk(ast.parse(module.source, str(module.file))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            for alias in node.names:
                yield ".".join(filter(None, [*base, node.module, alias.name]))


class _Loader(importlib.abc.SourceLoader):
    """Runs one module of a snapshot, with its local imports turned to the same snapshot."""

    def __init__(self, package: str, snapshot: Snapshot, module: _Module) -> None:
        self.package, self.snapshot, self.module = package, snapshot, module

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
        if level or top in sys.stdlib_module_names or top not in self.snapshot.modules:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.snapshots: dict[str, Snapshot] = {}

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        snapshot = self.snapshots.get(package)
        if snapshot is None and package.startswith(_PREFIX):
            raise ImportError(
                "a cache on disk was made by an older version of this plug-in or of its imports. "
                "Remove cache=True from its numba functions, or delete that cache."
            )
        if snapshot is None or (module := snapshot.modules.get(name)) is None:
            return None
        if module.file and not module.file.endswith(".py"):  # compiled, so it runs from its file
            return importlib.util.spec_from_file_location(fullname, module.file)
        spec = ModuleSpec(fullname, _Loader(package, snapshot, module), origin=module.file)
        spec.has_location = module.file is not None
        spec.submodule_search_locations = module.folders
        return spec


_FINDER = _Finder()
