"""The online diarizer: every hop is tracked cheaply, and long windows settle the clusters."""

import math
from dataclasses import replace

import numpy as np

from tracker.diarization.centroids import centroid, mean_cosines, weight
from tracker.diarization.clusters import Clusters
from tracker.diarization.config import DiarizerConfig
from tracker.diarization.features import HISTORY_HOPS, Situation, talker_features
from tracker.diarization.hops import SpokenHop
from tracker.diarization.segments import Cluster, Segment
from tracker.embedding.engine import Engine
from tracker.frontend.tagger import Frames
from tracker.units import FRAME_RATE, HOP_FRAMES, Doubles

LONG_PAUSE_FRAMES = 150  # ends a segment
LEAST_EMBEDDED_S = 0.6  # a shorter segment of a known voice is not worth the whole engine
LEAST_NEW_S = 0.4  # of speech, before a voice may be taken for a new one
CHECK_HOPS = 3  # at least, between two checks
GROWTH = 1.7  # by which a doubtful segment grows before it is embedded again
# For the place of a change, in mean cosines between hops:
NEW_VOICE, PAUSE_WORTH = 0.6, 0.04


def _seconds(hops: list[SpokenHop]) -> float:
    """That embedding them would take in."""
    return sum(len(hop.power) for hop in hops) / FRAME_RATE


