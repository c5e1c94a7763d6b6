"""Reads and writes speakers, each change in one transaction."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy.exc import IntegrityError

from tracker.audio.pcm import from_pcm, to_pcm
from tracker.errors import TrackerError
from tracker.messages import Advice, Sample, Speaker
from tracker.settings import LIMITS, Limits
from tracker.store.database import Database
from tracker.store.listing import ListedClip, Listing
from tracker.store.names import folded, id_of, name_taken, tidy, unknown_speaker
from tracker.store.schema import samples, speakers, voiceprints
from tracker.store.voiceprints import voiceprint_row
from tracker.units import RATE, Floats

BATCH_S, PAUSE_S = 0.2, 0.12  # whoever waits for SQLite's lock tries for it every 0.1 s
_COUNT = sql.select(sql.func.count())
SHORTEST_CLIP_S = 1  # a stored clip that is shorter has been cut off


class Clip(NamedTuple):
    """An enrolment clip that is to be stored."""

    samples: Floats
    speech_seconds: float
    advice: list[Advice]
    voiceprint: Floats


class Store:
    def __init__(self, database: Database, limits: Limits = LIMITS) -> None:
        self._database, self._limits = database, limits

    def revision(self) -> int:
        return self._database.revision()

    def listings(self) -> dict[str, Listing]:
        """By id, in order of name."""
        clip = *samples.c["id", "speech_seconds"], sql.cast(samples.c.advice, sql.String)
        query = sql.select(*speakers.c["id", "name"], *clip).join_from(speakers, samples)
        with self._database.transaction() as db:
            rows = db.execute(query.order_by(speakers.c.folded_name, samples.c.added)).all()
        found: dict[str, Listing] = {}
        for key, name, sample_id, seconds, advice in rows:
            listing = found.setdefault(key, Listing(key, name, []))
            listing.clips.append(ListedClip(sample_id, seconds, advice))
        return found

    def speakers(self) -> list[Speaker]:
        """In order of name."""
        return [listing.speaker() for listing in self.listings().values()]

    def id_of(self, name: str) -> str:
        return id_of(name, self.speakers())

    def check_name(self, name: str) -> None:
        """Fails early if a new speaker could not have this name."""
        taken = sql.exists().where(speakers.c.folded_name == folded(tidy(name)))
        with self._database.transaction() as db:
            if db.scalar(sql.select(taken)):
                raise name_taken(name)

    def add_speaker(self, name: str, clips: Sequence[Clip], version: str) -> str:
        speaker_id = uuid.uuid4().hex
        with self._database.change() as db:
            self._insert_speaker(db, speaker_id, name)
            self._insert(db, speaker_id, clips, version)
        return speaker_id

    def add_clips(self, speaker_id: str, clips: Sequence[Clip], version: str) -> None:
        with self._database.change() as db:
            if not db.execute(speakers.select().where(speakers.c.id == speaker_id)).first():
                raise unknown_speaker(speaker_id)
            self._insert(db, speaker_id, clips, version)

    def restore(self, everyone: Sequence[Speaker], audio: Callable[[str], Floats]) -> int:
        """Adds those speakers and clips whose ids are new, all or none. Gives the number of clips.

        It writes in short transactions, so that a running server is not locked out.
        """
        present, added = self.listings(), set[str]()
        known = {clip.id for listing in present.values() for clip in listing.clips}
        new = {c.id: (one, c) for one in everyone for c in one.samples if c.id not in known}
        newcomers = {one.id: one for one, _ in new.values() if one.id not in present}
        self._check_speakers(len(present) + len(newcomers))
        taken = {folded(listing.name) for listing in present.values()}
        for one in newcomers.values():
            if (name := folded(tidy(one.name))) in taken:
                raise name_taken(one.name)
            taken.add(name)
        for sample_id in new:  # damage is found before anything is written
            audio(sample_id)

        def add(db: sql.Connection, sample_id: str) -> None:
            speaker, clip = new[sample_id]
            if speaker.id in newcomers and speaker.id not in added:
                self._insert_speaker(db, speaker.id, speaker.name)
                added.add(speaker.id)
            self._insert_sample(db, speaker.id, clip, audio(sample_id))
            added.add(sample_id)

        def take_back(db: sql.Connection, key: str) -> None:
            table = speakers if key in newcomers else samples
            db.execute(table.delete().where(table.c.id == key))

        try:
            self._in_batches(new, add)
        except BaseException:
            self._in_batches(added, take_back)
            raise
        return len(new)

    def _in_batches(
        self, keys: Iterable[str], write: Callable[[sql.Connection, str], None]
    ) -> None:
        waiting = deque(keys)
        while waiting:
            with self._database.change() as db:
                deadline = time.monotonic() + BATCH_S
                write(db, waiting.popleft())
                while waiting and time.monotonic() < deadline:
                    write(db, waiting.popleft())
            time.sleep(PAUSE_S if waiting else 0)

    def check_room(self, clips: int) -> None:
        if clips > self._limits.clips:
            raise TrackerError(
                "too_many", f"A speaker may have {self._limits.clips} clips at most."
            )

    def rename(self, speaker_id: str, name: str) -> None:
        with self._database.change() as db, self._naming(name) as columns:
            if not db.execute(
                speakers.update().where(speakers.c.id == speaker_id), columns
            ).rowcount:
                raise unknown_speaker(speaker_id)
        self._database.rewrite(speakers)

    def remove(self, speaker_id: str) -> None:
        with self._database.change() as db:
            if not db.execute(speakers.delete().where(speakers.c.id == speaker_id)).rowcount:
                raise unknown_speaker(speaker_id)
        self._database.rewrite(speakers)

    def remove_clip(self, speaker_id: str, sample_id: str) -> None:
        theirs = samples.c.speaker_id == speaker_id
        with self._database.change() as db:
            if not db.execute(samples.delete().where(theirs, samples.c.id == sample_id)).rowcount:
                raise TrackerError("unknown_sample", "This speaker has no such clip.")
            if not db.scalar(sql.select(sql.exists().where(theirs))):
                raise TrackerError(
                    "last_sample", "This is their only clip. Add another, or remove the speaker."
                )

    def audio(self, sample_id: str) -> Floats | None:
        with self._database.transaction() as db:
            data = db.scalar(sql.select(samples.c.audio).where(samples.c.id == sample_id))
        return None if data is None else from_pcm(data[: len(data) // 2 * 2])

    def set_advice(self, sample_id: str, advice: Sequence[Advice]) -> None:
        values = {"advice": [one.model_dump() for one in advice]}
        with self._database.change() as db:
            db.execute(samples.update().where(samples.c.id == sample_id), values)

    def cut_off_clips(self) -> list[tuple[str, str]]:
        """The speaker's name and the clip's id, for each that is too short to be used."""
        short = sql.func.length(samples.c.audio) < 2 * RATE * SHORTEST_CLIP_S
        query = sql.select(speakers.c.name, samples.c.id).join_from(speakers, samples).where(short)
        with self._database.transaction() as db:
            return [(name, sample_id) for name, sample_id in db.execute(query)]

    def _check_speakers(self, count: int) -> None:
        if count > self._limits.speakers:
            detail = f"That would be over {self._limits.speakers} speakers, which is the limit."
            raise TrackerError("too_many", detail)

    def _insert(
        self, db: sql.Connection, speaker_id: str, clips: Sequence[Clip], version: str
    ) -> None:
        for clip in clips:
            key = uuid.uuid4().hex
            sample = Sample(id=key, speech_seconds=clip.speech_seconds, advice=clip.advice)
            self._insert_sample(db, speaker_id, sample, clip.samples)
            db.execute(voiceprints.insert(), voiceprint_row(key, version, clip.voiceprint))

    def _insert_speaker(self, db: sql.Connection, speaker_id: str, name: str) -> None:
        self._check_speakers(db.execute(_COUNT.select_from(speakers)).scalar_one() + 1)
        with self._naming(name) as columns:
            db.execute(speakers.insert().values(id=speaker_id, **columns))

    def _insert_sample(
        self, db: sql.Connection, speaker_id: str, sample: Sample, audio: Floats
    ) -> None:
        self.check_room(
            db.execute(_COUNT.where(samples.c.speaker_id == speaker_id)).scalar_one() + 1
        )
        row = {"speaker_id": speaker_id, "added": time.time(), "audio": to_pcm(audio)}
        db.execute(samples.insert(), sample.model_dump() | row)

    @staticmethod
    @contextmanager
    def _naming(name: str) -> Iterator[dict[str, str]]:
        name = tidy(name)
        try:
            yield {"name": name, "folded_name": folded(name)}
        except IntegrityError:
            raise name_taken(name) from None
