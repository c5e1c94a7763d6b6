"""The cache of voiceprints. One that is damaged counts as missing, and so is made again."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import sqlalchemy as sql

from tracker.store.database import Database
from tracker.store.schema import samples, voiceprints
from tracker.units import Floats

IDS_IN_A_QUERY = 500  # databases limit the length of such a list
# Version 0.1.0 named its voiceprints so, and wrote no checksum. They are outdated, not damaged.
_WITHOUT_CHECKSUM = re.compile(r"\w+-\w{16}-\w{16}")
_NUMBERS = sql.cast(voiceprints.c.numbers, sql.LargeBinary)  # SQLite lets any column hold text


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def _decoded(version: str, stored: bytes) -> Floats | None:
    numbers = np.frombuffer(stored, "<f4", len(stored) // 4)
    if not _WITHOUT_CHECKSUM.fullmatch(version):
        return numbers[:-1] if len(stored) > 4 and _checksum(stored[:-4]) == stored[-4:] else None
    return numbers if len(numbers) and numbers[0] > 0 and np.isfinite(numbers).all() else None


def voiceprint_row(sample_id: str, version: str, voiceprint: Floats) -> dict[str, str | bytes]:
    data = voiceprint.astype("<f4").tobytes()
    return {"sample_id": sample_id, "version": version, "numbers": data + _checksum(data)}


def count_damaged(database: Database) -> int:
    """Among those of every engine."""
    with database.transaction() as db:
        rows = db.execute(sql.select(voiceprints.c.version, _NUMBERS))
        return sum(_decoded(version, stored) is None for version, stored in rows)


class Voiceprints:
    """Those of one engine, by the ids of their clips."""

    def __init__(self, database: Database, version: str, size: int) -> None:
        """`size` is how many numbers a voiceprint has."""
        self._database, self._version, self._size = database, version, size
        self._valid = voiceprints.c.version == version

    def stored(self) -> set[str]:
        with self._database.transaction() as db:
            return set(db.scalars(sql.select(voiceprints.c.sample_id).where(self._valid)).all())

    def load(self, sample_ids: Sequence[str]) -> Iterator[tuple[str, Floats]]:
        query = sql.select(voiceprints.c.sample_id, voiceprints.c.version, _NUMBERS).where(
            self._valid
        )
        for at in range(0, len(sample_ids), IDS_IN_A_QUERY):
            wanted = voiceprints.c.sample_id.in_(sample_ids[at : at + IDS_IN_A_QUERY])
            with self._database.transaction() as db:
                rows = db.execute(query.where(wanted)).all()
            for sample_id, version, stored in rows:
                numbers = _decoded(version, stored)
                if numbers is not None and len(numbers) == self._size:
                    yield sample_id, numbers

    def save(self, made: Mapping[str, Floats]) -> None:
        """In place of this engine's earlier ones. A clip may have been removed meanwhile."""
        same_engine = voiceprints.c.version.startswith(
            f"{self._version.split('-')[0]}-", autoescape=True
        )
        with self._database.change() as db:
            for key in db.scalars(sql.select(samples.c.id).where(samples.c.id.in_(made))).all():
                db.execute(voiceprints.delete().where(voiceprints.c.sample_id == key, same_engine))
                db.execute(voiceprints.insert(), voiceprint_row(key, self._version, made[key]))
