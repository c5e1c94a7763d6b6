"""The SRE08 paper's systems for long recordings, and their fusion."""

import numpy as np
from rich.progress import Progress

from tracker.lab.experiments.errors import Detection
from tracker.lab.experiments.material import Material
from tracker.lab.experiments.report import Report
from tracker.lab.experiments.sessions import across_sessions
from tracker.lab.long.panel import Panel, same_speaker
from tracker.lab.long.recogniser import Recogniser
from tracker.lab.long.transcript import transcripts
from tracker.tracking.engine import Engine


def run(recogniser: str, engine: Engine, material: Material, progress: Progress) -> Report:
    first, conditions = across_sessions(material)
    panel, transcribe = Panel(engine), Recogniser(recogniser)
    report, enrolments = Report(), transcripts(first, transcribe, progress)
    curves: dict[str, dict[str, Detection]] = {}
    for condition, recordings in conditions.items():
        tests = transcripts(recordings, transcribe, progress)
        same = same_speaker(enrolments, tests).ravel()
        talkers = np.repeat([name for name, _ in recordings], len(enrolments)).tolist()
        for system, scores in panel.scores(enrolments, tests).items():
            curves.setdefault(condition, {})[system] = own = Detection(
                scores.ravel(), same, talkers
            )
            report.figures.setdefault(system, {})[condition] = own.figures()
    report.draw_curves(curves)
    return report
