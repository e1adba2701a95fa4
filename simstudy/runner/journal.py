"""Every finished result, in one SQLite file beside the cube. docs/formats.md describes it.

SQLite's documentation warns that two writers can corrupt a database where locks are faulty, as on
NFS. So a lease, which is a plain file, keeps a second sweep off the same output.
"""

import json
import logging
import os
import socket
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from filelock import SoftFileLease, Timeout

from simstudy.errors import InputError
from simstudy.files import cannot_write, free_names
from simstudy.runner.records import Fields, fields_of

log = logging.getLogger("simstudy")

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"SimS")
COMMIT_SECONDS = 1.0
LEASE_SECONDS = 30.0

# Format 1 has the first two.
_TABLES = [
    "CREATE TABLE cells (key TEXT PRIMARY KEY, identity TEXT)",
    "CREATE TABLE results (key TEXT, replicate INTEGER, record BLOB, checksum INTEGER,"
    " PRIMARY KEY (key, replicate))",
    "CREATE TABLE layouts (key TEXT PRIMARY KEY, cell TEXT, fields TEXT, checksum INTEGER)",
]


class _Damaged(Exception):
    pass


class Journal:
    def __init__(self, connection: sqlite3.Connection, lease: SoftFileLease | None = None) -> None:
        self._connection, self._lease = connection, lease
        self._committed = time.monotonic()
        self.damaged_results = 0

    def layouts(self) -> Iterator[tuple[str, str, Fields]]:
        """Each cell's key, a key that records of it lie under, and the fields of those."""
        rows = self._connection.execute(
            "SELECT CAST(key AS BLOB), CAST(cell AS BLOB), CAST(fields AS BLOB), checksum"
            " FROM layouts"
        )
        for *texts, checksum in rows:
            if all(texts) and checksum == zlib.crc32(b"/".join(texts)):
                yield texts[1].decode(), texts[0].decode(), _parsed(texts[2])

    def cells_of_format_1(self) -> Iterator[tuple[str, bytes]]:
        """The key and the identity of each cell that was stored before there were layouts."""
        rows = self._connection.execute(
            "SELECT CAST(key AS BLOB), CAST(identity AS BLOB) FROM cells"
            " WHERE key NOT IN (SELECT key FROM layouts)"
        )
        return ((key.decode(errors="replace"), identity) for key, identity in rows if key)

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

    def describe(self, cell: str, fields: Fields, identity: str) -> str:
        """Enter a layout of a cell's records. Returns the key for them: if free, the cell's own."""
        text, execute = _written(fields), self._connection.execute
        taken = execute("SELECT 1 FROM cells WHERE key = ?", [cell]).fetchone()
        key = f"{cell}-{zlib.crc32(text.encode()):08x}" if taken else cell
        checksum = zlib.crc32(f"{key}/{cell}/{text}".encode())
        with_fields = f'{{"fields": {text}, {identity[1:]}'
        execute("INSERT OR REPLACE INTO cells VALUES (?, ?)", (key, with_fields))
        execute("INSERT OR REPLACE INTO layouts VALUES (?, ?, ?, ?)", (key, cell, text, checksum))
        return key

    def remove(self, keys: Iterable[str]) -> None:
        self._connection.executemany("DELETE FROM results WHERE key = ?", zip(keys))
        self.commit()

    def commit(self) -> None:
        if self._lease and self._lease.compromise:
            self._connection.rollback()
            raise InputError(
                f"this sweep has lost {self._lease.lock_file}, so another may be writing to the "
                "same output. When none is, run the same command to go on."
            )
        self._connection.commit()
        self._committed = time.monotonic()

    def commit_if_due(self) -> None:
        """Waiting for the disk after each task would cost more than a cheap task does."""
        if time.monotonic() - self._committed > COMMIT_SECONDS:
            self.commit()


@contextmanager
def writing(path: Path) -> Iterator[Journal]:
    """Open and lock a journal. A missing one is made, and a damaged one is set aside."""
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.callback((lease := _leased(path)).release)
            try:
                connection = _connect(path, write=True)
            except _Damaged as damage:
                _set_aside(path, damage)
                connection = _connect(path, write=True)
        except (OSError, sqlite3.Error) as error:
            raise cannot_write(path, str(error)) from error
        journal = Journal(stack.enter_context(closing(connection)), lease)
        try:
            try:
                yield journal
            finally:
                journal.commit()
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
        if _lease_file(path).exists():  # even a reader would undo a sweep's unfinished write
            _leased(path).release()
        if path.is_file() and path.stat().st_size:
            connection = _connect(path, write=False)
    except _Damaged as damage:
        log.warning("%s is damaged (%s). A sweep will set it aside.", path, damage)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot read {path}: {error}. Check its permissions.") from error
    if connection is None:
        yield None
    else:
        with closing(connection):
            yield Journal(connection)


def _lease_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def _leased(path: Path) -> SoftFileLease:
    """A dead holder's lease is taken at once on its own machine, and elsewhere when it runs out."""
    lease = SoftFileLease(_lease_file(path), lease_duration=LEASE_SECONDS)
    try:
        try:
            lease.acquire(timeout=0.5)
        except Timeout:
            if (owner := lease.owner) and owner.hostname.split("?")[0] == socket.gethostname():
                raise
            log.warning("Waiting to see whether a sweep on another machine still holds %s.", path)
            lease.acquire(timeout=1.2 * LEASE_SECONDS)
    except Timeout as error:
        raise _busy(path) from error
    return lease


def _busy(path: Path) -> InputError:
    return InputError(
        f"another sweep is running on the same output: it holds {path}. "
        "Wait for it to end, or choose another output."
    )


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
        tables = column("SELECT sql FROM sqlite_master WHERE type = 'table' ORDER BY rowid")
        is_ours = column("PRAGMA application_id") == [APPLICATION_ID]
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if is_ours and version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, and this simstudy reads format {FORMAT_VERSION}. "
                "Upgrade simstudy, or choose another output."
            )
        if tables or not write:
            if not is_ours or tables != [sql.encode() for sql in _TABLES[: max(version, 1) + 1]]:
                raise _Damaged("its tables are not a journal's")
            if column("PRAGMA integrity_check(1)") != [b"ok"]:
                raise _Damaged("it fails SQLite's integrity check")
        for statement in _TABLES[len(tables) :]:
            connection.execute(statement if write else statement.replace("TABLE", "TEMP TABLE"))
        if write:
            if len(tables) < len(_TABLES):
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # the lock outlasts commits
            connection.commit()
    except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes
        raise _Damaged("its tables are not a journal's") from error
    except sqlite3.DatabaseError as error:
        code = error.sqlite_errorcode & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise _busy(path) from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise _Damaged(str(error)) from error
        raise


def _set_aside(path: Path, damage: _Damaged) -> None:
    aside = path.with_name(f"{path.name}.damaged")
    if os.path.lexists(aside):
        (aside,) = free_names(aside)
    path.rename(aside)
    log.warning("%s is damaged (%s). It is kept as %s, and a new one starts.", path, damage, aside)


_written = cache(json.dumps)


@cache
def _parsed(fields: bytes) -> Fields:
    return fields_of(json.loads(fields))


def _checksum(key: str, replicate: int, record: bytes) -> int:
    # Covers the record's place too, so that damage cannot hand it to another cell or replicate.
    return zlib.crc32(record, zlib.crc32(f"{key}/{replicate}".encode()))
