"""One of the product's engines, on the same trials as the papers' systems."""

import numpy as np
from rich.progress import Progress

from tracker.lab.experiments.material import Material
from tracker.lab.experiments.protocol import sit_all
from tracker.lab.experiments.report import Combination, Report
from tracker.lab.methods.likelihood import Scorer, Takes
from tracker.lab.methods.voiceprints import Voiceprints
from tracker.tracking.engine import Engine
from tracker.units import Doubles


def _scorer(engine: Engine) -> Scorer:
    """Gives (tests, 2): the best candidate's score, and its voice score."""
    voiceprints = Voiceprints(engine)

    def score(enrolments: Takes, tests: Takes) -> Doubles:
        everyone = [voiceprints.enrol(take.at_full_rate()) for take in enrolments]
        verdicts = voiceprints.verdicts([everyone], (take.at_full_rate() for take in tests))
        return np.array([(verdict.score, verdict.evidence.voice_score) for (verdict,) in verdicts])

    return score


def run(engine: Engine, material: Material, progress: Progress) -> Report:
    def column(at: int) -> Combination:
        return lambda sitting: sitting.scores[engine.name][:, at, None]

    report, sittings = Report(), sit_all(material, {engine.name: _scorer(engine)}, progress)
    scores = {engine.name: column(0), f"{engine.name}, voice score alone": column(1)}
    for name, score in scores.items():
        report.add(name, sittings, score)
    report.draw_det(sittings, scores)
    return report
