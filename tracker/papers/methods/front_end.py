"""The papers' features of 8 kHz audio: 30 ms frames, every 10 ms."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

from tracker import units
from tracker.audio.simulate import at_speed
from tracker.frontend.filterbanks import PRE_EMPHASIS, log_filterbanks
from tracker.papers.analysis import librosa
from tracker.papers.methods.cleaning import wiener_filtered, without_tones
from tracker.units import FRAME_RATE, Floats

RATE = 8000
FRAME_LENGTH, FFT_SIZE = 240, 256
HERTZ = np.fft.rfftfreq(FFT_SIZE, 1 / RATE).astype(np.float32)
_WINDOW = np.hamming(FRAME_LENGTH).astype(np.float32)
_RASTA = [0.2, 0.1, 0, -0.1, -0.2], [1, -0.98]


def _spectra(samples: Floats) -> Floats:
    frames = sliding_window_view(samples - samples.mean(), FRAME_LENGTH)[:: RATE // FRAME_RATE]
    spectra = fft.rfft(frames * _WINDOW, FFT_SIZE)
    power: Floats = spectra.real**2 + spectra.imag**2 + 1e-12
    return power


@cache
def _filters(bands: int) -> Floats:
    """(bins, bands), on HTK's mel scale."""
    return librosa.filters.mel(sr=RATE, n_fft=FFT_SIZE, n_mels=bands, htk=True, norm=None).T


def _predicted_cepstra(power: Floats, order: int) -> Floats:
    """Of the all-pole model of each frame, by the autocorrelation method."""
    lags, places = fft.irfft(power)[:, : order + 1], np.arange(order)
    lags[:, 0] *= 1.0001  # keeps the equations solvable
    weights = np.linalg.solve(lags[:, abs(places - places[:, None])], lags[:, 1:, None])[..., 0]
    inverse = fft.rfft(np.insert(-weights, 0, 1, axis=1), FFT_SIZE)
    cepstra: Floats = fft.irfft(-2 * np.log(np.abs(inverse)))
    return cepstra


@dataclass(frozen=True)
class FrontEnd:
    cepstra: int = 19
    bands: int = 24  # mel bands, or poles if `predictive`
    predictive: bool = False  # LPCC in place of MFCC
    root: float = 0  # a power of the bands in place of their log, which dwells less on the noise
    emphasis: float = PRE_EMPHASIS
    detoned: bool = False
    wiener: bool = False
    rasta: bool = False
    deltas: bool = False
    centred: bool = False  # each clip to zero mean
    scaled: bool = False  # and to unit variance

    def __call__(self, samples: Floats) -> Floats:
        """(frames, features)"""
        power = _spectra(without_tones(samples) if self.detoned else samples)
        emphasis = np.abs(np.fft.rfft([1, -self.emphasis], FFT_SIZE)).astype(np.float32) ** 2
        power = (wiener_filtered(power) if self.wiener else power) * emphasis
        if self.predictive:
            values = _predicted_cepstra(power, self.bands)
        else:
            logs = log_filterbanks(power @ _filters(self.bands))
            values = fft.dct(np.exp(self.root * logs) if self.root else logs, norm="ortho")
        values = values[:, 1 : 1 + self.cepstra]
        if self.rasta:
            values = signal.lfilter(*_RASTA, values - values.mean(axis=0), axis=0)
        if self.deltas:
            slopes = signal.savgol_filter(values, 5, 1, deriv=1, axis=0, mode="nearest")
            values = np.concatenate([values, slopes], axis=1)
        if self.centred:
            values = values - values.mean(axis=0)
        return np.asarray(values / (values.std(axis=0) + 1e-6) if self.scaled else values, "f")


@dataclass(eq=False)
class Take:
    """A clip at 8 kHz, which is analysed once by each front end."""

    speaker: str
    samples: Floats
    _features: dict[FrontEnd, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        power = _spectra(self.samples)
        self.energy: Floats = power.sum(axis=1)
        self.centroid_hz: Floats = power @ HERTZ / self.energy

    @classmethod
    def of(cls, speaker: str, samples: Floats) -> "Take":
        """From the product's rate."""
        return cls(speaker, at_speed(samples, units.RATE / RATE))

    def features(self, front_end: FrontEnd) -> Floats:
        if front_end not in self._features:
            self._features[front_end] = front_end(self.samples)
        return self._features[front_end]

    def at_full_rate(self) -> Floats:
        return at_speed(self.samples, RATE / units.RATE)

    def forget(self) -> None:
        self._features.clear()
