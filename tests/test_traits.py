import numpy as np
import parselmouth
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from tracker import TrackerError
from tracker.audio.decode import decode
from tracker.embedding.mixture import Mixture
from tracker.papers.experiments.dataset import read_sexes
from tracker.papers.traits.distances import between_mixtures
from tracker.papers.traits.profile import Profile
from tracker.units import RATE

FORMANTS = 600, 1300, 2500, 3500, 4400
MEDIANS = "pitch median", "F1 median", "F2 median", "F3 median"


def vowel(hertz, jitter=0.0, shimmer=0.0):
    rng, pulses = np.random.default_rng(0), np.zeros(8 * RATE)
    periods = 8 * RATE / hertz * rng.normal(1, jitter, int(0.9 * hertz))
    pulses[periods.cumsum().astype(int)] = rng.normal(1, shimmer, len(periods))
    poles = np.exp(np.pi * (2j * np.array(FORMANTS) - 130) / RATE)
    tract = np.poly([*poles, *poles.conj(), 0.97]).real
    sound = signal.lfilter([1], tract, signal.resample_poly(pulses, 1, 8))
    return (sound - sound.mean()).astype(np.float32)


@settings(max_examples=8)
@given(st.integers(80, 150))
def test_a_made_vowel_is_measured_as_it_was_made(hertz):
    values = Profile.of("vowel", vowel(hertz)).values
    assert values["pitch median"] == pytest.approx(hertz, rel=0.02)
    assert [values[name] for name in MEDIANS[1:]] == pytest.approx(FORMANTS[:3], rel=0.07)


def test_jitter_and_shimmer_are_told_apart():
    """For independent cycles, they are 0.65 and 0.71 of the deviation."""
    rough, shaky = (Profile.of("", vowel(110, *own)).values for own in [(0.01, 0), (0, 0.08)])
    assert rough["jitter"] == pytest.approx(0.0065, rel=0.25)
    assert shaky["shimmer"] == pytest.approx(0.057, rel=0.25)
    assert shaky["jitter"] < rough["jitter"] / 3
    assert rough["shimmer"] < shaky["shimmer"] / 2


@pytest.mark.parametrize("level", [0, 0.1])
def test_sound_without_a_voice_is_refused(level):
    with pytest.raises(TrackerError, match="Zoë has too little voiced speech"):
        Profile.of("Zoë", level * np.random.default_rng(0).standard_normal(RATE, np.float32))


def test_the_unscented_divergence_is_exact_for_single_gaussians():
    rng = np.random.default_rng(0)
    means, (first, second) = rng.normal(size=(2, 1, 5)), rng.uniform(0.5, 2, (2, 1, 5))
    mixtures = [Mixture(np.ones(1), *own) for own in zip(means, (first, second), strict=True)]
    gaps = (means[0] - means[1]) ** 2
    exact = ((first + gaps) / second + (second + gaps) / first - 2).sum() / 2
    np.testing.assert_allclose(between_mixtures(mixtures), [[0, exact], [exact, 0]], atol=1e-4)


def by_praat(samples, sex):
    """With the formant ceilings that its manual advises."""
    sound = parselmouth.Sound(samples, RATE)
    pitch = sound.to_pitch(0.01)
    tract = sound.to_formant_burg(0.01, maximum_formant={"F": 5500, "M": 5000}[sex])
    hertz = pitch.selected_array["frequency"]
    formants = [[tract.get_value_at_time(n, at) for at in pitch.xs()[hertz > 0]] for n in (1, 2, 3)]
    return np.nanmedian([hertz[hertz > 0], *formants], axis=1)


def test_pitch_and_formants_agree_with_praat(corpus):
    names, ratios = sorted(folder.name for folder in (corpus / "speakers").iterdir()), []
    for name, sex in read_sexes(corpus / "sexes.tsv", names).items():
        samples = decode(corpus / "speakers" / name / "a.flac")[: 20 * RATE]
        values = Profile.of(name, samples).values
        ratios.append([values[key] for key in MEDIANS] / by_praat(samples, sex))
    close = np.abs(np.array(ratios) - 1) <= [0.05, 0.1, 0.1, 0.1]
    print(f"Of {len(close)} speakers, each median: {close.sum(0)}; all four: {close.all(1).sum()}")
    assert close.all(axis=1).mean() >= 0.9
