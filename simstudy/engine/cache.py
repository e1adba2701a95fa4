"""Where machine code is kept between runs. A cache that cannot be used is passed over."""

import hashlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.registry import cpu_target

_UNUSED_SECONDS = 30 * 24 * 3600
_PATIENCE_SECONDS = 120  # for another process that is compiling

# Read at import, so that it is the source that this process runs.
_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


@cache
def edition() -> str:
    """A name for all that machine code depends on, which is neither a path nor a file's date."""
    makers = sys.implementation.cache_tag, np.__version__, numba.__version__, llvmlite.__version__
    processor = cpu_target.target_context.codegen().magic_tuple()
    options = numba.config.BOUNDSCHECK
    digest = hashlib.sha256(_SOURCE + repr((makers, processor, options)).encode())
    return f"engine-{digest.hexdigest()[:16]}"


def seal(code: bytes) -> bytes:
    """Damaged machine code would crash the process, so it travels with its hash."""
    return edition().encode() + hashlib.sha256(code).digest() + code


def unseal(sealed: bytes) -> bytes | None:
    """The code, if it is whole and of this edition."""
    rest = sealed.partition(edition().encode())[2]
    digest, code = rest[:32], rest[32:]
    return code if hashlib.sha256(code).digest() == digest else None


def fetch(name: str, make: Callable[[], bytes]) -> bytes:
    """The code kept under this name, or else made and kept. Processes take turns to make it."""
    folder = _folder()
    if folder is None:
        return make()
    path = folder / name
    if code := _read(path):
        return code
    import filelock

    with ExitStack() as turn:
        with suppress(OSError, NotImplementedError):  # the lock only saves work
            turn.enter_context(filelock.FileLock(f"{path}.lock", timeout=_PATIENCE_SECONDS))
        if code := _read(path):
            return code
        _remove_unused(folder.parent)
        code = make()
        with suppress(OSError):
            path.write_bytes(seal(code))
    return code


def _read(path: Path) -> bytes | None:
    try:
        return unseal(path.read_bytes())
    except OSError:
        return None


def _remove_unused(base: Path) -> None:
    for folder in base.glob("engine-" + "[0-9a-f]" * 16):
        with suppress(OSError):
            reads = [path.stat().st_atime for path in folder.rglob("*") if path.is_file()]
            if max([folder.stat().st_mtime, *reads]) < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(folder)


def _folder() -> Path | None:
    for base in (_usual_base, _private_temporary_base):
        with suppress(OSError):
            folder = base() / edition()
            folder.mkdir(parents=True, exist_ok=True)
            folder.touch()  # marks it as in use, and shows that it is writable
            return folder
    return None


def _usual_base() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("simstudy"))


def _private_temporary_base() -> Path:
    """For a user with no writable home. Cached code gets run, so no one else may write here."""
    if sys.platform == "win32":
        return Path(tempfile.gettempdir(), "simstudy")
    folder = Path(tempfile.gettempdir(), f"simstudy-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(folder)
    return folder
