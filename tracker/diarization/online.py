"""The online diarizer: short windows find changes of speaker, and long ones settle names."""

from dataclasses import dataclass, replace

from tracker.diarization.clusters import Cluster, Clustering, remembered
from tracker.diarization.segments import Segment
from tracker.embedding.statistics import Statistics
from tracker.frontend.window import Window
from tracker.scoring.roster import Roster
from tracker.units import HOP_FRAMES

MARGIN_FRAMES = 5  # embedded on either side of the speech
SPARING_STRIDE_FRAMES = 145


@dataclass(frozen=True)
class OnlineConstants:
    """From an engine's manifest. Odds are natural log-odds."""

    window_frames: int  # of a short window
    first_window_frames: int  # of speech after a pause, before it is worth embedding
    opening_frames: int  # after a pause, each window takes in all the speech again, up to this
    confirm_frames: int  # covered by short windows, before a long one may go over them again
    sure_stride_frames: int  # of new speech between windows, while no change is suspected
    unsure_stride_frames: int
    pause_frames: int
    long_pause_frames: int  # after which the last name is not kept up until the next window
    stay_odds: float  # the prior that the speaker has not changed
    stay_after_pause_odds: float
    long_pause_odds: float  # taken off that by a long pause
    sure_odds: float  # for a change or against one
    lowest_doubtful_score: float  # between these, a name is worth a long window
    highest_doubtful_score: float
    least_cluster_s: float  # a shorter segment is not remembered


@dataclass(frozen=True, slots=True)
class _State:
    """The conversation so far. It is never changed, so a guess can be taken back."""

    clusters: dict[int, Cluster]  # of the earlier segments, by id, least recent first
    start: int  # the current segment's first frame
    statistics: Statistics  # of that segment
    cluster: Cluster  # its cluster, with the segment in it
    sure: bool


@dataclass(frozen=True, slots=True)
class _Checkpoint:
    """A frame from which speech may be embedded again, once there is more of it."""

    state: _State | None  # before that frame
    frame: int
    stay_odds: float  # that the speaker did not change there


class OnlineDiarizer:
    def __init__(self, clustering: Clustering, constants: OnlineConstants) -> None:
        self._clustering, self._constants = clustering, constants
        self._state: _State | None = None
        self._embedded_until = 0
        self._pause = self._unconfirmed = _Checkpoint(None, 0, 0)

    def step(self, window: Window, roster: Roster, sparing: bool) -> Segment | None:
        constants, until = self._constants, window.speech[-1][1]
        pause, onset, spoken = _new_speech(window, self._embedded_until)
        if self._state and pause < constants.long_pause_frames:
            if pause >= constants.pause_frames:
                waiting = until - onset < constants.first_window_frames
            elif self._state.sure:
                waiting = spoken < constants.sure_stride_frames
            else:
                waiting = spoken < constants.unsure_stride_frames
            if waiting or (sparing and window.end - self._embedded_until < SPARING_STRIDE_FRAMES):
                return None
        if pause >= constants.pause_frames or not self._state:
            doubt = constants.long_pause_odds * min(1, pause / constants.long_pause_frames)
            self._pause = _Checkpoint(self._state, onset, constants.stay_after_pause_odds - doubt)

        end, checkpoint, new_fraction = min(window.end, until + MARGIN_FRAMES), self._pause, 1.0
        if end - checkpoint.frame > constants.opening_frames:
            checkpoint = _Checkpoint(
                self._state, end - constants.window_frames, constants.stay_odds
            )
            new_fraction = min(1, (end - self._embedded_until) / constants.window_frames)
        state = self._assign(checkpoint, window, end, new_fraction, roster)
        if not self._state or state.start != self._state.start:
            changed_there = state.start == checkpoint.frame
            self._unconfirmed = checkpoint if changed_there else self._checkpoint(state, end)
        elif end - self._unconfirmed.frame >= constants.confirm_frames:
            if self._in_doubt(state.cluster) and not sparing:
                state = self._confirm(state, window, end, roster)
            self._pause = _Checkpoint(None, -constants.opening_frames, 0)
            self._unconfirmed = self._checkpoint(state, end)
        self._state, self._embedded_until = state, until
        return Segment(state.start, end, state.statistics, state.cluster)

    def _checkpoint(self, state: _State, frame: int) -> _Checkpoint:
        return _Checkpoint(state, frame, self._constants.stay_odds)

    def _in_doubt(self, cluster: Cluster) -> bool:
        low, high = self._constants.lowest_doubtful_score, self._constants.highest_doubtful_score
        return cluster.match.score is not None and low < cluster.match.score < high

    def _confirm(self, state: _State, window: Window, end: int, roster: Roster) -> _State:
        """Replaces the unconfirmed short windows by a long one, which reaches further back."""
        checkpoint, start = self._unconfirmed, max(state.start, window.start)
        new_fraction = min(1, (end - checkpoint.frame) / (end - start))
        checkpoint = replace(checkpoint, frame=min(start, checkpoint.frame))
        return self._assign(checkpoint, window, end, new_fraction, roster)

    def _assign(
        self, since: _Checkpoint, window: Window, end: int, new_fraction: float, roster: Roster
    ) -> _State:
        """Embeds the frames from a checkpoint to `end`, and gives them a segment and a cluster.

        `new_fraction` is the part of them that no earlier window covered.
        """
        first = max(window.start, min(since.frame - MARGIN_FRAMES, end - HOP_FRAMES))
        statistics = roster.engine.statistics(window.until(end), first - window.start)
        clustering, clusters, sure = self._clustering, {}, True  # a first speaker is no change
        alone = clustering.cluster(since.frame, statistics, roster)  # the segment by itself
        if state := since.state:
            clusters = state.clusters
            others = [one for one in clusters.values() if one.id != state.cluster.id]
            staying = since.stay_odds + clustering.odds(alone, state.cluster, roster)
            leaving, _ = clustering.nearest(alone, others, roster)
            sure = abs(staying - leaving) > self._constants.sure_odds
            if staying > leaving:
                longer = state.statistics + statistics * new_fraction
                alone = clustering.cluster(state.start, longer, roster)
            elif state.statistics.seconds >= self._constants.least_cluster_s:
                clusters = remembered(clusters, state.cluster)
        joined = clustering.joined(alone, clusters.values(), roster)
        return _State(clusters, alone.id, alone.statistics, joined, sure)


def _new_speech(window: Window, since: int) -> tuple[int, int, int]:
    """From frame `since` on: the longest pause, the frame at which it ended, and the speech."""
    fresh = window.spoken_since(since)
    ends = [since, *(end for _, end in fresh)]
    pauses = [(start - end, start) for end, (start, _) in zip(ends, fresh, strict=False)]
    return *max(pauses, default=(0, 0)), sum(end - start for start, end in fresh)
