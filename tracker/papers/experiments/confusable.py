"""The confusable-pairs paper's analysis: does a similarity measure foresee false alarms?"""

from dataclasses import dataclass

import numpy as np
from rich.progress import Progress

from tracker.assets import MODELS
from tracker.embedding.engine import Engine
from tracker.embedding.gmm import GmmExtractor
from tracker.frontend.cepstra import cepstra
from tracker.frontend.tagger import all_speech
from tracker.papers.experiments.dataset import Dataset
from tracker.papers.experiments.errors import Detection, Figure, least_costs, resampled
from tracker.papers.experiments.protocol import ENROLMENT, TEST
from tracker.papers.experiments.report import Report
from tracker.papers.experiments.sessions import across_sessions
from tracker.papers.traits.distances import between_mixtures, between_profiles
from tracker.papers.traits.profile import Profile
from tracker.scoring.gallery import Entry
from tracker.service.clip_scorer import ClipScorer
from tracker.training.corpus import without_pauses
from tracker.units import Doubles, Flags, Floats, Places

FALSE_ALARMS = 0.01
TESTS_EACH = 15
GROUPS = {
    "most alike 1%": (1, 0.01), "most alike 5%": (1, 0.05),
    "least alike 5%": (-1, 0.05), "least alike 1%": (-1, 0.01),
}  # fmt: skip
BEST = "voiceprints"


def _distances(clips: dict[str, Floats], entries: list[Entry]) -> dict[str, Doubles]:
    everyone = GmmExtractor(
        np.load(MODELS / "mixtures.npz"), high_energy=True, model_hash=""
    ).mixture
    adapted = [everyone.adapted(cepstra(f.logs[f.high])) for f in map(all_speech, clips.values())]
    embeddings = np.array([entry.embedding for entry in entries], float)
    return {
        BEST: 1 - embeddings @ embeddings.T,
        "KL divergence of GMMs": between_mixtures(adapted),
        **between_profiles([Profile.of(name, clip) for name, clip in clips.items()]),
    }


@dataclass(frozen=True)
class Trials:
    scores: Doubles  # (tests, speakers)
    talkers: Places

    def among(self, pairs: Flags) -> Detection:
        """Those pairs as impostors, and their members as themselves."""
        own = np.eye(len(pairs), dtype=bool)
        chosen = (pairs | (own & pairs.any(axis=0)))[self.talkers]
        talkers = self.talkers[np.nonzero(chosen)[0]].tolist()
        return Detection(self.scores[chosen], own[self.talkers][chosen], talkers)


def _extreme(distances: Doubles, pairs: Flags, share: float) -> Flags:
    """The nearest of the pairs, in both orders."""
    places = np.argwhere(np.triu(pairs))
    order = np.argsort(distances[*places.T], kind="stable")[: max(1, round(share * len(places)))]
    chosen = np.zeros_like(pairs)
    chosen[*places[order].T] = True
    return chosen | chosen.T


def _changes(trials: Detection, threshold: float, usual_cost: float) -> dict[str, Figure]:
    weights = resampled(trials.speakers)
    impostors = weights * ~trials.target
    totals = impostors.sum(axis=1)
    alarms = impostors @ (trials.scores > threshold) / np.where(totals > 0, totals, np.nan)
    return {
        "false_alarms": Figure.of(100 * alarms),
        "min_dcf_change": Figure.of(least_costs(*trials.curves(weights)) - usual_cost, 3),
    }


def run(engine: Engine, dataset: Dataset, progress: Progress) -> Report:
    first, last = across_sessions(dataset)
    scorer, clips = ClipScorer(engine), {n: without_pauses(s)[:ENROLMENT] for n, s in first}
    entries = [scorer.enrol(c) for c in progress.track(clips.values(), description="Enrolling")]
    tests = [
        (at, speech[start:][:TEST])
        for at, speech in enumerate(without_pauses(own) for _, own in last)
        for start in range(0, max(1, len(speech) - TEST + 1), TEST)[: dataset.repeats(TESTS_EACH)]
    ]
    shown = (speech for _, speech in progress.track(tests, description="Scoring every pair"))
    trials = Trials(scorer.log_likelihood_ratios(entries, shown), np.array([at for at, _ in tests]))

    sexes = [dataset.sexes.get(name, "") for name in clips]
    pairs = np.equal.outer(sexes, sexes) & ~np.eye(len(sexes), dtype=bool)
    report, overall = Report(), trials.among(pairs)
    threshold = float(np.quantile(overall.scores[~overall.target], 1 - FALSE_ALARMS))
    report.findings = {"pairs": int(pairs.sum()) // 2, "all_pairs": (usual := overall.figures())}
    for measure, distances in _distances(clips, entries).items():
        groups = {
            group: trials.among(_extreme(sign * distances, pairs, share))
            for group, (sign, share) in GROUPS.items()
        }
        report.figures[measure] = {
            group: _changes(own, threshold, usual["min_dcf"].value) for group, own in groups.items()
        }
        if measure == BEST:
            report.draw_curves({f"Pairs chosen by {BEST}": {"all": overall, **groups}})
    return report
