import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_curve

from tracker.audio import samples, simulate
from tracker.embedding.mixture import Mixture
from tracker.papers.experiments.errors import Detection
from tracker.papers.methods import front_end, selection, selective
from tracker.papers.methods.cleaning import wiener_filtered, without_tones
from tracker.papers.methods.front_end import FrontEnd, Take
from tracker.papers.methods.likelihood import divergences
from tracker.papers.methods.normalisation import normalised
from tracker.papers.methods.verification import by_signature, by_spectrum
from tracker.training.train_mixtures import fit_mixture, nuisance_directions

TAKE = Take.of("indigo", samples.line("indigo", 0))
TIMES = np.arange(len(TAKE.samples)) / front_end.RATE


def tone(hertz, level=1.0):
    return (level * np.sin(2 * np.pi * hertz * TIMES)).astype(np.float32)


def test_log_likelihoods_match_scipy():
    rng = np.random.default_rng(0)
    means, variances = rng.normal(size=(2, 3)), rng.uniform(1, 2, (2, 3))
    frames, weights = rng.normal(size=(20, 3)), np.array([0.3, 0.7])
    parts = [multivariate_normal(*part).pdf(frames) for part in zip(means, variances, strict=True)]
    found = Mixture(weights, means, variances).log_likelihoods(frames) - 1.5 * np.log(2 * np.pi)
    np.testing.assert_allclose(found, np.log(weights @ parts))


def test_lpcc_finds_a_known_pole():
    """The cepstrum of one pole at `a` is a**n / n."""
    hiss = np.random.default_rng(0).standard_normal(80_000)
    sound = signal.lfilter([1], np.convolve([1, -0.6], [1, -0.97]), hiss).astype(np.float32)
    found = FrontEnd(cepstra=3, bands=4, predictive=True)(sound).mean(axis=0)
    np.testing.assert_allclose(found, [0.6, 0.18, 0.072], atol=0.04)


@pytest.mark.parametrize("option", ["rasta", "centred"])
def test_a_microphones_colour_is_taken_out(option):
    coloured = signal.lfilter([1, -0.6], 1, TAKE.samples).astype(np.float32)

    def gap(analyse):
        return np.abs(analyse(coloured) - analyse(TAKE.samples)).mean()

    assert gap(FrontEnd(**{option: True})) < gap(FrontEnd()) / 2


def test_a_steady_tone_goes_and_the_speech_stays():
    whine = tone(1234.5, 2 * TAKE.samples.std())
    assert (without_tones(TAKE.samples + whine) - TAKE.samples).var() < 0.1 * whine.var()


def test_the_wiener_filter_spares_what_is_loud():
    power = np.ones((100, 4), np.float32)
    power[40:60] = 100
    np.testing.assert_allclose(wiener_filtered(power)[[10, 50], 0], [0.01, 98], rtol=0.01)


def test_the_grids_cells():
    levels = {
        (150, 1): 1,
        (150, 1e-3): 2,
        (450, 1): 3,
        (2000, 6e-3): 4,
        (450, 6e-3): 5,
        (2000, 1e-3): 5,
    }
    take = Take("tones", np.concatenate([tone(*kind)[:4000] for kind in levels]))
    assert selection.cells(take)[25::50].tolist() == list(levels.values())


def test_the_own_threshold_falls_between_noise_and_speech():
    for level in (0.01, 0.5):
        take = Take("tones", np.concatenate([tone(500, level)[:8000], tone(500)[:4000]]))
        assert selection.above_own_threshold(take)[[20, 80, 120]].tolist() == [False, False, True]


@pytest.mark.parametrize("verify", [by_signature, by_spectrum])
def test_surroundings_are_told_apart(verify):
    rng = np.random.default_rng(0)

    def in_noise(voice, tilt_db):
        speech = samples.line(voice, 0)
        hiss = rng.standard_normal(len(speech), np.float32)
        return Take.of(voice, simulate.mixed(speech, simulate.coloured(hiss, rng, 0, tilt_db), 5))

    ((hissy, rumbling),) = verify(
        [in_noise("amber", 0), in_noise("olive", 8)], [in_noise("olive", 0)]
    )
    assert hissy > rumbling


def test_a_noise_is_nearest_to_itself():
    rng = np.random.default_rng(0)
    noises = [Take.of("", simulate.noise(20 * 16_000, rng)) for _ in range(3)]
    assert divergences(noises, components=2).argmin(axis=1).tolist() == [0, 1, 2]


def test_nuisance_is_what_varies_within_a_speaker():
    rng, speakers = np.random.default_rng(0), np.arange(50).repeat(20)
    vectors = np.column_stack([10.0 * speakers, rng.normal(0, 3, 1000), rng.normal(0, 0.1, 1000)])
    found = nuisance_directions(vectors, speakers.tolist(), 1)
    np.testing.assert_allclose(np.abs(found), [[0, 3, 0]], atol=0.2)


@pytest.mark.parametrize(("kind", "axis"), [("Z", 1), ("T", 0), ("ZT", 1)])
def test_a_norm_removes_its_bias(kind, axis):
    """Here a take is just a row or column of the scores."""
    scores = np.random.default_rng(0).normal(size=(30, 30))

    def normed(scores):
        scorer = normalised(lambda e, t: scores[np.ix_(t, e)], kind, range(5, 30), range(5, 30))
        return scorer(range(5), range(5))

    bias = np.expand_dims(np.arange(1, 31), 1 - axis)
    np.testing.assert_allclose(normed(bias * scores + bias), normed(scores), atol=1e-6)


def test_frames_that_speakers_share_are_set_aside():
    rng = np.random.default_rng(0)
    training = [
        np.vstack([rng.normal(own, 1, (400, 2)), rng.normal(0, 1, (400, 2))]) for own in (-9, 9)
    ]
    score = selective.selective(training, [fit_mixture(frames, 2) for frames in training])
    assert (score(rng.normal(9, 1, (200, 2))).argmax(axis=1) == 1).all()
    assert score(rng.normal(0, 1, (200, 2))).any(axis=1).mean() < 0.5


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans()), max_size=40))
def test_error_curves_match_scikit_learn(trials):
    scores, target = map(np.array, zip(*trials, (0, True), (0, False), strict=True))
    misses, false_alarms = Detection(scores, target, []).curves()
    expected_alarms, hits, _ = roc_curve(target, scores, drop_intermediate=False)
    np.testing.assert_allclose(false_alarms[0, ::-1], expected_alarms, atol=1e-9)
    np.testing.assert_allclose(misses[0, ::-1], 1 - hits, atol=1e-9)


def test_figures_of_two_gaussians():
    target = np.arange(20_000) % 2 == 0
    scores = np.random.default_rng(0).normal(2.0 * target)
    figures = Detection(scores, target, [str(at % 101) for at in range(20_000)]).figures()
    assert figures["eer"].low < 15.87 < figures["eer"].high < figures["eer"].low + 2
    assert figures["min_dcf"].value == pytest.approx(0.716, abs=0.03)
