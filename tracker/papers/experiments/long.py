"""The SRE08 paper's systems for long recordings, and their fusion."""

import numpy as np
from rich.progress import Progress

from tracker.embedding.engine import Engine
from tracker.papers.experiments.dataset import Dataset
from tracker.papers.experiments.errors import Detection
from tracker.papers.experiments.report import Report
from tracker.papers.experiments.sessions import across_sessions
from tracker.papers.long.fused_systems import FusedSystems, same_speaker
from tracker.papers.long.recogniser import Recogniser
from tracker.papers.long.recordings import Named, far_away
from tracker.papers.long.transcript import transcripts


def _conditions(clean: Named, dataset: Dataset) -> dict[str, Named]:
    rng, conditions = np.random.default_rng(0), {"clean": clean}
    if noises := [noise for own in dataset.noises.values() for noise in own]:
        conditions["room and noise"] = [
            (name, far_away(speech, noises[at % len(noises)], rng))
            for at, (name, speech) in enumerate(clean)
        ]
    return conditions


def run(recogniser: str, engine: Engine, dataset: Dataset, progress: Progress) -> Report:
    first, last = across_sessions(dataset)
    conditions = _conditions(last, dataset)
    fusion, transcribe = FusedSystems(engine), Recogniser(recogniser)
    enrolments = transcripts(first, transcribe, progress)
    tests = transcripts([test for own in conditions.values() for test in own], transcribe, progress)
    same = same_speaker(enrolments, tests[: len(last)]).ravel()
    talkers = np.repeat([name for name, _ in last], len(first)).tolist()
    report = Report()
    curves: dict[str, dict[str, Detection]] = {condition: {} for condition in conditions}
    for system, scores in fusion.scores(enrolments, tests).items():
        for condition, own in zip(conditions, scores.reshape(len(conditions), -1), strict=True):
            curves[condition][system] = detection = Detection(own, same, talkers)
            report.figures.setdefault(system, {})[condition] = detection.figures()
    report.draw_curves(curves)
    return report
