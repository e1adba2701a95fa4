"""A copy of a module's source and of the local modules that it imports."""

import ast
import hashlib
import importlib.metadata
import site
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Self

from simstudy.plugins.importing import Importer, Module

# A module runs once in each process, however often its snapshot is sent there.
_IMPORTERS: dict[str, Importer] = {}


@dataclass
class Snapshot:
    """Local modules by name, and the versions of the installed libraries that they import."""

    modules: dict[str, Module] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_file(cls, name: str, file: Path) -> Self:
        """The snapshot of a file, whose imports are looked for beside it first."""
        return cls._settled(name, file.parent, file)

    @classmethod
    def of_module(cls, name: str, folder: Path) -> Self:
        """The snapshot of a module in `folder` or on Python's path."""
        snapshot = cls._settled(name, folder)
        file = getattr(snapshot.importer.load(name), "__file__", None)
        if file and name not in snapshot.modules:
            # An installed module can be edited too, without a change of version.
            snapshot.libraries[name] = hashlib.sha256(Path(file).read_bytes()).hexdigest()
        return snapshot

    @classmethod
    def _settled(cls, name: str, folder: Path, file: Path | None = None) -> Self:
        """Scan, run, and scan again: a module may add to sys.path to reach its helpers."""
        first, second = cls(), cls()
        first.add(name, folder, file)
        first.importer.load(name)
        second.add(name, folder, file)
        return second

    def add(self, name: str, folder: Path, file: Path | None = None) -> None:
        """Take in a module, from `file` if that is given, and all that it imports."""
        importlib.invalidate_caches()  # the files may be newer than Python's list of them
        waiting = [name]
        if file is not None:
            folders = [str(file.parent)] if file.stem == "__init__" else None
            self.modules[name] = Module(str(file), file.read_bytes(), folders)
            waiting += _imports(name, self.modules[name])
        while waiting:
            parts = waiting.pop().split(".")
            for depth in range(1, len(parts) + 1):
                if (dotted := ".".join(parts[:depth])) not in self.modules:
                    if (module := self._find(dotted, folder)) is None:
                        break
                    self.modules[dotted] = module
                    waiting += _imports(dotted, module)

    def _find(self, name: str, folder: Path) -> Module | None:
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
        return Module(spec.origin, source, None if folders is None else list(folders))

    @property
    def digest(self) -> str:
        """A hash of the contents. Moving the files elsewhere does not change it."""
        sources = sorted((name, module.source) for name, module in self.modules.items())
        return hashlib.sha256(repr((sources, sorted(self.libraries.items()))).encode()).hexdigest()

    @property
    def importer(self) -> Importer:
        if self._key not in _IMPORTERS:
            _IMPORTERS[self._key] = Importer(self.modules)
        return _IMPORTERS[self._key]

    @cached_property
    def _key(self) -> str:
        # The paths count here, since a module may read a file that lies beside it.
        return hashlib.sha256(repr(self).encode()).hexdigest()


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


def _imports(name: str, module: Module) -> Iterator[str]:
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
