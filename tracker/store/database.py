"""Opens SQLite or PostgreSQL, and hands out transactions. All that differs between them is here."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import exc

from tracker.errors import TrackerError
from tracker.store import schema
from tracker.store.migrations import migrate
from tracker.store.schema import state

FILE_NAME = "tracker.sqlite"
_REVISION = sql.select(state.c.revision)
# Each keeps others out while the schema is made.
_SCHEMA_LOCKS = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(7301)"}


def is_store_file(path: Path) -> bool:
    """Whether it is a store under any name, or would be taken for a store or its journal."""
    if path.name.lower() in (FILE_NAME, f"{FILE_NAME}-journal"):
        return True
    with suppress(OSError), path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"
    return False


def _sqlite(path: Path) -> sql.Engine:
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA synchronous = EXTRA")  # else a power cut could undo a commit
        connection.execute("PRAGMA fullfsync = ON")  # on macOS, fsync stops at the drive's cache
        connection.execute("PRAGMA temp_store = MEMORY")  # no name reaches a temporary file

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    url = sql.URL.create("sqlite", database=str(path))
    engine = sql.create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)
    sql.event.listen(engine, "connect", configure)
    return engine


def _postgresql(address: str) -> sql.Engine:
    try:
        url = sql.make_url(address)
    except (exc.ArgumentError, ValueError):
        url = None
    if not url or url.drivername not in ("postgresql", "postgres"):
        raise TrackerError(
            "bad_parameter", "--database takes postgresql://user:password@host/name."
        )
    patience = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
    url = url.set(drivername="postgresql+psycopg", query=patience | dict(url.query))
    return sql.create_engine(url, pool_pre_ping=True, hide_parameters=True)


class Database:
    def __init__(self, folder: Path, url: str | None = None, create: bool = True) -> None:
        """With a `url`, nothing is kept in the folder."""
        path = folder / FILE_NAME
        if not (url or create or path.exists()):
            raise TrackerError("no_data", f"There is no store in {folder}. Check --data.")
        self._engine = _postgresql(url) if url else _sqlite(path)
        where = self._engine.url
        self.location = f"The database {where.database}" if url else str(path)
        self._migrate()
        if not url and path.stat().st_mode & 0o077:  # as after a copy
            path.chmod(0o600)

    def close(self) -> None:
        self._engine.dispose()

    def revision(self) -> int:
        with self.transaction() as db:
            return int(db.execute(_REVISION).scalar_one())

    def check(self) -> None:
        """Fails if it cannot be written, or SQLite finds its file damaged."""
        with self.change() as db:
            embedded = db.dialect.name == "sqlite"
            if embedded and (found := db.exec_driver_sql("PRAGMA quick_check").scalar()) != "ok":
                raise TrackerError("store_failed", f"{self.location} is damaged: {found}.")

    def insert_new(self, table: sql.Table) -> sql.Insert:
        """Passes over the rows that are there already."""
        dialect = import_module(f"sqlalchemy.dialects.{self._engine.dialect.name}")
        statement: sql.Insert = dialect.insert(table).on_conflict_do_nothing()
        return statement

    def rewrite(self, table: sql.Table) -> None:
        """Erases the stale copies of rows that SQLite leaves when it rearranges a page."""
        if self._engine.dialect.name != "sqlite":
            return
        with self.transaction() as db:
            db.detach()  # it is closed afterwards, so no other call runs without foreign keys
            for statement in (
                "PRAGMA foreign_keys = OFF",
                "BEGIN IMMEDIATE",
                f"CREATE TEMP TABLE kept AS SELECT * FROM {table.name}",
                f"DELETE FROM {table.name}",
                f"INSERT INTO {table.name} SELECT * FROM kept",
            ):
                db.exec_driver_sql(statement)

    @contextmanager
    def change(self) -> Iterator[sql.Connection]:
        """A transaction that other processes notice. They take place one at a time."""
        with self.transaction() as db:
            db.execute(state.update().values(revision=state.c.revision + 1))
            yield db

    @contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as db:
                yield db
        except exc.DataError as error:
            raise TrackerError("bad_parameter", f"{error.orig}.") from error
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", "it is too busy")).splitlines()[0]
            raise TrackerError("store_failed", f"{self.location}: {cause}.") from error

    def _migrate(self) -> None:
        with self.transaction() as db:
            db.exec_driver_sql(_SCHEMA_LOCKS[db.dialect.name])
            fresh = not sql.inspect(db).has_table(state.name)
            version = 0 if fresh else db.execute(sql.select(state.c.schema_version)).scalar_one()
            if version > schema.VERSION:
                detail = f"{self.location} was written by a newer version. Upgrade tracker."
                raise TrackerError("newer_store", detail)
            if version < schema.VERSION:
                migrate(db, version)
                write = state.insert().values(revision=0) if fresh else state.update()
                db.execute(write, {"schema_version": schema.VERSION})
