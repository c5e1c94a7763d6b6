"""Trials across sessions: everyone enrols on their first recording, and is tested on their last."""

import numpy as np

from tracker.errors import TrackerError
from tracker.lab.experiments.material import FEWEST_SPEAKERS, Material
from tracker.lab.experiments.protocol import ENROLMENT
from tracker.lab.long.recordings import Named, far_away
from tracker.units import Floats


def _two_sessions(clips: list[Floats]) -> bool:
    return len(clips) > 1 and min(len(clips[0]), len(clips[-1])) >= ENROLMENT


def across_sessions(material: Material) -> tuple[Named, dict[str, Named]]:
    """The enrolments, and the tests in each condition."""
    able = {name: own for name, own in material.speakers.items() if _two_sessions(own)}
    if len(able) < FEWEST_SPEAKERS:
        raise TrackerError(
            "no_data",
            f"This experiment needs {FEWEST_SPEAKERS} speakers with two recordings each, of 5 s "
            f"or more, and there are {len(able)}.",
        )
    rng, tests = np.random.default_rng(0), {"clean": [(name, able[name][-1]) for name in able]}
    if noises := [noise for own in material.noises.values() for noise in own]:
        tests["room and noise"] = [
            (name, far_away(speech, noises[at % len(noises)], rng))
            for at, (name, speech) in enumerate(tests["clean"])
        ]
    return [(name, own[0]) for name, own in able.items()], tests
