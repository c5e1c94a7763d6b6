"""Keeps a roster in step with the store, whichever process changes it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import lru_cache

from tracker.advice import FOR_FLAW
from tracker.embedding.statistics import Statistics, total
from tracker.enrolment.assessment import recording_flaws
from tracker.enrolment.voiceprint import make_voiceprint
from tracker.frontend.clip import find_speech
from tracker.frontend.vad import VoiceActivityDetector
from tracker.messages import Speaker
from tracker.scoring.gallery import Entry
from tracker.scoring.roster import Roster
from tracker.store.database import Database
from tracker.store.listing import Listing
from tracker.store.store import SHORTEST_CLIP_S, Store
from tracker.store.voiceprints import Voiceprints
from tracker.units import RATE, Floats

SAVE_S = 2  # of preparing, between writes: each write has every node look at the store again

log = logging.getLogger(__name__)


class Registry:
    """`speakers` and `roster` are replaced whole, so any thread may read them at any time."""

    def __init__(self, database: Database, empty: Roster, vad: VoiceActivityDetector) -> None:
        self._store, self._engine, self._vad = Store(database), empty.engine, vad
        self._voiceprints = Voiceprints(database, self._engine.version, self._engine.packed_size)
        self.roster = empty
        self.speakers: dict[str, Speaker] = {}
        self.unprepared: list[str] = []  # clips whose voiceprint or advice has to be made
        self._listings: dict[str, Listing] = {}
        self._entries: dict[tuple[str, ...], Entry] = {}  # by the clips that each was made from
        self._without_advice: set[str] = set()
        self._unusable: set[str] = set()
        self.revision, self._lock = -1, threading.Lock()

    def refresh(self) -> None:
        with self._lock:
            if (revision := self._store.revision()) != self.revision:
                self._load()
                self.revision = revision

    def prepare(self, only: Collection[str] | None = None, seconds: float = math.inf) -> None:
        """Makes what is missing from the stored audio, for all clips or `only` for some."""
        self.refresh()
        waiting = [clip for clip in reversed(self.unprepared) if only is None or clip in only]
        deadline = time.monotonic() + seconds
        while waiting and time.monotonic() < deadline:
            made, save_at = {}, time.monotonic() + SAVE_S
            while waiting and time.monotonic() < save_at:
                if (voiceprint := self._prepare(clip := waiting.pop())) is not None:
                    made[clip] = voiceprint
            self._voiceprints.save(made)
            self.refresh()

    def view(self, ids: Collection[str] | None) -> Callable[[], Roster]:
        """Gives the latest roster, or its part with these ids: the same object until it changes."""
        narrowed = lru_cache(1)(lambda roster: roster if ids is None else roster.only(ids))
        return lambda: narrowed(self.roster)

    def _prepare(self, sample_id: str) -> Floats | None:
        if (samples := self._store.audio(sample_id)) is None or len(
            samples
        ) < SHORTEST_CLIP_S * RATE:
            if samples is not None:
                log.warning("A stored clip is cut off, and is not used. Run `tracker doctor`.")
            self._unusable.add(sample_id)
            return None
        pieces = find_speech(samples, self._vad, assume_speech=True).pieces
        voiceprint = make_voiceprint(self._engine, pieces)
        if sample_id in self._without_advice:
            flaws = recording_flaws(samples, voiceprint)
            self._store.set_advice(sample_id, [FOR_FLAW[flaw] for flaw in flaws])
        return voiceprint.packed()

    def _load(self) -> None:
        """Only what has changed is built again, since streams run beside this."""
        listings, speakers = self._store.listings(), {}
        for key, listing in listings.items():
            if self._listings.get(key) == listing:
                speakers[key] = self.speakers[key]
                continue
            speakers[key] = listing.speaker()
            self._without_advice -= {clip.id for clip in listing.clips}
            self._without_advice |= {clip.id for clip in listing.clips if clip.advice() is None}

        stored = self._voiceprints.stored()
        clips = {key: tuple([clip.id for clip in own.clips]) for key, own in listings.items()}
        unloaded = (own for own in clips.values() if own not in self._entries)
        made = dict(self._voiceprints.load([c for own in unloaded for c in own if c in stored]))
        entries, known, missing = {}, {}, []
        for key, own in clips.items():
            if own not in self._entries:
                missing += [clip for clip in own if clip not in made]
                own = tuple(clip for clip in own if clip in made)
            if own:
                entries[key] = known[own] = self._entries.get(own) or Entry.of(
                    self._engine, total([Statistics.unpacked(made[clip]) for clip in own])
                )
        waiting = dict.fromkeys([*missing, *self._without_advice])
        if listings != self._listings or known.keys() != self._entries.keys():
            names = {key: listing.name for key, listing in listings.items()}
            self.roster = replace(self.roster, names=names, entries=entries).built()
            self._listings, self._entries, self.speakers = listings, known, speakers
        self.unprepared = [clip for clip in waiting if clip not in self._unusable]
