"""Systems that score frames under mixtures."""

from collections.abc import Callable, Sequence

import numpy as np

from tracker.embedding.mixture import Mixture
from tracker.papers.methods.front_end import FrontEnd, Take
from tracker.papers.methods.selection import Choice, View
from tracker.training.train_mixtures import fit_mixture
from tracker.units import Doubles, Flags, Floats

FRAMES_PER_COMPONENT = 800

Takes = Sequence[Take]
Scorer = Callable[[Takes, Takes], Doubles]
"""From enrolments and tests to (tests, enrolments) scores."""


def mixture_of(frames: Floats, components: int) -> Mixture:
    step = max(1, len(frames) // (FRAMES_PER_COMPONENT * components))
    return fit_mixture(frames[::step], components)


def background_model(background: Takes, view: View, components: int) -> Mixture:
    some = background[:: 1 + len(background) // 800]
    return mixture_of(np.concatenate([view(take) for take in some]), components)


def likelihood_ratio(background: Takes, view: View, components: int, relevance: float) -> Scorer:
    """GMM-UBM: the mean, over a test's frames, of the adapted model's log-likelihood ratio."""
    everyone = background_model(background, view, components)

    def score(enrolments: Takes, tests: Takes) -> Doubles:
        shown = [view(take) for take in tests]
        frames, counts = np.concatenate(shown), [len(own) for own in shown]
        owners, usual = np.arange(len(tests)).repeat(counts), everyone.log_likelihoods(frames)
        models = (everyone.adapted(view(take), relevance) for take in enrolments)
        sums = [np.bincount(owners, m.log_likelihoods(frames) - usual, len(tests)) for m in models]
        means: Doubles = (sums / np.maximum(counts, 1)).T
        return means

    return score


def speech_detector(background: Takes, voiced: Sequence[Flags]) -> Choice:
    """The SRE08 system's: a mixture for speech, one for the rest, and a little smoothing."""

    def described(take: Take) -> Floats:
        energy = np.log(take.energy)
        return np.column_stack([energy - np.median(energy), take.features(FrontEnd(centred=True))])

    frames, labels = np.concatenate([described(t) for t in background]), np.concatenate(voiced)
    speech, rest = mixture_of(frames[labels], 16), mixture_of(frames[~labels], 16)

    def choice(take: Take) -> Flags:
        odds = speech.log_likelihoods(own := described(take)) - rest.log_likelihoods(own)
        return np.convolve(odds, np.ones(11), "same") > 0

    return choice


def divergences(noises: Sequence[Take], components: int = 16) -> Doubles:
    """Symmetric KL divergences between each noise's first half and each one's second."""
    halves = [np.array_split(noise.features(FrontEnd()), 2) for noise in noises]
    fitted = [[(half, mixture_of(half, components)) for half in own] for own in halves]

    def one_way(frames: Floats, own: Mixture, other: Mixture) -> float:
        return float((own.log_likelihoods(frames) - other.log_likelihoods(frames)).mean())

    return np.array([[one_way(*a, b[1]) + one_way(*b, a[1]) for _, b in fitted] for a, _ in fitted])
