"""Writing files so that a path always holds a whole one, old or new."""

import itertools
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simstudy.errors import InputError

# Endings that promise something other than a cube or a folder.
OTHER_FORMATS = (
    *(".csv", ".tsv", ".xlsx", ".png", ".svg", ".pdf", ".html"),
    *(".toml", ".py", ".journal"),
)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path with the same suffix, moved onto `path` if the block succeeds.

    Missing folders are made. A failure to write becomes an InputError.
    """
    check_writable(path)
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f"{_partial(target)}{os.urandom(4).hex()}{Path(path).suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, temporary)  # a private file stays private
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error.strerror or str(error)) from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def remove_partial(path: Path) -> None:
    """Remove what killed processes left while `replacing` this path. No other may be writing it."""
    target = Path(os.path.realpath(path))
    for leftover in target.parent.glob(f"{_partial(target)}*"):
        leftover.unlink()


def _partial(target: Path) -> str:
    return f".partial-{zlib.crc32(os.fsencode(target.name)):08x}-"


def check_suffix(path: str | os.PathLike[str], what: str, *suffixes: str) -> None:
    """So that a slip cannot put a table or a page in the place of a cube or a scenario."""
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(f"{path} is no name for {what}. End it in {suffixes[0]}.")


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that no file can be written to. Leaves nothing behind."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            raise cannot_write(path, "it is a folder or a device")
        nearest = next(folder for folder in target.parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise cannot_write(path, error.strerror or str(error)) from error


def cannot_write(path: str | os.PathLike[str], reason: str) -> InputError:
    return InputError(
        f"cannot write {path}: {reason}. Choose a path that is writable and has room."
    )


def free_names(*paths: Path) -> list[Path]:
    """Each as NAME.NUMBER.SUFFIX, with the first number from 1 that leaves all of them free."""
    named = ([path.with_stem(f"{path.stem}.{n}") for path in paths] for n in itertools.count(1))
    return next(names for names in named if not any(map(os.path.lexists, names)))


def copy_aside(*paths: Path) -> list[Path]:
    """Keep those that exist under `free_names`. Moving one would leave its path empty a moment."""
    copies = []
    for path, kept in zip(paths, free_names(*paths), strict=True):
        if path.exists():
            with replacing(kept) as copy:
                shutil.copyfile(path, copy)
            shutil.copystat(path, kept)  # last, since a read-only copy could not be synced
            copies.append(kept)
    return copies
