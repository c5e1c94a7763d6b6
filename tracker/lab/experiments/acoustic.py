"""The SRE08 paper's acoustic systems, one change at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rich.progress import Progress

from tracker.lab.experiments import best
from tracker.lab.experiments.background import Background
from tracker.lab.experiments.material import Material
from tracker.lab.experiments.protocol import sit_all
from tracker.lab.experiments.report import Report, alone
from tracker.lab.methods.front_end import FrontEnd
from tracker.lab.methods.likelihood import Scorer, speech_detector
from tracker.lab.methods.normalisation import normalised
from tracker.lab.methods.selection import View, everything
from tracker.lab.methods.supervectors import fitted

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
    start, heard = fitted(background.takes, View(best.FINE, best.HIGH), best.COMPONENTS)
    analysed = heard(start.factor_analysis(best.FACTORS))
    yield START, norm(analysed, "ZT")
    yield "Z-norm only", norm(analysed, "Z")
    yield "T-norm only", norm(analysed, "T")
    yield "No score normalisation", analysed
    yield "No factor analysis", norm(heard(start.factor_analysis(0)), "ZT")
    yield "Cosine, NAP, ZT-norm", norm(heard(start.cosine(best.CORANK)), "ZT")
    yield "SVM, NAP", heard(start.svm(best.CORANK))
    yield "SVM, no NAP", heard(start.svm(0))

    detected = speech_detector(background.takes[::7], background.voiced[::7])
    views = {
        "All frames": View(best.FINE, everything),
        "GMM speech detection": View(best.FINE, detected),
        **{name: View(front_end, best.HIGH) for name, front_end in FRONT_ENDS.items()},
        "The paper's front end": View(PAPERS_FRONT_END, detected),
    }
    for name, view in views.items():
        changed, heard = fitted(background.takes, view, best.COMPONENTS)
        yield name, norm(heard(changed.factor_analysis(best.FACTORS)), "ZT")
        background.forget()


def run(material: Material, progress: Progress) -> Report:
    fitting = _systems(Background.of(material.others(), progress))
    systems = dict(progress.track(fitting, 11 + len(FRONT_ENDS), description="Fitting systems"))
    report, sittings = Report(), sit_all(material, systems, progress)
    for name in systems:
        report.add(name, sittings, alone(name))
    report.draw_det(sittings, {name: alone(name) for name in PLOTTED})
    return report