class OnlineDiarizer:
    """Cuts a stream's speech into segments, and keeps them in `clusters`."""

    def __init__(self, engine: Engine, config: DiarizerConfig) -> None:
        self._engine, self.config, self.clusters = engine, config, Clusters(config)
        self.odds = math.inf  # that the newest hop is the `talker`'s
        self.segment_odds: dict[int, float] = {}  # that the open segment is each cluster's, by id
        self.spoken_until = 0
        self._history: list[SpokenHop] = []  # the newest first
        self._hops: list[SpokenHop] = []  # of the open segment, in order
        self._start: int | None = None  # of the latest segment
        self._check = self._no_window = np.zeros(2 + engine.dimensions, np.float32)
        self._check_age, self._previous = 0, -1

    @property
    def talker(self) -> Cluster | None:
        """The cluster that talked last."""
        return None if self._start is None else self.clusters.owner(self._start)

    def step(self, hop: SpokenHop | None, now: float, sparing: bool = False) -> None:
        """Takes every hop's speech, if it has any. `sparing` asks for less work."""
        # Speech may wait two hops before it comes here.
        pause = hop.pause if hop else now - 2 * HOP_FRAMES - self.spoken_until
        full = hop and len(self._hops) >= self.config.segment_hops
        if self._hops and (full or pause >= LONG_PAUSE_FRAMES):
            self._close(self._hops)
            self._hops, self.segment_odds = [], {}
        if hop:
            self._history = [hop, *self._history[: HISTORY_HOPS - 1]]
            self._check_age, self.spoken_until = self._check_age + 1, hop.end
            self._hops.append(hop)
            if present := self.talker:
                self._track(present, sparing)
            else:
                self._open(self._embedded([hop]), [hop], None)

    def _track(self, present: Cluster, sparing: bool) -> None:
        """Decides whether the newest hops are still the present cluster's."""
        config, ids = self.config, [*self.clusters.by_id]
        at, odds, checked = ids.index(present.id), self._talker_odds(present), None
        newest = self._hops
        if odds[at] < config.check_odds:
            newest = self._hops[-self._hops_since_change(at) :]
            speech_s = sum(weight(hop.centroid) for hop in newest)
            worthwhile = self._check_age >= CHECK_HOPS and speech_s >= LEAST_EMBEDDED_S
            if (odds.max() < config.new_odds and speech_s >= LEAST_NEW_S) or (
                odds.max() < config.check_odds and worthwhile and not sparing
            ):
                checked = self._embedded(newest)
                odds = self._talker_odds(present)
        best = int(odds.argmax()) if odds.max() - odds[at] > config.change_odds else at
        self.odds = float(odds[best])
        if checked and self.odds < config.new_odds:
            self._change(present, checked, newest, None)
        elif best != at:
            to = self.clusters.by_id[ids[best]]
            self._change(present, checked or self._unembedded(newest), newest, to)
        elif len(self._hops) == 1:
            self._open(checked or self._unembedded(self._hops), self._hops, present.id)
        elif checked and len(newest) == len(self._hops):
            self._remember(checked, present.id)
        elif self._is_due(present) and not sparing:
            self._remember(self._embedded(self._hops), present.id)

    def _talker_odds(self, present: Cluster) -> Doubles:
        """For each cluster."""
        now = Situation(
            self._history, self._hops, present, self._previous, self.segment_odds, self._check,
            self._check_age,
        )  # fmt: skip
        return self._judged(talker_features(now, self.clusters.stack))

    def _judged(self, features: Doubles) -> Doubles:
        return self.config.talker_odds(features)

    def _hops_since_change(self, at: int) -> int:
        """If the talker has changed from the cluster at that place, for how many hops."""
        hops, stack = self._history[: len(self._hops)], self.clusters.stack
        centroids = np.array([hop.centroid for hop in hops])
        similarities = mean_cosines(centroids, stack.hops)
        present = similarities[:, at].copy()
        similarities[:, at] = NEW_VOICE * stack.traits[0, at]
        gains = np.cumsum((similarities.T - present) * weight(centroids), axis=1).max(axis=0)
        pauses = np.array([min(1, hop.pause / HOP_FRAMES) for hop in hops])
        if pauses[0] < 0.5 and len(hops) > 1:  # one hop is too little to check
            gains[0] = -1
        return int((gains + PAUSE_WORTH * pauses).argmax()) + 1

    def _is_due(self, present: Cluster) -> bool:
        """Whether the open segment is worth embedding before it ends."""
        own = float(weight(present.segments[-1].windows))
        young = weight(present.windows) - own < self.config.young_s
        doubtful = self.segment_odds.get(present.id, self.odds) < self.config.sure_odds
        grown = _seconds(self._hops) >= max(GROWTH * own, LEAST_EMBEDDED_S) + 0.1
        return bool(grown and (young or doubtful))

    def _change(
        self, present: Cluster, segment: Segment, hops: list[SpokenHop], to: Cluster | None
    ) -> None:
        """The newest `hops` are the talk of another cluster, or of none that is known."""
        if earlier := self._hops[: -len(hops)]:
            self._previous = self._close(earlier).id
        elif len(hops) == 1:
            self._previous = present.id
        elif to is None:
            return self._remember(segment, present.id)
        # Closing may have merged that cluster into another.
        self._open(segment, hops, self.clusters.owner(to.segments[0].start).id if to else None)

    def _open(self, segment: Segment, hops: list[SpokenHop], cluster_id: int | None) -> None:
        self._hops, self._start, self.segment_odds = hops, segment.start, {}
        if segment.statistics:
            self._remember(segment, cluster_id)
        elif cluster_id is not None:
            self.clusters.add(segment, cluster_id)
        self.clusters.forget(segment.start)

    def _remember(self, segment: Segment, tracked: int | None) -> None:
        """Gives the open segment, newly embedded, to the cluster that it now seems to belong to."""
        self.segment_odds = self.clusters.place(segment, tracked)
        owner = self.clusters.owner(segment.start).id
        if owner not in self.segment_odds:  # alone in a cluster, it is named from itself alone
            self.odds = math.inf
        elif owner != tracked:
            self.odds = self.segment_odds[owner]

    def _close(self, hops: list[SpokenHop]) -> Cluster:
        """Ends the open segment after these hops. Gives its cluster."""
        config, cluster = self.config, self.clusters.owner(hops[0].start)
        segment, before = self._unembedded(hops), cluster.segments[-1]
        seconds = _seconds(hops)
        if before.statistics and 0.8 < before.statistics.seconds / seconds <= 1.1:
            segment = replace(segment, windows=before.windows, statistics=before.statistics)
        elif seconds >= LEAST_EMBEDDED_S or len(cluster.segments) == 1:
            known = weight(cluster.windows) >= config.known_s
            segment = self._embedded(hops, config.known_hops if known else len(hops), check=False)
        if segment.statistics:
            self.clusters.place(segment, cluster.id)
            self.clusters.review(self.clusters.owner(segment.start))
        else:
            self.clusters.add(segment, cluster.id)
        self.clusters.close()
        return self.clusters.owner(segment.start)

    def _unembedded(self, hops: list[SpokenHop]) -> Segment:
        summed = sum((hop.centroid for hop in hops[1:]), hops[0].centroid)
        return Segment(hops[0].start, hops[-1].end, summed, self._no_window, None)

    def _embedded(self, hops: list[SpokenHop], most: int = 0, check: bool = True) -> Segment:
        """By the whole engine, as one clip without its pauses: the last `most` hops, or all."""
        power = np.concatenate([hop.power for hop in hops[-most:]])
        speech = np.concatenate([hop.speech for hop in hops[-most:]])
        statistics = self._engine.statistics(Frames.of(power, speech))
        windows = centroid(self._engine.embedding(statistics.sums), statistics.seconds)
        if check:
            self._check, self._check_age = windows, 0
        return replace(self._unembedded(hops), windows=windows, statistics=statistics)
