"""Labels for the clusters of a stream that nobody has enrolled, and their latest audio."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tracker.diarization.clusters import MOST_CLUSTERS, Cluster
from tracker.diarization.turns import SETTLE_FRAMES, Turns, Who
from tracker.errors import TrackerError
from tracker.units import HOP_FRAMES, HOP_SAMPLES, RATE, Floats

KEPT_HOPS = 12 * RATE // HOP_SAMPLES
_HALF_FLOAT_MAX = np.finfo(np.float16).max


@dataclass
class _Unnamed:
    cluster: Cluster
    hops: deque[NDArray[np.float16]] = field(default_factory=lambda: deque(maxlen=KEPT_HOPS))


class Strangers:
    """One label for each group of clusters. It is provisional until a turn has carried it."""

    def __init__(self, turns: Turns, least_s: float) -> None:
        """A cluster needs `least_s` of speech to earn its group a label."""
        self._turns, self._least_s = turns, least_s
        self._unnamed: dict[Who, _Unnamed] = {}  # by cluster id, least recent first
        self._ordinals: dict[int, int] = {}  # by group, least recent first
        self._settled: set[int] = set()  # groups
        self._highest_settled = 0
        self._unsettled: deque[tuple[int, Floats]] = deque()  # hops of speech, by their last frame

    def update(self, cluster: Cluster) -> None:
        """Takes the latest state of a cluster that has no name."""
        self._unnamed[cluster.id] = own = self._unnamed.pop(cluster.id, _Unnamed(cluster))
        own.cluster = cluster
        pending = {one.cluster.group for k, one in self._unnamed.items() if self._turns.awaits(k)}
        standing = self._settled | pending
        ordinals = {group: n for group, n in self._ordinals.items() if group in standing}
        if cluster.group in ordinals or cluster.statistics.seconds >= self._least_s:
            highest = max([self._highest_settled, *ordinals.values()])
            ordinals[cluster.group] = ordinals.pop(cluster.group, highest + 1)
        self._ordinals = dict(list(ordinals.items())[-MOST_CLUSTERS:])
        self._settled &= self._ordinals.keys()
        if len(self._unnamed) > MOST_CLUSTERS:
            del self._unnamed[self._least_needed()]

    def label(self, cluster_id: Who) -> str | None:
        own = self._unnamed.get(cluster_id)
        ordinal = own and self._ordinals.get(own.cluster.group)
        return f"Unknown {ordinal}" if ordinal else None

    def label_for_turn(self, cluster_id: int) -> str | None:
        if label := self.label(cluster_id):
            self._settled.add(group := self._unnamed[cluster_id].cluster.group)
            self._highest_settled = max(self._highest_settled, self._ordinals[group])
        return label

    def keep(self, hop: Floats | None, now: int) -> None:
        """Takes each hop, or None for one without speech. It goes to a cluster once it settles."""
        if hop is not None:
            self._unsettled.append((now, hop.copy()))
        if self._unsettled and self._unsettled[0][0] <= now - SETTLE_FRAMES + HOP_FRAMES:
            end, oldest = self._unsettled.popleft()
            if own := self._owner(end):
                own.hops.append(oldest.clip(-_HALF_FLOAT_MAX, _HALF_FLOAT_MAX).astype("f2"))

    def speech(self, label: str) -> Floats:
        """The last 12 s or so of the label's longest cluster. A group may hold two people."""
        if not (labelled := [k for k in self._unnamed if self.label(k) == label]):
            detail = f"This stream remembers no voice called {label!r}."
            raise TrackerError("unknown_stranger", detail)
        own = self._unnamed[max(labelled, key=self._seconds)]
        latest = [hop for end, hop in self._unsettled if self._owner(end) is own]
        return np.concatenate([[], *own.hops, *latest], dtype=np.float32)

    def _owner(self, end: int) -> _Unnamed | None:
        return self._unnamed.get(self._turns.sole_voice(end - HOP_FRAMES, end))

    def _seconds(self, cluster_id: Who) -> float:
        return self._unnamed[cluster_id].cluster.statistics.seconds

    def _least_needed(self) -> Who:
        """The least recent cluster that no turn awaits and that is not its label's longest."""
        longest = {self.label(k): k for k in sorted(self._unnamed, key=self._seconds)}
        needed = {k for label, k in longest.items() if label}
        return min(self._unnamed, key=lambda k: (self._turns.awaits(k), k in needed))
