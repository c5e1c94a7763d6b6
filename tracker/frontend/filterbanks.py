"""Kaldi-style mel filterbanks: the one spectral analysis that every later stage reads."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tracker.units import FRAME_SAMPLES, RATE, Floats

MEL_BINS = 80
FRAME_LENGTH = 400
OVERLAP = FRAME_LENGTH - FRAME_SAMPLES
FFT_SIZE = 512
PRE_EMPHASIS = 0.97
# Kaldi's floor is absolute. Ours follows the audio's level, so that gain changes nothing.
FLOOR = 1e-5
SILENCE = 1e-14
_BLOCK_FRAMES = 500

_MEL_EDGES = np.linspace(np.log1p(20 / 700), np.log1p(RATE / 2 / 700), MEL_BINS + 2)
CENTRES_HZ = 700 * np.expm1(_MEL_EDGES[1:-1])
_BINS = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / RATE) / 700)[:, None]
_TRIANGLES = 1 - np.abs(_BINS - _MEL_EDGES[1:-1]) / (_MEL_EDGES[1] - _MEL_EDGES[0])
FILTERS = np.maximum(_TRIANGLES, 0).astype(np.float32)
_POVEY = (np.hanning(FRAME_LENGTH) ** 0.85).astype(np.float32)


def filterbank_power(samples: Floats) -> Floats:
    """(frames, 80) from contiguous samples. The first `OVERLAP` samples are context."""
    emphasised = samples.copy()
    emphasised[1:] -= PRE_EMPHASIS * samples[:-1]
    count = max(0, (len(samples) - OVERLAP) // FRAME_SAMPLES)
    layout = (count, FRAME_LENGTH), (FRAME_SAMPLES * samples.itemsize, samples.itemsize)
    raw, frames = as_strided(samples, *layout), as_strided(emphasised, *layout)
    offset = raw.sum(axis=1, keepdims=True) * ((1 - PRE_EMPHASIS) / FRAME_LENGTH)
    spectrum = np.fft.rfft((frames - offset) * _POVEY, FFT_SIZE)
    power: Floats = (spectrum.real**2 + spectrum.imag**2) @ FILTERS
    return power


def clip_power(samples: Floats) -> Floats:
    """One frame for each whole 10 ms of a clip, ending where that 10 ms ends."""
    power = np.empty((len(samples) // FRAME_SAMPLES, MEL_BINS), np.float32)
    for at in range(0, len(power), _BLOCK_FRAMES):  # so that a long clip is never copied whole
        start = at * FRAME_SAMPLES
        context = samples[start - OVERLAP : start] if at else samples[:1].repeat(OVERLAP)
        block = samples[start : start + _BLOCK_FRAMES * FRAME_SAMPLES]
        power[at : at + _BLOCK_FRAMES] = filterbank_power(
            np.concatenate([context, block], dtype="f4")
        )
    return power


def log_filterbanks(power: Floats) -> Floats:
    """Relative to the mean of all bands and frames."""
    logs: Floats = np.log(power * (1 / (power.mean() + SILENCE)) + FLOOR)
    return logs
