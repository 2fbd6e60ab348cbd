"""The node's durable account of its addresses. Each write is on disk before it returns.

SQLite reads a changed byte as data, and takes a damaged log for a shorter one. Either could make an
address that is in use look idle. So each write also stores a checksum of all rows and a count of
writes, and the count is copied to the lock file. A second copy, kept where no backup reaches, shows
a folder that was put back whole.

A damaged file is set aside. The new one gets the rows if they were verified, and otherwise none.
"""

import fcntl
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec

from unstall.ipam.errors import JournalError, UnavailableError
from unstall.ipam.ranges import NetworkAddress
from unstall.model.meta import Record

FORMAT = 1
FILE = "ipam.db"

_SCHEMA = f"""
    BEGIN;
    CREATE TABLE facts (
        space TEXT, address TEXT, json BLOB NOT NULL, PRIMARY KEY (space, address)
    ) WITHOUT ROWID;
    CREATE TABLE seal (writes INTEGER NOT NULL, checksum INTEGER NOT NULL);
    INSERT INTO seal VALUES (0, 0);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_HIGHEST_FORMAT = 255  # that any release will have. A higher number is a changed byte
# Trouble with the disk, which a new file would not cure. Every other error is damage.
_NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_BUSY", "SQLITE_LOCKED")
_IDENTITY = "", ""  # the key of the one row that is not an address
_log = logging.getLogger(__name__)

_RowKey = tuple[str, str]  # of a row: a space and an address


class Attachment(Record, kw_only=True):
    """One interface of one sandbox on one network."""

    network: str
    sandbox: str
    interface: str
    namespace: str = ""
    pod: str = ""
    pod_uid: str = ""
    netns: str = ""
    netns_inode: int = 0  # 0 if the agent could not see the namespace

    @property
    def key(self) -> tuple[str, str, str]:
        """The network, sandbox and interface, which together identify a CNI attachment."""
        return self.network, self.sandbox, self.interface


class JournalEntry(Record, kw_only=True):
    """An address that was granted to this node. Times are by the clock of the journal's boot."""

    attachment: Attachment | None = None
    position: int = 0  # among the attachment's addresses
    prefix: int = 0  # the length that it was given with, which an edited range must not change
    since: float | None = None  # when it was attached or released
    # Set for an address that came with no record of its use: the pods that may be using it.
    suspects: tuple[str, ...] | None = None
    # The API server does not show it as ours. It stays only while it is in use.
    lost: bool = False

    @property
    def is_idle(self) -> bool:
        """Whether no pod is known or suspected to use the address."""
        return self.attachment is None and self.suspects is None

    @property
    def state(self) -> Literal["attached", "idle", "quarantined", "contested"]:
        """The state under which the holder's status and the metrics report it."""
        if self.is_idle:
            return "idle"
        return "contested" if self.lost else "attached" if self.attachment else "quarantined"


class JournalIdentity(Record, kw_only=True):
    """Whose journal this is, and until when its grants count as confirmed."""

    node: str = ""
    boot_id: str = ""
    holder: str = ""
    former: tuple[str, ...] = ()  # holders whose addresses this journal also accounts for
    valid_until: float = 0
    seen_version: int = 0  # the newest resource version. A lower one means a restored etcd
    epochs: tuple[str, ...] = ()  # the last few in which its grants were confirmed


