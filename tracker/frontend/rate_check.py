"""Notices a wrong sample rate: the audio is more like speech when played at another speed."""

from collections import Counter

import numpy as np
import soxr

from tracker.audio.ring import Ring
from tracker.frontend.filterbanks import clip_power
from tracker.frontend.vad import VoiceActivityDetector
from tracker.units import HOP_SAMPLES, RATE, Floats

# True rates over the declared one. Anything nearer to 1 sounds like another person, not a mistake.
FACTORS = (1 / 2, 2, 1 / 3, 3, 6)
NAMEABLE_FACTORS = FACTORS[:2]  # beyond these no speech is found, so nobody is named anyway
LISTEN_S, CLEAREST_FRAMES = 1.5, 40
# Tuned on the training voices and noises. In the log-odds of voice activity:
SPEECH, BEYOND_DOUBT = 4, 7.5
LARGEST_STEP, DECISIVE = 4.5, 9


def _clarity(odds: Floats) -> float:
    return float(np.sort(odds)[-CLEAREST_FRAMES:].mean())


class RateCheck:
    """It costs nothing once the rate is `confirmed`, which the first clear speech does."""

    def __init__(self, vad: VoiceActivityDetector) -> None:
        self.confirmed = False
        self._vad, self._audio = vad, Ring(4 * RATE, np.float32)
        self._lead = 0.0  # of the declared rate over its best rivals, so far
        self._support: Counter[float] = Counter()
        self._due = 2 * RATE

    @property
    def doubtful(self) -> bool:
        return self._lead < 0

    def add(self, samples: Floats) -> None:
        self._audio.write(samples)

    def step(self, odds: Floats, named: bool) -> float | None:
        """After each hop, given its window's odds of speech. Gives the factor, if it is sure."""
        own, now = _clarity(odds), self._audio.end
        if own >= BEYOND_DOUBT and not self.doubtful:
            self.confirmed = True
        if self.confirmed or not (named or now >= self._due):
            return None
        factors = FACTORS if now >= self._due else NAMEABLE_FACTORS
        rivals = {factor: self._clarity_at(factor) for factor in factors}
        rival = max(rivals.values())
        telling = named or max(own, rival) >= SPEECH
        if now >= self._due:
            self._due = now + HOP_SAMPLES * self._hops_to_wait(telling)
            self._support.update({factor: max(0, round(odds)) for factor, odds in rivals.items()})
        if telling:
            step = min(LARGEST_STEP, max(-LARGEST_STEP, own - rival))
            self._lead = max(-DECISIVE, self._lead + step)
        self.confirmed = self._lead >= DECISIVE
        return (
            self._support.most_common()[0][0]
            if self._support and telling and self._lead <= -DECISIVE
            else None
        )

    def _hops_to_wait(self, telling: bool) -> int:
        if telling and self._lead > -DECISIVE:
            return 4
        return 16 if self._audio.end < 60 * RATE else 128

    def _clarity_at(self, factor: float) -> float:
        length = min(int(LISTEN_S * RATE * factor), self._audio.capacity)
        start = max(0, self._audio.end - length)
        played = soxr.resample(self._audio.since(start), RATE * factor, RATE, "LQ")
        return _clarity(self._vad.clip(clip_power(played)))
