"""Brings a store of any earlier schema version up to the current one, within one transaction."""

import sqlalchemy as sql

from tracker.store.schema import metadata, turns


def migrate(db: sql.Connection, version: int) -> None:
    """Versions 2 and 3 added tables, and version 4 the ids of turns."""
    if version < 4 and sql.inspect(db).has_table(turns.name):
        _number_turns(db)
    metadata.create_all(db)


def _number_turns(db: sql.Connection) -> None:
    """The id joins the primary key, which SQLite cannot alter in place."""
    kept = 'started_ms, stream_id, stream_name, speaker_id, stranger, start, "end"'
    number = "row_number() OVER (PARTITION BY stream_id ORDER BY started_ms)"
    db.exec_driver_sql(f"CREATE TABLE old_turns AS SELECT {kept} FROM turns")
    turns.drop(db)
    turns.create(db)
    db.exec_driver_sql(f"INSERT INTO turns (id, {kept}) SELECT {number}, {kept} FROM old_turns")
    db.exec_driver_sql("DROP TABLE old_turns")
