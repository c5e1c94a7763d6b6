"""The paper's five systems. Each describes a recording by one vector, and scores those."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracker.embedding.gmm import PARTS
from tracker.embedding.mixture import Mixture
from tracker.papers.long import tokens
from tracker.papers.long.mllr import regressed_shifts
from tracker.papers.long.transcript import Transcript
from tracker.papers.methods.front_end import FrontEnd
from tracker.papers.methods.likelihood import mixture_of
from tracker.papers.methods.normalisation import normalised
from tracker.papers.methods.selection import View, above
from tracker.papers.methods.supervectors import Supervectors, kernel_scale
from tracker.papers.methods.vectors import Space, VectorScorer
from tracker.units import Doubles, Floats

SPEECH = View(FrontEnd(deltas=True, centred=True, scaled=True), above(0.3))
CLASSED = FrontEnd(centred=True, scaled=True)
MIXTURES, COMPONENTS = ("speech", "sonorants", "obstruents"), 64
CLASS_SHARES = 0.71, 0.29  # the paper's
CORANK, TOKEN_CORANK = 16, 4
NORMALISING = 0.2  # of the cohort, for each of Z- and T-norm. The rest are the SVMs' impostors.

Arrays = Mapping[str, NDArray[Any]]


def _frames(transcript: Transcript) -> list[Floats]:
    """For each of the `MIXTURES`."""
    cepstra = transcript.take.features(CLASSED)
    return [SPEECH(transcript.take), *(cepstra[own] for own in transcript.classes())]


class Describer:
    def __init__(self, arrays: Arrays) -> None:
        self.mixtures = [Mixture(*(arrays[f"{m}_{part}"] for part in PARTS)) for m in MIXTURES]
        self._trigrams, self._keywords = arrays["trigrams"].tolist(), arrays["keywords"].tolist()
        self._lengths = {keyword.count(" ") + 1 for keyword in self._keywords}

    def __call__(self, transcripts: Sequence[Transcript]) -> dict[str, Floats]:
        """(recordings, size) for each kind of vector."""
        described = [self._describe(own) for own in transcripts]
        return {kind: np.array([own[kind] for own in described]) for kind in described[0]}

    def _describe(self, transcript: Transcript) -> dict[str, Floats]:
        (everything, speech), *classes = zip(self.mixtures, _frames(transcript), strict=True)
        return {
            "statistics": everything.accumulate(speech),
            "regressions": np.concatenate([regressed_shifts(*own) for own in classes]),
            "trigram_shares": tokens.shares(transcript.phone_strings([3]), self._trigrams),
            "keyword_shares": tokens.shares(
                transcript.phone_strings(self._lengths), self._keywords
            ),
        }


def fit_systems(cohort: Sequence[Transcript]) -> dict[str, NDArray[Any]]:
    """All that `Systems` reads."""
    arrays: dict[str, NDArray[Any]] = {
        "trigrams": np.array(tokens.trigrams(cohort)),
        "keywords": np.array(tokens.keywords(cohort)),
        "speakers": np.unique([own.take.speaker for own in cohort], return_inverse=True)[1],
    }
    for name, *frames in zip(MIXTURES, *map(_frames, cohort), strict=True):
        mixture = mixture_of(np.concatenate(frames), COMPONENTS)
        arrays |= {f"{name}_{part}": getattr(mixture, part) for part in PARTS}
    return arrays | {kind: own.astype("f2") for kind, own in Describer(arrays)(cohort).items()}


class Systems:
    def __init__(self, arrays: Arrays) -> None:
        self._describe, speakers = Describer(arrays), arrays["speakers"]
        place = (speakers + 0.5) / (speakers.max() + 1)
        models, clips = place < NORMALISING, place > 1 - NORMALISING
        known, owners = ~models & ~clips, speakers[~models & ~clips].tolist()

        def stored(kind: str) -> Floats:
            return arrays[kind].astype(np.float32)

        def token_svm(kind: str) -> VectorScorer:
            rarities = tokens.rarities(stored(kind))
            svm = Space(stored(kind)[known] * rarities, owners).svm(TOKEN_CORANK)
            return lambda enrolments, tests: svm(enrolments * rarities, tests * rarities)

        everything, *classes = self._describe.mixtures
        acoustic = Supervectors(everything, stored("statistics")[known], owners)
        scales = [kernel_scale(m) * s**0.5 for m, s in zip(classes, CLASS_SHARES, strict=True)]
        regressions = Space(stored("regressions")[known], owners, np.concatenate(scales))
        systems = {
            "GMM, factor analysis": ("statistics", acoustic.factor_analysis(CORANK)),
            "SVM, GMM supervectors": ("statistics", acoustic.svm(CORANK)),
            "SVM, MLLR": ("regressions", regressions.svm(CORANK)),
            "SVM, phone trigrams": ("trigram_shares", token_svm("trigram_shares")),
            "SVM, keywords": ("keyword_shares", token_svm("keyword_shares")),
        }
        self._systems = {
            name: (kind, normalised(scorer, "ZT", [*stored(kind)[models]], [*stored(kind)[clips]]))
            for name, (kind, scorer) in systems.items()
        }

    def scores(
        self, enrolments: Sequence[Transcript], tests: Sequence[Transcript]
    ) -> dict[str, Doubles]:
        """(tests, enrolments) for each system."""
        first, second = self._describe(enrolments), self._describe(tests)
        return {
            name: score([*first[kind]], [*second[kind]])
            for name, (kind, score) in self._systems.items()
        }
