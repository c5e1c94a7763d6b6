"""One of the product's engines, as a system like the others."""

from collections.abc import Iterable, Sequence

import numpy as np

from tracker.assets import MODELS
from tracker.features.clip import Piece, find_speech
from tracker.features.speech import SpeechDetector
from tracker.settings import FALSE_ACCEPTS
from tracker.tracking.calibration import Calibration, Verdict
from tracker.tracking.engine import Engine
from tracker.tracking.gallery import Entry, Gallery
from tracker.units import Doubles, Floats


class Voiceprints:
    def __init__(self, engine: Engine) -> None:
        self.engine, self._detector = engine, SpeechDetector.load()
        self._calibration = Calibration.load(MODELS / f"{engine.name}.json", engine)

    def pieces(self, samples: Floats) -> list[Piece]:
        return find_speech(samples, self._detector, assume_speech=True).pieces

    def enrol(self, samples: Floats) -> Entry:
        pieces = self.pieces(samples)
        return Entry.of(self.engine, self.engine.voiceprint(pieces, self.engine.hear_all(pieces)))

    def verdicts(
        self, groups: Sequence[Sequence[Entry]], tests: Iterable[Floats]
    ) -> Iterable[list[Verdict]]:
        """For each test, with each group enrolled in turn."""
        galleries = [(Gallery(self.engine, group), len(group)) for group in groups]
        for heard in map(self.engine.hear_all, map(self.pieces, tests)):
            key = self.engine.key(heard.voice)
            yield [
                self._calibration.judge(gallery.findings(heard, key), enrolled, FALSE_ACCEPTS)
                for gallery, enrolled in galleries
            ]

    def scores(self, entries: Sequence[Entry], tests: Iterable[Floats]) -> Doubles:
        """(tests, entries) voice scores, with one enrolled at a time."""
        verdicts = self.verdicts([[entry] for entry in entries], tests)
        return np.array([[verdict.evidence.voice_score for verdict in own] for own in verdicts])
