"""One of the product's engines, on the same trials as the papers' systems."""

import numpy as np
from rich.progress import Progress

from tracker.embedding.engine import Engine
from tracker.papers.experiments.dataset import Dataset
from tracker.papers.experiments.protocol import run_trials
from tracker.papers.experiments.report import Combination, Report
from tracker.papers.methods.likelihood import Scorer, Takes
from tracker.service.clip_scorer import ClipScorer
from tracker.units import Doubles


def _scorer(engine: Engine) -> Scorer:
    """Gives (tests, 2): the best candidate's score, and its voice score."""
    scorer = ClipScorer(engine)

    def score(enrolments: Takes, tests: Takes) -> Doubles:
        everyone = [scorer.enrol(take.at_full_rate()) for take in enrolments]
        all_scores = scorer.scores([everyone], (take.at_full_rate() for take in tests))
        return np.array([(scores.score, scores.parts.voice) for (scores,) in all_scores])

    return score


def run(engine: Engine, dataset: Dataset, progress: Progress) -> Report:
    def column(at: int) -> Combination:
        return lambda trial_set: trial_set.scores[engine.name][:, at, None]

    report, trial_sets = Report(), run_trials(dataset, {engine.name: _scorer(engine)}, progress)
    scores = {engine.name: column(0), f"{engine.name}, voice score alone": column(1)}
    for name, score in scores.items():
        report.add(name, trial_sets, score)
    report.draw_det(trial_sets, scores)
    return report
