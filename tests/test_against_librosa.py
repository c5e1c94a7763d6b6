"""The cepstra of the product, and of the papers, beside librosa's."""

import numpy as np
import pytest

from tracker.audio import samples
from tracker.frontend.cepstra import CEPSTRA, cepstra
from tracker.frontend.filterbanks import FLOOR, filterbank_power, log_filterbanks
from tracker.papers.analysis import librosa
from tracker.papers.methods.front_end import FrontEnd, Take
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
    error = cepstra(log_filterbanks(filterbank_power(LINE))) - expected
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
    static = librosa.feature.mfcc(S=log_filterbanks(mels))[1:]
    expected = np.r_[static, librosa.feature.delta(static, width=5, mode="nearest")].T
    found = FrontEnd(bands=bands, emphasis=0, deltas=True)(sound)
    np.testing.assert_allclose(found, expected, atol=0.01)
