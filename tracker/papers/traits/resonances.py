"""The vocal tract, by the roots of linear prediction."""

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from tracker.papers.analysis import librosa
from tracker.units import FRAME_RATE, RATE, Doubles, Flags, Floats

FRAME_S = 0.05
FORMANT_POLES, EDGE_HZ = 10, 50
HISTOGRAM_RATE, HISTOGRAM_POLES, BIN_HZ, STRONG = 8000, 14, 5, 0.88


def _roots(samples: Floats, chosen: Flags, rate: int, poles: int) -> NDArray[np.complex128]:
    """(chosen frames, poles)"""
    # A gentler filter would leave a gap below the top, on which poles would be spent.
    played = signal.resample(samples.astype(float), len(samples) * rate // RATE)
    emphasised = signal.lfilter([1, -np.exp(-2 * np.pi * EDGE_HZ / rate)], 1, played)
    length = round(FRAME_S * rate)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(emphasised, length), length)
    frames = frames[np.flatnonzero(chosen) * rate // FRAME_RATE + length // 2]
    frames = frames * signal.windows.gaussian(length, length / 10)
    companions = np.tile(np.eye(poles, k=-1), (len(frames), 1, 1))
    companions[:, 0] = -librosa.lpc(frames, order=poles)[:, 1:]
    return np.asarray(np.linalg.eigvals(companions), complex)


def formants(samples: Floats, voiced: Flags, ceiling_hz: int) -> Doubles:
    """(voiced frames, 3) in hertz, when five are looked for below the ceiling."""
    hertz = np.angle(_roots(samples, voiced, 2 * ceiling_hz, FORMANT_POLES)) * ceiling_hz / np.pi
    return np.sort(np.where((hertz > EDGE_HZ) & (hertz < ceiling_hz - EDGE_HZ), hertz, np.nan))[
        :, :3
    ]


def root_histograms(samples: Floats, spoken: Flags) -> list[Doubles]:
    """Of the frequencies of all roots, and of the strong ones."""
    roots = _roots(samples, spoken, HISTOGRAM_RATE, HISTOGRAM_POLES)
    hertz = np.angle(roots) * HISTOGRAM_RATE / (2 * np.pi)
    edges = np.arange(BIN_HZ, HISTOGRAM_RATE / 2, BIN_HZ)
    return [np.histogram(own, edges)[0] / len(roots) for own in (hertz, hertz[abs(roots) > STRONG])]
