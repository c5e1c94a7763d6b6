"""All use of librosa is in this file, and so in one process. pyproject.toml says why."""

import librosa
import numpy as np
import pytest

from tracker.audio import samples
from tracker.features.bands import FLOOR, band_power, log_bands
from tracker.features.cepstra import CEPSTRA, cepstra
from tracker.lab.methods.front_end import FrontEnd, Take
from tracker.lab.traits.pitch import pitch_track
from tracker.lab.traits.resonances import predictors
from tracker.units import RATE

LINE = samples.line("indigo", 1)


def test_cepstra():
    """From the samples on. It keeps each frame's DC, and its triangles are straight in hertz."""
    spectra = librosa.stft(
        np.pad(librosa.effects.preemphasis(LINE, coef=0.97), 56),
        n_fft=512, hop_length=160, win_length=400, window=np.hanning(400) ** 0.85, center=False,
    )  # fmt: skip
    mels = librosa.feature.melspectrogram(
        S=np.abs(spectra) ** 2, sr=RATE, n_mels=80, fmin=20, htk=True, norm=None
    )
    expected = librosa.feature.mfcc(S=np.log(mels / mels.mean() + FLOOR), n_mfcc=CEPSTRA + 1)[1:].T
    error = cepstra(log_bands(band_power(LINE))) - expected
    assert error.std() < 0.04 * expected.std()


@pytest.mark.parametrize("bands", [24, 64])
def test_the_papers_cepstra_and_deltas(bands):
    sound = Take.of("", LINE).samples
    spectra = librosa.stft(
        np.pad(sound - sound.mean(), 8),
        n_fft=256, hop_length=80, win_length=240, window=np.hamming(240), center=False,
    )  # fmt: skip
    mels = librosa.feature.melspectrogram(
        S=np.abs(spectra) ** 2, sr=8000, n_mels=bands, htk=True, norm=None
    )
    static = librosa.feature.mfcc(S=log_bands(mels))[1:]
    expected = np.r_[static, librosa.feature.delta(static, width=5, mode="nearest")].T
    found = FrontEnd(bands=bands, emphasis=0, deltas=True)(sound)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_linear_prediction():
    frames = LINE[RATE : 2 * RATE].reshape(-1, 400).astype(float)
    np.testing.assert_allclose(predictors(frames, 14), librosa.lpc(frames, order=14), atol=1e-6)


def test_pitch():
    found = pitch_track(LINE)
    expected = librosa.yin(
        LINE, fmin=70, fmax=500, sr=RATE, frame_length=640, hop_length=160, trough_threshold=0.2
    )
    voiced = np.isfinite(found)
    assert voiced.mean() > 0.4
    np.testing.assert_allclose(found[voiced], expected[voiced], rtol=0.01)
