"""Opens `ledger.db`, brings it up to date, and turns SQLite's failures into messages."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.core.errors import UsageError
from agent.ledger.schema import APPLICATION_ID, MIGRATIONS
from agent.settings.locations import state_folder

if TYPE_CHECKING:
    import sqlite_utils

_BUSY_SECONDS = 30


class LedgerError(UsageError):
    """The ledger cannot be read or written."""


class Database:
    """One connection, for one thread. Any number of processes may share the file."""

    def __init__(self, path: Path | None = None):
        self.path = path or state_folder() / "ledger.db"
        with self._explained():
            if not self.path.exists():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.path.touch(mode=0o600)
            self._connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            self._connection.row_factory = sqlite3.Row
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, values: Sequence[Any] | Mapping[str, Any] = ()) -> list[sqlite3.Row]:
        return list(self.stream(sql, values))

    def stream(self, sql: str, values: Sequence[Any] | Mapping[str, Any] = ()) -> Iterator[sqlite3.Row]:
        with self._explained():
            # Not the cursor itself: a reader that stops early would close it after the connection.
            yield from iter(self._connection.execute(sql, values).fetchone, None)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        # Taking the write lock first makes a second writer wait, where upgrading a read lock would fail.
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    @contextmanager
    def tables(self) -> Iterator["sqlite_utils.Database"]:
        """The same connection through sqlite-utils. Write to it inside a `transaction`."""
        # Imported here, because a run only appends events and should not wait for the library.
        import sqlite_utils

        with self._explained():
            # Plugins that happen to be installed have no business with the ledger.
            yield sqlite_utils.Database(self._connection, execute_plugins=False, recursive_triggers=False)

    def _prepare(self) -> None:
        outdated = self._version() < len(MIGRATIONS)
        self._enable_wal()
        self._connection.execute("PRAGMA synchronous = NORMAL")
        if not outdated:
            return
        with self.transaction() as connection:
            # Asked again, since another process may have migrated while this one waited for the lock.
            version = self._version()
            for migration in MIGRATIONS[version:]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        version, owner, tables = self._connection.execute(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and owner != APPLICATION_ID:
            raise LedgerError(f"{self.path} is another program's database. Move it, or set FARTHING_HOME.")
        if version > len(MIGRATIONS):
            raise LedgerError(
                f"{self.path} was written by a newer Farthing (format {version}; this one reads "
                f"{len(MIGRATIONS)}). Upgrade, or set FARTHING_HOME to another folder."
            )
        return int(version)

    def _enable_wal(self) -> None:
        # Changing the journal mode does not wait for other connections as writes do.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise LedgerError(
                f"Cannot use the ledger {self.path}: {cause}. "
                "Check the disk's space and permissions, or set FARTHING_HOME to a writable folder."
            ) from None
        except UnicodeEncodeError as error:
            raise LedgerError(f"The ledger holds only UTF-8, and {error.object!a:.200} is not.") from None
        except sqlite3.DatabaseError as error:
            # Its subclasses, such as IntegrityError, mean a bug of ours and not a damaged file.
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise LedgerError(
                f"The ledger {self.path} is damaged ({error}) and was left as it is. "
                "Move it aside to start a new one; sqlite3's .recover may save its rows."
            ) from None
