"""The SRE08 paper's acoustic systems, one change at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rich.progress import Progress

from tracker.papers.experiments import best
from tracker.papers.experiments.background import Background
from tracker.papers.experiments.dataset import Dataset
from tracker.papers.experiments.protocol import run_trials
from tracker.papers.experiments.report import Report, alone
from tracker.papers.methods.front_end import FrontEnd
from tracker.papers.methods.likelihood import Scorer, speech_detector
from tracker.papers.methods.normalisation import normalised
from tracker.papers.methods.selection import View, everything
from tracker.papers.methods.supervectors import fitted

START = "Factor analysis, ZT-norm"
PLOTTED = (START, "No factor analysis", "The paper's front end", "SVM, NAP")
FRONT_ENDS = {
    "19 cepstra of 24 bands": FrontEnd(),
    "LPCC": best.PREDICTIVE,
    "Root cepstra": best.ROOTED,
    "Deltas": replace(best.FINE, deltas=True),
    "Mean normalisation": replace(best.FINE, centred=True),
    "Mean and variance normalisation": replace(best.FINE, centred=True, scaled=True),
    "RASTA": replace(best.FINE, rasta=True),
    "Steady-tone removal": replace(best.FINE, detoned=True),
    "Wiener filter": replace(best.FINE, wiener=True),
}
PAPERS_FRONT_END = FrontEnd(
    detoned=True, wiener=True, rasta=True, deltas=True, centred=True, scaled=True
)


def _systems(background: Background) -> Iterator[tuple[str, Scorer]]:
    norm = partial(normalised, models=background.models, clips=background.clips)
    start, of_takes = fitted(background.takes, View(best.FINE, best.HIGH), best.COMPONENTS)
    analysed = of_takes(start.factor_analysis(best.FACTORS))
    yield START, norm(analysed, "ZT")
    yield "Z-norm only", norm(analysed, "Z")
    yield "T-norm only", norm(analysed, "T")
    yield "No score normalisation", analysed
    yield "No factor analysis", norm(of_takes(start.factor_analysis(0)), "ZT")
    yield "Cosine, NAP, ZT-norm", norm(of_takes(start.cosine(best.CORANK)), "ZT")
    yield "SVM, NAP", of_takes(start.svm(best.CORANK))
    yield "SVM, no NAP", of_takes(start.svm(0))

    detected = speech_detector(background.takes[::7], background.voiced[::7])
    views = {
        "All frames": View(best.FINE, everything),
        "GMM speech detection": View(best.FINE, detected),
        **{name: View(front_end, best.HIGH) for name, front_end in FRONT_ENDS.items()},
        "The paper's front end": View(PAPERS_FRONT_END, detected),
    }
    for name, view in views.items():
        changed, of_takes = fitted(background.takes, view, best.COMPONENTS)
        yield name, norm(of_takes(changed.factor_analysis(best.FACTORS)), "ZT")
        background.forget()


def run(dataset: Dataset, progress: Progress) -> Report:
    fitting = _systems(Background.of(dataset.others(), progress))
    systems = dict(progress.track(fitting, 11 + len(FRONT_ENDS), description="Fitting systems"))
    report, trial_sets = Report(), run_trials(dataset, systems, progress)
    for name in systems:
        report.add(name, trial_sets, alone(name))
    report.draw_det(trial_sets, {name: alone(name) for name in PLOTTED})
    return report
