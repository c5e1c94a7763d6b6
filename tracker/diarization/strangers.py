"""Steady labels for the voices of a stream that nobody has enrolled, and what they last said."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tracker.diarization.clusters import Cluster, Clustering
from tracker.diarization.turns import SETTLE_FRAMES, Turns
from tracker.errors import TrackerError
from tracker.scoring.roster import Roster
from tracker.units import HOP_FRAMES, HOP_SAMPLES, RATE, Floats

MOST_STRANGERS = 16  # the one who has been silent longest is forgotten
MOST_NUMBERS = 64
KEPT_HOPS = 12 * RATE // HOP_SAMPLES
_HALF_FLOAT_MAX = np.finfo(np.float16).max


@dataclass(eq=False)
class Stranger:
    ordinal: int
    number: int  # the follower's, under which most of it was heard
    voice: Cluster
    has_had_turn: bool = False
    hops: deque[NDArray[np.float16]] = field(default_factory=lambda: deque(maxlen=KEPT_HOPS))

    @property
    def label(self) -> str:
        return f"Unknown {self.ordinal}"


class Strangers:
    """A label that no turn has carried is only a guess, and is free again once it is given up."""

    def __init__(self, turns: Turns, clustering: Clustering) -> None:
        self._clustering = clustering
        self._turns = turns
        self._known: list[Stranger] = []  # least recent first
        self._by_number: dict[int, Stranger] = {}
        self._highest_settled = 0
        self._unsettled: deque[tuple[int, Floats]] = deque()  # hops of speech, by their last frame

    def recognise(self, voice: Cluster, roster: Roster) -> None:
        """Takes in the latest on a voice that has no name."""
        self._by_number.pop(voice.id, None)
        if found := self._match(voice.id, voice, roster):
            self._by_number[voice.id] = found
            self._known = [*(s for s in self._known if s is not found), found][-MOST_STRANGERS:]
            newest = list(self._by_number.items())[-MOST_NUMBERS:]
            self._by_number = {number: s for number, s in newest if s in self._known}

    def label(self, number: int) -> str | None:
        return stranger.label if (stranger := self._by_number.get(number)) else None

    def label_for_turn(self, number: int) -> str | None:
        if stranger := self._by_number.get(number):
            stranger.has_had_turn = True
            self._highest_settled = max(self._highest_settled, stranger.ordinal)
        return self.label(number)

    def keep(self, hop: Floats | None, now: int) -> None:
        """Takes each hop, or None for one without speech. Hindsight says whose it was."""
        if hop is not None:
            self._unsettled.append((now, hop.copy()))
        if self._unsettled and self._unsettled[0][0] <= now - SETTLE_FRAMES + HOP_FRAMES:
            end, oldest = self._unsettled.popleft()
            if stranger := self._heard_in(end):
                stranger.hops.append(oldest.clip(-_HALF_FLOAT_MAX, _HALF_FLOAT_MAX).astype("f2"))

    def speech(self, label: str) -> Floats:
        """The last 12 s or so."""
        for stranger in self._known:
            if stranger.label == label:
                latest = [hop for end, hop in self._unsettled if self._heard_in(end) is stranger]
                return np.concatenate([[], *stranger.hops, *latest], dtype=np.float32)
        raise TrackerError("unknown_stranger", f"This stream remembers no voice called {label!r}.")

    def _heard_in(self, end: int) -> Stranger | None:
        """A likeness is enough for a label, but not for audio that may become a voiceprint."""
        who = self._turns.sole_voice(end - HOP_FRAMES, end)
        return next((stranger for stranger in self._known if stranger.number == who), None)

    def _match(self, number: int, voice: Cluster, roster: Roster) -> Stranger | None:
        own = next((s for s in self._known if s.number == number), None)
        self._known = [s for s in self._known if s is own or self._stands(s)]
        if own:
            own.voice = voice
            if own.has_had_turn:
                return own
        others = [s for s in self._known if s is not own]
        odds = [self._clustering.odds(voice, other.voice, roster) for other in others]
        if odds and max(odds) > self._clustering.same_stranger_odds:
            best = others.pop(int(np.argmax(odds)))
            self._known = [*others, best]
            if voice.statistics.seconds > best.voice.statistics.seconds:
                best.number, best.voice = number, voice
                best.hops.clear()
            return best
        if own or voice.statistics.seconds < self._clustering.new_stranger_s:
            return own
        highest = max([self._highest_settled, *(s.ordinal for s in self._known)])
        return Stranger(highest + 1, number, voice)

    def _stands(self, stranger: Stranger) -> bool:
        numbers = (number for number, s in self._by_number.items() if s is stranger)
        return stranger.has_had_turn or any(map(self._turns.awaits, numbers))
