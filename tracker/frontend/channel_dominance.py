"""Finds the channels of a recording that hold different talkers, such as the sides of a call."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import geometric_mean

import numpy as np

from tracker.audio.mixing import Mixer, checked
from tracker.frontend.clip import find_speech
from tracker.frontend.vad import VoiceActivityDetector
from tracker.units import RATE, Doubles, Floats

STEP_SAMPLES = RATE // 5
JUDGED_STEPS = 15  # go to voice activity detection at a time
OWN_SPEECH_S, ENOUGH_SPEECH_S = 1, 30
MOST_GROUPS = 256
# Ratios of power between channels:
DOMINANT = 4
ISOLATED = 50  # the microphones of a stereo pair in one room do not differ this much
CROSSTALK_MARGIN = 8

Group = tuple[int, ...]
"""Channels that carry the same sound, such as the left and the right of one track."""


@dataclass
class _Dominance:
    """The steps in which one group is far louder than all other channels."""

    unjudged: list[Floats] = field(default_factory=list)
    ratios: list[float] = field(default_factory=list)
    speech_seconds: float = 0


def _powers(block: Floats) -> Doubles:
    """(steps, channels), for the whole steps of a (samples, channels) block."""
    rows = np.ascontiguousarray(block[: len(block) // STEP_SAMPLES * STEP_SAMPLES].T)
    powers = rows.reshape(len(rows), -1, STEP_SAMPLES).var(axis=2, dtype=float)
    return np.asarray(powers.T + 1e-30)


class ChannelDominance:
    def __init__(self, vad: VoiceActivityDetector) -> None:
        self._vad, self._rest = vad, np.zeros((0, 0), np.float32)
        self._groups: defaultdict[Group, _Dominance] = defaultdict(_Dominance)

    def add(self, block: Floats) -> Floats:
        """Takes in the next (samples, channels) block, and gives it back."""
        if block.shape[1] == 1:
            return block
        both = np.concatenate([self._rest.reshape(-1, block.shape[1]), checked(block)])
        powers = _powers(both)
        self._rest = both[len(powers) * STEP_SAMPLES :]
        loud = DOMINANT * powers >= powers.max(axis=1, keepdims=True)
        for step in np.flatnonzero(~loud.all(axis=1)):
            group, power = tuple(np.flatnonzero(loud[step]).tolist()), powers[step]
            if group not in self._groups and len(self._groups) >= MOST_GROUPS:
                continue
            if (own := self._groups[group]).speech_seconds < ENOUGH_SPEECH_S:
                samples = both[step * STEP_SAMPLES :][:STEP_SAMPLES, power.argmax()]
                own.unjudged.append(samples.copy())
                own.ratios.append(power.max() / power[~loud[step]].max())
                if len(own.unjudged) == JUDGED_STEPS:
                    self._judge(own)
        return block

    def finish(self) -> None:
        for own in self._groups.values() if len(self._groups) > 1 else ():
            self._judge(own)

    def talkers(self) -> dict[Group, float]:
        """Groups with speech of their own, each with its power over its crosstalk on the others.

        Empty unless there are at least two.
        """
        found: dict[Group, float] = {}
        for group in sorted(self._groups, key=lambda group: (len(group), group)):
            own, taken = self._groups[group], {channel for other in found for channel in other}
            if own.speech_seconds >= OWN_SPEECH_S and taken.isdisjoint(group):
                found[group] = float(np.quantile(own.ratios, 0.95))
        return found if len(found) > 1 else {}

    def isolated_talkers(self) -> dict[Group, float]:
        """Those groups, if each has a line or a close microphone, with the crosstalk on each.

        That is how many times as loud another talker is on their own channels, at the least.
        """
        found = self.talkers()
        # In the geometric mean, a difference in the channels' gains cancels.
        if not found or geometric_mean(found.values()) <= ISOLATED:
            return {}
        return {group: min(found[other] for other in found if other != group) for group in found}

    def _judge(self, own: _Dominance) -> None:
        if own.unjudged:
            seconds = find_speech(np.concatenate(own.unjudged), self._vad).seconds
            if not seconds:
                del own.ratios[-len(own.unjudged) :]
            own.speech_seconds += seconds
            own.unjudged.clear()


def without_crosstalk(blocks: Iterable[Floats], group: Group, isolation: float) -> Iterator[Floats]:
    """A group's channels as mono, muted where another is nearly `isolation` times as loud."""
    mixer, rest = Mixer(), np.zeros((0, 0), np.float32)
    for block in blocks:
        both = np.concatenate([rest.reshape(-1, block.shape[1]), block])
        powers = _powers(both)
        steps, rest = np.split(both, [len(powers) * STEP_SAMPLES])
        own = powers[:, group].max(axis=1) * (isolation / CROSSTALK_MARGIN) > powers.max(axis=1)
        if len(steps):
            yield mixer(steps[:, group]) * own.repeat(STEP_SAMPLES)
    if len(rest):
        yield mixer(rest[:, group])
