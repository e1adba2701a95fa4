"""Functions, estimators and keywords that are given as Python objects."""

import hashlib
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Self

import cloudpickle

from simstudy.plugins.snapshot import Snapshot, is_local, version


@dataclass
class Frozen:
    """An object, pickled together with the user's own code that it needs."""

    pickled: bytes
    digest: str | None  # None if some of that code has no file
    live: list[Any] = field(default_factory=list, compare=False)  # the object, once at hand

    @classmethod
    def of(cls, value: Any) -> Self:
        with _local_code_by_value():
            return cls(cloudpickle.dumps(value), _digest(value), [value])

    def get(self) -> Any:
        if not self.live:
            self.live.append(pickle.loads(self.pickled))
        return self.live[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Frozen, (self.pickled, self.digest)


@contextmanager
def _local_code_by_value() -> Iterator[None]:
    """Have pickles hold the code of local modules, which a worker may be unable to import."""
    already = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as undo:
        for name, module in list(sys.modules.items()):
            named = type(module) is ModuleType and module.__name__ == name
            if named and name not in already and is_local(name, vars(module).get("__file__")):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _digest(value: Any) -> str | None:
    """A hash of an object as it is in memory, of the files behind it and of its libraries.

    The files alone would miss a closure's variables, or an edit made after the import.
    """
    description = io.BytesIO()
    describer = _Describer(description)
    describer.dump(value)
    if describer.fileless:
        return None
    snapshot = Snapshot()
    for name in sorted(describer.modules):
        top, file = name.partition(".")[0], getattr(sys.modules.get(name), "__file__", None)
        if top in sys.stdlib_module_names:
            continue
        if file is None or not Path(file).is_file():  # a notebook, or the prompt
            return None
        if is_local(name, file):
            snapshot.add(name, Path(file).parent, Path(file))
        else:
            snapshot.libraries[top] = version(top)
    return hashlib.sha256(description.getvalue() + snapshot.digest.encode()).hexdigest()


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes a pickle that is only ever hashed, and notes the modules that it draws on."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()
        self.fileless = False
        self._classes: set[type] = set()

    def persistent_id(self, value: Any) -> Any:
        """What stands for a value whose pickle would differ from run to run."""
        if type(value) is str:  # a pickle tells equal strings from identical ones
            return value.encode(errors="surrogatepass")
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType):
            self.modules.add(module := value.__module__ or "__main__")
            if module == "__main__" or module in cloudpickle.list_registry_pickle_by_value():
                return self._own_code(value)
        return None

    def _own_code(self, value: type | FunctionType) -> Any:
        if isinstance(value, FunctionType):
            # Special methods are passed over, since dataclasses write theirs from text.
            if not value.__name__.startswith("__"):
                self.fileless |= not Path(value.__code__.co_filename).is_file()
            return None
        # cloudpickle gives a random number to each class that it holds by value.
        if value in self._classes:
            return value.__qualname__
        self._classes.add(value)
        members = sorted(item for item in vars(value).items() if item[0] != "_abc_impl")
        return value.__qualname__, value.__bases__, members
