"""Who talked when on live streams. No audio is kept."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sql

from tracker.messages import PastTurn, TurnFilter, TurnPage
from tracker.store.database import Database
from tracker.store.schema import speakers, turns

EPOCH, MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)
EXPORT_PAGE = 2000  # no read is long, so none holds up a writer
_ORDER = turns.c.started_ms, turns.c.stream_id, turns.c.id
_CURSOR = "{started_ms}-{stream_id}-{id}"


def _ms(moment: datetime) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // MILLISECOND


def _row(turn: PastTurn) -> dict[str, Any]:
    stored = {"id", "stream_id", "stream_name", "speaker_id", "stranger", "start", "end"}
    return turn.model_dump(include=stored) | {"started_ms": _ms(turn.started_at)}


def _conditions(db: sql.Connection, wanted: TurnFilter) -> Iterator[sql.ColumnElement[bool]]:
    if wanted.stream:  # with OR, no index would give the order
        by_id = turns.c.stream_id == wanted.stream
        is_id = db.scalar(sql.select(sql.exists().where(by_id)))
        yield by_id if is_id else turns.c.stream_name == wanted.stream
    if wanted.speaker:
        yield turns.c.speaker_id == (None if wanted.speaker == "unknown" else wanted.speaker)
    if wanted.since:
        yield turns.c.started_ms >= _ms(wanted.since)
    if wanted.until:
        yield turns.c.started_ms < _ms(wanted.until)


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, latest: Sequence[PastTurn]) -> None:
        """Leaves out the turns of anyone who was removed while they waited."""
        named = speakers.c.id.in_({turn.speaker_id for turn in latest})
        with self._database.transaction() as db:
            present = {None, *db.scalars(sql.select(speakers.c.id).where(named))}
            if rows := [_row(turn) for turn in latest if turn.speaker_id in present]:
                db.execute(self._database.insert_new(turns), rows)  # it may be a second try

    def give(self, stream_id: str, stranger: str, speaker_id: str) -> None:
        """A stranger's turns become a speaker's, to be shown and erased as theirs."""
        theirs = (turns.c.stream_id == stream_id) & (turns.c.stranger == stranger)
        with self._database.transaction() as db:
            db.execute(turns.update().where(theirs).values(speaker_id=speaker_id, stranger=None))

    def forget(self, before: datetime) -> None:
        with self._database.transaction() as db:
            db.execute(turns.delete().where(turns.c.started_ms < _ms(before)))

    def page(
        self, wanted: TurnFilter, limit: int, cursor: str | None = None, newest_first: bool = True
    ) -> TurnPage:
        query = sql.select(turns, speakers.c.name.label("speaker")).outerjoin(speakers)
        query = query.limit(limit + 1)
        if cursor:
            started_ms, stream_id, turn_id = cursor.split("-")
            place, last = sql.tuple_(*_ORDER), (int(started_ms), stream_id, int(turn_id))
            query = query.where(place < last if newest_first else place > last)
        query = query.order_by(*(column.desc() if newest_first else column for column in _ORDER))
        with self._database.transaction() as db:
            rows = db.execute(query.where(*_conditions(db, wanted))).mappings().all()
        found = [
            PastTurn(**row, started_at=EPOCH + row["started_ms"] * MILLISECOND)
            for row in rows[:limit]
        ]
        more = _CURSOR.format(**rows[limit - 1]) if len(rows) > limit else None
        return TurnPage(turns=found, next=more)

    def all(self, wanted: TurnFilter) -> Iterator[PastTurn]:
        """Oldest first."""
        page = self.page(wanted, EXPORT_PAGE, newest_first=False)
        yield from page.turns
        while page.next:
            page = self.page(wanted, EXPORT_PAGE, page.next, newest_first=False)
            yield from page.turns
