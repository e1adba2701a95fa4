"""Every finished result, in one SQLite file beside the cube. docs/formats.md describes it.

An open journal holds SQLite's exclusive lock, which keeps a second sweep off the same output. The
operating system releases it however the process ends.
"""

import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from simstudy.errors import InputError
from simstudy.files import cannot_write, free_number, numbered

log = logging.getLogger("simstudy")

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"SimS")
COMMIT_SECONDS = 1.0

_TABLES = [
    "CREATE TABLE cells (key TEXT PRIMARY KEY, identity TEXT)",
    "CREATE TABLE results (key TEXT, replicate INTEGER, record BLOB, checksum INTEGER,"
    " PRIMARY KEY (key, replicate))",
]


class _Damaged(Exception):
    pass


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._committed = time.monotonic()
        self.damaged_results = 0

    def read(self, key: str, replicates: range, batch: int) -> Iterator[dict[int, bytes]]:
        """The intact records among one cell's replicates, at most `batch` at a time."""
        rows = self._connection.execute(
            "SELECT replicate, CAST(record AS BLOB), checksum FROM results"
            " WHERE key = ? AND replicate >= ? AND replicate < ?",
            (key, replicates.start, replicates.stop),
        )
        while found := rows.fetchmany(batch):
            intact = {
                replicate: record
                for replicate, record, checksum in found
                if record and checksum == _checksum(key, replicate, record)
            }
            self.damaged_results += len(found) - len(intact)
            yield intact

    def add(self, key: str, records: Mapping[int, bytes]) -> None:
        self._connection.executemany(
            "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)",
            [(key, n, record, _checksum(key, n, record)) for n, record in records.items()],
        )

    def describe(self, key: str, identity: str | None) -> None:
        """Say what a key stands for, so that the journal can be read without simstudy."""
        self._connection.execute("INSERT OR IGNORE INTO cells VALUES (?, ?)", (key, identity))

    def commit(self) -> None:
        self._connection.commit()
        self._committed = time.monotonic()

    def commit_if_due(self) -> None:
        """Waiting for the disk after each task would cost more than a cheap task does."""
        if time.monotonic() - self._committed > COMMIT_SECONDS:
            self.commit()


@contextmanager
def writing(path: Path) -> Iterator[Journal]:
    """Open and lock a journal. A missing one is made, and a damaged one is set aside."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            connection = _connect(path, write=True)
        except _Damaged as damage:
            _set_aside(path, damage)
            connection = _connect(path, write=True)
    except (OSError, sqlite3.Error) as error:
        raise cannot_write(path, str(error)) from error
    with closing(connection):
        try:
            try:
                yield Journal(connection)
            finally:
                connection.commit()
        except sqlite3.OperationalError as error:
            raise InputError(
                f"cannot write {path}: {error}. Make room on its disk, and run the same command "
                "to go on from the results that it holds."
            ) from error


@contextmanager
def reading(path: Path) -> Iterator[Journal | None]:
    """A journal to look into, or None if a sweep would have to start a new one."""
    connection = None
    try:
        if path.is_file() and path.stat().st_size:
            connection = _connect(path, write=False)
    except _Damaged as damage:
        log.warning("%s is damaged (%s). A sweep will set it aside.", path, damage)
    except sqlite3.Error as error:
        raise InputError(f"cannot read {path}: {error}. Check its permissions.") from error
    if connection is None:
        yield None
    else:
        with closing(connection):
            yield Journal(connection)


def _connect(path: Path, write: bool) -> sqlite3.Connection:
    connection = sqlite3.connect(path.absolute(), timeout=0.5)
    connection.text_factory = bytes  # damaged text need not be UTF-8
    try:
        _lock_and_check(connection, path, write)
    except BaseException:
        connection.close()
        raise
    return connection


def _lock_and_check(connection: sqlite3.Connection, path: Path, write: bool) -> None:
    def column(query: str) -> list[object]:
        return [row[0] for row in connection.execute(query)]

    try:
        connection.execute("BEGIN EXCLUSIVE" if write else "BEGIN")
        tables = column("SELECT sql FROM sqlite_master WHERE type = 'table' ORDER BY name")
        is_ours = column("PRAGMA application_id") == [APPLICATION_ID]
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if is_ours and version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, and this simstudy reads format {FORMAT_VERSION}. "
                "Upgrade simstudy, or choose another output."
            )
        if write and not tables:
            for statement in _TABLES:
                connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        elif not is_ours or tables != [statement.encode() for statement in _TABLES]:
            raise _Damaged("its tables are not a journal's")
        elif column("PRAGMA integrity_check(1)") != [b"ok"]:
            raise _Damaged("it fails SQLite's integrity check")
        if write:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # the lock outlasts commits
            connection.commit()
    except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes
        raise _Damaged("its tables are not a journal's") from error
    except sqlite3.DatabaseError as error:
        code = error.sqlite_errorcode & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(
                f"another sweep is running on the same output: it holds {path}. "
                "Wait for it to end, or choose another output."
            ) from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise _Damaged(str(error)) from error
        raise


def _set_aside(path: Path, damage: _Damaged) -> None:
    aside = path.with_name(f"{path.name}.damaged")
    if os.path.lexists(aside):
        aside = numbered(aside, free_number(aside))
    path.rename(aside)
    log.warning("%s is damaged (%s). It is kept as %s, and a new one starts.", path, damage, aside)


def _checksum(key: str, replicate: int, record: bytes) -> int:
    # Covers the record's place too, so that damage cannot hand it to another cell or replicate.
    return zlib.crc32(record, zlib.crc32(f"{key}/{replicate}".encode()))
