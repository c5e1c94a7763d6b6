"""The vocal folds: their frequency, and how much one cycle differs from the next."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from tracker.frontend.window import runs
from tracker.papers.analysis import librosa
from tracker.units import FRAME_SAMPLES, RATE, Doubles, Floats

LOWEST_HZ, HIGHEST_HZ = 70, 500
FRAME = 640
DIP = 0.2  # of the mean difference at shorter lags, below which a lag is taken as the period
PERIODIC = 0.5  # the correlation of a voiced frame with itself, one period on
AUDIBLE = 0.06  # of the loudest frame's amplitude
ALIKE = 0.7  # the correlation of a cycle with the next, below which neither is trusted
CYCLE_SEARCH = 0.2  # how far one period may be from the pitch track's
BREAK = np.full(2, np.nan)


def _to_summit(before: Doubles, top: Doubles, after: Doubles) -> Doubles:
    """How far the top of the parabola through three values is from the middle one."""
    shift: Doubles = np.clip((after - before) / (2 * (2 * top - before - after) + 1e-12), -1, 1)
    return shift


def pitch_track(samples: Floats) -> Doubles:
    """Hertz for each 10 ms, and NaN where there is no voicing."""
    hertz = librosa.yin(
        samples,
        fmin=LOWEST_HZ,
        fmax=HIGHEST_HZ,
        sr=RATE,
        frame_length=FRAME,
        hop_length=FRAME_SAMPLES,
        trough_threshold=DIP,
    )
    frames = sliding_window_view(np.pad(samples, FRAME), FRAME // 2)
    periods = np.round(RATE / hertz).astype(int)
    starts = FRAME_SAMPLES * np.arange(len(hertz)) + FRAME - FRAME // 4 - periods // 2
    now, later = (signal.detrend(frames[at], type="constant") for at in (starts, starts + periods))
    power = np.linalg.norm(now, axis=1) * np.linalg.norm(later, axis=1)
    voiced = ((now * later).sum(axis=1) > PERIODIC * power) & (power > AUDIBLE**2 * power.max())
    return np.where(voiced, hertz, np.nan)


def _cycles(samples: Floats, track: Doubles, first: int, last: int) -> Iterator[Doubles]:
    """The length and the amplitude of each, by matching its waveform with what follows."""
    at, period = first * FRAME_SAMPLES, round(RATE / track[first])
    # Each cycle begins a little before its pulse, so that it holds that pulse alone.
    at += (int(np.abs(samples[at:][:period]).argmax()) - period // 5) % period
    while (frame := at // FRAME_SAMPLES) < last:
        period = round(RATE / track[frame])
        slack = round(CYCLE_SEARCH * period)
        cycle, ahead = samples[at:][:period], samples[at + period - slack :][: period + 2 * slack]
        if len(ahead) < period + 2 * slack:
            return
        norms = np.sqrt(np.convolve(ahead**2, np.ones(period), "valid") + 1e-12)
        match = np.correlate(ahead, cycle) / norms
        peak = 1 + int(match[1:-1].argmax())
        between = _to_summit(*match[peak - 1 : peak + 2])
        repeats = match[peak] > ALIKE * np.linalg.norm(cycle)
        yield np.where(repeats, [period - slack + peak + between, np.ptp(cycle)], BREAK)
        at += period - slack + peak


def _perturbation(values: Doubles, points: int) -> float:
    """The mean distance of a value from the mean of its neighbourhood, over the mean value."""
    gaps = np.abs(values - signal.convolve(values, np.ones(points) / points, "same", "direct"))
    whole = np.isfinite(gaps)
    return float(gaps[whole].sum() / (values[whole].sum() + 1e-12))


def jitter_and_shimmer(samples: Floats, track: Doubles) -> tuple[float, float]:
    """The relative average perturbation of periods, and the five-point one of amplitudes."""
    cycles = [BREAK]
    for run in runs(track[:-1] > 0, 0):
        cycles += [*_cycles(samples, track, *run), BREAK]
    periods, amplitudes = np.transpose(cycles)
    return _perturbation(periods, 3), _perturbation(amplitudes, 5)
