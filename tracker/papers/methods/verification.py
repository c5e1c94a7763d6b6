"""Two ways to tell whether a test was recorded in the surroundings of an enrolment."""

import numpy as np

from tracker.frontend.conditions import Conditions, environment_match, spectra
from tracker.frontend.tagger import all_speech
from tracker.papers.methods.likelihood import Takes
from tracker.papers.methods.selection import signature
from tracker.units import Doubles, Floats


def by_signature(enrolments: Takes, tests: Takes) -> Doubles:
    """The paper's suggestion: how alike the shares of frames in the grid's cells are."""
    enrolled, tested = (np.array([signature(take) for take in own]) for own in (enrolments, tests))
    return np.asarray(tested @ enrolled.T, float)


def by_spectrum(enrolments: Takes, tests: Takes) -> Doubles:
    """The product's: how alike the spectra of the low-energy frames are."""

    def places(takes: Takes) -> list[Floats]:
        return [
            Conditions.of(spectra(all_speech(take.at_full_rate()))).environment for take in takes
        ]

    enrolled = np.array(places(enrolments))
    return np.array([environment_match(enrolled, place) for place in places(tests)], float)
