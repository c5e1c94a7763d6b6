"""Trials across sessions: everyone enrols on their first recording, and is tested on their last."""

from tracker.errors import TrackerError
from tracker.papers.experiments.dataset import FEWEST_SPEAKERS, Dataset
from tracker.papers.experiments.protocol import ENROLMENT
from tracker.papers.long.recordings import Named
from tracker.units import Floats


def _two_sessions(clips: list[Floats]) -> bool:
    return len(clips) > 1 and min(len(clips[0]), len(clips[-1])) >= ENROLMENT


def across_sessions(dataset: Dataset) -> tuple[Named, Named]:
    """The enrolments, and the tests."""
    able = {name: own for name, own in dataset.speakers.items() if _two_sessions(own)}
    if len(able) < FEWEST_SPEAKERS:
        raise TrackerError(
            "no_data",
            f"This experiment needs {FEWEST_SPEAKERS} speakers with two recordings each, of 5 s "
            f"or more, and there are {len(able)}.",
        )
    return [(n, own[0]) for n, own in able.items()], [(n, own[-1]) for n, own in able.items()]
