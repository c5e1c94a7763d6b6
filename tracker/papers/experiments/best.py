"""The best GMM system and the best baseline, both chosen on the training voices."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tracker.papers.experiments.background import Background
from tracker.papers.experiments.protocol import TrialSet
from tracker.papers.methods.front_end import FrontEnd
from tracker.papers.methods.likelihood import Scorer, likelihood_ratio
from tracker.papers.methods.normalisation import normalised
from tracker.papers.methods.selection import View, above
from tracker.papers.methods.supervectors import fitted
from tracker.units import Doubles

FINE = FrontEnd(cepstra=40, bands=56)  # resolves the pitch's harmonics, which outlast noise
PREDICTIVE = FrontEnd(cepstra=24, bands=20, predictive=True)
HIGH = above(0.3)
COMPONENTS, CORANK, FACTORS = 64, 12, 32
ROOTED = replace(FINE, root=0.25)
FUSED = {
    "fine": (FINE, CORANK),
    "coarse": (FrontEnd(), CORANK),
    "fine roots": (ROOTED, 4),
    "coarse roots": (FrontEnd(root=0.25, emphasis=0.5), 4),
}
RIVALS, RIVALRY = 3, 0.7

BASELINE = "tuned baseline"


def fusion(trial_set: TrialSet) -> Doubles:
    """A stranger in some noise is like all who enrolled in it, and a member is like one alone."""
    scores: Doubles = np.sum([trial_set.scores[name] for name in FUSED], axis=0)
    scores -= RIVALRY * np.sort(scores)[:, -1 - RIVALS : -1].mean(axis=1, keepdims=True)
    return scores


def systems(background: Background) -> Iterator[tuple[str, Scorer]]:
    """The baseline keeps the paper's features and scoring, and only its settings are tuned."""
    yield BASELINE, likelihood_ratio(background.takes, View(FrontEnd(), above(0.1, "power")), 32, 4)
    for name, (front_end, corank) in FUSED.items():
        vectors, of_takes = fitted(background.takes, View(front_end, HIGH), COMPONENTS)
        cosine = of_takes(vectors.cosine(corank))
        yield name, normalised(cosine, "ZT", background.models, background.clips)
