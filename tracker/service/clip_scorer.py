"""Scores clips against each other, with no store: for `tracker compare` and for experiments."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tracker.embedding.engine import Engine
from tracker.enrolment.voiceprint import make_voiceprint
from tracker.frontend.clip import Piece, find_speech
from tracker.frontend.vad import VoiceActivityDetector
from tracker.scoring.calibration import Calibration, Scores
from tracker.scoring.gallery import Entry, Gallery
from tracker.settings import FALSE_ACCEPTS
from tracker.units import Doubles, Floats


class ClipScorer:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.vad = engine, VoiceActivityDetector.load()
        self._calibration = Calibration.of(engine)

    def enrol(self, samples: Floats) -> Entry:
        return Entry.of(self.engine, make_voiceprint(self.engine, self._pieces(samples)))

    def scores(
        self, groups: Sequence[Sequence[Entry]], tests: Iterable[Floats]
    ) -> Iterator[list[Scores]]:
        """For each test, with each group enrolled in turn."""
        galleries = [(Gallery(self.engine, group), len(group)) for group in groups]
        for test in map(self.engine.clip_statistics, map(self._pieces, tests)):
            embedding = self.engine.embedding(test.sums)
            yield [
                self._calibration.scores(gallery.features(test, embedding), count, FALSE_ACCEPTS)
                for gallery, count in galleries
            ]

    def log_likelihood_ratios(self, entries: Sequence[Entry], tests: Iterable[Floats]) -> Doubles:
        """(tests, entries) voice scores, with one enrolled at a time."""
        by_test = self.scores([[entry] for entry in entries], tests)
        return np.array([[scores.parts.voice for scores in own] for own in by_test])

    def _pieces(self, samples: Floats) -> list[Piece]:
        return find_speech(samples, self.vad, assume_speech=True).pieces
