import kaldi_native_fbank
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tracker.audio import samples, simulate
from tracker.embedding.mixture import RELEVANCE, Mixture
from tracker.frontend.clip import find_speech
from tracker.frontend.filterbanks import OVERLAP, clip_power, filterbank_power, log_filterbanks
from tracker.frontend.tagger import high_energy
from tracker.frontend.vad import VoiceActivityDetector
from tracker.training import distractors
from tracker.training.corpus import voiced
from tracker.units import RATE

LINE = samples.line("indigo", 1)
vad = VoiceActivityDetector.load()


def test_bands_match_kaldi():
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    kaldi = kaldi_native_fbank.OnlineFbank(options)
    audio = simulate.mixed(LINE, np.random.default_rng(0).normal(size=len(LINE)), 20) + 0.05
    kaldi.accept_waveform(RATE, audio.tolist())
    expected = np.array([kaldi.get_frame(at) for at in range(kaldi.num_frames_ready)])
    np.testing.assert_allclose(
        np.log(np.maximum(filterbank_power(audio), 2**-23)), expected, atol=0.01
    )


def test_a_long_clip_has_no_seams():
    clip = np.resize(LINE, 200_123)
    at_once = filterbank_power(np.r_[clip[:1].repeat(OVERLAP), clip])
    np.testing.assert_allclose(clip_power(clip), at_once, rtol=1e-5)


def test_gain_changes_nothing():
    quiet, loud = (log_filterbanks(clip_power(gain * LINE)) for gain in (1e-3, 1e3))
    np.testing.assert_allclose(quiet, loud, atol=0.01)


def test_the_tagger_parts_loud_frames_from_quiet():
    levels = np.repeat([1, 100, 2, 30], 50)
    assert high_energy(np.outer(levels, np.ones(80))).tolist() == (levels > 10).tolist()


def test_adaptation_follows_the_papers_formulae():
    rng = np.random.default_rng(0)
    weights, means, variances = (
        np.array([0.3, 0.7]),
        rng.normal(size=(2, 3)),
        rng.uniform(1, 2, (2, 3)),
    )
    frames, mixture = rng.normal(1, 1, (50, 3)), Mixture(weights, means, variances)
    densities = [
        multivariate_normal(*part).pdf(frames) for part in zip(means, variances, strict=True)
    ]
    shares = weights[:, None] * densities / (weights @ densities)
    counts = shares.sum(axis=1, keepdims=True)
    adapted = (shares @ frames + RELEVANCE * means) / (counts + RELEVANCE)
    in_two_goes = mixture.accumulate(frames[:20]) + mixture.accumulate(frames[20:])
    np.testing.assert_allclose(
        mixture.shifts(in_two_goes), ((adapted - means) / variances**0.5).ravel()
    )


@pytest.mark.parametrize("voice", samples.VOICES)
def test_speech_is_found_at_5_db(voice):
    clean = samples.line(voice, 0)
    noisy = simulate.mixed(clean, simulate.noise(len(clean), np.random.default_rng(1)), 5)
    assert (vad.clip(clip_power(noisy)) > 0)[voiced(clean)].mean() > 0.9


@pytest.mark.parametrize("sound", [distractors.tune, distractors.clatter, distractors.engine])
def test_other_sounds_are_not_speech(sound):
    sounds = np.concatenate([sound(np.random.default_rng(seed)) for seed in range(1000, 1005)])
    assert (vad.clip(clip_power(sounds)) > 0).mean() < 0.02


@pytest.mark.parametrize("length", [0, 1, 159, 800, 32_000, 33_333])
def test_silence_of_any_length_has_no_speech(length):
    assert find_speech(np.zeros(length, np.float32), vad).pieces == []


def test_long_pauses_are_left_out():
    pause = np.zeros(10 * RATE, np.float32)
    speech = find_speech(np.concatenate([pause, LINE, pause]), vad)
    assert sum(len(piece.samples) for piece in speech.pieces) == pytest.approx(len(LINE), abs=RATE)
