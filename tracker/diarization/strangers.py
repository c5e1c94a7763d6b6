"""Labels for the clusters of a stream that nobody has enrolled, and their latest audio."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tracker.diarization.clusters import MOST_CLUSTERS
from tracker.diarization.segments import Cluster
from tracker.diarization.turns import SETTLE_FRAMES, Turns, Who
from tracker.errors import TrackerError
from tracker.units import HOP_FRAMES, HOP_SAMPLES, RATE, Floats

KEPT_HOPS = 12 * RATE // HOP_SAMPLES
_HALF_FLOAT_MAX = np.finfo(np.float16).max


@dataclass
class _Unnamed:
    certain: bool = False  # that it is speech
    ordinal: int | None = None
    settled: bool = False  # a turn has carried its label
    hops: deque[NDArray[np.float16]] = field(default_factory=lambda: deque(maxlen=KEPT_HOPS))


class Strangers:
    """One label for each cluster. It is provisional until a turn has carried it."""

    def __init__(self, turns: Turns, least_s: float) -> None:
        """A cluster needs `least_s` of speech to earn a label."""
        self._turns, self._least_s = turns, least_s
        self._unnamed: dict[Who, _Unnamed] = {}  # by cluster id, least recent first
        self._highest_settled = 0
        self._unsettled: deque[tuple[int, Floats]] = deque()  # hops of speech, by their last frame

    def update(self, cluster: Cluster, certain: bool) -> None:
        """Takes the latest state of a cluster that has no name, and whether it is surely speech."""
        own = self._unnamed.pop(cluster.id, None) or _Unnamed()
        own.certain |= certain
        if not own.ordinal and own.certain and cluster.seconds >= self._least_s:
            for key, other in self._unnamed.items():
                if not other.settled and not self._turns.awaits(key):
                    other.ordinal = None
            taken = (other.ordinal or 0 for other in self._unnamed.values())
            own.ordinal = 1 + max([self._highest_settled, *taken])
        if len(self._unnamed) >= MOST_CLUSTERS:
            del self._unnamed[min(self._unnamed, key=self._need)]
        self._unnamed[cluster.id] = own

    def withdraw(self, cluster_id: int) -> None:
        """For a cluster that is no stranger after all. A provisional label is free again."""
        if (own := self._unnamed.get(cluster_id)) and not own.settled:
            del self._unnamed[cluster_id]

    def label(self, cluster_id: Who) -> str | None:
        own = self._unnamed.get(cluster_id)
        return f"Unknown {own.ordinal}" if own and own.ordinal else None

    def label_for_turn(self, cluster_id: Who) -> str | None:
        if (own := self._unnamed.get(cluster_id)) and own.ordinal:
            own.settled, self._highest_settled = True, max(self._highest_settled, own.ordinal)
        return self.label(cluster_id)

    def keep(self, hop: Floats | None, now: int) -> None:
        """Takes each hop, or None for one without speech. It goes to a cluster once it settles."""
        if hop is not None:
            self._unsettled.append((now, hop.copy()))
        if self._unsettled and self._unsettled[0][0] <= now - SETTLE_FRAMES + HOP_FRAMES:
            end, oldest = self._unsettled.popleft()
            if own := self._owner(end):
                own.hops.append(oldest.clip(-_HALF_FLOAT_MAX, _HALF_FLOAT_MAX).astype("f2"))

    def speech(self, label: str) -> Floats:
        """The last 12 s or so of the label's cluster."""
        if not (own := next((v for k, v in self._unnamed.items() if self.label(k) == label), None)):
            detail = f"This stream remembers no voice called {label!r}."
            raise TrackerError("unknown_stranger", detail)
        latest = [hop for end, hop in self._unsettled if self._owner(end) is own]
        return np.concatenate([[], *own.hops, *latest], dtype=np.float32)

    def _owner(self, end: int) -> _Unnamed | None:
        return self._unnamed.get(self._turns.sole_voice(end - HOP_FRAMES, end))

    def _need(self, cluster_id: Who) -> tuple[bool, bool]:
        return self._turns.awaits(cluster_id), self._unnamed[cluster_id].settled