class Journal:
    """An SQLite file, held in memory too. One process can have it open; it has no thread lock."""

    identity: JournalIdentity
    entries: dict[NetworkAddress, JournalEntry]
    _sums: dict[_RowKey, int]  # the checksum of each row
    _total: int

    def __init__(self, folder: Path, *, counter: Path | None = None) -> None:
        """Open it. Raises UnavailableError while another agent has it, and JournalError for good.

        `counter` is a file for the second copy of the count. It need not outlast the boot.
        """
        self._path, self._counter, self._writes = folder / FILE, counter, 0
        self.identity, self.entries, self._sums, self._total = JournalIdentity(), {}, {}, 0
        self._is_damaged = False
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if counter:
                counter.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                counter.touch(mode=0o600)
            self._lock = os.open(folder / "ipam.lock", os.O_CREAT | os.O_RDWR, 0o600)
        except OSError as error:
            raise JournalError(f"cannot use {error.filename}: {error.strerror}") from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._open()
        except BaseException as error:
            os.close(self._lock)
            if isinstance(error, BlockingIOError):
                raise UnavailableError(f"another agent is using {folder}") from None
            if isinstance(error, sqlite3.Error | OSError):
                raise JournalError(f"cannot open {self._path}: {error}") from None
            raise

    def write(
        self,
        put: dict[NetworkAddress, JournalEntry] | None = None,
        drop: Iterable[NetworkAddress] = (),
        identity: JournalIdentity | None = None,
    ) -> None:
        """Write all changes or none. `entries` and `identity` follow once they are durable."""
        put, drop = put or {}, list(drop)
        if not (put or drop or identity):
            return
        rows, gone = _rows(put, identity), list(map(_key, drop))
        try:
            with self._noting_damage():
                if not self._is_damaged:
                    self._commit(rows, gone)
            if self._is_damaged:
                self._replace_file()
                self._commit(rows, gone)
        except (sqlite3.Error, OSError) as error:
            raise JournalError(f"cannot write {self._path}: {error}") from None
        self.entries.update(put)
        for address in drop:
            self.entries.pop(address, None)
        self.identity = identity or self.identity
        if self._counter:
            # In place, since some file systems flush a file that is truncated.
            with suppress(OSError), self._counter.open("r+b", buffering=0) as file:
                file.write(_tag(self.identity) + self._writes.to_bytes(8))

    def close(self) -> None:
        """Close the file, and release its lock to the next agent."""
        self._is_damaged = False  # a late write must fail, and not replace a successor's file
        self._db.close()
        os.close(self._lock)

    def _open(self) -> None:
        self._db = sqlite3.connect(self._path, check_same_thread=False)
        try:
            with self._noting_damage():
                self._prepare()
                self._read()
                # The rows can be whole while a page that only a later write needs is not.
                [verdict] = self._db.execute("PRAGMA integrity_check(1)").fetchone()
                if verdict != "ok":
                    raise ValueError(verdict)
            if self._is_damaged:
                self._replace_file()
        except BaseException:
            self._db.close()
            raise

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        """Turn an error that shows damage into `_is_damaged`. Others pass."""
        try:
            yield
        except sqlite3.ProgrammingError:  # it has been closed
            raise
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                raise
            _log.error("the journal is damaged, and is set aside", extra={"error": str(error)})
            self._is_damaged = True

    def _replace_file(self) -> None:
        """Set the file aside, and write what is in memory to a new one.

        A crash in between leaves a journal that lacks its writes, which the next start sets aside.
        """
        self._db.close()
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                self._path.with_name(FILE + suffix).replace(
                    self._path.with_name(f"damaged-{FILE}{suffix}")
                )
        self._db = sqlite3.connect(self._path, check_same_thread=False)
        self._prepare()
        self._sums, self._total = {}, 0
        self._commit(_rows(self.entries, self.identity), [])
        self._is_damaged = False

    def _prepare(self) -> None:
        [format_] = self._db.execute("PRAGMA user_version").fetchone()
        if not 0 <= format_ <= _HIGHEST_FORMAT:
            raise ValueError(f"its format is {format_}")
        if format_ > FORMAT:
            why = f"format {format_}; this release reads up to {FORMAT}, so upgrade unstall"
            raise JournalError(f"{self._path} has {why}")
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = FULL")
        if format_ == 0:
            self._db.executescript(_SCHEMA)

    def _read(self) -> None:
        """Load all of the rows, or raise and load none."""
        facts = self._db.execute("SELECT space, address, json FROM facts")
        rows = {(space, address): json for space, address, json in facts}
        [(writes, self._total)] = self._db.execute("SELECT writes, checksum FROM seal")
        self._sums = {key: _checksum(key, json) for key, json in rows.items()}
        if self._total != sum(self._sums.values()):
            raise ValueError("its checksum is wrong")
        identity = msgspec.json.decode(rows.pop(_IDENTITY, b"{}"), type=JournalIdentity)
        if writes < max(int.from_bytes(os.pread(self._lock, 8, 0)), self._counted(identity)):
            raise ValueError("it lacks its last writes")
        self.entries = {
            NetworkAddress.of(*key): msgspec.json.decode(json, type=JournalEntry)
            for key, json in rows.items()
        }
        self.identity, self._writes = identity, writes

    def _counted(self, identity: JournalIdentity) -> int:
        """Return the second copy of the count, or 0 if there is none for this holder."""
        kept = self._counter.read_bytes() if self._counter else b""
        return int.from_bytes(kept[4:]) if kept[:4] == _tag(identity) else 0

    def _commit(self, rows: Mapping[_RowKey, bytes], gone: list[_RowKey]) -> None:
        sums = {key: _checksum(key, json) for key, json in rows.items()}
        changed = sums | dict.fromkeys(gone, 0)
        total = self._total + sum(n - self._sums.get(key, 0) for key, n in changed.items())
        with self._db as db:
            db.executemany("REPLACE INTO facts VALUES (?, ?, ?)", [(*k, rows[k]) for k in rows])
            db.executemany("DELETE FROM facts WHERE (space, address) = (?, ?)", gone)
            db.execute("UPDATE seal SET writes = ?, checksum = ?", [self._writes + 1, total])
        self._count(self._writes + 1)
        self._total = total
        self._sums.update(sums)
        for key in gone:
            self._sums.pop(key, None)

    def _count(self, writes: int) -> None:
        """Copy the count of writes to the lock file. It needs no sync: a lag only proves less."""
        self._writes = writes
        with suppress(OSError):
            os.pwrite(self._lock, writes.to_bytes(8), 0)


def _rows(
    entries: Mapping[NetworkAddress, JournalEntry], identity: JournalIdentity | None
) -> dict[_RowKey, bytes]:
    rows = {_key(address): msgspec.json.encode(entry) for address, entry in entries.items()}
    return rows | {_IDENTITY: msgspec.json.encode(identity)} if identity else rows


def _tag(identity: JournalIdentity) -> bytes:
    return zlib.crc32(identity.holder.encode()).to_bytes(4)


def _checksum(key: _RowKey, json: bytes) -> int:
    return zlib.crc32(json, zlib.crc32(repr(key).encode()))


def _key(address: NetworkAddress) -> _RowKey:
    return address.space, str(address.ip)
