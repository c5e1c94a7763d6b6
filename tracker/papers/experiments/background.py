"""The background voices, multiplied by speed changes, noise, rooms and a telephone's codec."""

from dataclasses import dataclass

import numpy as np
from rich.progress import Progress

from tracker.audio import simulate
from tracker.papers.experiments.protocol import ENROLMENT, TEST
from tracker.papers.methods.front_end import Take
from tracker.training.corpus import Corpus, voiced, without_pauses
from tracker.units import Flags

SPEEDS = (0.9, 1, 1.1)  # each makes another speaker
TAKES_EACH, PLACES = 4, 100
COHORT = 120


@dataclass(frozen=True)
class Background:
    takes: list[Take]
    voiced: list[Flags]  # each take's frames, from before its noise was added
    models: list[Take]  # a cohort of enrolments
    clips: list[Take]  # and one of tests, from other speakers

    @classmethod
    def of(cls, corpus: Corpus, progress: Progress) -> "Background":
        rng, takes, flags = np.random.default_rng(0), [], []
        places = [corpus.hard_noise(rng) for _ in range(min(PLACES, len(corpus.speakers)))]
        for name in progress.track(corpus.speakers, description="Multiplying the background"):
            speech = without_pauses(max(corpus.speakers[name], key=len))
            for speed in SPEEDS:
                for length in [ENROLMENT] + [TEST] * (TAKES_EACH - 1):
                    excerpt = simulate.excerpt(speech, round(length * speed), rng)
                    degraded = clean = simulate.at_speed(excerpt, speed)
                    if rng.random() < 0.15:
                        degraded = simulate.in_room(degraded, rng)
                    if rng.random() < 0.8:
                        noise = simulate.excerpt(
                            places[rng.integers(len(places))], len(degraded), rng
                        )
                        degraded = simulate.mixed(degraded, noise, rng.uniform(2, 12))
                    if rng.random() < 0.1:
                        degraded = simulate.over_phone(degraded, rng)
                    takes.append(Take.of(f"{name} at {speed}", degraded))
                    flags.append(voiced(clean)[1 : 1 + len(takes[-1].energy)])
        firsts = rng.permutation(len(corpus.speakers)) * TAKES_EACH * len(SPEEDS) + TAKES_EACH
        models, clips = (half[:COHORT] for half in np.array_split(firsts, 2))
        clip_takes = [takes[at + later] for at in clips for later in (1, 2)]
        return cls(takes, flags, [takes[at] for at in models], clip_takes)

    def forget(self) -> None:
        """Frees the features that a system was fitted to."""
        for own in self.takes:
            own.forget()
