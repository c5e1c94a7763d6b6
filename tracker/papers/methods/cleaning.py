"""The SRE08 system's two ways of taking noise out."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from tracker.units import Floats

TONE_RISE = 8  # times the surrounding power, above which a bin is a tone
TONE_SURROUND = 1 / 80  # of the whole band
QUIET_SHARE = 0.2
SMOOTHING_FRAMES = 3
LEAST_GAIN = 0.1


def without_tones(samples: Floats) -> Floats:
    """In one transform of the whole clip a steady tone is a spike, and speech is not."""
    spectrum = np.fft.rfft(samples)
    power = np.abs(spectrum) ** 2 + 1e-20
    surround = np.exp(uniform_filter1d(np.log(power), 1 + int(TONE_SURROUND * len(power))))
    spikes = uniform_filter1d(power, 3) > TONE_RISE * surround * np.exp(np.euler_gamma)
    spectrum[spikes] *= np.sqrt(surround / power)[spikes]
    return np.fft.irfft(spectrum, len(samples)).astype(np.float32)


def wiener_filtered(power: Floats) -> Floats:
    """(frames, bins). The noise is taken to be what the quietest frames hold."""
    quietest = np.argsort(power.sum(axis=1))[: 1 + int(QUIET_SHARE * len(power))]
    smoothed = uniform_filter1d(power, SMOOTHING_FRAMES, axis=0) + 1e-20
    gain = np.maximum(1 - power[quietest].mean(axis=0) / smoothed, LEAST_GAIN)
    filtered: Floats = power * gain**2
    return filtered
