"""From a diarizer's clusters to who is talking now, and to settled turns with names or labels."""

import math
from dataclasses import dataclass

from tracker.diarization.naming import Naming
from tracker.diarization.online import OnlineDiarizer
from tracker.diarization.segments import Cluster
from tracker.diarization.strangers import Strangers
from tracker.diarization.turns import SETTLE_FRAMES, Span, Turns
from tracker.frontend.window import HANGOVER_FRAMES, Activity
from tracker.scoring.roster import NO_MATCH, Match, Roster
from tracker.units import HOP_FRAMES


@dataclass(frozen=True, slots=True)
class SettledTurn:
    start: int  # frames
    end: int
    speaker_id: str | None
    name: str | None
    stranger: str | None


@dataclass(frozen=True, slots=True)
class Talker:
    start: int  # the first frame that `match` is about
    match: Match | None = None  # none without speech
    stranger: str | None = None


class Attribution:
    def __init__(self, diarizer: OnlineDiarizer) -> None:
        config, self._diarizer, self._turns = diarizer.config, diarizer, Turns()
        self._naming: Naming | None = None
        self.strangers = Strangers(self._turns, config.new_stranger_s)
        self._last_hop_speech: list[tuple[int, int]] = []
        self._unchecked_until = 0  # a segment that reaches back must not cover unchecked speech
        self._now = 0

    def talker(self, activity: Activity, roster: Roster, checked: bool = True) -> Talker:
        """Takes every hop, after the diarizer has. Unless it was `checked`, it is nobody's."""
        self._now, newest = activity.end, activity.end - HOP_FRAMES
        # Turns take each hop's speech one hop late, when voice activity has some right context.
        for start, end in activity.spoken_since(newest - HOP_FRAMES):
            if start < newest:
                self._turns.add_speech(start, min(end, newest))
        self._last_hop_speech = activity.spoken_since(newest)
        if not checked:
            self._unchecked_until = self._now
            self._turns.attribute(newest, None, self._now)
            return Talker(activity.start, NO_MATCH if activity.talking else None)
        start, cluster = self._attribute(), self._diarizer.talker
        if not cluster or self._now - self._diarizer.spoken_until >= HANGOVER_FRAMES:
            return Talker(activity.start)
        match = self._named(roster).of_talker(cluster)
        label = None if match.accepted else self._identity(cluster, roster, activity.certain)[1]
        return Talker(max(activity.start, start), match, label)

    def settled(self, roster: Roster) -> list[SettledTurn]:
        """The turns that the latest hop has settled."""
        return [self._turn(span, roster) for span in self._turns.settled(self._now)]

    def finish(self, roster: Roster) -> list[SettledTurn]:
        """The turns that were still held back."""
        self._attribute()
        while self._last_hop_speech:
            self._turns.add_speech(*self._last_hop_speech.pop(0))
        return [self._turn(span, roster) for span in self._turns.settled(math.inf)]

    def _attribute(self) -> int:
        """Tells the turns how the clusters stand now. Gives the start of the latest one's run."""
        start = 0
        for span in self._diarizer.clusters.spans(self._now - SETTLE_FRAMES):
            start = max(span.start, self._unchecked_until)
            self._turns.attribute(start, span.who, self._now)
        return start

    def _named(self, roster: Roster) -> Naming:
        if not self._naming or self._naming.roster is not roster:
            self._naming = Naming(self._diarizer, roster)
            self._diarizer.clusters.agreement = self._naming.agreement
        return self._naming

    def _identity(
        self, cluster: Cluster, roster: Roster, certain: bool = False
    ) -> tuple[Match, str | None]:
        """With a stranger's label, if the cluster has earned one."""
        match = (naming := self._named(roster)).of_cluster(cluster)
        if match.accepted or naming.is_overlap(cluster):
            self.strangers.withdraw(cluster.id)
            return match, None
        self.strangers.update(cluster, certain)
        return match, self.strangers.label(cluster.id)

    def _turn(self, span: Span, roster: Roster) -> SettledTurn:
        """A turn is named when it settles, from all that its cluster has said by then."""
        end, clusters = min(span.end, self._now), self._diarizer.clusters.by_id
        cluster = clusters.get(span.who) if span.who is not None else None
        if cluster and (who := self._identity(cluster, roster)[0].speaker_id):
            return SettledTurn(span.start, end, who, roster.names[who], None)
        return SettledTurn(span.start, end, None, None, self.strangers.label_for_turn(span.who))
