"""The sliding-window diarizer: each hop is accumulated once, and a window sums its hops."""

from collections import deque
from dataclasses import dataclass, replace

from tracker.diarization.clusters import Cluster, Clustering, remembered
from tracker.diarization.segments import Segment
from tracker.embedding.statistics import Statistics, total
from tracker.frontend.window import Window
from tracker.scoring.roster import Roster
from tracker.units import HOP_FRAMES, WINDOW_FRAMES

# Calibration has met no windows as short as a hop, so this many count as one.
HOPS_IN_SHORT_WINDOW = 3


@dataclass(frozen=True)
class SlidingConstants:
    """From an engine's manifest."""

    pause_frames: int  # after which the window starts afresh, as a new cluster


class SlidingDiarizer:
    def __init__(self, clustering: Clustering, constants: SlidingConstants) -> None:
        self._clustering, self._constants = clustering, constants
        self._hops: deque[Statistics] = deque(maxlen=WINDOW_FRAMES // HOP_FRAMES)
        self._began = self._start = self._spoken_until = 0
        self._best: str | None = None
        self._latest: Cluster | None = None
        self._earlier: dict[int, Cluster] = {}  # the longest cluster of each group

    def step(self, window: Window, roster: Roster, sparing: bool) -> Segment | None:
        onset, until = window.speech[-1]
        if not self._hops or onset - self._spoken_until >= self._constants.pause_frames:
            self._hops.clear()
            self._remember_latest()
            self._began = self._start = onset
        elif until <= window.end - HOP_FRAMES:
            return None
        self._spoken_until = until
        newest = window.end - window.start - HOP_FRAMES
        self._hops.append(roster.engine.statistics(window.frames, newest))
        summed = total(self._hops)
        summed = replace(summed, windows=max(1, summed.windows / HOPS_IN_SHORT_WINDOW))
        cluster = self._clustering.cluster(self._began, summed, roster)
        self._latest = cluster = self._clustering.grouped(cluster, self._earlier.values(), roster)
        best = cluster.match.candidates[0].speaker_id if cluster.match.candidates else None
        if best != self._best:  # a window says most about its middle
            opening = window.end - self._began <= WINDOW_FRAMES
            self._best = best
            self._start = self._began if opening else window.end - WINDOW_FRAMES // 2
        return Segment(self._start, window.end, summed, cluster)

    def _remember_latest(self) -> None:
        latest = self._latest
        if latest and latest.statistics.seconds >= self._clustering.new_stranger_s:
            both = self._earlier.get(latest.group, latest), latest
            longest = max(both, key=lambda cluster: cluster.statistics.seconds)
            if not latest.match.accepted:
                self._earlier = remembered(self._earlier, replace(longest, id=latest.group))
