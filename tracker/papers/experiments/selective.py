"""The selective-frames paper's experiment: which of eight speakers said a moment of speech."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from numpy.random import Generator
from rich.progress import Progress

from tracker.embedding.mixture import Mixture
from tracker.machine import cores
from tracker.papers.experiments.dataset import Dataset
from tracker.papers.experiments.errors import Figure, resampled
from tracker.papers.experiments.report import Report
from tracker.papers.methods.front_end import FrontEnd, Take
from tracker.papers.methods.selective import COMPONENTS, plain, selective, with_lda
from tracker.training.train_mixtures import fit_mixture
from tracker.units import FRAME_RATE, RATE, Floats

SETS, SET_SIZE = 50, 8
TRAINING_FRAMES, TEST_FRAMES = 40 * FRAME_RATE, 10 * FRAME_RATE
TESTS_S = (0.25, 0.5, 1, 2)
FRONT_END = FrontEnd(cepstra=24, bands=32)

Outcome = tuple[str, float, str, float]  # system, seconds, speaker, share of wrong answers


def _one_set(names: list[str], sexes: dict[str, str], rng: Generator) -> list[str]:
    """As many of each sex, where the sexes are known."""
    groups = defaultdict(list)
    for name in rng.permutation(names).tolist():
        groups[sexes.get(name)].append(name)
    return [name for group in groups.values() for name in group[: SET_SIZE // len(groups)]]


def run(dataset: Dataset, progress: Progress) -> Report:
    least = TRAINING_FRAMES * RATE // FRAME_RATE + (max(TESTS_S) + 1) * RATE
    talk = dataset.talk(int(least), pauses=True)  # they are what the method means to set aside
    frames = {name: Take.of(name, speech).features(FRONT_END) for name, speech in talk.items()}

    @cache
    def model(name: str) -> Mixture:
        return fit_mixture(frames[name][:TRAINING_FRAMES], COMPONENTS)

    def try_set(seed: int) -> list[Outcome]:
        names = _one_set(list(frames), dataset.sexes, np.random.default_rng(seed))
        training, models = [frames[n][:TRAINING_FRAMES] for n in names], list(map(model, names))
        systems = {
            "GMM": plain(models),
            "LDA-GMM": with_lda(training),
            "Selective": selective(training, models),
        }
        return [
            (system, seconds, name, _share_wrong(scores, at, round(seconds * FRAME_RATE)))
            for system, score in systems.items()
            for at, name in enumerate(names)
            for scores in [score(frames[name][TRAINING_FRAMES:][:TEST_FRAMES])]
            for seconds in TESTS_S
        ]

    seeds = range(dataset.repeats(SETS))
    with ThreadPoolExecutor(cores()) as pool:
        sets = progress.track(pool.map(try_set, seeds), len(seeds), description="Sets of speakers")
        return _report([outcome for outcomes in sets for outcome in outcomes])


def _share_wrong(scores: Floats, speaker: int, length: int) -> float:
    """As in the paper, a test with no frame selected is an error."""
    tests = scores[: len(scores) // length * length].reshape(-1, length, scores.shape[1])
    return float(((tests.sum(axis=1).argmax(axis=1) != speaker) | ~tests.any(axis=(1, 2))).mean())


def _report(outcomes: list[Outcome]) -> Report:
    report, grouped = Report(), defaultdict(list)
    for system, seconds, speaker, wrong in outcomes:
        grouped[system, seconds].append((speaker, wrong))
    for (system, seconds), own in grouped.items():
        speakers, shares = zip(*own, strict=True)
        weights = resampled(speakers)
        error = Figure.of(100 * weights @ shares / weights.sum(axis=1).clip(min=1))
        report.figures.setdefault(system, {})[f"{seconds:g} s"] = {"error": error}
    (panel,) = report.panels("errors", ["One of eight"], "seconds of speech", "errors, %")
    for system, lengths in report.figures.items():
        panel.plot(TESTS_S, [own["error"].value for own in lengths.values()], "o-", label=system)
    return report
