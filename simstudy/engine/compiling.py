"""How kernels are compiled, and where the machine code is kept."""

import atexit
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba import types
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# What entry points take. Read-only types accept writable arrays too, so one compilation serves.
INTS = types.Array(types.int64, 1, "C", readonly=True)
FLOATS = types.Array(types.float64, 1, "C", readonly=True)
MATRIX = types.Array(types.float64, 2, "C", readonly=True)


def allocating(function: Function, **options: bool) -> Function:
    """Compile a function that only other kernels call."""
    # Wrappers for calls from Python take most of the time of compiling a small function.
    compiled = numba.njit(
        function, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, **options
    )
    # Left alone, numba compiles it again for each constant that is passed to it.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda given, named: resolve([*map(types.unliteral, given)], named)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """The same for one that allocates nothing, and so need not count references to arrays."""
    return allocating(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A kernel so short that calling it would cost as much as running it."""
    return allocating(function, _nrt=False, forceinline=True)


def entry_point(*arguments: Any) -> Callable[[Function], Function]:
    """Compile a function for Python to call with these types, or load it from the cache."""

    def compile_now(function: Function) -> Function:
        options = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_cache_folder())
        try:
            with event.install_listener("numba:compile", _Announcer()):
                return cast(Function, numba.njit([arguments], **options)(function))
        finally:
            numba.config.CACHE_DIR = usual

    return compile_now


class _Announcer(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: object) -> None:
        if not _Announcer.said:
            _Announcer.said = True
            print("Compiling simstudy's engine for this machine, once ...", file=sys.stderr)

    def on_end(self, ended: object) -> None:
        pass


@cache
def _cache_folder() -> Path:
    """A writable folder named for the engine's source.

    numba alone would miss a change to a kernel that is called from another file.
    """
    sources = sorted(Path(__file__).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    name = f"engine-{digest[:16]}"
    for base in (_usual_cache, _private_temporary_cache):
        try:
            folder = base() / name
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _usual_cache() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("simstudy"))


def _private_temporary_cache() -> Path:
    """For a user with no writable home. Cached code gets run, so no one else may write here."""
    if sys.platform == "win32":
        return Path(tempfile.gettempdir(), "simstudy")
    folder = Path(tempfile.gettempdir(), f"simstudy-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(folder)
    return folder
