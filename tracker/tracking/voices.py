"""The voices of one stream, enrolled or not, and whether two bits of speech are the same voice.

Speech from one stream shares a room, a microphone and a mood, so it is far easier to match to
other speech from that stream than to an enrolment. A voice is therefore named from all it has said.
"""

import math
from dataclasses import dataclass

from tracker.tracking.engine import Heard
from tracker.tracking.roster import Opinion, Roster
from tracker.units import Floats

MEMORY_S = 20  # of speech for each voice; older speech fades
HALF_RELIABLE_S = 1.3  # a key from this much speech is half voice and half chance
SAME_VOICE_COSINE = 0.65  # between two endless recordings, where same and other are as likely
ODDS_PER_COSINE = 30
AGREEMENT_WEIGHT = 0.6


@dataclass(frozen=True, slots=True)
class Voice:
    heard: Heard
    key: Floats
    opinion: Opinion

    @classmethod
    def of(cls, heard: Heard, roster: Roster) -> "Voice":
        if heard.seconds > MEMORY_S:
            heard *= MEMORY_S / heard.seconds
        key = roster.engine.key(heard.voice)
        return cls(heard, key, roster.judge(heard, key))

    def odds_of_being(self, other: "Voice", enrolled: int) -> float:
        """A log likelihood ratio, from their likeness and from whose enrolments they resemble."""
        reliability = math.sqrt(self._reliability() * other._reliability())
        margin = float(self.key @ other.key) - SAME_VOICE_COSINE * reliability
        agreement = _agreement(self.opinion, other.opinion, enrolled)
        return ODDS_PER_COSINE * reliability * margin + AGREEMENT_WEIGHT * math.log(agreement)

    def _reliability(self) -> float:
        return self.heard.seconds / (self.heard.seconds + HALF_RELIABLE_S)


def _agreement(one: Opinion, other: Opinion, enrolled: int) -> float:
    """The chance that both are the same member or both strangers, over that of a coincidence."""
    first, second = ({c.speaker_id: c.probability for c in o.candidates} for o in (one, other))
    members = sum(chance * second.get(key, 0) for key, chance in first.items())
    strangers = (1 - sum(first.values())) * (1 - sum(second.values()))
    return 0.01 + 2 * enrolled * members + 2 * strangers if enrolled else 1
